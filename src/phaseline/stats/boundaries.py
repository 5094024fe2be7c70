"""The fractal dimension of the boundaries in binary images on a torus."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from phaseline.stats.arrays import Array
from phaseline.stats.blocking import moments
from phaseline.stats.estimate import Estimate

SHORTEST_LOOP = 16
"""In lattice units. In shorter loops, the lattice shows beyond a correction in 1 / length."""
LONGEST_LOOP = 4
"""In sides of the image. Longer loops feel the torus."""
_FEWEST_LOOPS = 30


def boundary_dimension(images: NDArray[np.uint8], rng: np.random.Generator) -> Estimate | None:
    """d in length ~ radius ** d, over the closed boundaries of images (n, L, L) in chain order.

    The fit has a correction in 1 / length. The error is that of a fit without the shortest
    loops, together with the change that leaving them out makes.
    None where there are too few loops.
    """
    loops = [boundary_loops(image, rng) for image in images]
    longest = LONGEST_LOOP * images.shape[1]
    wide, narrow = (_fit(loops, low, longest) for low in (SHORTEST_LOOP, 2 * SHORTEST_LOOP))
    if wide is None or narrow is None:
        return None
    return Estimate(wide.value, math.hypot(narrow.error, narrow.value - wide.value))


def boundary_loops(image: NDArray[np.uint8], rng: np.random.Generator) -> tuple[Array, Array]:
    """The length and radius of gyration of each boundary that does not wind round the torus."""
    side, signed = len(image), image.astype(np.int8)
    # A piece of boundary crosses each link whose ends differ. The sign gives its direction.
    steps = np.stack([np.roll(signed, -1, axis) - signed for axis in (0, 1)])
    axes, rows, columns = np.nonzero(steps)
    loop = _join(steps != 0, rng)
    lengths = np.bincount(loop).astype(np.float64)
    squared, is_closed = np.zeros(len(lengths)), np.ones(len(lengths), dtype=np.bool_)
    for axis, sites in enumerate((rows, columns)):
        is_closed &= np.bincount(loop, steps[axes, rows, columns] * (axes == axis)) == 0
        angle = 2 * np.pi * (sites + (axes == axis) / 2) / side
        centre = np.arctan2(np.bincount(loop, np.sin(angle)), np.bincount(loop, np.cos(angle)))
        offset = ((angle - centre[loop] + np.pi) % (2 * np.pi) - np.pi) * side / (2 * np.pi)
        squared += np.bincount(loop, offset**2) / lengths
        squared -= (np.bincount(loop, offset) / lengths) ** 2
    return lengths[is_closed], np.sqrt(squared[is_closed])


def _join(crossed: NDArray[np.bool_], rng: np.random.Generator) -> NDArray[np.int32]:
    """The loop of each crossed link. Where four meet in a plaquette, a coin pairs them."""
    count = int(crossed.sum())
    pieces = np.full(crossed.shape, -1)
    pieces[crossed] = np.arange(count)
    left, top = pieces
    right, bottom = np.roll(left, -1, 1), np.roll(top, -1, 0)
    coin = rng.random(left.shape) < 0.5
    around = np.stack([left, np.where(coin, top, bottom), np.where(coin, bottom, top), right], -1)
    # Each plaquette has an even number of pieces, so those in a row pair up.
    one, other = around[around >= 0].reshape(-1, 2).T
    graph = coo_array((np.ones(len(one)), (one, other)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _fit(loops: list[tuple[Array, Array]], shortest: int, longest: int) -> Estimate | None:
    lengths, radii = (np.concatenate(each) for each in zip(*loops, strict=True))
    images = np.repeat(np.arange(len(loops)), [len(each) for each, _ in loops])
    chosen = (shortest <= lengths) & (lengths <= longest)
    if len(loops) < 2 or chosen.sum() < _FEWEST_LOOPS or len(np.unique(lengths[chosen])) < 3:
        return None
    logs = np.log([lengths[chosen], radii[chosen]]).T
    corrections = np.vander(1 / lengths[chosen], 2)
    across, up = (logs - corrections @ np.linalg.lstsq(corrections, logs)[0]).T
    slope = float(across @ up / (across @ across))
    # Each image's pull on the slope is a series along the chain, with the slope's error.
    pulls = np.bincount(images[chosen], across * (up - slope * across), len(loops))
    error = moments([pulls * len(loops) / (across @ across)]).mean.error
    return Estimate(1 / slope, error / slope**2)
