"""Figures -> PNG and PDF. This is most of the time that a report takes."""

from __future__ import annotations

import atexit
import functools
import gc
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fontTools import subset
from matplotlib import font_manager, rc_context, style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FixedLocator
from matplotlib.transforms import ScaledTranslation

from phaseline.report.figures.plot import STYLE

_FONT = "DejaVu Sans"
_COMMON_CHARACTERS = [*range(0x20, 0x7F), *range(0xA0, 0x100), 0x2212, 0x221E]


@functools.cache
def _small_font() -> str:
    """Each PDF cuts its glyphs out of the font, which for the whole font outlasts the drawing."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    unused = ["FFTM", "MATH", "GDEF", "GPOS", "GSUB"]  # The `kern` table is quicker to cut.
    options = subset.Options(legacy_kern=True, drop_tables=unused)
    cutter = subset.Subsetter(options)
    cutter.populate(unicodes=_COMMON_CHARACTERS)
    with subset.load_font(font_manager.findfont(_FONT), options) as font:
        cutter.subset(font)
        font.save(folder / "small.ttf")
    entry = font_manager.FontEntry(
        fname=str(folder / "small.ttf"), name=f"small {_FONT}", size="scalable"
    )
    font_manager.fontManager.ttflist.append(entry)
    return entry.name


@contextmanager
def report_style() -> Iterator[None]:
    fonts = {"font.family": [_small_font(), _FONT]}
    with style.context(["default", STYLE, fonts]), _quick_collections():
        yield


def save_figure(figure: Figure, png: Path | BinaryIO, pdf: Path | BinaryIO) -> None:
    FigureCanvasAgg(figure)  # The layout and the PNG then share their measurements of text.
    for axes in figure.axes:
        _fix_ticks(axes.xaxis)
        _fix_ticks(axes.yaxis)
    for axes in figure.axes:
        _fix_labels(axes)
    # With a layout engine, even a placeholder, each format is drawn twice. None stands for the
    # style's engine.
    if layout := figure.get_layout_engine():
        layout.execute(figure)
    with rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        figure.savefig(png, format="png", pil_kwargs={"compress_level": 4})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})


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


@contextmanager
def _quick_collections() -> Iterator[None]:
    """Figures leave much garbage, and each collection would visit all of the libraries too."""
    if gc.get_freeze_count():
        yield
        return
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
