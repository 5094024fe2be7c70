"""A phase diagram in words and tables, for the page and the terminal."""

from __future__ import annotations

from collections import Counter
from itertools import product
from typing import Any

import numpy as np

from phaseline.report.text.answer import Table
from phaseline.report.text.notes import advice, in_words
from phaseline.report.text.wording import listed, sized
from phaseline.result import Result
from phaseline.result.diagram import Boundary, Diagram, Phase, Place, Site, SiteState, Trait
from phaseline.result.verdict import Outcome

SITE_COLUMNS = ("phase", "state", "on_boundary")

_KINDS = {
    Outcome.TRANSITION: ("sharpens with size", "sharpen with size"),
    Outcome.CANDIDATE: ("is a candidate", "are candidates"),
    Outcome.CROSSOVER: ("is a crossover", "are crossovers"),
    Outcome.INCONCLUSIVE: ("rests on unsettled runs", "rest on unsettled runs"),
}


def headline(result: Result) -> str:
    plane = f"the ({', '.join(result.couplings)}) plane"
    if not (diagram := result.diagram):
        return f"{len(result.parts)} diagrams of {plane}."
    where = " at ".join(filter(None, [plane, sized(result, diagram.size)]))
    if diagram.doubt:
        doubt = in_words(diagram.doubt, result)
        return f"Inconclusive: no boundary shows in {where}, but {doubt}."
    if not diagram.boundaries:
        return f"One phase, and no boundary, in {where}."
    kinds = Counter(each.kind for each in diagram.boundaries)
    told = [f"{kinds[kind]} {_KINDS[kind][kinds[kind] > 1]}" for kind in _KINDS if kinds[kind]]
    phases = "One phase" if len(diagram.phases) == 1 else f"{len(diagram.phases)} phases"
    if kinds.total() == 1:
        return f"{phases} in {where}. The boundary {told[0].removeprefix('1 ')}."
    if len(kinds) == 1:
        return f"{phases} in {where}. The {told[0].replace(' ', ' boundaries ', 1)}."
    return f"{phases} in {where}. Of the boundaries, {listed(told)}."


def part_headlines(result: Result) -> list[str]:
    return [f"{label}: {headline(part)}" for label, part in result.parts.items()]


def explanation(result: Result) -> list[str]:
    if not (diagram := result.diagram):
        return []
    kinds = {each.kind for each in diagram.boundaries}
    states = Counter(site.state for site in diagram.sites)
    unknown = [phase.name for phase in diagram.phases if diagram.anchors and not phase.anchors]
    sentences = {
        "With one size, a boundary may yet be a crossover, and it lies where this size "
        "puts it.": bool(kinds) and len(diagram.sizes) < 2,
        "The sizes cannot tell whether a candidate sharpens.": Outcome.CANDIDATE in kinds
        and len(diagram.sizes) > 1,
        "A boundary between unsettled runs may only show how far they have "
        "come.": Outcome.INCONCLUSIVE in kinds,
        "Nothing changes faster than on both sides of it. A boundary within the outermost step "
        "of the grid would not show.": not kinds and not diagram.doubt,
        "Where a boundary fades out, nothing separates its two sides, and the colours only show "
        "which one a point resembles.": any(
            b.ends and len({*b.phases}) > 1 for b in diagram.boundaries
        ),
        f"No anchor names {listed(unknown)}.": bool(unknown),
        f"At {states[SiteState.HYSTERESIS]} of {len(diagram.sites)} points the starts end in "
        "different phases, and the boundary widens over them.": states[SiteState.HYSTERESIS] > 0,
        f"At {states[SiteState.UNSETTLED]} of {len(diagram.sites)} points no run has settled, "
        "or the replicas differ.": states[SiteState.UNSETTLED] > 0,
        "Next: " + " ".join(advice(result)): bool(result.advice),
    }
    return [text for text, holds in sentences.items() if holds]


def phase_table(diagram: Diagram, most_traits: int | None = None) -> Table:
    rows = [
        [
            phase.name,
            str(sum(phase.name in site.phases for site in diagram.sites)),
            place_text(phase.centre),
            description(phase, diagram, most_traits),
        ]
        for phase in diagram.phases
    ]
    return Table(["phase", "points", "around", "what sets it apart"], rows).without()


def description(phase: Phase, diagram: Diagram, most_traits: int | None = None) -> str:
    others = len(diagram.phases) - 1
    return " ".join(_trait_text(trait, others) for trait in phase.traits[:most_traits])


def boundary_table(diagram: Diagram) -> Table:
    rows, spans = [], np.ptp([site.place for site in diagram.sites], axis=0)
    for boundary in diagram.boundaries:
        places = [crossing.place for crossing in boundary.crossings]
        tips = max(product(places, places), key=lambda pair: np.hypot(*np.subtract(*pair) / spans))
        course = " to ".join(dict.fromkeys(map(place_text, sorted(tips))))
        rows.append(
            [
                boundary_name(boundary),
                boundary.kind,
                course,
                boundary.feature,
                _notes(boundary, diagram),
            ]
        )
    return Table(["boundary", "verdict", "runs from", "marked by", "notes"], rows).without()


def boundary_name(boundary: Boundary) -> str:
    one, other = boundary.phases
    return f"inside {one}" if one == other else f"{one} | {other}"


def place_text(place: Place) -> str:
    return "({:.4g}, {:.4g})".format(*place)


def site_row(site: Site) -> tuple[Any, ...]:
    return *site.place, " | ".join(site.phases), site.state, site.is_on_boundary


def _trait_text(trait: Trait, others: int) -> str:
    values = sorted(trait.apart_from.values())
    level = (
        "high" if trait.value > values[-1] else "low" if trait.value < values[0] else "intermediate"
    )
    theirs = " to ".join(dict.fromkeys(map(_number, (values[0], values[-1]))))
    where = "elsewhere" if len(values) == others > 1 else f"in {listed(list(trait.apart_from))}"
    return f"{trait.feature} is {level}: {_number(trait.value)}, against {theirs} {where}."


def _notes(boundary: Boundary, diagram: Diagram) -> str:
    crossings = boundary.crossings
    notes = [f"It fades out near {place_text(end)}." for end in boundary.ends]
    if torn := sum(each.has_hysteresis for each in crossings):
        notes.append(f"Hysteresis at {torn} of {len(crossings)} crossings.")
    if widened := sum(each.jump is not None for each in crossings):
        notes.append(f"{widened} of {len(crossings)} brackets are widened for unseen hysteresis.")
    if unsettled := sum(not each.is_equilibrated for each in crossings):
        notes.append(f"Unsettled runs at {unsettled} of {len(crossings)} crossings.")
    for crossing in crossings:
        if crossing.limit:
            name, limit = crossing.limit
            fixed = 1 - diagram.couplings.index(name)
            row = f"{diagram.couplings[fixed]} = {crossing.place[fixed]:.4g}"
            notes.append(f"At {row} it tends to {name} = {limit}.")
        elif crossing.verdict == Outcome.CROSSOVER:
            notes.append(f"At {place_text(crossing.place)} it does not sharpen.")
    return " ".join(notes)


def _number(value: float) -> str:
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.3g}"
