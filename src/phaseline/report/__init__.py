"""Result -> figures, HTML, result.json. The plotting libraries are imported only when used."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from phaseline.analysis.result import Result

__all__ = ["write_report"]


def write_report(result: Result, folder: str | Path) -> Path:
    """Write report.html, result.json and figures/ into a folder. Returns the page's path."""
    from phaseline.report.files import write_files

    return write_files(result, Path(folder))
