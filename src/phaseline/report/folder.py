"""Put a report in place of the earlier one in a folder, and leave every other file as it is."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from phaseline import outputs
from phaseline.errors import PhaselineError
from phaseline.outputs import FIGURES, MANIFEST, PAGE, SUMMARY, Manifest
from phaseline.report.figures import FIGURE_FILE
from phaseline.runs.files import explain_os_errors, remove, write_whole

_NAME_LENGTH = 80
_WRITE = "write the report into"


@dataclass(frozen=True)
class Report:
    files: Mapping[str, bytes]
    """By their paths within the report's folder."""
    parts: Mapping[str, Callable[[], Report]]
    """What draws each part, by the name of its subfolder."""


def file_names(labels: Iterable[str]) -> list[str]:
    """`q = 3` gives `q=3`. The names are safe, and distinct even where case is ignored."""
    names, counts = [], Counter[str]()
    for label in labels:
        name = stem = re.sub(r"[^A-Za-z0-9=.,+-]", "_", label.replace(" ", ""))[:_NAME_LENGTH]
        while counts[name.lower()]:
            repeats = counts[stem.lower()]
            name = f"{stem}_{repeats if repeats > 1 else ''}"
            counts[stem.lower()] += 1
        counts[name.lower()] += 1
        names.append(name)
    return names


def require_room(folder: Path, part_labels: Iterable[str] = ()) -> None:
    """Refuse a folder in which a report might need the name of a user's file."""
    with explain_os_errors(_WRITE, folder):
        for each in [folder, *(folder / name for name in file_names(part_labels))]:
            _require_folder(each / FIGURES)
            figures = (each / FIGURES).glob("*")
            taken = [path for path in figures if FIGURE_FILE.fullmatch(path.name)]
            outputs.require_own(each, [each / PAGE, each / SUMMARY, each / MANIFEST, *taken])


def store_report(report: Report, folder: Path) -> Path:
    """Returns the page's path. After a kill at any moment, the manifest lists all our files."""
    with explain_os_errors(_WRITE, folder):
        _replace(report, folder)
    return folder / PAGE


def _require_folder(folder: Path) -> None:
    nearest = next(each for each in [folder, *folder.parents] if os.path.lexists(each))
    if not nearest.is_dir():
        raise PhaselineError(f"cannot {_WRITE} {folder.parent}: {nearest} is not a folder")


def _replace(report: Report, folder: Path) -> None:
    # A file may have appeared while the figures were drawn.
    outputs.require_own(folder, [folder / name for name in [*report.files, MANIFEST]])
    old = outputs.manifest_of(folder)
    new = Manifest(
        files={name: [outputs.fingerprint(content)] for name, content in report.files.items()},
        parts=list(report.parts),
    )
    (folder / FIGURES).mkdir(parents=True, exist_ok=True)
    _write_manifest(folder, old.joined(new))
    stale = outputs.report_files(folder) - {folder / name for name in [*report.files, MANIFEST]}
    for name in set(old.parts) - set(new.parts):
        _remove_part(folder / name)
    for name, draw in report.parts.items():
        _replace(draw(), folder / name)
    for name, content in report.files.items():
        _write(folder / name, content)
    for path in stale:  # Last, since a temporary file may be one that another command is writing.
        remove(path)
    _write_manifest(folder, new)


def _remove_part(folder: Path) -> None:
    """A user's files stay, and so do the folders that hold them."""
    if files := outputs.report_files(folder):
        outputs.require_own(folder, [folder / MANIFEST])
        _write_manifest(folder, outputs.manifest_of(folder))  # Release 0.3.0 wrote none.
        for path in [*files - {folder / MANIFEST}, folder / MANIFEST]:
            remove(path)
        for emptied in (folder / FIGURES, folder):
            with suppress(OSError):
                emptied.rmdir()


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    _write(folder / MANIFEST, f"{manifest.model_dump_json(indent=2)}\n".encode())


def _write(path: Path, content: bytes) -> None:
    with write_whole(path) as file:
        file.write(content)
