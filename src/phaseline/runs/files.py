"""Writing a file so that it appears whole or not at all, even if the machine fails."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from phaseline.errors import PhaselineError


@contextmanager
def write_whole(path: Path, *, exclusive: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that becomes `path`. If `exclusive`, a taken name raises `FileExistsError`."""
    temporary = path.with_name(f"{path.name}.{secrets.token_hex(4)}.tmp")
    publish: Callable[[Path, Path], None] = os.link if exclusive else os.replace
    try:
        with temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        publish(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
    _sync_folder(path.parent)


@contextmanager
def explain_os_errors(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PhaselineError(f"cannot {verb} {path}: {error.strerror or error}") from error


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
