"""Errors that no single chain can see, from the scatter between chains.

A mode slower than a run, or shuffled rows, leave its autocorrelation time too short. The errors are
then scaled by sqrt(chi^2 / dof), as the Particle Data Group does (Review of Particle Physics,
Introduction, section 5.2.2). Residuals are in units of their stated errors.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import chdtrc

from phaseline.stats.arrays import Array

_FALSE_ALARMS = 1e-3
_LARGEST_SQUARE = 12.0
"""A rare event in a nearly frozen chain gives one large residual, which alone proves nothing."""
_SYSTEMATIC_SIGMAS = 4.5
_FEWEST_POINTS = 8


def scale_factor(residuals: Array, independent: float = 1.0) -> float:
    """1 unless they are significantly too large. `independent` is their share of dof."""
    squares, dof = residuals**2, independent * len(residuals)
    if (
        not dof
        or chdtrc(dof, independent * np.minimum(squares, _LARGEST_SQUARE).sum()) > _FALSE_ALARMS
    ):
        return 1.0
    # One error above the estimate, since too small a factor is the worse mistake.
    return math.sqrt(squares.mean()) * (1 + 1 / math.sqrt(2 * dof))


def is_systematic(residuals: Array) -> bool:
    """Of the differences between neighbours, in their order. Noise in one chain moves the
    differences on its two sides in opposite ways, and a smooth bias moves them alike."""
    if not len(residuals):
        return False
    total, squares = abs(residuals.sum()) / math.sqrt(len(residuals)), residuals @ residuals
    keeps_its_sign = total > _SYSTEMATIC_SIGMAS and total**2 > squares / 2
    is_smooth = residuals[1:] @ residuals[:-1] > squares / 3 and scale_factor(residuals) > 1
    return bool(keeps_its_sign or is_smooth)


def third_differences(couplings: Array, values: Array, errors: Array) -> Array:
    """The residuals of each four points about a parabola: divided differences, in errors.

    Gasser, Sroka and Jennen-Steinmetz, Biometrika 73, 625 (1986).
    """
    if len(couplings) < _FEWEST_POINTS:
        return np.empty(0)
    at, own, own_errors = (sliding_window_view(each, 4) for each in (couplings, values, errors))
    weights = 1 / (at[:, :, None] - at[:, None] + np.eye(4)).prod(axis=2)
    noise = np.linalg.norm(weights * own_errors, axis=1)
    return np.divide((weights * own).sum(axis=1), noise, where=noise > 0, out=np.zeros_like(noise))


def roughness_factor(residuals: Array) -> float:
    """From `third_differences`. Curvature and a transition give large ones too. But those of
    curvature keep their sign, and a transition reaches only a few, while noise alternates all
    along the scan."""
    if not len(residuals):
        return 1.0
    is_large = -residuals[1:] * residuals[:-1] > 1.5**2
    # The swings of one transition, or of one odd run, are set aside.
    beside = is_large.sum() - sliding_window_view(is_large, 3).sum(axis=1).max()
    if beside < max(2, 0.25 * (len(is_large) - 3)) and is_large.mean() < 0.75:
        return 1.0
    typical = min(math.sqrt(np.mean(residuals**2)), 2.5 * float(np.median(np.abs(residuals))))
    return max(1.0, typical * (1 + 1 / math.sqrt(len(residuals))))
