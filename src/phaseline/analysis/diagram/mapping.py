"""From runs over two couplings to their diagram."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from phaseline.action import Expression
from phaseline.analysis.diagram.boundaries import BoundaryFinder, Line
from phaseline.analysis.diagram.hysteresis import allowing_for_hysteresis
from phaseline.analysis.diagram.phases import describe_phases, join_regions
from phaseline.analysis.diagram.plane import Plane, mapped_size
from phaseline.analysis.diagram.regions import find_regions
from phaseline.analysis.diagram.ridges import Ridges
from phaseline.analysis.diagram.sharpening import ScanAlong, kind_of, with_verdicts
from phaseline.analysis.diagram.states import States
from phaseline.analysis.prepare.anchors import Anchors
from phaseline.analysis.prepare.axes import sizes_of
from phaseline.analysis.prepare.invariants import Invariants
from phaseline.analysis.scaling.verdict import FEWEST_POINTS
from phaseline.errors import PhaselineError
from phaseline.result.diagram import Boundary, Diagram, Place, Site, SiteState
from phaseline.result.notes import Caution, Note, Reason, note
from phaseline.result.verdict import Outcome
from phaseline.scan import Scan, label
from phaseline.stats.arrays import Indices


def map_phases(
    scan: Scan,
    couplings: tuple[str, str],
    features: Sequence[str],
    order_parameters: Mapping[str, Expression],
    anchors: Anchors,
    scan_along: ScanAlong,
) -> tuple[Diagram, list[Note]]:
    """With its warnings."""
    size_name = scan.physics.size
    by_size = sizes_of(scan.runs, size_name)
    size, runs = mapped_size(by_size, couplings)
    invariants = Invariants.of(runs, order_parameters, features, scan.physics)
    if not invariants.names:
        raise PhaselineError("no observable can serve as a feature, so there is nothing to map")
    states = States.of(runs, couplings, invariants)
    plane = Plane.of(states.places)
    ridges = Ridges.of(states, plane)
    placed = [
        (name, (place[couplings[0]], place[couplings[1]]))
        for name, places in anchors.items()
        for place in places
    ]
    anchored, warnings = _anchored_states(placed, states, plane)
    regions = find_regions(states, plane, ridges, anchored)
    lines = BoundaryFinder(states, plane, ridges, regions).lines()
    if size_name and len(by_size) > 1:
        lines = [
            with_verdicts(each, lines, scan.runs, couplings, size_name, scan_along)
            for each in lines
        ]
    lines = [allowing_for_hysteresis(each, states, plane) for each in lines]

    crossovers = {line.regions for line in lines if kind_of(line) == Outcome.CROSSOVER}
    phase_of = join_regions(regions, states, ridges, anchored, crossovers)
    labels = phase_of[regions]
    covered = {point for line in lines for point in line.covered}
    is_inner = ~np.isin(states.point_of, list(covered))
    phases = describe_phases(labels, states, is_inner, anchored, list(anchors))
    names = [phase.name for phase in phases]
    boundaries = [_boundary(line, [names[each] for each in phase_of], plane) for line in lines]
    sites = _sites(states, labels, names, covered)
    doubt = None if boundaries else _doubt(sites, ridges, plane)
    kinds = {each.kind for each in boundaries} or {Outcome.INCONCLUSIVE if doubt else Outcome.NONE}
    verdict = next(each for each in Outcome if each in kinds)
    sizes = [each for each in by_size if each is not None]
    diagram = Diagram(couplings, size, sizes, verdict, phases, boundaries, sites, placed, doubt)
    crossings = [each for line in lines for each in line.crossings]
    if widened := sum(each.jump is not None for each in crossings):
        warnings.append(note(Caution.ONE_SIDED_PLANE, count=widened, crossings=len(crossings)))
    return diagram, [*warnings, *_anchor_warnings(diagram, anchored, states)]


def _anchored_states(
    anchors: Sequence[tuple[str, Place]], states: States, plane: Plane
) -> tuple[dict[int, str], list[Note]]:
    """Those of the nearest point. Where its starts differ, the first equilibrated one is taken."""
    anchored: dict[int, str] = {}
    warnings = []
    for name, place in anchors:
        distances = np.linalg.norm(
            plane.scaled(plane.places) - plane.scaled(np.array(place)), axis=1
        )
        point = int(distances.argmin())
        spacing = np.linalg.norm(plane.vectors[(plane.edges == point).any(axis=1)], axis=1).max()
        state = max(states.layers[:, point].tolist(), key=lambda each: states.is_equilibrated[each])
        if distances[point] > spacing:
            warnings.append(note(Caution.UNUSED_ANCHOR, name=name))
        elif anchored.setdefault(state, name) != name:
            raise PhaselineError(
                f"the anchors {anchored[state]!r} and {name!r} have the same nearest point"
            )
    return anchored, warnings


def _boundary(line: Line, names: Sequence[str], plane: Plane) -> Boundary:
    phases = (names[line.regions[0]], names[line.regions[1]])
    return Boundary(
        phases, kind_of(line), line.feature, line.crossings, line.course(plane), line.ends
    )


def _sites(states: States, labels: Indices, names: Sequence[str], covered: set[int]) -> list[Site]:
    sites = []
    for index, point in enumerate(states.points):
        own = np.unique(states.layers[:, index])
        phases = [names[each] for each in np.unique(labels[own])]
        is_torn = len(phases) > 1 or (index in covered and point.starts_disagree)
        state = (
            SiteState.HYSTERESIS
            if is_torn
            else SiteState.SETTLED
            if point.is_equilibrated
            else SiteState.UNSETTLED
        )
        means = dict(zip(states.names, states.means[own].mean(axis=0).tolist(), strict=True))
        x, y = states.places[index].tolist()
        sites.append(Site((x, y), phases, state, index in covered, means, point))
    return sites


def _doubt(sites: Sequence[Site], ridges: Ridges, plane: Plane) -> Note | None:
    edges = ridges.edges[ridges.is_testable]
    along, middles = np.abs(plane.vectors[edges]).argmax(axis=1), plane.places[plane.edges[edges]]
    rows = min(len(np.unique(middles[along == axis, 0, 1 - axis])) for axis in (0, 1))
    if len(sites) < FEWEST_POINTS**2 or ridges.is_testable.mean() < 0.4 or rows < 3:
        return note(Reason.SPARSE_PLANE)
    if sum(site.state != SiteState.SETTLED for site in sites) > len(sites) // 8:
        return note(Reason.PLANE_NOT_EQUILIBRATED)
    return None


def _anchor_warnings(diagram: Diagram, anchored: Mapping[int, str], states: States) -> list[Note]:
    warnings = [
        note(Caution.JOINED_ANCHORS, names=" and ".join(phase.anchors))
        for phase in diagram.phases
        if len(phase.anchors) > 1
    ]
    for state, name in anchored.items():
        site = diagram.sites[states.point_of[state]]
        if site.is_on_boundary or site.state == SiteState.HYSTERESIS:
            where = ", ".join(map(label, diagram.couplings, site.place))
            warnings.append(note(Caution.ANCHOR_ON_BOUNDARY, name=name, place=where))
    return warnings
