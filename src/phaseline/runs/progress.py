"""Progress and time left: a bar on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from phaseline.runs.status import Status, format_duration

_FIRST_PAUSE_SECONDS = 5.0
_LONGEST_PAUSE_SECONDS = 600.0


@dataclass(frozen=True)
class Activity:
    workers: int
    elsewhere: int
    """The groups that other commands are working on."""


Watch = Callable[[Status, Activity | None], None]
"""There is no activity while the command is starting."""


@contextmanager
def show_progress(console: Console) -> Iterator[Watch]:
    """Yields a function to call with each new status."""
    describe = _Forecast().line
    if not console.is_terminal:
        yield _lines(console, describe)
        return
    with Progress(
        BarColumn(bar_width=16),
        TextColumn("{task.description}"),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task("", total=1)

        def draw(status: Status, activity: Activity | None) -> None:
            total = status.cpu_seconds + (status.cpu_seconds_left() or 0)
            done = status.cpu_seconds / total if total else 0
            bar.update(task, completed=done, description=describe(status, activity), refresh=True)

        yield draw


def _lines(console: Console, describe: Callable[[Status, Activity | None], str]) -> Watch:
    """Ever rarer, so that the log of a week-long job stays short."""
    began = due = time.monotonic()

    def write(status: Status, activity: Activity | None) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            console.out(describe(status, activity), highlight=False)
            due = now + min(_FIRST_PAUSE_SECONDS + (now - began) / 10, _LONGEST_PAUSE_SECONDS)

    return write


class _Forecast:
    def __init__(self) -> None:
        self._first: tuple[float, int] | None = None
        """The time and the number of waiting runs, when work was first seen."""

    def line(self, status: Status, activity: Activity | None) -> str:
        if activity and not activity.workers:
            return f"waiting for the cluster to have workers: {status.summary()}"
        cpu_seconds = status.cpu_seconds_left()
        if cpu_seconds is None:
            return f"starting {len(status.runs)} runs; a model's first use compiles it"
        if activity is None:
            return f"resuming: {status.summary()}"
        at_work = max(1, min(activity.workers + activity.elsewhere, len(status.unfinished)))
        left = max(cpu_seconds / at_work, self._seconds_to_begin_all(status))
        shared = "; sharing the work with another command" if activity.elsewhere else ""
        return f"about {format_duration(left)} left: {status.summary()}{shared}"

    def _seconds_to_begin_all(self, status: Status) -> float:
        """Very short runs wait for the disk, which CPU time does not show."""
        now, waiting = time.monotonic(), sum(run.state == "waiting" for run in status.runs)
        then, waiting_then = self._first = self._first or (now, waiting)
        begun = waiting_then - waiting
        return waiting * (now - then) / begun if begun > 0 else 0.0
