import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from phaseline.report.figures.plot import log_y_axis, power_label, report_style
from phaseline.report.figures.saving import lay_out


def drawn(base):
    figure = Figure(figsize=(8.6, 3), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot([0, 3e-9], [-1e8, 4e8])
    left.set_ylabel("large")
    power_label(left, base, -1.56)
    figure.colorbar(right.scatter([1, 2], [0.01, 100], c=[0, 1]), label="colour")
    right.set(xlabel="x", ylabel="y")
    log_y_axis(right)
    for axes in (left, right):
        axes.locator_params("x", nbins=4)  # By default their number follows the layout.
    return figure


def appearance(figure):
    """What each axis says, and where its label is in inches."""
    texts, places = [], []
    for axis in [axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)]:
        low, high = axis.get_view_interval()
        ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=True)
        texts.append([text.get_text() for at, text in ticks if low <= at <= high])
        texts.append(axis.get_offset_text().get_text())
        if axis.get_label_text():
            places.append(axis.label.get_window_extent().get_points() / figure.dpi)
    return texts, np.array(places)


@pytest.mark.parametrize("base", ["L", r"$\oops_{ 100% $ $"])
def test_quick_saving_gives_the_axes_of_a_plain_drawing(base):
    with report_style():
        quick, plain = drawn(base), drawn(base)
        lay_out(quick)
        for figure in (quick, plain):
            figure.draw_without_rendering()
        (texts, places), (expected_texts, expected_places) = map(appearance, (quick, plain))
    assert "1e8" in texts and texts == expected_texts
    assert places == pytest.approx(expected_places, abs=0.03)


def test_a_report_leaves_the_process_as_it_was(tmp_path):
    code = f"""
import gc, matplotlib, phaseline, synthetic
from matplotlib.font_manager import fontManager
def state():
    return dict(dict.items(matplotlib.rcParams)), list(fontManager.ttflist), gc.get_freeze_count()
matplotlib.rcParams["font.size"] = 30
result = phaseline.analyze(synthetic.ring_scan(points=3), detectors=[])
before = state()
phaseline.write_report(result, {str(tmp_path)!r})
assert state() == before
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[1])
