"""Which files in a folder phaseline wrote. They are never read as data, and no other is replaced.

A name proves nothing, since a user's file may take it. A report's files are known by their
digests in the folder's manifest, and a training's files by their headers.
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints, ValidationError

from phaseline.errors import PhaselineError

MANIFEST = ".phaseline-report.json"
PAGE, SUMMARY, FIGURES = "report.html", "result.json", "figures"
_FIGURE_OF_0_3 = re.compile(
    r"(binder|cnn-(components|dependence|images|output)|collapse|comparison|confusion|control"
    r"|detectors|diagram(-\d+)?|effective-samples|ends|feature-maps|features|fisher|histograms"
    r"|histories|intervals|order|outcomes|parts|phase-features|probability|profiles|scaling"
    r"|susceptibility|swaps|variances)(_\d+|_.*=.*)?\.(pdf|png|csv)"
)
"""The figures of release 0.3.0, whose half-written reports have no manifest. It never grows."""

_FILE = rf"{re.escape(PAGE)}|{re.escape(SUMMARY)}|{FIGURES}/[\w=.,+-]+\.(?:pdf|png|csv)"
_PART = r"[\w=.,+-]*[\w=,+-][\w=.,+-]*"  # Anything but dots alone, which would leave the folder.
_TEMPORARY = re.compile(r"(.+)\.[0-9a-f]{8}\.tmp")
"""What a kill leaves of `runs.files.write_whole`."""
_TRAINING = re.compile(r"(checkpoint|ising-\d+(-unfinished)?)\.safetensors")
_HEAD_BYTES = 1 << 16


class Manifest(BaseModel):
    """It is written before the files that it lists, so a half-written report is known too."""

    format: Literal[1] = 1
    files: dict[Annotated[str, StringConstraints(pattern=f"^(?:{_FILE})$")], list[str]]
    """The fingerprints that each file may have: two, while a report replaces another."""
    parts: list[Annotated[str, StringConstraints(pattern=f"^{_PART}$")]]
    """Subfolders, each with a report and a manifest of its own."""

    def joined(self, other: Manifest) -> Manifest:
        files = {
            name: sorted({*self.files.get(name, ()), *other.files.get(name, ())})
            for name in self.files | other.files
        }
        return Manifest(files=files, parts=sorted({*self.parts, *other.parts}))


def fingerprint(content: bytes) -> str:
    return f"{len(content)}:{hashlib.sha256(content).hexdigest()}"


def own_files(folder: Path) -> set[Path]:
    """The files, as `folder / relative`, of a report or a training in `folder`, whole or not.

    Those in figures/ and in the parts' subfolders are among them. Folders are not, since they
    may also hold a user's files. Whatever is missing or cannot be read is nobody's.
    """
    found = report_files(folder) | training_files(folder)
    for part in manifest_of(folder).parts:
        found |= report_files(folder / part)
    return found


def require_own(folder: Path, paths: Iterable[Path]) -> None:
    """Refuse any of `paths` that exists and is not of the report or training in `folder`."""
    # Listed before ours are, so that what another command writes meanwhile is among those.
    present = {path for path in paths if os.path.lexists(path)}
    if taken := sorted(present - report_files(folder) - training_files(folder)):
        more = f" (and {len(taken) - 3} more)" if taken[3:] else ""
        raise PhaselineError(
            f"cannot replace {', '.join(map(str, taken[:3]))}{more}: not written by this "
            "phaseline, or changed since. Move what is in the way, or write to another folder"
        )


def report_files(folder: Path) -> set[Path]:
    """Those of the report in `folder`, without its parts."""
    listed = {folder / name: known for name, known in manifest_of(folder).files.items()}
    found = {path for path, known in listed.items() if _has_fingerprint(path, known)}
    if _read_manifest(folder):
        found.add(folder / MANIFEST)
    written = {*listed, folder / MANIFEST}
    for parent in {path.parent for path in written}:
        found |= {path for path, target in _temporary_files(parent) if target in written}
    return found


def manifest_of(folder: Path) -> Manifest:
    """The stored one, or else what the files' contents show.

    Release 0.3.0 wrote no manifest, and a copy of a report may have lost the hidden file.
    """
    if stored := _read_manifest(folder):
        return stored
    page = _page(folder)
    summary = _read(folder / SUMMARY) if _is_summary(folder / SUMMARY) else b""
    parts = re.findall(rf'\n      "folder": "({_PART})"', summary.decode(errors="replace"))
    parts += re.findall(rf'href="\./({_PART})/{PAGE}"', page)
    files = {
        path.relative_to(folder).as_posix(): [fingerprint(_read(path))]
        for path in _recognised_files(folder, page, has_summary=bool(summary))
    }
    return Manifest(files=files, parts=sorted(set(parts)))


def training_files(folder: Path) -> set[Path]:
    """Checkpoints and weights."""
    signed = re.compile(rb'"phaseline\.(card|checkpoint)":')
    found = {
        path for path in folder.glob("*.safetensors") if signed.search(_read(path, _HEAD_BYTES))
    }
    return found | {
        path for path, target in _temporary_files(folder) if _TRAINING.fullmatch(target.name)
    }


def _read_manifest(folder: Path) -> Manifest | None:
    content = _read(folder / MANIFEST)
    with suppress(ValidationError):
        return Manifest.model_validate_json(content) if content else None
    return None


def _has_fingerprint(path: Path, known: list[str]) -> bool:
    with suppress(OSError):
        size = f"{path.stat().st_size}:"  # Asked first, since a user's file may be huge.
        return any(each.startswith(size) for each in known) and fingerprint(_read(path)) in known
    return False


def _temporary_files(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each with the file that it was to become."""
    for path in folder.glob("*.tmp"):
        if found := _TEMPORARY.fullmatch(path.name):
            yield path, path.with_name(found[1])


