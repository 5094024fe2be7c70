"""Figures -> PNG and PDF. This is most of the time that a report takes."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib import font_manager, rc_context, style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from phaseline.report.plot import STYLE

# Each PDF cuts its glyphs out of the font. With the whole font, that takes longer than the drawing.
_SMALL_FONT = font_manager.FontEntry(
    fname=str(Path(__file__).parent / "fonts" / "small-sans.ttf"),
    name="phaseline small sans",
    size="scalable",
)


@contextmanager
def report_style() -> Iterator[None]:
    if _SMALL_FONT not in font_manager.fontManager.ttflist:
        font_manager.fontManager.ttflist.append(_SMALL_FONT)
    fonts = {"font.family": [_SMALL_FONT.name, "DejaVu Sans"]}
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
