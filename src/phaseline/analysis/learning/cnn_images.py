"""A run's configurations as the binary images that an Ising-trained network reads."""

from __future__ import annotations

import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from phaseline.result.chains import CheckedRun
from phaseline.stats.arrays import Array

Images = NDArray[np.uint8]
"""(images, L, L)."""

_CHUNK_IMAGES = 256


def binarise(configurations: Images, colours: int, rng: np.random.Generator) -> Images:
    """The paper's split, after shuffling each image's colours: the first colours // 2 become 0.

    Unshuffled, an ordered chain that stays in one colour would show only one side of the split.
    """
    halves = (np.arange(colours) >= colours // 2).astype(np.uint8)
    return np.stack([rng.permutation(halves)[each] for each in configurations])


def chain_images(chain: CheckedRun, colours: int) -> Iterator[Images]:
    """Those after thermalisation, a few at a time. Each call gives the same images."""
    kept = chain.run.configurations
    if kept is None:
        return
    rng = np.random.default_rng([zlib.crc32(chain.run.name.encode()), chain.run.replica])
    to_skip = len(kept.samples) - image_count(chain)
    for block in kept.blocks():
        for start in range(to_skip, len(block), _CHUNK_IMAGES):
            yield binarise(block[start : start + _CHUNK_IMAGES], colours, rng)
        to_skip = max(0, to_skip - len(block))


def image_count(chain: CheckedRun) -> int:
    kept = chain.run.configurations
    return int(np.sum(kept.samples >= chain.convergence.burn_in)) if kept else 0


def magnetisation(images: Images) -> Array:
    """From -1 to 1."""
    return 2 * images.mean(axis=(1, 2)) - 1
