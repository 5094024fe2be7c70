"""A local worker's program. Its standard input brings pieces, and its output takes replies."""

from __future__ import annotations

import os
import pickle
import queue
import signal
import sys
import threading
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from threadpoolctl import threadpool_limits

from phaseline.errors import PhaselineError
from phaseline.models import MODELS
from phaseline.runs.executor import STOP_SIGNALS, attempt
from phaseline.runs.model_transfer import PackedModel
from phaseline.runs.piece import Piece
from phaseline.runs.walker import warm_up

READY = "ready"
"""A worker's first reply."""
_serving = threading.Event()


def serve() -> None:
    _serving.set()
    _leave_signals_to_parent()
    orders, replies = _take_pipes()
    try:
        packed: PackedModel = pickle.load(orders)
    except (EOFError, pickle.UnpicklingError):  # The parent has gone.
        return
    pieces: queue.SimpleQueue[Piece] = queue.SimpleQueue()
    stop = threading.Event()
    threading.Thread(target=_listen, args=(orders, pieces, stop), daemon=True).start()
    if packed.name in MODELS:
        from phaseline.models.jit import start_compiler

        start_compiler()
    _send(READY, replies)
    _send(attempt(pieces.get(), stop.is_set, partial(_prepare, packed)), replies)
    while True:
        _send(attempt(pieces.get(), stop.is_set), replies)


def refuse_in_worker() -> None:
    """Each worker imports the model's module, so one that starts workers would never end."""
    if _serving.is_set():
        raise PhaselineError(
            "the model's module starts a simulation when it is imported; "
            'put that call under `if __name__ == "__main__":`'
        )


def _prepare(packed: PackedModel, piece: Piece) -> None:
    """Compiling must not count as a run's CPU time, from which forecasts are made."""
    model, run = packed.unpack(), piece.store.group.runs[0]
    _use_one_thread(packed.name)
    warm_up(model, run, piece.seed, piece.store.start(run))
    _use_one_thread(packed.name)  # The model may have imported Numba only now.


def _use_one_thread(model: str) -> None:
    """With NUMBA_NUM_THREADS=1 instead, a model's own `set_num_threads` would raise an error."""
    if model not in MODELS and (numba := sys.modules.get("numba")):
        numba.set_num_threads(1)
        threadpool_limits(1)  # Starting Numba's threads overrides OMP_NUM_THREADS.


def _send(reply: object, replies: BinaryIO) -> None:
    with suppress(OSError):  # Nobody may be reading what the model prints.
        sys.stdout.flush()
    with suppress(OSError):  # The parent has gone, and `_listen` ends this process.
        pickle.dump(reply, replies)
        replies.flush()


def _leave_signals_to_parent() -> None:
    """Terminals and batch systems signal every process. The parent alone decides what follows."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        # If a model forks, Numba ends the child with SIGTERM rather than give a wrong result.
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """From here on a model reads nothing, and what it prints goes to the standard error."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def _listen(orders: BinaryIO, pieces: queue.SimpleQueue[Piece], stop: threading.Event) -> None:
    """None stops the current piece. The pipe ends with the parent, and so does this process."""
    try:
        while True:
            if (piece := pickle.load(orders)) is None:
                stop.set()
            else:
                stop.clear()
                pieces.put(piece)
    finally:
        os._exit(1)
