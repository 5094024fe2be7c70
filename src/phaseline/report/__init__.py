"""Result -> figures, HTML, result.json. The plotting libraries are imported only when used."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from phaseline.result import Result

__all__ = ["write_report"]


def write_report(result: Result, folder: str | Path) -> Path:
    """Write report.html, result.json and figures/ into a folder. Returns the page's path.

    An earlier report is replaced. Any other file in the way raises `PhaselineError`, and then
    nothing is written.
    """
    from phaseline.report.files import draw_report
    from phaseline.report.folder import require_room, store_report

    require_room(Path(folder), result.parts)
    return store_report(draw_report(result), Path(folder))
