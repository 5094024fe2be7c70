"""A folder of runs as a Scan. The runs may be unfinished, or being written."""

from __future__ import annotations

import platform
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phaseline import __version__
from phaseline.errors import PhaselineError
from phaseline.runs.archives import CONFIGURATIONS, CONFIGURED_SAMPLES
from phaseline.runs.checkpoint import Checkpoint
from phaseline.runs.damage import DamageError, listed
from phaseline.runs.plan import Plan
from phaseline.runs.status import RunStatus
from phaseline.runs.store import GroupStore, Store
from phaseline.runs.survey import Survey, survey
from phaseline.scan import Configurations, Run, Scan, as_replicas

_NAMES_LISTED = 3


def load_scan(folder: str | PathLike[str], groups: Collection[str] | None = None) -> Scan:
    """The samples saved so far, of all runs or those named. Failed runs are left out.

    Damage that has cost any of those samples is an error, and other damage is a warning.
    """
    store = Store(Path(folder))
    plan = store.plan()
    surveyed = _survey_intact(store, plan, groups)
    found = list(_runs(plan, surveyed))
    usable = [
        (status, run) for status, run in found if len(run.samples) and status.state != "failed"
    ]
    warnings = [*listed(surveyed.damage), *run_warnings([status for status, _ in found])]
    if not usable:
        raise PhaselineError("\n".join([f"{folder} holds no samples to analyse", *warnings]))
    if groups is not None and (others := sum(len(each.runs) for each in plan.groups) - len(found)):
        warnings.append(
            f"The folder holds {others} runs of earlier studies, which are left out; "
            "`phaseline analyze` takes them all."
        )
    versions = {"phaseline": __version__} | {name: version(name) for name in ("numpy", "numba")}
    return Scan(
        runs=as_replicas([run for _, run in usable]),
        physics=plan.layouts[usable[0][0].plan.layout].physics,
        provenance={
            "model": plan.model,
            "seed": plan.seed,
            "study": plan.study,
            "versions": versions | {"python": platform.python_version()},
        },
        warnings=warnings,
    )


def read_runs(
    store: Store, plan: Plan, groups: Collection[str] | None = None
) -> Iterator[tuple[RunStatus, Run]]:
    """Every run in the order of its group's name, whatever its state, unless samples are lost."""
    return _runs(plan, _survey_intact(store, plan, groups))


def _survey_intact(store: Store, plan: Plan, names: Collection[str] | None) -> Survey:
    groups = [
        group
        for group in sorted(plan.groups, key=lambda group: group.name)
        if names is None or any(run.name in names for run in group.runs)
    ]
    found = survey(store, plan, groups)
    own = [each for finding in found.groups for each in finding.damage]
    if lost := [each for each in (found.damage if names is None else own) if each.loses_samples]:
        runs = store.folder / "runs"
        raise DamageError(lost, f"To use the other runs, move the damaged ones out of {runs}.")
    return found


def _runs(plan: Plan, found: Survey) -> Iterator[tuple[RunStatus, Run]]:
    for finding in found.groups:
        files, group, checkpoint = finding.store, finding.store.group, finding.checkpoint
        runs = zip(group.runs, checkpoint.runs, files.samples(checkpoint), strict=True)
        for index, (run, record, blocks) in enumerate(runs):
            columns = plan.layouts[run.layout].observables
            provenance: dict[str, Any] = {
                "thermalisation": record.thermalisation,
                "sweeps_per_sample": record.spacing,
                "thermalised": record.thermalised,
                "cpu_seconds": record.cpu_seconds,
                "sampler_versions": record.sampler_versions,
            }
            if record.swaps:
                provenance["round_trips"] = record.swaps.round_trips
                if record.swaps.attempts:
                    provenance["swap_rate"] = record.swaps.accepted / record.swaps.attempts
            samples = _table(blocks or [np.empty((0, len(columns)))], columns)
            kept = _configurations(files, checkpoint, index) if run.configuration_stride else None
            yield (
                RunStatus(run, record, finding.damage),
                Run(
                    run.name,
                    run.parameters,
                    samples,
                    record.tuned,
                    provenance=provenance,
                    configurations=kept,
                    physics=plan.layouts[run.layout].physics,
                    ladder=group.name if len(group.runs) > 1 else None,
                    is_thermalised=record.thermalised,
                ),
            )


def _table(blocks: Sequence[NDArray[Any]], columns: Sequence[str]) -> pd.DataFrame:
    """With each column in one piece of memory, since all that follows reads columns."""
    shape = sum(map(len, blocks)), len(columns)
    rows = np.empty(shape, np.result_type(*{block.dtype for block in blocks}), order="F")
    return pd.DataFrame(np.concatenate(blocks, out=rows), columns=columns, copy=False)


def _configurations(files: GroupStore, checkpoint: Checkpoint, run: int) -> Configurations | None:
    samples = list(files.blocks(checkpoint, f"{run}/{CONFIGURED_SAMPLES}"))
    read = partial(files.blocks, checkpoint, f"{run}/{CONFIGURATIONS}")
    return Configurations(np.concatenate(samples), read) if samples else None


def run_warnings(runs: Sequence[RunStatus]) -> list[str]:
    warnings = [
        f"Run {run.plan.name} failed, and is left out: {run.record.failure}"
        for run in runs
        if run.state == "failed"
    ]
    alive = [run for run in runs if run.state != "failed"]
    findings = {
        "have no samples yet, and are left out": [run for run in alive if not run.record.samples],
        "are unfinished": [run for run in alive if run.record.samples and run.state != "finished"],
        "were not in equilibrium when sampling began; set a longer `thermalisation`": [
            run for run in alive if run.record.thermalised is False
        ],
    }
    for finding, affected in findings.items():
        if affected:
            names = [run.plan.name for run in affected[:_NAMES_LISTED]]
            shown = ", ".join(names) + (", ..." if len(affected) > len(names) else "")
            warnings.append(f"{len(affected)} of {len(runs)} runs {finding} ({shown}).")
    return warnings
