"""Draw a phase diagram on one pair of axes."""

from __future__ import annotations

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import NullFormatter
from scipy.spatial import Voronoi

from phaseline.report.figures.plot import COLOURS, DARKS, GREY, RED
from phaseline.result.diagram import Diagram, SiteState
from phaseline.result.verdict import Outcome
from phaseline.stats.arrays import Array
from phaseline.stats.plane import from_unit_square, geometric_axes, unit_square

_LINES: dict[str, dict[str, Any]] = {
    Outcome.TRANSITION: {"color": DARKS[0], "linestyle": "-", "linewidth": 1.8},
    Outcome.CANDIDATE: {"color": DARKS[0], "linestyle": "--", "linewidth": 1.4},
    Outcome.CROSSOVER: {"color": DARKS[1], "linestyle": ":", "linewidth": 1.6},
    Outcome.INCONCLUSIVE: {"color": DARKS[2], "linestyle": "-.", "linewidth": 1.4},
}
_POINTS: dict[str, dict[str, Any]] = {
    SiteState.SETTLED: {"label": "settled point", "marker": "o", "ms": 2.5, "color": DARKS[1]},
    SiteState.UNSETTLED: {
        "label": "unsettled point",
        "marker": "o",
        "ms": 4,
        "color": DARKS[1],
        "mfc": "w",
    },
    SiteState.HYSTERESIS: {"label": "hysteresis", "marker": "x", "ms": 4.5, "color": DARKS[0]},
}
_NAME_LENGTH = 28
_COLOURS = (*COLOURS[:4], *COLOURS[:3:-1])
"""The second blue comes last: as tints, the two look alike."""


def phase_colours(diagram: Diagram) -> dict[str, str]:
    return dict(zip((phase.name for phase in diagram.phases), cycle(_COLOURS), strict=False))


def draw_diagram(axes: Axes, diagram: Diagram) -> Axes:
    """With its legend beside it."""
    legend = [*_draw_phases(axes, diagram), *draw_boundaries(axes, diagram)]
    brackets = [each.bracket for boundary in diagram.boundaries for each in boundary.crossings]
    if brackets:
        style: dict[str, Any] = {"color": RED, "linewidth": 1.6, "alpha": 0.6}
        axes.add_collection(LineCollection(brackets, zorder=2, **style), autolim=False)
        legend.append(Line2D([], [], label="its uncertainty", **style))
    for state, style in _POINTS.items():
        if places := [site.place for site in diagram.sites if site.state == state]:
            legend += axes.plot(*np.transpose(places), linestyle="none", **style)
    if places := [place for _, place in diagram.anchors]:
        style = {"markersize": 11, "color": DARKS[0], "markerfacecolor": "white", "zorder": 4}
        legend += axes.plot(*np.transpose(places), "*", label="anchor of a name", **style)
    shown = axes.legend(legend, [""] * len(legend), loc="center left", bbox_to_anchor=(1.01, 0.5))
    # Set afterwards, since a legend would skip a name that begins with an underscore.
    for text, handle in zip(shown.get_texts(), legend, strict=True):
        text.set(text=handle.get_label(), parse_math=False)
    return axes


def draw_boundaries(axes: Axes, diagram: Diagram) -> list[Artist]:
    """Returns a legend entry for each kind."""
    for boundary in diagram.boundaries:
        places = np.array([each.place for each in boundary.crossings])
        style = _LINES[boundary.kind]
        pieces = [places[list(pair)] for pair in boundary.links]
        axes.add_collection(LineCollection(pieces, zorder=3, **style), autolim=False)
        axes.plot(*places.T, ".", color=style["color"], markersize=3, zorder=3)
    kinds = {boundary.kind for boundary in diagram.boundaries}
    return [
        Line2D([], [], label=f"boundary: {kind}", **_LINES[kind])
        for kind in _LINES
        if kind in kinds
    ]


