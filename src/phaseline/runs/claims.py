"""Keeps commands that share a folder from working on one group at the same time.

A command has one file, and a claim is a hard link to it: taking one is atomic on NFS too, and
touching the file renews them all. Claims only save work. Exclusive checkpoints keep runs correct.
"""

from __future__ import annotations

import errno
import functools
import hashlib
import os
import re
import secrets
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from phaseline.runs.files import explain_os_errors, link, patiently, remove, replace

EXPIRY_SECONDS = 120.0
_RENEWALS_PER_EXPIRY = 24
_LITTER_SECONDS = 7 * 86400
"""A silent command may only be suspended, so its own files outlast its claims."""


@dataclass(frozen=True)
class _Holder:
    signature: bytes
    renewed: float
    """By the file server's clock, since those of the hosts may disagree."""

    def is_gone(self, now: float) -> bool:
        if now - self.renewed > EXPIRY_SECONDS:
            return True
        match = re.fullmatch(rb"(.*)\n(\d{1,9})\n\w+\n", self.signature)
        return match is not None and match[1] == _host().encode() and _has_ended(int(match[2]))


class Claims:
    def __init__(self, store_folder: Path) -> None:
        token = secrets.token_hex(8)
        self._folder = store_folder / "runs" / "claims"
        self.file = self._folder / f"@{token}"
        """Files named after it, with a suffix, are removed with it."""
        self._signature = f"{_host()}\n{os.getpid()}\n{token}\n".encode()
        self._held: set[str] = set()
        self._renewal_due = 0.0
        self._server_time = 0.0

    def __enter__(self) -> Self:
        with explain_os_errors("write to", self._folder):
            self.renew()
            self._clear_the_dead()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # What is left expires.
            for name in list(self._held):
                self._release(name)
            _remove_command(self.file)

    def take(self, name: str) -> bool:
        """False while a living command holds it."""
        self.renew(now=not self.file.exists())
        with explain_os_errors("write to", self._folder):
            if taken := self._take(self._folder / name):
                self._held.add(name)
        return taken

    def release(self, name: str) -> None:
        with explain_os_errors("write to", self._folder):
            self._release(name)

    def renew(self, now: bool = False) -> None:
        """Call it often: it touches the disk only when that is due."""
        if not now and time.monotonic() < self._renewal_due:
            return
        self._renewal_due = time.monotonic() + EXPIRY_SECONDS / _RENEWALS_PER_EXPIRY
        with explain_os_errors("write to", self._folder):
            try:
                os.utime(self.file)
            except FileNotFoundError:  # The first time, or after being taken for dead.
                self._folder.mkdir(exist_ok=True)
                self.file.write_bytes(self._signature)
            self._server_time = self.file.stat().st_mtime

    def _take(self, path: Path) -> bool:
        with suppress(FileExistsError):
            link(self.file, path)
            return True
        holder = _read(path)
        if holder is None:
            return False
        if holder.signature == self._signature:  # NFS may repeat a request that had succeeded.
            return True
        if not holder.is_gone(self._server_time):
            return False
        # Of all who find this holder gone, the one who claims its succession may replace it.
        digest = hashlib.sha256(path.name.encode() + holder.signature).hexdigest()
        succession = path.with_name(f"+{digest[:32]}")
        if not self._take(succession):
            return False
        if _read(path) == holder:
            replace(succession, path)
            return True
        remove(succession)
        return False

    def _release(self, name: str) -> None:
        self._held.discard(name)
        holder = _read(path := self._folder / name)
        if holder and holder.signature == self._signature:
            remove(path)

    def _clear_the_dead(self) -> None:
        for path in list(self._folder.glob("@" + "?" * 16)):
            if (holder := _read(path)) and holder.is_gone(self._server_time - _LITTER_SECONDS):
                _remove_command(path)


def _remove_command(file: Path) -> None:
    for path in [*file.parent.glob(f"{file.name}.*"), file]:
        remove(path)


def _read(path: Path) -> _Holder | None:
    try:
        # Opening, unlike `stat`, makes NFS ask the server.
        with patiently(lambda: path.open("rb")) as file:
            return _Holder(file.read(1024), os.fstat(file.fileno()).st_mtime)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ESTALE):
            return None
        raise


@functools.cache
def _host() -> str:
    """What two processes must share for a process number to mean the same to both."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()} {boot} {Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()


def _has_ended(process: int) -> bool:
    try:
        # A killed process stays listed until its parent asks after it.
        return bool(psutil.Process(process).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error:  # It has ended, or it is another user's and hidden.
        return not psutil.pid_exists(process)
