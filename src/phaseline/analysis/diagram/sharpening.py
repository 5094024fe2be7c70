"""Whether a boundary sharpens with size: the verdict of a scan along rows that cross it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from phaseline.analysis.diagram.boundaries import Line
from phaseline.analysis.scaling.verdict import FEWEST_POINTS
from phaseline.result.diagram import Crossing
from phaseline.result.verdict import Outcome, Verdict
from phaseline.scan import Run

ScanAlong = Callable[[Sequence[Run], str], Verdict | None]
"""Runs on one row, and the coupling that varies along it."""

ROWS_PER_BOUNDARY = 3


def with_verdicts(
    line: Line,
    lines: Sequence[Line],
    runs: Sequence[Run],
    couplings: Sequence[str],
    size: str,
    scan_along: ScanAlong,
) -> Line:
    others = [each for other in lines for each in other.crossings]
    rows = {}
    for index, crossing in enumerate(line.crossings):
        row = _row(crossing, others, runs, couplings)
        sizes = [run.parameters[size] for run in row]
        if sum(sizes.count(each) >= FEWEST_POINTS for each in set(sizes)) > 1:
            rows[index] = row
    crossings = list(line.crossings)
    ordered = sorted(rows, key=lambda index: crossings[index].place[_long_axis(line)])
    for part in np.array_split(ordered, ROWS_PER_BOUNDARY) if ordered else ():
        if len(part):
            index = max(part.tolist(), key=lambda index: len(rows[index]))
            coupling = couplings[_axis(crossings[index])]
            crossings[index] = _judged(
                crossings[index], coupling, scan_along(rows[index], coupling)
            )
    return replace(line, crossings=crossings)


def kind_of(line: Line) -> Outcome:
    verdicts = [each.verdict for each in line.crossings]
    if Outcome.TRANSITION in verdicts and verdicts.count(Outcome.TRANSITION) >= verdicts.count(
        Outcome.CROSSOVER
    ):
        return Outcome.TRANSITION
    if (
        Outcome.CROSSOVER in verdicts
        and Outcome.TRANSITION not in verdicts
        and Outcome.CANDIDATE not in verdicts
    ):
        return Outcome.CROSSOVER
    equilibrated = sum(each.is_equilibrated for each in line.crossings)
    return Outcome.CANDIDATE if equilibrated >= 2 else Outcome.INCONCLUSIVE


def _long_axis(line: Line) -> int:
    """That which most crossings do not run along."""
    return 1 - int(np.median([_axis(each) for each in line.crossings]))


def _axis(crossing: Crossing) -> int:
    return int(crossing.bracket[0][0] == crossing.bracket[1][0])


def _row(
    crossing: Crossing, others: Sequence[Crossing], runs: Sequence[Run], couplings: Sequence[str]
) -> list[Run]:
    """The runs on a crossing's row or column, as far as the next boundaries."""
    axis = _axis(crossing)
    level, here = crossing.place[1 - axis], crossing.place[axis]

    def is_on_row(each: Crossing) -> bool:
        return each.bracket[0][1 - axis] == each.bracket[1][1 - axis] == level

    if not is_on_row(crossing):
        return []
    beside = [each.place[axis] for each in others if is_on_row(each)]
    low = max((each for each in beside if each < here), default=-np.inf)
    high = min((each for each in beside if each > here), default=np.inf)
    return [
        run
        for run in runs
        if np.isclose(float(run.parameters[couplings[1 - axis]]), level, rtol=1e-11, atol=0)
        and low < float(run.parameters[couplings[axis]]) < high
    ]


def _judged(crossing: Crossing, coupling: str, verdict: Verdict | None) -> Crossing:
    low, high = sorted(end[_axis(crossing)] for end in crossing.bracket)
    middle = (low + high) / 2
    near = [
        finding
        for finding in (verdict.findings if verdict else ())
        if abs(finding.position.value - middle) < high - low + finding.position.error
    ]
    for kind in (Outcome.TRANSITION, Outcome.CANDIDATE, Outcome.INCONCLUSIVE, Outcome.CROSSOVER):
        for finding in (each for each in near if each.kind == kind):
            limit = (coupling, finding.position) if kind == Outcome.TRANSITION else None
            return replace(crossing, verdict=kind, limit=limit)
    return replace(crossing, verdict=Outcome.INCONCLUSIVE)
