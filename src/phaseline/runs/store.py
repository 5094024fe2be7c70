"""A folder of runs: numbered plans, and each group's immutable segments and checkpoints.

Nothing is locked. A plan or checkpoint is published under the next number, exclusively, so of
two writers the first wins and the other reads its work. See docs/formats.md.
"""

from __future__ import annotations

import os
import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import NDArray

from phaseline.errors import PhaselineError
from phaseline.runs.archives import Arrays as Arrays
from phaseline.runs.archives import read_arrays, read_checkpoint_json, verify_archive, write_archive
from phaseline.runs.checkpoint import Checkpoint, RunRecord
from phaseline.runs.damage import MISSING, Damage, DamageError, Harm, noting, reading
from phaseline.runs.files import explain_os_errors, write_whole
from phaseline.runs.plan import FORMAT, Group, Plan, Request, RunPlan
from phaseline.runs.planning import extend, verify_plan
from phaseline.runs.records import CHECKSUM, parse_record, publish_record

Content = TypeVar("Content")

_BEQUEST = "thermalised.npz"
_PLAN = re.compile(r"plan-(\d+)\.json")
_GROUP = re.compile(r".+_[0-9a-f]{10}")
_CHECKPOINT = re.compile(r"checkpoint-(\d+)\.npz")
_SEGMENT = re.compile(r"samples-(\d+)-\w+\.npz")
_GROUP_FILE = re.compile(r"(?:checkpoint|samples)-(\d+)[.-].*")
_FIRST_FILE_IN_WRITING = re.compile(r"(?:checkpoint-000001|samples-000001|thermalised).*\.tmp")
_REPEAT = "repeat the command that simulated it"
_START_REMEDY = "repeat the command that gave this start, which writes it again"


@dataclass(frozen=True)
class Store:
    folder: Path

    def exists(self) -> bool:
        """Whether `simulate` wrote this folder, even if its plans are gone."""
        return bool(_highest(_names(self._runs), _PLAN) or self.unlisted(None))

    def plan(self) -> Plan:
        _, plan = self._latest_plan()
        if plan is not None:
            return plan
        if unlisted := self.unlisted(None):
            raise DamageError(unlisted)
        raise PhaselineError(
            f"{self.folder} holds no runs; give a folder that `phaseline simulate` wrote"
        )

    def register(self, request: Request, say: Callable[[str], None] = lambda text: None) -> Plan:
        """Add the runs of a study to the folder, which is created if need be."""
        while True:
            number, held = self._latest_plan()
            try:
                plan = extend(held, request)
            except PhaselineError as error:
                raise PhaselineError(
                    f"cannot continue {self.folder}: {error}; choose another folder"
                ) from None
            if unlisted := self.unlisted(held):
                self._adopt(unlisted, plan, is_first=held is None, say=say)
            self._keep_starts(request.starts, held, say)
            if plan == held:
                return plan
            with explain_os_errors("write to", self.folder):
                self._runs.mkdir(parents=True, exist_ok=True)
                try:
                    publish_record(self._plan_path(number + 1), plan)
                except FileExistsError:
                    continue
            return plan

    def group(self, group: Group) -> GroupStore:
        return GroupStore(self._runs / group.name, group)

    def unlisted(self, plan: Plan | None) -> list[Damage]:
        """The folders with samples that neither `plan` nor a later one lists."""
        names = set(filter(_GROUP.fullmatch, _names(self._runs))) - _group_names(plan)
        names = {name for name in names if _highest(_names(self._runs / name), _SEGMENT)}
        if not names:
            return []
        # A plan is published before its groups begin, so it is read after they were seen.
        number, latest = self._latest_plan()
        fault = f"holds samples that no plan lists, so {self._plan_path(number + 1)} {MISSING}"
        remedy = (
            f"restore it from a backup, or {_REPEAT} (with the same seed), "
            f"or move the folder out of {self._runs}"
        )
        unlisted = sorted(names - _group_names(latest))
        return [Damage(self._runs / name, fault, remedy) for name in unlisted]

    def verify_start(self, label: str) -> None:
        path = _start_path(self._runs, label)
        with reading(path, _START_REMEDY, Harm.PROGRESS):
            verify_archive(path)

    def _adopt(
        self, unlisted: list[Damage], plan: Plan, is_first: bool, say: Callable[[str], None]
    ) -> None:
        names = _group_names(plan)
        if adopted := sum(each.path.name in names for each in unlisted):
            say(f"a plan {MISSING} from {self._runs}; this study takes up {adopted} groups again")
        elif is_first:
            # A first plan fixes the folder's seed, and a wrong one would shut those runs out.
            raise DamageError(
                unlisted,
                "This study gives none of those runs, so nothing was written. If it has no "
                "`seed`, give it the one that an earlier result.json records.",
            )

    def _keep_starts(
        self, starts: Mapping[str, Arrays], held: Plan | None, say: Callable[[str], None]
    ) -> None:
        """The folder must not depend on a user's file staying as it is."""
        known = {run.start_arrays for group in held.groups for run in group.runs} if held else ()
        for label, arrays in starts.items():
            try:
                self.verify_start(label)
            except DamageError as error:
                (damage,) = error.damage
                if label in known:
                    say(f"{damage.path} {damage.fault}, and is written again")
                with explain_os_errors("write to", self.folder):
                    self._runs.mkdir(parents=True, exist_ok=True)
                    with write_whole(damage.path) as file:
                        write_archive(file, arrays)

    @property
    def _runs(self) -> Path:
        return self.folder / "runs"

    def _plan_path(self, number: int) -> Path:
        return self._runs / f"plan-{number:06}.json"

    def _latest_plan(self) -> tuple[int, Plan | None]:
        number = _highest(_names(self._runs), _PLAN)
        if not number:
            return 0, None
        path = self._plan_path(number)
        with reading(path, f"restore it from a backup, or move it away and {_REPEAT}"):
            content = parse_record(path.read_bytes(), path, FORMAT)
            plan = Plan.model_validate(content)
            if CHECKSUM not in content:
                verify_plan(plan)
        return number, plan


