"""A self-refining scan: simulate a round, analyse it, record what to add, and repeat."""

from __future__ import annotations

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from phaseline.analysis import analyze
from phaseline.campaign.refine_options import Refine
from phaseline.campaign.refinement_scope import Scope
from phaseline.errors import PhaselineError
from phaseline.planning.next_round import NextRound, Step
from phaseline.planning.reading import Reading
from phaseline.planning.workload import SamplingRequest, within_budget
from phaseline.readers.known import with_model
from phaseline.report.text.notes import in_words
from phaseline.runs.damage import DamageError
from phaseline.runs.decisions import Addition, Decision, Decisions, damaged
from phaseline.runs.load import load_scan
from phaseline.runs.plan import Request
from phaseline.runs.status import RunStatus, Status, format_duration, read_status
from phaseline.runs.warm_starts import key
from phaseline.scan import START, Scan, Value
from phaseline.stats.estimate import Estimate

Readings = Mapping[str, Reading]
"""By the label of a part."""

_LEAST_OF_BUDGET = 0.1
"""A smaller rest would buy no visible gain."""
_PURPOSES = {
    "locate": "adding points around the signal",
    "search": "looking harder",
    "cross": "crossing the jump from both sides",
    "sample": "adding samples where they count",
}


def refine(
    request: Request,
    folder: str | PathLike[str],
    simulate: Callable[[Request], Status],
    say: Callable[[str], None] = lambda text: None,
) -> Status:
    """Carry a study with a `[refine]` table as far as `simulate` goes, and return its last status.

    Each request holds all the points so far, so the status names all the runs to analyse.
    """
    try:
        scope, decisions = Scope(request), Decisions(Path(folder))
    except PhaselineError as error:
        raise PhaselineError(f"the study's [refine] table cannot be followed: {error}") from None
    while True:
        made = decisions.read()
        asked = scope.with_orders(order for decision in made for order in decision.orders)
        history = _history(decisions, made, scope.goal)
        for line in _lines(history[-1], len(made)) if history else ():
            say(line)
        status = simulate(asked)
        if history and all(reading.reason for reading in history[-1].values()):
            return status
        runs = _runs_of(asked, decisions.folder)
        if not _are_over(runs, asked, scope):
            if not status.unfinished:
                say("the next round is planned when the other commands have finished this one")
            return status
        decisions.publish(len(made) + 1, _decide(scope, decisions.folder, runs, history))


def with_endings(scan: Scan, folder: Path) -> Scan:
    """With the reason why each part stopped, if the folder's latest study refines and has ended.

    One that fell short of a target is a warning.
    """
    study = tomllib.loads(scan.provenance["study"])
    decisions = Decisions(folder)
    try:
        made = decisions.read() if "refine" in study else []
    except DamageError:  # The samples are whole, and `load_scan` has warned.
        return scan
    if not made:
        return scan
    endings, warnings = [], []
    for part, reading in _history(decisions, made, made[-1].goal)[-1].items():
        if reading.reason:
            endings.append(f"{part}{': ' * bool(part)}{reading.reason}")
            is_short = "error" in study["refine"] or reading.action != "spent"
            if is_short and reading.action != "reached":
                warnings.append(f"Refinement stopped short. {endings[-1]}")
    facts = {"refinement": " ".join(endings)} if endings else {}
    warnings += scan.warnings
    return replace(scan, provenance={**scan.provenance, **facts}, warnings=warnings)


def _history(decisions: Decisions, made: Sequence[Decision], goal: str) -> list[Readings]:
    """Of the decisions since the study last changed."""
    history: list[Readings] = []
    for number, decision in enumerate(made, start=1):
        try:
            readings = {part: Reading(**each) for part, each in decision.readings.items()}
        except ValidationError as error:
            raise damaged(decisions.path(number)) from error
        history = [*history, readings] if decision.goal == goal else []
    return history


