"""One file, by its format, as tables. Nothing is unpickled."""

from __future__ import annotations

import csv
import gzip
import json
import mmap
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from phaseline.errors import PhaselineError
from phaseline.readers import regular
from phaseline.readers.arrays import UNNAMED, Tree, columns_of, read_tree
from phaseline.readers.hdf5 import read_hdf5
from phaseline.readers.sections import Text
from phaseline.readers.source import (
    MAX_BYTES,
    Declarations,
    Findings,
    Source,
    named,
    require_within,
)
from phaseline.readers.text import read_text

_FOREIGN = (".pkl", ".pickle", ".pt", ".zip", ".bz2", ".xz", ".toml")
_MAPPED_BYTES = 64 << 20
_HEADER_BYTES = 1 << 20
"""Of a .npy file: room for the most columns that a structured array may have."""
_DAMAGE = (
    ValueError,
    EOFError,
    BadZipFile,
    zlib.error,
    pa.ArrowException,
    csv.Error,
    RecursionError,
)


class DamagedFileError(PhaselineError):
    """Its library cannot read it, as when a job is still writing it."""


def read_file(path: Path, request: Declarations, findings: Findings) -> list[Source]:
    name = str(path)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if suffix in _FOREIGN:
        raise PhaselineError(f"{name}: phaseline does not read samples from {suffix}; use CSV")
    try:
        require_within(MAX_BYTES, path.stat().st_size, "bytes", name)
        if suffix in (".parquet", ".pq"):
            return [table_source(_parquet(path), name)]
        if suffix in (".xlsx", ".xls", ".ods"):
            sheets = _sheets(path).items()
            return [s for key, text in sheets for s in read_text(text, key, request, findings)]
        if suffix == ".npy":
            array = np.lib.format.open_memmap(path, mode="r", max_header_size=_HEADER_BYTES)
            tree: Tree = {UNNAMED: array}
        elif suffix == ".npz":
            tree = _npz(path, findings)
        elif suffix in (".h5", ".hdf5", ".hdf"):
            tree = read_hdf5(path, findings)
        elif suffix == ".mat":
            tree = _mat(path, findings)
        elif suffix in (".json", ".jsonl"):
            tree = _json(_content(path, findings), suffix == ".jsonl", name, findings)
        elif request.dtype is not None:
            width = len(request.columns or "x")
            tree = _raw(_content(path, findings), request.dtype, width, name, findings)
        else:
            return read_text(_text(path, findings), name, request, findings)
        return read_tree(tree, name, request, findings)
    except MemoryError:
        raise PhaselineError(f"cannot read {name}: it does not fit in memory") from None
    except (OSError, *_DAMAGE) as error:
        if isinstance(error, OSError) and error.errno:
            raise PhaselineError(f"cannot read {name}: {error.strerror}") from error
        raise DamagedFileError(f"cannot read {name} as {suffix or 'text'}: {error}") from error


def table_source(table: pd.DataFrame, name: str) -> Source:
    if any(table.index.names):
        table = table.reset_index(allow_duplicates=True)
    table = named(table, [str(column).strip() for column in table.columns], name)
    return Source(name, table.set_axis(pd.RangeIndex(1, len(table) + 1)))


def _text(path: Path, findings: Findings) -> Text:
    """To copy a large file into memory would add a third to the time of parsing it."""
    if path.suffix.lower() == ".gz" or path.stat().st_size < _MAPPED_BYTES:
        return _content(path, findings)
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _content(path: Path, findings: Findings) -> bytes:
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    chunks, size = [], 0
    with gzip.open(path) as file:
        try:
            while chunk := file.read1(1 << 24):
                chunks.append(chunk)
                size += len(chunk)
                require_within(MAX_BYTES, size, "bytes", str(path))
        except EOFError:
            findings.warnings.append(f"{path} is cut short, and is read as far as it goes.")
    return b"".join(chunks)


def _parquet(path: Path) -> pd.DataFrame:
    with pq.ParquetFile(path) as file:
        cells = file.metadata.num_rows * file.metadata.num_columns
        require_within(MAX_BYTES, 8 * cells, "bytes", str(path))
        return file.read().to_pandas(split_blocks=True)


