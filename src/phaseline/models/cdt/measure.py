"""A sample: the paper's features, counted in one pass over the mesh, and those on request."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.models.cdt.dual import dual_graph
from phaseline.models.cdt.features import BALL_RADII, DIFFUSION_STEPS, ORDER_BINS
from phaseline.models.cdt.hausdorff import hausdorff_dimensions
from phaseline.models.cdt.mesh import NUMBER_BITS, ROW, SLICE_SHIFT, Mesh, is_free
from phaseline.models.cdt.parameters import CdtParameters, parse_extras
from phaseline.models.cdt.slices import autocovariance, contrasts
from phaseline.models.cdt.spectral import spectral_dimensions
from phaseline.models.jit import kernel
from phaseline.models.stream import Stream, new_stream

_CORNERS_BELOW = [4, 1, 3, 2]
"""Of the simplices that N41(t), N14(t), N32(t) and N23(t) count."""
_DECIMALS = 5
"""Of the dimensions: far below their noise, and above what differs between processors."""


def measure(mesh: Mesh, point: CdtParameters, sweeps: int) -> NDArray[Any]:
    """In the order of `features.observable_names`. Counts are exact in either type."""
    by_shape, highest_orders, orders = _tally(mesh)
    n0, n4, n41 = mesh.slice_sizes.sum(), by_shape.sum(), by_shape[:2].sum()
    totals = [n0, 3 * n0 + n4 // 2, 2 * (n0 + n4), n4, n41, highest_orders.max()]
    counts = np.concatenate([totals, by_shape.ravel(), mesh.slice_sizes, highest_orders])
    if point.extras is None:
        return counts.astype(np.int32)
    graph = functools.cache(lambda: dual_graph(mesh))
    extras: dict[str, Callable[[], NDArray[Any]]] = {
        "orders": lambda: np.histogram(orders, [*ORDER_BINS, np.inf])[0],
        "covariance": lambda: autocovariance(by_shape[0]),
        "contrasts": lambda: contrasts(by_shape[0], highest_orders),
        "hausdorff": lambda: hausdorff_dimensions(
            graph(), BALL_RADII, _own_stream(mesh, sweeps, 0)
        ).round(_DECIMALS),
        "spectral": lambda: spectral_dimensions(
            graph(), DIFFUSION_STEPS, _own_stream(mesh, sweeps, 1)
        ).round(_DECIMALS),
    }
    asked = [extras[request]() for request in parse_extras(point.extras)]
    return np.concatenate([counts, *asked], dtype=np.float64)


def count_41(mesh: Mesh) -> int:
    return int(_tally(mesh)[0][:2].sum())


def _own_stream(mesh: Mesh, sweeps: int, purpose: int) -> Stream:
    """Seeded by what a checkpoint keeps. The keys of one simplex tell chains apart."""
    rows = mesh.cells.reshape(-1, ROW)
    corners = next(row[:5] for row in rows if row.any())
    keys = mesh.keys[corners & NUMBER_BITS]
    return new_stream(np.random.SeedSequence([purpose, sweeps, *keys.tolist()]))


def _tally(mesh: Mesh) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int32]]:
    """The simplices by shape and slab, each slice's highest order, and each vertex number's."""
    slices, orders = len(mesh.slice_sizes), np.zeros(len(mesh.keys), np.int32)
    by_corners_below, highest_orders = np.zeros((5, slices), np.int64), np.zeros(slices, np.int64)
    _count(mesh, orders, by_corners_below, highest_orders)
    return by_corners_below[_CORNERS_BELOW], highest_orders, orders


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
