"""Widen the brackets of jumps that may only be where a metastable phase gives way.

Near a first-order transition a chain stays in the phase it began in, up to a spinodal (Binder,
Rep. Prog. Phys. 50 (1987) 783). The rules are those of a scan, in `scaling/brackets.py`.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import compress

import numpy as np

from phaseline.analysis.diagram.boundaries import Cut, Line
from phaseline.analysis.diagram.plane import Plane
from phaseline.analysis.diagram.states import States
from phaseline.analysis.measure.distributions import are_connected
from phaseline.analysis.scaling.brackets import bracket_around, jump_over
from phaseline.curves import PointState
from phaseline.result.diagram import Crossing
from phaseline.stats.arrays import Array, Indices


def allowing_for_hysteresis(line: Line, states: States, plane: Plane) -> Line:
    """The line keeps its course, and loses the crossings that say nothing more once widened."""
    found = [
        _widened(each, cut, states, plane)
        for each, cut in zip(line.crossings, line.cuts, strict=True)
    ]
    edges = np.array([cut.edge for cut in line.cuts])
    is_widened = np.array([bool(swept) for _, swept in found])
    # A spinodal may cross rows that the transition does not. The brackets across them cover it.
    axes = np.abs(plane.vectors[edges]).argmax(axis=1)
    is_across = axes == np.bincount(axes).argmax()
    swept = {point for _, points in compress(found, is_across) for point in points}
    is_covered = np.isin(plane.edges[edges], list(swept)).all(axis=1)
    is_judged = [each.verdict is not None for each in line.crossings]
    is_kept = is_across | is_judged | ~(is_widened & is_covered)
    crossings = [each for each, _ in compress(found, is_kept)]
    return replace(line, crossings=crossings, cuts=list(compress(line.cuts, is_kept)))


def _widened(
    crossing: Crossing, cut: Cut, states: States, plane: Plane
) -> tuple[Crossing, list[int]]:
    """Up to the nearest points that know both phases, or else to the ends of its line.

    It comes with the points that its bracket reaches, if that has grown.
    """
    if not crossing.has_hysteresis and not _has_unproven_jump(cut, states, plane):
        return crossing, []
    stops, points = plane.transect(cut.edge)
    knows_both = states.tries_both_phases & ~cut.is_torn
    along = [
        PointState(stop, knows_both_phases=knows)
        for stop, knows in zip(stops.tolist(), knows_both[points].tolist(), strict=True)
    ]
    first, last = plane.stops[cut.edge, [cut.first, cut.last]].round(9).tolist()
    low, high = bracket_around((first, last), along, None)
    if first <= low and high <= last:
        return crossing, []
    bracket = plane.place_at(cut.edge, min(low, first)), plane.place_at(cut.edge, max(high, last))
    swept = points[(low <= stops) & (stops <= high)].tolist()
    return replace(crossing, bracket=bracket, jump=crossing.bracket), swept


def _has_unproven_jump(cut: Cut, states: States, plane: Plane) -> bool:
    """Whether the samples jump across it, and no chain is seen to pass between the two sides."""
    layer = states.layers[cut.layer]
    reached = layer[plane.nearest(cut.edge)]
    # A chain that gives way during its run lies partway, and is no state in equilibrium.
    is_kept = ~np.isnan(plane.stops[cut.edge])
    is_kept[cut.first + 1 : cut.last] &= states.is_equilibrated[reached[cut.first + 1 : cut.last]]
    kept = np.flatnonzero(is_kept)
    stops = plane.stops[cut.edge, kept]
    slopes = _distances(cut.edge, kept, layer, states, plane) / np.diff(stops)
    inside = np.flatnonzero((kept[:-1] >= cut.first) & (kept[1:] <= cut.last))
    gap = int(inside[slopes[inside].argmax()])
    # Beyond the margin of the map, nothing speaks against a jump.
    padded = np.pad(stops, 1, mode="reflect", reflect_type="odd")
    if (jump := jump_over(gap + 1, padded, np.pad(slopes, 1))) is None:
        return False
    across = reached[kept[(jump[0] <= stops) & (stops <= jump[1])]]
    # Between scattered points, the nearest to both ends of a jump may lie on one side of it.
    own = layer[plane.edges[cut.edge]]
    across = np.union1d(across, own[states.is_equilibrated[own]])
    means = states.standardised
    ordered = across[np.argsort(means[across] @ (means[own[1]] - means[own[0]]))]
    return len(ordered) < 2 or not are_connected([states.samples(state) for state in ordered])


def _distances(edge: int, stops: Indices, layer: Indices, states: States, plane: Plane) -> Array:
    """Between the means at consecutive stops of a line, in standard deviations of the samples."""
    corners, weights = layer[plane.corners[edge, stops]], plane.weights[edge, stops]
    means, spreads = (
        np.einsum("sc,scf->sf", weights, each[corners]) for each in (states.means, states.spreads)
    )
    frozen = 1e-6 * np.ptp(states.means, axis=0) + np.finfo(float).eps
    widths = np.sqrt((spreads[1:] ** 2 + spreads[:-1] ** 2) / 2) + frozen
    return np.linalg.norm(np.diff(means, axis=0) / widths, axis=1)
