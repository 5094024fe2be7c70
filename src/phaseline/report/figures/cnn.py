"""The CNN paper's Figs. 2, 4, 5 and 6, with a series for each part of a scan."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from phaseline.report.figures.cnn_probes import WINDOW, principal_components, shared_window
from phaseline.report.figures.plot import COLOURS, DARKS, MARKERS, RED, Plot, draw_curve
from phaseline.result import Result
from phaseline.result.cnn import CnnReading
from phaseline.scan import Value
from phaseline.stats.location import Curve, Location

_IMAGES_DRAWN = 1200
_PANELS_ACROSS = 4
_ZOOM = 0.02
_FEWEST_IN_HISTOGRAM = 5
_BINS = 12


@dataclass(frozen=True)
class _Series:
    label: str
    crossing: Location | None
    cnn: CnnReading
    colour: str = ""
    marker: str = ""

    @property
    def drawn(self) -> slice:
        """The images that a scatter plot shows."""
        return slice(None, None, math.ceil(len(self.cnn.readings.output) / _IMAGES_DRAWN))


def cnn_plots(result: Result) -> Iterator[Plot]:
    """A set for each size, because each size has its own network."""
    sizes = _series_by_size(result)
    for size, series in sizes.items():
        plots = [_outputs(series, result.coupling), _dependence(series), _components(series)]
        if any(each.cnn.snapshot for each in series):
            plots.insert(0, _snapshots(series, result.coupling))
        for plot in plots:
            name = f"{plot.name}_{size}" if len(sizes) > 1 else plot.name
            yield replace(plot, name=name, title=f"{plot.title}, at size {size}")


def _series_by_size(result: Result) -> dict[Value | None, list[_Series]]:
    sizes: dict[Value | None, list[_Series]] = {}
    parts = (result.parts or {"this scan": result}).items()
    styles = zip(cycle([DARKS[0], RED, *COLOURS]), cycle("o" + MARKERS), strict=False)
    for (label, part), style in zip(parts, styles, strict=False):
        for size in part.sizes:
            for found in size.detectors.values():
                if found.cnn:
                    series = _Series(label, found.crossing, found.cnn, *style)
                    sizes.setdefault(size.size, []).append(series)
    return sizes


def _snapshots(series: Sequence[_Series], coupling: str) -> Plot:
    shown = {each.label: each.cnn.snapshot for each in series if each.cnn.snapshot}
    rows = math.ceil(len(shown) / _PANELS_ACROSS)
    plot = Plot(
        "cnn-images",
        "Binarised images at the transition",
        f"The image of median |M| in the settled run nearest to {coupling}*. At a jump, that run "
        "is in one of the two phases. After the CNN paper's Fig. 2.",
        Figure(figsize=(8.6, 2.4 * rows)),
        ("series", "coupling", "row", "sites"),
    )
    for place, (label, snapshot) in enumerate(shown.items(), start=1):
        axes = plot.figure.add_subplot(rows, min(len(shown), _PANELS_ACROSS), place)
        axes.imshow(snapshot.image, cmap="binary", vmin=0, vmax=1, interpolation="none")
        axes.set(xticks=[], yticks=[])
        axes.set_title(f"{label}, {coupling} = {snapshot.coupling:.5g}", fontsize=9)
        lines = (" ".join(map(str, sites)) for sites in snapshot.image.tolist())
        plot.rows += [(label, snapshot.coupling, *line) for line in enumerate(lines)]
    return plot


def _outputs(series: Sequence[_Series], coupling: str) -> Plot:
    exact = [each.cnn.exact_coupling for each in series]
    found = [each.crossing.value if each.crossing else None for each in series]
    origins, name = (exact, f"exact {coupling}c") if all(exact) else (found, f"{coupling}*")
    is_reduced = all(origins)
    plot = Plot(
        "cnn-output",
        "Predicted against true temperature",
        "The network's mean output, over the whole scan and near the transition. The dashed line "
        "is its output at Ising's transition. Hollow points have not settled, and enter no "
        "estimate. After the CNN paper's Fig. 4.",
        Figure(figsize=(8.6, 3.9)),
        ("series", "coupling", "drawn_coupling", "output", "error", "trusted"),
    )
    panels = plot.figure.subplots(1, 1 + is_reduced, squeeze=False)[0]
    for each, origin in zip(series, origins, strict=True):
        output, equilibrated = each.cnn.output, each.cnn.equilibrated
        across = output.couplings / origin - 1 if origin and is_reduced else output.couplings
        curve = Curve(across, output.values, output.errors)
        for axes, shown in zip(panels, [np.isfinite(across), abs(across) <= _ZOOM], strict=False):
            style = each.label, each.colour, each.marker
            draw_curve(axes, curve.select(shown), equilibrated[shown], *style)
        table = zip(
            output.couplings, across, output.values, output.errors, equilibrated, strict=True
        )
        plot.rows += [(each.label, *row) for row in table]
    for axes in panels:
        _mark_critical(axes, series)
        axes.set_xlabel(f"{coupling} / {name} - 1" if is_reduced else coupling)
        if is_reduced:
            axes.axvline(0, color="0.75", linewidth=0.6, zorder=0)
    panels[0].set_ylabel("mean output")
    _legend(plot.figure, series)
    return plot


def _dependence(series: Sequence[_Series]) -> Plot:
    centre, inside = shared_window([each.cnn for each in series])
    plot = Plot(
        "cnn-dependence",
        "The output against E and M",
        "Each dot is a binarised image. The last panel holds those with "
        f"E = {centre[0]:.3f} ± {WINDOW[0]} and |M| = {centre[1]:.2f} ± {WINDOW[1]}, the window "
        "near the transition that the series share best. If E and M decided the output, its "
        "histograms would agree. After the CNN paper's Fig. 5.",
        Figure(figsize=(8.6, 6.4)),
        ("series", "E", "M", "output", "in_window"),
    )
    panels = plot.figure.subplot_mosaic("EM;HH", height_ratios=[3, 2])
    outputs = [each.cnn.readings.output for each in series]
    _scatter([panels["E"], panels["M"]], series, outputs, "output")
    selected = [output[chosen] for output, chosen in zip(outputs, inside, strict=True)]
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
        table = zip(*(column[listed] for column in columns), strict=True)
        plot.rows += [(each.label, *row) for row in table]
    panels["H"].set(xlabel="output at fixed E and |M|", ylabel="density")
    if panels["H"].patches:
        panels["H"].legend(fontsize=8)
    for name in "EM":
        _mark_critical(panels[name], series)
    _legend(plot.figure, series)
    return plot


def _components(series: Sequence[_Series]) -> Plot:
    scores, shares = principal_components([each.cnn.readings.hidden for each in series])
    names = [f"component {number}" for number in range(1, len(shares) + 1)]
    plot = Plot(
        "cnn-components",
        "Principal components of the last hidden layer",
        "The components are those of all series together, and each is labelled with its share "
        "of the variance. After the CNN paper's Fig. 6.",
        Figure(figsize=(8.6, 0.4 + 2.3 * len(shares))),
        ("series", "E", "M", *names),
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
        plot.rows += [(each.label, *row) for row in table.tolist()]
    _legend(plot.figure, series)
    return plot


def _scatter(
    panels: Sequence[Axes], series: Sequence[_Series], heights: Sequence[NDArray[Any]], name: str
) -> None:
    """Against E in the first panel, and against M in the second."""
    for each, values in zip(series, heights, strict=True):
        read = each.cnn.readings
        style: dict[str, Any] = {"markersize": 2.5, "markeredgewidth": 0, "rasterized": True}
        for axes, across in zip(panels, [read.energy, read.magnetisation], strict=True):
            axes.plot(across[each.drawn], values[each.drawn], ".", color=each.colour, **style)
    panels[0].set(xlabel="E", ylabel=name)
    panels[1].set(xlabel="M")


def _mark_critical(axes: Axes, series: Sequence[_Series]) -> None:
    level = series[0].cnn.critical_output.value
    axes.axhline(level, color="0.4", linewidth=0.7, linestyle="--", zorder=0)


def _legend(figure: Figure, series: Sequence[_Series]) -> None:
    keys = [
        Line2D([], [], color=each.colour, marker=each.marker, label=each.label) for each in series
    ]
    figure.legend(handles=keys, loc="outside right upper")
