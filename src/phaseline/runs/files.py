"""Writing a file so that it appears whole or not at all, even if the machine fails."""

from __future__ import annotations

import errno
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

from phaseline.errors import PhaselineError

Value = TypeVar("Value")

_NO_LINKS = (errno.EPERM, errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
_NO_FOLDER_SYNC = (errno.EACCES, errno.EBADF, errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP)
_PAUSES_SECONDS = (0.01, 0.03, 0.1, 0.3, 1.0)


@contextmanager
def write_whole(path: Path, *, exclusive: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that becomes `path`. If `exclusive`, a taken name raises `FileExistsError`."""
    temporary = path.with_name(f"{path.name}.{secrets.token_hex(4)}.tmp")
    publish = link if exclusive else replace
    try:
        with temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        publish(temporary, path)
    finally:
        remove(temporary)
    _sync_folder(path.parent)


def link(file: Path, name: Path) -> None:
    """Give a file a second name. A taken name raises `FileExistsError`."""
    try:
        patiently(lambda: os.link(file, name))
    except OSError as error:
        if error.errno not in _NO_LINKS:
            raise
        cause = f"{error.strerror}; a folder of runs needs a file system with hard links"
        raise OSError(error.errno, cause) from error


def replace(file: Path, name: Path) -> None:
    patiently(lambda: file.replace(name))


def remove(file: Path) -> None:
    patiently(lambda: file.unlink(missing_ok=True))


def patiently(action: Callable[[], Value]) -> Value:
    """Windows denies access while another command or a virus scanner has the file open."""
    for pause in _PAUSES_SECONDS:
        try:
            return action()
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EBUSY):
                raise
        time.sleep(pause)
    return action()


@contextmanager
def explain_os_errors(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PhaselineError(f"cannot {verb} {path}: {error.strerror or error}") from error


def _sync_folder(folder: Path) -> None:
    """Windows cannot open a folder, and CIFS cannot sync one. The file is whole all the same."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _NO_FOLDER_SYNC:
            raise
