"""Progress and time left: a bar on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from phaseline.runs.status import Status, format_duration

_FIRST_PAUSE_SECONDS = 5.0
_LONGEST_PAUSE_SECONDS = 600.0


@contextmanager
def show_progress(console: Console, workers: int) -> Iterator[Callable[[Status], None]]:
    """Yields a function to call with each new status."""
    describe = _Forecast(workers).line
    if not console.is_terminal:
        yield _lines(console, describe)
        return
    # No thread redraws the bar, because workers are forked while it is shown.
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

        def draw(status: Status) -> None:
            total = status.cpu_seconds + (status.cpu_seconds_left() or 0)
            done = status.cpu_seconds / total if total else 0
            bar.update(task, completed=done, description=describe(status), refresh=True)

        yield draw


def _lines(console: Console, describe: Callable[[Status], str]) -> Callable[[Status], None]:
    """Ever rarer, so that the log of a week-long job stays short."""
    began = due = time.monotonic()

    def write(status: Status) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            console.out(describe(status), highlight=False)
            due = now + min(_FIRST_PAUSE_SECONDS + (now - began) / 10, _LONGEST_PAUSE_SECONDS)

    return write


class _Forecast:
    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._first: tuple[float, int] | None = None
        """The time and the number of waiting runs, when work was first seen."""

    def line(self, status: Status) -> str:
        cpu_seconds = status.cpu_seconds_left()
        if cpu_seconds is None:
            return f"starting {len(status.runs)} runs; a model's first use compiles it"
        at_work = max(1, min(self._workers, len(status.unfinished)))
        left = max(cpu_seconds / at_work, self._seconds_to_begin_all(status))
        return f"about {format_duration(left)} left: {status.summary()}"

    def _seconds_to_begin_all(self, status: Status) -> float:
        """Very short runs wait for the disk, which CPU time does not show."""
        now, waiting = time.monotonic(), sum(run.state == "waiting" for run in status.runs)
        then, waiting_then = self._first = self._first or (now, waiting)
        begun = waiting_then - waiting
        return waiting * (now - then) / begun if begun > 0 else 0.0
