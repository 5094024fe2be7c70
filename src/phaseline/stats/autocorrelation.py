"""The integrated autocorrelation time, the error of a mean, and the burn-in."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

INDEPENDENT = 0.5
"""The integrated time of independent samples."""
TRANSIENT_SIGMAS = 4.0
_ROUNDING = 1e-12
"""Lags of a short series of integers can sum to exactly zero."""


def integrated_time(series: ArrayLike) -> float:
    """tau = 1/2 + the sum of the autocorrelations, in samples: n / (2 tau) are independent.

    The window is Geyer's initial positive sequence (Stat. Sci. 7, 473 (1992)), but over ranges
    of lags that double, and not over pairs: it ends where one sums to zero or less. The bias is
    removed as in Wolff, Comput. Phys. Commun. 156, 143 (2004). A faint, slow tail
    is lost in the noise of any one lag, but stands out in a range as long as itself.
    Noise can pass for such a tail, so the estimate errs long more than it errs short.
    """
    values = np.asarray(series, dtype=np.float64)
    if len(values) < 2 or np.ptp(values) == 0:
        return INDEPENDENT
    summed = _summed_autocorrelation(values)
    total, window = summed(2), 2
    while 2 * window <= len(values) // 2 and (wider := summed(2 * window)) > total + _ROUNDING:
        total, window = wider, 2 * window
    # Subtracting the chain's own mean lowered every lag by about 2 tau / n.
    unbiased = (INDEPENDENT + total) * (1 + (2 * window - 1) / len(values))
    return max(INDEPENDENT, float(unbiased))


def error_of_mean(series: ArrayLike) -> float:
    """sqrt(2 tau var / n), for a chain of two samples or more."""
    values = np.asarray(series, dtype=np.float64)
    return math.sqrt(2 * integrated_time(values) * values.var(ddof=1) / len(values))


def separation(first: ArrayLike, second: ArrayLike) -> float:
    """The distance between the means of two chains, in sigmas. Never negative."""
    one, other = np.asarray(first, dtype=np.float64), np.asarray(second, dtype=np.float64)
    if np.ptp(one) == 0 and np.ptp(other) == 0:
        return 0.0 if one[0] == other[0] else math.inf
    error = math.hypot(error_of_mean(one), error_of_mean(other))
    return float(abs(one.mean() - other.mean()) / error)


def drift(series: ArrayLike) -> float:
    """The distance between the means of a chain's halves, in sigmas. Never negative.

    A steady trend lengthens the halves' own autocorrelation, and so reads only about 3
    however steep it is: also compare the chain's length with its `integrated_time`.
    """
    values = np.asarray(series, dtype=np.float64)
    half = len(values) // 2
    return separation(values[:half], values[half:]) if half >= 2 else 0.0


def transient_length(series: ArrayLike) -> int:
    """How many samples at the start are out of equilibrium: none, and at most half of them.

    The candidate minimises the naive error of the remaining mean: the MSER rule of White,
    Simulation 69, 323 (1997). It is doubled, because a transient goes on below the noise.
    """
    values = np.asarray(series, dtype=np.float64)
    half = len(values) // 2
    if half < 2 or np.ptp(values) == 0:
        return 0
    backward = values[::-1] - values[-1]
    count = np.arange(1, len(values) + 1)
    variance = np.cumsum(backward**2) / count - (np.cumsum(backward) / count) ** 2
    cut = int(np.argmin((variance / count)[::-1][: half + 1]))
    return min(2 * cut, half) if cut and _is_atypical(values[:cut], values[cut:]) else 0


def _is_atypical(head: NDArray[np.float64], rest: NDArray[np.float64]) -> bool:
    """Cutting an ordinary fluctuation would shrink the error bars, so ask for evidence."""
    memory = 2 * integrated_time(rest)
    spread = rest.std() * math.sqrt(min(1.0, memory / len(head)) + memory / len(rest))
    return bool(abs(head.mean() - rest.mean()) > TRANSIENT_SIGMAS * spread)


def _summed_autocorrelation(values: NDArray[np.float64]) -> Callable[[int], float]:
    """Over the lags from 1 to below a window. A running sum makes that one pass, and no FFT."""
    centred = values - values.mean()
    centred /= np.abs(centred).max()
    running, samples = np.cumsum(centred), len(centred)

    def dot(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
        return float(np.einsum("i,i", first, second))  # BLAS's sum would depend on its threads.

    variance, own = dot(centred, centred), dot(centred, running)

    def summed(window: int) -> float:
        whole = samples - window + 1
        ahead = dot(centred[:whole], running[window - 1 :]) + centred[whole:].sum() * running[-1]
        return (ahead - own) / variance

    return summed
