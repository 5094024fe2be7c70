"""Wolff: grow one cluster from a random site, and give it another colour."""

from __future__ import annotations

import numpy as np

from phaseline.models.jit import inlined
from phaseline.models.potts.lattice import Bytes, Lattice, refresh_halo
from phaseline.models.potts.workspace import Workspace, below, throw_dice

_DICE_AT_ONCE = 512
_MOST_DICE_PER_SITE = 8


@inlined
def wolff(
    lattice: Lattice,
    spins: Bytes,
    work: Workspace,
    q: int,
    bond: np.uint32,
    sweeps: int,
    most_clusters: int,
    most_flips: int,
) -> tuple[int, int]:
    """A sweep ends at either limit. Returns the clusters and the spins flipped in all."""
    all_clusters = all_flips = 0
    for _ in range(sweeps):
        clusters = flips = unused = 0
        while clusters < most_clusters and flips < most_flips:
            if len(lattice.strides) == 2:
                size, unused = _flip_cluster(lattice, spins, work, q, bond, unused, 2)
            else:
                dimension = len(lattice.strides)
                size, unused = _flip_cluster(lattice, spins, work, q, bond, unused, dimension)
            clusters, flips = clusters + 1, flips + size
        all_clusters, all_flips = all_clusters + clusters, all_flips + flips
    refresh_halo(lattice, spins)
    return all_clusters, all_flips


@inlined
def _flip_cluster(
    lattice: Lattice,
    spins: Bytes,
    work: Workspace,
    q: int,
    bond: np.uint32,
    unused: int,
    dimension: int,
) -> tuple[int, int]:
    """Returns the cluster's size, and how many of `work.dice` are still `unused`."""
    dice, queue = work.dice, work.queue
    if unused < _MOST_DICE_PER_SITE:
        unused = throw_dice(work, _DICE_AT_ONCE)
    unused -= 2
    queue[0] = seed = lattice.sites[below(dice[unused], len(lattice.sites))]
    old = spins[seed]
    spins[seed] = (np.int64(old) + 1 + np.int64(below(dice[unused + 1], q - 1))) % q
    toggle = spins[seed] ^ old
    done, size = 0, 1
    while done < size:
        if unused < _MOST_DICE_PER_SITE:
            unused = throw_dice(work, _DICE_AT_ONCE)
        place = np.int64(queue[np.uint64(done)])
        done += 1
        for axis in range(dimension):
            for offset in (-lattice.strides[axis], lattice.strides[axis]):
                unused -= 1
                neighbour = lattice.images[np.uint64(place + offset)]
                joins = int(np.int64((spins[neighbour] == old) & (dice[np.uint64(unused)] < bond)))
                spins[neighbour] ^= toggle & -joins
                queue[np.uint64(size)] = neighbour
                size += joins
    return size, unused
