"""Figures of the signals that the verdict rests on, and of the reweighting, at all sizes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from phaseline.curves import FISHER, NEIGHBOURS, Quantity, Signal
from phaseline.report.figures.curves import draw_signal, signal_names, styled_sizes
from phaseline.report.figures.plot import Plot, log_y_axis, title_panel, with_gaps
from phaseline.report.text.answer import all_findings
from phaseline.report.text.wording import sized
from phaseline.result import Result
from phaseline.result.chains import LEAST_EFFECTIVE_SAMPLES
from phaseline.result.verdict import Outcome
from phaseline.stats.binder import ORDERED

_LOWEST_CUMULANT = -1.0


def fisher_information(result: Result) -> Plot | None:
    titles = {FISHER: "from the action", NEIGHBOURS: "from differences between neighbouring points"}
    if not (signals := [each for each in titles if each in signal_names(result).values()]):
        return None
    caption = (
        f"How fast the distribution of the samples changes with {result.coupling}. "
        "It peaks at a transition, and does not depend on where the scan ends."
    )
    plot = _plot(result, signals, "Fisher information", caption)
    for axes, signal in zip(plot.figure.axes, signals, strict=True):
        title_panel(axes, titles[signal])
    return plot


def variances(result: Result) -> Plot | None:
    caption = (
        "The variance of each observable. At a transition, a peak narrows and grows with size, "
        "and its position converges."
    )
    signals = _variances(result)
    return _plot(result, signals, "Susceptibilities", caption) if signals else None


def binder_cumulants(result: Result) -> Plot | None:
    """Each crossing has a whole view and a close-up."""
    crossings = [one for each in all_findings(result) for one in each.signals if not one.is_peak]
    signals = [series.signal for series in crossings for _ in range(2)] or [
        each.as_(Quantity.BINDER)
        for each in _variances(result)
        if each.observable in result.order_parameters
    ]
    if not (signals and result.evidence and len(result.evidence.sizes) > 1):
        return None
    caption = "The cumulant of x is 1 - ⟨x⁴⟩ / (3 ⟨x²⟩²). The curves cross at a transition. " + (
        "On the right is a close-up, with a circle at the crossing."
        if crossings
        else "No crossing here counts: it must be significant, and x must vanish on one side."
    )
    plot = _plot(result, signals, "Binder cumulants", caption)
    for axes in plot.figure.axes:
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, _LOWEST_CUMULANT), min(top, ORDERED + 0.02))
    curves = {size.size: size.curves for size, _, _ in styled_sizes(result)}
    for series, axes in zip(crossings, plot.figure.axes[1::2], strict=False):
        crossing, (low, high) = series.position, series.extent
        level = curves[series.sizes[-1]][series.signal].at(np.array([crossing.value]))[0, 0]
        axes.errorbar(crossing.value, level, xerr=crossing.error, fmt="ko", mfc="none", ms=8)
        title_panel(axes, f"crossing: {crossing}")
        reach = max(abs(ORDERED - level), 1e-3)
        axes.set(xlim=(1.5 * low - high / 2, 1.5 * high - low / 2), ylabel="")
        axes.set_ylim(level - 2 * reach, level + reach)
    return plot


def effective_samples(result: Result) -> Plot | None:
    if not any(size.spans for size, _, _ in styled_sizes(result)):
        return None
    plot = Plot(
        "How far the reweighting can be trusted",
        "The effective sample size: how many independent samples the weights at each coupling "
        f"are worth. Nothing is reweighted where it is below {LEAST_EFFECTIVE_SAMPLES} (dotted).",
        ("size", "coupling", "effective_samples"),
        height=2.6,
    )
    (axes,) = plot.panels(1)
    for size, colour, _ in styled_sizes(result):
        if size.spans and (counts := size.effective_samples) is not None:
            line = with_gaps(size.couplings, size.spans), with_gaps(counts, size.spans)
            axes.plot(*line, color=colour, label=sized(result, size.size))
            plot.tabulate(size.size, size.couplings[counts > 0], counts[counts > 0])
    if not plot.rows:
        return None
    axes.axhline(LEAST_EFFECTIVE_SAMPLES, color="0.4", linestyle=":")
    axes.set(xlabel=result.coupling, ylabel="effective samples")
    log_y_axis(axes)
    axes.set_ylim(10, 2 * axes.get_ylim()[1])
    return plot.with_legend()


def _variances(result: Result) -> list[Signal]:
    sizes = result.evidence.sizes if result.evidence else ()
    return list(sizes[-1].of(Quantity.VARIANCE)) if sizes else []


def _plot(result: Result, signals: Sequence[Signal], title: str, caption: str) -> Plot:
    """A panel for each signal. One that two panels show is tabulated once."""
    if any(size.spans for size, _, _ in styled_sizes(result)):
        caption += " Solid curves are reweighted, with 1 sigma bands."
    if result.transitions:
        caption += " The red band is the answer, with its error."
    if result.verdict == Outcome.TRANSITION:
        caption += " It holds for infinite size, so each size's own signal may lie beside it."
    plot = Plot(title, caption, ("quantity", "size", "coupling", "value", "error"), height=3.1)
    for index, axes in enumerate(plot.panels(len(signals))):
        for drawn in draw_signal(axes, result, signals[index]):
            if signals[index] not in signals[:index]:
                plot.tabulate(axes.get_ylabel(), *drawn.columns)
    return plot.with_legend()
