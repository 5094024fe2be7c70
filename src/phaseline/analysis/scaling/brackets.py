"""Intervals that hold a transition which the runs do not resolve: jumps and hysteresis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phaseline.curves import NEIGHBOURS, Curves, PointState
from phaseline.result.verdict import ScalingSeries
from phaseline.stats.arrays import Array, Interval
from phaseline.stats.estimate import Estimate

_JUMP_DISTANCE, _JUMP_FACTOR = 5.0, 3.0
"""In standard deviations; and over the slope on either side."""


@dataclass(frozen=True)
class Loop:
    """Where chains from two starts disagree."""

    interval: Interval
    is_bistable: bool
    is_crossed: bool
    """Whether a smaller size has settled runs all the way across."""


def jump_near(size: Curves, position: Estimate) -> Interval | None:
    """Points between which the samples jump, far more than beside them. One may lie within."""
    if NEIGHBOURS not in size.curves:
        return None
    couplings = size.simulated
    slopes = np.sqrt(np.maximum(size.curves[NEIGHBOURS].values, 0))
    near = [
        gap for gap in range(len(slopes)) if is_near((couplings[gap], couplings[gap + 1]), position)
    ]
    if not near:
        return None
    return jump_over(max(near, key=lambda gap: slopes[gap]), couplings, slopes)


def jump_over(gap: int, couplings: Array, slopes: Array) -> Interval | None:
    """`slopes` are the distances between neighbours, in standard deviations, over their gaps."""
    if slopes[gap] * (couplings[gap + 1] - couplings[gap]) < _JUMP_DISTANCE:
        return None
    for first, last in [(gap, gap), (gap - 1, gap), (gap, gap + 1)]:
        is_inside = first > 0 and last < len(slopes) - 1
        if is_inside and slopes[gap] > _JUMP_FACTOR * max(slopes[first - 1], slopes[last + 1]):
            return float(couplings[first]), float(couplings[last + 1])
    return None


def hysteresis_loops(points: Sequence[PointState], ends: Interval | None = None) -> list[Interval]:
    """Between settled points, or an end of the scan. Loops that touch are one."""
    # A point with one start may be inside the loop, so only one where two agree ends it.
    settled = [point.coupling for point in points if point.starts_agree]
    first, last = ends or (points[0].coupling, points[-1].coupling)
    loops: list[Interval] = []
    for torn in (point.coupling for point in points if point.starts_disagree):
        low = max((each for each in settled if each < torn), default=first)
        high = min((each for each in settled if each > torn), default=last)
        loops.append((loops.pop()[0] if loops and loops[-1][1] >= low else low, high))
    return loops


def loops_from(sizes: Sequence[Sequence[PointState]], first: int) -> list[Loop]:
    """Of the size with this index and of all larger ones, whose own points may be very few."""
    couplings = [point.coupling for points in sizes[first:] for point in points]
    return [
        Loop(
            loop,
            any(point.is_bistable for point in _in(loop, points)),
            any(_crosses(loop, smaller) for smaller in sizes[:index]),
        )
        for index, points in enumerate(sizes[first:], start=first)
        for loop in hysteresis_loops(points, (min(couplings), max(couplings)))
    ]


def is_proven(jump: Interval, size: Curves) -> bool:
    """Whether the jump is known to be the transition, and not where a metastable phase gives way.

    It is if chains from both phases agree at its two ends, or if a chain passes between them.
    """
    inside = _in(jump, size.points)
    points = [point for point in inside if point.is_equilibrated]
    if points[0].knows_both_phases and points[-1].knows_both_phases:
        return True
    if any(point.is_metastable for point in inside) or size.distributions is None:
        return False
    return size.distributions.are_connected([point.coupling for point in points])


def bracket_around(jump: Interval, points: Sequence[PointState], peak: Interval | None) -> Interval:
    """What holds the transition, for a jump that is not proven to be it.

    `peak` is where a smaller size passes smoothly from one phase to the other, if one does.
    """
    sure = [point.coupling for point in points if point.knows_both_phases]
    low = max((each for each in sure if each <= jump[0]), default=points[0].coupling)
    high = min((each for each in sure if each >= jump[1]), default=points[-1].coupling)
    if peak is None:
        return low, high
    return max(low, min(peak[0], jump[0])), min(high, max(peak[1], jump[1]))


def smooth_peak(signals: Sequence[ScalingSeries], sizes: Sequence[Curves]) -> Interval | None:
    """The reach of the peaks at the largest of these sizes that resolves some."""
    for size in reversed(sizes):
        peaks = [
            replace(series, pseudocritical=[pseudocritical])
            for series in signals
            for at, pseudocritical in zip(series.sizes, series.pseudocritical, strict=True)
            if at == size.size
            and series.is_peak
            and pseudocritical.known.all()
            and pseudocritical.is_resolved
        ]
        if ends := [end for p in peaks if not jump_near(size, p.position) for end in p.reach]:
            return min(ends), max(ends)
    return None


def is_near(interval: Interval, position: Estimate) -> bool:
    return interval[0] - 2 * position.error <= position.value <= interval[1] + 2 * position.error


def _in(interval: Interval, points: Sequence[PointState]) -> list[PointState]:
    return [point for point in points if interval[0] <= point.coupling <= interval[1]]


def _crosses(interval: Interval, points: Sequence[PointState]) -> bool:
    spans = points[0].coupling <= interval[0] and interval[1] <= points[-1].coupling
    inside = _in(interval, points)
    return spans and len(inside) > 2 and all(point.is_equilibrated for point in inside)
