"""The program of a local worker. Its standard input brings pieces, and its output takes replies."""

from __future__ import annotations

import os
import pickle
import queue
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

import cloudpickle

from phaseline.errors import PhaselineError
from phaseline.models import get_model
from phaseline.runs.executor import STOP_SIGNALS, attempt
from phaseline.runs.piece import Piece
from phaseline.runs.walker import warm_up


@dataclass(frozen=True)
class Setup:
    """What a worker needs in order to find the model."""

    arguments: list[str]
    script_names: bytes
    """A model from a script or notebook, by value, since importing the script would run it."""

    @classmethod
    def for_model(cls, model: str) -> Setup:
        module, _, path = model.partition(":")
        name = path.partition(".")[0]
        names = {name: getattr(sys.modules[module], name)} if module == "__main__" else {}
        try:
            return cls(sys.argv, cloudpickle.dumps(names))
        except Exception as error:  # Each object refuses in its own way.
            raise PhaselineError(
                f"cannot send the model {model!r} to the workers ({error}); "
                "define it in a module beside the study"
            ) from None

    def apply(self) -> None:
        sys.argv[:] = self.arguments
        vars(sys.modules["__main__"]).update(pickle.loads(self.script_names))


def serve() -> None:
    _leave_signals_to_parent()
    orders, replies = _take_pipes()
    try:
        setup: Setup = pickle.load(orders)
    except (EOFError, pickle.UnpicklingError):  # The parent has gone.
        return
    pieces: queue.SimpleQueue[Piece] = queue.SimpleQueue()
    stop = threading.Event()
    threading.Thread(target=_listen, args=(orders, pieces, stop), daemon=True).start()

    def prepare(piece: Piece) -> None:
        """Compiling must not count as a run's CPU time, from which forecasts are made."""
        setup.apply()
        run = piece.store.group.runs[0]
        warm_up(get_model(piece.model), run, piece.seed, piece.store.start(run))

    reply = attempt(pieces.get(), stop.is_set, prepare)
    with suppress(OSError):  # The parent has gone.
        while True:
            sys.stdout.flush()
            pickle.dump(reply, replies)
            replies.flush()
            reply = attempt(pieces.get(), stop.is_set)
    os._exit(1)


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