@dataclass(frozen=True)
class GroupStore:
    folder: Path
    group: Group

    def checkpoint(self, verify: bool = False) -> Checkpoint:
        """The latest checkpoint, without its arrays. To `verify` is to test their checksums."""

        def read(path: Path) -> Checkpoint:
            if verify:
                verify_archive(path)
            return self._read_record(path)

        return self._read_latest(read) or self.unstarted()

    def restore(self) -> tuple[Checkpoint, Arrays]:
        """The latest checkpoint, with its arrays."""
        found = self._read_latest(lambda path: (self._read_record(path), read_arrays(path)))
        return found or (self.unstarted(), {})

    def unstarted(self) -> Checkpoint:
        return Checkpoint(runs=[RunRecord() for _ in self.group.runs])

    def can_start(self) -> bool:
        """False while the group waits for its parent to thermalise."""
        parent = self.group.parent
        is_free = parent is None or (self.folder.parent / parent / _BEQUEST).exists()
        return is_free or self._has_checkpoint()

    def start_path(self, run: RunPlan) -> Path | None:
        if self.group.parent is not None:
            return self.folder.parent / self.group.parent / _BEQUEST
        return _start_path(self.folder.parent, run.start_arrays) if run.start_arrays else None

    def start(self, run: RunPlan) -> Arrays:
        """For warming a process up. A run that has begun can do without a damaged one."""
        try:
            return self.read_start(run)
        except DamageError:
            if self._has_checkpoint():
                return {}
            raise

    def read_start(self, run: RunPlan) -> Arrays:
        """A user's arrays, or the parent's state. Empty where a run starts as its model does."""
        if (path := self.start_path(run)) is None:
            return {}
        remedy = _remedy(path.parent) if self.group.parent else _START_REMEDY
        with reading(path, remedy, Harm.PROGRESS):
            return read_arrays(path)

    @property
    def bequest_path(self) -> Path:
        return self.folder / _BEQUEST

    def save_thermalised_state(self, state: Arrays) -> None:
        """Keep what this group's children start from. Every writer has the same to keep."""
        with explain_os_errors("write to", self.folder):
            self._begin_writing()
            with write_whole(self.bequest_path) as file:
                write_archive(file, state)

    def verify_bequest(self) -> None:
        with reading(self.bequest_path, _remedy(self.folder), Harm.PROGRESS):
            verify_archive(self.bequest_path)

    def samples(self, checkpoint: Checkpoint) -> list[list[NDArray[Any]]]:
        """For each run, its blocks of samples in chain order."""
        return [list(self.blocks(checkpoint, str(run))) for run in range(len(checkpoint.runs))]

    def blocks(self, checkpoint: Checkpoint, member: str) -> Iterator[NDArray[Any]]:
        """One array of each segment that has it, read when its turn comes."""
        for name in checkpoint.segments:
            with self._reading(self.folder / name):
                found = read_arrays(self.folder / name, member)
            yield from found.values()

    def verify_segments(self, checkpoint: Checkpoint) -> None:
        """They must match their checksums, and hold the samples that `checkpoint` counts."""
        damage: list[Damage] = []
        rows: Counter[str] = Counter()
        for path in map(self.folder.joinpath, checkpoint.segments):
            with noting(damage), self._reading(path):
                rows.update(verify_archive(path))
        if damage:
            raise DamageError(damage)
        for run, record in enumerate(checkpoint.runs):
            if (held := rows[str(run)]) != record.samples:
                fault = f"counts {record.samples} samples, and {held} are in its segments"
                names = ", ".join(checkpoint.segments)
                raise self._damage(self._checkpoint_path(checkpoint.number), f"{fault} ({names})")

    def require_segments(self, checkpoint: Checkpoint) -> None:
        """A quick look, which reads none of them."""
        for name in sorted(set(checkpoint.segments).difference(_names(self.folder))):
            with self._reading(self.folder / name):
                (self.folder / name).open("rb").close()  # A listing may lag behind a writer.

    def lost(self, checkpoint: Checkpoint) -> DamageError:
        return self._damage(self._checkpoint_path(checkpoint.number), MISSING)

    def require_not_erased(self) -> None:
        """A folder with neither a checkpoint nor a sign of a first one to come has been emptied."""
        # The checkpoints are looked at last, as a writer may be at work.
        if not self.folder.is_dir() or self._is_starting(_names(self.folder)):
            return
        if not self._has_checkpoint():
            remedy = f"restore them from a backup, or {_REPEAT}, which makes the same samples again"
            fault = "has lost its checkpoints and samples"
            raise DamageError([Damage(self.folder, fault, remedy, Harm.ERASED)])

    def publish(
        self, parent: Checkpoint, records: list[RunRecord], arrays: Arrays, samples: Arrays
    ) -> Checkpoint:
        """Follow `parent`, and return the latest checkpoint: another writer's, if it was first.

        `samples` are those made since `parent`, by their names in a segment.
        """
        number = parent.number + 1
        segment = f"samples-{number:06}-{secrets.token_hex(4)}.npz"
        segments = [*parent.segments, segment] if samples else parent.segments
        record = Checkpoint(number=number, segments=segments, runs=records).model_dump_json()
        with explain_os_errors("write to", self.folder):
            self._begin_writing()
            try:
                if samples:
                    with write_whole(self.folder / segment) as file:
                        write_archive(file, samples)
                with write_whole(self._checkpoint_path(number), exclusive=True) as file:
                    write_archive(file, arrays, record)
            except (FileExistsError, FileNotFoundError):
                # The winner took the number, and may have tidied our temporary file away.
                if self.checkpoint().number < number:
                    raise
            # Ours may not be the latest even so: a purge of empty files frees old numbers.
            latest = self.checkpoint()
            self.require_segments(latest)
            self._tidy(latest)
        return latest

    def remove_stale_mark(self, latest: Checkpoint) -> None:
        """A kill just after the first checkpoint leaves the mark, which would hide its loss."""
        if latest.number and self._starting_mark.exists():
            with explain_os_errors("write to", self.folder):
                self._tidy(latest)

    @property
    def _starting_mark(self) -> Path:
        """Tells a first checkpoint that is still to come from one that was lost."""
        return self.folder.with_name(f"{self.folder.name}.starting")

    def _has_checkpoint(self) -> bool:
        return bool(_highest(_names(self.folder), _CHECKPOINT))

    def _begin_writing(self) -> None:
        if not self._has_checkpoint():
            self._starting_mark.write_bytes(b"")
            self.folder.mkdir(exist_ok=True)

    def _tidy(self, checkpoint: Checkpoint) -> None:
        """Remove what no successor of `checkpoint` can need."""
        self._starting_mark.unlink(missing_ok=True)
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
        names = _names(self.folder)
        while True:
            number = _highest(names, _CHECKPOINT)
            try:
                self._require_no_later_checkpoint(number, names)
                if not number:
                    return None
                with self._reading(path := self._checkpoint_path(number)):
                    return read(path)
            except PhaselineError:
                # A checkpoint may be emptied under a reader, but only after its successor is out.
                names = _names(self.folder)
                if _highest(names, _CHECKPOINT) == number:
                    raise

    def _require_no_later_checkpoint(self, number: int, names: list[str]) -> None:
        """A writer's segment is one ahead of the latest checkpoint, which is whole until then."""
        newest, path = _highest(names, _SEGMENT), self._checkpoint_path(number)
        if number:
            with self._reading(path):
                is_whole = path.stat().st_size > 0
        else:
            is_whole = not newest or self._is_starting(names)
        if newest > number + is_whole:
            raise self._damage(self._checkpoint_path(newest), MISSING)
        if not is_whole:
            successor = self._checkpoint_path(number + 1).name
            raise self._damage(path, f"is damaged (it is empty), or {successor} {MISSING}")

    def _is_starting(self, names: list[str]) -> bool:
        """Version 0.3 leaves no mark, but most of its kills leave a temporary file."""
        return self._starting_mark.exists() or any(map(_FIRST_FILE_IN_WRITING.fullmatch, names))

    def _read_record(self, path: Path) -> Checkpoint:
        checkpoint = Checkpoint.model_validate(
            parse_record(read_checkpoint_json(path), path, FORMAT)
        )
        is_in_place = self._checkpoint_path(checkpoint.number) == path
        if not is_in_place or len(checkpoint.runs) != len(self.group.runs):
            raise ValueError("it is a copy of another checkpoint")
        return checkpoint

    def _reading(self, path: Path) -> AbstractContextManager[None]:
        return reading(path, _remedy(self.folder))

    def _damage(self, path: Path, fault: str) -> DamageError:
        return DamageError([Damage(path, fault, _remedy(self.folder))])

    def _checkpoint_path(self, number: int) -> Path:
        return self.folder / f"checkpoint-{number:06}.npz"


def _remedy(group_folder: Path) -> str:
    return (
        f"restore it from a backup, or move its folder out of {group_folder.parent} and "
        f"{_REPEAT}, which makes the same samples again"
    )


def _start_path(runs: Path, label: str) -> Path:
    return runs / f"start-{label}.npz"


def _group_names(plan: Plan | None) -> set[str]:
    return {group.name for group in plan.groups} if plan else set()


def _names(folder: Path) -> list[str]:
    with explain_os_errors("read", folder):
        return os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 (twice as fast)


def _highest(names: list[str], pattern: re.Pattern[str]) -> int:
    return max((int(match[1]) for match in map(pattern.fullmatch, names) if match), default=0)
