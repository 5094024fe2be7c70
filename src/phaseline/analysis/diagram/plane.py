"""Which points of the plane are neighbours, and the line that continues each pair both ways."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay

from phaseline.analysis.prepare.axes import group_by
from phaseline.analysis.prepare.neighbours import neighbours, spans_a_plane
from phaseline.errors import PhaselineError
from phaseline.scan import Run, Value
from phaseline.stats.arrays import Array, Indices
from phaseline.stats.plane import from_unit_square, geometric_axes, unit_square

REACH = 12
"""The stops of a line on either side of its edge, with the edge's own ends."""
CENTRE = REACH - 1
"""The edge runs from this stop to the next."""
_COVERAGE = 0.6
"""A size is mapped only if it has this share of the points of the fullest one."""
_SHORTEST_ROW = 4
_INTERPOLATED_STEP = 1.25
"""In local spacings, so that a stop is clear of the triangles at the edge."""


@dataclass(frozen=True)
class Plane:
    places: Array
    """Shape (points, 2)."""
    edges: Indices
    """Shape (edges, 2)."""
    stops: Array
    """Along each edge's line: 0 and 1 at its ends, not a number off the map. (edges, 2 REACH)."""
    corners: Indices
    """The points that each stop is interpolated from. Shape (edges, 2 REACH, 3)."""
    weights: Array

    @classmethod
    def of(cls, places: Array) -> Plane:
        """A row or column of the grid is its own line. Other lines are interpolated."""
        scaled = unit_square(places, places)
        rows = _rows(places)
        edges = np.array(
            sorted({*map(tuple, neighbours(places).tolist()), *_bridges(rows, scaled)})
        )
        stops, corners, weights = _interpolated(scaled, edges)
        numbers = {pair: number for number, pair in enumerate(map(tuple, edges.tolist()))}
        for row in rows:
            along = (scaled[row] - scaled[row[0]]).sum(axis=1)
            for gap, pair in enumerate(pairwise(row.tolist())):
                if (edge := numbers.get(pair)) is not None:
                    wanted = np.arange(2 * REACH) + gap - CENTRE
                    held = wanted.clip(0, len(row) - 1)
                    distances = (along[held] - along[gap]) / (along[gap + 1] - along[gap])
                    stops[edge] = np.where(wanted == held, distances, np.nan)
                    corners[edge], weights[edge] = row[held, None], (1, 0, 0)
        return cls(places, edges, stops, corners, weights)

    def along(self, values: Array) -> Array:
        """A value for each point -> one for each stop of each line."""
        found = np.einsum("esc,esc->es", values[self.corners], self.weights)
        return np.where(np.isnan(self.stops), np.nan, found)

    def nearest(self, edge: int) -> Indices:
        """The point that is closest to each stop of a line."""
        return self.corners[edge, np.arange(2 * REACH), self.weights[edge].argmax(axis=1)]

    def transect(self, edge: int) -> tuple[Array, Indices]:
        """The stops and points along an edge's line across the whole map, in order.

        Where that is no row of a grid, they are the points within half a spacing of it.
        """
        scaled = self.scaled(self.places)
        start, end = scaled[self.edges[edge]]
        length = np.linalg.norm(end - start)
        x, y = (end - start) / length
        stops, offsets = (scaled - start) @ (x, y) / length, np.abs((scaled - start) @ (-y, x))
        if (is_near := offsets < 1e-9).sum() < _SHORTEST_ROW:
            is_near = offsets < np.median(np.linalg.norm(self.vectors, axis=1)) / 2
        points = np.flatnonzero(is_near)[np.argsort(stops[is_near])]
        return stops[points].round(9), points

    def place_at(self, edge: int, stop: float) -> tuple[float, float]:
        ends = self.places[self.edges[edge]]
        start, end = self.scaled(ends)
        place = from_unit_square(start + stop * (end - start), self.places)
        place[
            np.abs(place) < 1e-12 * np.ptp(self.places, axis=0) * ~geometric_axes(self.places)
        ] = 0
        x, y = (float(f"{value:.12g}") for value in place)
        return x, y

    def scaled(self, places: Array) -> Array:
        return unit_square(places, self.places)

    @cached_property
    def vectors(self) -> Array:
        """Of the edges, in the unit square."""
        return np.diff(self.scaled(self.places)[self.edges], axis=1)[:, 0]

    def touching(self, edges: Indices) -> NDArray[np.bool_]:
        """For each two of these edges, whether a curve may cross one and then the other."""
        ends = self.scaled(self.places)[self.edges[edges]]
        middles = ends.mean(axis=1)
        # The spacings along the two couplings may differ widely, so each has its own reach.
        extents = np.zeros_like(self.places)
        for side in self.edges.T:
            np.maximum.at(extents, side, np.abs(self.vectors))
        reach = extents[self.edges[edges]].max(axis=1)
        apart = np.abs(middles[:, None] - middles)
        return (apart <= 1.01 * np.maximum(reach[:, None], reach)).all(axis=2)


