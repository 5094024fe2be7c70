"""Finite-size scaling of pseudo-critical points: how fast they close up, and where they meet.

Fisher and Barber, Phys. Rev. Lett. 28, 1516 (1972). The fits are averaged by their evidence, as
in Jay and Neil, Phys. Rev. D 103, 114502 (2021).
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.special import softmax

from phaseline.stats.arrays import Array
from phaseline.stats.estimate import Estimate, misfit
from phaseline.stats.peaks import PseudoCritical

_CORRECTION_POWERS = (0.5, 1.0, 2.0)
"""omega nu: 0.5 in three dimensions, 0.7 to 2 in two, 1 at first order."""
_CORRECTION_SIZES = np.geomspace(0.04, 0.4, 6)
_LAGS = (0.0, 0.4)
"""By this share, the exponent of the shift may differ from that of the width, as it does in CDT."""
_COMMON = 4.0
"""The variance of a correction that all marks share, over that of each one's own."""
_EXPONENTS = 25
_LEAST_EXPONENT = 0.1


@dataclass(frozen=True)
class EffectiveExponent(Estimate):
    """The exponent y of width ~ size ** -y."""

    error_below: float
    """Less than `error`: a grid too coarse for the larger size only makes a peak look wider."""


@dataclass(frozen=True)
class Extrapolation:
    coupling: Estimate
    exponent: Estimate
    """Marks approach the coupling as size ** -exponent."""
    amplitudes: Array
    """The marks' fitted distances from it at the largest size."""


def effective_exponent(
    sizes: Sequence[float], pseudocritical: Sequence[PseudoCritical]
) -> EffectiveExponent | None:
    """Between two sizes. None if they share under two marks."""
    shared = np.flatnonzero(pseudocritical[0].known & pseudocritical[1].known)
    if len(shared) < 2:
        return None
    contrast = np.zeros(3)
    contrast[shared[[0, -1]]] = -1, 1
    widths = np.array([contrast @ np.nan_to_num(each.values) for each in pseudocritical])
    if widths.min() <= 0:
        return None
    small, large, large_noise = (
        math.sqrt(contrast @ each @ contrast) / width
        for each, width in zip(
            (pseudocritical[0].covariance, pseudocritical[1].covariance, pseudocritical[1].noise),
            widths[[0, 1, 1]],
            strict=True,
        )
    )
    span = math.log(sizes[1] / sizes[0])
    return EffectiveExponent(
        math.log(widths[0] / widths[1]) / span,
        math.hypot(small, large) / span,
        math.hypot(small, large_noise) / span,
    )


def extrapolate(
    sizes: Sequence[float], pseudocritical: Sequence[PseudoCritical], guess: Estimate
) -> Extrapolation:
    """Fit mark = coupling + amplitude * size ** -y, with y near `guess`.

    Corrections to that form are not fitted away, but count as noise that fades with the size:
    a higher power, and a change of each mark's exponent. Most of each is common to the marks,
    which then agree with each other and all miss. Their size, their power and y are averaged
    over with the weight that the data give them, so the error covers the choice of ansatz and
    of sizes.
    """
    known = np.concatenate([each.known for each in pseudocritical])
    values = np.concatenate([each.values for each in pseudocritical])[known]
    noise = block_diag(*(each.covariance for each in pseudocritical))[np.ix_(known, known)]
    ratios = np.repeat(np.divide(sizes, sizes[-1]), 3)[known]
    present, which = np.unique(np.tile(range(3), len(sizes))[known], return_inverse=True)
    unit = float(np.ptp(values[ratios == 1]) or np.ptp(values))
    origin = values[ratios == 1].mean()
    values, noise = (values - origin) / unit, noise / unit**2

    reach = 4 * math.hypot(guess.error, 0.12 * guess.value)
    exponents = np.linspace(
        max(guess.value - reach, _LEAST_EXPONENT), guess.value + reach, _EXPONENTS
    )
    fits = np.concatenate([_fits(values, noise, ratios, which, y) for y in exponents])
    weights = softmax(fits[:, 0])
    coupling, *amplitudes = weights @ fits[:, 2:]
    variance = weights @ (fits[:, 1] + (fits[:, 2] - coupling) ** 2)
    exponent_weights = weights.reshape(_EXPONENTS, -1).sum(axis=1)
    exponent = exponent_weights @ exponents
    all_amplitudes = np.full(3, np.nan)
    all_amplitudes[present] = amplitudes
    return Extrapolation(
        Estimate(float(origin + unit * coupling), unit * math.sqrt(variance)),
        Estimate(float(exponent), math.sqrt(exponent_weights @ (exponents - exponent) ** 2)),
        unit * all_amplitudes,
    )


def _fits(
    values: Array, noise: Array, ratios: Array, which: NDArray[np.intp], exponent: float
) -> Array:
    """A row for each kind of correction: log evidence, the coupling's variance, and the fit."""
    decay = ratios**-exponent
    design = np.column_stack(
        [np.ones(len(values)), decay[:, None] * np.eye(which.max() + 1)[which]]
    )
    plain = np.linalg.lstsq(design / decay[:, None], values / decay)[0]
    shared = (_COMMON + np.equal.outer(which, which)) / 2
    drift = plain[1:][which] * decay * np.log(ratios) * exponent / 2
    slide = plain[1:].mean() * decay * np.log(ratios) * exponent
    covariances = []
    for power, size, lag in itertools.product(_CORRECTION_POWERS, _CORRECTION_SIZES, _LAGS):
        higher = decay * (decay / decay.max()) ** power
        covariances.append(
            noise
            + lag**2 * np.outer(slide, slide)
            + size**2 * shared * (np.outer(higher, higher) + np.outer(drift, drift))
        )
    inverses = np.linalg.inv(covariances)
    information = design.T @ inverses @ design
    fitted = np.linalg.solve(information, (design.T @ inverses @ values)[..., None])[..., 0]
    residuals = values - fitted @ design.T
    squares = np.einsum("ci,cij,cj->c", residuals, inverses, residuals)
    # Less its mean, or a flat prior on the amplitudes would favour small exponents.
    volumes = np.linalg.slogdet(information)[1]
    evidence = -(squares + np.linalg.slogdet(covariances)[1] + volumes - volumes.mean()) / 2
    return np.column_stack([evidence, np.linalg.inv(information)[:, 0, 0], fitted])


def combine(estimates: Sequence[Estimate]) -> Estimate:
    """Of estimates from the same samples: errors add as if fully correlated, and grow if the
    estimates disagree. A poor one is mostly bias, so it counts less than its variance says."""
    values, errors = np.array([(each.value, each.error) for each in estimates]).T
    value, error = np.average([values, errors], axis=1, weights=errors**-3).tolist()
    return Estimate(value, error * math.sqrt(max(1, misfit(estimates))))
