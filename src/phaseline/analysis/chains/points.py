"""The runs at one size, gathered by coupling, with thermalisation cut and their health judged."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from phaseline.action import parse
from phaseline.analysis.chains.defects import without_defects
from phaseline.analysis.prepare.axes import group_by
from phaseline.analysis.prepare.observables import evaluate, slopes_of
from phaseline.result.chains import CheckedRun, Point
from phaseline.scan import Physics, Run
from phaseline.stats.arrays import Array
from phaseline.stats.blocking import moments
from phaseline.stats.convergence import (
    Cause,
    Problem,
    Series,
    disagreement,
    examine,
    r_hat,
    reaches,
    stay_apart,
)
from phaseline.stats.ladder import examine_ladder
from phaseline.stats.location import Curve
from phaseline.stats.retuning import Retuning

_LASTING_GAP = 4
"""In widths of a chain's later half. Even a steady drift would need two more runs to close it."""


def gather(
    runs: Sequence[Run], coupling: str, watch: Callable[[Run], Series], physics: Physics
) -> list[Point]:
    """The points in increasing order. `watch` gives the series that a run is judged by.

    Each chain is corrected for the error of its tuned parameters.
    """
    groups, series = group_by(runs, [coupling]), {id(run): watch(run) for run in runs}

    def watched(run: Run) -> Series:
        return series[id(run)]

    points = [_examine(float(at), replicas, watched, physics) for (at,), replicas in groups.items()]
    # A frozen chain is ordinary at an end of the scan, deep in an ordered phase.
    moves = [any(_moves(watched(run)) for run in replicas) for replicas in groups.values()]
    for index, point in enumerate(points):
        if not moves[index] and any(moves[:index]) and any(moves[index:]):
            points[index] = _exclude(point, Problem(Cause.NEVER_MOVES))
    points = without_defects(points, watched, physics)
    points = _join_ladders([_reinstate(point, points, watched) for point in points], watched)
    return [
        replace(
            point,
            chains=[_retune(chain, physics) for chain in point.chains],
            r_hat=r_hat([_comparable(chain, watched(chain.run)) for chain in point.chains]),
        )
        for point in points
    ]


def with_chains(points: Sequence[Point], changed: Mapping[int, CheckedRun]) -> list[Point]:
    """`changed` holds the new chains, by the `id` of those that they replace."""
    return [
        replace(point, chains=[changed.get(id(chain), chain) for chain in point.chains])
        if id(point.merged) not in changed
        else _exclude(point, changed[id(point.merged)].convergence.problem)
        for point in points
    ]


def with_error_scale(points: Sequence[Point], scale: float) -> list[Point]:
    return [
        replace(
            point,
            chains=[replace(chain, error_scale=scale) for chain in point.chains],
            merged=point.merged and replace(point.merged, error_scale=scale),
        )
        for point in points
    ]


def _retune(chain: CheckedRun, physics: Physics) -> CheckedRun:
    run, kept = chain.run, slice(chain.convergence.burn_in, None)
    tuned = [name for name in physics.constraints if name in run.tuned]
    if chain.retuning or chain.convergence.problem or physics.action is None or not tuned:
        return chain
    action = parse(physics.action)
    forces = slopes_of(lambda moved: evaluate(replace(run, tuned=moved), action), run.tuned, tuned)
    conditions = [evaluate(run, parse(physics.constraints[name])) for name in tuned]
    retuning = Retuning.solve(np.transpose(forces)[kept], np.transpose(conditions)[kept])
    problem = None if retuning else Problem(Cause.MISTUNED, " or ".join(tuned))
    return CheckedRun(run, replace(chain.convergence, problem=problem), retuning)


def mean_and_variance(
    points: Sequence[Point], measured: Sequence[Sequence[Array]]
) -> tuple[Curve, Curve]:
    """The mean and the susceptibility of a quantity, from its replicas at each point."""
    couplings = [point.coupling for point in points]
    found = [
        moments(replicas, [chain.retuned for chain in point.counted])
        for point, replicas in zip(points, measured, strict=True)
    ]
    mean = Curve.through(couplings, [each.mean for each in found])
    variance = Curve.through(couplings, [each.variance for each in found])
    scale = points[0].counted[0].error_scale
    return replace(mean, errors=scale * mean.errors), replace(
        variance, errors=scale * variance.errors
    )


