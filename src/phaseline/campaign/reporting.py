"""From runs on disk, or from a study file, to a report."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from rich.console import Console

from phaseline.analysis import Options
from phaseline.analysis.prepare.anchors import check_anchors
from phaseline.analysis.prepare.axes import (
    choose_couplings,
    parts_of,
    sizes_of,
)
from phaseline.campaign.outline import empty_scan
from phaseline.campaign.simulation import simulate
from phaseline.campaign.starts import Start
from phaseline.campaign.study import read_study
from phaseline.detectors import CNN
from phaseline.errors import PhaselineError
from phaseline.report.folder import require_room
from phaseline.runs.load import load_scan
from phaseline.runs.status import Status
from phaseline.runs.store import Store
from phaseline.scan import Run, Scan

if TYPE_CHECKING:
    from distributed import Client

    from phaseline.readers.scans import Paths
    from phaseline.report.interactive import ReadableResult


def run(
    study: str | PathLike[str],
    folder: str | PathLike[str],
    *,
    workers: int | None = None,
    time_limit: float | str | None = None,
    scheduler: str | None = None,
    client: Client | None = None,
    start: Start | None = None,
    console: Console | None = None,
) -> tuple[ReadableResult | None, Status]:
    """Simulate a study as `simulate` does, analyse its runs, and write the report into `folder`.

    There is no result where the time limit came before enough couplings had samples.
    """
    request = read_study(study, start)
    options = Options(**request.analysis)
    try:
        # Refuse now what the analysis would refuse after hours of simulation.
        couplings = _require_points(empty_scan(request.points, options), options.couplings, options)
    except PhaselineError as error:
        raise PhaselineError(f"{study}: parameters: {error}") from None
    require_room(Path(folder), _part_labels(empty_scan(request.points, options), couplings))
    _require_device(options)
    status = simulate(
        request,
        folder,
        workers=workers,
        time_limit=time_limit,
        scheduler=scheduler,
        client=client,
        console=console,
    )
    sampled = [each for each in status.runs if each.record.samples > 1 and each.state != "failed"]
    runs = [Run(each.plan.name, each.plan.parameters, pd.DataFrame()) for each in sampled]
    if status.unfinished and not _can_analyse(
        Scan(runs, request.points[0].layout.physics), couplings, options
    ):
        return None, status
    if console:
        console.out(f"{status.summary()}; analysing", highlight=False)
    scan = _load(Path(folder), {each.plan.name for each in status.runs})
    options = options.model_copy(update={"coupling": ",".join(couplings)})
    return _report(*_prepared(scan, options), Path(folder)), status


def analyze(scan: Scan, options: Options | None = None, **keywords: Any) -> ReadableResult:
    """Seek transitions along a scan. The same scan and options give the same result.

    `keywords` are the fields of `Options`, and override `options`.
    """
    if not isinstance(scan, Scan):
        raise PhaselineError(
            f"analyze needs a Scan, not a {type(scan).__name__}; make one with read_files, "
            "scan_from_table, scan_from_arrays or load_scan"
        )
    return _analyzed(*_prepared(scan, Options.of(dict(options or Options()) | keywords)))


def analyze_folder(
    folder: str | PathLike[str], output: str | PathLike[str], **options: Any
) -> ReadableResult:
    """Analyse all the runs in `folder`, and write the report into `output`.

    `options` are the fields of `Options`. They override the study's `[analysis]` table.
    """
    chosen = _over_stored(Store(Path(folder)).plan().analysis, options)
    require_room(Path(output))
    return _report(*_prepared(_load(Path(folder)), chosen), Path(output))


def analyze_files(
    paths: Paths,
    output: str | PathLike[str],
    *,
    pattern: str | None = None,
    columns: Sequence[str] | None = None,
    dtype: str | None = None,
    symmetry: str | None = None,
    parameters: Sequence[str] | None = None,
    replica: Sequence[str] | None = None,
    observables: Sequence[str] | None = None,
    console: Console | None = None,
    **options: Any,
) -> ReadableResult:
    """Analyse a user's files, or a folder that `simulate` wrote, and write the report.

    What was understood of the files goes to `console` first. `options` are those of `Options`.
    """
    from phaseline.readers.scans import as_list, read_files
    from phaseline.readers.summary import describe_scan

    given = as_list(paths)
    reading: dict[str, Any] = {
        "pattern": pattern,
        "columns": columns,
        "dtype": dtype,
        "symmetry": symmetry,
        "parameters": parameters,
        "replica": replica,
        "observables": observables,
    }
    if stores := [path for path in given if Store(Path(path)).exists()]:
        if len(given) > 1 or any(reading.values()):
            *most, last = (f"--{name}" for name in reading)
            raise PhaselineError(
                f"{stores[0]} was written by simulate, so it is analysed alone, and without "
                f"{', '.join(most)} or {last}; export it to join it with other files"
            )
        return analyze_folder(stores[0], output, **options)
    chosen = Options.of(options)
    require_room(Path(output))
    scan = read_files(
        given, coupling=chosen.coupling, size=chosen.size, model=chosen.model, **reading
    )
    scan, chosen = _prepared(scan, _over_stored(scan.provenance.get("analysis", {}), options))
    if console:
        shown = replace(scan.physics, features=chosen.features or scan.physics.features)
        console.out(describe_scan(replace(scan, physics=shown)), highlight=False)
    return _report(scan, chosen, Path(output))


def _over_stored(stored: Mapping[str, Any], options: dict[str, Any]) -> Options:
    """A study's `[analysis]` table, overridden by `options`."""
    kept = dict(stored)
    if len(Options.of(options).couplings) == 1:
        kept.pop("anchors", None)  # They belong to the study's diagram, not to its lines.
    return Options.of({**kept, **options})


