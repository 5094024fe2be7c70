"""Worker processes on this machine.

Each is a new interpreter. A fork would inherit the state of libraries without their threads, which
then hang or skip their work. The standard pool's other ways of starting run the user's script
again, and it cannot let its other workers save their pieces when one of them is killed.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, Self

from phaseline.errors import PhaselineError
from phaseline.runs.executor import STOP_SIGNALS, Reply
from phaseline.runs.model_transfer import PackedModel
from phaseline.runs.piece import Piece
from phaseline.runs.worker import READY, refuse_in_worker

_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; from phaseline.runs.worker import serve; serve()"
)
_THREAD_VARIABLES = (
    "BLIS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OMP_NUM_THREADS",  # PyTorch too
    "OPENBLAS_NUM_THREADS",
    "PJRT_NPROC",  # JAX
    "RAYON_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class ProcessPool:
    """An executor. A piece goes to the first worker that is ready, and workers outlast a `stop`."""

    def __init__(self, workers: int, model: str) -> None:
        refuse_in_worker()
        self.workers = workers
        self._model = PackedModel.pack(model)
        self._stopped = False
        self._replies: queue.SimpleQueue[tuple[_Worker, Any]] = queue.SimpleQueue()
        self._alive: list[_Worker] = []
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, Piece] = {}
        self._waiting: list[Piece] = []

    def __enter__(self) -> Self:
        # It imports its libraries while this process plans the runs and loads the kernels.
        self._start_worker()
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._alive:
            worker.process.kill()
        for worker in self._alive:
            worker.close()

    @property
    def has_room(self) -> bool:
        return len(self._busy) + len(self._waiting) < self.workers

    @property
    def is_busy(self) -> bool:
        return bool(self._busy or self._waiting)

    def submit(self, piece: Piece, urgent: bool) -> None:
        self._stopped = False
        self._waiting.append(piece)
        if len(self._alive) < len(self._busy) + len(self._waiting):
            self._start_worker()
        self._hand_out()

    def collect(self, timeout: float) -> list[Reply]:
        replies: list[Reply] = []
        with suppress(queue.Empty):
            while True:
                worker, message = self._replies.get(timeout=0 if replies else timeout)
                replies += self._bury(worker) if message is None else self._free(worker, message)
                self._hand_out()
        return replies

    def stop(self) -> None:
        if not self._stopped:
            self._stopped = True
            for worker in self._busy:
                worker.send(None)

    def _hand_out(self) -> None:
        while self._waiting and self._idle:
            worker = self._idle.pop()
            self._busy[worker] = self._waiting.pop(0)
            worker.send(self._busy[worker])
            if self._stopped:  # It takes one step, so even the shortest time limit gets somewhere.
                worker.send(None)

    def _free(self, worker: _Worker, message: Any) -> list[Reply]:
        self._busy.pop(worker, None)
        self._idle.append(worker)
        return [] if message == READY else [message]

    def _bury(self, worker: _Worker) -> list[Reply]:
        """A worker that had no piece is missed only if one was waiting for it."""
        worker.process.kill()
        worker.close()
        self._alive.remove(worker)
        self._idle = [each for each in self._idle if each is not worker]
        if worker in self._busy:
            piece = self._busy.pop(worker)
        elif len(self._alive) < len(self._busy) + len(self._waiting):
            piece = self._waiting.pop()
        else:
            return []
        cause = "was killed, perhaps for want of memory (see --workers)"
        return [PhaselineError(f"the worker on {piece.store.group.name} {cause}")]

    def _start_worker(self) -> None:
        try:
            with _stop_signals_blocked():
                self._alive.append(worker := _Worker(self._replies))
        except OSError as error:
            raise PhaselineError(f"cannot start a worker: {error} (see --workers)") from None
        worker.send(self._model)


class _Worker:
    """The other end is `worker.serve`. After its last reply, `replies` gets None."""

    def __init__(self, replies: queue.SimpleQueue[tuple[_Worker, Any]]) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_THREAD_VARIABLES, "1"),
            # On Windows, this keeps Ctrl-C from the worker.
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self.process.stdin and self.process.stdout
        self._orders = self.process.stdin
        # A thread, because Windows cannot wait for several pipes at once.
        arguments = self.process.stdout, replies
        threading.Thread(target=self._listen, args=arguments, daemon=True).start()

    def send(self, message: PackedModel | Piece | None) -> None:
        with suppress(OSError):  # `collect` reports the worker's death.
            pickle.dump(message, self._orders)
            self._orders.flush()

    def close(self) -> None:
        with suppress(OSError):
            self._orders.close()
        self.process.wait()

    def _listen(self, pipe: IO[bytes], replies: queue.SimpleQueue[Any]) -> None:
        try:
            with pipe, suppress(EOFError, pickle.UnpicklingError):
                while True:
                    replies.put((self, pickle.load(pipe)))
        finally:
            replies.put((self, None))


@contextmanager
def _stop_signals_blocked() -> Iterator[None]:
    """A child inherits this, so no signal can end it before it has begun to ignore them."""
    if sys.platform == "win32":
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
