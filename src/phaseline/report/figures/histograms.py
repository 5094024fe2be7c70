"""Histograms of the probability and of an observable: the paper's Figs. 8 and 9."""

from __future__ import annotations

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from phaseline.report.figures.plot import COLOURS, RED, Plot, log_y_axis, title_panel
from phaseline.result import Result, SizeResult
from phaseline.result.learning import Distribution, Training

_COLUMNS = ("low_end", "high_end", "coupling", "quantity", "low", "high", "density")


def around_the_crossing(result: Result, size: SizeResult) -> Plot | None:
    if not (found := size.studies.histograms):
        return None
    plot = Plot(
        "Histograms around the crossing",
        "Red is the point whose mean probability, from logistic regression, is nearest 0.5. "
        "Probabilities are squeezed into [0, 1], so their histograms can overlap where the "
        "observable's do not. After the paper's Fig. 9.",
        _COLUMNS,
        height=3.2,
    )
    panels = plot.figure.subplots(1, 2)
    for point, colour in zip(found.across.around, COLOURS, strict=False):
        shade = RED if point is found.across.middle else colour
        _draw(plot, panels, found.observable, found.across, point, shade)
    log_y_axis(panels[0])
    entries = panels[0].get_legend_handles_labels()
    plot.figure.legend(*entries, loc="outside right center", title=result.coupling)
    return plot


def with_control(result: Result, size: SizeResult) -> Plot | None:
    if not (found := size.studies.histograms):
        return None
    trainings = [found.across, *([found.control] if found.control else [])]
    control = (
        "Below, the control: both training points lie on one side of the crossing. If they are in "
        "one phase, two peaks there are the classifier's own making."
        if found.control
        else "A control needs three settled points on one side of the crossing."
    )
    plot = Plot(
        "Two peaks in the probability do not show a first-order transition",
        "Histograms at the point whose mean probability, from logistic regression, is nearest 0.5. "
        f"{control} After the paper's Fig. 8.",
        _COLUMNS,
        height=0.3 + 2.3 * len(trainings),
    )
    grid = plot.figure.subplots(len(trainings), 2, squeeze=False)
    for panels, training, colour in zip(grid, trainings, (RED, COLOURS[0]), strict=False):
        point, (low, high) = training.middle, training.ends
        _draw(plot, panels, found.observable, training, point, colour)
        place = f"{result.coupling} = {point.coupling:.6g}"
        ends = f"{low:.6g} and {high:.6g}"
        title_panel(panels[0], f"trained at {ends}: accuracy {training.accuracy:.2%}")
        title_panel(panels[1], f"at {place}: mean probability {point.mean_probability:.2f}")
    return plot


def _draw(
    plot: Plot,
    panels: Sequence[Axes],
    observable: str,
    training: Training,
    point: Distribution,
    colour: str,
) -> None:
    histograms = [("probability", point.probability), (observable, point.observable)]
    for axes, (name, each) in zip(panels, histograms, strict=True):
        axes.stairs(each.density, each.edges, color=colour, label=f"{point.coupling:.6g}", lw=1.2)
        axes.set(xlabel=name, ylabel="density")
        axes.xaxis.set_major_locator(MaxNLocator(5))
        bins = each.edges[:-1], each.edges[1:], each.density
        plot.tabulate(*training.ends, point.coupling, name, *bins)
