"""A triangulation as the kernels hold it.

A simplex is a row of `cells`, one cache line long, and is named by the index at which the row
starts. A side is a row plus a corner (0 to 4): the face opposite that corner. A vertex is a word
with its slice in the high bits, so that a row alone tells which moves it suggests.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phaseline.models.cdt.moves import ALL_CORNERS
from phaseline.models.intrinsics import LANES, lanes_equal, lowest_bit
from phaseline.models.jit import inlined

Words = NDArray[np.uint32]

ROW = LANES
# cells[side] is the vertex at the corner. At these offsets from it are:
APEX = 5  # the vertex across the face
TWIN = 10  # the same face, as a side of the neighbour

SLICE_SHIFT = 22
NUMBER_BITS = (1 << SLICE_SHIFT) - 1
ALL_BITS = (1 << 32) - 1
SLICE_BITS = ALL_BITS - NUMBER_BITS

# The entries of `Mesh.counts`
FREE_ROWS, FREE_NUMBERS, N41 = range(3)


class Mesh(NamedTuple):
    cells: Words
    """A free row is all zeros."""
    free_rows: Words
    """A stack."""
    free_numbers: Words
    """A stack of the numbers that no vertex has."""
    keys: Words
    """By vertex number: random bits, for `census`."""
    census: NDArray[np.uint16]
    """Of the links and triangles, by their hash."""
    slice_sizes: NDArray[np.int64]
    """The vertices in each slice."""
    counts: NDArray[np.int64]


@inlined
def row_of(side: Any) -> int:
    return side & -ROW


@inlined
def is_free(cells: Words, row: int) -> bool:
    return cells[row] == cells[row + 1]


@inlined
def side_opposite(cells: Words, row: int, vertex: Any) -> int:
    """`vertex` must be a corner of the simplex."""
    return row + lowest_bit(lanes_equal(cells, row, vertex, ALL_BITS))


@inlined
def corners_in_slice_of(cells: Words, row: int, vertex: Any) -> int:
    return lanes_equal(cells, row, vertex, SLICE_BITS) & ALL_CORNERS


@inlined
def corners_facing(cells: Words, row: int, apex: Any) -> int:
    """The corners whose opposite faces have this vertex across them."""
    return (lanes_equal(cells, row, apex, ALL_BITS) >> APEX) & ALL_CORNERS


@inlined
def turn(cells: Words, side: int, other: Any) -> tuple[int, int]:
    """One step around the triangle that is left of a simplex without `side`'s corner and `other`.

    Crosses `side`, and returns the same two arguments for the next simplex.
    """
    return side_opposite(cells, row_of(cells[side + TWIN]), other), int(
        np.int64(cells[side + APEX])
    )
