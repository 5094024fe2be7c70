"""What to simulate next, as notes: for any result, and where a self-refining scan stops.

The couplings are those that a round of refinement would add to, from `windows.py`.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from phaseline.curves import FISHER, NEIGHBOURS, Curves
from phaseline.planning.windows import open_findings, window_at
from phaseline.planning.workload import RETRY_GROWTH
from phaseline.result import Result
from phaseline.result.chains import Point
from phaseline.result.diagram import Diagram
from phaseline.result.notes import Advice, Ending, Note, Reason, note
from phaseline.result.verdict import Behaviour, Finding, Outcome
from phaseline.stats.bootstrap import significance
from phaseline.stats.convergence import Cause, Problem

_EDGE_SIGMAS = 4
_MOST_DOUBLINGS = 3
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
        return list(_about_diagram(result.diagram))
    if not (verdict := result.evidence):
        return []
    physics, points = result.scan.physics, [p for size in result.sizes for p in size.points]
    advice = _about_chains(points)
    if verdict.kind == Outcome.INCONCLUSIVE and not verdict.findings and not advice:
        advice.append(note(Advice.MORE_OF_ALL, factor=RETRY_GROWTH))
    has_jump = any(finding.jump for finding in verdict.transitions)
    if not has_jump and any(point.state.is_metastable for point in points):
        advice.append(note(Advice.BOTH_STARTS))
    for finding in open_findings(verdict):
        advice += _about(finding, result, verdict.sizes[-1])
    if verdict.kind == Outcome.NONE:
        advice.append(_where_else(verdict.sizes[-1]))
    if verdict.transitions and physics.action is None:
        action = result.sizes[-1].reweighting.inferred
        kind = Advice.DECLARE_INFERRED_ACTION if action else Advice.DECLARE_ACTION
        advice.append(note(kind, action=action))
    if verdict.transitions and physics.size and physics.dimension is None:
        advice.append(note(Advice.GIVE_DIMENSION))
    return advice


def _about_chains(points: Sequence[Point]) -> list[Note]:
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


def _about_diagram(diagram: Diagram) -> Iterator[Note]:
    kinds = {each.kind for each in diagram.boundaries}
    if any(each.jump for boundary in diagram.boundaries for each in boundary.crossings):
        yield note(Advice.CROSS_BRACKETS)
    if Outcome.INCONCLUSIVE in kinds or diagram.doubt:
        yield from _about_chains([site.point for site in diagram.sites])
    if diagram.doubt and diagram.doubt.kind is Reason.SPARSE_PLANE:
        yield note(Advice.DENSER_PLANE)
    if kinds and len(diagram.sizes) < 2:
        yield note(Advice.SECOND_SIZE)
    elif Outcome.CANDIDATE in kinds:
        yield note(Advice.FILL_BRACKETS)


def _about(finding: Finding, result: Result, largest: Curves) -> Iterator[Note]:
    if span := finding.jump or finding.interval:
        yield note(
            Advice.CROSS_JUMP if finding.jump else Advice.FILL_INTERVAL, low=span[0], high=span[1]
        )
    elif finding.kind == Outcome.CROSSOVER:
        runs_away = any(series.behaviour == Behaviour.RUNS_AWAY for series in finding.signals)
        yield note(Advice.RUNAWAY_PEAK if runs_away else Advice.BROAD_PEAK)
    else:
        size = next(each for each in result.sizes if each.size == largest.size)
        sizes = _next_sizes(finding, largest.size or 0)
        low, high = window_at(size, finding).reach
        # At a smaller size the signal is wider, in proportion for nu = 1.
        margin = (high - low) / 2 * (finding.kind == Outcome.CANDIDATE)
        kinds = {Outcome.CANDIDATE: Advice.ADD_SIZES, Outcome.INCONCLUSIVE: Advice.ADD_POINTS}
        kind = kinds.get(finding.kind, Advice.SHRINK_ERROR)
        yield note(kind, low=low - margin, high=high + margin, sizes=sizes)
        is_inside = largest.couplings[0] < finding.position.value < largest.couplings[-1]
        if finding.kind == Outcome.TRANSITION and not is_inside:
            yield note(Advice.EXTEND_TO_LIMIT)


def _next_sizes(finding: Finding, largest: float, target: float = 0) -> list[float]:
    """Enough doublings to reach `target`, if the error falls like the shift, as size^(-1/nu).

    That is finite-size scaling (Fisher and Barber, Phys. Rev. Lett. 28 (1972) 1516).
    """
    if not largest:
        return []
    if finding.kind == Outcome.CANDIDATE:
        return [largest / 2, 2 * largest]
    doublings = 1
    if target and finding.exponent:
        gain = math.log2(max(finding.position.error / target, 2))
        doublings = min(math.ceil(gain / finding.exponent.value), _MOST_DOUBLINGS)
    return [largest * 2 ** (count + 1) for count in range(doublings)]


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


def reached(finding: Finding) -> list[Note]:
    is_alone = finding.kind == Outcome.CANDIDATE and not finding.interval
    return [note(Ending.REACHED_AT_ONE_SIZE if is_alone else Ending.REACHED)]


def no_estimate(result: Result) -> list[Note]:
    assert result.evidence
    if not result.transitions:
        kind = Ending.UNDECIDED if result.verdict == Outcome.INCONCLUSIVE else Ending.NO_TRANSITION
        return [note(kind, reason=result.evidence.reason), *advise(result)]
    has_two_starts = len(result.sizes[-1].starts) > 1
    return [note(Ending.NO_PASSAGE if has_two_starts else Ending.NO_PASSAGE_FROM_ONE_START)]


def limited_by_sizes(result: Result, finding: Finding, floor: float, target: float) -> list[Note]:
    """`floor` is the error that endless samples would leave."""
    kind = Ending.PEAKS_APART if finding.exponent is None else Ending.EXTRAPOLATION
    sizes = _next_sizes(finding, float(result.sizes[-1].size or 0), target)
    return [note(kind, floor=floor), *[note(Ending.ADD_SIZES, sizes=sizes)] * bool(sizes)]
