"""Figures of the paper's estimates at one size: its Figs. 2, 3 and 5."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from phaseline.curves import unbroken
from phaseline.detectors import LOGISTIC
from phaseline.report.figures.plot import (
    DARKS,
    RED,
    Plot,
    draw_band,
    draw_curve,
    draw_location,
    styled,
    styled_peaks,
)
from phaseline.report.text.wording import location_text
from phaseline.result import Result, SizeResult
from phaseline.result.learning import Response
from phaseline.stats.location import Curve, Location

_COLUMNS = "series coupling value error drawn_value drawn_error trusted low high"


class _ScanPlot(Plot):
    """Curves and vertical lines against the coupling. What is drawn is also tabulated."""

    def __init__(self, size: SizeResult, title: str, caption: str, **labels: str) -> None:
        super().__init__(title, caption, _COLUMNS.split(), height=4.0)
        self.equilibrated = size.equilibrated
        self.axes = self.figure.add_subplot(**labels)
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
        (label, colour, _), flags = style, self.equilibrated
        simulated = curve.couplings[flags]
        top = max(each.values.max() for each in [curve, *reweighted])
        shift, span = (0.0, 1.0) if floor is None else (floor, top - floor or 1.0)
        for each in [curve, *reweighted]:
            drawn = Curve(each.couplings, (each.values - shift) / span, each.errors / span)
            numbers = each.couplings, each.values, each.errors, drawn.values, drawn.errors
            if each is curve:
                self.curves.append(draw_curve(self.axes, drawn, flags, *style, not reweighted))
                self.tabulate(label, *numbers, flags, None, None)
            else:
                draw_band(self.axes, drawn, unbroken(each.couplings, simulated), colour)
                self.tabulate(f"{label}, reweighted", *numbers, True, None, None)
                self.is_reweighted = True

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

    def finished(self, size: SizeResult) -> Plot:
        for peak in styled_peaks(size.order_parameters):
            self.line(*peak)
        # All of [0, 1], and error bars unless they would squash it.
        self.axes.set_ylim(*np.clip(self.axes.get_ylim(), (-0.3, 1.05), (-0.05, 1.6)))
        self.figure.legend(handles=self.curves + self.lines, loc="outside right center")
        if self.is_reweighted:
            self.caption += " The curves are reweighted, with 1 sigma bands."
        if not self.equilibrated.all():
            self.caption += " Hollow points have not settled, and enter no estimate."
        return self


def means(result: Result, size: SizeResult) -> Plot | None:
    if not ((shown := _featured(size)) or size.order_parameters):
        return None
    plot = _ScanPlot(
        size,
        "Mean probability and order parameters" if shown else "Order parameters",
        ("Red is the mean probability of the low end's phase, and its crossing. " if shown else "")
        + "Order parameters are shifted and rescaled to [0, 1]. Dark lines mark the peaks of the "
        "susceptibilities, inside their 1 sigma bands. After the paper's Fig. 2.",
        xlabel=result.coupling,
        ylabel="probability, or rescaled mean" if shown else "rescaled mean",
    )
    plot.axes.axhline(0.5, color="0.75", linewidth=0.6, zorder=0)
    for name, signal in shown.items():
        plot.mean(signal, (name, RED, "o"))
        plot.line(size.detectors[name].crossing, "crossing", RED)
    for (name, signal), colour, marker in styled(size.order_parameters.items(), DARKS):
        plot.mean(signal, (f"mean of {name}", colour, marker), signal.mean.values.min())
    return plot.finished(size)


def susceptibilities(result: Result, size: SizeResult) -> Plot | None:
    shown = _featured(size)
    if not (signals := [*shown.values(), *size.order_parameters.values()]):
        return None
    plot = _ScanPlot(
        size,
        "Susceptibilities",
        f"The variances of {'the probability and of ' if shown else ''}the order parameters, each "
        "divided by its maximum. Vertical lines mark the peaks, inside their 1 sigma bands. "
        "After the paper's Fig. 3.",
        xlabel=result.coupling,
        ylabel="susceptibility / its maximum",
    )
    if any(signal.peak and signal.peak.jump for signal in signals):
        plot.caption += " Where the mean jumps, the peak lies unseen between two points."
    for name, signal in shown.items():
        plot.susceptibility(signal, (name, RED, "o"))
        plot.line(signal.peak, "peak", RED)
    for (name, signal), colour, marker in styled(size.order_parameters.items(), DARKS):
        plot.susceptibility(signal, (f"variance of {name}", colour, marker))
    return plot.finished(size)


def all_detectors(result: Result, size: SizeResult) -> Plot | None:
    if not (passed := _passed(size)):
        return None
    plot = _ScanPlot(
        size,
        "All detectors",
        "The mean probability from each detector that passed validation. The red line is the "
        "median crossing, without the decision tree, and its band is the envelope of the "
        "detectors' 1 sigma intervals. After the paper's Fig. 5.",
        xlabel=result.coupling,
        ylabel="mean probability",
    )
    plot.axes.axhline(0.5, color="0.75", linewidth=0.6, zorder=0)
    plot.figure.set_figheight(max(4.0, 1.4 + 0.22 * len(passed)))
    for name, colour, marker in styled(size.detectors):
        if name in passed:
            plot.curve(passed[name].mean, (name, colour, marker))
    plot.line(size.median_crossing, "median", RED)
    return plot.finished(size)


def _passed(size: SizeResult) -> dict[str, Response]:
    return {name: found.response for name, found in size.detectors.items() if found.response}


def _featured(size: SizeResult) -> dict[str, Response]:
    """One detector, if any passed: logistic regression, or else one in the median."""
    passed = _passed(size)
    names = sorted(passed, key=lambda name: (name != LOGISTIC, not size.detectors[name].in_median))
    return {name: passed[name] for name in names[:1]}
