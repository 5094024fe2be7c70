"""Figures of the signals that the verdict rests on, and of the reweighting, at all sizes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from phaseline.curves import FISHER, NEIGHBOURS, Quantity, Signal
from phaseline.report.figures.curves import COLUMNS, draw_signal, signal_names, styled_sizes
from phaseline.report.figures.plot import Plot, add_legend, log_y_axis, panel_figure
from phaseline.report.text.answer import all_findings
from phaseline.report.text.wording import sized
from phaseline.result import Result
from phaseline.result.chains import LEAST_EFFECTIVE_SAMPLES
from phaseline.result.verdict import Outcome, ScalingSeries
from phaseline.stats.binder import ORDERED

_LOWEST_CUMULANT = -1.0


def signal_plots(result: Result) -> Iterator[Plot]:
    if not (result.evidence and result.evidence.sizes):
        return
    names = signal_names(result).values()
    variances = list(result.evidence.sizes[-1].of(Quantity.VARIANCE))
    if fishers := [name for name in (FISHER, NEIGHBOURS) if name in names]:
        yield _fisher(result, fishers)
    if variances:
        caption = (
            "The variance of each observable. At a transition, a peak narrows and grows with size, "
            "and its position converges."
        )
        yield _plot(result, variances, "variances", "Susceptibilities", caption)[0]
    crossings = [t for finding in all_findings(result) for t in finding.signals if not t.is_peak]
    others = [
        each.as_(Quantity.BINDER)
        for each in variances
        if each.observable in result.order_parameters
    ]
    if len(result.evidence.sizes) > 1 and (crossings or others):
        yield _binder(result, crossings, [] if crossings else others)


def weights_plot(result: Result) -> Plot | None:
    stretches = [
        (size, size.couplings[span], size.effective_samples[span], colour)
        for size, colour, _ in styled_sizes(result)
        for span in size.spans
        if size.effective_samples is not None and size.effective_samples[span.start] > 0
    ]
    if not stretches:
        return None
    figure, (axes,) = panel_figure(1, height=2.6)
    plot = Plot(
        "effective-samples",
        "How far the reweighting can be trusted",
        "The effective sample size: how many independent samples the weights at each coupling "
        f"are worth. Nothing is reweighted where it is below {LEAST_EFFECTIVE_SAMPLES} (dotted).",
        figure,
        ("size", "coupling", "effective_samples"),
    )
    for size, couplings, counts, colour in stretches:
        axes.plot(couplings, counts, color=colour, label=sized(result, size.size))
        plot.rows += [(size.size, *row) for row in zip(couplings, counts, strict=True)]
    axes.axhline(LEAST_EFFECTIVE_SAMPLES, color="0.4", linestyle=":")
    axes.set(xlabel=result.coupling, ylabel="effective samples")
    log_y_axis(axes)
    axes.set_ylim(10, 2 * axes.get_ylim()[1])
    add_legend(figure)
    return plot


def _plot(
    result: Result, signals: Sequence[Signal], name: str, title: str, caption: str
) -> tuple[Plot, list[Axes]]:
    figure, panels = panel_figure(len(signals))
    # A signal that two panels show is tabulated once.
    rows = {
        signal: draw_signal(axes, result, signal)
        for axes, signal in zip(panels, signals, strict=True)
    }
    add_legend(figure)
    if any(size.spans for size, _, _ in styled_sizes(result)):
        caption += " Solid curves are reweighted, with 1 sigma bands."
    if result.transitions:
        caption += " The red band is the answer, with its error."
    if result.verdict == Outcome.TRANSITION:
        caption += " It holds for infinite size, so each size's own signal may lie beside it."
    table = [row for each in rows.values() for row in each]
    return Plot(name, title, caption, figure, COLUMNS, table), panels


def _fisher(result: Result, signals: Sequence[Signal]) -> Plot:
    caption = (
        f"How fast the distribution of the samples changes with {result.coupling}. "
        "It peaks at a transition, and does not depend on where the scan ends."
    )
    plot, panels = _plot(result, signals, "fisher", "Fisher information", caption)
    titles = {FISHER: "from the action", NEIGHBOURS: "from differences between neighbouring points"}
    for axes, signal in zip(panels, signals, strict=True):
        axes.set_title(titles[signal], loc="left", fontsize=9)
    return plot


def _binder(
    result: Result, crossings: Sequence[ScalingSeries], uncrossed: Sequence[Signal]
) -> Plot:
    """Each crossing has a whole view and a close-up."""
    caption = "The cumulant of x is 1 - ⟨x⁴⟩ / (3 ⟨x²⟩²). The curves cross at a transition. " + (
        "On the right is a close-up, with a circle at the crossing."
        if crossings
        else "No crossing here counts: it must be significant, and x must vanish on one side."
    )
    signals = [series.signal for series in crossings for _ in range(2)]
    signals += uncrossed
    plot, panels = _plot(result, signals, "binder", "Binder cumulants", caption)
    for axes in panels:
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, _LOWEST_CUMULANT), min(top, ORDERED + 0.02))
    curves = {size.size: size.curves for size, _, _ in styled_sizes(result)}
    for series, axes in zip(crossings, panels[1::2], strict=False):
        crossing, (low, high) = series.position, series.extent
        level = curves[series.sizes[-1]][series.signal].at(np.array([crossing.value]))[0, 0]
        axes.errorbar(crossing.value, level, xerr=crossing.error, fmt="ko", mfc="none", ms=8)
        axes.set_title(f"crossing: {crossing}", loc="left", fontsize=9)
        reach = max(abs(ORDERED - level), 1e-3)
        axes.set(xlim=(1.5 * low - high / 2, 1.5 * high - low / 2), ylabel="")
        axes.set_ylim(level - 2 * reach, level + reach)
    return plot
