"""Whether arrays are a causal triangulation. Plain NumPy, sharing nothing with the kernels."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from phaseline.errors import PhaselineError
from phaseline.models.cdt.triangulation import Triangulation

Simplices = NDArray[Any]
"""Sorted vertices, shape (count, corners)."""


def check_triangulation(triangulation: Triangulation, topology: str) -> None:
    """Raise `PhaselineError` unless it is a manifold, foliated by slices of this topology.

    The topology of a slice is judged by its first Betti number, modulo 2.
    """
    simplices, times = np.sort(triangulation.simplices), triangulation.vertex_slices
    _check_manifold(simplices, "the triangulation")
    steps = (times[simplices][:, :, None] - times[simplices][:, None]) % triangulation.slices
    spans_a_slab = np.any((steps <= 1).all(axis=1), axis=1) & steps.any(axis=(1, 2))
    _require(spans_a_slab.all(), "a simplex does not join two neighbouring slices")
    links, triangles, tetrahedra = (_in_one_slice(faces(simplices, n), times) for n in (2, 3, 4))
    # Of each simplex, the vertices that have another in the next slice.
    is_lower = (steps == 1).any(axis=1)
    is_upward = is_lower.sum(axis=1) == 4
    bases = simplices[is_upward][is_lower[is_upward]].reshape(-1, 4)
    _require(
        len(bases) == len(tetrahedra) and len(bases) and len(faces(bases, 4)) == len(bases),
        "a spatial tetrahedron does not have one simplex above it and one below",
    )
    for time in range(triangulation.slices):
        name = f"slice {time}"
        spatial = tetrahedra[times[tetrahedra[:, 0]] == time]
        _require(
            len(spatial)
            and np.array_equal(np.unique(spatial), np.flatnonzero(times == time))
            and len(faces(spatial, 2)) == (times[links[:, 0]] == time).sum()
            and len(faces(spatial, 3)) == (times[triangles[:, 0]] == time).sum(),
            f"{name} has a vertex, link or triangle that is in none of its tetrahedra",
        )
        _check_manifold(spatial, name)
        loops = {"sphere": 0, "torus": 3}[topology]
        _require(_first_betti_number(spatial) == loops, f"{name} is not a {topology}")


def faces(simplices: Simplices, corners: int) -> Simplices:
    """The distinct faces with this many corners."""
    listed = _all_faces(simplices, corners).reshape(-1, corners)
    return listed[np.unique(_keys(listed), return_index=True)[1]]


def _keys(rows: Simplices) -> NDArray[np.int64]:
    """One integer for each row, in the rows' order: they sort many times faster than rows do."""
    keys, base = np.zeros(len(rows), np.int64), int(rows.max()) + 1
    for column in rows.T:
        if (int(keys.max()) + 1) * base >= 2**63:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * base + column
    return keys


def _all_faces(simplices: Simplices, corners: int) -> NDArray[Any]:
    return simplices[:, list(itertools.combinations(range(simplices.shape[1]), corners))]


def _number_faces(simplices: Simplices, corners: int) -> NDArray[Any]:
    """For each simplex, the numbers of its faces in `faces`."""
    listed = _all_faces(simplices, corners).reshape(-1, corners)
    return np.unique(_keys(listed), return_inverse=True)[1].reshape(len(simplices), -1)


def _in_one_slice(simplices: Simplices, times: NDArray[Any]) -> Simplices:
    return simplices[np.ptp(times[simplices], axis=1) == 0]


def _check_manifold(simplices: Simplices, name: str) -> None:
    """Closed and connected, and each face has a connected link with a sphere's Euler number."""
    count, corners = simplices.shape
    _require(count and np.diff(simplices).all(), f"{name} is empty, or a simplex repeats a vertex")
    _require(len(faces(simplices, corners)) == count, f"{name} has a simplex twice")
    walls = _number_faces(simplices, corners - 1).ravel()
    _require((np.bincount(walls) == 2).all(), f"{name} has a face that is not in two simplices")
    first, second = np.argsort(walls).reshape(-1, 2).T
    _require(_components(count, first // corners, second // corners) == 1, f"{name} is in pieces")
    wall_corners = np.array(list(itertools.combinations(range(corners), corners - 1)))
    counts = {size: len(faces(simplices, size)) for size in range(1, corners - 1)}
    counts[corners - 1] = len(first)
    for size in range(1, corners - 1):
        # A node for each face of each simplex, joined to its copies across the walls that hold it.
        masks = _all_faces(1 << wall_corners, size).sum(axis=2)
        kinds, places = np.unique(masks, return_inverse=True)
        ends = [
            (side // corners * len(kinds))[:, None] + places.reshape(masks.shape)[side % corners]
            for side in (first, second)
        ]
        stars = _components(count * len(kinds), *map(np.ravel, ends))
        _require(stars == counts[size], f"{name} is pinched")
    # No closed surface has an Euler number above 2, so the sum shows that all are spheres.
    cores, rays, sheets = (counts[size] for size in range(corners - 3, corners))
    euler_sum = (corners - 2) * rays - (corners - 1) * (corners - 2) // 2 * sheets
    euler_sum += corners * (corners - 1) * (corners - 2) // 6 * count
    _require(euler_sum == 2 * cores, f"{name} has a link that is not a sphere")


def _components(nodes: int, first: NDArray[Any], second: NDArray[Any]) -> int:
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(nodes, nodes))
    return int(connected_components(graph, directed=False)[0])


def _first_betti_number(tetrahedra: Simplices) -> int:
    """The independent loops of links, less those that triangles bound."""
    triangles = faces(tetrahedra, 3)
    pivots: dict[int, set[int]] = {}
    for links in _number_faces(triangles, 2).tolist():
        boundary = set(links)
        while boundary and max(boundary) in pivots:
            boundary ^= pivots[max(boundary)]
        if boundary:
            pivots[max(boundary)] = boundary
    return len(faces(triangles, 2)) - len(faces(triangles, 1)) + 1 - len(pivots)


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise PhaselineError(f"not a causal triangulation: {fault}")
