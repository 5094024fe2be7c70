"""The paper's features, counted in one pass over the mesh."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.models.cdt.mesh import NUMBER_BITS, ROW, SLICE_SHIFT, Mesh, is_free
from phaseline.models.cdt.parameters import CdtParameters
from phaseline.models.jit import kernel

_CORNERS_BELOW = [4, 1, 3, 2]
"""Of the simplices that N41(t), N14(t), N32(t) and N23(t) count."""


def measure(mesh: Mesh, point: CdtParameters, sweeps: int) -> NDArray[Any]:
    """In the order of `features.feature_names`."""
    by_shape, highest_orders = _tally(mesh)
    n0, n4, n41 = mesh.slice_sizes.sum(), by_shape.sum(), by_shape[:2].sum()
    totals = [n0, 3 * n0 + n4 // 2, 2 * (n0 + n4), n4, n41, highest_orders.max()]
    counts = np.concatenate([totals, by_shape.ravel(), mesh.slice_sizes, highest_orders])
    return counts.astype(np.int32)


def count_41(mesh: Mesh) -> int:
    return int(_tally(mesh)[0][:2].sum())


def _tally(mesh: Mesh) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    slices = len(mesh.slice_sizes)
    by_corners_below, highest_orders = np.zeros((5, slices), np.int64), np.zeros(slices, np.int64)
    _count(mesh, np.zeros(len(mesh.keys), np.int32), by_corners_below, highest_orders)
    return by_corners_below[_CORNERS_BELOW], highest_orders


@kernel
def _count(
    mesh: Mesh,
    orders: NDArray[np.int32],
    by_corners_below: NDArray[np.int64],
    highest_orders: NDArray[np.int64],
) -> None:
    """Fills the three arrays, which start as zeros."""
    cells = mesh.cells
    for row in range(0, len(cells), ROW):
        if is_free(cells, row):
            continue
        least, most, total = len(highest_orders), 0, 0
        for corner in range(5):
            vertex = int(np.int64(cells[np.uint64(row + corner)]))
            number, time = vertex & NUMBER_BITS, vertex >> SLICE_SHIFT
            orders[number] += 1
            if orders[number] > highest_orders[time]:
                highest_orders[time] = orders[number]
            least, most, total = min(least, time), max(most, time), total + time
        if most == least + 1:
            by_corners_below[5 * most - total, least] += 1
        else:  # the slab from the last slice to slice 0
            by_corners_below[total // most, most] += 1
