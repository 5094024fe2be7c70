"""Which points of a scan are neighbours, along one coupling or on the plane of two."""

from __future__ import annotations

import numpy as np
from scipy.spatial import Delaunay, KDTree

from phaseline.stats.arrays import Array, Indices
from phaseline.stats.plane import unit_square


def neighbours(places: Array) -> Indices:
    """The pairs whose circle holds no other point: a grid's sides, and not its diagonals.

    That is the Gabriel graph (Gabriel and Sokal, Syst. Zool. 18 (1969) 259). `places` are sorted,
    and have the shape (points, couplings). On a line, each is paired with the next.
    """
    if not spans_a_plane(places):
        return np.column_stack([np.arange(len(places) - 1), np.arange(1, len(places))])
    scaled = unit_square(places, places)
    triangles = Delaunay(scaled).simplices
    pairs = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 0, 2]].reshape(-1, 2), axis=1), axis=0)
    radii = np.linalg.norm(scaled[pairs[:, 0]] - scaled[pairs[:, 1]], axis=1) / 2
    third = KDTree(scaled).query(scaled[pairs].mean(axis=1), k=3)[0][:, 2]
    return pairs[third > radii * (1 + 1e-7)].astype(np.intp)


def spans_a_plane(places: Array) -> bool:
    if len(places) < 4 or not np.ptp(places, axis=0).all():
        return False
    scaled = unit_square(places, places)
    return bool(np.linalg.matrix_rank(scaled - scaled.mean(axis=0), tol=1e-6) == 2)
