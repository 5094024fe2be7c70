"""The store's JSON records: each has a format, and one that is a file by itself has a checksum."""

from __future__ import annotations

import json
import zlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from phaseline.errors import PhaselineError
from phaseline.runs.files import write_whole

CHECKSUM = "checksum"


def publish_record(path: Path, record: BaseModel) -> None:
    """A taken name raises `FileExistsError`."""
    content = json.loads(record.model_dump_json())
    with write_whole(path, exclusive=True) as file:
        file.write(json.dumps(content | {CHECKSUM: _checksum(content)}, indent=1).encode())


def parse_record(text: bytes, path: Path, latest_format: int) -> dict[str, Any]:
    """Its content, compared with the checksum if it has one."""
    content: dict[str, Any] = json.loads(text)
    if content["format"] > latest_format:
        raise PhaselineError(
            f"{path} has format {content['format']}, and this phaseline reads up to "
            f"{latest_format}; upgrade phaseline"
        )
    if CHECKSUM in content and content[CHECKSUM] != _checksum(content):
        raise ValueError("it does not match its checksum")
    return content


def _checksum(content: dict[str, Any]) -> str:
    """Of the values, so that a copy with other line ends still matches."""
    values = {key: value for key, value in content.items() if key != CHECKSUM}
    return f"{zlib.crc32(json.dumps(values, sort_keys=True).encode()):08x}"
