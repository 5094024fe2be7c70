"""The decisions of a self-refining scan: numbered files, each published exclusively."""

from __future__ import annotations

import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from phaseline.errors import PhaselineError
from phaseline.runs.files import explain_os_errors, write_whole
from phaseline.scan import Value

FORMAT = 1


class Order(BaseModel, frozen=True):
    parameters: dict[str, bool | Value]
    samples: int = Field(ge=1)
    """In all."""


class Decision(BaseModel, frozen=True):
    format: int = FORMAT
    goal: str
    """A digest of the study that it serves."""
    readings: dict[str, dict[str, Any]]
    """For each part of the scan, by its label: what the analysis made of the round before."""
    orders: list[Order]
    """What it adds to the earlier decisions."""


@dataclass(frozen=True)
class Decisions:
    folder: Path

    def read(self) -> list[Decision]:
        paths = itertools.takewhile(Path.exists, map(self.path, itertools.count(1)))
        return list(map(_read, paths))

    def publish(self, number: int, decision: Decision) -> None:
        """Nothing happens if another command was first."""
        with explain_os_errors("write to", self.folder):
            try:
                with write_whole(self.path(number), exclusive=True) as file:
                    file.write(decision.model_dump_json(indent=1).encode())
            except FileExistsError:
                return

    def path(self, number: int) -> Path:
        return self.folder / "runs" / f"decision-{number:06}.json"


def _read(path: Path) -> Decision:
    with explain_os_errors("read", path):
        text = path.read_bytes()
    try:
        content = json.loads(text)
        if content["format"] != FORMAT:
            raise PhaselineError(
                f"{path} has format {content['format']}, and this phaseline reads format "
                f"{FORMAT}; upgrade phaseline"
            )
        return Decision.model_validate(content)
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(path) from error


def damaged(path: Path) -> PhaselineError:
    return PhaselineError(
        f"{path} is damaged; restore it from a backup, or move it and the later decisions away "
        "to have them made again"
    )
