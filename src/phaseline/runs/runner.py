"""Hands out pieces until the runs of a study are over, time is up, or a signal arrives."""

from __future__ import annotations

import heapq
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from phaseline.errors import Interrupted, PhaselineError
from phaseline.models import get_model
from phaseline.runs.checkpoint import Checkpoint
from phaseline.runs.piece import Outcome, Piece
from phaseline.runs.plan import Plan
from phaseline.runs.pool import STOP_SIGNALS, ProcessPool
from phaseline.runs.status import Status, describe
from phaseline.runs.store import GroupStore, Store
from phaseline.runs.walker import warm_up

SHORTEST_PIECE_SECONDS = 2.0
LONGEST_PIECE_SECONDS = 600.0
_WORK_PER_OVERHEAD = 40
_POLL_SECONDS = 0.25


@dataclass
class _Job:
    store: GroupStore
    checkpoint: Checkpoint
    overheads: list[float] = field(default_factory=lambda: [0.0])

    @property
    def is_over(self) -> bool:
        return self.checkpoint.is_over(self.store.group)

    def piece_seconds(self) -> float:
        """A kill loses little of a young run, and an old one leaves few files."""
        by_age = min(self.checkpoint.cpu_seconds / 10, LONGEST_PIECE_SECONDS)
        # The lesser of two, because one overhead may include a compilation.
        return max(SHORTEST_PIECE_SECONDS, by_age, _WORK_PER_OVERHEAD * min(self.overheads[-2:]))


def advance_runs(
    store: Store, plan: Plan, workers: int, deadline: float, watch: Callable[[Status], None]
) -> Status:
    """Advance the requested groups, up to `deadline` on the monotonic clock."""
    requested = set(plan.requested)
    stores = [store.group(group) for group in plan.groups if group.name in requested]
    jobs = {each.group.name: _Job(each, each.checkpoint()) for each in stores}

    def status() -> Status:
        return describe((job.store.group, job.checkpoint) for job in jobs.values())

    if unfinished := [job for job in jobs.values() if not job.is_over]:
        watch(status())
        first = unfinished[0].store
        warm_up(
            get_model(plan.model), first.group.runs[0], plan.seed, first.start(first.group.runs[0])
        )
        # However long starting took, a command that is repeated must get somewhere.
        deadline = max(deadline, time.monotonic() + 1)
        with _deferred_signals() as received, ProcessPool(workers) as pool:
            schedule = _Schedule(plan, unfinished, workers, deadline)
            for _ in schedule.work(pool, should_stop=lambda: bool(received)):
                watch(status())
        if received:
            raise Interrupted(received[0])
    return status()


class _Schedule:
    """The group that has had least time goes next, so that all progress together."""

    def __init__(self, plan: Plan, jobs: list[_Job], workers: int, deadline: float) -> None:
        self.plan = plan
        self.jobs = {job.store.group.name: job for job in jobs}
        self.deadline = deadline
        self.waiting = sorted((job.checkpoint.cpu_seconds, name) for name, job in self.jobs.items())
        # Each group gets about two turns before the deadline.
        turns = 2 * math.ceil(len(jobs) / workers)
        self.longest_turn = (deadline - time.monotonic()) / turns
        self.errors: list[Exception] = []

    def work(self, pool: ProcessPool, should_stop: Callable[[], bool]) -> Iterator[None]:
        """Yields a few times a second."""
        last_yield = time.monotonic()
        while self.waiting or pool.is_busy:
            if self.errors or should_stop() or time.monotonic() >= self.deadline:
                pool.stop()
                self.waiting.clear()
            while self.waiting and pool.has_room:
                pool.submit(self._next_piece())
            for reply in pool.collect(_POLL_SECONDS if pool.is_busy else 0):
                self._accept(reply)
            if time.monotonic() - last_yield >= _POLL_SECONDS:
                yield
                last_yield = time.monotonic()
        if self.errors and isinstance(self.errors[0], PhaselineError):
            raise PhaselineError(
                f"{self.errors[0]}\nWhat was saved is safe, and the same command carries on."
            )
        if self.errors:
            raise self.errors[0]

    def _next_piece(self) -> Piece:
        job = self.jobs[heapq.heappop(self.waiting)[1]]
        seconds = min(job.piece_seconds(), self.longest_turn)
        return Piece(job.store, self.plan.model, self.plan.seed, self.plan.layouts, seconds)

    def _accept(self, reply: Outcome | Exception) -> None:
        if isinstance(reply, Exception):
            self.errors.append(reply)
            return
        job = self.jobs[reply.group]
        job.checkpoint = reply.checkpoint
        job.overheads.append(reply.overhead)
        if not job.is_over:
            heapq.heappush(self.waiting, (job.checkpoint.cpu_seconds, reply.group))


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Yields the list of signals received. A second Ctrl-C interrupts at once."""
    received: list[int] = []

    def note(number: int, _frame: object) -> None:
        received.append(number)
        if number == signal.SIGINT:
            signal.signal(number, signal.default_int_handler)

    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, note) for number in STOP_SIGNALS if is_main}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
