"""Whether chains are in equilibrium: their burn-in, and what is still wrong after it.

The halves of a chain are compared as by Geweke, in *Bayesian Statistics 4* (Oxford, 1992).
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from phaseline.stats.autocorrelation import (
    INDEPENDENT,
    drift,
    error_of_mean,
    integrated_time,
    separation,
    transient_length,
)

Series = Mapping[str, NDArray[np.float64]]
"""Name to values, all from one chain."""

MIN_SAMPLES = 24
MIN_TIMES = 25
"""A chain shorter than this many autocorrelation times cannot measure its own error."""
DRIFT_SIGMAS = 4.5
DISAGREEMENT_SIGMAS = 5.0
_STUCK_SHARE = 0.25
_STUCK_MISSED_CHANGES = 30


class Cause(Enum):
    """Why a chain is not taken to be in equilibrium."""

    FEW_SAMPLES = auto()
    FEW_AUTOCORRELATION_TIMES = auto()
    HALVES_DIFFER = auto()
    LONG_TRANSIENT = auto()
    NOT_THERMALISED = auto()
    STANDSTILL = auto()
    NEVER_MOVES = auto()
    REPLICAS_DISAGREE = auto()
    STARTS_STAY_APART = auto()
    ONLY_SWAPS = auto()
    DEFECT = auto()
    METASTABLE = auto()
    MISTUNED = auto()


@dataclass(frozen=True)
class Problem:
    cause: Cause
    name: str = ""
    """The observable, parameter or other run that shows it."""
    count: int = 0
    """Of samples, or of autocorrelation times."""
    is_of_ladder: bool = False
    """Whether it shows in the sum over a tempering ladder."""


@dataclass(frozen=True)
class Convergence:
    burn_in: int
    """Samples dropped from the start."""
    tau: float
    """The longest integrated autocorrelation time of what remains, in samples."""
    problem: Problem | None
    effective_samples: float = 0
    """Of its slowest series, after the burn-in: n / (2 tau)."""

    def has(self, cause: Cause) -> bool:
        return self.problem is not None and self.problem.cause is cause


def examine(series: Series) -> Convergence:
    """Judge a chain by its worst series. A constant series is no problem."""
    transients = {name: transient_length(values) for name, values in series.items()}
    longest = max(transients, key=transients.__getitem__)
    burn_in = transients[longest]
    kept = {name: values[burn_in:] for name, values in series.items()}
    times = {name: integrated_time(values) for name, values in kept.items()}
    tau, problem = max(times.values()), _problem(kept, times)
    if not problem and burn_in and burn_in >= len(series[longest]) // 2:
        problem = Problem(Cause.LONG_TRANSIENT, longest)
    return Convergence(burn_in, tau, problem, (len(series[longest]) - burn_in) / (2 * tau))


def nonstationarity(series: Series, times: Mapping[str, float], sigmas: float) -> Problem | None:
    """Why a chain, with these autocorrelation times, is not in equilibrium; None if it is."""
    for name, values in series.items():
        if drift(values) > sigmas:
            return Problem(Cause.HALVES_DIFFER, name)
    for name in sorted(times, key=times.__getitem__, reverse=True):
        if is_short(len(series[name]), times[name]):
            count = int(len(series[name]) / times[name])
            return Problem(Cause.FEW_AUTOCORRELATION_TIMES, name, count)
    return None


def disagreement(replicas: Sequence[Series]) -> Problem | None:
    """Replicas that are each stationary may still be stuck in different states."""
    if len(replicas) < 2:
        return None
    # Among many pairs, one is far apart by chance.
    sigmas = math.sqrt(DISAGREEMENT_SIGMAS**2 + 4 * math.log(math.comb(len(replicas), 2)))
    for name in replicas[0]:
        means, errors = np.transpose(
            [(each[name].mean(), error_of_mean(each[name])) for each in replicas]
        )
        margins = sigmas * errors / math.sqrt(2)
        highest = int(np.argmax(means - margins))
        lowest = int(np.argmin(np.where(np.arange(len(means)) == highest, np.inf, means + margins)))
        if separation(replicas[highest][name], replicas[lowest][name]) > sigmas:
            return Problem(Cause.REPLICAS_DISAGREE, name)
    return None


def r_hat(replicas: Sequence[Series]) -> float | None:
    """The rank-normalised split R-hat of the worst series. None if nothing varies.

    R^2 = (n - 1) / n + B / W, for halves of n samples, the variance B of their means, and their
    mean variance W. Vehtari and others, Bayesian Anal. 16, 667 (2021).
    """
    from scipy.special import ndtri  # Late, since a simulation's workers must start fast.

    length = min(len(values) for each in replicas for values in each.values()) // 2
    found = []
    for name in replicas[0] if length > 1 else ():
        halves = np.reshape([each[name][-2 * length :] for each in replicas], (-1, length))
        for values in (halves, np.abs(halves - np.median(halves))):
            _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
            ranks = np.cumsum(counts) - (counts - 1) / 2
            scores = ndtri((ranks - 3 / 8) / (values.size + 1 / 4))[level]
            if (within := scores.var(axis=1, ddof=1).mean()) > 1e-12:
                found.append(math.sqrt(1 - 1 / length + scores.mean(axis=1).var(ddof=1) / within))
    return max(found, default=None)


def stay_apart(replicas: Sequence[Series], widths: float = 0) -> bool:
    """Whether the later halves of two chains, settled or not, have almost no values in common.

    `widths` asks for a gap of so many times the widest range that a chain covers in that half.
    """
    for name in replicas[0]:
        ranges = [
            np.quantile(each[name][len(each[name]) // 2 :], [0.05, 0.95]) for each in replicas
        ]
        gap = max(low for low, _ in ranges) - min(high for _, high in ranges)
        if gap > widths * np.ptp(ranges, axis=1).max():
            return True
    return False


def reaches(series: Series, other: Series) -> bool:
    """Whether each half of a chain spends some time among another's typical values."""
    for name, values in series.items():
        low, high = np.quantile(other[name], [0.1, 0.9])
        halves = np.array_split((values >= low) & (values <= high), 2)
        if min(half.mean() for half in halves) < 0.02:
            return False
    return True


def is_short(samples: int, tau: float) -> bool:
    return tau > INDEPENDENT and samples < MIN_TIMES * tau


def _problem(series: Series, times: Mapping[str, float]) -> Problem | None:
    samples = min(map(len, series.values()))
    if samples < MIN_SAMPLES:
        return Problem(Cause.FEW_SAMPLES, max(times, key=times.__getitem__), samples)
    if stretch := _frozen_stretch(series):
        return Problem(Cause.STANDSTILL, count=stretch)
    return nonstationarity(series, times, DRIFT_SIGMAS)


def _frozen_stretch(series: Series) -> int:
    """The longest standstill, if the pace of the rest of the chain cannot explain it; or 0."""
    changes = np.any([np.diff(values) != 0 for values in series.values()], axis=0)
    longest = int(np.diff(np.flatnonzero(np.r_[True, changes, True])).max())
    missed = longest * changes.sum() / (len(changes) + 2 - longest)
    is_stuck = longest > _STUCK_SHARE * len(changes) and missed > _STUCK_MISSED_CHANGES
    return longest if is_stuck else 0
