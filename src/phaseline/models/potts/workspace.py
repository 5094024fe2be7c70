"""What the updates need beside the spins. None of it outlives a sweep, but the streams."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phaseline.models.jit import inlined
from phaseline.models.potts.lattice import BLOCK, Bytes, Indices, Lattice
from phaseline.models.stream import Stream, fill_from_streams

CHUNK = 32 * BLOCK
"""The most dice thrown at once: they stay in the first cache."""
CERTAIN = 2**32 - 1


class Workspace(NamedTuple):
    streams: Stream
    bits: NDArray[np.uint64]
    dice: Indices
    short_dice: NDArray[np.uint16]
    """Both are the same memory as `bits`."""
    marks: Bytes
    """Three rows, each with a byte for each place."""
    parents: Indices
    queue: Indices
    spare: Indices


def new_workspace(lattice: Lattice, streams: Stream) -> Workspace:
    room, bits = len(lattice.images), np.empty(CHUNK // 2, np.uint64)
    marks = np.zeros((3, room), np.uint8)
    return Workspace(
        streams,
        bits,
        bits.view(np.uint32),
        bits.view(np.uint16),
        marks,
        *np.zeros((3, room), np.uint32),
    )


def threshold(chance: Any) -> Any:
    """A die is below it with this chance."""
    return np.minimum(np.rint(np.multiply(chance, 2.0**32)), CERTAIN).astype(np.uint32)


@inlined
def throw_dice(work: Workspace, wanted: int) -> int:
    """Fill the start of `work.dice`. Returns how many: `wanted`, or a chunk if that is less."""
    count = min(wanted, CHUNK)
    fill_from_streams(work.streams, work.bits, (count + 1) // 2)
    return count


@inlined
def below(die: Any, limit: Any) -> Any:
    """An integer from 0 to `limit` - 1."""
    return (np.uint64(die) * np.uint64(np.uint32(limit))) >> np.uint64(32)


@inlined
def draw_bytes(work: Workspace, limit: int, out: Bytes) -> None:
    """Fill `out` with integers from 0 to `limit` - 1."""
    for start in range(0, len(out), CHUNK):
        for index in range(throw_dice(work, len(out) - start)):
            out[np.uint64(start + index)] = below(work.dice[index], limit)
