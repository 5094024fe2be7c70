"""A Scan from files, from a DataFrame or from arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from phaseline.errors import PhaselineError
from phaseline.readers.arrays import read_tree
from phaseline.readers.assembly import assemble
from phaseline.readers.configurations import SYMMETRIES
from phaseline.readers.formats import read_file, table_source
from phaseline.readers.grouping import set_label
from phaseline.readers.paths import Pattern, find_files, full_name
from phaseline.readers.source import Findings, Source
from phaseline.scan import Scan

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


def read_files(
    paths: Paths,
    *,
    pattern: str | None = None,
    columns: Sequence[str] | None = None,
    dtype: str | None = None,
    symmetry: str | None = None,
    coupling: str | Sequence[str] | None = None,
    size: str | None = None,
    model: str | None = None,
) -> Scan:
    """Read files, folders and globs. The keywords are the options of `phaseline analyze`.

    Here `model` only tells which columns are parameters: give it to `Options` too.
    """
    findings, symmetry = Findings(), _checked(symmetry)
    matcher = None if pattern is None else Pattern(pattern)
    try:
        files = find_files(as_list(paths), matcher, findings)
    except OSError as error:
        raise PhaselineError(f"cannot read {error.filename}: {error.strerror}") from error
    sources = []
    for file in files:
        found = read_file(file, columns, dtype, symmetry is not None, findings)
        if not any(len(source.table) for source in found):
            findings.warnings.append(f"{file} holds no samples.")
        if matcher is not None:
            for source in found:
                _add_path_parameters(source, file, matcher)
        sources += found
    declared = matcher.names if matcher else ()
    return assemble(
        sources,
        findings,
        coupling=coupling,
        size=size,
        model=model,
        symmetry=symmetry,
        declared=declared,
    )


def scan_from_table(
    table: pd.DataFrame,
    *,
    coupling: str | Sequence[str] | None = None,
    size: str | None = None,
    model: str | None = None,
) -> Scan:
    """From a row for each sample, with the parameters among the columns."""
    sources = [table_source(table, "the table")]
    return assemble(sources, Findings(), coupling=coupling, size=size, model=model, symmetry=None)


def scan_from_arrays(
    runs: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    *,
    symmetry: str | None = None,
    coupling: str | Sequence[str] | None = None,
    size: str | None = None,
    model: str | None = None,
) -> Scan:
    """From a mapping for each run, such as `{"T": 2.3, "m": series}`, or one for all samples.

    A scalar is a parameter, an array of shape (samples,) a column, and one of shape
    (samples, *lattice) holds configurations.
    """
    findings, symmetry = Findings(), _checked(symmetry)
    sources = [
        source
        for number, tree in enumerate([runs] if isinstance(runs, Mapping) else runs, start=1)
        for source in read_tree(tree, f"arrays {number}", None, symmetry is not None, findings)
    ]
    return assemble(sources, findings, coupling=coupling, size=size, model=model, symmetry=symmetry)


def as_list(paths: Paths) -> list[str]:
    return [str(paths)] if isinstance(paths, str | PathLike) else list(map(str, paths))


def _checked(symmetry: str | None) -> str | None:
    symmetry = "colour" if symmetry == "color" else symmetry
    if symmetry not in (None, *SYMMETRIES):
        raise PhaselineError(f"unknown symmetry {symmetry!r}; choose from {', '.join(SYMMETRIES)}")
    return symmetry


def _add_path_parameters(source: Source, file: Path, pattern: Pattern) -> None:
    values = pattern.match(full_name(source.name))
    values = pattern.match(full_name(file)) if values is None else values
    if values is None:
        raise PhaselineError(f"{source.name}: its path does not end like {pattern.text!r}")
    for name, value in values.items():
        set_label(source.scalars, name, value, source.name)
