"""Figures that compare detectors and features: the paper's Figs. 6 and 7."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from phaseline.report.figures.plot import RED, Plot, draw_location, name_rows, styled_peaks
from phaseline.result import Result, SizeResult
from phaseline.result.learning import DetectorResult
from phaseline.stats.location import SIGMAS, Location

_BOXES = (RED, "#56b4e9", "#f0d860")


def of_detectors(result: Result, size: SizeResult) -> Plot | None:
    if not (voters := {name: found for name, found in size.detectors.items() if found.in_median}):
        return None
    caption = (
        "The 1, 2 and 3 sigma intervals of each detector in the median. The dashed line is the "
        "median, inside the envelope of the 1 sigma intervals. After the paper's Fig. 6."
    )
    medians = size.median_crossing, size.median_peak
    return _boxes("The detectors' intervals", caption, result, size, voters, medians)


def of_features(result: Result, size: SizeResult) -> Plot | None:
    if not (study := size.studies.features):
        return None
    rows = {f"{name} ({len(each.features)})": each.found for name, each in study.sets.items()}
    rows |= {each.name: each.found for each in study.ranking if each.found}
    if not any(found.crossing for found in rows.values()):
        return None
    caption = (
        "Logistic regression on sets of features, with their number, and on single features in "
        "the order of the ranking. The boxes are not reweighted. After the paper's Fig. 7."
    )
    return _boxes("The choice of features", caption, result, size, rows, (None, None))


def _boxes(
    title: str,
    caption: str,
    result: Result,
    size: SizeResult,
    rows: Mapping[str, DetectorResult],
    medians: tuple[Location | None, Location | None],
) -> Plot:
    columns = ("series", "criterion", "value", "sigmas", "low", "high")
    plot = Plot(title, caption, columns, height=1.4 + 0.22 * len(rows))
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
            plot.tabulate(
                name, criterion, location.value, [*SIGMAS], *np.transpose(location.intervals)
            )
        if median:
            lines["median"] = draw_location(axes, median, "median", RED, "--")
        lines |= {top[1]: draw_location(axes, *top) for top in styled_peaks(size.order_parameters)}
        axes.set_xlabel(f"{criterion} in {result.coupling}")
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.tick_params(axis="y", length=0, labelsize=9)
    name_rows(panels[0], list(rows))
    keys = [Patch(color=c, label=f"{n} sigma") for n, c in zip(SIGMAS, _BOXES, strict=True)]
    plot.figure.legend(handles=[*keys, *lines.values()], loc="outside lower center", ncols=6)
    return plot