def _recognised_files(folder: Path, page: str, has_summary: bool) -> Iterator[Path]:
    if has_summary:
        yield folder / SUMMARY
    if page:
        yield folder / PAGE
        drawn = [folder / name for name in re.findall(rf'href="({FIGURES}/[\w=.,+-]+\.pdf)"', page)]
    else:  # The page came last, so this report is half written.
        pdfs = (folder / FIGURES).glob("*.pdf") if has_summary else ()
        named = [path for path in pdfs if re.fullmatch(_FILE, f"{FIGURES}/{path.name}")]
        drawn = [pdf for pdf in named if _FIGURE_OF_0_3.fullmatch(pdf.name) and _is_figure(pdf)]
    for pdf in drawn:
        png, csv = pdf.with_suffix(".png"), pdf.with_suffix(".csv")
        if _is_figure(pdf):
            yield pdf
        if (image := _read(png)) and (not page or base64.b64encode(image).decode() in page):
            yield png
        if _read(csv, _HEAD_BYTES).partition(b"\n")[0].endswith(b"\r"):  # As `csv` ends a row.
            yield csv


def _page(folder: Path) -> str:
    """Its text, if it is ours."""
    if "· phaseline</title>".encode() not in _read(folder / PAGE, _HEAD_BYTES):
        return ""
    return _read(folder / PAGE).decode(errors="replace")


def _is_summary(path: Path) -> bool:
    opening = rb'\{\s+"format": 1,\s+"coupling": ".*",\s+"verdict": '
    return bool(re.match(opening, _read(path, _HEAD_BYTES)))


def _is_figure(pdf: Path) -> bool:
    """Matplotlib dates each PDF unless it is told not to, as we tell it."""
    content = _read(pdf)
    return b"(Matplotlib pdf backend" in content and b"/CreationDate" not in content


def _read(path: Path, limit: int = -1) -> bytes:
    with suppress(OSError):
        if path.is_file():  # Opening a pipe would wait for ever.
            with path.open("rb") as file:
                return file.read(limit)
    return b""
