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

from fontTools import subset
from matplotlib import font_manager, rc_context, style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from phaseline.report.plot import STYLE

_FONT = "DejaVu Sans"
_COMMON_CHARACTERS = [*range(0x20, 0x7F), *range(0xA0, 0x100), 0x2212]


@functools.cache
def _small_font() -> str:
    """Each PDF cuts its glyphs out of the font, which for the whole font outlasts the drawing."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    options = subset.Options(layout_features=["kern"], drop_tables=["FFTM", "MATH"])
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


def save_figure(figure: Figure, png: Path, pdf: Path) -> None:
    FigureCanvasAgg(figure)  # The layout and the PNG then share their measurements of text.
    # With a layout engine, even a placeholder, each format is drawn twice. None stands for the
    # style's engine.
    if layout := figure.get_layout_engine():
        layout.execute(figure)
    with rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        figure.savefig(png, pil_kwargs={"compress_level": 4})
        figure.savefig(pdf, metadata={"CreationDate": None})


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
