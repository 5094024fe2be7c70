"""Clear an earlier report from a folder. Its page links to all that it wrote, and nothing else."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

_SIGNATURE = "· phaseline</title>"
_FIGURE = re.compile(r'href="(figures/[\w=.,+-]+\.(?:pdf|png|csv))"')
_PART = re.compile(r'href="\./([\w.,+-]*=[\w=.,+-]*)/report\.html"')


def remove_report(folder: Path) -> None:
    """A user's own files stay, and so do the folders that hold them."""
    page = folder / "report.html"
    text = page.read_text(encoding="utf-8", errors="replace") if page.is_file() else ""
    if _SIGNATURE not in text:
        return
    for name in _PART.findall(text):
        remove_report(folder / name)
        for emptied in (folder / name / "figures", folder / name):
            with suppress(OSError):
                emptied.rmdir()
    for name in [*_FIGURE.findall(text), "result.json", page.name]:
        (folder / name).unlink(missing_ok=True)
