"""Which columns label runs, which are observables, and which are neither."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phaseline import PhaselineError, analyze, read_files, scan_from_arrays, scan_from_table

ROWS = 200


def table_of(points, seed=0, rows=ROWS, **columns):
    """A run for each mapping of labels, with E, m and the columns that functions make."""
    rng = np.random.default_rng(seed)
    runs = [
        pd.DataFrame(
            {**point, "E": rng.normal(size=rows), "m": rng.uniform(size=rows)}
            | {name: make(rng) for name, make in columns.items()}
        )
        for point in points
    ]
    return pd.concat(runs, ignore_index=True)


def along(couplings=(1.0, 1.1, 1.2, 1.3, 1.4, 1.5), **labels):
    return [{"T": each, **labels} for each in couplings]


def shape(scan):
    return len(scan.runs), {len(run.samples) for run in scan.runs}, list(scan.runs[0].samples)


@pytest.mark.parametrize("name", ["L", "N"])
@pytest.mark.parametrize("shared", [1.25, 1.2])
def test_a_size_with_its_own_grid_labels_runs(name, shared):
    points = along(**{name: 8}) + along([1.13, 1.16, shared, 1.27, 1.33], **{name: 16})
    scan = scan_from_table(table_of(points), size=None if name == "L" else name)
    assert shape(scan) == (11, {ROWS}, ["E", "m"])
    assert scan.physics.size == name


@pytest.mark.parametrize("name", ["ReP", "rep", "run", "size", "volume", "delta", "step", "label"])
def test_a_name_alone_makes_no_label(name):
    scan = scan_from_table(table_of(along(), **{name: lambda rng: rng.normal(size=ROWS)}))
    assert shape(scan) == (6, {ROWS}, ["E", "m", name])


def test_the_size_of_a_cluster_is_no_size_of_the_system():
    scan = scan_from_table(table_of(along(), size=lambda rng: rng.geometric(0.1, ROWS)))
    assert shape(scan) == (6, {ROWS}, ["E", "m", "size"])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), rate=st.sampled_from([0.002, 0.005, 0.05]), counted=st.booleans())
def test_a_slow_charge_never_splits_runs(seed, rate, counted):
    def charge(rng):
        return np.cumsum(rng.choice([-1, 0, 1], ROWS, p=[rate, 1 - 2 * rate, rate]))

    table = table_of(along(), seed, Q=charge, sweep=lambda rng: np.arange(ROWS))
    table = table if counted else table.drop(columns="sweep")
    try:
        scan = scan_from_table(table)
    except PhaselineError as error:
        assert "--observables Q" in str(error) and not counted
        scan = scan_from_table(table, observables="Q")
    assert shape(scan)[:2] == (6, {ROWS})
    assert ("Q" in scan.runs[0].samples) == table["Q"].any()


def test_totals_and_running_means_are_left_out():
    scan = scan_from_table(
        table_of(
            along(),
            swaps=lambda rng: rng.poisson(0.5, ROWS).cumsum(),
            tunnellings=lambda rng: rng.poisson(0.05, ROWS).cumsum(),
            average=lambda rng: rng.normal(size=ROWS).cumsum() / np.arange(1, ROWS + 1),
            walk=lambda rng: rng.normal(size=ROWS).cumsum(),
        )
    )
    assert shape(scan) == (6, {ROWS}, ["E", "m", "walk"])


@pytest.mark.parametrize("name", ["seed", "rng"])
@pytest.mark.parametrize("suffix", ["csv", "dat", "parquet", "jsonl"])
def test_long_seeds_stay_apart(tmp_path, name, suffix):
    points = [{"T": t, name: np.uint64(2**63 + k + 7 * t)} for t in (1, 2) for k in (1, 2)]
    table = table_of(points, sweep=lambda rng: np.arange(ROWS))
    path = tmp_path / f"all.{suffix}"
    if suffix == "parquet":
        table.to_parquet(path)
    elif suffix == "jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        table.to_csv(path, index=False, sep="," if suffix == "csv" else " ")
    scan = read_files(path)
    assert shape(scan) == (4, {ROWS}, ["E", "m"])
    assert not scan.warnings


def test_two_readings_are_refused_and_each_option_decides():
    table = table_of(along([5.6, 5.7, 5.8], Nt=4) + along([5.85, 5.9, 5.95], Nt=6))
    with pytest.raises(PhaselineError, match=r"--parameters Nt.*--replica Nt"):
        scan_from_table(table)
    assert scan_from_table(table, parameters="Nt").runs[-1].parameters == {"T": 5.95, "Nt": 6}
    assert scan_from_table(table, replica="Nt").runs[-1].parameters == {"T": 5.95}
    with pytest.raises(PhaselineError, match="has no Nz"):
        scan_from_table(table, replica="Nz")


def test_the_walker_at_a_coupling_splits_no_chain():
    walkers = {"sweep": lambda _: np.arange(ROWS), "replica": lambda r: r.integers(6, size=ROWS)}
    table = table_of(along(), **walkers).sort_values("sweep", kind="stable")
    assert shape(scan_from_table(table)) == (6, {ROWS}, ["E", "m"])


def test_a_stored_mean_does_not_stand_in_for_its_samples(tmp_path):
    for coupling in (1, 2):
        rows = table_of([{}], coupling).to_csv(index=False)
        (tmp_path / f"{coupling}.csv").write_text(f"# T = {coupling}\n# E = 0.01\n{rows}")
    assert [run.parameters for run in read_files(tmp_path).runs] == [{"T": 1}, {"T": 2}]


def test_a_complex_column_serves_in_expressions():
    rng = np.random.default_rng(0)
    loops = rng.normal(size=(4, ROWS)) + 1j * rng.normal(size=(4, ROWS))
    scan = scan_from_arrays([{"T": t, "P": each} for t, each in enumerate(loops)])
    assert scan.physics.features == ["abs(P)"]
    result = analyze(scan, detectors=[], order_parameters={"z3": "real(P**3) + 0*imag(P)"})
    means = result.sizes[0].order_parameters["z3"].mean.values
    np.testing.assert_allclose(means, (loops**3).real.mean(axis=1), atol=0.2)
    with pytest.raises(PhaselineError, match="complex"):
        analyze(scan, detectors=[], order_parameters={"P": "P"})


def test_a_solvers_iterations_do_not_order_the_rows():
    table = table_of(along(), niter=lambda rng: rng.choice(9000, ROWS, replace=False))
    assert scan_from_table(table).runs[0].samples["E"].tolist() == table["E"][:ROWS].tolist()


def test_heating_and_cooling_are_two_chains():
    scan = scan_from_table(table_of(along() + along()[-2::-1]).assign(beta=lambda t: 1 / t["T"]))
    assert shape(scan) == (11, {ROWS}, ["E", "m"])


def test_a_lattice_average_with_a_transient_is_no_running_mean():
    def plaquette(rng):
        return 0.6 - 0.5 * np.exp(-np.arange(ROWS) / 8) + rng.normal(0, 0.002, ROWS)

    assert "avg_plaq" in shape(scan_from_table(table_of(along(), avg_plaq=plaquette)))[2]


def test_observables_named_like_parameters_beside_a_coupling():
    columns = {name: lambda rng: rng.normal(size=ROWS) for name in ("t=0.5", "t=1.0", "max_size")}
    assert shape(scan_from_table(table_of(along(), **columns))) == (6, {ROWS}, ["E", "m", *columns])


@pytest.mark.parametrize("names", [("ReP", "ImP"), ("re_P", "im_P"), ("P_re", "P_im")])
def test_real_and_imaginary_parts_give_their_modulus(names):
    scan = scan_from_table(table_of(along(), **dict.fromkeys(names, lambda r: r.normal(size=ROWS))))
    samples = scan.runs[0].samples
    assert scan.physics.features == ["E", "m", "abs(P)"]
    np.testing.assert_allclose(samples["abs(P)"], np.hypot(*(samples[name] for name in names)))
