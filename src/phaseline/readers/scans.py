"""A Scan from files, from a DataFrame or from arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from phaseline.errors import PhaselineError
from phaseline.readers.arrays import read_tree
from phaseline.readers.assembly import assemble
from phaseline.readers.chain import set_label
from phaseline.readers.configurations import SYMMETRIES
from phaseline.readers.formats import DamagedFileError, read_file, table_source
from phaseline.readers.hints import REPLICA
from phaseline.readers.known import given_parameters
from phaseline.readers.paths import Pattern, find_files, full_name
from phaseline.readers.source import Declarations, Findings, Source
from phaseline.scan import Scan, split_couplings

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]
Names = str | Sequence[str] | None
_OBSERVABLE = "observable"


def read_files(
    paths: Paths,
    *,
    pattern: str | None = None,
    columns: Sequence[str] | None = None,
    dtype: str | None = None,
    symmetry: str | None = None,
    coupling: Names = None,
    size: str | None = None,
    model: str | None = None,
    parameters: Names = None,
    replica: Names = None,
    observables: Names = None,
) -> Scan:
    """Read files, folders and globs. The keywords are the options of `phaseline analyze`.

    Here `model` only tells which columns are parameters: give it to `Options` too.
    """
    findings, matcher = Findings(), None if pattern is None else Pattern(pattern)
    request = _request(symmetry, coupling, size, model, parameters, replica, observables, matcher)
    request = replace(request, columns=columns, dtype=dtype)
    try:
        files = find_files(as_list(paths), matcher, findings)
    except OSError as error:
        raise PhaselineError(f"cannot read {error.filename}: {error.strerror}") from error
    sources, damaged = [], []
    for file in files:
        try:
            found = read_file(file, request, findings)
        except DamagedFileError as error:
            damaged.append(error)
            continue
        if not any(len(source.table) for source in found):
            findings.warnings.append(f"{file} holds no samples.")
        if matcher is not None:
            for source in found:
                _add_path_parameters(source, file, matcher)
        sources += found
    if 2 * len(damaged) >= len(files):
        raise damaged[0]
    findings.warnings += [f"Left out, as damaged or half-written: {each}." for each in damaged]
    return assemble(sources, request, findings)


def scan_from_table(
    table: pd.DataFrame,
    *,
    coupling: Names = None,
    size: str | None = None,
    model: str | None = None,
    parameters: Names = None,
    replica: Names = None,
    observables: Names = None,
) -> Scan:
    """From a row for each sample, with the parameters among the columns."""
    request = _request(None, coupling, size, model, parameters, replica, observables)
    # The runs are views of the table, and must not change when the caller's does.
    return assemble([table_source(table.copy(), "the table")], request, Findings())


def scan_from_arrays(
    runs: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    *,
    symmetry: str | None = None,
    coupling: Names = None,
    size: str | None = None,
    model: str | None = None,
    parameters: Names = None,
    replica: Names = None,
    observables: Names = None,
) -> Scan:
    """From a mapping for each run, such as `{"T": 2.3, "m": series}`, or one for all samples.

    A scalar is a parameter, an array of shape (samples,) a column, and one of shape
    (samples, *lattice) holds configurations.
    """
    findings = Findings()
    request = _request(symmetry, coupling, size, model, parameters, replica, observables)
    sources = [
        source
        for number, tree in enumerate([runs] if isinstance(runs, Mapping) else runs, start=1)
        for source in read_tree(tree, f"arrays {number}", request, findings)
    ]
    return assemble(sources, request, findings)


def as_list(paths: Paths) -> list[str]:
    return [str(paths)] if isinstance(paths, str | PathLike) else list(map(str, paths))


def _request(
    symmetry: str | None,
    coupling: Names,
    size: str | None,
    model: str | None,
    parameters: Names,
    replica: Names,
    observables: Names,
    pattern: Pattern | None = None,
) -> Declarations:
    symmetry = "colour" if symmetry == "color" else symmetry
    if symmetry not in (None, *SYMMETRIES):
        raise PhaselineError(f"unknown symmetry {symmetry!r}; choose from {', '.join(SYMMETRIES)}")
    couplings, replica, observables = map(_names, (coupling, replica, observables))
    stated = [*couplings, *_names(size), *_names(parameters)]
    if twice := {*stated} & {*replica, *observables} or {*replica} & {*observables}:
        raise PhaselineError(f"{min(twice)} is given two roles")
    implied = [*(pattern.names if pattern else ()), *(given_parameters(model) if model else ())]
    others = (*replica, *observables, _OBSERVABLE)
    implied = [name for name in implied if name not in others and not REPLICA.fullmatch(name)]
    return Declarations(
        symmetry=symmetry,
        model=model,
        couplings=couplings,
        size=size,
        parameters=[*implied, *stated],
        replica=replica,
        observables=observables,
    )


def _names(names: Names) -> list[str]:
    listed = split_couplings(names) if isinstance(names, str) else names or ()
    return [name.strip() for name in listed if name.strip()]


def _add_path_parameters(source: Source, file: Path, pattern: Pattern) -> None:
    values = pattern.match(full_name(source.name))
    values = pattern.match(full_name(file)) if values is None else values
    if values is None:
        raise PhaselineError(f"{source.name}: its path does not end like {pattern.text!r}")
    if _OBSERVABLE in values:
        source.observable = str(values.pop(_OBSERVABLE))
    for name, value in values.items():
        set_label(source.scalars, name, value, source.name)
