"""What the schedule needs of the places where pieces run."""

from __future__ import annotations

import signal
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from phaseline.errors import PhaselineError
from phaseline.runs.piece import Outcome, Piece, run_piece

NOTHING_LOST = "What was saved is safe, and the same command carries on."
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@dataclass(frozen=True)
class Lost:
    """A piece that gave no answer. It may or may not have been saved."""

    group: str
    deaths: int = 0
    """The workers that died with it."""


Reply = Outcome | Lost | Exception


class Executor(Protocol):
    @property
    def workers(self) -> int:
        """How many pieces can run at once, just now."""

    @property
    def has_room(self) -> bool: ...

    @property
    def is_busy(self) -> bool: ...

    def submit(self, piece: Piece, urgent: bool) -> None:
        """An urgent piece overtakes any that are queued."""

    def collect(self, timeout: float) -> list[Reply]:
        """What became of the pieces that have ended, waiting up to `timeout` for the first."""

    def stop(self) -> None:
        """Have every piece save its work and end. No more may be submitted."""


def attempt(
    piece: Piece,
    should_stop: Callable[[], bool],
    prepare: Callable[[Piece], None] = lambda _: None,
) -> Outcome | Exception:
    """Run a piece in a worker. Any failure is returned, in a form that can be sent."""
    name = piece.store.group.name
    try:
        prepare(piece)
        return run_piece(piece, should_stop)
    except PhaselineError as error:
        return PhaselineError(str(error))
    except MemoryError:
        return PhaselineError(f"{name} ran out of memory (see --workers)")
    except Exception:
        # A bug in a model: its author needs the traceback.
        return RuntimeError(f"in the worker on {name}:\n{traceback.format_exc()}")
