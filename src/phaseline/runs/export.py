"""A folder of runs as one table."""

from __future__ import annotations

import os
from contextlib import suppress
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from phaseline.errors import PhaselineError
from phaseline.readers.exports import DITTO, FACTS, Facts, is_run_name
from phaseline.runs.files import explain_os_errors, write_whole
from phaseline.runs.load import read_runs, run_warnings
from phaseline.runs.plan import Plan
from phaseline.runs.status import RunStatus
from phaseline.runs.store import Store
from phaseline.scan import LADDER, Run
from phaseline.text import spreadsheet_cell

_EXPORTED = ("thermalisation", "sweeps_per_sample", "thermalised", "round_trips", "swap_rate")
"""Of a run's provenance. Times are not, so that equal samples give equal files."""
_ROWS_AT_ONCE = 1 << 14
_WHOLE_BELOW = 1e16
"""Larger numbers are written with an exponent."""


def export(folder: str | PathLike[str], file: str | PathLike[str]) -> int:
    """Write the samples saved so far to a .csv or .parquet file, and return their number."""
    path = Path(file)
    suffix = path.suffix.lower()
    if suffix not in _WRITERS:
        raise PhaselineError(f"cannot export to {path}: the name must end in .csv or .parquet")
    store = Store(Path(folder))
    plan = store.plan()
    found = sorted(read_runs(store, plan), key=lambda each: each[1].name)
    warnings = run_warnings([status for status, _ in found])
    found = [each for each in found if len(each[1].samples)] or found
    runs = [run for _, run in found]
    samples = pd.concat([run.samples for run in runs], ignore_index=True)
    labels = _labels(runs)
    columns = [*labels, FACTS, *samples]
    facts = [_facts(plan, *each, columns, warnings * (each is found[0])) for each in found]
    # Each run has two rows of labels: one for its first sample, and one for the others.
    labels = pd.concat([labels.assign(**{FACTS: DITTO}), labels.assign(**{FACTS: facts})])
    owners = np.repeat(np.arange(len(runs)), [len(run.samples) for run in runs])
    owners[np.diff(owners, prepend=-1) > 0] += len(runs)
    with explain_os_errors("write", path):
        if os.path.lexists(path) and not _is_export(path, columns):
            raise PhaselineError(
                f"cannot replace {path}: it is no export of phaseline's, or was changed since. "
                "Move it, or export to another file"
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_whole(path) as stream:
            _WRITERS[suffix](stream, labels, owners, samples)
    return len(samples)


def _facts(plan: Plan, status: RunStatus, run: Run, columns: list[str], warnings: list[str]) -> str:
    return Facts(
        model=plan.model,
        seed=plan.seed,
        analysis=dict(plan.analysis),
        columns=columns,
        parameters=dict(run.parameters),
        tuned=dict(run.tuned),
        observables=list(run.samples),
        physics=plan.layouts[status.plan.layout].physics,
        provenance={key: run.provenance[key] for key in _EXPORTED if key in run.provenance},
        ladder=run.ladder,
        has_failed=status.state == "failed",
        warnings=warnings,
    ).model_dump_json()


def _is_export(path: Path, columns: list[str]) -> bool:
    """It names a simulated run, and has no column that we did not write."""
    with suppress(ValueError, pa.ArrowException):
        if path.suffix.lower() == ".csv":
            head = pd.read_csv(path, nrows=1)
        else:
            with pq.ParquetFile(path) as file:
                batches = list(islice(file.iter_batches(1), 1))
                head = pa.Table.from_batches(batches, file.schema_arrow).to_pandas()
        if len(head) and FACTS in head:
            columns = Facts.model_validate_json(head[FACTS][0]).columns
        is_ours = "run" in head and all(map(is_run_name, head["run"]))
        return is_ours and set(head) <= {*columns, "thermalised"}
    return False


def _labels(runs: list[Run]) -> pd.DataFrame:
    """A row for each run."""
    labels = pd.DataFrame([{**run.parameters, **run.tuned} for run in runs])
    # Without the sampler's mark, a metastable run would pass for settled when the table is read.
    if not all(settled := [run.is_thermalised is not False for run in runs]):
        labels["thermalised"] = settled
    if any(run.ladder for run in runs):
        labels[LADDER] = [run.ladder or run.name for run in runs]
    labels["run"] = [run.name for run in runs]
    return labels


def _write_parquet(
    stream: BinaryIO, labels: pd.DataFrame, owners: NDArray[np.intp], samples: pd.DataFrame
) -> None:
    repeated = labels.take(owners).reset_index(drop=True)
    table = pd.concat([repeated, samples], axis="columns")
    # A chain's counts change little between samples, so their differences are short.
    counts = samples.select_dtypes("integer").columns
    table.to_parquet(
        stream,
        index=False,
        use_dictionary=list(repeated.columns),
        column_encoding=dict.fromkeys(counts, "DELTA_BINARY_PACKED"),
    )


def _write_csv(
    stream: BinaryIO, labels: pd.DataFrame, owners: NDArray[np.intp], samples: pd.DataFrame
) -> None:
    """pandas formats each run's labels once. Arrow formats the samples, many times as fast."""

    def line(row: pd.DataFrame) -> str:
        return row.to_csv(index=False, header=False, lineterminator="\n")[:-1]

    names = pd.DataFrame([[*labels, *samples]]).map(spreadsheet_cell)
    stream.write(f"{line(names)}\n".encode())
    labels = labels.map(spreadsheet_cell)
    starts = pa.array([line(labels.iloc[[run]]) for run in range(len(labels))])
    for first in range(0, len(samples), _ROWS_AT_ONCE):
        part = slice(first, first + _ROWS_AT_ONCE)
        cells = [_as_text(column.to_numpy()) for _, column in samples.iloc[part].items()]
        lines = pc.binary_join_element_wise(
            starts.take(owners[part]), *cells, ",", null_handling="replace"
        )
        stream.write("\n".join([*lines.to_pylist(), ""]).encode())


def _as_text(values: NDArray[Any]) -> pa.Array:
    """A whole float keeps its point, or a reader would take the column for integers."""
    if values.dtype.kind != "f":
        return pa.array(values).cast(pa.string())
    is_whole = (np.abs(values) < _WHOLE_BELOW) & (values == np.rint(values))
    whole = pa.array(np.where(is_whole, values, 0).astype(np.int64), mask=~is_whole)
    others = pa.array(values, mask=is_whole | np.isnan(values))
    with_point = pc.binary_join_element_wise(whole.cast(pa.string()), "0", ".")
    return pc.coalesce(with_point, others.cast(pa.string()))


_WRITERS = {".csv": _write_csv, ".parquet": _write_parquet}
