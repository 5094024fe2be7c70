"""Pieces as tasks on a Dask cluster that somebody else has started."""

from __future__ import annotations

import inspect
import logging
import math
import pickle
import queue
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any, Self

import phaseline
from phaseline.errors import PhaselineError
from phaseline.runs.claims import Claims
from phaseline.runs.executor import NOTHING_LOST, Lost, Reply
from phaseline.runs.files import explain_os_errors, remove
from phaseline.runs.piece import Piece

try:
    from distributed import Client, Future, KilledWorker
    from distributed.versions import get_versions
except ImportError as error:
    raise PhaselineError(f"a cluster needs Dask: pip install distributed ({error})") from None

from phaseline.runs import arrival, remote

_SPARE_PIECES = 16
"""Queued tasks hide the round trip to the scheduler, and make an adaptive cluster grow."""
_CONTACT_SECONDS = 0.5
_ANSWER_SECONDS = 5.0
_SAVING_SECONDS = 20.0
"""SLURM kills 30 s after its SIGTERM. A piece that takes longer is still saved by its worker."""


@contextmanager
def connect(client: Client | None, address: str | None) -> Iterator[Client]:
    """A user's client, which stays open, or one for `address`."""
    if client is not None:
        if address is not None:
            raise PhaselineError("give a client or a scheduler's address, not both")
        if not isinstance(client, Client) or client.asynchronous or client.status != "running":
            raise PhaselineError("`client` must be an open, synchronous distributed.Client")
        _require_our_versions(client)
        yield client
        return
    # Without an address, Dask would start a cluster of its own.
    if not isinstance(address, str) or not address.strip():
        raise PhaselineError(f"the scheduler {address!r} is not an address such as tcp://host:8786")
    try:
        own = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError, ImportError) as error:
        raise PhaselineError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with _quiet("distributed"), _quiet("distributed.client"), _quiet("asyncio"), closing(own):
        _require_our_versions(own)
        yield own


def _require_our_versions(client: Client) -> None:
    """Workers that join later, or are slow to answer now, are checked by their first task."""
    ask = partial(client.sync, callback_timeout=_ANSWER_SECONDS)
    found = {}
    with suppress(OSError, CancelledError):
        found[f"the Dask scheduler at {client.scheduler.address}"] = ask(client.scheduler.versions)
        workers = ask(client.scheduler.broadcast, msg={"op": "versions"}, on_error="ignore")
        found |= {f"the worker at {address}": each for address, each in workers.items()}
    for place, versions in found.items():
        if fault := arrival.mismatch(versions, get_versions()):
            raise PhaselineError(f"{place} {fault}")


@contextmanager
def _quiet(name: str) -> Iterator[None]:
    """A client that loses its scheduler, or waits in vain for a frozen worker, logs tracebacks."""
    log = logging.getLogger(name)
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        log.setLevel(level)


class Cluster:
    """An executor. Dask itself runs a dead worker's task again, from the last checkpoint."""

    def __init__(self, client: Client, model: str, claims: Claims) -> None:
        self.workers = 0
        self._client = client
        self._address = client.scheduler.address if client.scheduler else ""
        self._command = claims.file
        self._permit = claims.file.with_suffix(".permit")
        self._code = remote.import_folder(model), remote.fingerprint(model)
        self._source = inspect.getsource(arrival)
        self._busy: dict[Future, str] = {}
        self._ended: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self._contact_due = 0.0
        self._patience_ends = math.inf

    def __enter__(self) -> Self:
        self._keep_in_touch()
        return self

    def __exit__(self, *_: object) -> None:
        for future in self._busy:
            future.release()

    @property
    def has_room(self) -> bool:
        return len(self._busy) < 2 * self.workers + _SPARE_PIECES

    @property
    def is_busy(self) -> bool:
        return bool(self._busy)

    def submit(self, piece: Piece, urgent: bool) -> None:
        # As bytes, so that the scheduler needs no phaseline, and a worker compares versions first.
        errand = pickle.dumps(remote.Errand(piece, self._command, self._permit, *self._code))
        self._require_scheduler()
        future = self._client.submit(
            _portable_task(self._source, get_versions(), phaseline.__version__, errand),
            key=f"phaseline-{uuid.uuid4().hex}",
            priority=int(urgent),
        )
        self._busy[future] = piece.store.group.name
        future.add_done_callback(self._ended.put)

    def collect(self, timeout: float) -> list[Reply]:
        ended: list[Future] = []
        with suppress(queue.Empty):
            while True:
                ended.append(self._ended.get(timeout=0 if ended else timeout))
        self._require_scheduler()
        replies = [self._receive(future) for future in ended if future in self._busy]
        if self._patience_ends < math.inf:
            return replies + self._abandon_idle()
        self._keep_in_touch()
        return replies

    def stop(self) -> None:
        if self._patience_ends == math.inf:
            self._patience_ends = time.monotonic() + _SAVING_SECONDS
            with explain_os_errors("remove", self._permit):
                remove(self._permit)

    def _receive(self, future: Future) -> Reply:
        group = self._busy.pop(future)
        try:
            # The answer lies with the worker, which may have died or frozen since.
            worker, reply = future.result(timeout=_ANSWER_SECONDS)
        except KilledWorker as error:
            return Lost(group, deaths=error.allowed_failures + 1)
        except (CancelledError, OSError):
            return Lost(group)
        except Exception as error:
            return PhaselineError(f"the cluster could not run {group}: {error!r}")
        finally:
            future.release()
        return (
            PhaselineError(f"the worker on {worker} {reply}") if isinstance(reply, str) else reply
        )

    def _abandon_idle(self) -> list[Reply]:
        """After `stop`, a piece that no worker has is not waited for."""
        assigned = self._ask("processing") if time.monotonic() < self._patience_ends else {}
        if assigned is None:
            return []
        keys = {key for tasks in assigned.values() for key in tasks}
        idle = [future for future in self._busy if future.key not in keys]
        for future in idle:
            future.release()
        return [Lost(self._busy.pop(future)) for future in idle]

    def _keep_in_touch(self) -> None:
        if time.monotonic() >= self._contact_due:
            with explain_os_errors("write", self._permit):
                self._permit.touch()
            if (threads := self._ask("ncores")) is not None:
                self.workers = sum(threads.values())
            self._contact_due = time.monotonic() + _CONTACT_SECONDS

    def _ask(self, question: str) -> dict[str, Any] | None:
        """The scheduler's answer for each worker. None, where it is slow to give one."""
        self._require_scheduler()
        with suppress(OSError, CancelledError):
            call = getattr(self._client.scheduler, question)
            return self._client.sync(call, workers=None, callback_timeout=_ANSWER_SECONDS)
        return None

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise PhaselineError(f"lost the Dask scheduler at {self._address}\n{NOTHING_LOST}")


def _portable_task(source: str, *arguments: object) -> Callable[[], tuple[str, Any]]:
    """`arrival.task` as text: a worker may lack phaseline, and bytecode crashes another Python."""
    names = {"source": source, "arguments": arguments}
    return partial(eval, "exec(source, globals()) or task(*arguments)", names)