def mapped_size(
    by_size: Mapping[Value | None, list[Run]], couplings: Sequence[str]
) -> tuple[Value | None, list[Run]]:
    """The largest that covers the plane, with its runs."""
    places = {
        size: np.array(list(group_by(runs, couplings)), float) for size, runs in by_size.items()
    }
    counts = {size: len(each) for size, each in places.items() if spans_a_plane(each)}
    if not counts:
        raise PhaselineError(
            f"a diagram needs four points or more in {' and '.join(couplings)}, at one size and "
            "not on one line; for a scan along a line, name one coupling"
        )
    size = [size for size, count in counts.items() if count >= _COVERAGE * max(counts.values())][-1]
    return size, by_size[size]


def _rows(places: Array) -> list[Indices]:
    """And columns. `places` are sorted, so each is in increasing order."""
    lines = [np.flatnonzero(values == each) for values in places.T for each in np.unique(values)]
    return [line for line in lines if len(line) >= _SHORTEST_ROW]


def _bridges(rows: list[Indices], scaled: Array) -> list[tuple[int, int]]:
    """The steps of the rows, also over a missing point, but not across a wide hole."""
    pairs: list[tuple[int, int]] = []
    for row in rows:
        gaps = np.diff(scaled[row].sum(axis=1))
        is_short = gaps < 2.5 * np.median(gaps)
        pairs += zip(row[:-1][is_short].tolist(), row[1:][is_short].tolist(), strict=True)
    return pairs


def _interpolated(scaled: Array, edges: Indices) -> tuple[Array, Indices, Array]:
    """Linear in each triangle, so that a constant gradient has the same slope all along."""
    start, vectors = scaled[edges[:, 0]], scaled[edges[:, 1]] - scaled[edges[:, 0]]
    lengths = np.linalg.norm(vectors, axis=1)
    spacings = np.bincount(edges.ravel(), lengths.repeat(2)) / np.bincount(edges.ravel())
    steps = np.maximum(1, _INTERPOLATED_STEP * spacings[edges].mean(axis=1) / lengths)
    outward = steps[:, None] * np.arange(REACH)
    stops = np.hstack([-outward[:, ::-1], 1 + outward])
    places = start[:, None] + stops[..., None] * vectors[:, None]
    triangulation = Delaunay(scaled)
    triangles = triangulation.find_simplex(places, tol=1e-9)
    maps = triangulation.transform[triangles]
    shares = np.einsum("esij,esj->esi", maps[..., :2, :], places - maps[..., 2, :])
    weights = np.dstack([shares, 1 - shares.sum(axis=2)])
    corners = triangulation.simplices[triangles].astype(np.intp)
    own = [CENTRE, CENTRE + 1]
    triangles[:, own], corners[:, own], weights[:, own] = 0, edges[..., None], (1, 0, 0)
    return np.where(triangles < 0, np.nan, stops), corners, np.nan_to_num(weights)
