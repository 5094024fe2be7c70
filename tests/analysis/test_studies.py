from dataclasses import replace

import numpy as np
import pytest

from phaseline import Options, analyze
from phaseline.analysis.learning.histograms import _edges
from phaseline.analysis.learning.identities import linear_identities
from phaseline.analysis.learning.protocol import _condensed
from phaseline.stats.blocking import moments
from synthetic import RING, SLICES, chain, ring_scan, scan_of

LOGISTIC = "logistic-regression"
ONE = Options(detectors=[LOGISTIC])


def drift(couplings, seed=0, slope=20):
    rng = np.random.default_rng(seed)
    scan = scan_of(lambda g: {"x": slope * g + chain(rng, 1500, 2.0)}, couplings)
    return analyze(scan, ONE).sizes[0].studies


@pytest.fixture(scope="module")
def ring():
    physics = replace(RING, feature_sets={"slices": SLICES, "absent": ["x", "y"]})
    return analyze(replace(ring_scan(centre=0.43), physics=physics), ONE).sizes[0]


def test_the_crossing_of_a_drift_follows_the_ends_and_that_of_a_transition_does_not(ring):
    moved = drift(np.linspace(0, 1, 12)).ends
    assert len(moved.retrainings) == 9
    for each in moved.retrainings:
        assert each.crossing == pytest.approx(np.mean(each.ends), abs=0.015)
    assert moved.systematic_error == pytest.approx(1.5 / 11, abs=0.015)
    assert ring.studies.systematic_error < 0.005


@pytest.mark.parametrize(("couplings", "slope"), [([0, 1], 20), (np.linspace(0, 1, 6), 0)])
def test_the_movement_is_unknown_without_inner_ends_or_without_a_signal(couplings, slope):
    assert drift(couplings, slope=slope).systematic_error is None


def test_confusion_peaks_at_the_transition(ring):
    found = ring.studies.confusion
    assert found.peak.intervals[0] == pytest.approx((0.4, 0.5))
    assert found.baseline[[0, 4]] == pytest.approx([10 / 11, 6 / 11])
    assert found.accuracy.values[0] == pytest.approx(10 / 11, abs=0.01)


@pytest.mark.parametrize(
    "couplings", [np.linspace(0, 1, 12), [0, 0.05, 0.1, 0.15, 0.6, 0.65, 0.7, 0.75]]
)
def test_confusion_has_no_peak_in_a_drift_even_across_a_wide_gap(couplings):
    assert [drift(couplings, seed).confusion.peak for seed in range(8)] == [None] * 8


def test_the_ranking_points_to_the_order_parameter(ring):
    study = ring.studies.features
    assert list(study.sets) == ["all", "slices"]
    best, other = study.ranking
    assert (best.name, other.name, other.equivalents) == ("x", SLICES[0], SLICES[1:])
    assert best.separation == pytest.approx(12, rel=0.1)
    assert best.found.crossing.value == pytest.approx(0.43, abs=0.02) and other.found.failure
    assert study.constraints == []


def test_constraints_are_short_equations():
    a, b, c, noise = np.random.default_rng(0).integers(1000, size=(4, 200)).astype(float)
    columns = {"a": a, "b": b, "sum": 3 * a + b / 2 - 4, "c": c, "twin": c, "root": c * 2**0.5}
    columns |= {"nearly": a + 1e-4 * noise, "most": np.maximum(a, b)}
    samples = np.column_stack(list(columns.values()))
    found = linear_identities(samples, list(columns))
    assert len(found) == 3 and str(found[0]) == "2 sum + 8 = 6 a + b"
    for each in found:
        total = sum(value * columns[name] for name, value in each.coefficients.items())
        assert total == pytest.approx(each.constant, abs=1e-6)
    assert linear_identities(samples[[0, 1, 2] * 50], list(columns)) == []


def test_the_control_has_two_peaks_in_the_probability_and_one_in_the_observable():
    control = drift(np.linspace(0, 1, 17), slope=16).histograms.control
    assert control.ends == (0, 0.25) and control.middle.coupling == 0.125
    probability, observable = control.middle.probability, control.middle.observable
    assert min(probability.density[[0, -1]]) > 2 * probability.density[10:20].mean()
    assert observable.density[12:18].mean() > 5 * observable.density[[0, -1]].max()


def test_bins_hold_equally_many_levels_of_a_count():
    values = 4.0 * np.arange(100)
    assert set(np.histogram(values, _edges(values))[0]) == {4}


def test_the_kept_scores_have_the_moments_of_all_copies(ring):
    scores = np.random.default_rng(0).random((500, 4))
    kept, exact = moments([_condensed(scores)]), moments([scores])
    assert vars(kept.variance) == pytest.approx(vars(exact.variance), rel=1e-5)
    found = ring.detectors[LOGISTIC]
    assert [replica.mean() for (replica,) in found.scores] == pytest.approx(
        found.response.mean.values, abs=1e-6
    )
