"""A periodic lattice as one flat array, with a halo that repeats the opposite edges.

Every site then has its neighbours at the same offsets, and loops over sites use vector
instructions. Kernels index with unsigned integers, since a test for negative ones prevents that.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phaseline.models.jit import inlined

Bytes = NDArray[np.uint8]
Indices = NDArray[np.uint32]

BLOCK = 128
"""Loops run over a multiple of this many places, so that they have no remainder."""


class Lattice(NamedTuple):
    length: int
    strides: NDArray[np.int64]
    """The offset of the next site along each axis, shortest first."""
    first: int
    """The place of the first site."""
    span: int
    """The places from `first` on that loops run over."""
    sublattices: Bytes
    """By place: 0 outside the lattice; else 1, 2 or 3, and never the same for neighbours."""
    sublattice_count: int
    sites: Indices
    """The place of each site."""
    images: Indices
    """By place: the place of the site that it shows."""
    behind: Indices
    """The places of the halo that lie behind a site."""


def periodic_lattice(length: int, dimension: int) -> Lattice:
    strides = (length + 2) ** np.arange(dimension)
    places = np.arange((length + 2) ** dimension).reshape((length + 2,) * dimension)
    sites = places[(slice(1, -1),) * dimension]
    first = int(sites.min())
    span = -(-(int(sites.max()) + 1 - first) // BLOCK) * BLOCK
    room = span + 2 * first

    parity = np.arange(length) % 2
    parity[-1] = 1 + length % 2  # an odd ring needs a third colour
    count = 2 + length % 2
    sublattices = np.zeros(room, np.uint8)
    sublattices[sites] = 1 + sum(np.ix_(*[parity] * dimension)) % count

    images = np.zeros(room, np.uint32)
    images[: places.size] = np.pad(sites, 1, mode="wrap").ravel()
    behind = [sites.take(0, axis=-1 - axis) - stride for axis, stride in enumerate(strides)]
    sites_flat, behind_flat = (np.ravel(each).astype(np.uint32) for each in (sites, behind))
    return Lattice(
        length, strides, first, span, sublattices, count, sites_flat, images, behind_flat
    )


@inlined
def refresh_halo(lattice: Lattice, spins: Bytes) -> None:
    length = lattice.length
    places = lattice.strides[-1] * (length + 2)
    for row in range(0, places, length + 2):
        spins[np.uint64(row)] = spins[np.uint64(row + length)]
        spins[np.uint64(row + length + 1)] = spins[np.uint64(row + 1)]
    for stride in lattice.strides[1:]:
        for block in range(0, places, stride * (length + 2)):
            for place in range(block, block + stride):
                spins[np.uint64(place)] = spins[np.uint64(place + length * stride)]
            for place in range(block + stride, block + 2 * stride):
                spins[np.uint64(place + length * stride)] = spins[np.uint64(place)]
