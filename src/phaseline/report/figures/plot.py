"""A figure with its caption and numbers, and the style that all figures share."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator
from numpy.typing import NDArray

from phaseline.report.text.wording import peak_name
from phaseline.result.learning import Response
from phaseline.stats.location import Curve, Location

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A user's `$` is a dollar sign.
    "mathtext.default": "regular",
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "axes.formatter.useoffset": False,
    "axes.titley": 1.0,  # Placing titles automatically measures the axes again.
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.5,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.wspace": 0.05,
    "figure.dpi": 160,
    "pdf.fonttype": 42,
}
RED, GREY = "#c1272d", "#b8b8b8"
DARKS = ("#111111", "#5f7285", "#8a6d3b")
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7a4fa3", "#8c8c00")
MARKERS = "sD^vP<>X"
_LEGEND_CHARACTERS = 100
"""Of one row, counting 8 for each key."""


@dataclass
class Plot:
    name: str
    title: str
    caption: str
    figure: Figure
    columns: tuple[str, ...]
    rows: list[tuple[Any, ...]] = field(default_factory=list)


def draw_curve(
    axes: Axes,
    curve: Curve,
    equilibrated: NDArray[np.bool_],
    label: str,
    colour: str,
    marker: str,
    joined: bool = True,
) -> ErrorbarContainer:
    """Lines join the trusted points. The others are hollow."""
    style: dict[str, Any] = {"color": colour, "marker": marker, "capsize": 2, "elinewidth": 0.8}
    solid, hollow = curve.select(equilibrated), curve.select(~equilibrated)
    drawn = axes.errorbar(
        solid.couplings,
        solid.values,
        solid.errors,
        label=label,
        linestyle="-" if joined else "none",
        **style,
    )
    if len(hollow.couplings):
        style |= {"linestyle": "none", "markerfacecolor": "white", "alpha": 0.55}
        axes.errorbar(hollow.couplings, hollow.values, hollow.errors, **style)
    return drawn


def draw_band(
    axes: Axes, curve: Curve, spans: Sequence[slice], colour: str, label: str = ""
) -> None:
    """A line inside its 1 sigma band, over each of the spans."""
    for index, span in enumerate(spans):
        across, values, errors = curve.couplings[span], curve.values[span], curve.errors[span]
        axes.fill_between(across, values - errors, values + errors, color=colour, alpha=0.25, lw=0)
        axes.plot(across, values, color=colour, label="" if index else label)


def panel_figure(count: int, height: float = 3.1) -> tuple[Figure, list[Axes]]:
    """Two panels in each row."""
    columns, rows = min(count, 2), math.ceil(count / 2)
    figure = Figure(figsize=(8.6, height * rows))
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for axes in panels:
        axes.xaxis.set_major_locator(MaxNLocator(10 // columns, steps=[1, 2, 5, 10]))
    return figure, panels


def add_legend(figure: Figure) -> None:
    """Each label of its panels, once. It lies below them, so that they have the whole width."""
    entries = {
        label: handle
        for axes in figure.axes[::-1]
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        if label
    }
    if entries:
        fitting = _LEGEND_CHARACTERS // (8 + sum(map(len, entries)) // len(entries))
        rows = math.ceil(len(entries) / max(fitting, 1))
        columns = math.ceil(len(entries) / rows)
        labels = sorted(entries, key=lambda label: ":" in label)  # Estimates come last.
        handles = [entries[label] for label in labels]
        figure.legend(handles, labels, loc="outside lower center", ncols=columns)
        figure.set_figheight(figure.get_figheight() + 0.2 * rows)


def power_label(axes: Axes, base: str, power: float) -> None:
    """Label the x axis with a superscript, and a base that stays text."""
    axes.set_xlabel(base.replace("$", r"\$") + f"$^{{{power:.3g}}}$", parse_math=True)


def log_y_axis(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")  # The default needs math text, which is off.
    axes.yaxis.set_minor_locator(NullLocator())


def draw_location(axes: Axes, location: Location, label: str, colour: str, dashes: str) -> Line2D:
    """A vertical line inside its 1 sigma band."""
    axes.axvspan(*location.intervals[0], color=colour, alpha=0.1, linewidth=0, zorder=0)
    return axes.axvline(location.value, color=colour, linestyle=dashes, label=label, zorder=1)


def styled_peaks(order_parameters: Mapping[str, Response]) -> list[tuple[Location, str, str, str]]:
    """Each susceptibility peak, with the label, colour and dashes that it has in every figure."""
    styled = zip(order_parameters.items(), cycle(DARKS), cycle([":", "-."]), strict=False)
    return [
        (signal.peak, peak_name(name), colour, dashes)
        for (name, signal), colour, dashes in styled
        if signal.peak
    ]
