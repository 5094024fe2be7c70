"""Figures of the paper's estimates: its Figs. 2, 3 and 5, and a comparison of sizes and parts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from phaseline.curves import unbroken
from phaseline.detectors import LOGISTIC
from phaseline.report.figures.plot import (
    COLOURS,
    DARKS,
    MARKERS,
    RED,
    Plot,
    add_legend,
    draw_band,
    draw_curve,
    draw_location,
    styled_peaks,
)
from phaseline.report.text.wording import labelled_sizes, location_text, peak_name, size_label
from phaseline.result import Result, SizeResult
from phaseline.result.learning import Response
from phaseline.result.verdict import Outcome
from phaseline.stats.location import Curve, Location


def estimate_plots(result: Result, size: SizeResult) -> Iterator[Plot]:
    passed = {name: found.response for name, found in size.detectors.items() if found.response}
    featured = sorted(
        passed, key=lambda name: (name != LOGISTIC, not size.detectors[name].in_median)
    )
    shown = {name: passed[name] for name in featured[:1]}
    if shown or size.order_parameters:
        yield _means(result, size, shown)
        yield _susceptibilities(result, size, shown)
    if passed:
        yield _all_detectors(result, size, passed)


def comparison_plot(result: Result) -> Plot | None:
    if len(sizes := labelled_sizes(result)) < 2:
        return None
    plot = Plot(
        "comparison",
        "The estimates side by side",
        "The medians over detectors, and the peaks of the order parameters' susceptibilities, "
        "with their 1 sigma intervals.",
        Figure(figsize=(8.6, 1.4 + 0.55 * len(sizes))),
        ("scan", "estimate", "value", "low", "high"),
    )
    series = {
        "median crossing": [size.median_crossing for _, size in sizes],
        "median peak": [size.median_peak for _, size in sizes],
    }
    for name in result.order_parameters:
        series[peak_name(name)] = [size.order_parameters[name].peak for _, size in sizes]
    axes = plot.figure.subplots()
    styles = zip(cycle([RED, COLOURS[0], *DARKS]), cycle("o" + MARKERS), strict=False)
    styled = [(*each, *next(styles)) for each in series.items()]
    shown = [each for each in styled if any(each[1])]
    for index, (name, locations, colour, marker) in enumerate(shown):
        found = {row: location for row, location in enumerate(locations) if location}
        numbers = [(location.value, *location.intervals[0]) for location in found.values()]
        values, lows, highs = np.reshape(numbers, (-1, 3)).T
        heights = np.array(list(found)) + 0.6 * ((index + 0.5) / len(shown) - 0.5)
        axes.hlines(heights, lows, highs, color=colour)
        axes.plot(values, heights, marker, color=colour, label=name)
        plot.rows += [
            (sizes[row][0], name, *each) for row, each in zip(found, numbers, strict=True)
        ]
    axes.set_yticks(range(len(sizes)), [label for label, _ in sizes])
    axes.set(xlabel=result.coupling, ylim=(len(sizes) - 0.5, -0.5))
    add_legend(plot.figure)
    return plot if shown else None


def parts_plot(result: Result) -> Plot | None:
    """The answers of a split scan."""
    found = [
        (row, label, finding)
        for row, (label, part) in enumerate(result.parts.items())
        for finding in part.transitions
    ]
    if not found:
        return None
    plot = Plot(
        "parts",
        "The answers side by side",
        "Each part's transitions, with their errors or intervals. Filled symbols are extrapolated "
        "to infinite size. Hollow ones are only possible transitions, at a simulated size.",
        Figure(figsize=(8.6, 0.8 + 0.3 * len(result.parts))),
        ("part", "kind", "value", "error"),
    )
    axes = plot.figure.subplots()
    for row, label, finding in found:
        value, error = finding.position.value, finding.position.error
        face = RED if finding.kind == Outcome.TRANSITION else "white"
        axes.errorbar(value, row, xerr=error, fmt="o", color=RED, mfc=face, capsize=3)
        plot.rows.append((label, finding.kind, value, error))
    axes.set_yticks(range(len(result.parts)), list(result.parts))
    axes.set(xlabel=result.coupling, ylim=(len(result.parts) - 0.5, -0.5))
    return plot


class _ScanPlot:
    """Curves and vertical lines against the coupling. What is drawn is also tabulated."""

    def __init__(self, result: Result, size: SizeResult, quantity: str) -> None:
        self.size = size
        self.figure = Figure(figsize=(8.6, 4.0))
        self.axes = self.figure.subplots()
        self.axes.set(xlabel=result.coupling, ylabel=quantity)
        self.axes.set_title(size_label(result, size), loc="left", fontsize=10)
        self.rows: list[tuple[object, ...]] = []
        self.curves: list[Any] = []
        self.lines: list[Any] = []
        self.is_reweighted = False

    def curve(
        self,
        curve: Curve,
        style: tuple[str, str, str],
        reweighted: Sequence[Curve] = (),
        floor: float | None = None,
    ) -> None:
        """`style` is a label, a colour and a marker. With a `floor`, it is rescaled to [0, 1]."""
        (label, colour, _), equilibrated = style, self.size.equilibrated
        top = max(each.values.max() for each in [curve, *reweighted])
        shift, span = (0.0, 1.0) if floor is None else (floor, top - floor or 1.0)
        for each in [curve, *reweighted]:
            drawn = Curve(each.couplings, (each.values - shift) / span, each.errors / span)
            if each is curve:
                self.curves.append(
                    draw_curve(self.axes, drawn, equilibrated, *style, not reweighted)
                )
                name, flags = label, equilibrated
            else:
                draw_band(
                    self.axes,
                    drawn,
                    unbroken(
                        each.couplings,
                        np.array([p.coupling for p in self.size.points])[equilibrated],
                    ),
                    colour,
                )
                name, flags = f"{label}, reweighted", np.ones(len(each.values), dtype=np.bool_)
                self.is_reweighted = True
            columns = each.couplings, each.values, each.errors, drawn.values, drawn.errors, flags
            self.rows += [(name, *row, None, None) for row in zip(*columns, strict=True)]

    def mean(
        self, signal: Response, style: tuple[str, str, str], floor: float | None = None
    ) -> None:
        self.curve(signal.mean, style, [band.mean for band in signal.bands], floor)

    def susceptibility(self, signal: Response, style: tuple[str, str, str]) -> None:
        self.curve(signal.susceptibility, style, [band.susceptibility for band in signal.bands], 0)

    def line(self, location: Location | None, label: str, colour: str, dashes: str = "--") -> None:
        if location:
            text = label + (":\n" if location.jump else ": ") + location_text(location)
            self.lines.append(draw_location(self.axes, location, text, colour, dashes))
            self.rows.append((label, location.value, *[None] * 5, *location.intervals[0]))

    def order_parameter_peaks(self) -> None:
        for styled in styled_peaks(self.size.order_parameters):
            self.line(*styled)

    def finish(self, name: str, title: str, caption: str) -> Plot:
        # All of [0, 1], and error bars unless they would squash it.
        self.axes.set_ylim(*np.clip(self.axes.get_ylim(), (-0.3, 1.05), (-0.05, 1.6)))
        self.figure.legend(handles=self.curves + self.lines, loc="outside right center")
        if self.is_reweighted:
            caption += " The curves are reweighted, with 1 sigma bands."
        if not self.size.equilibrated.all():
            caption += " Hollow points have not settled, and enter no estimate."
        columns = "series coupling value error drawn_value drawn_error trusted low high"
        return Plot(name, title, caption, self.figure, tuple(columns.split()), self.rows)


def _means(result: Result, size: SizeResult, shown: dict[str, Response]) -> Plot:
    plot = _ScanPlot(result, size, "probability, or rescaled mean" if shown else "rescaled mean")
    plot.axes.axhline(0.5, color="0.75", linewidth=0.6, zorder=0)
    for name, signal in shown.items():
        plot.mean(signal, (name, RED, "o"))
        plot.line(size.detectors[name].crossing, "crossing", RED)
    plot.order_parameter_peaks()
    for (name, signal), colour, marker in _styled_order_parameters(size):
        plot.mean(signal, (f"mean of {name}", colour, marker), signal.mean.values.min())
    return plot.finish(
        "probability",
        "Mean probability and order parameters" if shown else "Order parameters",
        ("Red is the mean probability of the low end's phase, and its crossing. " if shown else "")
        + "Order parameters are shifted and rescaled to [0, 1]. Dark lines mark the peaks of the "
        "susceptibilities, inside their 1 sigma bands. After the paper's Fig. 2.",
    )


def _susceptibilities(result: Result, size: SizeResult, shown: dict[str, Response]) -> Plot:
    plot = _ScanPlot(result, size, "susceptibility / its maximum")
    for name, signal in shown.items():
        plot.susceptibility(signal, (name, RED, "o"))
        plot.line(signal.peak, "peak", RED)
    plot.order_parameter_peaks()
    for (name, signal), colour, marker in _styled_order_parameters(size):
        plot.susceptibility(signal, (f"variance of {name}", colour, marker))
    is_jump = any(
        signal.peak and signal.peak.jump
        for signal in [*shown.values(), *size.order_parameters.values()]
    )
    jump = " Where the mean jumps, the peak lies unseen between two points." if is_jump else ""
    return plot.finish(
        "susceptibility",
        "Susceptibilities",
        f"The variances of {'the probability and of ' if shown else ''}the order parameters, each "
        "divided by its maximum. Vertical lines mark the peaks, inside their 1 sigma bands. "
        f"After the paper's Fig. 3.{jump}",
    )


def _all_detectors(result: Result, size: SizeResult, passed: dict[str, Response]) -> Plot:
    plot = _ScanPlot(result, size, "mean probability")
    plot.axes.axhline(0.5, color="0.75", linewidth=0.6, zorder=0)
    plot.figure.set_figheight(max(4.0, 1.4 + 0.22 * len(passed)))
    for name, colour, marker in zip(size.detectors, cycle(COLOURS), cycle(MARKERS), strict=False):
        if name in passed:
            plot.curve(passed[name].mean, (name, colour, marker))
    plot.line(size.median_crossing, "median", RED)
    plot.order_parameter_peaks()
    return plot.finish(
        "detectors",
        "All detectors",
        "The mean probability from each detector that passed validation. The red line is the "
        "median crossing, without the decision tree, and its band is the envelope of the "
        "detectors' 1 sigma intervals. After the paper's Fig. 5.",
    )


def _styled_order_parameters(size: SizeResult) -> Iterator[tuple[tuple[str, Response], str, str]]:
    return zip(size.order_parameters.items(), cycle(DARKS), cycle(MARKERS), strict=False)
