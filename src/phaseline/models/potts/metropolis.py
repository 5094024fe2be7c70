"""Metropolis: offer each site another colour, one sublattice at a time."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from phaseline.models.intrinsics import scratch
from phaseline.models.jit import inlined
from phaseline.models.potts.lattice import Bytes, Indices, Lattice, refresh_halo
from phaseline.models.potts.workspace import CHUNK, Workspace, draw_bytes, threshold, throw_dice
from phaseline.models.stream import next_bits

EAGERNESS = 15 / 16
"""Every acceptance is scaled by this. If sites in a fixed order always took a change that costs
nothing, Ising stripes could move forever in a cycle."""
_RESTING = -100


def acceptance_thresholds(temperature: float, dimension: int) -> NDArray[np.uint32]:
    """For a rise in the energy of 0, 1, ... 2 * dimension."""
    return threshold(EAGERNESS * np.exp(-np.arange(2 * dimension + 1) / temperature))


@inlined
def metropolis(
    lattice: Lattice, spins: Bytes, work: Workspace, q: int, thresholds: Indices, sweeps: int
) -> None:
    work.marks[1][: lattice.span] = 0
    for _ in range(sweeps):
        if q > 2:
            draw_bytes(work, q - 1, work.marks[1][: lattice.span])
        if len(lattice.strides) == 1:
            _sweep(lattice, spins, work, q, thresholds, 1)
        elif len(lattice.strides) == 2:
            _sweep(lattice, spins, work, q, thresholds, 2)
        else:
            _sweep(lattice, spins, work, q, thresholds, 3)


@inlined
def _sweep(
    lattice: Lattice, spins: Bytes, work: Workspace, q: int, thresholds: Indices, dimension: int
) -> None:
    """`dimension` is a constant, so that the loops over sites hold no other loop."""
    budgets, choices, updated = work.marks[0], work.marks[1], work.marks[2]
    strides = lattice.strides
    strides_held = (strides[0], strides[min(1, dimension - 1)], strides[dimension - 1])
    _draw_budgets(work, lattice.span, thresholds, dimension)
    for sublattice in range(1, lattice.sublattice_count + 1):
        for index in range(lattice.span):
            place = lattice.first + index
            old = spins[np.uint64(place)]
            new = np.uint8(choices[index] + (choices[index] >= old))
            rise = np.int8(0)
            for axis in range(dimension):
                behind = spins[np.uint64(place - strides_held[axis])]
                ahead = spins[np.uint64(place + strides_held[axis])]
                rise = np.int8(rise + (behind == old) + (ahead == old))
                rise = np.int8(rise - (behind == new) - (ahead == new))
            is_due = lattice.sublattices[np.uint64(place)] == np.uint8(sublattice)
            updated[index] = new if is_due & (rise <= np.int8(budgets[index])) else old
        for index in range(lattice.span):
            spins[np.uint64(lattice.first + index)] = updated[index]
        refresh_halo(lattice, spins)


@inlined
def _draw_budgets(work: Workspace, span: int, thresholds: Indices, dimension: int) -> None:
    """For each site, the largest rise in the energy that it accepts in this sweep.

    A site has a die of 16 bits. The sites of a chunk share 16 lower ones, which matter only in a
    tie: every chance keeps its 32 bits, and two sites are correlated by less than 2^-32.
    """
    budgets, limits = work.marks[0], scratch(7)
    for start in range(0, span, CHUNK):
        count = min(CHUNK, span - start)
        throw_dice(work, count // 2)
        shared = next_bits(work.streams[:, 0]) >> np.uint64(48)
        for rise in range(2 * dimension + 1):
            limits[rise] = (thresholds[rise] + shared) >> np.uint64(16)
        for index in range(count):
            die, budget = work.short_dice[index], np.int8(_RESTING)
            for rise in range(2 * dimension + 1):
                budget = np.int8(rise) if die < np.uint16(limits[rise]) else budget
            budgets[np.uint64(start + index)] = budget
