"""Where on a grid of couplings a curve crosses a level, or peaks.

Intervals hold what the grid cannot resolve, as well as the noise of its points.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phaseline.stats.arrays import Array, Interval
from phaseline.stats.estimate import Estimate
from phaseline.stats.peaks import first_fall

SIGMAS = (1, 2, 3)
_SATURATED = 1e-3
"""Closer than this to 0 or 1, a probability says nothing of the distance to its crossing."""
_JUMP_FACTOR = 4.0
_SQUEEZE = 100.0


@dataclass(frozen=True)
class Curve:
    """Independent estimates at increasing couplings."""

    couplings: Array
    values: Array
    errors: Array

    @classmethod
    def through(cls, couplings: Sequence[float], estimates: Sequence[Estimate]) -> Curve:
        values, errors = [each.value for each in estimates], [each.error for each in estimates]
        return cls(np.array(couplings, dtype=np.float64), np.array(values), np.array(errors))

    def select(self, points: NDArray[np.bool_]) -> Curve:
        return Curve(self.couplings[points], self.values[points], self.errors[points])


@dataclass(frozen=True)
class Location:
    """A coupling, with its confidence intervals."""

    value: float
    intervals: tuple[Interval, ...]
    """One for each of `SIGMAS`."""
    jump: Interval | None = None
    """The two points between which the curve jumps, where nothing more is known."""

    @classmethod
    def in_jump(cls, low: float, high: float) -> Location:
        gap = float(low), float(high)
        return cls(sum(gap) / 2, (gap,) * len(SIGMAS), gap)

    @property
    def estimate(self) -> Estimate:
        """The error is the longer side of the 1 sigma interval."""
        low, high = self.intervals[0]
        return Estimate(self.value, max(self.value - low, high - self.value))

    def widened(self, error: float) -> Location:
        """Add an independent error in quadrature."""
        if self.jump and error < 0.05 * self.estimate.error:
            return self  # It would move the bounds by a thousandth.
        intervals = tuple(
            (
                self.value - math.hypot(self.value - low, sigmas * error),
                self.value + math.hypot(high - self.value, sigmas * error),
            )
            for sigmas, (low, high) in zip(SIGMAS, self.intervals, strict=True)
        )
        return Location(self.value, intervals)


def median(locations: Sequence[Location]) -> Location | None:
    """The median of the values, inside the envelope of the intervals."""
    if not locations:
        return None
    bounds = np.array([location.intervals for location in locations])
    lows, highs = bounds[:, :, 0].min(axis=0).tolist(), bounds[:, :, 1].max(axis=0).tolist()
    jumps = {location.jump for location in locations}
    return Location(
        float(np.median([location.value for location in locations])),
        tuple(zip(lows, highs, strict=True)),
        jumps.pop() if len(jumps) == 1 else None,
    )


def crossing_value(couplings: Array, values: Array, level: float) -> float:
    """Where straight lines through falling values pass a level: midway from first to last time."""
    first = _fall_or_end(couplings, values - level)
    last = -_fall_or_end(-couplings[::-1], level - values[::-1])
    return (first + last) / 2


def crossing(probability: Curve, level: float) -> Location | None:
    """Where a probability falls through a level; None unless it starts above and ends below."""
    couplings, values = probability.couplings, probability.values
    if not values[0] > level > values[-1]:
        return None
    mirrored = Curve(-couplings[::-1], 1 - values[::-1], probability.errors[::-1])
    intervals = tuple(
        (_earliest(probability, level, sigmas), -_earliest(mirrored, 1 - level, sigmas))
        for sigmas in SIGMAS
    )
    if intervals[0] == intervals[-1] and np.isin(intervals[0], couplings).all():
        return Location.in_jump(*intervals[0])
    return Location(crossing_value(couplings, values, level), intervals)


def level_crossing(curve: Curve, level: Estimate) -> Location | None:
    """Where any curve, rising or falling, passes an uncertain level; None unless it does."""
    excess, errors = curve.values - level.value, np.hypot(curve.errors, level.error)
    if not excess[0] * excess[-1] < 0:
        return None
    # Squeezed so close to 1/2, it is a probability whose logistic curves are straight lines.
    scale = _SQUEEZE * float((np.abs(excess) + SIGMAS[-1] * errors).max())
    falling = 0.5 + np.sign(excess[0]) * excess / scale
    return crossing(Curve(curve.couplings, falling, errors / scale), 0.5)


def peak(mean: Curve, susceptibility: Curve) -> Location | None:
    """Where a susceptibility is largest; None unless that is 3 sigma above both ends.

    An interval holds the points that may be the highest, and reaches to the next ones. Only
    for a peak wider than the grid does the 1 sigma interval stop halfway to them.
    """
    couplings, heights = susceptibility.couplings, susceptibility.values
    if len(couplings) < 3:
        return None
    if jump := _jump(mean, heights):
        return jump
    top = int(np.argmax(heights))
    rivals = [_rivals(susceptibility, top, sigmas) for sigmas in SIGMAS]
    if rivals[-1][0] == 0 or rivals[-1][1] == len(couplings) - 1:
        return None
    intervals = []
    for sigmas, (first, last) in zip(SIGMAS, rivals, strict=True):
        is_resolved = last > first or min(heights[first - 1], heights[last + 1]) > heights[top] / 2
        reach = 0.5 if sigmas == 1 and is_resolved else 1.0
        low, high = np.interp([first - reach, last + reach], range(len(couplings)), couplings)
        intervals.append((float(low), float(high)))
    return Location(
        _vertex(couplings[top - 1 : top + 2], heights[top - 1 : top + 2]), tuple(intervals)
    )


def _fall_or_end(couplings: Array, excess: Array) -> float:
    """An end of the grid, if it starts at zero or below, or never falls there."""
    found = float(first_fall(couplings, excess[None])[0])
    return float(couplings[0 if excess[0] <= 0 else -1]) if math.isnan(found) else found


def _earliest(curve: Curve, level: float, sigmas: float) -> float:
    """The lowest coupling at which the lowered curve may reach the level.

    Between two points it may be straight, or logistic, or keep the slope that it has beyond
    them and then jump. The three agree where the grid resolves the curve.
    """
    couplings, values, errors = curve.couplings, curve.values, curve.errors
    lowered = values - sigmas * errors
    after = int(np.argmax(lowered <= level))
    if after in (0, len(couplings) - 1):
        return float(couplings[max(after - 1, 0)])
    odds, beyond = _log_odds(lowered) - _log_odds(level), after + 1
    fall = _log_odds(values + errors)[after] - _log_odds(values - errors)[beyond]
    slope = fall / (couplings[beyond] - couplings[after])
    continued = couplings[after] + odds[after] / slope if slope > 0 else -math.inf
    earliest = min(
        _fall_or_end(couplings, lowered - level), _fall_or_end(couplings, odds), continued
    )
    return float(max(earliest, couplings[after - 1]))


def _log_odds(probability: Array | float) -> Array:
    clipped = np.clip(probability, _SATURATED, 1 - _SATURATED)
    return np.log(clipped / (1 - clipped))


def _jump(mean: Curve, heights: Array) -> Location | None:
    """A lone step of the mean, so tall that a mix of its sides would dwarf every point."""
    steps = np.abs(np.diff(mean.values))
    slopes = steps / np.diff(mean.couplings)
    gap = int(np.argmax(slopes))
    if gap in (0, len(slopes) - 1):
        return None
    is_lone = slopes[gap] > _JUMP_FACTOR * max(slopes[gap - 1], slopes[gap + 1])
    is_tall = (steps[gap] / 2) ** 2 > _JUMP_FACTOR * heights.max()
    return Location.in_jump(*mean.couplings[gap : gap + 2]) if is_lone and is_tall else None


def _rivals(curve: Curve, top: int, sigmas: float) -> tuple[int, int]:
    """The first and last point that are not significantly below the top.

    A variance's error grows with its value, so compare ratios.
    """
    heights = np.maximum(curve.values, np.finfo(np.float64).tiny)
    relative = curve.errors / heights
    shortfall = np.log(heights[top]) - np.log(heights)
    rivals = np.flatnonzero(shortfall <= sigmas * np.hypot(relative, relative[top]))
    return int(rivals[0]), int(rivals[-1])


def _vertex(couplings: Array, heights: Array) -> float:
    """The top of the parabola through three points: where its linear slope is zero."""
    slopes = np.diff(heights) / np.diff(couplings)
    return _fall_or_end((couplings[1:] + couplings[:-1]) / 2, slopes)