def cells(diagram: Diagram) -> tuple[list[Array], list[Array]]:
    """The surroundings of each point, with blank ground far from all; and the map's corners."""
    places = np.array([site.place for site in diagram.sites])
    scaled = unit_square(places, places)
    voronoi = Voronoi(np.vstack([scaled, [[-9, -9], [-9, 9], [9, -9], [9, 9]]]))
    pairs = voronoi.ridge_points[(voronoi.ridge_points < len(places)).all(axis=1)]
    steps = np.abs(scaled[pairs[:, 0]] - scaled[pairs[:, 1]])
    usual = np.array([np.quantile(each[each > 1e-9], 0.75) for each in steps.T])
    corners = [from_unit_square(each, places) for each in (-usual / 2, 1 + usual / 2)]
    regions = [voronoi.vertices[voronoi.regions[index]] for index in voronoi.point_region]
    clipped = [_clipped(*each, 1.5 * usual) for each in zip(regions, scaled, strict=False)]
    vertices = from_unit_square(np.concatenate(clipped), places)
    return np.split(vertices, np.cumsum([len(each) for each in clipped])[:-1]), corners


def frame_plane(axes: Axes, diagram: Diagram, corners: list[Array]) -> None:
    places = np.array([site.place for site in diagram.sites])
    for axis, scale, is_geometric in zip(
        (axes.xaxis, axes.yaxis),
        (axes.set_xscale, axes.set_yscale),
        geometric_axes(places),
        strict=True,
    ):
        if is_geometric:
            scale("log")
            axis.set_major_formatter("{x:g}")  # The default needs math text, which is off.
            axis.set_minor_formatter(NullFormatter())
    axes.set(xlim=[each[0] for each in corners], ylim=[each[1] for each in corners])
    axes.set_xlabel(diagram.couplings[0], parse_math=False)
    axes.set_ylabel(diagram.couplings[1], parse_math=False)


def short(name: str) -> str:
    return name if len(name) <= _NAME_LENGTH else name[: _NAME_LENGTH - 3] + "..."


def _clipped(polygon: Array, centre: Array, reach: Array) -> Array:
    """A convex polygon, cut to a box about a point inside it."""
    offsets = polygon - centre
    offsets = offsets[np.argsort(np.arctan2(*offsets.T))]
    if (np.abs(offsets) <= reach).all():
        return centre + offsets
    for axis, sign in [(0, 1), (0, -1), (1, 1), (1, -1)]:
        kept = []
        for here, there in zip(offsets, np.roll(offsets, -1, axis=0), strict=True):
            near, far = (sign * each[axis] - reach[axis] for each in (here, there))
            if near <= 0:
                kept.append(here)
            if near * far < 0:
                kept.append(here + (there - here) * near / (near - far))
        offsets = np.array(kept)
    return centre + offsets


def _draw_phases(axes: Axes, diagram: Diagram) -> list[Artist]:
    tints = {name: 0.62 + 0.38 * np.array(to_rgb(c)) for name, c in phase_colours(diagram).items()}
    polygons, corners = cells(diagram)
    frame_plane(axes, diagram, corners)
    faces = [np.mean([tints[name] for name in site.phases], axis=0) for site in diagram.sites]
    axes.add_collection(
        PolyCollection(polygons, facecolors=faces, edgecolors="face"), autolim=False
    )
    hatching: dict[str, Any] = {
        "facecolor": "none",
        "edgecolor": "white",
        "linewidth": 0,
        "hatch": "////",
    }
    torn = [
        each
        for each, site in zip(polygons, diagram.sites, strict=True)
        if site.state == SiteState.HYSTERESIS
    ]
    axes.add_collection(PolyCollection(torn, **hatching), autolim=False)
    legend: list[Artist] = []
    for phase in diagram.phases:
        is_unknown = diagram.anchors and not phase.anchors
        label = short(phase.name) + (" (like no anchor)" if is_unknown else "")
        legend.append(Patch(facecolor=tints[phase.name], edgecolor=GREY, label=label))
        across = np.interp(phase.centre[0], axes.get_xlim(), (0, 1))
        axes.annotate(
            short(phase.name),
            phase.centre,
            (0, 11),
            textcoords="offset points",
            ha="left" if across < 0.12 else "right" if across > 0.88 else "center",
            fontsize="large",
            bbox={"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0},
            zorder=5,
            parse_math=False,
            in_layout=False,
        )
    return legend
