"""Between a `Triangulation` and a `Mesh`."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phaseline.models.cdt.census import census_length, take_census
from phaseline.models.cdt.measure import count_41
from phaseline.models.cdt.mesh import (
    ALL_BITS,
    APEX,
    FREE_NUMBERS,
    FREE_ROWS,
    N41,
    NUMBER_BITS,
    ROW,
    SLICE_SHIFT,
    TWIN,
    Mesh,
    Words,
    is_free,
    row_of,
)
from phaseline.models.cdt.moves import ALL_CORNERS
from phaseline.models.cdt.triangulation import Triangulation
from phaseline.models.intrinsics import lanes_equal, multiply_high
from phaseline.models.jit import inlined, kernel

_EMPTY = ALL_BITS
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class Placement(NamedTuple):
    """What, beside the triangulation and the random stream, decides a chain's next moves."""

    gaps: NDArray[Any]
    """The positions of the free rows among all rows, from the bottom of their stack."""
    keys: Words
    """For each vertex."""


def pack(triangulation: Triangulation, placement: Placement, volume: int) -> Mesh:
    rows = len(triangulation.simplices) + len(placement.gaps)
    vertices = len(triangulation.vertex_slices)
    words = triangulation.vertex_slices.astype(np.uint32) << SLICE_SHIFT
    words |= np.arange(vertices, dtype=np.uint32)
    in_use = np.ones(rows, bool)
    in_use[placement.gaps] = False
    cells = _aligned_rows(rows)
    cells.reshape(rows, ROW)[in_use, :5] = words[triangulation.simplices]
    _glue(cells, np.full(4 * rows, _EMPTY, np.uint32))

    numbers = _most_vertices(rows, triangulation.slices)
    mesh = Mesh(
        cells,
        free_rows=_padded(ROW * placement.gaps, rows),
        free_numbers=_padded(np.arange(numbers - 1, vertices - 1, -1), numbers),
        keys=_padded(placement.keys, numbers),
        census=np.empty(census_length(volume), np.uint16),
        slice_sizes=np.bincount(triangulation.vertex_slices),
        counts=np.array([len(placement.gaps), numbers - vertices, 0]),
    )
    mesh.counts[N41] = count_41(mesh)
    take_census(mesh)
    return mesh


def unpack(mesh: Mesh) -> tuple[Triangulation, Placement]:
    """Vertices are numbered as they first appear, so the mesh's own numbers leave no trace."""
    simplices = np.empty((simplex_count(mesh), 5), np.int32)
    words = np.empty(mesh.slice_sizes.sum(), np.uint32)
    _renumber(mesh.cells, np.full(len(mesh.keys), -1, np.int32), simplices, words)
    return (
        Triangulation(simplices, (words >> SLICE_SHIFT).astype(np.int32)),
        Placement(mesh.free_rows[: mesh.counts[FREE_ROWS]] // ROW, mesh.keys[words & NUMBER_BITS]),
    )


def enlarged(mesh: Mesh, extra: int) -> Mesh:
    """The same mesh with `extra` more free rows."""
    rows = row_count(mesh) + extra
    cells = _aligned_rows(rows)
    cells[: len(mesh.cells)] = mesh.cells
    numbers = _most_vertices(rows, len(mesh.slice_sizes))
    new_rows = np.arange(len(mesh.cells), len(cells), ROW)
    new_numbers = np.arange(len(mesh.keys), numbers)
    free_rows, free_numbers = mesh.counts[FREE_ROWS], mesh.counts[FREE_NUMBERS]
    return mesh._replace(
        cells=cells,
        free_rows=_padded(np.r_[new_rows, mesh.free_rows[:free_rows]], rows),
        free_numbers=_padded(np.r_[new_numbers, mesh.free_numbers[:free_numbers]], numbers),
        keys=_padded(mesh.keys, numbers),
        counts=mesh.counts + np.array([extra, len(new_numbers), 0]),
    )


def row_count(mesh: Mesh) -> int:
    return len(mesh.cells) // ROW


def simplex_count(mesh: Mesh) -> int:
    return row_count(mesh) - int(mesh.counts[FREE_ROWS])


def _most_vertices(rows: int, slices: int) -> int:
    """A closed 3-manifold with V vertices has at least 3 V - 10 tetrahedra."""
    return rows // 6 + 4 * slices


def _aligned_rows(rows: int) -> Words:
    words = np.zeros((rows + 1) * ROW, np.uint32)
    start = -words.ctypes.data // words.itemsize % ROW
    return words[start : start + rows * ROW]


def _padded(values: NDArray[Any], length: int) -> Words:
    return np.pad(values.astype(np.uint32), (0, length - len(values)))


@kernel
def _renumber(
    cells: Words, new_numbers: NDArray[np.int32], simplices: NDArray[np.int32], words: Words
) -> None:
    """Fills `simplices`, and `words` with the vertex that each new number stands for."""
    simplex = vertices = 0
    for row in range(0, len(cells), ROW):
        if is_free(cells, row):
            continue
        for corner in range(5):
            number = cells[row + corner] & NUMBER_BITS
            if new_numbers[number] < 0:
                new_numbers[number], words[vertices] = vertices, cells[row + corner]
                vertices += 1
            simplices[simplex, corner] = new_numbers[number]
        simplex += 1


@kernel
def _glue(cells: Words, table: Words) -> None:
    """Fill in each side's apex and twin. `table` is an empty hash table for the sides seen."""
    for row in range(0, len(cells), ROW):
        if is_free(cells, row):
            continue
        for side in range(row, row + 5):
            place = multiply_high(_face_hash(cells, side), len(table))
            while table[place] != _EMPTY and not _is_same_face(cells, side, table[place]):
                place = place + 1 if place + 1 < len(table) else 0
            twin = table[place]
            if twin == _EMPTY:
                table[place] = side
            else:
                cells[side + APEX], cells[side + TWIN] = cells[twin], twin
                cells[twin + APEX], cells[twin + TWIN] = cells[side], side


@inlined
def _face_hash(cells: Words, side: int) -> np.uint64:
    total = np.uint64(0)
    for corner in range(row_of(side), row_of(side) + 5):
        if corner != side:
            mixed = np.uint64(cells[corner]) * _GOLDEN_RATIO
            total += (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN_RATIO
    return total


@inlined
def _is_same_face(cells: Words, side: int, other: Any) -> bool:
    shared = 0
    for corner in range(row_of(side), row_of(side) + 5):
        if corner != side:
            shared |= lanes_equal(cells, row_of(other), cells[corner], ALL_BITS)
    return shared & ALL_CORNERS == ALL_CORNERS ^ (1 << (other - row_of(other)))
