"""The CNN paper's Figs. 2, 4, 5 and 6, with a series for each part of a scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from phaseline.report.figures.cnn_probes import WINDOW, principal_components, shared_window
from phaseline.report.figures.plot import (
    COLOURS,
    DARKS,
    MARKERS,
    RED,
    Plot,
    draw_curve,
    evenly,
    styled,
)
from phaseline.result import Result
from phaseline.result.cnn import CnnReading
from phaseline.scan import Value
from phaseline.stats.location import Curve, Location

_IMAGES_DRAWN = 1200
_PANELS_ACROSS = 4
_PARTS_DRAWN = 12
_ZOOM = 0.02
_FEWEST_IN_HISTOGRAM = 5
_BINS = 12


@dataclass(frozen=True)
class Series:
    """What the network read in one part of a scan."""

    label: str
    crossing: Location | None
    cnn: CnnReading
    colour: str
    marker: str

    @property
    def drawn(self) -> Sequence[int]:
        """The images that a scatter plot shows."""
        return evenly(range(len(self.cnn.readings.output)), _IMAGES_DRAWN)


def series_by_size(result: Result) -> dict[Value | None, list[Series]]:
    """Each size has its own network, and so its own figures."""
    sizes: dict[Value | None, list[Series]] = {}
    parts = evenly(list((result.parts or {"this scan": result}).items()), _PARTS_DRAWN)
    for (label, part), colour, marker in styled(parts, [DARKS[0], RED, *COLOURS], "o" + MARKERS):
        for size in part.sizes:
            for found in size.detectors.values():
                if found.cnn:
                    series = Series(label, found.crossing, found.cnn, colour, marker)
                    sizes.setdefault(size.size, []).append(series)
    return sizes


def snapshots(result: Result, series: Sequence[Series]) -> Plot | None:
    shown = {each.label: each.cnn.snapshot for each in series if each.cnn.snapshot}
    if not shown:
        return None
    coupling = result.coupling
    plot = Plot(
        "Binarised images at the transition",
        f"The image of median |M| in the settled run nearest to {coupling}*. At a jump, that run "
        "is in one of the two phases. After the CNN paper's Fig. 2.",
        ("series", "coupling", "row", "sites"),
        height=2.4,
    )
    panels = plot.panels(len(shown), _PANELS_ACROSS)
    for axes, (label, snapshot) in zip(panels, shown.items(), strict=True):
        axes.imshow(snapshot.image, cmap="binary", vmin=0, vmax=1, interpolation="none")
        axes.set(xticks=[], yticks=[])
        axes.set_title(f"{label}, {coupling} = {snapshot.coupling:.5g}", fontsize=9)
        lines = (" ".join(map(str, sites)) for sites in snapshot.image.tolist())
        plot.rows += [(label, snapshot.coupling, *line) for line in enumerate(lines)]
    return plot


def outputs(result: Result, series: Sequence[Series]) -> Plot:
    coupling = result.coupling
    exact = [each.cnn.exact_coupling for each in series]
    found = [each.crossing.value if each.crossing else None for each in series]
    origins, name = (exact, f"exact {coupling}c") if all(exact) else (found, f"{coupling}*")
    is_reduced = all(origins)
    plot = Plot(
        "Predicted against true temperature",
        "The network's mean output, over the whole scan and near the transition. The dashed line "
        "is its output at Ising's transition. Hollow points have not settled, and enter no "
        "estimate. After the CNN paper's Fig. 4.",
        ("series", "coupling", "drawn_coupling", "output", "error", "trusted"),
        height=3.9,
    )
    panels = plot.figure.subplots(1, 1 + is_reduced, squeeze=False)[0]
    for each, origin in zip(series, origins, strict=True):
        output, equilibrated = each.cnn.output, each.cnn.equilibrated
        across = output.couplings / origin - 1 if origin and is_reduced else output.couplings
        curve = Curve(across, output.values, output.errors)
        for axes, shown in zip(panels, [np.isfinite(across), abs(across) <= _ZOOM], strict=False):
            style = each.label, each.colour, each.marker
            draw_curve(axes, curve.select(shown), equilibrated[shown], *style)
        columns = output.couplings, across, output.values, output.errors, equilibrated
        plot.tabulate(each.label, *columns)
    for axes in panels:
        _mark_critical(axes, series)
        axes.set_xlabel(f"{coupling} / {name} - 1" if is_reduced else coupling)
        if is_reduced:
            axes.axvline(0, color="0.75", linewidth=0.6, zorder=0)
    panels[0].set_ylabel("mean output")
    _legend(plot.figure, series)
    return plot


def dependence(result: Result, series: Sequence[Series]) -> Plot:
    centre, inside = shared_window([each.cnn for each in series])
    plot = Plot(
        "The output against E and M",
        "Each dot is a binarised image. The last panel holds those with "
        f"E = {centre[0]:.3f} ± {WINDOW[0]} and |M| = {centre[1]:.2f} ± {WINDOW[1]}, the window "
        "near the transition that the series share best. If E and M decided the output, its "
        "histograms would agree. After the CNN paper's Fig. 5.",
        ("series", "E", "M", "output", "in_window"),
        height=6.4,
    )
    panels = plot.figure.subplot_mosaic("EM;HH", height_ratios=[3, 2])
    heights = [each.cnn.readings.output for each in series]
    _scatter([panels["E"], panels["M"]], series, heights, "output")
    selected = [output[chosen] for output, chosen in zip(heights, inside, strict=True)]
    bins = np.histogram_bin_edges(np.concatenate(selected), _BINS).tolist()
    for each, values, chosen in zip(series, selected, inside, strict=True):
        if len(values) >= _FEWEST_IN_HISTOGRAM:
            label = f"{each.label}: {len(values)} images"
            panels["H"].hist(
                values, bins, density=True, histtype="step", color=each.colour, label=label
            )
        read, listed = each.cnn.readings, chosen.copy()
        listed[each.drawn] = True
        columns = read.energy, read.magnetisation, read.output, chosen
        plot.tabulate(each.label, *(column[listed] for column in columns))
    panels["H"].set(xlabel="output at fixed E and |M|", ylabel="density")
    if panels["H"].patches:
        panels["H"].legend(fontsize=8)
    for name in "EM":
        _mark_critical(panels[name], series)
    _legend(plot.figure, series)
    return plot


def components(result: Result, series: Sequence[Series]) -> Plot:
    scores, shares = principal_components([each.cnn.readings.hidden for each in series])
    names = [f"component {number}" for number in range(1, len(shares) + 1)]
    plot = Plot(
        "Principal components of the last hidden layer",
        "The components are those of all series together, and each is labelled with its share "
        "of the variance. After the CNN paper's Fig. 6.",
        ("series", "E", "M", *names),
        height=0.4 + 2.3 * len(shares),
    )
    rows = plot.figure.subplots(len(shares), 2, sharex="col", sharey="row", squeeze=False)
    for index, panels in enumerate(rows):
        name = f"{names[index]} ({shares[index]:.1%})"
        _scatter(panels, series, [each[:, index] for each in scores], name)
        for axes in panels:
            axes.label_outer()
    for each, values in zip(series, scores, strict=True):
        read = each.cnn.readings
        table = np.column_stack([read.energy, read.magnetisation, values])[each.drawn]
        plot.tabulate(each.label, *table.T)
    _legend(plot.figure, series)
    return plot


def _scatter(
    panels: Sequence[Axes], series: Sequence[Series], heights: Sequence[NDArray[Any]], name: str
) -> None:
    """Against E in the first panel, and against M in the second."""
    for each, values in zip(series, heights, strict=True):
        read = each.cnn.readings
        style: dict[str, Any] = {"markersize": 2.5, "markeredgewidth": 0, "rasterized": True}
        for axes, across in zip(panels, [read.energy, read.magnetisation], strict=True):
            axes.plot(across[each.drawn], values[each.drawn], ".", color=each.colour, **style)
    panels[0].set(xlabel="E", ylabel=name)
    panels[1].set(xlabel="M")


def _mark_critical(axes: Axes, series: Sequence[Series]) -> None:
    level = series[0].cnn.critical_output.value
    axes.axhline(level, color="0.4", linewidth=0.7, linestyle="--", zorder=0)


def _legend(figure: Figure, series: Sequence[Series]) -> None:
    keys = [
        Line2D([], [], color=each.colour, marker=each.marker, label=each.label) for each in series
    ]
    figure.legend(handles=keys, loc="outside right upper")