def _runs_of(asked: Request, folder: Path) -> list[RunStatus]:
    wanted = {key(point.parameters) for point in asked.points}
    return [run for run in read_status(folder).runs if key(run.plan.parameters) in wanted]


def _are_over(runs: Sequence[RunStatus], asked: Request, scope: Scope) -> bool:
    """By this request, since a command that lags may have published a plan that asks for less."""
    wanted = {key(point.parameters): scope.samples(point) for point in asked.points}
    return all(
        run.state == "failed" or run.record.samples >= wanted[key(run.plan.parameters)]
        for run in runs
    )


def _decide(
    scope: Scope, folder: Path, runs: Sequence[RunStatus], history: Sequence[Readings]
) -> Decision:
    goal = Refine(**scope.request.refine)
    steps = {
        part: _step(scope, folder, runs, part, [each[part] for each in history])
        for part in scope.parts
    }
    spent = sum(run.record.cpu_seconds for run in runs)
    left = goal.budget_seconds - spent
    held = {key(run.plan.parameters): run for run in runs}
    requests = [
        request
        for step in steps.values()
        for request in step.requests
        # A run that failed is not in the scan, and would be wished for again and again.
        if (run := held.get(key(_parameters(request, scope)))) is None or run.state != "failed"
    ]
    is_spent = left < _LEAST_OF_BUDGET * goal.budget_seconds
    bought = [] if is_spent else within_budget(requests, left)
    orders = {
        key(parameters := _parameters(request, scope)): Addition(
            parameters=parameters, samples=request.samples
        )
        for request in sorted(bought, key=lambda request: request.samples)
    }
    busy = {scope.part(order.parameters) for order in orders.values()}
    hopeful = {scope.part(request.like.parameters) for request in requests}
    readings = {}
    for part, step in steps.items():
        ending = {}
        if part in hopeful - busy:
            reason = f"The budget is spent: the runs took {format_duration(spent)} of CPU time."
            ending = {"action": "spent", "reason": reason}
        elif part not in busy and not step.reading.reason:
            ending = {"action": "hopeless", "reason": "The runs that would help have failed."}
        readings[part] = step.reading.model_dump(exclude_defaults=True) | ending
    return Decision(goal=scope.goal, readings=readings, orders=[orders[k] for k in sorted(orders)])


def _step(
    scope: Scope, folder: Path, runs: Sequence[RunStatus], part: str, earlier: Sequence[Reading]
) -> Step:
    if earlier and earlier[-1].reason:
        return Step(earlier[-1])
    own = [run for run in runs if scope.part(run.plan.parameters) == part]
    try:
        scan = load_scan(folder, {run.plan.name for run in own})
        result = analyze(with_model(scan, scope.options.model), scope.options)
    except PhaselineError as error:
        if isinstance(error, DamageError) or not any(run.state == "failed" for run in own):
            raise
        reason = f"Too many runs failed: {str(error).splitlines()[0]}."
        return Step(Reading(verdict="inconclusive", action="hopeless", reason=reason))
    target, samples = scope.request.refine.get("error", 0), scope.request.sampling.samples
    step = NextRound(result, target, samples, earlier, scope.crossing_starts).step()
    why = " ".join(in_words(each, result) for each in step.ending) or None
    return replace(step, reading=step.reading.model_copy(update={"reason": why}))


def _parameters(request: SamplingRequest, scope: Scope) -> dict[str, Value]:
    own = dict(request.like.parameters) | ({START: request.start} if request.start else {})
    return own if request.is_extension else own | {scope.coupling: request.coupling}


def _lines(readings: Readings, number: int) -> list[str]:
    lines = []
    for part, reading in readings.items():
        found = reading.verdict
        if reading.value is not None and reading.error is not None:
            found += f" at {Estimate(reading.value, reading.error)}"
        then = f". {reading.reason}" if reading.reason else f"; {_PURPOSES[reading.action]}"
        lines.append(f"round {number}: {part}{': ' * bool(part)}{found}{then}")
    return lines
