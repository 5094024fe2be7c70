"""The task of every executor: restore a group, advance it for a while, publish a checkpoint."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.models import get_model
from phaseline.runs.checkpoint import Checkpoint
from phaseline.runs.plan import Layout
from phaseline.runs.store import CONFIGURATIONS, CONFIGURED_SAMPLES, GroupStore
from phaseline.runs.walker import Walker, under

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


def run_piece(piece: Piece, should_stop: Callable[[], bool]) -> Outcome:
    began = time.monotonic()
    group = piece.store.group
    parent, walkers = _restore(piece)
    if not walkers:
        return Outcome(group.name, parent, 0.0)

    restored = time.monotonic()
    while active := [walker for walker in walkers if not walker.is_over]:
        for walker in active:
            walker.step()
        unsaved = sum(walker.unsaved_bytes for walker in walkers)
        out_of_time = time.monotonic() - restored >= piece.seconds
        if out_of_time or unsaved >= _MAX_SEGMENT_BYTES or should_stop():
            break
    working = time.monotonic() - restored

    arrays: dict[str, NDArray[Any]] = {}
    samples = {}
    for index, walker in enumerate(walkers):
        arrays |= {f"{index}/{name}": array for name, array in walker.arrays().items()}
        if walker.samples:
            samples[str(index)] = np.concatenate(walker.samples)
        if kept := walker.configurations:
            samples[f"{index}/{CONFIGURED_SAMPLES}"] = np.array(list(kept), dtype=np.int64)
            samples[f"{index}/{CONFIGURATIONS}"] = np.stack(list(kept.values()))
    latest = piece.store.publish(parent, [walker.record for walker in walkers], arrays, samples)
    return Outcome(group.name, latest, time.monotonic() - began - working)


def _restore(piece: Piece) -> tuple[Checkpoint, list[Walker]]:
    """There are no walkers where another command has finished the group."""
    checkpoint, arrays = piece.store.restore()
    if checkpoint.is_over(piece.store.group):
        return checkpoint, []
    model = get_model(piece.model)
    runs = zip(piece.store.group.runs, checkpoint.runs, strict=True)
    return checkpoint, [
        Walker(
            model,
            run,
            piece.layouts[run.layout],
            piece.seed,
            record,
            under(f"{index}/", arrays),
            None if checkpoint.number else piece.store.start(run),
        )
        for index, (run, record) in enumerate(runs)
    ]
