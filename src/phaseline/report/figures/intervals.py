"""Figures that compare detectors and features: the paper's Figs. 4, 6 and 7."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from phaseline.report.figures.plot import RED, Plot, draw_location, styled_peaks
from phaseline.report.text.wording import labelled_sizes, size_label
from phaseline.result import Result, SizeResult
from phaseline.result.learning import DetectorResult
from phaseline.stats.location import SIGMAS, Location

_BOXES = (RED, "#56b4e9", "#f0d860")
_OUTCOMES = {"agrees": "#7fc8a9", "differs": "#f0d860", "failed": "#e58a85"}


def interval_plots(result: Result, size: SizeResult) -> Iterator[Plot]:
    if voters := {name: found for name, found in size.detectors.items() if found.in_median}:
        plot = _plot(
            "intervals",
            "The detectors' intervals",
            "The 1, 2 and 3 sigma intervals of each detector in the median. The dashed line is the "
            "median, inside the envelope of the 1 sigma intervals. After the paper's Fig. 6.",
            len(voters),
        )
        yield _boxes(plot, result, size, voters, (size.median_crossing, size.median_peak))
    if study := size.studies.features:
        rows = {f"{name} ({len(each.features)})": each.found for name, each in study.sets.items()}
        rows |= {each.name: each.found for each in study.ranking if each.found}
        if any(found.crossing for found in rows.values()):
            plot = _plot(
                "features",
                "The choice of features",
                "Logistic regression on sets of features, with their number, and on single "
                "features in the order of the ranking. After the paper's Fig. 7.",
                len(rows),
            )
            yield _boxes(plot, result, size, rows, (None, None))


def outcome_plot(result: Result) -> Plot | None:
    sizes = [(label, size) for label, size in labelled_sizes(result) if size.ends]
    if not sizes:
        return None
    names = list(sizes[0][1].detectors)
    plot = Plot(
        "outcomes",
        "Which detectors worked",
        "A detector differs if its crossing's 3 sigma interval leaves out the median. "
        "None was tuned to this scan by hand. After the paper's Fig. 4.",
        Figure(figsize=(8.6, 1.7 + 0.3 * len(sizes))),
        ("scan", "detector", "outcome"),
    )
    axes = plot.figure.subplots()
    for row, (label, size) in enumerate(sizes):
        for place, name in enumerate(names):
            outcome = _outcome(size.detectors[name], size.median_crossing)
            axes.add_artist(Rectangle((place - 0.47, row - 0.45), 0.94, 0.9, fc=_OUTCOMES[outcome]))
            axes.text(place, row, outcome, ha="center", va="center", fontsize=7)
            plot.rows.append((label, name, outcome))
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(sizes)), [label for label, _ in sizes])
    axes.set(xlim=(-0.5, len(names) - 0.5), ylim=(len(sizes) - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0, labelsize=9)
    return plot


def _outcome(found: DetectorResult, median: Location | None) -> str:
    if found.crossing is None:
        return "failed"
    low, high = found.crossing.intervals[-1]
    return "agrees" if median is None or low <= median.value <= high else "differs"


def _plot(name: str, title: str, caption: str, rows: int) -> Plot:
    columns = ("series", "criterion", "value", "sigmas", "low", "high")
    return Plot(name, title, caption, Figure(figsize=(8.6, 1.4 + 0.22 * rows)), columns)


def _boxes(
    plot: Plot,
    result: Result,
    size: SizeResult,
    rows: Mapping[str, DetectorResult],
    medians: tuple[Location | None, Location | None],
) -> Plot:
    panels = plot.figure.subplots(1, 2, sharex=True, sharey=True)
    lines = {}
    for axes, criterion, median in zip(panels, ("crossing", "peak"), medians, strict=True):
        for row, (name, found) in enumerate(rows.items()):
            location = found.crossing if criterion == "crossing" else found.peak
            if location is None:
                text, place = "failed" if found.failure else "none", axes.get_yaxis_transform()
                axes.text(0.02, row, text, transform=place, va="center", color="0.4", fontsize=8)
                continue
            spans = [(low, high - low) for low, high in location.intervals]
            axes.broken_barh(spans[::-1], (row - 0.3, 0.6), facecolors=_BOXES[::-1], zorder=2)
            axes.plot(location.value, row, "|", color="black", markersize=10, zorder=3)
            plot.rows += [
                (name, criterion, location.value, sigmas, *interval)
                for sigmas, interval in zip(SIGMAS, location.intervals, strict=True)
            ]
        if median:
            lines["median"] = draw_location(axes, median, "median", RED, "--")
        lines |= {top[1]: draw_location(axes, *top) for top in styled_peaks(size.order_parameters)}
        axes.set_xlabel(f"{criterion} in {result.coupling}")
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.tick_params(axis="y", length=0)
    panels[0].set_yticks(range(len(rows)), list(rows), fontsize=9)
    panels[0].set_ylim(len(rows) - 0.4, -0.6)
    panels[0].set_title(size_label(result, size), loc="left", fontsize=10)
    keys = [Patch(color=c, label=f"{n} sigma") for n, c in zip(SIGMAS, _BOXES, strict=True)]
    plot.figure.legend(handles=[*keys, *lines.values()], loc="outside lower center", ncols=6)
    return plot
