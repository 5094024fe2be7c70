"""A folder of runs: numbered plans, and each group's immutable segments and checkpoints.

Nothing is locked. A plan or checkpoint is published under the next number, exclusively, so of
two writers the first wins and the other reads its work. See docs/formats.md.
"""

from __future__ import annotations

import json
import os
import re
import secrets
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from phaseline.errors import PhaselineError
from phaseline.runs.checkpoint import Checkpoint, RunRecord
from phaseline.runs.files import explain_os_errors, write_whole
from phaseline.runs.plan import FORMAT, Group, Plan, Request, RunPlan
from phaseline.runs.planning import extend

Arrays = Mapping[str, NDArray[Any]]
Content = TypeVar("Content")
Record = TypeVar("Record", bound=BaseModel)

CONFIGURATIONS = "configurations"
CONFIGURED_SAMPLES = "configured-samples"
_RECORD = "checkpoint.json"
_BEQUEST = "thermalised.npz"
_PLAN = re.compile(r"plan-(\d+)\.json")
_CHECKPOINT = re.compile(r"checkpoint-(\d+)\.npz")
_GROUP_FILE = re.compile(r"(?:checkpoint|samples)-(\d+)[.-].*")


@dataclass(frozen=True)
class Store:
    folder: Path

    def plan(self) -> Plan:
        _, plan = self._latest_plan()
        if plan is None:
            raise PhaselineError(
                f"{self.folder} holds no runs; give a folder that `phaseline simulate` wrote"
            )
        return plan

    def register(self, request: Request) -> Plan:
        """Add the runs of a study to the folder, which is created if need be."""
        while True:
            number, held = self._latest_plan()
            try:
                plan = extend(held, request)
            except PhaselineError as error:
                raise PhaselineError(
                    f"cannot continue {self.folder}: {error}; choose another folder"
                ) from None
            self._keep_starts(request.starts)
            if plan == held:
                return plan
            with explain_os_errors("write to", self.folder):
                self._runs.mkdir(parents=True, exist_ok=True)
                try:
                    with write_whole(self._plan_path(number + 1), exclusive=True) as file:
                        file.write(plan.model_dump_json(indent=1).encode())
                except FileExistsError:
                    continue
            return plan

    def group(self, group: Group) -> GroupStore:
        return GroupStore(self._runs / group.name, group)

    def _keep_starts(self, starts: Mapping[str, Arrays]) -> None:
        """The folder must not depend on a user's file staying as it is."""
        for label, arrays in starts.items():
            if not (path := _start_path(self._runs, label)).exists():
                with explain_os_errors("write to", self.folder):
                    self._runs.mkdir(parents=True, exist_ok=True)
                    with write_whole(path) as file:
                        _write_archive(file, arrays)

    @property
    def _runs(self) -> Path:
        return self.folder / "runs"

    def _plan_path(self, number: int) -> Path:
        return self._runs / f"plan-{number:06}.json"

    def _latest_plan(self) -> tuple[int, Plan | None]:
        number = _highest_number(self._runs, _PLAN)
        if not number:
            return 0, None
        path = self._plan_path(number)
        with _reading(path):
            return number, _parse(Plan, path.read_bytes(), path)


