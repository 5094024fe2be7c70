from dataclasses import replace

import numpy as np
import pytest

from phaseline import Options, analyze
from phaseline.analysis.prepare.observables import MAX_COPIES, symmetry_copies
from phaseline.detectors import DETECTORS, supervised
from phaseline.result.learning import Studies
from synthetic import RING, chain, ring_scan, scan_of

LOGISTIC = "logistic-regression"
ONE = Options(detectors=[LOGISTIC])


def test_all_fourteen_detectors_and_the_order_parameter_find_the_transition():
    (size,) = analyze(ring_scan(centre=0.43)).sizes
    assert list(size.detectors) == list(DETECTORS)
    for found in size.detectors.values():
        assert found.accuracy > 0.999
        assert abs(found.crossing.value - 0.43) < 2 * found.crossing.estimate.error < 0.04
    for location in (size.median_peak, size.order_parameters["order"].peak):
        assert location.intervals[0][0] < 0.43 < location.intervals[0][1]
    voters = [each.crossing for name, each in size.detectors.items() if name != "decision-tree"]
    assert size.median_crossing.value == np.median([each.value for each in voters])
    assert size.median_crossing.intervals[0][1] == max(each.intervals[0][1] for each in voters)


@pytest.mark.parametrize("name", [LOGISTIC, "decision-tree"])
def test_the_crossing_covers_the_truth_only_with_the_training_error(name, monkeypatch):
    """By symmetry the truth is 0.5. Short ends and a long middle let training dominate."""
    monkeypatch.setattr(
        "phaseline.analysis.learning.studies._study", lambda *_: Studies()
    )  # They only cost time here.
    rng = np.random.default_rng(0)

    def columns(g):
        return {"x": 14 * g + chain(rng, 300 if g in (0, 1) else 3000, 2.0)}

    scans = [scan_of(columns, [0, 0.42, 0.46, 0.49, 0.52, 0.55, 0.58, 1]) for _ in range(60)]
    found = [analyze(scan, Options(detectors=[name])).sizes[0].detectors[name] for scan in scans]
    misses = np.array([abs(each.crossing.value - 0.5) for each in found])
    errors = np.array([each.crossing.estimate.error for each in found])
    assert np.mean(misses < errors) > 0.58 and np.mean(misses < 2 * errors) > 0.88
    assert np.median(errors) < 2 * np.sqrt(np.mean(misses**2))
    without = np.sqrt(errors**2 - np.array([each.training_error for each in found]) ** 2)
    assert np.mean(misses < 2 * without) < 0.88


def test_a_jump_between_two_points_gives_that_interval():
    (size,) = analyze(ring_scan(centre=0.41, width=1e-4), ONE).sizes
    for location in (size.median_crossing, size.median_peak, size.order_parameters["order"].peak):
        assert location.jump == pytest.approx((0.4, 0.5))


def test_overlapping_ends_fail_the_gate():
    rng = np.random.default_rng(0)
    scan = scan_of(lambda g: {"x": 4 * g + chain(rng, 2000)}, [0, 0.5, 1])
    (size,) = analyze(scan, ONE).sizes
    found = size.detectors[LOGISTIC]
    assert found.accuracy == pytest.approx(0.977, abs=0.01)
    assert "99.9%" in found.failure
    assert found.crossing is None and size.median_crossing is None


def test_a_detector_that_breaks_stops_no_other(monkeypatch):
    def learn(rows, is_low, seed):
        raise ValueError("singular")

    monkeypatch.setattr(supervised, "RANDOM_FOREST", supervised.Classifier(learn))
    (size,) = analyze(ring_scan(), Options(detectors=["random-forest", LOGISTIC])).sizes
    assert "singular" in size.detectors["random-forest"].failure
    assert size.median_crossing == size.detectors[LOGISTIC].crossing


def test_the_symmetry_hides_which_slice_holds_the_blob():
    options = Options(detectors=["nearest-neighbors"], features=list(RING.profile))
    scan = ring_scan(seed=1, width=1e-4)

    def high_phase(physics):
        (size,) = analyze(replace(scan, physics=physics), options).sizes
        return size.detectors["nearest-neighbors"].response.mean.values[5:]

    assert high_phase(RING).max() < 0.05
    assert high_phase(replace(RING, symmetry={})).max() > 0.5


@pytest.mark.parametrize("order", [4, 20])
def test_each_copy_is_a_different_shift_of_its_own_sample(order):
    names = [f"v({t})" for t in range(order)]
    step = dict(zip(names, np.roll(names, -1).tolist(), strict=True))
    values = np.arange(30.0 * order).reshape(30, order)
    (run,) = scan_of(lambda g: dict(zip(names, values.T, strict=True)), [0]).runs
    copies = symmetry_copies(run, names, replace(RING, symmetry=step, symmetry_order=order))
    for sample, rows in zip(values, copies, strict=True):
        shifts = {tuple(np.roll(sample, shift)) for shift in range(order)}
        assert len(set(map(tuple, rows)) & shifts) == len(rows) == min(order, MAX_COPIES)
