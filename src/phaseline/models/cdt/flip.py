"""One routine for all seven moves. `sigma_size` and `halves` are constants, so its loops unroll.

A timelike move has one half. A spatial move has two, one for each pole.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from phaseline.models.cdt.census import count_star, is_counted, key_of, may_exist
from phaseline.models.cdt.mesh import (
    APEX,
    FREE_NUMBERS,
    FREE_ROWS,
    NUMBER_BITS,
    ROW,
    SLICE_BITS,
    SLICE_SHIFT,
    TWIN,
    Mesh,
    Words,
    corners_in_slice_of,
    row_of,
    side_opposite,
    turn,
)
from phaseline.models.cdt.moves import ALL_CORNERS
from phaseline.models.intrinsics import lowest_bit, scratch
from phaseline.models.jit import inlined
from phaseline.models.stream import Stream, next_bits

SMALLEST_SLICE = 5
"""The vertices of the boundary of a 4-simplex."""


@inlined
def try_flip(
    mesh: Mesh, side: int, in_tau: int, sigma_size: int, halves: int, stream: Stream
) -> bool:
    """Make the move that `side` suggests, if it is legal. `in_tau` masks the corners in tau."""
    cells, row, apex = mesh.cells, row_of(side), mesh.cells[side + APEX]
    tau_size = 7 - halves - sigma_size
    sigma, tau, poles, bases = scratch(4), scratch(4), scratch(2), scratch(2)
    bases[0] = row
    in_sigma = ALL_CORNERS & ~in_tau
    if halves == 2:
        if tau_size > 1:
            side = row + lowest_bit(~corners_in_slice_of(cells, row, apex))
            in_sigma &= ~(1 << (side - row))
        poles[0], poles[1] = cells[side], cells[side + APEX]
        bases[1] = row_of(cells[side + TWIN])
    _gather(cells, row, in_sigma, sigma_size, sigma)
    _gather(cells, row, in_tau, tau_size - 1, tau)
    tau[tau_size - 1] = apex

    if halves == 2:
        for index in range(tau_size - 1):
            if cells[side_opposite(cells, bases[1], tau[index]) + APEX] != apex:
                return False
    if tau_size == 1:
        tau[0] = _new_vertex(mesh, sigma[0], stream)
    elif sigma_size == 1:
        if mesh.slice_sizes[sigma[0] >> SLICE_SHIFT] == SMALLEST_SLICE:
            return False
        _drop_vertex(mesh, sigma[0])
    elif tau_size == 4 and _tetrahedron_exists(cells, row, sigma, apex):
        return False
    if not _pass_census(mesh, sigma, sigma_size, tau, tau_size, poles, halves):
        return False
    _rebuild(mesh, bases, sigma, sigma_size, tau, tau_size, poles, halves)
    return True


@inlined
def _gather(cells: Words, row: int, corners: int, count: int, vertices: Any) -> None:
    for index in range(count):
        vertices[index] = cells[row + lowest_bit(corners)]
        corners &= corners - 1


@inlined
def _new_vertex(mesh: Mesh, beside: int, stream: Stream) -> int:
    mesh.counts[FREE_NUMBERS] -= 1
    number = mesh.free_numbers[mesh.counts[FREE_NUMBERS]]
    mesh.keys[number] = next_bits(stream)
    mesh.slice_sizes[beside >> SLICE_SHIFT] += 1
    return beside & SLICE_BITS | number


@inlined
def _drop_vertex(mesh: Mesh, vertex: int) -> None:
    mesh.free_numbers[mesh.counts[FREE_NUMBERS]] = vertex & NUMBER_BITS
    mesh.counts[FREE_NUMBERS] += 1
    mesh.slice_sizes[vertex >> SLICE_SHIFT] -= 1


@inlined
def _tetrahedron_exists(cells: Words, row: int, link: Any, apex: Any) -> bool:
    """Whether `apex` and the simplex without `link` span a tetrahedron."""
    side, other_side = side_opposite(cells, row, link[0]), side_opposite(cells, row, link[1])
    # With either end of the link it would form a 3-sphere that parts the two slices.
    if ((cells[side + APEX] ^ link[0]) & SLICE_BITS == 0) | (
        (cells[other_side + APEX] ^ link[1]) & SLICE_BITS == 0
    ):
        return False
    other = link[1]
    while other != apex and other != link[0]:
        side, other = turn(cells, side, other)
    return other == apex


@inlined
def _pass_census(
    mesh: Mesh, sigma: Any, sigma_size: int, tau: Any, tau_size: int, poles: Any, halves: int
) -> bool:
    """If the census allows the move, bring it up to date."""
    sigma_keys, tau_keys, pole_keys = scratch(4), scratch(4), scratch(2)
    created = _look_up_keys(mesh, tau, tau_size, tau_keys)
    if is_counted(tau_size) and may_exist(mesh, created):
        return False
    destroyed = _look_up_keys(mesh, sigma, sigma_size, sigma_keys)
    pole_count = 2 * (halves - 1)
    _look_up_keys(mesh, poles, pole_count, pole_keys)
    for change in (1, -1):  # the second round undoes the first
        count_star(mesh, created, tau_size, sigma_keys, sigma_size, pole_keys, pole_count, change)
        count_star(mesh, destroyed, sigma_size, tau_keys, tau_size, pole_keys, pole_count, -change)
        if change == 1 and not (is_counted(sigma_size) and may_exist(mesh, destroyed)):
            return True
    return False


@inlined
def _look_up_keys(mesh: Mesh, vertices: Any, count: int, keys: Any) -> int:
    """Fills `keys`, and returns their sum."""
    total = 0
    for index in range(count):
        keys[index] = key_of(mesh, vertices[index])
        total += keys[index]
    return total


@inlined
def _rebuild(
    mesh: Mesh,
    bases: Any,
    sigma: Any,
    sigma_size: int,
    tau: Any,
    tau_size: int,
    poles: Any,
    halves: int,
) -> None:
    """Each old simplex lacks a vertex of tau, and each new one a vertex of sigma.

    The corners of a new simplex are in this order: the rest of sigma, tau, the pole.
    `bases` has, for each half, the old simplex that lacks the last vertex of tau.
    """
    cells, new_rows = mesh.cells, scratch(8)
    free = mesh.counts[FREE_ROWS] - halves * sigma_size
    for index in range(halves * sigma_size):
        new_rows[index] = mesh.free_rows[np.uint64(free + index)]
    for half in range(halves):
        for lacking in range(sigma_size):
            new = new_rows[half * sigma_size + lacking]
            for kept in range(sigma_size):
                if kept != lacking:
                    twin = new_rows[half * sigma_size + kept] + lacking - (lacking > kept)
                    _set_side(
                        cells, new + kept - (kept > lacking), sigma[kept], sigma[lacking], twin
                    )
            if halves == 2:
                twin = new_rows[(1 - half) * sigma_size + lacking] + 4
                _set_side(cells, new + 4, poles[half], poles[1 - half], twin)
        for index in range(tau_size):
            old = bases[half]
            if index < tau_size - 1:
                old = row_of(cells[side_opposite(cells, old, tau[index]) + TWIN])
            for lacking in range(sigma_size):
                old_side = side_opposite(cells, old, sigma[lacking])
                side = new_rows[half * sigma_size + lacking] + sigma_size - 1 + index
                outside = cells[old_side + TWIN]
                _set_side(cells, side, tau[index], cells[old_side + APEX], outside)
                cells[outside + APEX], cells[outside + TWIN] = tau[index], side
            for offset in range(ROW):
                cells[np.uint64(old + offset)] = 0
            mesh.free_rows[np.uint64(free + half * tau_size + index)] = old
    mesh.counts[FREE_ROWS] = free + halves * tau_size


@inlined
def _set_side(cells: Words, side: int, vertex: Any, apex: Any, twin: Any) -> None:
    cells[side], cells[side + APEX], cells[side + TWIN] = vertex, apex, twin
