import numpy as np
import pytest

from phaseline.report.text.notes import state_text
from phaseline.stats.autocorrelation import integrated_time
from phaseline.stats.convergence import Cause, Problem, disagreement, examine
from synthetic import chain


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("tau", [0.5, 3.0, 40.0])
def test_the_integrated_time_is_recovered(rng, tau):
    found = [integrated_time(chain(rng, 20_000, tau)) for _ in range(100)]
    assert np.median(found) == pytest.approx(tau, rel=0.1)
    assert np.quantile(found, 0.05) > 0.7 * tau


def test_settled_chains_are_rarely_cut_or_doubted(rng):
    healths = [examine({"x": chain(rng, 2000, 10.0)}) for _ in range(300)]
    assert sum(bool(convergence.burn_in or convergence.problem) for convergence in healths) <= 3


def test_a_transient_is_cut(rng):
    convergence = examine({"x": chain(rng, 2000, 2.0) + 30 * np.exp(-np.arange(2000) / 40)})
    assert convergence.problem is None
    assert 150 < convergence.burn_in < 500


@pytest.mark.parametrize("rise", [3.0, 100.0])
def test_a_drift_is_never_settled(rng, rise):
    drifting = [chain(rng, 2000) + np.linspace(0, rise, 2000) for _ in range(30)]
    assert all("drifting" in state_text(examine({"x": values}).problem) for values in drifting)


def test_a_random_walk_is_rarely_settled(rng):
    walks = rng.normal(size=(200, 2000)).cumsum(axis=1)
    assert sum(examine({"x": walk}).problem is None for walk in walks) < 20


def test_a_chain_that_freezes_is_stuck(rng):
    assert state_text(examine({"x": np.r_[chain(rng, 1200), np.zeros(800)]}).problem) == "stuck"


def test_constant_series_and_rare_excitations_are_ordinary():
    assert examine({"x": np.full(100, 0.1)}).problem is None
    assert examine({"x": np.isin(np.arange(2000), [900, 1100, 1950]) * 1.0}).problem is None


def test_a_few_samples_are_too_short(rng):
    assert state_text(examine({"x": chain(rng, 10)}).problem) == "too short"


def test_replicas_in_different_states_disagree(rng):
    one, other = chain(rng, 1000, 2.0), chain(rng, 1000, 2.0)
    assert disagreement([{"x": one}, {"x": other}]) is None
    assert disagreement([{"x": one}, {"x": other + 1}]) == Problem(Cause.REPLICAS_DISAGREE, "x")


def test_a_transient_that_reaches_the_cap_of_the_cut_is_a_drift(rng):
    convergence = examine({"x": chain(rng, 2000) + 5 * (np.arange(2000) < 700)})
    assert (convergence.burn_in, state_text(convergence.problem)) == (1000, "drifting")
