import gzip
import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phaseline import PhaselineError, describe_scan, read_files, scan_from_arrays, scan_from_table

DATA = Path(__file__).parents[3] / "shared" / "data"
COUPLINGS = [2.1, 2.3, 2.5]


def tidy(seed=0, samples=40):
    values = np.random.default_rng(seed).uniform(1, 2, (2, 3 * samples)).round(6)
    sweeps = np.tile(10 * np.arange(samples), 3)
    couplings = np.repeat(COUPLINGS, samples)
    return pd.DataFrame({"T": couplings, "sweep": sweeps, "m": values[0], "e": -values[1]})


def assert_holds(scan, table):
    assert [run.parameters["T"] for run in scan.runs] == COUPLINGS
    for run, (_, rows) in zip(scan.runs, table.groupby("T"), strict=True):
        assert set(run.samples) == {"m", "e"}
        np.testing.assert_allclose(run.samples[["m", "e"]], rows[["m", "e"]], rtol=1e-12)


def read(folder, text, **options):
    (folder / "data.csv").write_text(text)
    return read_files(folder / "data.csv", **options)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    separator=st.sampled_from([" ", "   ", "\t", ",", ", ", ";"]),
    header=st.sampled_from([None, "", "#", "# "]),
    title=st.sampled_from([[], ["Ising run 3 of May"], ["# seed = 4", ""]]),
    between=st.sampled_from([[], [""], ["# checkpoint"], ["  # checkpoint"]]),
    end=st.sampled_from(["\n", "\r\n"]),
    form=st.sampled_from(["plain", "fortran", "comma"]),
    is_packed=st.booleans(),
)
def test_every_dialect_reads_alike(
    tmp_path_factory, separator, header, title, between, end, form, is_packed
):
    def cell(value):
        if form == "fortran":
            return f"{value:.8E}".replace("E", "D")
        return str(value).replace(".", "," if form == "comma" and "," not in separator else ".")

    table = tidy()
    rows = [separator.join([f"c{at}.npy", *map(cell, row)]) for at, row in enumerate(table.values)]
    names = [] if header is None else [header + separator.join(["file", *table])]
    content = (end.join([*title, *names, *rows[:50], *between, *rows[50:]]) + end).encode()
    path = tmp_path_factory.mktemp("text") / ("a.dat.gz" if is_packed else "a.dat")
    path.write_bytes(gzip.compress(content) if is_packed else content)
    scan = read_files(path, columns=None if names else ["_", *table])
    assert_holds(scan, table)
    assert not scan.warnings


@pytest.mark.parametrize("suffix", ["parquet", "npy", "npz", "h5", "json", "jsonl", "bin"])
def test_every_format_reads_alike(tmp_path, suffix):
    table, options = tidy(), {"columns": ["m", "e"]} if suffix in ("npy", "bin") else {}
    for coupling, rows in table.groupby("T"):
        path = tmp_path / f"T{coupling}.{suffix}"
        arrays = {"T": np.float32(coupling), "m": rows.m.values, "e": rows.e.values}
        if suffix == "parquet":
            rows.astype({"T": "float32"}).to_parquet(path)
        elif suffix == "npy":
            np.save(path, rows[["m", "e"]].values)
        elif suffix == "npz":
            np.savez(path, **arrays, notes=np.array([{}], dtype=object))
        elif suffix == "h5":
            with h5py.File(path, "w") as file:
                file.create_group("parameters").attrs["T"] = arrays["T"]
                file["run/m"], file["run/e"] = arrays["m"], arrays["e"]
        elif suffix == "json":
            path.write_text(json.dumps({key: each.tolist() for key, each in arrays.items()}))
        elif suffix == "jsonl":
            rows.to_json(path, orient="records", lines=True)
        else:
            path.write_bytes(rows[["m", "e"]].values.astype(">f8").tobytes())
            options["dtype"] = ">f8"
    scan = read_files(tmp_path, pattern="T{T}.{_}" if options else None, **options)
    assert_holds(scan, table)


def test_give_away_columns_are_no_features_and_split_nothing():
    table = tidy()
    extra = table.assign(
        beta=1 / table["T"],
        cold=(table["T"] < 2.4) * 1,
        phase=np.where(table["T"] < 2.2, "A", "B"),
        clock=table.m.cumsum(),
        measured=table["T"] + table.m / 1000,
    )
    scan = scan_from_table(extra, coupling="T")
    assert_holds(scan, table)
    assert list(scan.runs[0].parameters) == ["T"]
    for name in ("beta", "cold", "phase", "clock", "measured", "sweep"):
        assert f"left out {name}: " in describe_scan(scan)


