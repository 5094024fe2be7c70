"""A plot's files. This is most of the time that a report takes."""

from __future__ import annotations

import csv
import io

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FixedLocator
from matplotlib.transforms import ScaledTranslation

from phaseline.report.figures.plot import Plot
from phaseline.text import spreadsheet_cell


def figure_files(plot: Plot) -> dict[str, bytes]:
    """By their extensions."""
    png, pdf, table = io.BytesIO(), io.BytesIO(), io.StringIO()
    lay_out(plot.figure)
    plot.figure.savefig(png, format="png", pil_kwargs={"compress_level": 4})
    plot.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    csv.writer(table).writerows(map(spreadsheet_cell, row) for row in [plot.columns, *plot.rows])
    return {"png": png.getvalue(), "pdf": pdf.getvalue(), "csv": table.getvalue().encode()}


def lay_out(figure: Figure) -> None:
    """Once for both formats. A figure that keeps a layout engine is drawn twice for each."""
    FigureCanvasAgg(figure)  # The layout and the PNG then share their measurements of text.
    for axes in figure.axes:
        _fix_ticks(axes.xaxis)
        _fix_ticks(axes.yaxis)
    for axes in figure.axes:
        _fix_labels(axes)
    if layout := figure.get_layout_engine():
        layout.execute(figure)
    figure.set_layout_engine(None)


def _fix_ticks(axis: Axis) -> None:
    """Otherwise they are chosen and formatted again at each of some twenty measurements."""
    low, high = sorted(axis.get_view_interval())
    margin = 1e-9 * (high - low)
    places, formatter = axis.get_majorticklocs(), axis.get_major_formatter()
    texts = formatter.format_ticks(list(places))
    inside = [index for index, at in enumerate(places) if low - margin <= at <= high + margin]
    fixed = FixedFormatter([texts[index] for index in inside])
    fixed.set_offset_string(formatter.get_offset())
    axis.set_major_locator(FixedLocator([places[index] for index in inside]))
    axis.set_major_formatter(fixed)


def _fix_labels(axes: Axes) -> None:
    """With fixed ticks, each label keeps its distance from the frame, which is measured once."""
    for spine in axes.spines.values():
        spine.set_in_layout(False)
    for across, axis in enumerate([axes.yaxis, axes.xaxis]):
        place, shift = [0.5, 0.5], [0.0, 0.0]
        place[across] = float(axis.get_label_position() in ("top", "right"))
        if axis.get_label_text():
            axis.get_tightbbox()  # Moves the label beside the ticks.
            edge = axes.transAxes.transform(place)[across]
            shift[across] = (axis.label.get_position()[across] - edge) / axes.figure.dpi
        offset = ScaledTranslation(shift[0], shift[1], axes.figure.dpi_scale_trans)
        axis.set_label_coords(place[0], place[1], axes.transAxes + offset)
