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
    tetrahedra = faces(simplices, 4)
    for time in range(triangulation.slices):
        name = f"slice {time}"
        spatial = tetrahedra[(times[tetrahedra] == time).all(axis=1)]
        _require(
            np.array_equal(np.unique(spatial), np.flatnonzero(times == time))
            and len(faces(spatial, 2)) == _count_in_slice(faces(simplices, 2), times, time)
            and len(faces(spatial, 3)) == _count_in_slice(faces(simplices, 3), times, time),
            f"{name} has a vertex, link or triangle that is in none of its tetrahedra",
        )
        _check_manifold(spatial, name)
        loops = {"sphere": 0, "torus": 3}[topology]
        _require(_first_betti_number(spatial) == loops, f"{name} is not a {topology}")


def faces(simplices: Simplices, corners: int) -> Simplices:
    """The distinct faces with this many corners."""
    return np.unique(_all_faces(simplices, corners).reshape(-1, corners), axis=0)


def _all_faces(simplices: Simplices, corners: int) -> NDArray[Any]:
    return simplices[:, list(itertools.combinations(range(simplices.shape[1]), corners))]


def _number_faces(simplices: Simplices, corners: int) -> NDArray[Any]:
    """For each simplex, the numbers of its faces in `faces`."""
    listed = _all_faces(simplices, corners).reshape(-1, corners)
    return np.unique(listed, axis=0, return_inverse=True)[1].reshape(len(simplices), -1)


def _count_in_slice(simplices: Simplices, times: NDArray[Any], time: int) -> int:
    return int((times[simplices] == time).all(axis=1).sum())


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
    for size in range(1, corners - 1):
        # A node for each face of each simplex, joined to its copies across the walls that hold it.
        masks = _all_faces(1 << wall_corners, size).sum(axis=2)
        ends = [
            (side // corners << corners)[:, None] + masks[side % corners]
            for side in (first, second)
        ]
        nodes, joined = np.unique(np.concatenate(ends), return_inverse=True)
        stars = _components(len(nodes), *joined.reshape(2, -1))
        _require(stars == len(faces(simplices, size)), f"{name} is pinched")
    # No closed surface has an Euler number above 2, so the sum shows that all are spheres.
    cores, rays, sheets = (len(faces(simplices, size)) for size in range(corners - 3, corners))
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
