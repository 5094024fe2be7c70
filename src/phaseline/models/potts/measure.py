"""The energy and the magnetisation."""

from __future__ import annotations

import numpy as np

from phaseline.models.jit import inlined
from phaseline.models.potts.lattice import Bytes, Lattice


@inlined
def energy(lattice: Lattice, spins: Bytes) -> int:
    equal = np.int32(0)
    for stride in lattice.strides:
        for index in range(lattice.span):
            place = np.uint64(lattice.first + index)
            agrees = spins[place] == spins[np.uint64(lattice.first + index - stride)]
            equal = np.int32(equal + (agrees & (lattice.sublattices[place] != 0)))
    return -int(equal)


@inlined
def magnetisation(lattice: Lattice, spins: Bytes, q: int) -> float:
    """From 0, if all colours are equally common, to 1. For Ising it is |m|."""
    commonest, left = 0, len(lattice.sites)
    for colour in range(q):
        count = np.int32(0)
        for index in range(lattice.span):
            place = np.uint64(lattice.first + index)
            matches = spins[place] == np.uint8(colour)
            count = np.int32(count + (matches & (lattice.sublattices[place] != 0)))
        commonest, left = max(commonest, int(count)), left - int(count)
        if left <= commonest:
            break
    return (q * commonest / len(lattice.sites) - 1) / (q - 1)
