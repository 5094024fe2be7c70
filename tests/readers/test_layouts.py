"""The same samples, saved in the ways that people save them."""

import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from phaseline import PhaselineError, read_files, scan_from_arrays

COUPLINGS, ROWS = [2.1, 2.3, 2.5], 120


def samples(coupling, seed=0):
    rng = np.random.default_rng([seed, round(10 * coupling)])
    values = {"E": rng.normal(-coupling, 0.1, ROWS), "m": rng.uniform(size=ROWS)}
    return pd.DataFrame(values).round(6)


def rows(table, **options):
    return table.to_csv(sep=" ", index=False, header=False, **options)


def counted(table):
    return table.assign(sweep=10 * table.index)[["sweep", *table]]


def each(folder, suffix, write):
    for coupling in COUPLINGS:
        path = folder / f"T{coupling}{suffix}"
        if isinstance(text := write(path, samples(coupling), coupling), str):
            path.write_text(text)


def assert_holds(scan, length=ROWS, warning=None):
    assert [run.parameters["T"] for run in scan.runs] == COUPLINGS
    assert scan.physics.size in (None, "L")
    for run in scan.runs:
        expected = samples(run.parameters["T"])[:length]
        pd.testing.assert_frame_equal(run.samples, expected, check_like=True, atol=1e-6)
    assert warning in " ".join(scan.warnings) if warning else not scan.warnings


def hdf5(path, table, **options):
    with h5py.File(path, "w") as file:
        for name, values in table.items():
            file.create_dataset(name, data=values, **options)


