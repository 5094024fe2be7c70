"""Whether two chains' histograms overlap, and whether a declared action explains their ratio."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from phaseline.stats.arrays import Array
from phaseline.stats.autocorrelation import error_of_mean
from phaseline.stats.estimate import Estimate

LEAST_SHARED = 20
"""Independent samples that either chain could have made."""
_MOST_SAMPLES = 20_000
_LONGEST_STEP = 3.0


@dataclass(frozen=True)
class Overlap:
    factor: Estimate
    """The slope of the log ratio of the two histograms, over the declared one."""
    stride: int
    first_samples: int
    weights: Array
    """For the thinned samples of both chains: the chance that the other chain made each."""
    actions: Array

    def residual(self, first: Array, second: Array) -> float | None:
        """An observable's mean where the chains overlap: from the second less from the first, in
        errors. It vanishes for any function of the state. None for the action itself."""
        values = np.concatenate([first[:: self.stride], second[:: self.stride]])
        # The fit has made the two means of the action equal, so its share is taken off.
        design = np.column_stack([np.ones(len(values)), self.actions])
        weighted = design.T * self.weights
        rest = values - design @ np.linalg.solve(weighted @ design, weighted @ values)
        if rest.std() <= 1e-3 * values.std() or not np.ptp(values):
            return None
        sides = np.split(self.weights * rest, [self.first_samples])
        error = math.hypot(*(len(side) * error_of_mean(side) for side in sides))
        return float((sides[1].sum() - sides[0].sum()) / error)


def compare(first: Array, second: Array, tau: float) -> Overlap | None:
    """None where the histograms of two chains do not overlap.

    The arguments are S at the second chain's parameters less S at the first's, on each chain.
    The log ratio of the chains' densities is linear in that, so logistic regression finds it
    (Shirts, J. Chem. Theory Comput. 9, 909 (2013)).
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
    factor = Estimate(float(fitted[1] / scale), math.hypot(*errors) / float(scale))
    weights = np.abs(is_first - chances)
    return Overlap(factor, stride, int(is_first.sum()), weights, design[:, 1])
