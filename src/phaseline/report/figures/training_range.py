"""Figures of the evidence that does not trust the ends. Each shows all sizes."""

from __future__ import annotations

import numpy as np

from phaseline.report.figures.plot import (
    MOST_ROWS,
    Plot,
    draw_curve,
    draw_location,
    name_rows,
    styled,
)
from phaseline.report.text.wording import size_label
from phaseline.result import Result


def retrainings(result: Result) -> Plot | None:
    if all(size.studies.systematic_error is None for size in result.sizes):
        return None
    found = [(size_label(result, size), size.studies.ends) for size in result.sizes]
    series = [(label, each) for label, each in found if each and each.crossing is not None]
    pairs = {each.ends for _, moved in series for each in moved.retrainings}
    rows = sorted(pairs, key=lambda ends: (ends[0], -ends[1]))
    plot = Plot(
        "The crossing moves with the ends",
        "The crossing of logistic regression, retrained on each pair of ends and not reweighted. "
        "Dashed lines mark it for the scan's own ends. The farthest that it moves is its "
        "systematic error.",
        ("scan", "low_end", "high_end", "accuracy", "crossing"),
        height=1.2 + 0.22 * min(len(rows), MOST_ROWS),
    )
    axes = plot.figure.subplots()
    for (label, moved), colour, marker in styled(series):
        crossings = np.array([each.crossing for each in moved.retrainings], dtype=np.float64)
        heights = [rows.index(each.ends) for each in moved.retrainings]
        axes.plot(crossings, heights, marker, color=colour, label=label or "crossing")
        axes.axvline(crossings[0], color=colour, linestyle="--", linewidth=0.8)
        plot.rows += [(label, *one.ends, one.accuracy, one.crossing) for one in moved.retrainings]
    name_rows(axes, [f"{low:.6g} to {high:.6g}" for low, high in rows])
    axes.tick_params(axis="y", labelsize=9)
    axes.set(xlabel=f"crossing in {result.coupling}", ylabel="ends trained on")
    axes.grid(axis="y", color="0.92")
    plot.figure.legend(loc="outside right center")
    return plot


def confusion(result: Result) -> Plot | None:
    if not any(size.studies.confusion for size in result.sizes):
        return None
    plot = Plot(
        "Learning by confusion",
        "The points are labelled by a trial boundary, and logistic regression is validated on "
        "blocks that it has not seen. Dotted lines give the accuracy of always naming the larger "
        "side; the lower panel is a close-up. A vertical line marks an interior peak, where the "
        "samples change fastest. Wide gaps between points raise the accuracy too.",
        ("scan", "boundary", "accuracy", "error", "baseline"),
        height=4.6,
    )
    whole, close = plot.figure.subplots(2, sharex=True, height_ratios=[2, 3])
    for size, colour, marker in styled(result.sizes):
        if (found := size.studies.confusion) is None:
            continue
        label, curve = size_label(result, size), found.accuracy
        whole.plot(curve.couplings, curve.values, color=colour)
        whole.plot(curve.couplings, found.baseline, ":", color=colour)
        equilibrated = np.ones(len(curve.values), dtype=np.bool_)
        draw_curve(close, curve, equilibrated, label or "accuracy", colour, marker)
        if found.peak:
            draw_location(close, found.peak, "", colour, "--")
        plot.tabulate(label, curve.couplings, curve.values, curve.errors, found.baseline)
    whole.set_ylabel("accuracy")
    close.set(xlabel=f"trial boundary in {result.coupling}", ylabel="accuracy")
    plot.figure.legend(loc="outside right center")
    return plot
