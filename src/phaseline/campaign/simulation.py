"""From a study file to runs on disk."""

from __future__ import annotations

import math
import re
import time
from os import PathLike
from pathlib import Path

from rich.console import Console

from phaseline.campaign.starts import Start
from phaseline.campaign.study import read_study
from phaseline.cores import available_cores
from phaseline.detectors import CNN
from phaseline.errors import PhaselineError
from phaseline.runs.plan import Request
from phaseline.runs.progress import show_progress
from phaseline.runs.runner import advance_runs
from phaseline.runs.status import Status
from phaseline.runs.store import Store

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def simulate(
    study: str | PathLike[str] | Request,
    folder: str | PathLike[str],
    *,
    workers: int | None = None,
    time_limit: float | str | None = None,
    start: Start | None = None,
    console: Console | None = None,
) -> Status:
    """Start or continue the runs of a study, and return how far they have come.

    `workers` defaults to all cores. `time_limit` is in seconds, or a text such as "2h".
    Every run begins from the arrays `start`, if given: give the same again to resume.
    Progress goes to `console`, if there is one. A run that fails is in `Status.failed`.
    """
    deadline = time.monotonic() + parse_duration(time_limit)
    if workers is None:
        workers = available_cores()
    if workers < 1:
        raise PhaselineError(f"the number of workers must be at least 1, not {workers}")
    request = study if isinstance(study, Request) else read_study(study, start)
    _require_cnn(request)
    console = console or Console(quiet=True)
    store = Store(Path(folder))
    plan = store.register(request)
    if others := len(plan.groups) - len(plan.requested):
        console.out(
            f"{folder} also holds {others} runs at other parameters, which stay as they are",
            highlight=False,
        )
    with show_progress(console, workers) as watch:
        return advance_runs(store, plan, workers, deadline, watch)


def _require_cnn(request: Request) -> None:
    """Missing weights or a missing PyTorch must not wait for hours of simulation to be found."""
    if CNN not in request.analysis.get("detectors", ()):
        return
    from phaseline.analysis.transfer import lattice_side, open_thermometer

    for side in {lattice_side(each.parameters, each.layout.physics) for each in request.points}:
        open_thermometer(side, request.analysis.get("cnn_weights"))


def parse_duration(limit: float | str | None) -> float:
    """In seconds; infinite for None."""
    if limit is None:
        return math.inf
    if isinstance(limit, str):
        match = re.fullmatch(rf"\s*(\d+\.?\d*|\.\d+)\s*({'|'.join(_SECONDS)})?\s*", limit)
        seconds = float(match[1]) * _SECONDS[match[2] or "s"] if match else math.nan
    else:
        seconds = limit
    if not seconds > 0:
        raise PhaselineError(
            f"the time limit {limit!r} is not a duration such as 30s, 10m, 2h or 1d"
        )
    return seconds