@dataclass(frozen=True)
class GroupStore:
    folder: Path
    group: Group

    def checkpoint(self) -> Checkpoint:
        """The latest checkpoint, without its arrays."""
        return self._read_latest(_read_record) or self._unstarted()

    def restore(self) -> tuple[Checkpoint, Arrays]:
        """The latest checkpoint, with its arrays."""
        found = self._read_latest(lambda path: (_read_record(path), read_arrays(path)))
        return found or (self._unstarted(), {})

    def can_start(self) -> bool:
        """False while the group waits for its parent to thermalise."""
        parent = self.group.parent
        return parent is None or (self.folder.parent / parent / _BEQUEST).exists()

    def start(self, run: RunPlan) -> Arrays:
        """A user's arrays, or the parent's state. Empty where a run starts as its model does."""
        if self.group.parent is not None:
            path = self.folder.parent / self.group.parent / _BEQUEST
        elif run.start_arrays is not None:
            path = _start_path(self.folder.parent, run.start_arrays)
        else:
            return {}
        with _reading(path):
            return read_arrays(path)

    def bequeath(self, state: Arrays) -> None:
        """Keep what this group's children start from. Every writer has the same to keep."""
        with explain_os_errors("write to", self.folder):
            self.folder.mkdir(exist_ok=True)
            with write_whole(self.folder / _BEQUEST) as file:
                _write_archive(file, state)

    def samples(self, checkpoint: Checkpoint) -> list[list[NDArray[Any]]]:
        """For each run, its blocks of samples in chain order."""
        return [list(self.blocks(checkpoint, str(run))) for run in range(len(checkpoint.runs))]

    def blocks(self, checkpoint: Checkpoint, member: str) -> Iterator[NDArray[Any]]:
        """One array of each segment that has it, read when its turn comes."""
        for name in checkpoint.segments:
            with _reading(self.folder / name):
                found = read_arrays(self.folder / name, member)
            yield from found.values()

    def publish(
        self, parent: Checkpoint, records: list[RunRecord], arrays: Arrays, samples: Arrays
    ) -> Checkpoint:
        """Follow `parent`, and return the latest checkpoint: another writer's, if it was first.

        `samples` are those made since `parent`, by their names in a segment.
        """
        number = parent.number + 1
        segment = f"samples-{number:06}-{secrets.token_hex(4)}.npz"
        segments = [*parent.segments, segment] if samples else parent.segments
        latest = Checkpoint(number=number, segments=segments, runs=records)
        with explain_os_errors("write to", self.folder):
            self.folder.mkdir(exist_ok=True)
            try:
                if samples:
                    with write_whole(self.folder / segment) as file:
                        _write_archive(file, samples)
                with write_whole(self._checkpoint_path(number), exclusive=True) as file:
                    _write_archive(file, arrays, latest)
            except (FileExistsError, FileNotFoundError):
                # The winner took the number, and may have tidied our temporary file away.
                latest = self.checkpoint()
                if latest.number < number:
                    raise
            self._tidy(latest)
        return latest

    def _tidy(self, checkpoint: Checkpoint) -> None:
        """Remove what no successor of `checkpoint` can need."""
        needed = {*checkpoint.segments, self._checkpoint_path(checkpoint.number).name}
        for path in list(self.folder.iterdir()):
            match = _GROUP_FILE.fullmatch(path.name)
            if not match or int(match[1]) > checkpoint.number or path.name in needed:
                continue
            if not _CHECKPOINT.fullmatch(path.name):
                path.unlink(missing_ok=True)
            elif path.stat().st_size:
                # Emptied and not removed, so that a late writer finds the number taken.
                path.write_bytes(b"")

    def _read_latest(self, read: Callable[[Path], Content]) -> Content | None:
        while number := _highest_number(self.folder, _CHECKPOINT):
            path = self._checkpoint_path(number)
            try:
                with _reading(path):
                    return read(path)
            except PhaselineError:
                # A checkpoint may be emptied under a reader, but only after its successor is out.
                if _highest_number(self.folder, _CHECKPOINT) == number:
                    raise
        return None

    def _checkpoint_path(self, number: int) -> Path:
        return self.folder / f"checkpoint-{number:06}.npz"

    def _unstarted(self) -> Checkpoint:
        return Checkpoint(runs=[RunRecord() for _ in self.group.runs])


def _start_path(runs: Path, label: str) -> Path:
    return runs / f"start-{label}.npz"


def _highest_number(folder: Path, pattern: re.Pattern[str]) -> int:
    with explain_os_errors("read", folder):
        names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 (twice as fast)
    return max((int(match[1]) for match in map(pattern.fullmatch, names) if match), default=0)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with explain_os_errors("read", path):
            yield
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError, zlib.error) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise PhaselineError(
            f"{path} is damaged ({cause}); restore it from a backup, "
            f"or move {path.parent} away to simulate it afresh"
        ) from error


def _parse(kind: type[Record], text: bytes, path: Path) -> Record:
    content = json.loads(text)
    if content["format"] not in range(1, FORMAT + 1):
        raise PhaselineError(
            f"{path} has format {content['format']}, and this phaseline reads up to {FORMAT}; "
            "upgrade phaseline"
        )
    return kind.model_validate(content)


def _read_record(path: Path) -> Checkpoint:
    with ZipFile(path) as archive:
        return _parse(Checkpoint, archive.read(_RECORD), path)


def read_arrays(path: Path, only: str | None = None) -> Arrays:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        names = [name for name in archive.files if name != _RECORD and only in (None, name)]
        return {name: archive[name] for name in names}


def _write_archive(file: BinaryIO, arrays: Arrays, record: Checkpoint | None = None) -> None:
    with ZipFile(file, "w", compresslevel=1) as archive:
        if record is not None:
            archive.writestr(_RECORD, record.model_dump_json())
        for name, array in arrays.items():
            archive.compression = ZIP_DEFLATED if name.endswith(CONFIGURATIONS) else ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
