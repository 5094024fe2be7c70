"""A figure with its caption and numbers, and the style that all figures share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import cycle, repeat
from typing import Any, Self, TypeVar

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator
from numpy.typing import NDArray

from phaseline.report.text.wording import peak_name
from phaseline.result.learning import Response
from phaseline.stats.arrays import Array
from phaseline.stats.location import Curve, Location

Item = TypeVar("Item")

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
    "figure.constrained_layout.wspace": 0.05,
    "figure.dpi": 160,
}
RED, GREY = "#c1272d", "#b8b8b8"
DARKS = ("#111111", "#5f7285", "#8a6d3b")
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7a4fa3", "#8c8c00")
MARKERS = "sD^vP<>X"
MOST_ROWS = 30
"""A figure names no more rows than this, and grows no taller for more."""
_MOST_BARS = 200
_LEGEND_CHARACTERS = 100
"""Of one row, counting 8 for each key."""


class Plot:
    """A figure as wide as the page, and the rows of its CSV file."""

    def __init__(self, title: str, caption: str, columns: Sequence[str], height: float) -> None:
        self.title, self.caption, self.columns = title, caption, columns
        self.figure = Figure(figsize=(8.6, height), layout="constrained")
        self.rows: list[tuple[Any, ...]] = []

    def tabulate(self, *columns: Any) -> None:
        """Add rows. A column is an array or a list, or else one value for all the rows."""
        count = next(len(each) for each in columns if isinstance(each, np.ndarray | list))
        cells = [c if isinstance(c, np.ndarray | list) else repeat(c, count) for c in columns]
        self.rows += zip(*cells, strict=True)

    def panels(self, count: int, across: int = 2) -> list[Axes]:
        """Each of their rows has the height that the plot was given."""
        columns, rows = min(count, across), math.ceil(count / across)
        self.figure.set_figheight(self.figure.get_figheight() * rows)
        panels = [self.figure.add_subplot(rows, columns, place + 1) for place in range(count)]
        for axes in panels:
            axes.xaxis.set_major_locator(MaxNLocator(10 // columns, steps=[1, 2, 5, 10]))
        return panels

    def with_legend(self) -> Self:
        """Each label of the panels, once. It lies below them, so that they have the whole width."""
        entries = {
            label: handle
            for axes in self.figure.axes[::-1]
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
            if label
        }
        if entries:
            fitting = _LEGEND_CHARACTERS // (8 + sum(map(len, entries)) // len(entries))
            rows = math.ceil(len(entries) / max(fitting, 1))
            columns = math.ceil(len(entries) / rows)
            labels = sorted(entries, key=lambda label: ":" in label)  # Estimates come last.
            handles = [entries[label] for label in labels]
            self.figure.legend(handles, labels, loc="outside lower center", ncols=columns)
            self.figure.set_figheight(self.figure.get_figheight() + 0.2 * rows)
        return self


def report_style() -> AbstractContextManager[None]:
    """The caller's own settings do not enter a report, and hold again afterwards."""
    return style.context(["default", STYLE])


def styled(
    items: Iterable[Item], colours: Sequence[str] = COLOURS, markers: Sequence[str] = MARKERS
) -> Iterator[tuple[Item, str, str]]:
    """Each with a colour and a marker."""
    return zip(items, cycle(colours), cycle(markers))


def evenly(items: Sequence[Item], most: int) -> Sequence[Item]:
    """Every n-th item, with the least n that leaves no more than `most`."""
    return items[:: math.ceil(len(items) / most) or 1]


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Row 0 is at the top."""
    axes.set_yticks(evenly(range(len(labels)), MOST_ROWS), evenly(labels, MOST_ROWS))
    axes.set_ylim(len(labels) - 0.4, -0.6)


def title_panel(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", fontsize=9)


def with_gaps(values: Array, spans: Sequence[slice]) -> Array:
    """The spans with NaN between them, where a line breaks. One line is quicker than many."""
    return np.concatenate([np.append(values[span], np.nan) for span in spans])[:-1]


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
    look = {"color": colour, "marker": marker, "capsize": 2}
    solid, hollow = curve.select(equilibrated), curve.select(~equilibrated)
    drawn = draw_points(axes, solid, label=label, linestyle="-" if joined else "none", **look)
    if len(hollow.couplings):
        draw_points(axes, hollow, linestyle="none", markerfacecolor="white", alpha=0.55, **look)
    return drawn


def draw_points(axes: Axes, curve: Curve, **look: Any) -> ErrorbarContainer:
    """Of very many points, only every n-th has its error bar."""
    step = math.ceil(len(curve.values) / _MOST_BARS) or 1
    columns = curve.couplings, curve.values, curve.errors
    return axes.errorbar(*columns, errorevery=step, elinewidth=0.8, **look)


def draw_band(
    axes: Axes, curve: Curve, spans: Sequence[slice], colour: str, label: str = ""
) -> None:
    """A line inside its 1 sigma band, over each of the spans."""
    if spans:
        columns = curve.couplings, curve.values, curve.errors
        across, values, errors = (with_gaps(each, spans) for each in columns)
        axes.fill_between(across, values - errors, values + errors, color=colour, alpha=0.25, lw=0)
        axes.plot(across, values, color=colour, label=label)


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
    return [
        (signal.peak, peak_name(name), colour, dashes)
        for (name, signal), colour, dashes in styled(order_parameters.items(), DARKS, [":", "-."])
        if signal.peak
    ]
