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
    if not console.is_terminal:
        yield _lines(console, workers)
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
            bar.update(task, completed=done, description=_line(status, workers), refresh=True)

        yield draw


def _lines(console: Console, workers: int) -> Callable[[Status], None]:
    """Ever rarer, so that the log of a week-long job stays short."""
    began = due = time.monotonic()

    def write(status: Status) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            console.out(_line(status, workers), highlight=False)
            due = now + min(_FIRST_PAUSE_SECONDS + (now - began) / 10, _LONGEST_PAUSE_SECONDS)

    return write


def _line(status: Status, workers: int) -> str:
    left = status.cpu_seconds_left()
    if left is None:
        return f"starting {len(status.runs)} runs; a model's first use compiles it"
    at_work = max(1, min(workers, len(status.unfinished)))
    return f"about {format_duration(left / at_work)} left: {status.summary()}"
