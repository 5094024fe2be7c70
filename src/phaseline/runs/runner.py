"""Hands out pieces until the runs of a study are over, time is up, or a signal arrives."""

from __future__ import annotations

import heapq
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from phaseline.errors import Interrupted, PhaselineError
from phaseline.models import get_model
from phaseline.runs.checkpoint import Checkpoint
from phaseline.runs.claims import Claims
from phaseline.runs.damage import Damage, DamageError, Harm, listed, noting
from phaseline.runs.executor import NOTHING_LOST, STOP_SIGNALS, Executor, Reply
from phaseline.runs.piece import Outcome, Piece
from phaseline.runs.plan import Group, Plan
from phaseline.runs.progress import Activity, Watch
from phaseline.runs.status import Status, describe
from phaseline.runs.store import GroupStore, Store
from phaseline.runs.survey import GroupSurvey, Survey, survey
from phaseline.runs.walker import warm_up

SHORTEST_PIECE_SECONDS = 2.0
LONGEST_PIECE_SECONDS = 600.0
_WORK_PER_OVERHEAD = 40
_POLL_SECONDS = 0.25
_RETRY_SECONDS = 0.5
_MOST_DEATHS = 12

OpenExecutor = Callable[[Claims], AbstractContextManager[Executor]]


@dataclass
class _Job:
    store: GroupStore
    checkpoint: Checkpoint
    damage: list[Damage]
    """With any, the group is left untouched."""
    overheads: list[float] = field(default_factory=lambda: [0.0])
    deaths: int = 0
    """The workers that have died on it since its last checkpoint."""

    @property
    def name(self) -> str:
        return self.store.group.name

    @property
    def is_over(self) -> bool:
        return bool(self.damage) or self.checkpoint.is_over(self.store.group)

    def look_again(self) -> None:
        """Files may be purged while a command runs for days."""
        if not self.damage:
            with noting(self.damage):
                if self.store.checkpoint().number < self.checkpoint.number:
                    raise self.store.lost(self.checkpoint)
                self.store.require_segments(self.checkpoint)

    def piece_seconds(self) -> float:
        """A kill loses little of a young run, and an old one leaves few files."""
        by_age = 0 if self.deaths else min(self.checkpoint.cpu_seconds / 10, LONGEST_PIECE_SECONDS)
        # The lesser of two, because one overhead may include a compilation.
        return max(SHORTEST_PIECE_SECONDS, by_age, _WORK_PER_OVERHEAD * min(self.overheads[-2:]))


def advance_runs(
    store: Store,
    plan: Plan,
    groups: Sequence[Group],
    open_executor: OpenExecutor,
    deadline: float,
    watch: Watch,
    say: Callable[[str], None] = lambda text: None,
) -> Status:
    """Advance `groups`, up to `deadline` on the monotonic clock.

    Damaged ones are named at once, and raise a `DamageError` after the others have had their turn.
    """
    found = survey(store, plan, groups)
    jobs = [
        _Job(each.store, each.checkpoint, [d for d in each.damage if d.harm is not Harm.ERASED])
        for each in found.groups
    ]
    for job in jobs:
        if not job.damage:
            job.store.remove_stale_mark(job.checkpoint)

    def status() -> Status:
        findings = [GroupSurvey(job.store, job.checkpoint, job.damage) for job in jobs]
        return describe(Survey(findings, found.other_damage))

    unfinished = [job for job in jobs if not job.is_over]
    raised_at_once = set() if unfinished else {each for job in jobs for each in job.damage}
    for line in listed(each for each in found.damage if each not in raised_at_once):
        say(f"warning: {line}")
    if unfinished:
        watch(status(), None)
        if first := next((job.store for job in unfinished if job.store.can_start()), None):
            run = first.group.runs[0]
            warm_up(get_model(plan.model), run, plan.seed, first.start(run))
        # However long starting took, a command that is repeated must get somewhere.
        deadline = max(deadline, time.monotonic() + 1)
        with (
            _deferred_signals() as received,
            Claims(store.folder) as claims,
            open_executor(claims) as executor,
        ):
            schedule = _Schedule(plan, unfinished, executor, claims, deadline)
            for activity in schedule.work(should_stop=lambda: bool(received)):
                watch(status(), activity)
        if received:
            raise Interrupted(received[0])
        for job in jobs:
            job.look_again()
        if not any(job.damage for job in jobs):
            schedule.require_all_started()
    if damage := [each for job in jobs for each in job.damage]:
        raise DamageError(damage, f"{status().summary()}. The damaged runs are left as they are.")
    return status()