PREAMBLE = "Toy dynamics (2 Aug 2023)\nregion 0 10\nCreated 100 atoms\n  1 by 1 by 2 grid\n"
FOOTER = "Loop time of 0.5 on 1 procs\n\nPair | 0.1 | 0.2\nHistogram: 1 0 0 0\nmean 1.5 0.5\n"
WRITERS = {
    "hashes": (".dat", lambda p, t, c: "#sweep\t#E\t#m\n" + rows(counted(t))),
    "swap": (".dat", lambda p, t, c: f"# E m\n{rows(t[:50])}# m E\n{rows(t[50:][['m', 'E']])}"),
    "bare swap": (".dat", lambda p, t, c: f"E m\n{rows(t[:90])}m E\n{rows(t[90:][['m', 'E']])}"),
    "progress": (".dat", lambda p, t, c: f"# E m\n{rows(t[:50])}# run resumed\n{rows(t[50:])}"),
    "log": (".txt", lambda p, t, c: f"{PREAMBLE}Step E m\n{rows(counted(t))}{FOOTER}"),
    "title": (".dat", lambda p, t, c: f"# XY MC run\n# sweep E m\n{rows(counted(t))}"),
    "bins": (".dat", lambda p, t, c: f"bin E m\n{rows(counted(t))}"),
    "job": (".dat", lambda p, t, c: f"# step size = {1 / c}, node = cn{c > 2.2}\nE m\n{rows(t)}"),
    "prose": (".dat", lambda p, t, c: f"# E m\n# Wolff algorithm\n{rows(t)}"),
    "closing means": (".dat", lambda p, t, c: f"E m\n{rows(t)}\n# means, errors\n1.5 2.5\n.1 .2\n"),
    "snapshot": (
        ".npz",
        lambda p, t, c: np.savez(p, **t, spins=np.ones((128, 128)), hist=range(999)),
    ),
    "mat": (".mat", lambda p, t, c: savemat(p, {"out": {"E": t.E.values, "m": t.m.values}})),
    "xlsx": (".xlsx", lambda p, t, c: t.to_excel(p, startrow=2)),
    "record": (".npy", lambda p, t, c: np.save(p, t.to_records())),
    "binary column": (
        ".parquet",
        lambda p, t, c: t.assign(state=[b"\xff%d" % k for k in t.index]).to_parquet(p),
    ),
    "list column": (".parquet", lambda p, t, c: t.assign(state=t.values.tolist()).to_parquet(p)),
    "groups": (
        ".h5",
        lambda p, t, c: hdf5(p, {"E/value": t.E, "m/value": t.m, "box/sides": [4, 4]}),
    ),
} | {
    orient: (".json", lambda p, t, c, orient=orient: t.to_json(orient=orient))
    for orient in ("columns", "index", "split", "table")
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_for_each_coupling(tmp_path, name):
    each(tmp_path, *WRITERS[name])
    assert_holds(read_files(tmp_path, pattern="T{T}" + WRITERS[name][0]))


@pytest.mark.parametrize("comment", ["# L = 8\n# T = {}", "# Ising, L=8, T={}", "% L: 8\n% T: {}"])
@pytest.mark.parametrize("is_one_file", [False, True])
def test_parameters_in_comments(tmp_path, comment, is_one_file):
    for number, coupling in enumerate(COUPLINGS):
        with (tmp_path / f"out{0 if is_one_file else number}.dat").open("a") as file:
            file.write(f"{comment.format(coupling)}\n# E m\n{rows(samples(coupling))}\n")
    scan = read_files(tmp_path)
    assert_holds(scan)
    assert scan.runs[0].parameters["L"] == 8


@pytest.mark.parametrize("form", ["{name}_T{T}", "{name}(T={T})", "arrays", "transposed"])
def test_a_column_for_each_coupling(tmp_path, form):
    arrays = {name: np.array([samples(t)[name] for t in COUPLINGS]) for name in ("E", "m")}
    if "{" in form:
        columns = {form.format(name=k, T=t): samples(t)[k] for t in COUPLINGS for k in arrays}
        pd.DataFrame(columns).to_csv(tmp_path / "all.csv")
    else:
        turned = {k: each.T if form == "transposed" else each for k, each in arrays.items()}
        np.savez(tmp_path / "all.npz", T=COUPLINGS, **turned)
    assert_holds(read_files(tmp_path))


@pytest.mark.parametrize("pattern", ["T{T}_*.dat", "T{T}_{observable}.dat"])
@pytest.mark.parametrize("header", ["", "# sweep {}\n"])
def test_a_file_for_each_observable(tmp_path, pattern, header):
    for name in ("E", "m"):
        text = header.format(name)
        each(tmp_path, f"_{name}.dat", lambda p, t, c, n=name, h=text: h + rows(counted(t[[n]])))
    assert_holds(read_files(tmp_path, pattern=pattern))


def test_files_that_agree_are_replicas_whatever_their_names(tmp_path):
    for seed, name in enumerate(["first", "second"]):
        each(tmp_path, f"_{name}.dat", lambda p, t, c, s=seed: rows(samples(c, s)[["E"]]))
    scan = read_files(tmp_path, pattern="T{T}_*.dat")
    assert [run.replica for run in scan.runs] == [0, 1] * 3 and not scan.warnings


@pytest.mark.parametrize("cut", [60, 90])
def test_a_restart_in_a_second_file_is_one_chain(tmp_path, cut):
    each(tmp_path, "_a.csv", lambda p, t, c: counted(t)[:cut].to_csv(index=False))
    each(tmp_path, "_b.csv", lambda p, t, c: counted(t)[60:].to_csv(index=False))
    scan = read_files(tmp_path, pattern="T{T}_*.csv")
    assert_holds(scan, warning="30 samples again" if cut > 60 else None)


@pytest.mark.parametrize("part", [slice(70), slice(30, None), slice(20, 90)])
def test_replicas_that_are_one_stream_count_once(tmp_path, part):
    each(
        tmp_path,
        "_0.csv",
        lambda p, t, c: (
            t[part].round(4).to_csv(index=False) if not part.start else t[part].to_csv(index=False)
        ),
    )
    each(tmp_path, "_1.csv", lambda p, t, c: t.to_csv(index=False))
    assert_holds(read_files(tmp_path, pattern="T{T}_{replica}.csv"), warning="copy")


def test_cold_discrete_replicas_are_no_copies_and_their_zeros_are_samples(tmp_path):
    rng = np.random.default_rng(0)
    for coupling, rate in zip(COUPLINGS, [0.003, 0.03, 0.3], strict=True):
        for replica in range(20):
            flips = rng.poisson(rate, 500)
            np.savez(tmp_path / f"{coupling}_{replica}.npz", T=coupling, E=8 * flips, n=flips)
    scan = read_files(tmp_path)
    assert [len(run.samples) for run in scan.runs] == [500] * 60 and not scan.warnings


@pytest.mark.parametrize("fill", [0, -999, np.nan])
def test_rows_that_were_never_written(tmp_path, fill):
    def write(path, table, coupling):
        table = counted(table).assign(T=coupling).astype(float)
        table[100:] = fill
        hdf5(path, table, fillvalue=fill)

    each(tmp_path, ".h5", write)
    assert_holds(read_files(tmp_path), 100, "left out")


def test_a_virtual_datasets_missing_source(tmp_path):
    def write(path, table, coupling):
        hdf5(path.with_suffix(".part"), table[:100])
        with h5py.File(path, "w") as file:
            for name in table:
                layout = h5py.VirtualLayout((ROWS,), "f8")
                layout[:100] = h5py.VirtualSource(f"T{coupling}.part", name, (100,))
                layout[100:] = h5py.VirtualSource("lost.part", name, (20,))
                file.create_virtual_dataset(name, layout)

    each(tmp_path, ".h5", write)
    assert_holds(read_files(tmp_path / "*.h5", pattern="T{T}.h5"), 100, "lost.part")


@pytest.mark.parametrize("swmr", [False, True])
def test_hdf5_that_is_being_written(tmp_path, swmr):
    each(tmp_path, ".h5", lambda p, t, c: None if c == 2.5 else hdf5(p, t))
    with h5py.File(tmp_path / "T2.5.h5", "w", libver="latest") as file:
        for name, values in samples(2.5).items():
            file.create_dataset(name, data=values, maxshape=(None,))
        if swmr:
            file.swmr_mode = True
        file["E"].resize((ROWS + 1,))
        file.flush()
        assert_holds(read_files(tmp_path, pattern="T{T}.h5"), warning="the last 1 of 121 rows")
        if swmr:
            code = f"import phaseline; phaseline.read_files({str(tmp_path)!r}, pattern='T{{T}}.h5')"
            subprocess.run([sys.executable, "-c", code], check=True)


def test_a_shorter_array_and_a_half_written_file_are_left_out(tmp_path):
    each(tmp_path, ".npz", lambda p, t, c: np.savez(p, **t, smooth=t.m[9:]))
    (tmp_path / "T2.7.npz").write_bytes((tmp_path / "T2.5.npz").read_bytes()[:500])
    scan = read_files(tmp_path, pattern="T{T}.npz")
    assert_holds(scan, warning="smooth is left out")
    assert "T2.7.npz" in " ".join(scan.warnings)


def test_a_wide_structured_array(tmp_path):
    names = [f"correlation_{at}" for at in range(900)]
    values = np.random.default_rng(0).normal(size=(2, 200, len(names)))
    for coupling, table in enumerate(values):
        np.save(tmp_path / f"T{coupling}.npy", pd.DataFrame(table, columns=names).to_records())
    scan = read_files(tmp_path, pattern="T{T}.npy")
    np.testing.assert_array_equal([run.samples for run in scan.runs], values)


@pytest.mark.parametrize("form", ["{}", "({0.real},{0.imag})"])
def test_complex_numbers_in_text(tmp_path, form):
    each(tmp_path, ".dat", lambda p, t, c: "P\n" + "\n".join(map(form.format, t.E + 1j * t.m)))
    run = read_files(tmp_path, pattern="T{T}.dat").runs[0]
    np.testing.assert_allclose(run.samples["P"], samples(2.1) @ [1, 1j])


def test_a_second_header_with_more_columns(tmp_path):
    more = lambda t: rows(t[50:].assign(Q=t.E**2))  # noqa: E731
    each(tmp_path, ".dat", lambda p, t, c: f"# E m\n{rows(t[:50])}# E m Q\n{more(t)}")
    assert_holds(read_files(tmp_path, pattern="T{T}.dat"), warning="Q is left out")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (
            lambda t: f"# E m\n{rows(t[:50])}# Q P\n{rows(t[50:])}",
            "line 52: 'Q P' may be a comment",
        ),
        (lambda t: rows(t[:30]) + rows(counted(t)[30:]), "line 31: a table of 3 columns"),
        (lambda t: "n,f\n" + "".join(f"{k % 7},a\n" for k in t.index) + "0x10,a\n", "'0x10'"),
        (lambda t: rows(t.T), "transposed"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, write, message):
    each(tmp_path, ".dat", lambda p, t, c: write(t))
    with pytest.raises(PhaselineError, match=message):
        read_files(tmp_path, pattern="T{T}.dat")


def means(seed=0):
    couplings = np.linspace(2, 2.6, 40).round(4)
    noise = np.random.default_rng(seed).normal(0, 0.002, 40)
    return pd.DataFrame(
        {"T": couplings, "U": np.tanh(9 * (2.3 - couplings)) + noise, "dU": abs(noise)}
    )


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("coupling", [None, "J"])
def test_tables_of_means_are_refused(tmp_path, header, coupling):
    for seed in (1, 2):
        means(seed).to_csv(tmp_path / f"J{seed}.csv", index=False, header=header)
    with pytest.raises(PhaselineError, match="table of means"):
        read_files(tmp_path, pattern="J{J}.csv", coupling=coupling)


def test_a_summary_beside_the_samples_is_left_out(tmp_path):
    each(tmp_path, ".csv", lambda p, t, c: t.assign(T=c).to_csv(index=False))
    means().to_csv(tmp_path / "summary.csv", index=False)
    assert_holds(read_files(tmp_path), warning="summary.csv is left out")


@pytest.mark.parametrize("first", ["0 1", "16 2.3"])
def test_a_first_line_of_other_numbers_is_no_sample(tmp_path, first):
    each(tmp_path, ".dat", lambda p, t, c: f"{first}\n{rows(t)}")
    assert_holds(read_files(tmp_path, pattern="T{T}.dat", columns=["E", "m"]))


@pytest.mark.parametrize(
    "line", ["# Ntime = {}", "# Lattice size: {}", "# dims = 8 8 {}", "# L {}"]
)
def test_ensembles_that_a_comment_tells_apart_are_no_replicas(tmp_path, line):
    each(tmp_path, "_a.dat", lambda p, t, c: f"{line.format(4)}\nE m\n{rows(t)}")
    (tmp_path / "T2.1_b.dat").write_text(f"{line.format(6)}\nE m\n{rows(samples(2.1, 1))}")
    assert [run.replica for run in read_files(tmp_path, pattern="T{T}_*.dat").runs] == [0] * 4


def test_sizes_in_a_path_or_an_array_are_no_replicas(tmp_path):
    for side in (8, 16):
        each(tmp_path, f"_L{side}.npz", lambda p, t, c, s=side: np.savez(p, **samples(c, s)))
    with pytest.raises(PhaselineError, match=r"write \{L\}"):
        read_files(tmp_path, pattern="T{T}_*.npz")
    runs = [{"params": {"T": t, "dims": [s, s]}, **samples(t, s)} for t in (1, 2) for s in (8, 16)]
    assert {run.parameters["dims"] for run in scan_from_arrays(runs).runs} == {"8x8", "16x16"}


def test_a_formula_in_a_comment_gives_no_parameter(tmp_path):
    each(tmp_path, ".dat", lambda p, t, c: f"# J/T = {1 / c}\nE m\n{rows(t)}")
    assert_holds(read_files(tmp_path, pattern="T{T}.dat"))


def test_a_restart_with_a_new_seed_is_one_chain(tmp_path):
    def write(path, table, coupling):
        lost, kept = counted(table).assign(m=table.m.where(table.index < 60, 9)), counted(table)
        return f"# seed = 1\nsweep E m\n{rows(lost[:90])}# seed = 2\n{rows(kept[60:])}"

    each(tmp_path, ".dat", write)
    assert_holds(read_files(tmp_path, pattern="T{T}.dat"), warning="30 samples again")


def test_walkers_files_give_a_chain_for_each_coupling(tmp_path):
    table = pd.concat([counted(samples(t)).assign(T=t) for t in COUPLINGS]).sort_index(
        kind="stable"
    )
    walkers = np.random.default_rng(0).permuted(np.tile(COUPLINGS, (ROWS, 1)), axis=1).ravel()
    each(tmp_path, ".csv", lambda p, t, c: table[walkers == c].to_csv(index=False))
    scan = read_files(tmp_path, pattern="T{T}.csv")
    assert_holds(replace(scan, runs=sorted(scan.runs, key=lambda run: run.parameters["T"])))


def test_histograms_are_refused(tmp_path):
    energies = np.arange(-60, 0, 2)
    counts = pd.DataFrame(
        {"E": energies, "count": 900 * np.exp(-(((energies + 30) / 9) ** 2)) // 1}
    )
    each(tmp_path, ".csv", lambda p, t, c: counts.to_csv(index=False))
    with pytest.raises(PhaselineError, match="histogram"):
        read_files(tmp_path, pattern="T{T}.csv")


def test_two_streams_with_a_file_for_each_observable(tmp_path):
    for seed, stream in enumerate("ab"):
        for name in ("E", "m"):
            each(
                tmp_path,
                f"_{stream}_{name}.dat",
                lambda p, t, c, s=seed, n=name: rows(samples(c, s)[[n]]),
            )
    runs = read_files(tmp_path, pattern="T{T}_*.dat").runs
    assert [(run.replica, list(run.samples)) for run in runs] == [
        (0, ["E", "m"]),
        (1, ["E", "m"]),
    ] * 3


def test_datasets_with_their_own_couplings_keep_their_names(tmp_path):
    with h5py.File(tmp_path / "all.h5", "w") as file:
        for coupling in COUPLINGS:
            for name, power in [("m", 1), ("m2", 2)]:
                values = samples(coupling).m ** power
                file.create_dataset(f"{name}_T{coupling}", data=values).attrs["T"] = coupling
    assert [sorted(run.samples) for run in read_files(tmp_path).runs] == [["m", "m2"]] * 3


def test_seeds_with_unequal_burn_in_are_no_restart(tmp_path):
    (folder := tmp_path / "thesis_part2").mkdir()
    for seed in (0, 1):
        each(
            folder,
            f"_{seed}.csv",
            lambda p, t, c, s=seed: counted(samples(c, s))[20 * s :].to_csv(index=False),
        )
    scan = read_files(folder, pattern="T{T}_*.csv")
    assert [len(run.samples) for run in scan.runs] == [120, 100] * 3 and not scan.warnings


def test_a_row_of_parameters_above_the_header_is_no_sample(tmp_path):
    for coupling in COUPLINGS:
        text = f"L T\n16 {coupling}\nE m\n{rows(samples(coupling))}"
        (tmp_path / f"T{coupling}.dat").write_text(text)
    runs = read_files(tmp_path, pattern="T{T}.dat").runs
    assert len(runs) == len(COUPLINGS)
    for run in runs:
        pd.testing.assert_frame_equal(run.samples, samples(run.parameters["T"]))