def _require_points(scan: Scan, asked: Sequence[str], options: Options) -> tuple[str, ...]:
    """The couplings."""
    couplings = choose_couplings(scan, asked)
    parts = parts_of(scan, couplings)
    check_anchors(options.anchors, couplings, scan.runs)
    if len(couplings) > 1:
        from phaseline.analysis.diagram.plane import mapped_size

        for runs in parts.values():
            mapped_size(sizes_of(runs, scan.physics.size), couplings)
    return couplings


def _require_device(options: Options) -> None:
    """`simulate` alone does not ask, since the report may be made on another machine."""
    if CNN in options.detectors:
        from phaseline.detectors.cnn import require_torch

        require_torch()
        from phaseline.detectors.cnn.devices import find_device

        find_device(options.cnn_device)


def _can_analyse(scan: Scan, couplings: Sequence[str], options: Options) -> bool:
    try:
        _require_points(scan, couplings, options)
    except PhaselineError:
        return False
    return True


def _load(folder: Path, runs: Collection[str] | None = None) -> Scan:
    from phaseline.campaign.refinement import with_endings

    return with_endings(load_scan(folder, runs), folder)


def _report(scan: Scan, options: Options, folder: Path) -> ReadableResult:
    from phaseline.report import write_report  # Imported late: it is large.

    require_room(folder, _part_labels(scan, options.couplings))
    _require_device(options)
    result = _analyzed(scan, options)
    write_report(result, folder)
    return result


def _part_labels(scan: Scan, couplings: Sequence[str]) -> list[str]:
    """Those that the analysis will give. If it will refuse the scan, it says best why."""
    try:
        return list(filter(None, parts_of(scan, choose_couplings(scan, couplings))))
    except PhaselineError:
        return []


def _prepared(scan: Scan, options: Options) -> tuple[Scan, Options]:
    """The options that come back leave nothing more to prepare."""
    from phaseline.analysis.prepare.scan import prepare
    from phaseline.readers.known import with_model

    return prepare(with_model(scan, options.model), options.model_copy(update={"model": None}))


def _analyzed(scan: Scan, options: Options) -> ReadableResult:
    """Of a prepared scan."""
    from phaseline.analysis.pipeline import analyze_scan
    from phaseline.planning.advice import with_advice
    from phaseline.report.interactive import ReadableResult

    return ReadableResult.of(with_advice(analyze_scan(scan, options)))
