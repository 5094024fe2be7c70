"""The decisions of a self-refining scan: numbered files, each published exclusively."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from phaseline.runs.damage import Damage, DamageError, Harm, reading
from phaseline.runs.files import explain_os_errors
from phaseline.runs.records import parse_record, publish_record
from phaseline.scan import Value

FORMAT = 1
_NAME = re.compile(r"decision-(\d+)\.json")
_REMEDY = (
    "restore it from a backup, or move it and the later decisions away to have them made again"
)


class Addition(BaseModel, frozen=True):
    parameters: dict[str, bool | Value]
    samples: int = Field(ge=1)
    """In all."""


class Decision(BaseModel, frozen=True):
    format: int = FORMAT
    goal: str
    """A digest of the study that it serves."""
    readings: dict[str, dict[str, Any]]
    """For each part of the scan, by its label: what the analysis made of the round before."""
    orders: list[Addition]
    """What it adds to the earlier decisions."""


@dataclass(frozen=True)
class Decisions:
    folder: Path

    def read(self) -> list[Decision]:
        """Up to the highest number, so that a gap is not taken for the end."""
        matches = (_NAME.fullmatch(path.name) for path in self.folder.glob("runs/decision-*"))
        last = max((int(match[1]) for match in matches if match), default=0)
        return [_read(self.path(number)) for number in range(1, last + 1)]

    def publish(self, number: int, decision: Decision) -> None:
        """Nothing happens if another command was first."""
        with explain_os_errors("write to", self.folder), suppress(FileExistsError):
            publish_record(self.path(number), decision)

    def path(self, number: int) -> Path:
        return self.folder / "runs" / f"decision-{number:06}.json"


def _read(path: Path) -> Decision:
    with reading(path, _REMEDY, Harm.PROGRESS):
        return Decision.model_validate(parse_record(path.read_bytes(), path, FORMAT))


def damaged(path: Path) -> DamageError:
    return DamageError([Damage(path, "is damaged", _REMEDY, Harm.PROGRESS)])
