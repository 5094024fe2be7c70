"""Chains that are stuck within one phase, as a quenched magnet is in stripes.

They can be stationary, and far from their neighbours, like a chain across a first-order transition.
But at a transition the scan goes into another state and stays there.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from phaseline.action import parse
from phaseline.analysis.prepare.observables import evaluate
from phaseline.result.chains import CheckedRun, Point
from phaseline.scan import Physics, Run
from phaseline.stats.arrays import Array
from phaseline.stats.convergence import Cause, Problem, Series, examine

_APART = 5.0
"""In standard deviations of the samples."""
_LONGEST_EXCURSION = 2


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
    sound = {
        loop[0]: _unbroken_start(points[loop[0] - 1 : loop[-1] + 2], watch) for loop in interior
    }
    for loop in (loop for loop in loops if len(loop) < len(points)):
        if loop in interior:
            starts = sound[loop[0]]
        else:
            torn, inner = (loop[-1], loop[-1] + 1) if loop[0] == 0 else (loop[0], loop[0] - 1)
            starts = _sound_at_end(points[torn], points[inner], physics)
            starts = starts or next(filter(None, sound.values()), [])
        for at in loop if starts else ():
            points[at] = _keeping(points[at], starts, watch)
    return _without_excursions(points, watch)


def _levels(runs: Sequence[Run], watch: Callable[[Run], Series]) -> tuple[Array, Array]:
    """The mean and the standard deviation of each series, in the later half of the runs."""
    late = np.hstack(
        [np.array(list(watch(run).values()))[:, len(run.samples) // 2 :] for run in runs]
    )
    return late.mean(axis=1), late.std(axis=1)


def _unbroken_start(points: Sequence[Point], watch: Callable[[Run], Series]) -> list[str | None]:
    """A start that goes through a loop, from the point before to the one after, without a step
    like the gap to the other starts. Across a transition every start takes such a step."""
    if not (points[0].starts_agree and points[-1].starts_agree):
        return []
    starts = list(dict.fromkeys(chain.run.start for point in points for chain in point.chains))
    runs = [
        [[c.run for c in point.chains if c.run.start == start] for point in points]
        for start in starts
    ]
    if not all(each for start in runs for each in start):
        return []
    means, deviations = np.moveaxis(
        np.array([[_levels(each, watch) for each in start] for start in runs]), 2, 0
    )
    gaps = np.ptp(means, axis=0).max(axis=0)
    is_apart = gaps > _APART * deviations.max(axis=1).min(axis=0)
    steps = np.abs(np.diff(means, axis=1)).max(axis=1)
    return [
        start
        for start, step, own in zip(starts, steps, runs, strict=True)
        if np.any(is_apart & (step < gaps / 3))
        and not any(examine(watch(run)).problem for each in own[1:-1] for run in each)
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


def _without_excursions(points: list[Point], watch: Callable[[Run], Series]) -> list[Point]:
    """One or two points that lie far from those on both sides, which agree with each other."""
    kept = [at for at, point in enumerate(points) if point.is_equilibrated]
    if len(kept) < 3:
        return points
    levels = [_levels([chain.run for chain in points[at].counted], watch) for at in kept]
    means, deviations = np.moveaxis(np.array(levels), 1, 0)
    for length in range(1, _LONGEST_EXCURSION + 1):
        for first in range(1, len(kept) - length):
            inside, sides = slice(first, first + length), [first - 1, first + length]
            away = np.abs(means[inside] - means[sides].mean(axis=0)).min(axis=0)
            # Beside a smooth maximum the scan is already on its way, and here it is not.
            around = [max(first - 2, 0), *sides, min(first + length + 1, len(kept) - 1)]
            level = np.maximum(np.ptp(means[around], axis=0), deviations[sides].max(axis=0))
            is_odd = (away > _APART * level) & (away > deviations[inside].max(axis=0))
            for at in kept[inside] if is_odd.any() else ():
                if not points[at].starts_agree:
                    points[at] = Point(
                        points[at].coupling, [as_defect(c) for c in points[at].chains]
                    )
    return points


def as_defect(chain: CheckedRun) -> CheckedRun:
    return CheckedRun(chain.run, replace(chain.convergence, problem=Problem(Cause.DEFECT)))
