"""A triangulation as plain arrays, and the smallest ones from which chains grow."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

TORUS_SIDE = 3
"""The least for which the cubes' tetrahedra have distinct sets of vertices."""


@dataclass(frozen=True)
class Triangulation:
    simplices: NDArray[np.int32]
    """The vertices of each simplex, numbered from 0. Shape (N4, 5)."""
    vertex_slices: NDArray[np.int32]
    """The slice of each vertex, numbered from 0. Shape (N0,)."""

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]]) -> Triangulation:
        return cls(arrays["simplices"], arrays["vertex_slices"])

    @property
    def slices(self) -> int:
        return int(self.vertex_slices.max()) + 1

    @property
    def n41(self) -> int:
        """The simplices with four vertices in one slice."""
        times = self.vertex_slices[self.simplices]
        return int(np.isin((times == times[:, :1]).sum(axis=1), (1, 4)).sum())


def starting_slice(topology: str) -> NDArray[np.int32]:
    """Tetrahedra, shape (count, 4). Any two list the vertices they share in the same order."""
    if topology == "sphere":
        return np.array(list(itertools.combinations(range(5), 4)), np.int32)
    # Each cube is cut along the six paths from its lowest corner to its highest.
    steps = np.array(list(itertools.permutations(np.eye(3, dtype=int))))
    paths = np.pad(steps.cumsum(axis=1), [(0, 0), (1, 0), (0, 0)])
    corners = np.array(list(np.ndindex((TORUS_SIDE,) * 3)))
    points = (corners[:, None, None] + paths) % TORUS_SIDE
    return (points @ TORUS_SIDE ** np.arange(3)).reshape(-1, 4).astype(np.int32)


def starting_triangulation(topology: str, slices: int) -> Triangulation:
    """A slice times the circle, with each tetrahedron's prism cut into four simplices."""
    tetrahedra = starting_slice(topology)
    per_slice = int(tetrahedra.max()) + 1
    prisms = [
        np.hstack([tetrahedra[:, : cut + 1], tetrahedra[:, cut:] + per_slice]) for cut in range(4)
    ]
    offsets = per_slice * np.arange(slices, dtype=np.int32)
    simplices = (np.vstack(prisms) + offsets[:, None, None]) % (per_slice * slices)
    return Triangulation(
        simplices.reshape(-1, 5), np.repeat(np.arange(slices, dtype=np.int32), per_slice)
    )
