import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phaseline.stats.autocorrelation import _summed_autocorrelation
from phaseline.stats.blocking import moments, split_by_blocks
from phaseline.stats.estimate import Estimate
from synthetic import chain

SAMPLES, REPEATS = 2000, 400
CHAINS = {
    "independent": (lambda rng: chain(rng, SAMPLES), 1.0),
    "correlated": (lambda rng: chain(rng, SAMPLES, 20.0), 1.0),
    "long tail": (lambda rng: chain(rng, SAMPLES) + 0.3 * chain(rng, SAMPLES, 40.0), 1.09),
    "faint tail": (lambda rng: chain(rng, SAMPLES) + 0.15 * chain(rng, SAMPLES, 60.0), 1.0225),
}


def covers(estimates, truth):
    pulls = np.array([abs(each.value - truth) / each.error for each in estimates])
    return 0.6 < np.mean(pulls < 1) < 0.85 and np.mean(pulls < 2) > 0.9


@pytest.mark.parametrize("name", CHAINS)
def test_errors_cover_the_true_mean_and_variance(name):
    draw, variance = CHAINS[name]
    rng = np.random.default_rng(1)
    found = [moments([draw(rng)]) for _ in range(REPEATS)]
    assert covers([each.mean for each in found], 0.0)
    assert covers([each.variance for each in found], variance)


def test_errors_that_ignore_the_order_of_the_chain_do_not_cover():
    rng = np.random.default_rng(1)
    shuffled = [rng.permutation(CHAINS["long tail"][0](rng)) for _ in range(REPEATS)]
    assert not covers([moments([values]).mean for values in shuffled], 0.0)


def test_symmetry_copies_do_not_shrink_the_error():
    values = chain(np.random.default_rng(2), 500, 3.0)
    alone, copied = moments([values]), moments([np.tile(values[:, None], 4)])
    assert copied.mean.error == pytest.approx(alone.mean.error)
    assert copied.variance.error == pytest.approx(alone.variance.error)


def test_the_scatter_of_replicas_enters_the_error():
    rng = np.random.default_rng(3)
    assert moments([chain(rng, 1000) - 0.2, chain(rng, 1000) + 0.2]).mean.error > 0.15


def test_a_constant_has_no_error():
    found = moments([np.full(50, 0.1)])
    assert (found.mean, found.variance) == (Estimate(0.1, 0.0), Estimate(0.0, 0.0))


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(st.lists(st.integers(-1000, 1000), min_size=2, max_size=80), st.integers(-(10**9), 10**9))
def test_moments_are_those_of_numpy_at_any_offset(values, offset):
    found = moments([np.array(values) + offset])
    assert found.mean.value - offset == pytest.approx(np.mean(values), abs=1e-5)
    assert found.variance.value == pytest.approx(np.var(values))
    assert np.isfinite([found.mean.error, found.variance.error]).all()


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(st.integers(24, 5000))
def test_training_and_validation_are_long_separate_blocks(samples):
    training, validation = split_by_blocks(samples)
    assert sorted([*training, *validation]) == list(range(samples))
    assert len(training) < len(validation)
    assert np.count_nonzero(np.diff(training) > 1) == 3


@pytest.mark.parametrize("samples", [2, 3, 17, 1000])
def test_running_sums_give_the_autocorrelations_summed_lag_by_lag(samples):
    series = 1e6 + np.random.default_rng(samples).normal(size=samples).cumsum()
    centred = series - series.mean()
    by_lag = np.correlate(centred, centred, "full")[samples:] / (centred @ centred)
    summed = _summed_autocorrelation(series)
    assert list(map(summed, range(2, samples + 1))) == pytest.approx(by_lag.cumsum(), abs=1e-9)
