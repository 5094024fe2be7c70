"""Hausdorff dimensions of a graph, from how fast its balls grow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.models.cdt.dual import Graph, Links, links_of
from phaseline.models.jit import inlined, kernel
from phaseline.models.stream import Stream, random_words

ORIGINS = 64
"""Each has a bit in one word for each node, so all their balls grow in one pass."""
WINDOW = (0.01, 0.1)
"""Shares of all nodes. A larger ball would feel that the graph is finite."""

Bits = NDArray[np.uint64]


def hausdorff_dimensions(graph: Graph, radii: Sequence[int], stream: Stream) -> NDArray[np.float64]:
    """d log V / d log r for the mean ball, across `WINDOW` and at each radius.

    Last comes the radius at which it holds half of the nodes.
    """
    nodes, at = len(graph), np.array(radii)
    origins = random_words(stream, ORIGINS).astype(np.int64) * nodes >> 32
    volumes = np.log(ball_volumes(graph, origins, at.max() + 1, nodes / 2))
    # A ball reaches half a step past its last nodes. On a lattice, that removes the 1/r term.
    reaches = np.log(np.arange(len(volumes)) + 0.5)
    local = (volumes[at + 1] - volumes[at - 1]) / (reaches[at + 1] - reaches[at - 1])
    marks = np.log(np.maximum(np.multiply([*WINDOW, 0.5], nodes), 1))
    inner, outer, half = np.interp(marks, volumes, reaches)
    return np.array([(marks[1] - marks[0]) / (outer - inner), *local, np.exp(half)])


def ball_volumes(
    graph: Graph, origins: NDArray[np.int64], radius: int, volume: float
) -> NDArray[np.float64]:
    """The mean number of nodes within 0, 1, ... steps, until both limits are reached."""
    reached, spare = np.zeros((2, len(graph)), np.uint64)
    np.bitwise_or.at(reached, origins, np.uint64(1) << np.arange(len(origins), dtype=np.uint64))
    volumes, links = [1.0], links_of(graph)
    while len(volumes) <= radius or volumes[-1] < volume:
        volumes.append(_grow(graph, links, reached, spare) / len(origins))
        reached, spare = spare, reached
    return np.array(volumes)


@kernel
def _grow(graph: Graph, links: Links, reached: Bits, grown: Bits) -> int:
    """Fills `grown`, and returns the number of its set bits."""
    total = 0
    for node in range(len(graph)):
        bits = reached[node]
        for link in range(len(links)):
            bits |= reached[graph[node, link]]
        grown[node] = bits
        total += _count_bits(bits)
    return total


@inlined
def _count_bits(bits: Any) -> int:
    """LLVM knows this loop, and makes it one instruction."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count
