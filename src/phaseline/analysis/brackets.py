"""Intervals that hold a transition which the runs do not resolve: jumps and hysteresis."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from phaseline.analysis.metastability import METASTABLE
from phaseline.analysis.points import Point
from phaseline.analysis.signals import NEIGHBOURS, Signals
from phaseline.scan import BOTH_PHASES
from phaseline.stats.estimate import Estimate
from phaseline.stats.location import Interval

_JUMP_DISTANCE, _JUMP_FACTOR = 5.0, 3.0
"""In standard deviations; and over the slope on either side."""


def jump_near(size: Signals, position: Estimate) -> Interval | None:
    """Points between which the samples jump, far more than beside them. One may lie within."""
    if NEIGHBOURS not in size.peaked:
        return None
    couplings = np.array([point.coupling for point in size.ensemble.points])
    slopes = np.sqrt(np.maximum(size.peaked[NEIGHBOURS].values, 0))
    near = [
        gap for gap in range(len(slopes)) if is_near((couplings[gap], couplings[gap + 1]), position)
    ]
    if not near:
        return None
    gap = max(near, key=lambda gap: slopes[gap])
    if slopes[gap] * (couplings[gap + 1] - couplings[gap]) < _JUMP_DISTANCE:
        return None
    for first, last in [(gap, gap), (gap - 1, gap), (gap, gap + 1)]:
        is_inside = first > 0 and last < len(slopes) - 1
        if is_inside and slopes[gap] > _JUMP_FACTOR * max(slopes[first - 1], slopes[last + 1]):
            return float(couplings[first]), float(couplings[last + 1])
    return None


def hysteresis_loops(points: Sequence[Point]) -> list[Interval]:
    """Between settled points, or an end of the scan. Loops that touch are one."""
    # A point with one start may be inside the loop, so only one where two agree ends it.
    settled = [point.coupling for point in points if point.starts_agree]
    loops: list[Interval] = []
    for torn in (point.coupling for point in points if point.starts_disagree):
        low = max((each for each in settled if each < torn), default=points[0].coupling)
        high = min((each for each in settled if each > torn), default=points[-1].coupling)
        loops.append((loops.pop()[0] if loops and loops[-1][1] >= low else low, high))
    return loops


def is_one_sided(interval: Interval, points: Sequence[Point]) -> bool:
    """Whether chains in it are metastable, from one start: it then marks where they give way."""
    chains = [c for p in points if interval[0] <= p.coupling <= interval[1] for c in p.chains]
    starts = {chain.run.start for chain in chains}
    is_metastable = any(chain.health.state == METASTABLE for chain in chains)
    return is_metastable and len(starts) == 1 and BOTH_PHASES not in starts


def is_near(interval: Interval, position: Estimate) -> bool:
    return interval[0] - 2 * position.error <= position.value <= interval[1] + 2 * position.error