def test_interleaved_rows_and_undeclared_parameters_are_told_apart():
    table = pd.concat([tidy(seed).assign(h=h) for seed, h in enumerate([0.1, 0.2])])
    for rows in (table, table.sort_values("sweep", kind="stable")):
        scan = scan_from_table(rows)
        found = {(run.parameters["h"], run.parameters["T"], len(run.samples)) for run in scan.runs}
        assert found == {(h, coupling, 40) for h in (0.1, 0.2) for coupling in COUPLINGS}


def test_files_at_one_point_are_replicas_and_a_copy_is_not(tmp_path):
    for name, seed in [("a", 0), ("b", 1), ("c", 1)]:
        tidy(seed, 40 + seed).to_csv(tmp_path / f"{name}.csv", index=False)
    scan = read_files(tmp_path / "*.csv")
    assert [run.replica for run in scan.runs] == [0, 0, 0, 1, 1, 1]
    assert "copy" in scan.warnings[0]


def test_a_running_jobs_file_is_mended_and_each_mend_is_reported(tmp_path):
    table = tidy()
    lost = table.iloc[20:25].assign(m=9.0)
    written = pd.concat([table[:20], lost, table[20:60], table[63:]])
    written.loc[90, "e"] = np.nan
    scan = read(tmp_path, written.to_csv(index=False) + "2.5,400,1.234567,-1.")
    assert_holds(scan, table.drop([60, 61, 62, 90]))
    said = " ".join(scan.warnings)
    for text in ("line 124: left out", "line 27: sweep goes back", "line 67: a gap", "line 94"):
        assert text in said


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2.1,55,1.5", "line 8: 3 values"),
        ("2.1,55,1.5,1,2", "line 8: 5 values"),
        ("2.1,55,1.5x,1", "line 8, column 3: '1.5x'"),
        (",55,1.5,1", "line 8: no number is given for T"),
    ],
)
def test_a_broken_line_is_refused_with_its_place(tmp_path, line, message):
    lines = tidy().to_csv(index=False).splitlines(keepends=True)
    with pytest.raises(PhaselineError, match=f"data.csv, {message}"):
        read(tmp_path, "".join([*lines[:7], line + "\n", *lines[7:]]), coupling="T")


def test_damaged_and_oversized_files_are_refused(tmp_path):
    for suffix in ("npy", "npz", "h5", "json", "parquet", "csv.gz"):
        (tmp_path / f"a.{suffix}").write_bytes(b"not what its name says")
        with pytest.raises(PhaselineError, match=f"a.{suffix}"):
            read_files(tmp_path / f"a.{suffix}")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("m", (1 << 40,), "f8", chunks=(1024,))
    with pytest.raises(PhaselineError, match="limit"):
        read_files(tmp_path / "a.h5")


@pytest.mark.parametrize(("symmetry", "values"), [("sign", [-1, 1]), ("colour", [1, 2, 3])])
def test_the_features_of_configurations_respect_the_symmetry(symmetry, values):
    codes = np.random.default_rng(0).integers(len(values), size=(3, 30, 8, 8))

    def scan(palette):
        runs = [{"T": t, "s": np.take(palette, c)} for t, c in zip(COUPLINGS, codes, strict=True)]
        return scan_from_arrays(runs, symmetry=symmetry)

    found, permuted = scan(values), scan(np.roll(values, 1))
    pd.testing.assert_frame_equal(found.runs[1].samples, permuted.runs[1].samples)
    physics = found.physics
    assert (physics.size, physics.dimension, physics.colours) == ("L", 2, str(len(values)))
    np.testing.assert_array_equal(next(found.runs[1].configurations.blocks()), codes[1])


@pytest.mark.skipif(not DATA.is_dir(), reason="the published data sets are absent")
@pytest.mark.parametrize(
    ("name", "pattern", "columns", "shape"),
    [
        ("ising3d_cae", "{L}/*/all_conf_at_T{T}.txt", ["_", "m", "e"], (36, 4000, 2)),
        ("ising2d_latqcdtools", "T{T}.d", ["m", "act"], (14, 3000, 2)),
    ],
)
def test_published_data_read_as_they_are(name, pattern, columns, shape):
    scan = read_files(DATA / name, pattern=pattern, columns=columns)
    assert np.shape([run.samples for run in scan.runs]) == shape
    assert not scan.warnings
