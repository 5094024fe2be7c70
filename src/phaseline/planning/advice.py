"""What to simulate next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from phaseline.curves import FISHER, NEIGHBOURS, Curves
from phaseline.result import Result
from phaseline.result.chains import Point
from phaseline.result.notes import Advice, Note, note
from phaseline.result.verdict import Behaviour, Finding, Outcome
from phaseline.stats.bootstrap import significance
from phaseline.stats.convergence import Cause, Problem

_EDGE_SIGMAS = 4
_CURED_BY_LENGTH = (
    Cause.FEW_SAMPLES,
    Cause.FEW_AUTOCORRELATION_TIMES,
    Cause.HALVES_DIFFER,
    Cause.LONG_TRANSIENT,
    Cause.NOT_THERMALISED,
)


def advise(result: Result) -> list[Note]:
    """For one part of a scan."""
    if result.diagram:
        return about_chains([site.point for site in result.diagram.sites])
    if not (verdict := result.evidence):
        return []
    physics, points = result.scan.physics, [p for size in result.sizes for p in size.points]
    advice = about_chains(points)
    if verdict.kind == Outcome.INCONCLUSIVE and not verdict.findings and not advice:
        advice.append(note(Advice.MORE_OF_ALL))
    has_jump = any(finding.jump for finding in verdict.transitions)
    if not has_jump and any(point.state.is_metastable for point in points):
        advice.append(note(Advice.BOTH_STARTS))
    for finding in verdict.findings:
        if finding.kind == verdict.kind:
            advice += _about(finding, verdict.sizes[-1])
    if verdict.kind == Outcome.NONE:
        advice.append(_where_else(verdict.sizes[-1]))
    if verdict.transitions and physics.action is None:
        action = result.sizes[-1].reweighting.inferred
        kind = Advice.DECLARE_INFERRED_ACTION if action else Advice.DECLARE_ACTION
        advice.append(note(kind, action=action))
    if verdict.transitions and physics.size and physics.dimension is None:
        advice.append(note(Advice.GIVE_DIMENSION))
    return advice


def about_chains(points: Sequence[Point]) -> list[Note]:
    """Longer runs cure a transient or a long autocorrelation time, and nothing else."""
    problems: dict[Advice, list[Problem]] = {}
    for point in (point for point in points if not point.is_equilibrated):
        problem = point.chains[0].convergence.problem
        if problem and problem.cause is not Cause.METASTABLE:
            kind = Advice.RETUNE if problem.cause is Cause.MISTUNED else Advice.UNSTICK
            kind = Advice.LONGER_RUNS if problem.cause in _CURED_BY_LENGTH else kind
            problems.setdefault(kind, []).append(problem)
    advice = []
    for kind, found in sorted(problems.items(), key=lambda item: item[0].value):
        names = [name for name, _ in Counter(each.name for each in found).most_common(3)]
        if all(each.cause is Cause.FEW_SAMPLES for each in found):
            kind = Advice.MORE_SAMPLES_AT
        elif kind is Advice.LONGER_RUNS and len(names) == 1 and len(found) == len(points):
            kind = Advice.NEVER_STATIONARY
        advice.append(
            note(kind, names=names, problem=found[0], count=len(found), points=len(points))
        )
    return advice


def _about(finding: Finding, largest: Curves) -> Iterator[Note]:
    if span := finding.jump or finding.interval:
        yield note(
            Advice.CROSS_JUMP if finding.jump else Advice.FILL_INTERVAL, low=span[0], high=span[1]
        )
    elif finding.kind == Outcome.CROSSOVER:
        runs_away = any(series.behaviour == Behaviour.RUNS_AWAY for series in finding.signals)
        yield note(Advice.RUNAWAY_PEAK if runs_away else Advice.BROAD_PEAK)
    else:
        low, high = _next_range(finding)
        kinds = {Outcome.CANDIDATE: Advice.ADD_SIZES, Outcome.INCONCLUSIVE: Advice.ADD_POINTS}
        yield note(
            kinds.get(finding.kind, Advice.SHRINK_ERROR), low=low, high=high, size=largest.size
        )
        is_inside = largest.couplings[0] < finding.position.value < largest.couplings[-1]
        if finding.kind == Outcome.TRANSITION and not is_inside:
            yield note(Advice.EXTEND_TO_LIMIT)


def _next_range(finding: Finding) -> tuple[float, float]:
    """It holds the estimate, and the narrowest signal at the largest size."""
    low, high = min((series.extent for series in finding.signals), key=np.ptp)
    value, error = finding.position.value, finding.position.error
    margin = (high - low) / 2
    return min(low - margin, value - 2 * error), max(high + margin, value + 2 * error)


def _where_else(largest: Curves) -> Note:
    curve = largest.curves.get(FISHER) or largest.curves.get(NEIGHBOURS)
    rise = significance(curve.resamples[:, -1] - curve.resamples[:, 0]) if curve else 0
    if abs(rise) <= _EDGE_SIGMAS:
        return note(Advice.WIDEN)
    return note(
        Advice.EXTEND_AT_EDGE, is_above=rise > 0, edge=largest.simulated[-1 if rise > 0 else 0]
    )


def with_advice(result: Result) -> Result:
    parts = {label: with_advice(part) for label, part in result.parts.items()}
    return replace(result, parts=parts, advice=advise(result))
