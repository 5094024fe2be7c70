"""Diagram: all that the report of a phase diagram shows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import auto

from phaseline.result.chains import Point
from phaseline.result.notes import Note
from phaseline.result.verdict import Outcome, Word
from phaseline.scan import Value
from phaseline.stats.estimate import Estimate

Place = tuple[float, float]
"""The values of the two couplings."""


class SiteState(Word):
    SETTLED = auto()
    UNSETTLED = auto()
    HYSTERESIS = auto()


@dataclass(frozen=True)
class Trait:
    """A feature that tells a phase from others."""

    feature: str
    value: float
    """The median over the phase's points."""
    span: tuple[float, float]
    """Of the middle 80% of its points."""
    apart_from: Mapping[str, float]
    """The phases that it tells this one from, each with its own median."""


@dataclass(frozen=True)
class Phase:
    name: str
    anchors: Sequence[str]
    """Empty for a phase like no anchor; several where no boundary runs between them."""
    centre: Place
    """Its most central point."""
    traits: Sequence[Trait]


@dataclass(frozen=True)
class Site:
    """A simulated point of the plane."""

    place: Place
    phases: Sequence[str]
    """Several where its starts end in different phases."""
    state: SiteState
    is_on_boundary: bool
    """It lies where the runs change from one phase to another, so it is typical of neither."""
    means: Mapping[str, float]
    """Of each invariant feature, over its starts."""
    point: Point = field(repr=False)


@dataclass(frozen=True)
class Crossing:
    """Where a boundary crosses the line through two neighbouring points."""

    place: Place
    bracket: tuple[Place, Place]
    is_equilibrated: bool
    has_hysteresis: bool
    verdict: Outcome | None = None
    """Of the scan along this line through all sizes, where that was made."""
    limit: tuple[str, Estimate] | None = None
    """The coupling of that scan and its value at infinite size, for a transition."""
    jump: tuple[Place, Place] | None = None
    """Where the runs change phase, if the bracket is wider than that to allow for hysteresis."""


@dataclass(frozen=True)
class Boundary:
    phases: tuple[str, str]
    """The same twice for a line that ends inside a phase, and for a crossover."""
    kind: Outcome
    """transition, candidate, crossover, or inconclusive where it rests on unsettled runs."""
    feature: str
    """The one whose ridge marks it best."""
    crossings: Sequence[Crossing]
    links: Sequence[tuple[int, int]]
    """The crossings that follow each other along it."""
    ends: Sequence[Place]
    """The last crossings, where it fades inside the plane."""


@dataclass(frozen=True)
class Diagram:
    couplings: tuple[str, str]
    size: Value | None
    """The one that is mapped."""
    sizes: Sequence[Value]
    verdict: Outcome
    phases: Sequence[Phase]
    boundaries: Sequence[Boundary]
    sites: Sequence[Site] = field(repr=False)
    anchors: Sequence[tuple[str, Place]] = ()
    doubt: Note | None = None
    """Why the lack of a boundary may mean nothing."""