def _npz(path: Path, findings: Findings) -> Tree:
    with ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        require_within(MAX_BYTES, size, "bytes", str(path))
    tree = {}
    with np.load(path, allow_pickle=False, max_header_size=_HEADER_BYTES) as arrays:
        for key in arrays.files:
            try:
                tree[UNNAMED if arrays.files == ["arr_0"] else key] = arrays[key]
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                findings.left_out[key] = "pickled objects, which are never loaded"
    return tree


def _sheets(path: Path) -> dict[str, bytes]:
    """As text, so that titles, comments and headers are found in the same way."""
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, engine="calamine")
    except CalamineError as error:
        raise ValueError(error) from error
    return {
        f"{path}/{key}" if len(sheets) > 1 else str(path): (
            sheet.to_csv(index=False, header=False, lineterminator="\n").encode()
        )
        for key, sheet in sheets.items()
    }


def _mat(path: Path, findings: Findings) -> Tree:
    from scipy.io import matlab

    try:
        found = matlab.loadmat(path, simplify_cells=True)
    except NotImplementedError:  # Version 7.3 is HDF5.
        return read_hdf5(path, findings)
    except (matlab.MatReadError, IndexError, TypeError) as error:
        raise ValueError(error) from error
    return {key: value for key, value in found.items() if not key.startswith("__")}


def _json(content: bytes, by_lines: bool, name: str, findings: Findings) -> Tree:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            keys = [key for key, _ in pairs]
            raise ValueError(f"the key {max(keys, key=keys.count)!r} is there twice")
        return found

    if not by_lines:
        document = json.loads(content, object_pairs_hook=unique)
        return _from_pandas(document) if isinstance(document, dict) else {UNNAMED: document}
    # A first record of parameters would leave its columns empty in all the others.
    if (table := regular.json_lines(content)) is not None and table[:2].notna().all(axis=None):
        return {UNNAMED: columns_of(table)}
    records, lines = [], (content + b" ").splitlines()
    for number, line in enumerate(lines, start=1):
        try:
            records += [json.loads(line, object_pairs_hook=unique)] if line.strip() else []
        except ValueError as error:
            if number < len(lines):
                raise PhaselineError(f"{name}, line {number}: not a JSON record: {error}") from None
            findings.warnings.append(f"{name}, line {number}: left out, as it is half-written.")
    return {UNNAMED: records}


def _from_pandas(document: dict[str, Any]) -> Tree:
    """Each `orient` of DataFrame.to_json that is no list of records; or else the document."""

    def is_indexed(item: Any) -> bool:
        return isinstance(item, dict) and len(item) > 1 and all(map(str.isdigit, item))

    def holds_scalars(item: Any) -> bool:
        return isinstance(item, dict) and not {*map(type, item.values())} & {dict, list}

    if document.keys() - {"index"} == {"columns", "data"}:
        return columns_of(pd.DataFrame(document["data"], columns=document["columns"]))
    if document.keys() == {"schema", "data"}:
        return {UNNAMED: document["data"]}
    if not all(map(holds_scalars, document.values())):
        return document
    if is_indexed(document):
        return {UNNAMED: list(document.values())}
    if document and all(map(is_indexed, document.values())):
        return columns_of(pd.DataFrame(document))
    return document


def _raw(content: bytes, dtype: str, width: int, name: str, findings: Findings) -> Tree:
    try:
        kind = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        kind = np.dtype(object)
    if kind.kind not in "iuf":
        raise PhaselineError(f"--dtype {dtype!r} is no type of number, such as float64 or '>i4'")
    rows, rest = divmod(len(content), width * kind.itemsize)
    if rest:
        findings.warnings.append(
            f"{name}: the last {rest} bytes are left out: a half-written sample, or a sign that "
            "--dtype or --columns is wrong."
        )
    values = np.frombuffer(content, kind, rows * width).reshape(rows, width)
    if kind.kind == "f" and np.any((values != 0) & (np.abs(values) < np.finfo(kind).tiny)):
        raise PhaselineError(f"{name} does not look like {dtype}: check the type and byte order")
    return {UNNAMED: values}
