"""Figures with a row for each part or size: the answers, and the paper's estimates."""

from __future__ import annotations

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from phaseline.report.figures.plot import (
    COLOURS,
    DARKS,
    MARKERS,
    MOST_ROWS,
    RED,
    Plot,
    name_rows,
    styled,
)
from phaseline.report.text.wording import labelled_sizes, peak_name
from phaseline.result import Result
from phaseline.result.learning import DetectorResult
from phaseline.result.verdict import Outcome
from phaseline.stats.location import Location

_OUTCOMES = {"agrees": "#7fc8a9", "differs": "#f0d860", "failed": "#e58a85"}


def answers(result: Result) -> Plot | None:
    if not any(part.transitions for part in result.parts.values()):
        return None
    plot = Plot(
        "The answers side by side",
        "Each part's transitions, with their errors or intervals. Filled symbols are extrapolated "
        "to infinite size. Hollow ones are only possible transitions, at a simulated size.",
        ("part", "kind", "value", "error"),
        height=0.8 + 0.3 * min(len(result.parts), MOST_ROWS),
    )
    axes, heights, faces = plot.figure.subplots(), [], []
    for row, (label, part) in enumerate(result.parts.items()):
        for finding in part.transitions:
            plot.rows.append((label, finding.kind, finding.position.value, finding.position.error))
            heights.append(row)
            faces.append(RED if finding.kind == Outcome.TRANSITION else "white")
    *_, values, errors = zip(*plot.rows, strict=True)
    axes.errorbar(values, heights, xerr=errors, fmt="none", color=RED, capsize=3)
    axes.scatter(values, heights, 20, facecolors=faces, edgecolors=RED, zorder=3)
    axes.set_xlabel(result.coupling)
    name_rows(axes, list(result.parts))
    return plot


def estimates(result: Result) -> Plot | None:
    sizes = labelled_sizes(result)
    series = {
        "median crossing": [size.median_crossing for _, size in sizes],
        "median peak": [size.median_peak for _, size in sizes],
    }
    for name in result.order_parameters:
        series[peak_name(name)] = [size.order_parameters[name].peak for _, size in sizes]
    looks = styled(series, [RED, COLOURS[0], *DARKS], "o" + MARKERS)
    shown = [(name, colour, marker) for name, colour, marker in looks if any(series[name])]
    if len(sizes) < 2 or not shown:
        return None
    plot = Plot(
        "The estimates side by side",
        "The medians over detectors, and the peaks of the order parameters' susceptibilities, "
        "with their 1 sigma intervals.",
        ("scan", "estimate", "value", "low", "high"),
        height=1.4 + 0.55 * min(len(sizes), MOST_ROWS // 2),
    )
    axes = plot.figure.subplots()
    for index, (name, colour, marker) in enumerate(shown):
        found = {row: location for row, location in enumerate(series[name]) if location}
        values, lows, highs = np.transpose([(at.value, *at.intervals[0]) for at in found.values()])
        heights = np.array(list(found)) + 0.6 * ((index + 0.5) / len(shown) - 0.5)
        axes.hlines(heights, lows, highs, color=colour)
        axes.plot(values, heights, marker, color=colour, label=name)
        plot.tabulate([sizes[row][0] for row in found], name, values, lows, highs)
    axes.set_xlabel(result.coupling)
    name_rows(axes, [label for label, _ in sizes])
    return plot.with_legend()


def outcomes(result: Result) -> Plot | None:
    if not (sizes := {label: size for label, size in labelled_sizes(result) if size.ends}):
        return None
    names = list(next(iter(sizes.values())).detectors)
    plot = Plot(
        "Which detectors worked",
        "A detector differs if its crossing's 3 sigma interval leaves out the median. "
        "None was tuned to this scan by hand. After the paper's Fig. 4.",
        ("scan", "detector", "outcome"),
        height=1.7 + 0.3 * min(len(sizes), MOST_ROWS),
    )
    axes, has_room = plot.figure.subplots(), len(sizes) <= MOST_ROWS // 2
    for label, size in sizes.items():
        found = [_outcome(size.detectors[name], size.median_crossing) for name in names]
        plot.tabulate(label, names, found)
    codes = np.reshape([list(_OUTCOMES).index(row[-1]) for row in plot.rows], (len(sizes), -1))
    edges = [np.arange(count + 1) - 0.5 for count in codes.shape[::-1]]
    colours = ListedColormap(list(_OUTCOMES.values()))
    axes.pcolormesh(*edges, codes, cmap=colours, clim=(0, 2), ec="white" if has_room else "none")
    if has_room:
        for (row, place), code in np.ndenumerate(codes):
            axes.text(place, row, list(_OUTCOMES)[code], ha="center", va="center", fontsize=7)
    else:
        keys = [Patch(color=colour, label=outcome) for outcome, colour in _OUTCOMES.items()]
        plot.figure.legend(handles=keys, loc="outside upper center", ncols=len(keys))
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    name_rows(axes, list(sizes))
    axes.set_frame_on(False)
    axes.tick_params(length=0, labelsize=9)
    return plot


def _outcome(found: DetectorResult, median: Location | None) -> str:
    if found.crossing is None:
        return "failed"
    low, high = found.crossing.intervals[-1]
    return "agrees" if median is None or low <= median.value <= high else "differs"
