"""Tables that `export` wrote. They say what each column is, so nothing is guessed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from phaseline.errors import PhaselineError
from phaseline.readers.source import Declarations, Findings, Source
from phaseline.scan import Physics, Run, Scan, Value, as_replicas

FACTS = "phaseline"
"""The column that holds a run's `Facts` in its first row."""
DITTO = "same"
"""In the other rows. An empty cell would be lost to `dropna`, and its row with it."""


class Facts(BaseModel):
    """All that the analysis of a folder knows of a run, beside its samples."""

    format: Literal[1] = 1
    model: str
    seed: int
    analysis: dict[str, Any]
    """The study's `[analysis]` table."""
    columns: list[str]
    """Of the whole export."""
    parameters: dict[str, Value]
    tuned: dict[str, float]
    observables: list[str]
    physics: Physics
    provenance: dict[str, Any]
    ladder: str | None
    has_failed: bool
    warnings: list[str]
    """Those of the folder. The first run holds them."""


def is_run_name(name: object) -> bool:
    """A simulated run's: its size and couplings, and ten digits of its identity."""
    return bool(re.fullmatch(r"(run|[\w.+-]+=[\w.=+-]+)_[0-9a-f]{10}", str(name)))


def is_export(source: Source) -> bool:
    return {FACTS, "run"} <= set(source.table)


def read_exports(
    sources: Sequence[Source], request: Declarations, findings: Findings
) -> Scan | None:
    """None unless all are exports whose columns are as they were written."""
    is_plain = not (request.replica or request.observables or any(each.scalars for each in sources))
    if not (is_plain and sources and all(map(is_export, sources))):
        return None
    found: dict[str, tuple[Facts, pd.DataFrame]] = {}
    for source in sources:
        runs = list(_runs(source))
        if sum(len(rows) for _, rows in runs) < len(source.table):
            return None
        for facts, rows in runs:
            # Of an early export and a later one, the longer holds the other's samples too.
            name = str(rows["run"].iloc[0])
            found[name] = max(
                found.get(name, (facts, rows)), (facts, rows), key=lambda x: len(x[1])
            )
    ordered = sorted(found.items(), key=lambda item: item[1][0].ladder or item[0])
    usable = [_run(name, *each) for name, each in ordered if not each[0].has_failed]
    warnings = [*findings.warnings, *(w for facts, _ in found.values() for w in facts.warnings)]
    if not usable:
        raise PhaselineError(
            "\n".join([f"{sources[0].name} holds no samples to analyse", *warnings])
        )
    first = ordered[0][1][0]
    provenance = {"model": first.model, "seed": first.seed, "analysis": first.analysis}
    return Scan(as_replicas(usable), first.physics, provenance, warnings)


def _runs(source: Source) -> Iterator[tuple[Facts, pd.DataFrame]]:
    """Those that nobody has edited, but for leaving out rows."""
    table = source.table
    starts = np.flatnonzero((table[FACTS] != DITTO).to_numpy(dtype=np.bool_, na_value=False))
    for start, end in pairwise([*starts, len(table)]):
        rows = table.iloc[start:end]
        try:
            facts = Facts.model_validate_json(str(rows[FACTS].iloc[0]))
        except ValidationError as error:
            if error.errors()[0]["loc"] != ("format",):
                continue
            raise PhaselineError(f"{source.name} was exported by a newer phaseline") from None
        labels = {"run": rows["run"].iloc[0], **facts.parameters, **facts.tuned}
        if facts.columns == list(table) and all(_holds(rows[k], v) for k, v in labels.items()):
            yield facts, rows


def _holds(column: pd.Series, value: Value) -> bool:
    if isinstance(value, str):
        return column.nunique() <= 1
    return column.dtype.kind in "biuf" and bool(np.allclose(column, value, rtol=1e-12, atol=0))


def _run(name: str, facts: Facts, rows: pd.DataFrame) -> Run:
    return Run(
        name,
        facts.parameters,
        rows[facts.observables].reset_index(drop=True),
        facts.tuned,
        provenance=facts.provenance,
        physics=facts.physics,
        ladder=facts.ladder,
        is_thermalised=facts.provenance.get("thermalised"),
    )
