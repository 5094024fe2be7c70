"""The store's .npz files: written without pickles, and read against their ZIP checksums."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]

CONFIGURATIONS = "configurations"
CONFIGURED_SAMPLES = "configured-samples"
_RECORD = "checkpoint.json"
_CHUNK_BYTES = 1 << 18


def write_archive(file: BinaryIO, arrays: Arrays, record: str | None = None) -> None:
    with ZipFile(file, "w", compresslevel=1) as archive:
        if record is not None:
            archive.writestr(_RECORD, record)
        for name, array in arrays.items():
            archive.compression = ZIP_DEFLATED if name.endswith(CONFIGURATIONS) else ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_checkpoint_json(path: Path) -> bytes:
    with ZipFile(path) as archive:
        return archive.read(_RECORD)


def read_arrays(path: Path, only: str | None = None) -> Arrays:
    arrays = {}
    with ZipFile(path) as archive:
        for entry in archive.namelist():
            name = entry.removesuffix(".npy")
            if entry.endswith(".npy") and only in (None, name):
                with archive.open(entry) as member:
                    arrays[name] = npy.read_array(member, allow_pickle=False)
                    # The checksum is compared at the end, which a corrupt shape stops short of.
                    if member.read(1):
                        raise BadZipFile(f"{entry} is longer than its header says")
    return arrays


def verify_archive(path: Path) -> dict[str, int]:
    """Compare every checksum, in little memory. Returns the rows of each run's samples, if any."""
    rows = {}
    with ZipFile(path) as archive:
        for entry in archive.infolist():
            # The directory has no checksum, and a corrupt length there makes a comment of the rest.
            if entry.comment:
                raise BadZipFile("its directory is corrupt")
            with archive.open(entry) as member:
                while member.read(_CHUNK_BYTES):
                    pass
                if (run := entry.filename.removesuffix(".npy")).isdigit():
                    member.seek(0)
                    npy.read_magic(member)
                    shape, _, dtype = npy.read_array_header_1_0(member)
                    if dtype.hasobject:
                        raise ValueError("it holds objects, and allow_pickle is off")
                    rows[run] = shape[0]
    return rows
