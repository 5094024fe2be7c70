"""Figures of finite-size scaling: the extrapolation, the collapse, and histograms at the peak."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from phaseline.report.figures.curves import curves_of, styled_sizes
from phaseline.report.figures.plot import (
    DARKS,
    RED,
    Plot,
    draw_band,
    power_label,
    styled,
    title_panel,
)
from phaseline.report.text.answer import main_findings
from phaseline.report.text.notes import signal_name
from phaseline.report.text.wording import size_name, sized
from phaseline.result import Result
from phaseline.result.verdict import Finding
from phaseline.stats.location import Curve
from phaseline.stats.peaks import FLANK

_COLLAPSED = 4
_FITS = (
    "Red is the answer, and lines are the leading term of the fits. Small sizes may lie off them: "
    "the fits allow for corrections to scaling."
)
_SIGNAL_COLOURS = (DARKS[0], "#7a4fa3", "#d55e00", "#1b8a8f", DARKS[2], "#8c8c00", DARKS[1])
"""Not those of the sizes."""


def scaled_findings(result: Result) -> list[Finding]:
    return [
        finding
        for finding in main_findings(result)
        if not finding.interval and any(len(series.sizes) > 1 for series in finding.signals)
    ]


def extrapolation(result: Result, finding: Finding) -> Plot:
    power = finding.exponent.value if finding.exponent else 1.0
    plot = Plot(
        "Finite-size scaling",
        "Filled symbols are the top of each peak, or where a Binder cumulant has the value of its "
        f"crossing. Hollow ones show the width: where a peak has {FLANK:.0%} of its height, or a "
        "cumulant passes a level above and below. At a transition all meet at infinite size, "
        "on the left. " + (_FITS if finding.exponent else ""),
        ("signal", "size", "drawn_size", "mark", "coupling", "error"),
        height=4.0,
    )
    (axes,) = plot.panels(1)
    signals = [each for each in finding.signals if each.extrapolation or not finding.exponent]
    for series, colour, marker in styled(signals, _SIGNAL_COLOURS):
        sizes = np.array(series.sizes, dtype=np.float64)
        across, fit = sizes**-power, series.extrapolation
        for index, mark in enumerate(["low", "centre", "high"]):
            values, errors = np.array(
                [(m.values[index], m.errors[index]) for m in series.pseudocritical]
            ).T
            style: dict[str, Any] = {"color": colour, "linewidth": 0.8}
            if mark != "centre":
                style |= {"alpha": 0.4, "markerfacecolor": "white"}
            name = signal_name(series.signal) if mark == "centre" else None
            symbols = marker + ("" if fit else ":")
            axes.errorbar(across, values, errors, fmt=symbols, label=name, **style)
            if fit:
                grid = np.linspace(0, across.max(), 40)
                decay = (grid / across[-1]) ** (fit.exponent.value / power)
                axes.plot(grid, fit.coupling.value + fit.amplitudes[index] * decay, **style)
            known = np.isfinite(values)
            columns = sizes[known], across[known], mark, values[known], errors[known]
            plot.tabulate(signal_name(series.signal), *columns)
    if finding.exponent:
        limit, label = finding.position, f"infinite size: {finding.position}"
        axes.errorbar(0, limit.value, limit.error, fmt="o", color=RED, capsize=3, label=label)
        plot.rows.append(("answer", np.inf, 0, "centre", limit.value, limit.error))
    right = axes.get_xlim()[1]
    axes.set(xlim=(-0.02 * right, right), ylabel=result.coupling)
    power_label(axes, size_name(result), -power)
    _name_sizes(axes, result, {size for series in signals for size in series.sizes if size}, power)
    return plot.with_legend()


def _name_sizes(axes: Axes, result: Result, sizes: set[float], power: float) -> None:
    """Along the top, leaving out those that would overlap."""
    ticks = {0.0: "\N{INFINITY}"}
    for size in sorted(sizes, reverse=True):
        if size**-power > max(ticks) + 0.07 * axes.get_xlim()[1]:
            ticks[size**-power] = f"{size:.10g}"
    axes.tick_params(top=False)
    top = axes.secondary_xaxis("top", xlabel=size_name(result))
    top.set_xticks(list(ticks), list(ticks.values()))


def collapse(result: Result, finding: Finding) -> Plot | None:
    if not finding.exponent:
        return None
    signals = [series for series in finding.signals if series.extrapolation][:_COLLAPSED]
    plot = Plot(
        "Scaling collapse",
        "The signals against the rescaled distance from the transition, with each peak "
        "divided by its height. Nothing is tuned here: the position and the exponent are those "
        "of the answer. The sizes should fall on one curve, but for corrections to scaling.",
        ("signal", "size", "rescaled_coupling", "value", "error"),
        height=3.1,
    )
    centre, power = finding.position.value, finding.exponent.value
    sign = "\N{MINUS SIGN}" if centre > 0 else "+"
    shift = sign + " " + re.sub(r"^-|\(.*\)", "", str(finding.position))
    for axes, series in zip(plot.panels(len(signals)), signals, strict=True):
        low, high = (np.array(series.extent) - centre) * (series.sizes[-1] or 1) ** power
        window = 2.5 * low - 1.5 * high, 2.5 * high - 1.5 * low
        tops = dict(zip(series.sizes, [at.values[1] for at in series.pseudocritical], strict=True))
        for each in curves_of(result, series.signal):
            if (size := each.size.size) is None or size not in tops:
                continue
            curve = each.curve
            height = np.interp(tops[size], curve.couplings, curve.values)
            across = Curve((curve.couplings - centre) * size**power, curve.values, curve.errors)
            drawn = replace(each, curve=across).rescaled(1 / height if series.is_peak else 1)
            drawn.draw(axes)
            plot.tabulate(signal_name(series.signal), *drawn.columns)
        axes.set_xlim(max(window[0], axes.get_xlim()[0]), min(window[1], axes.get_xlim()[1]))
        axes.set_ylim(bottom=max(axes.get_ylim()[0], -0.1))
        title_panel(axes, signal_name(series.signal))
        axes.set_ylabel("value / height" if series.is_peak else "cumulant")
        power_label(axes, f"({result.coupling} {shift}) {size_name(result)}", power)
    return plot.with_legend()


def peak_histograms(result: Result, finding: Finding) -> Plot | None:
    if not finding.order.histograms:
        return None
    name = finding.order.observable
    plot = Plot(
        "The order of the transition",
        f"The smoothed histogram of {name} where its variance peaks. At a first-order transition "
        "it has two peaks, and the dip between them deepens with size. This is the observable with "
        "the shallowest dip. The legend gives its depth, in the logarithm of the density.",
        ("size", "observable", "density", "error", "drawn_observable", "drawn_density"),
        height=3.1,
    )
    (axes,) = plot.panels(1)
    colours = {size.size: colour for size, colour, _ in styled_sizes(result)}
    for histogram in finding.order.histograms:
        density, dip = histogram.density, histogram.dip
        # The bins reach two standard deviations from the mean.
        deviation = np.ptp(density.couplings) / 4
        across = (density.couplings - density.couplings.mean()) / deviation
        curve = Curve(across, density.values * deviation, density.errors * deviation)
        label = f"{sized(result, histogram.size)}: " + (f"dip {dip}" if dip.error else "no dip")
        draw_band(axes, curve, [slice(None)], colours[histogram.size], label)
        measured = density.couplings, density.values, density.errors
        plot.tabulate(histogram.size, *measured, across, curve.values)
    axes.set(xlabel=f"{name}, in standard deviations from its mean", ylabel="density")
    axes.set_ylim(bottom=0)
    return plot.with_legend()
