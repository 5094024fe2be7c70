"""Exact linear relations among the features, from the kernel of their covariance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import permutations

import numpy as np

from phaseline.result.learning import Identity
from phaseline.stats.arrays import Array

_UNEXPLAINED = 1e-11
"""The share of a feature's variance that rounding may leave over."""
_NEGLIGIBLE = 1e-5
"""The spread of a term, against that of the largest."""
_LARGEST_DENOMINATOR = 24


def linear_identities(samples: Array, names: Sequence[str]) -> list[Identity]:
    """A basis of the relations among the columns of samples (samples, features).

    None are claimed from so few distinct samples that some would hold by chance.
    """
    samples = np.unique(samples, axis=0)
    varying = np.flatnonzero(np.ptp(samples, axis=0) > 0)
    if len(varying) < 2 or len(samples) <= 2 * len(varying):
        return []
    samples, names = samples[:, varying], [names[index] for index in varying.tolist()]
    correlation, means, spreads = np.corrcoef(samples.T), samples.mean(axis=0), samples.std(axis=0)
    found = []
    for weights in _shortened(_kernel(np.atleast_2d(correlation))):
        used = np.flatnonzero(weights)
        unit = spreads[used[-1]] / weights[used[-1]]
        coefficients = _whole_numbers(weights[used] / spreads[used] * unit)
        constant = float(coefficients @ means[used])
        is_zero = abs(constant) < _NEGLIGIBLE * coefficients[-1] * spreads[used[-1]]
        named = dict(zip([names[each] for each in used], coefficients.tolist(), strict=True))
        found.append(Identity(named, 0.0 if is_zero else constant))
    return found


def _kernel(correlation: Array) -> list[Array]:
    """A vector for each column that earlier ones determine."""
    free, kernel = [0], []
    for index in range(1, len(correlation)):
        weights = np.linalg.solve(correlation[np.ix_(free, free)], correlation[free, index])
        if 1 - weights @ correlation[free, index] > _UNEXPLAINED:
            free.append(index)
        else:
            kernel.append(np.zeros(len(correlation)))
            kernel[-1][[*free, index]] = _pruned(np.append(-weights, 1))
    return kernel


def _shortened(kernel: list[Array]) -> list[Array]:
    """Substitute one relation into another wherever that leaves fewer terms."""
    for one, other in permutations(range(len(kernel)), 2):
        vector, pivot = kernel[one], kernel[other]
        shared = np.flatnonzero(vector * pivot)
        rivals = [_pruned(vector - pivot * vector[term] / pivot[term]) for term in shared]
        kernel[one] = min([vector, *rivals], key=lambda each: int(np.count_nonzero(each)))
    return kernel


def _pruned(weights: Array) -> Array:
    return np.where(np.abs(weights) > _NEGLIGIBLE * np.abs(weights).max(), weights, 0)


def _whole_numbers(coefficients: Array) -> Array:
    """Scaled to integers, where they are simple fractions."""
    near = [Fraction(each).limit_denominator(_LARGEST_DENOMINATOR) for each in coefficients]
    if not np.allclose(np.array(near, dtype=np.float64), coefficients, rtol=1e-6, atol=0):
        return coefficients
    multiple = math.lcm(*(each.denominator for each in near))
    return np.array([each * multiple for each in near], dtype=np.float64)