class _Schedule:
    """Groups that others wait for go first, then the one that has had least time."""

    def __init__(
        self, plan: Plan, jobs: list[_Job], executor: Executor, claims: Claims, deadline: float
    ) -> None:
        self.plan = plan
        self.jobs = {job.name: job for job in jobs}
        self.executor = executor
        self.claims = claims
        self.deadline = deadline
        self.seconds = deadline - time.monotonic()
        self.errors: list[Exception] = []
        self.ready: list[tuple[bool, float, str]] = []
        self.elsewhere: list[_Job] = []
        """Those that another command had claimed when their turn came."""
        self.retry_due = 0.0
        self.stopped = False
        self.children: dict[str | None, list[_Job]] = {}
        """Those that cannot start yet, by their parent."""
        can_start = {job.name: job.store.can_start() for job in jobs}
        for job in jobs:
            if not can_start[job.name]:
                self.children.setdefault(job.store.group.parent, []).append(job)
        for job in jobs:
            if can_start[job.name]:
                self._enqueue(job)

    def work(self, should_stop: Callable[[], bool]) -> Iterator[Activity]:
        """Yields a few times a second."""
        executor, last_yield = self.executor, time.monotonic()
        while self.ready or self.elsewhere or executor.is_busy:
            self.claims.renew()
            if self.errors or should_stop() or time.monotonic() >= self.deadline:
                self.stopped = True
                executor.stop()
                self.ready.clear()
                self.elsewhere.clear()
            self._hand_out()
            must_wait = executor.is_busy or self.elsewhere
            for reply in executor.collect(_POLL_SECONDS if must_wait else 0):
                self._accept(reply)
            if time.monotonic() - last_yield >= _POLL_SECONDS:
                yield Activity(executor.workers, len(self.elsewhere))
                last_yield = time.monotonic()
        if self.errors and isinstance(self.errors[0], PhaselineError):
            raise PhaselineError(f"{self.errors[0]}\n{NOTHING_LOST}")
        if self.errors:
            raise self.errors[0]

    def require_all_started(self) -> None:
        if self.children and not self.stopped:
            parent, (child, *_) = self.children.popitem()
            raise PhaselineError(
                f"{child.store.folder} starts from {parent}, which has left no thermalised "
                "configuration; move that run's folder away to simulate it afresh"
            )

    def _hand_out(self) -> None:
        if time.monotonic() >= self.retry_due:
            self.retry_due = time.monotonic() + _RETRY_SECONDS * (1 + len(self.elsewhere) / 20)
            while self.elsewhere:
                self._update(self.elsewhere.pop())
        while self.ready and self.executor.has_room:
            job = self.jobs[heapq.heappop(self.ready)[-1]]
            # A cluster may wait days for its workers, and must not hold up other commands.
            if not self.executor.workers or self.claims.take(job.name):
                self.executor.submit(self._piece(job), urgent=job.name in self.children)
            else:
                self.elsewhere.append(job)

    def _piece(self, job: _Job) -> Piece:
        # Each group gets about two turns before the deadline.
        turns = 2 * math.ceil(len(self.jobs) / max(1, self.executor.workers))
        seconds = min(job.piece_seconds(), self.seconds / turns)
        return Piece(job.store, self.plan.model, self.plan.seed, self.plan.layouts, seconds)

    def _accept(self, reply: Reply) -> None:
        if isinstance(reply, Exception):
            self.errors.append(reply)
            return
        job = self.jobs[reply.group]
        self.claims.release(job.name)
        if isinstance(reply, Outcome):
            job.overheads.append(reply.overhead)
            job.damage.extend(reply.damage)
            self._update(job, reply.checkpoint)
            return
        job.deaths += reply.deaths
        self._update(job)
        if job.deaths >= _MOST_DEATHS:
            self.errors.append(
                PhaselineError(
                    f"{job.deaths} workers in a row died on {job.name}, perhaps for want of memory"
                )
            )

    def _update(self, job: _Job, checkpoint: Checkpoint | None = None) -> None:
        """Take note of a group's progress, and queue it and any children that can now start."""
        # Listing a parent's folder makes NFS show what another host has left there.
        if checkpoint is None or job.name in self.children:
            checkpoint = job.checkpoint
            with noting(job.damage):
                checkpoint = job.store.checkpoint()
        if checkpoint.number > job.checkpoint.number:
            job.deaths = 0
        job.checkpoint = checkpoint
        for child in self.children.pop(job.name, []):
            if child.store.can_start():
                self._enqueue(child)
            else:
                self.children.setdefault(job.name, []).append(child)
        if not job.is_over:
            self._enqueue(job)

    def _enqueue(self, job: _Job) -> None:
        can_wait = job.name not in self.children
        heapq.heappush(self.ready, (can_wait, job.checkpoint.cpu_seconds, job.name))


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
