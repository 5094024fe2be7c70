import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, ndtr

from phaseline.stats.location import Curve, Location, crossing, median, peak

GRID = np.linspace(0, 1, 11)
SHAPES = {
    "logistic": expit,
    "gaussian": ndtr,
    "cusp": lambda u: 0.5 + 0.5 * np.sign(u) * (1 - np.exp(-(abs(u) ** 0.6))),
}


def curve(values, errors=0.0):
    values = np.asarray(values, dtype=float)
    return Curve(np.linspace(0, 1, len(values)), values, np.broadcast_to(errors, values.shape))


def noisy_crossings(shape, width, samples):
    rng = np.random.default_rng(0)
    for truth in rng.uniform(0.35, 0.65, 200):
        exact = shape((truth - GRID) / width)
        errors = np.sqrt(exact * (1 - exact) / samples)
        yield truth, crossing(curve(rng.normal(exact, errors).clip(0, 1), errors), 0.5)


def coverage(cases):
    hits = [[low <= truth <= high for low, high in found.intervals] for truth, found in cases]
    return np.mean(hits, axis=0)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("width", [0.003, 0.03, 0.12])
@pytest.mark.parametrize("samples", [100, 10_000])
def test_crossings_cover_the_truth_on_fine_and_coarse_grids(shape, width, samples):
    cases = list(noisy_crossings(SHAPES[shape], width, samples))
    assert (coverage(cases) >= [0.65, 0.92, 0.98]).all()
    scatter = np.std([found.value - truth for truth, found in cases])
    assert np.median([found.estimate.error for _, found in cases]) < 4 * scatter


def test_noise_alone_would_not_cover_on_a_coarse_grid():
    noise = 0.5 / np.sqrt(10_000) * (GRID[1] / 0.5)
    misses = [abs(found.value - truth) for truth, found in noisy_crossings(expit, 0.02, 10_000)]
    assert np.mean(np.array(misses) < 2 * noise) < 0.5


@pytest.mark.parametrize(
    "values", [[1, 1, 1, 0, 0], [0.999, 0.99, 0.98, 0.03, 0.02], [0.9, 0.85, 0.8, 0.2, 0.15]]
)
def test_a_jump_gives_its_interval(values):
    found = crossing(curve(values, 1e-4), 0.5)
    assert found.jump == (0.5, 0.75)
    assert (found.value, found.estimate.error) == (0.625, 0.125)


def test_an_interval_holds_every_crossing_of_a_curve_that_turns_back():
    low, high = crossing(curve([1, 0.9, 0.3, 0.7, 0.1, 0], 0.01), 0.5).intervals[0]
    assert low < 0.4 and high > 0.6


def test_a_curve_on_one_side_has_no_crossing():
    assert crossing(curve([1, 0.9, 0.6]), 0.5) is None


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(0, 1), max_size=8), st.floats(0, 0.3))
def test_intervals_nest_around_the_crossing(inner, error):
    found = crossing(curve([1, *inner, 0], error), 0.5)
    lows, highs = zip(*found.intervals, strict=True)
    assert (np.diff([0, *lows[::-1], found.value, *highs, 1]) > -1e-12).all()


@pytest.mark.parametrize(("left", "right"), [(0.15, 0.15), (0.03, 0.03), (0.2, 0.05)])
def test_peaks_cover_the_truth(left, right):
    rng, cases = np.random.default_rng(0), []
    for truth in rng.uniform(0.35, 0.65, 200):
        exact = 1 / (1 + ((GRID - truth) / np.where(truth > GRID, left, right)) ** 2)
        heights = rng.normal(exact, 0.05 * exact)
        cases.append((truth, peak(curve(GRID), curve(heights, 0.05 * heights))))
    assert (coverage(cases) >= [0.65, 0.92, 0.98]).all()


@pytest.mark.parametrize("heights", [[1, 2, 3, 4], [4, 3, 2, 1], [0, 0, 0, 0], [1, 2, 4.01, 4]])
def test_a_peak_at_an_end_is_no_peak(heights):
    assert peak(curve([0, 1, 2, 3]), curve(heights, 0.02)) is None


def test_noise_is_rarely_a_peak():
    flat = np.random.default_rng(0).normal(1, 0.1, (300, len(GRID)))
    assert sum(peak(curve(GRID), curve(each, 0.1 * each)) is not None for each in flat) <= 6


def test_a_peak_hidden_in_a_jump_gives_the_jump():
    found = peak(curve([0, 0.1, 0.2, 50, 50.1]), curve([1, 1, 1, 2, 2], 0.1))
    assert found.jump == (0.5, 0.75)


def test_the_median_has_the_envelope_of_the_intervals():
    found = median([Location(value, ((value, value),) * 3).widened(1) for value in (1, 2, 6)])
    assert found == Location(2, ((0, 7), (-1, 8), (-2, 9)))
    assert found.estimate.error == 5
