"""A figure with its caption and numbers, and the style that all figures share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from phaseline.analysis.result import Signal
from phaseline.stats.location import Curve, Location

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A user's `$` is a dollar sign.
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "axes.formatter.useoffset": False,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.5,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 160,
    "pdf.fonttype": 42,
}
RED, GREY = "#c1272d", "#b8b8b8"
DARKS = ("#111111", "#5f7285", "#8a6d3b")
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7a4fa3", "#8c8c00")
MARKERS = "sD^vP<>X"


@dataclass
class Plot:
    name: str
    title: str
    caption: str
    figure: Figure
    columns: tuple[str, ...]
    rows: list[tuple[Any, ...]] = field(default_factory=list)


def draw_curve(
    axes: Axes, curve: Curve, trusted: NDArray[np.bool_], label: str, colour: str, marker: str
) -> ErrorbarContainer:
    """Lines join the trusted points. The others are hollow."""
    style: dict[str, Any] = {"color": colour, "marker": marker, "capsize": 2, "elinewidth": 0.8}
    solid, hollow = curve.select(trusted), curve.select(~trusted)
    drawn = axes.errorbar(solid.couplings, solid.values, solid.errors, label=label, **style)
    if len(hollow.couplings):
        style |= {"linestyle": "none", "markerfacecolor": "white", "alpha": 0.55}
        axes.errorbar(hollow.couplings, hollow.values, hollow.errors, **style)
    return drawn


def draw_location(axes: Axes, location: Location, label: str, colour: str, dashes: str) -> Line2D:
    """A vertical line inside its 1 sigma band."""
    axes.axvspan(*location.intervals[0], color=colour, alpha=0.1, linewidth=0, zorder=0)
    return axes.axvline(location.value, color=colour, linestyle=dashes, label=label, zorder=1)


def styled_peaks(order_parameters: Mapping[str, Signal]) -> list[tuple[Location, str, str, str]]:
    """Each susceptibility peak, with the label, colour and dashes that it has in every figure."""
    styled = zip(order_parameters.items(), cycle(DARKS), cycle([":", "-."]), strict=False)
    return [
        (signal.peak, f"peak of {name}", colour, dashes)
        for (name, signal), colour, dashes in styled
        if signal.peak
    ]
