"""A folder of runs as one table."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

import pandas as pd

from phaseline.errors import PhaselineError
from phaseline.runs.files import explain_os_errors, write_whole
from phaseline.runs.load import read_runs
from phaseline.runs.store import Store
from phaseline.scan import LADDER, Run, Value

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def export(folder: str | PathLike[str], file: str | PathLike[str]) -> int:
    """Write the samples saved so far to a .csv or .parquet file, and return their number."""
    path = Path(file)
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise PhaselineError(f"cannot export to {path}: the name must end in .csv or .parquet")
    store = Store(Path(folder))
    runs = sorted((run for _, run in read_runs(store, store.plan())), key=lambda run: run.name)
    table = _table([run for run in runs if len(run.samples)] or runs, suffix == ".csv")
    with explain_os_errors("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_whole(path) as stream:
            if suffix == ".csv":
                table.to_csv(stream, index=False, lineterminator="\n")
            else:
                table.to_parquet(stream, index=False)
    return len(table)


def _table(runs: list[Run], for_spreadsheets: bool) -> pd.DataFrame:
    labels = pd.DataFrame([{**run.parameters, **run.tuned} for run in runs])
    # Without the sampler's mark, a metastable run would pass for settled when the table is read.
    if not all(settled := [run.provenance["thermalised"] is not False for run in runs]):
        labels["thermalised"] = settled
    if any(run.ladder for run in runs):
        labels[LADDER] = [run.ladder or run.name for run in runs]
    labels["run"] = [run.name for run in runs]
    if for_spreadsheets:
        labels = labels.map(_keep_as_text)
    repeated = labels.loc[labels.index.repeat([len(run.samples) for run in runs])]
    samples = pd.concat([run.samples for run in runs], ignore_index=True)
    table = pd.concat([repeated.reset_index(drop=True), samples], axis="columns")
    return table.rename(columns=_keep_as_text) if for_spreadsheets else table


def _keep_as_text(value: Value) -> Value:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
