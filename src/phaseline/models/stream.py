"""NumPy's SFC64 generator, inside kernels. A stream is its state: four unsigned integers."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from phaseline.models.jit import inlined, kernel

Stream = NDArray[np.uint64]
WIDTH = 64


def new_stream(seed: np.random.SeedSequence) -> Stream:
    return np.random.SFC64(seed).state["state"]["state"]


@inlined
def next_bits(stream: Stream) -> np.uint64:
    """64 random bits."""
    first, second, third, counter = stream[0], stream[1], stream[2], stream[3]
    bits = first + second + counter
    stream[0] = second ^ (second >> np.uint64(11))
    stream[1] = third + (third << np.uint64(3))
    stream[2] = ((third << np.uint64(24)) | (third >> np.uint64(40))) + bits
    stream[3] = counter + np.uint64(1)
    return bits


@inlined
def next_uniform(stream: Stream) -> float:
    """A number in [0, 1)."""
    return float(np.int64(next_bits(stream) >> np.uint64(11))) * 2.0**-53


def random_words(stream: Stream, count: int) -> NDArray[np.uint32]:
    words = np.empty(count, np.uint32)
    _fill(stream, words)
    return words


@kernel
def _fill(stream: Stream, words: NDArray[np.uint32]) -> None:
    for index in range(len(words)):
        words[index] = next_bits(stream)


def new_streams(seed: np.random.SeedSequence) -> Stream:
    """Independent streams side by side, for `fill_from_streams`. Shape (4, `WIDTH`)."""
    # Not `seed.spawn`, which would give other streams the second time.
    entropy = seed.generate_state(4 * WIDTH, np.uint64).reshape(WIDTH, 4)
    return np.column_stack([new_stream(np.random.SeedSequence(words)) for words in entropy])


@inlined
def fill_from_streams(streams: Stream, bits: NDArray[np.uint64], count: int) -> None:
    """At least `count` entries, in whole rounds of the streams, with vector instructions."""
    for start in range(0, count, WIDTH):
        for lane in range(streams.shape[1]):
            bits[np.uint64(start + lane)] = next_bits(streams[:, lane])
