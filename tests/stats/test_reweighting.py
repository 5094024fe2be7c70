"""Against a system with exact answers: E ~ Gamma(SHAPE, 1 / beta), so <E> = SHAPE / beta."""

import numpy as np
import pyerrors
import pymbar
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from phaseline.stats.blocking import moments
from phaseline.stats.bootstrap import bootstrap_error
from phaseline.stats.mbar import MBAR
from phaseline.stats.overlap import compare
from phaseline.stats.retuning import Retuning
from synthetic import chain

SHAPE = 60
BETAS = np.array([0.8, 0.95, 1.1, 1.3])
TARGETS = np.array([0.8, 0.87, 1.02, 1.2])
_GRID = np.linspace(-7, 7, 2001)
_QUANTILES = stats.gamma(SHAPE).ppf(special.ndtr(_GRID))


def energies(seed, samples=2000, tau=0.5, betas=BETAS):
    rng = np.random.default_rng(seed)
    return [np.interp(chain(rng, samples, tau), _GRID, _QUANTILES) / beta for beta in betas]


def test_means_and_errors_agree_with_pymbar():
    chains = energies(0)
    pooled = np.concatenate(chains)
    peer = pymbar.MBAR(np.outer(BETAS, pooled - SHAPE), [len(each) for each in chains])
    expected = peer.compute_expectations(pooled, np.outer(TARGETS, pooled - SHAPE))
    found = MBAR(chains, BETAS).reweight(TARGETS, chains).means[..., 0]
    assert found[0] == pytest.approx(expected["mu"], rel=1e-7)
    assert bootstrap_error(found) == pytest.approx(expected["sigma"], rel=0.25)


@pytest.mark.parametrize("tau", [0.5, 4, 20])
def test_errors_of_means_agree_with_pyerrors(tau):
    series = chain(np.random.default_rng(1), 40_000, tau)
    peer = pyerrors.Obs([series], ["chain"])
    peer.gamma_method()
    assert moments([series]).mean.error == pytest.approx(peer.dvalue, rel=0.25)
    unmoved = MBAR([series], [1.0]).reweight([1.0], [series]).means[:, 0, 0]
    assert bootstrap_error(unmoved) == pytest.approx(peer.dvalue, rel=0.25)


def test_errors_cover_the_truth_for_correlated_chains():
    pulls = []
    for seed in range(150):
        chains = energies(seed, 1500, tau=6)
        powers = [np.column_stack([each, each**2]) for each in chains]
        means = MBAR(chains, BETAS).reweight(TARGETS, powers).means
        mean, variance = means[..., 0], means[..., 1] - means[..., 0] ** 2
        pulls.append(
            [
                (mean[0] - SHAPE / TARGETS) / bootstrap_error(mean),
                (variance[0] - SHAPE / TARGETS**2) / bootstrap_error(variance),
            ]
        )
    assert np.all(np.abs(np.sqrt(np.mean(np.square(pulls), axis=0)) - 1) < 0.25)


def test_wrong_couplings_miss_the_truth():
    chains = energies(0)
    mean = MBAR(chains, 0.5 * BETAS).reweight(0.5 * TARGETS, chains).means[..., 0]
    assert np.max(np.abs(mean[0] - SHAPE / TARGETS) / bootstrap_error(mean)) > 6


def test_the_effective_sample_size_shows_the_weights_collapsing():
    chains = energies(0, 4000, tau=2, betas=[1.0])
    sizes = MBAR(chains, [1.0]).reweight([1.0, 1.1, 2.0], chains).effective_samples
    assert sizes[0] == pytest.approx(1000, rel=0.2)
    assert sizes[1] == pytest.approx(sizes[0] * np.exp(-0.01 * SHAPE / 1.2), rel=0.2)
    assert sizes[2] < 5


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.floats(-1e7, 1e7), st.floats(1e-4, 1e4), st.permutations(range(4)))
def test_the_energys_origin_and_unit_and_the_chains_order_do_not_matter(origin, unit, order):
    chains = energies(2, 300)
    plain = MBAR(chains, BETAS).reweight(TARGETS, chains).means[0]
    shuffled = [chains[index] for index in order]
    moved = MBAR([origin + unit * each for each in shuffled], BETAS[order] / unit)
    assert moved.reweight(TARGETS / unit, shuffled).means[0] == pytest.approx(plain, rel=1e-4)


@pytest.mark.parametrize("factor", [1.0, 1.5])
def test_overlap_measures_the_factor_that_an_action_lacks(factor):
    found = []
    for seed in range(100):
        first, second = energies(seed, tau=3, betas=[1.0, 1.15])
        found.append(compare(0.15 * first / factor, 0.15 * second / factor, tau=3).factor)
    pulls = np.array([(each.value - factor) / each.error for each in found])
    assert abs(pulls.mean()) < 0.4
    assert 0.75 < pulls.std() < 1.25


def test_histograms_far_apart_do_not_overlap():
    first, second = energies(0, betas=[1.0, 2.4])
    assert compare(first, second, tau=0.5) is None


def test_retuning_removes_the_bias_of_a_mistuned_parameter_and_its_error_covers():
    """Tuned exactly, beta would be 1: the condition is <E> = SHAPE."""
    exact, plain, retuned = special.digamma(SHAPE), [], []
    for seed in range(100):
        (energy,) = energies(seed, tau=3, betas=[1.05])
        noise = chain(np.random.default_rng([seed, 1]), len(energy), 2)
        retuning = Retuning.solve(energy[:, None], (energy - SHAPE + 8 * noise)[:, None])
        for pulls, corrections in ((plain, []), (retuned, [retuning.apply])):
            mean = moments([np.log(energy)], corrections).mean
            pulls.append((mean.value - exact) / mean.error)
    assert abs(np.mean(retuned)) < 0.35
    assert 0.7 < np.std(retuned) < 1.2
    assert abs(np.mean(plain)) > 4


@pytest.mark.parametrize("with_errors", [0, 1, 2])
def test_quantities_without_errors_have_the_same_means(with_errors):
    rng = np.random.default_rng(5)
    chains = [rng.normal(-beta, size=500) for beta in (0, 1, 2)]
    powers, targets = [chain[:, None] ** [1, 2] for chain in chains], [1.5, 0.2, 40, 0.7]
    histogram = MBAR(chains, [0, 1, 2])
    whole = histogram.reweight(targets, powers).means
    part = histogram.reweight(targets, powers, with_errors)
    np.testing.assert_allclose(part.means, whole[..., :with_errors])
    np.testing.assert_allclose(part.plain_means, whole[0, :, with_errors:])
