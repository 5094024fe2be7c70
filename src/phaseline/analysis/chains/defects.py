"""Chains that are stuck within one phase, as a quenched magnet is in stripes.

They can be stationary, and far from their neighbours, like a chain across a first-order transition.
But at a transition the scan goes into another state and stays there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from phaseline.action import parse
from phaseline.analysis.prepare.observables import evaluate
from phaseline.result.chains import CheckedRun, Point
from phaseline.scan import Physics, Run
from phaseline.stats.arrays import Array, Mask
from phaseline.stats.convergence import Cause, Problem, Series, examine

_APART = 5.0
"""In standard deviations of the samples."""
_LONGEST_EXCURSION = 4


def without_defects(
    points: Sequence[Point], watch: Callable[[Run], Series], physics: Physics
) -> list[Point]:
    """With a problem for each such chain. Its replicas from other starts count again."""
    points = list(points)
    loops = [
        list(group)
        for is_torn, group in groupby(range(len(points)), lambda at: points[at].starts_disagree)
        if is_torn
    ]
    interior = [loop for loop in loops if loop[0] > 0 and loop[-1] < len(points) - 1]
    sound = {loop[0]: _unbroken_start(points, loop, watch) for loop in interior}
    for loop in (loop for loop in loops if len(loop) < len(points)):
        if loop in interior:
            starts = sound[loop[0]]
        else:
            torn, inner = (loop[-1], loop[-1] + 1) if loop[0] == 0 else (loop[0], loop[0] - 1)
            starts = _sound_at_end(points[torn], points[inner], physics)
            starts = starts or next(filter(None, sound.values()), [])
        for at in loop if starts else ():
            points[at] = _keeping(points[at], starts, watch)
    return points


def levels(runs: Sequence[Run], watch: Callable[[Run], Series]) -> tuple[Array, Array]:
    """The mean and the standard deviation of each series, in the later half of the runs."""
    late = np.hstack(
        [np.array(list(watch(run).values()))[:, len(run.samples) // 2 :] for run in runs]
    )
    return late.mean(axis=1), late.std(axis=1)


def _unbroken_start(
    scan: Sequence[Point], loop: Sequence[int], watch: Callable[[Run], Series]
) -> list[str | None]:
    """A start that goes smoothly from the point before a loop to the one after, in steps far
    smaller than the gap to the other starts. Across a transition every start jumps somewhere."""
    points = scan[loop[0] - 1 : loop[-1] + 2]
    if not (points[0].starts_agree and points[-1].starts_agree):
        return []
    starts = list(dict.fromkeys(chain.run.start for point in points for chain in point.chains))
    runs = [[[c.run for c in p.chains if c.run.start == start] for p in points] for start in starts]
    if not all(each for start in runs for each in start):
        return []
    found = np.array([[levels(each, watch) for each in start] for start in runs])
    means, deviations = found[:, :, 0], found[:, :, 1]
    gaps = np.ptp(means, axis=0).max(axis=0)
    is_apart = gaps > _APART * deviations.max(axis=1).min(axis=0)
    steps = np.abs(np.diff(means, axis=1))
    slopes = steps / np.diff([point.coupling for point in points])[:, None]
    padded = np.pad(slopes, [(0, 0), (1, 1), (0, 0)])
    jumps = (slopes > 2 * np.maximum(padded[:, :-2], padded[:, 2:])) & (
        steps > 2 * deviations[:, 1:]
    )
    return [
        start
        for index, start in enumerate(starts)
        if np.any(is_apart & (steps[index].max(axis=0) < gaps / 3))
        and not jumps[index].any()
        and not any(examine(watch(run)).problem for each in runs[index][1:-1] for run in each)
    ]


def _sound_at_end(torn: Point, inner: Point, physics: Physics) -> list[str | None]:
    """A phase beyond the end of the scan is one that the action favours more there than further
    in. A state that it favours less is a defect."""
    if (
        physics.action is None
        or not inner.starts_agree
        or torn.chains[0].run.tuned.keys() & physics.constraints.keys()
    ):
        return []
    action, reference = parse(physics.action), inner.counted[0].run

    def cost(run: Run) -> float:
        late = run.samples[len(run.samples) // 2 :]
        there, here = (
            evaluate(replace(at, samples=late), action) for at in (torn.chains[0].run, reference)
        )
        return float(np.mean(there - here))

    costs = {chain.run.start: cost(chain.run) - cost(reference) for chain in torn.chains}
    nearest = min(costs, key=lambda start: abs(costs[start]))
    return (
        [nearest]
        if min(costs, key=costs.__getitem__) == nearest and max(costs.values()) > 0
        else []
    )


def _keeping(point: Point, starts: Sequence[str | None], watch: Callable[[Run], Series]) -> Point:
    chains = [
        CheckedRun(chain.run, examine(watch(chain.run)))
        if chain.run.start in starts and chain.run.is_thermalised is not False
        else as_defect(chain)
        for chain in point.chains
    ]
    return Point(point.coupling, chains)


def without_excursions(
    sizes: Sequence[Sequence[Point]], watch: Callable[[Run], Series]
) -> list[list[Point]]:
    """A few points that lie far from those on both sides, which agree with each other.

    A narrow phase shows at other sizes too. Without one, only a short stretch is set aside.
    """
    scans = [_Scan.of(points, watch) for points in sizes]
    found = []
    for points, scan in zip(sizes, scans, strict=True):
        odd: set[float] = set()
        for inside, sides, series in scan.excursions():
            others = [each for each in scans if each is not scan and each.covers(sides)]
            is_short = len(inside) <= _LONGEST_EXCURSION / 2
            if (others or is_short) and not any(
                each.departs(inside, sides)[series].any() for each in others
            ):
                odd.update(inside.tolist())
        found.append(
            [
                Point(point.coupling, [as_defect(chain) for chain in point.chains])
                if point.coupling in odd and not point.starts_agree
                else point
                for point in points
            ]
        )
    return found


@dataclass(frozen=True)
class _Scan:
    """The equilibrated points at one size. There is a column for each series."""

    couplings: Array
    means: Array
    deviations: Array

    @classmethod
    def of(cls, points: Sequence[Point], watch: Callable[[Run], Series]) -> _Scan:
        kept = [point for point in points if point.is_equilibrated]
        found = [levels([chain.run for chain in point.counted], watch) for point in kept]
        means, deviations = (np.array([each[index] for each in found]) for index in (0, 1))
        return cls(np.array([point.coupling for point in kept]), means, deviations)

    def excursions(self) -> Iterator[tuple[Array, Array, Mask]]:
        """The couplings of each and of its two sides, and the series that show it."""
        count, means, deviations = len(self.couplings), self.means, self.deviations
        for first in range(1, count - 1):
            if np.all(np.abs(means[first] - means[first - 1]) <= deviations[first - 1]):
                continue
            for last in range(first + 1, min(first + _LONGEST_EXCURSION + 1, count)):
                sides = [first - 1, last]
                away = np.abs(means[first:last] - means[sides].mean(axis=0)).min(axis=0)
                # Beside a smooth maximum the scan is already on its way, and here it is not.
                around = [max(first - 2, 0), *sides, min(last + 1, count - 1)]
                level = np.maximum(np.ptp(means[around], axis=0), deviations[sides].max(axis=0))
                is_odd = (away > _APART * level) & (away > deviations[first:last].max(axis=0))
                if is_odd.any():
                    yield self.couplings[first:last], self.couplings[sides], is_odd

    def covers(self, sides: Array) -> bool:
        """With a point between them."""
        is_within = (sides[0] < self.couplings) & (self.couplings < sides[1])
        return bool(is_within.any() and not is_within[[0, -1]].any())

    def departs(self, inside: Array, sides: Array) -> Mask:
        """For each series: whether it leaves its level at the sides there."""

        def at(couplings: Array, columns: Array) -> Array:
            return np.array([np.interp(couplings, self.couplings, each) for each in columns.T])

        ends = at(sides, self.means)
        away = np.abs(at(inside, self.means) - ends.mean(axis=1, keepdims=True)).max(axis=1)
        return away > np.maximum(np.ptp(ends, axis=1), at(sides, self.deviations).min(axis=1) / 2)


def as_defect(chain: CheckedRun) -> CheckedRun:
    return CheckedRun(chain.run, replace(chain.convergence, problem=Problem(Cause.DEFECT)))
