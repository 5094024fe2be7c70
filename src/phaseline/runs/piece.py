"""The task of every executor: restore a group, advance it for a while, publish a checkpoint."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.models import get_model
from phaseline.runs.archives import CONFIGURATIONS, CONFIGURED_SAMPLES
from phaseline.runs.checkpoint import Checkpoint
from phaseline.runs.damage import Damage, DamageError
from phaseline.runs.plan import Layout
from phaseline.runs.store import GroupStore
from phaseline.runs.walker import Walker

_MAX_SEGMENT_BYTES = 64 << 20


@dataclass(frozen=True)
class Piece:
    """It names no checkpoint, so it may be run anywhere, late, or twice."""

    store: GroupStore
    model: str
    seed: int
    layouts: Sequence[Layout]
    seconds: float


@dataclass(frozen=True)
class Outcome:
    group: str
    checkpoint: Checkpoint
    overhead: float
    """The seconds spent on restoring and saving."""
    damage: Sequence[Damage] = ()
    """What kept the piece from being made or saved. The other groups can go on."""


def run_piece(piece: Piece, should_stop: Callable[[], bool]) -> Outcome:
    try:
        return _advance(piece, should_stop)
    except DamageError as error:
        return Outcome(piece.store.group.name, piece.store.unstarted(), 0.0, error.damage)


def _advance(piece: Piece, should_stop: Callable[[], bool]) -> Outcome:
    began, store = time.monotonic(), piece.store
    previous, arrays = store.restore()
    if previous.is_over(store.group):  # another command has finished it
        return Outcome(store.group.name, previous, 0.0)
    runs = store.group.runs
    start = {} if previous.number else store.read_start(runs[0])
    layout = piece.layouts[runs[0].layout]
    walker = Walker(get_model(piece.model), runs, layout, piece.seed, previous.runs, arrays, start)
    del arrays, start

    restored = time.monotonic()
    while not walker.is_over:
        walker.step()
        out_of_time = time.monotonic() - restored >= piece.seconds
        if out_of_time or walker.unsaved_bytes >= _MAX_SEGMENT_BYTES or should_stop():
            break
    working = time.monotonic() - restored

    if walker.bequest is not None:
        # A run that failed hands on its own start, so that the runs after it are not lost too.
        store.save_thermalised_state(walker.bequest or store.read_start(runs[0]))
    latest = store.publish(previous, walker.records(), walker.arrays(), _segment(walker))
    return Outcome(store.group.name, latest, time.monotonic() - began - working)


def _segment(walker: Walker) -> dict[str, NDArray[Any]]:
    segment: dict[str, NDArray[Any]] = {}
    if walker.samples:
        by_run = np.concatenate(walker.samples).swapaxes(0, 1)
        segment |= {str(index): rows for index, rows in enumerate(by_run)}
    for index, kept in enumerate(zip(*walker.configurations.values(), strict=True)):
        segment[f"{index}/{CONFIGURED_SAMPLES}"] = np.array(list(walker.configurations), np.int64)
        segment[f"{index}/{CONFIGURATIONS}"] = np.stack(kept)
    return segment
