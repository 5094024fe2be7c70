"""Worker processes on this machine.

The standard pool cannot let its other workers save their pieces when one of them is killed.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Self

from threadpoolctl import threadpool_limits

from phaseline.errors import PhaselineError
from phaseline.runs.executor import Reply, attempt
from phaseline.runs.piece import Piece

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class ProcessPool:
    """An executor. It queues nothing."""

    def __init__(self, workers: int) -> None:
        # Forked workers inherit the compiled kernels, and so start in milliseconds.
        self._context: Any = multiprocessing.get_context(
            "fork" if sys.platform == "linux" else "spawn"
        )
        self.workers = workers
        self._stopped = False
        self._processes: list[multiprocessing.Process] = []
        self._idle: list[Connection] = []
        self._busy: dict[Any, Piece] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.join()
        for connection in (*self._idle, *self._busy):
            connection.close()

    @property
    def has_room(self) -> bool:
        return len(self._busy) < self.workers

    @property
    def is_busy(self) -> bool:
        return bool(self._busy)

    def submit(self, piece: Piece, urgent: bool) -> None:
        connection = self._idle.pop() if self._idle else self._start_worker()
        self._busy[connection] = piece
        _send(connection, piece)

    def collect(self, timeout: float) -> list[Reply]:
        return [self._receive(connection) for connection in wait(list(self._busy), timeout)]

    def stop(self) -> None:
        if not self._stopped:
            self._stopped = True
            for connection in self._busy:
                _send(connection, None)

    def _receive(self, connection: Any) -> Reply:
        piece = self._busy.pop(connection)
        try:
            reply = connection.recv()
        except (EOFError, ConnectionError):
            connection.close()
            return PhaselineError(
                f"the worker on {piece.store.group.name} was killed, "
                "perhaps for want of memory (see --workers)"
            )
        self._idle.append(connection)
        return reply

    def _start_worker(self) -> Connection:
        ours, theirs = self._context.Pipe()
        process = self._context.Process(target=_serve, args=(theirs, os.getpid()))
        process.start()
        theirs.close()
        self._processes.append(process)
        return ours


def _send(connection: Connection, message: Piece | None) -> None:
    with suppress(ConnectionError):  # `collect` reports the worker's death.
        connection.send(message)


def _serve(connection: Connection, parent: int) -> None:
    # Terminals and batch systems signal every process. The parent alone decides what follows.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    # The call limits the libraries that are loaded, and the variables those that are not yet.
    threadpool_limits(1)
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    with suppress(EOFError, ConnectionError):
        while piece := connection.recv():
            connection.send(attempt(piece, should_stop=connection.poll))


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)
