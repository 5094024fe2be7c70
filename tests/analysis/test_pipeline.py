import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from phaseline import Options, analyze
from phaseline.errors import PhaselineError
from phaseline.scan import Scan
from synthetic import RING, chain, ring_scan, scan_of

LOGISTIC = "logistic-regression"
ONE = Options(detectors=[LOGISTIC])


def edited(scan, index, change):
    runs = list(scan.runs)
    runs[index] = replace(runs[index], samples=change(runs[index].samples))
    return replace(scan, runs=runs)


def joined(*scans):
    return replace(scans[0], runs=[run for scan in scans for run in scan.runs])


def replica_of(scan):
    return replace(scan, runs=[replace(run, replica=1) for run in scan.runs])


def crossing_of(scan):
    return analyze(scan, ONE).sizes[0].median_crossing


def test_the_order_of_the_runs_does_not_matter():
    scan = ring_scan()
    assert crossing_of(scan) == crossing_of(replace(scan, runs=scan.runs[::-1]))


def test_thermalisation_is_cut():
    scan = ring_scan()
    hot = edited(scan, 0, lambda table: table.assign(x=table.x + 12 * (table.index < 50)))
    (size,) = analyze(hot, ONE).sizes
    assert size.points[0].chains[0].convergence.burn_in >= 50
    assert size.median_crossing.value == pytest.approx(crossing_of(scan).value, abs=0.002)


@pytest.mark.parametrize(
    ("change", "state"),
    [
        (lambda table: table.assign(x=np.linspace(0, 12, len(table))), "drifting"),
        (lambda table: table.iloc[[0] * len(table)], "stuck"),
        (lambda table: table.head(10), "too short"),
    ],
)
def test_an_unsettled_point_at_the_crossing_widens_the_error(change, state):
    scan = ring_scan()
    result = analyze(edited(scan, 4, change), ONE)
    (warning,) = result.warnings
    assert state in warning and "g = 0.4" in warning
    found = result.sizes[0].median_crossing
    assert found.estimate.error > 2 * crossing_of(scan).estimate.error
    assert found.intervals[1][0] < 0.43 < found.intervals[1][1]


def test_an_unsettled_end_is_not_trained_on():
    result = analyze(edited(ring_scan(), 0, lambda table: table.head(10)), ONE)
    assert result.sizes[0].ends == (0.1, 1.0)
    assert "trained at g = 0.1 and g = 1" in result.warnings[-1]


def test_a_scan_of_drifting_chains_gives_no_number():
    rng = np.random.default_rng(0)
    scan = scan_of(lambda g: {"x": 99 * g + np.linspace(0, 9, 500) + chain(rng, 500)}, [0, 0.5, 1])
    (size,) = analyze(scan, Options(order_parameters=["x"])).sizes
    assert all("settled" in found.failure for found in size.detectors.values())
    assert size.order_parameters["x"].peak is None


def test_a_frozen_end_is_ordinary():
    result = analyze(edited(ring_scan(), 0, lambda table: table.iloc[[0] * len(table)]), ONE)
    assert not result.warnings
    assert result.sizes[0].median_crossing.value == pytest.approx(0.43, abs=0.03)


def test_parameters_constants_and_counters_are_never_features():
    rng = np.random.default_rng(0)

    def columns(g):
        return {
            "x": chain(rng, 300),
            "g": g,
            "label": int(g > 0.5),
            "sweep": np.arange(300) + 999 * g,
        }

    result = analyze(scan_of(columns, [0, 0.4, 1]), ONE)
    assert result.sizes[0].features == ["x"]
    assert result.sizes[0].detectors[LOGISTIC].accuracy < 0.6
    assert len(result.warnings) == 3


def test_replicas_are_pooled():
    scan = ring_scan()
    pooled = crossing_of(joined(scan, *(replica_of(ring_scan(seed)) for seed in (1, 2, 3))))
    assert pooled.estimate.error < 0.8 * crossing_of(scan).estimate.error


def test_replicas_that_disagree_give_the_interval_of_the_hysteresis():
    up, down = ring_scan(0, centre=0.35, width=1e-4), ring_scan(1, centre=0.55, width=1e-4)
    assert crossing_of(joined(up, replica_of(down))).jump == pytest.approx((0.3, 0.6))


def test_each_size_has_its_estimates_and_another_parameter_splits_the_scan():
    cases = [(2, 8, 0.35), (2, 16, 0.45), (3, 8, 0.62)]
    result = analyze(joined(*(ring_scan(centre=at, q=q, L=L) for q, L, at in cases)), ONE)
    assert list(result.parts) == ["q = 2", "q = 3"]
    found = [
        (part.parameters["q"], size.size, size.median_crossing.value)
        for part in result.parts.values()
        for size in part.sizes
    ]
    np.testing.assert_allclose(found, cases, atol=0.03)


def test_what_is_tuned_or_follows_the_coupling_does_not_split_the_scan():
    runs = [
        replace(run, parameters={**run.parameters, "beta": -index}, tuned={"mu": index % 2})
        for index, run in enumerate(ring_scan().runs)
    ]
    assert len(analyze(Scan(runs, RING), ONE).sizes[0].points) == len(runs)


def test_profiles_are_centred_on_the_largest_slice():
    profile = analyze(ring_scan(), ONE).sizes[0].profile
    assert [each.values[-1] for each in profile] == pytest.approx([20, 20, 32, 20], abs=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coupling": "h"}, "unknown coupling 'h'"),
        ({"coupling": "L"}, "is the size"),
        ({"detectors": ["random-forrest"]}, "did you mean 'random-forest'"),
        ({"features": ["g"]}, "is a parameter"),
        ({"order_parameters": ["y/2"]}, "'y'"),
        ({"order_parameters": ["1/(x - x)"]}, r"run g=0, sample 1: 1/\(x - x\) is inf"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    with pytest.raises(PhaselineError, match=message):
        analyze(ring_scan(samples=50), Options(**options))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(x=table.x.mask(table.index == 6)), "g=0.2, sample 7: x is nan"),
        (lambda table: table.drop(columns="x"), "g=0.2 has no observable 'x'"),
        (lambda table: table.assign(x="high"), "g=0.2: the observable 'x' is not numeric"),
    ],
)
def test_bad_samples_are_refused_with_their_place(change, message):
    with pytest.raises(PhaselineError, match=message):
        analyze(edited(ring_scan(samples=50), 2, change), ONE)


@pytest.mark.parametrize(
    ("runs", "message"), [(0, "nothing to analyse"), (1, "two or more values")]
)
def test_too_few_runs_are_refused(runs, message):
    with pytest.raises(PhaselineError, match=message):
        analyze(Scan(ring_scan(samples=50).runs[:runs], RING))


def test_the_entry_points_import_no_numerical_library():
    code = "import sys, phaseline.analysis, phaseline.report; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
