"""Each method's mathematics, against exact results."""

import numpy as np
import pytest

from phaseline.stats.autocorrelation import integrated_time
from phaseline.stats.binder import cumulant
from phaseline.stats.bootstrap import RESAMPLES, Blocks, BootstrapCurve
from phaseline.stats.convergence import examine, r_hat
from phaseline.stats.estimate import Estimate
from phaseline.stats.fits import effective_exponent, extrapolate
from phaseline.stats.overlap import compare
from phaseline.stats.peaks import FLANK, PseudoCritical, find_peaks
from phaseline.stats.scatter import is_systematic, roughness_factor, scale_factor, third_differences
from synthetic import chain


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_block_bootstrap_gives_the_error_of_an_autoregressive_mean(rng):
    errors = []
    for _ in range(100):
        blocks, values = Blocks.of(2000, 10, rng), chain(rng, 2000, 10)
        errors.append((blocks.changes @ blocks.sums(values)).var() / 2000**2)
    assert np.sqrt(np.mean(errors)) == pytest.approx(0.1, rel=0.05)


def test_the_window_sees_a_faint_slow_tail(rng):
    """1% of the variance has tau = 200, and so holds four fifths of the whole tau."""
    series = (0.99**0.5 * chain(rng, 100_000) + 0.1 * chain(rng, 100_000, 200) for _ in range(9))
    # The estimate errs long. A window of six times tau would end at 0.53.
    assert 0.85 < np.median(list(map(integrated_time, series))) / 2.495 < 1.5


def test_effective_samples_and_r_hat(rng):
    alike = [{"x": chain(rng, 4000, 5)} for _ in range(4)]
    assert np.mean([examine(each).effective_samples for each in alike]) == pytest.approx(
        400, rel=0.25
    )
    assert r_hat(alike) < 1.01
    # Two halves in eight lie one deviation away, so B / W is about 0.2.
    assert r_hat([*alike[:3], {"x": alike[3]["x"] + 1}]) == pytest.approx(1.1, abs=0.03)
    assert r_hat([*alike[:3], {"x": 3 * alike[3]["x"]}]) > 1.1
    assert r_hat([{"x": np.ones(50)}]) is None


def test_a_gaussian_peak_has_its_top_and_flanks(rng):
    couplings = np.linspace(-3, 4, 71)
    noise = np.vstack([np.zeros(71), rng.normal(0, 1e-3, (RESAMPLES, 71))])
    (peak,) = find_peaks(BootstrapCurve(couplings, np.exp(-((couplings - 0.53) ** 2) / 2) + noise))
    half = np.sqrt(-2 * np.log(FLANK))
    assert peak.pseudocritical.values == pytest.approx([0.53 - half, 0.53, 0.53 + half], abs=0.01)
    assert not find_peaks(BootstrapCurve(couplings, np.exp(couplings) + noise))


def test_binders_cumulant_of_a_gaussian_and_of_a_constant():
    assert cumulant(np.array([2.0, 4.0]), np.array([12.0, 16.0])) == pytest.approx([0, 2 / 3])


@pytest.mark.parametrize("exponent", [1.0, 1.6])
def test_a_pure_power_law_is_extrapolated_to_its_limit(exponent):
    sizes = [8.0, 16.0, 32.0]
    found = [
        PseudoCritical(2 + np.array([-1, 0.5, 2]) / size**exponent, 1e-10 * np.eye(3), np.zeros(3))
        for size in sizes
    ]
    assert effective_exponent(sizes[1:], found[1:]).value == pytest.approx(exponent)
    fit = extrapolate(sizes, found, Estimate(exponent, 0.02))
    assert abs(fit.coupling.value - 2) < fit.coupling.error < 0.2 / 32**exponent
    assert fit.exponent.value == pytest.approx(exponent, abs=0.05)


def test_the_residual_of_a_function_of_the_state_is_a_unit_gaussian(rng):
    residuals, shifted = [], []
    for _ in range(200):
        first, second = chain(rng, 1000, 2), chain(rng, 1000, 2) - 1
        overlap = compare(first, second, 2)
        values = [np.tanh(each) + rng.normal(size=1000) for each in (first, second)]
        residuals.append(overlap.residual(*values))
        shifted.append(overlap.residual(values[0], values[1] + 0.2))
    assert abs(np.mean(residuals)) < 0.25 and np.std(residuals) == pytest.approx(1, abs=0.15)
    assert is_systematic(np.array(shifted[:6])) and not is_systematic(np.array(residuals[:6]))


def test_the_scale_factor_is_one_until_the_scatter_is_too_large(rng):
    assert np.mean([scale_factor(rng.normal(size=12)) > 1 for _ in range(1000)]) < 0.005
    assert scale_factor(rng.normal(0, 3, 400)) == pytest.approx(3, rel=0.15)
    assert scale_factor(np.r_[rng.normal(size=12), 30]) == 1


@pytest.mark.parametrize("curve", [np.exp, np.sign, lambda x: np.tanh(6 * x), np.abs])
def test_roughness_is_noise_and_neither_curvature_nor_a_transition(rng, curve):
    couplings, errors = np.linspace(-1, 1.1, 30), np.full(30, 1e-4)
    assert (
        roughness_factor(
            third_differences(couplings, curve(couplings) + rng.normal(0, errors), errors)
        )
        == 1
    )
    noisy = [curve(couplings) + rng.normal(0, 0.1, 30) for _ in range(20)]
    found = np.median(
        [roughness_factor(third_differences(couplings, each, np.full(30, 0.01))) for each in noisy]
    )
    assert 10 < found < 25  # It errs high, and more so across a step.
