"""The figures of a phase diagram: its map, and the features that tell its phases apart."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from phaseline.report.figures.diagram_map import (
    cells,
    draw_boundaries,
    draw_diagram,
    phase_colours,
    short,
)
from phaseline.report.figures.plot import Plot, panel_figure
from phaseline.report.text.diagram_answer import SITE_COLUMNS, boundary_name, site_row
from phaseline.result import Result
from phaseline.result.diagram import Diagram, SiteState

_MOST_FEATURES = 6
_MAP_CAPTION = (
    "Each point colours its surroundings by its phase. A boundary crosses each red bracket "
    "somewhere between its ends. Hatching marks hysteresis: runs from different starts end in "
    "different phases."
)


def diagram_plots(result: Result) -> Iterator[Plot]:
    """The map comes first. A split scan has the map of each part."""
    for number, (label, part) in enumerate(result.parts.items(), start=1):
        if part.diagram:
            yield _map(part.diagram, f"diagram-{number}", label)
    if diagram := result.diagram:
        yield _map(diagram, "diagram", "The phases")
        features = _shown_features(diagram)
        if len(diagram.phases) > 1:
            yield _traits(diagram, features)
        yield _feature_maps(diagram, features)


def _map(diagram: Diagram, name: str, title: str) -> Plot:
    figure = Figure(figsize=(8.6, 5.8))
    draw_diagram(figure.add_subplot(), diagram)
    ends = [f"{coupling}_{end}" for end in ("from", "to") for coupling in diagram.couplings]
    rows = [("point", *site_row(site), "", "", "", "") for site in diagram.sites]
    rows += [
        ("crossing", *each.place, boundary_name(line), line.kind, True, *np.ravel(each.bracket))
        for line in diagram.boundaries
        for each in line.crossings
    ]
    columns = ("row", *diagram.couplings, *SITE_COLUMNS, *ends)
    return Plot(name, title, _MAP_CAPTION, figure, columns, rows)


def _shown_features(diagram: Diagram) -> list[str]:
    """Each phase's best, then those that mark the boundaries, and then the rest."""
    ranked = sorted(
        (
            (rank, trait.feature)
            for phase in diagram.phases
            for rank, trait in enumerate(phase.traits)
        ),
        key=lambda each: each[0],
    )
    best = [name for rank, name in ranked if rank == 0]
    names = [*best, *(each.feature for each in diagram.boundaries), *(name for _, name in ranked)]
    return list(dict.fromkeys(names or diagram.sites[0].means))[:_MOST_FEATURES]


def _traits(diagram: Diagram, features: list[str]) -> Plot:
    colours, columns = phase_colours(diagram), min(len(features), 3)
    rows = math.ceil(len(features) / columns)
    figure = Figure(figsize=(8.6, rows * (0.8 + 0.3 * len(colours))))
    caption = (
        "The mean at each point, for the features that tell the phases apart best. "
        "Points on a boundary are hollow, and those with hysteresis are left out."
    )
    header = ("feature", "phase", *diagram.couplings, "mean")
    plot = Plot("phase-features", "What distinguishes each phase", caption, figure, header)
    clear = [site for site in diagram.sites if site.state != SiteState.HYSTERESIS]
    for index, feature in enumerate(features):
        axes = figure.add_subplot(rows, columns, index + 1)
        for level, (phase, colour) in enumerate(colours.items()):
            sites = [site for site in clear if phase in site.phases]
            values = [site.means[feature] for site in sites]
            faces = ["none" if site.is_on_boundary else colour for site in sites]
            heights = level + np.linspace(-0.25, 0.25, len(sites))
            axes.scatter(values, heights, 12, facecolors=faces or "none", edgecolors=colour, lw=0.7)
            plot.rows += [(feature, phase, *site.place, site.means[feature]) for site in sites]
        labels = [short(name) if index % columns == 0 else "" for name in colours]
        axes.set_yticks(range(len(colours)), labels)
        axes.set(xlabel=feature, ylim=(len(colours) - 0.5, -0.5))
        axes.xaxis.set_major_locator(MaxNLocator(3))
    return plot


def _feature_maps(diagram: Diagram, features: list[str]) -> Plot:
    figure, panels = panel_figure(len(features))
    for axes, feature in zip(panels, features, strict=True):
        values = [site.means[feature] for site in diagram.sites]
        shading = PolyCollection(
            cells(axes, diagram), array=values, cmap="YlGnBu", edgecolors="face"
        )
        axes.add_collection(shading, autolim=False)
        draw_boundaries(axes, diagram)
        axes.set_title(feature, fontsize="medium")
        figure.colorbar(shading, ax=axes)
    caption = "The mean at each point, over its starts, with the boundaries."
    names = list(diagram.sites[0].means)
    rows = [(*site.place, *site.means.values()) for site in diagram.sites]
    return Plot(
        "feature-maps",
        "The features over the plane",
        caption,
        figure,
        (*diagram.couplings, *names),
        rows,
    )
