"""Whether two chains' histograms overlap, and whether a declared action explains their ratio."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import expit

from phaseline.stats.arrays import Array
from phaseline.stats.autocorrelation import error_of_mean
from phaseline.stats.estimate import Estimate

LEAST_SHARED = 20
"""Independent samples that either chain could have made."""
_MOST_SAMPLES = 20_000
_LONGEST_STEP = 3.0


def slope_factor(first: Array, second: Array, tau: float) -> Estimate | None:
    """The slope of the log ratio of two histograms, over the declared one. None in a gap.

    The arguments are S at the second chain's parameters less S at the first's, on each chain.
    The log ratio of the chains' densities is linear in that, so logistic regression finds it.
    """
    stride = max(1, max(len(first), len(second)) // _MOST_SAMPLES)
    values = np.concatenate([first[::stride], second[::stride]])
    is_first = np.arange(len(values)) < len(first[::stride])
    if first.min() >= second.max() or second.min() >= first.max():
        return None
    scale = values.std()
    design = np.column_stack([np.ones(len(values)), (values - values.mean()) / scale])
    fitted = np.zeros(2)
    for _ in range(50):
        chances = expit(design @ fitted)
        variances = chances * (1 - chances)
        influence = (
            np.linalg.pinv((design.T * variances) @ design) @ design.T * (is_first - chances)
        )
        step = influence.sum(axis=1)
        fitted += step / max(1, np.abs(step).max() / _LONGEST_STEP)
        if np.abs(step).max() < 1e-6:
            break
    else:
        return None
    # The independent samples that either chain could have made.
    shared = float(4 * variances.sum() / max(1, 2 * tau / stride))
    if shared < LEAST_SHARED:
        return None
    errors = [
        len(part) * error_of_mean(part)
        for part in (influence[1, is_first], influence[1, ~is_first])
    ]
    return Estimate(float(fitted[1] / scale), math.hypot(*errors) / float(scale))
