"""The figures of a phase diagram: its map, and the features that tell its phases apart."""

from __future__ import annotations

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from phaseline.report.figures.diagram_map import (
    cells,
    draw_boundaries,
    draw_diagram,
    frame_plane,
    phase_colours,
    short,
)
from phaseline.report.figures.plot import Plot, name_rows
from phaseline.report.text.diagram_answer import SITE_COLUMNS, boundary_name, site_row
from phaseline.result import Result
from phaseline.result.diagram import Diagram, SiteState

_MOST_FEATURES = 6


def phase_map(result: Result, diagram: Diagram) -> Plot:
    ends = [f"{coupling}_{end}" for end in ("from", "to") for coupling in diagram.couplings]
    plot = Plot(
        "The phases",
        "Each point colours its surroundings by its phase. A boundary crosses each red bracket "
        "somewhere between its ends. Hatching marks hysteresis: runs from different starts end in "
        "different phases.",
        ("row", *diagram.couplings, *SITE_COLUMNS, *ends),
        height=5.8,
    )
    draw_diagram(plot.figure.add_subplot(), diagram)
    plot.rows += [("point", *site_row(site), "", "", "", "") for site in diagram.sites]
    plot.rows += [
        ("crossing", *each.place, boundary_name(line), line.kind, True, *np.ravel(each.bracket))
        for line in diagram.boundaries
        for each in line.crossings
    ]
    return plot


def _shown_features(diagram: Diagram) -> list[str]:
    """Each phase's best, then those that mark the boundaries, and then the rest."""
    pairs = [(n, trait.feature) for phase in diagram.phases for n, trait in enumerate(phase.traits)]
    ranked = sorted(pairs, key=lambda each: each[0])
    best = [name for rank, name in ranked if rank == 0]
    names = [*best, *(each.feature for each in diagram.boundaries), *(name for _, name in ranked)]
    return list(dict.fromkeys(names or diagram.sites[0].means))[:_MOST_FEATURES]


def traits(result: Result, diagram: Diagram) -> Plot | None:
    if len(diagram.phases) < 2:
        return None
    features, colours = _shown_features(diagram), phase_colours(diagram)
    plot = Plot(
        "What distinguishes each phase",
        "The mean at each point, for the features that tell the phases apart best. "
        "Points on a boundary are hollow, and those with hysteresis are left out.",
        ("feature", "phase", *diagram.couplings, "mean"),
        height=0.8 + 0.3 * len(colours),
    )
    clear = [site for site in diagram.sites if site.state != SiteState.HYSTERESIS]
    for feature, axes in zip(features, plot.panels(len(features), across=3), strict=True):
        for level, (phase, colour) in enumerate(colours.items()):
            sites = [site for site in clear if phase in site.phases]
            values = [site.means[feature] for site in sites]
            faces = ["none" if site.is_on_boundary else colour for site in sites]
            heights = level + np.linspace(-0.25, 0.25, len(sites))
            axes.scatter(values, heights, 12, facecolors=faces or "none", edgecolors=colour, lw=0.7)
            plot.rows += [(feature, phase, *site.place, site.means[feature]) for site in sites]
        name_rows(axes, list(map(short, colours)))
        axes.tick_params(labelleft=features.index(feature) % 3 == 0)
        axes.set_xlabel(feature)
        axes.xaxis.set_major_locator(MaxNLocator(3))
    return plot


def feature_maps(result: Result, diagram: Diagram) -> Plot:
    plot = Plot(
        "The features over the plane",
        "The mean at each point, over its starts, with the boundaries.",
        (*diagram.couplings, *diagram.sites[0].means),
        height=3.1,
    )
    plot.rows += [(*site.place, *site.means.values()) for site in diagram.sites]
    features, (polygons, corners) = _shown_features(diagram), cells(diagram)
    for axes, feature in zip(plot.panels(len(features)), features, strict=True):
        values = [site.means[feature] for site in diagram.sites]
        shading = PolyCollection(polygons, array=values, cmap="YlGnBu", edgecolors="face")
        frame_plane(axes, diagram, corners)
        axes.add_collection(shading, autolim=False)
        draw_boundaries(axes, diagram)
        axes.set_title(feature, fontsize="medium")
        plot.figure.colorbar(shading, ax=axes)
    return plot