def _examine(
    coupling: float, runs: Sequence[Run], watch: Callable[[Run], Series], physics: Physics
) -> Point:
    chains = []
    for run in runs:
        series = watch(run)
        convergence = examine(series)
        # A metastable chain looks settled, so only its sampler can know. A frozen one is ordinary.
        if not convergence.problem and run.is_thermalised is False and _moves(series):
            convergence = replace(
                convergence, problem=Problem(Cause.NOT_THERMALISED, next(iter(series)))
            )
        chains.append(CheckedRun(run, convergence))
    retuned = [_retune(chain, physics) for chain in chains]
    settled = [
        _comparable(each, watch(each.run)) for each in retuned if not each.convergence.problem
    ]
    # A solution is kept. A failure is not yet one, since a ladder may still move the cut.
    chains = [new if new.retuning else old for old, new in zip(chains, retuned, strict=True)]
    point, problem = Point(coupling, chains), disagreement(settled)
    has_two_starts = len({run.start for run in runs}) > 1
    if problem and has_two_starts:
        return replace(_exclude(point, problem), starts_disagree=True, is_bistable=True)
    # A chain that is still leaving its start is unsettled, but widens the bracket all the same.
    if has_two_starts and stay_apart(replicas := [watch(run) for run in runs]):
        is_bistable = bool(settled) and stay_apart(replicas, _LASTING_GAP)
        point = _exclude(point, Problem(Cause.STARTS_STAY_APART))
        return replace(point, starts_disagree=True, is_bistable=is_bistable)
    return _exclude(point, problem) if problem else point


def _comparable(chain: CheckedRun, series: Series) -> Series:
    """Replicas are tuned apart, and the noise of that must not pass for hysteresis."""
    comparable = {}
    for name, values in series.items():
        kept = values[chain.convergence.burn_in :]
        moved = chain.retuned(kept)
        # Of what the tuning fixes, only rounding is left.
        comparable[name] = moved if moved.std() >= 1e-6 * kept.std() else np.zeros_like(kept)
    return comparable


def _reinstate(point: Point, points: Sequence[Point], watch: Callable[[Run], Series]) -> Point:
    """A stationary chain that visits the states on both sides, which differ, is not metastable."""
    if not any(chain.convergence.has(Cause.NOT_THERMALISED) for chain in point.chains):
        return point
    below = [other for other in points if other.is_equilibrated and other.coupling < point.coupling]
    above = [other for other in points if other.is_equilibrated and other.coupling > point.coupling]
    sides = [watch(other.counted[0].run) for other in below[-1:] + above[:1]]
    if not disagreement(sides):
        return point

    def judged(chain: CheckedRun) -> CheckedRun:
        if not chain.convergence.has(Cause.NOT_THERMALISED):
            return chain
        kept = {
            name: values[chain.convergence.burn_in :] for name, values in watch(chain.run).items()
        }
        spans = all(reaches(kept, side) for side in sides)
        return CheckedRun(chain.run, replace(chain.convergence, problem=None)) if spans else chain

    return replace(point, chains=list(map(judged, point.chains)))


def _join_ladders(points: list[Point], watch: Callable[[Run], Series]) -> list[Point]:
    ladders: dict[str, list[CheckedRun]] = {}
    for chain in (chain for point in points for chain in point.chains):
        if chain.run.ladder is not None:
            ladders.setdefault(chain.run.ladder, []).append(chain)
    joined = {
        id(chain): CheckedRun(chain.run, convergence)
        for rungs in ladders.values()
        for chain, convergence in zip(
            rungs,
            examine_ladder(
                [watch(each.run) for each in rungs], [each.convergence for each in rungs]
            ),
            strict=True,
        )
    }
    return with_chains(points, joined)


def _exclude(point: Point, problem: Problem | None) -> Point:
    chains = [
        CheckedRun(chain.run, replace(chain.convergence, problem=problem)) for chain in point.chains
    ]
    return Point(point.coupling, chains)


def _moves(series: Series) -> bool:
    return any(np.ptp(values) > 0 for values in series.values())
