"""Swendsen-Wang: bond equal neighbours at random, and give each cluster a random colour.

Clusters are trees in which a parent never comes after its child. Bonds are coin flips, so no
branch depends on one.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from phaseline.models.jit import inlined
from phaseline.models.potts.lattice import Bytes, Indices, Lattice, refresh_halo
from phaseline.models.potts.workspace import CHUNK, Workspace, draw_bytes, throw_dice


@inlined
def swendsen_wang(
    lattice: Lattice, spins: Bytes, work: Workspace, q: int, bond: np.uint32, sweeps: int
) -> None:
    """`bond` is the threshold for a bond between equal neighbours."""
    parents, end = work.parents, lattice.first + lattice.span
    for _ in range(sweeps):
        for place in range(end):
            parents[place] = place
        for axis, stride in enumerate(lattice.strides):
            _draw_bonds(lattice, spins, work, stride, bond, work.marks[axis])
            _adopt(lattice, parents, stride, work.marks[axis])
        for place in range(end):
            parents[place] = parents[parents[place]]
        # The last axis gave every parent that it could, so its bonds are all within trees.
        for axis in range(len(lattice.strides) - 1):
            _join_trees(lattice, work, lattice.strides[axis], work.marks[axis])
        for place in lattice.behind:
            _join(parents, parents[place], parents[lattice.images[place]])
        draw_bytes(work, q, spins[:end])
        for place in range(end):
            spins[place] = spins[parents[place]]
        refresh_halo(lattice, spins)


@inlined
def _draw_bonds(
    lattice: Lattice, spins: Bytes, work: Workspace, stride: int, bond: np.uint32, bonds: Bytes
) -> None:
    """Between each site and the place `stride` behind it. `bonds` starts at the first site."""
    for start in range(0, lattice.span, CHUNK):
        for index in range(throw_dice(work, lattice.span - start)):
            place = lattice.first + start + index
            bonds[np.uint64(start + index)] = (
                (work.dice[index] < bond)
                & (spins[np.uint64(place)] == spins[np.uint64(place - stride)])
                & (lattice.sublattices[np.uint64(place)] != 0)
            )


@inlined
def _adopt(lattice: Lattice, parents: Indices, stride: int, bonds: Bytes) -> None:
    """Make the place behind each bond the parent of the site ahead."""
    for index in range(lattice.span):
        place = np.uint64(lattice.first + index)
        behind = np.uint32(lattice.first + index - stride)
        parents[place] = min(parents[place], np.uint32(behind | (np.int32(bonds[index]) - 1)))


@inlined
def _join_trees(lattice: Lattice, work: Workspace, stride: int, bonds: Bytes) -> None:
    parents, queue, count = work.parents, work.queue, np.uint64(0)
    for index in range(lattice.span):
        place = lattice.first + index
        bonds[index] &= parents[np.uint64(place)] != parents[np.uint64(place - stride)]
    for index in range(lattice.span):
        queue[count] = lattice.first + index
        count += bonds[index]
    # Read ahead: in the loop below, each load would wait for the join before it.
    ahead, behind = queue[:count], work.spare[:count]
    for index in range(len(ahead)):
        behind[index] = parents[np.uint64(ahead[index] - stride)]
        ahead[index] = parents[ahead[index]]
    for index in range(len(ahead)):
        _join(parents, ahead[index], behind[index])


@inlined
def _join(parents: Indices, one: Any, other: Any) -> None:
    one_root, other_root = parents[parents[one]], parents[parents[other]]
    while (parents[one_root] ^ one_root) | (parents[other_root] ^ other_root):
        one_root, other_root = parents[one_root], parents[other_root]
    root = min(one_root, other_root)
    parents[one] = parents[other] = parents[max(one_root, other_root)] = root
