"""From a study file to runs on disk."""

from __future__ import annotations

import time
from contextlib import ExitStack, nullcontext
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from phaseline.campaign.durations import parse_duration
from phaseline.campaign.starts import Start
from phaseline.campaign.study import read_study
from phaseline.cores import available_cores
from phaseline.detectors import CNN
from phaseline.errors import PhaselineError
from phaseline.runs.plan import Group, Request
from phaseline.runs.pool import ProcessPool
from phaseline.runs.progress import show_progress
from phaseline.runs.runner import OpenExecutor, advance_runs
from phaseline.runs.shards import Shard
from phaseline.runs.status import Status
from phaseline.runs.store import Store

if TYPE_CHECKING:
    from distributed import Client


def simulate(
    study: str | PathLike[str] | Request,
    folder: str | PathLike[str],
    *,
    workers: int | None = None,
    time_limit: float | str | None = None,
    scheduler: str | None = None,
    client: Client | None = None,
    shard: str | tuple[int, int] | None = None,
    start: Start | None = None,
    console: Console | None = None,
) -> Status:
    """Start or continue the runs of a study, and return how far they have come.

    `workers` defaults to all cores. `time_limit` is in seconds, or a text such as "2h".
    The address of a Dask `scheduler`, or a `client`, which stays open, has a cluster do the work.
    With a `shard`, such as "3/8", only that share of the runs is simulated and returned.
    Every run begins from the arrays `start`, if given: give the same again to resume.
    Progress goes to `console`, if there is one. A run that fails is in `Status.failed`.
    Damaged runs are left untouched, and raise a `PhaselineError` after the others are simulated.
    """
    deadline = time.monotonic() + parse_duration(time_limit)
    if workers is not None and workers < 1:
        raise PhaselineError(f"the number of workers must be at least 1, not {workers}")
    share = None if shard is None else Shard.parse(shard)
    request = study if isinstance(study, Request) else read_study(study, start)
    _require_cnn(request)
    console = console or Console(quiet=True)
    say = partial(console.out, highlight=False)
    with ExitStack() as stack:
        if scheduler is None and client is None:
            pool = stack.enter_context(ProcessPool(workers or available_cores(), request.model))
            store, executor = Store(Path(folder)), _keep_open(pool)
        else:
            from phaseline.runs.cluster import Cluster, connect

            # Workers have a working directory of their own.
            store = Store(Path(folder).absolute())
            client = stack.enter_context(connect(client, scheduler))
            executor = partial(Cluster, client, request.model)
            if workers is not None:
                say("the number of workers is ignored: the cluster decides it")
        advance = partial(_advance, store, executor, share, deadline, console)
        if not request.refine:
            return advance(request)
        from phaseline.campaign.refinement import refine

        return refine(request, store.folder, advance, say)


def _advance(
    store: Store,
    executor: OpenExecutor,
    share: Shard | None,
    deadline: float,
    console: Console,
    request: Request,
) -> Status:
    say = partial(console.out, highlight=False)
    plan = store.register(request, say)
    requested = set(plan.requested)
    groups = [group for group in plan.groups if group.name in requested]
    if others := _count_runs(plan.groups) - _count_runs(groups):
        say(f"{store.folder} also holds {others} runs at other parameters, which stay as they are")
    if share:
        whole, groups = _count_runs(groups), share.select(plan, groups)
        say(f"this shard has {_count_runs(groups)} of the study's {whole} runs")
    with show_progress(console) as watch:
        return advance_runs(store, plan, groups, executor, deadline, watch, say)


def _keep_open(pool: ProcessPool) -> OpenExecutor:
    """The rounds of a refining scan share their workers, which are slow to start."""
    return lambda _claims: nullcontext(pool)


def _count_runs(groups: list[Group]) -> int:
    return sum(len(group.runs) for group in groups)


def _require_cnn(request: Request) -> None:
    """Missing weights or a missing PyTorch must not wait for hours of simulation to be found."""
    if CNN not in request.analysis.get("detectors", ()):
        return
    from phaseline.analysis.learning.cnn import lattice_side, open_thermometer

    for side in {lattice_side(each.parameters, each.layout.physics) for each in request.points}:
        open_thermometer(side, request.analysis.get("cnn_weights"))
