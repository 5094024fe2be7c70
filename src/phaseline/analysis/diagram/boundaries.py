"""The boundaries between regions and inside them, each as crossings with their brackets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from phaseline.analysis.diagram.plane import Plane
from phaseline.analysis.diagram.profiles import Profiles, extent
from phaseline.analysis.diagram.regions import FEWEST_RIDGE_LINKS
from phaseline.analysis.diagram.ridges import Ridges
from phaseline.analysis.diagram.states import States
from phaseline.result.diagram import Crossing, Place
from phaseline.stats.arrays import Array, Indices, Mask

FEWEST_OPEN_LINKS = 3
"""For a line that encloses nothing."""
_CLEARANCE = 2
"""In links. Closer to a border, a ridge is that border as another feature sees it."""


@dataclass(frozen=True)
class Cut:
    """Where a crossing lies on the plane."""

    edge: int
    layer: int
    first: int
    """The stop of the edge's line at which its ridge begins."""
    last: int
    is_torn: Mask
    """For each point: whether one start ends on each side of the ridge."""


@dataclass(frozen=True)
class Line:
    """A boundary whose regions have no names yet."""

    regions: tuple[int, int]
    feature: str
    crossings: list[Crossing]
    cuts: list[Cut]
    """For each crossing."""
    ends: list[Place]
    covered: set[int]
    """The points on its ridge."""

    def course(self, plane: Plane) -> list[tuple[int, int]]:
        """The pairs of crossings that follow each other: a minimum spanning tree of near ones."""
        places = plane.scaled(np.array([each.place for each in self.crossings]))
        distances = np.linalg.norm(places[:, None] - places, axis=2) + 1e-9
        reach = 2.5 * np.linalg.norm(plane.vectors, axis=1).max()
        one, other = minimum_spanning_tree(distances * (distances < reach)).nonzero()
        return list(zip(one.tolist(), other.tolist(), strict=True))


@dataclass(frozen=True)
class BoundaryFinder:
    states: States
    plane: Plane
    ridges: Ridges
    labels: Indices

    def lines(self) -> list[Line]:
        sides = np.sort(self.labels[self.ridges.links], axis=1)
        is_border = sides[:, 0] != sides[:, 1]
        borders = [
            self._border(np.flatnonzero((sides == pair).all(axis=1)))
            for pair in np.unique(sides[is_border], axis=0)
        ]
        found = [line for line in borders if line]
        return found + list(
            self._inner_lines(is_border, {p for each in found for p in each.covered})
        )

    def _border(self, links: Indices) -> Line | None:
        ridges = self.ridges
        sides = self.labels[ridges.links[links]]
        directions = np.sign(sides[:, 1] - sides[:, 0])
        signs = ridges.signs[links] * directions[:, None]
        # Each stretch is marked by the channel that has the most ridges along what is left.
        markers = np.full(len(links), -1)
        while np.abs(votes := signs[markers < 0].sum(axis=0)).max() >= FEWEST_RIDGE_LINKS:
            channel = self._best_channel(links[markers < 0], np.abs(votes))
            markers[(markers < 0) & (signs[:, channel] * votes[channel] > 0)] = channel
        if not (is_ridge := markers >= 0).any():
            return None
        # The line also passes the map's margin, and a gap in its ridge, if the step is there.
        main = np.bincount(markers[is_ridge]).argmax()
        steps = np.abs(np.diff(ridges.channels[main].means[ridges.links[links]])[:, 0])
        is_beside = self.plane.touching(ridges.edges[links])[is_ridge].any(axis=0)
        is_large = steps > 0.4 * np.median(steps[markers == main])
        is_kept = is_ridge | (is_large & (is_beside | ~ridges.is_testable[links]))
        is_open = ~(is_large | is_kept | is_beside) & ridges.is_testable[links]
        markers = np.where(is_ridge, markers, main)[is_kept]
        return self._line(links[is_kept], markers, ridges.edges[links[is_open]])

    def _inner_lines(self, is_border: Mask, covered: set[int]) -> Iterator[Line]:
        """Ridges that enclose nothing, such as a first-order line up to its critical point."""
        ridges = self.ridges
        is_taken = is_border | np.isin(self.plane.edges[ridges.edges], list(covered)).any(axis=1)
        while True:
            is_free = ~self._widened(is_taken)
            chains = [
                (chain, channel)
                for channel, signs in enumerate(ridges.signs.T)
                for chain in self._chains(np.flatnonzero(is_free & (signs != 0)), channel)
            ]
            if not chains:
                return
            chain, channel = max(chains, key=lambda each: len(each[0]))
            is_taken[chain] = True
            yield self._line(chain, channel, None)

    def _widened(self, is_taken: Mask) -> Mask:
        points = self.plane.edges[self.ridges.edges]
        for _ in range(_CLEARANCE):
            is_taken = np.isin(points, points[is_taken]).sum(axis=1) > 0
        return is_taken

    def _chains(self, links: Indices, channel: int) -> list[Indices]:
        """Links that touch, with the channel rising towards the same side."""
        if len(links) < FEWEST_OPEN_LINKS:
            return []
        edges = self.ridges.edges[links]
        uphill = self.plane.vectors[edges] * self.ridges.signs[links, channel, None]
        count, parts = connected_components(self.plane.touching(edges) & (uphill @ uphill.T >= 0))
        chains = [links[parts == part] for part in range(count)]
        return [each for each in chains if self._length(each, channel) >= FEWEST_OPEN_LINKS]

    def _length(self, links: Indices, channel: int) -> int:
        """The most crossings that run side by side, so that a ridge's width does not count."""
        edges = [cut.edge for cut in self._line(links, channel, None).cuts]
        return int(np.bincount(np.abs(self.plane.vectors[edges]).argmax(axis=1)).max())

    def _best_channel(self, links: Indices, votes: Indices) -> int:
        """Of those with nearly the most ridges, a plain one with the largest relative step."""
        pairs = self.ridges.links[links]

        def merit(index: int) -> tuple[bool, float]:
            means = self.ridges.channels[index].means
            step = np.median(np.abs(np.diff(means[pairs]))) / np.ptp(means)
            return index < len(self.states.names), float(step * votes[index])

        return max(np.flatnonzero(votes >= 0.75 * votes.max()).tolist(), key=merit)

    def _line(self, links: Indices, channels: ArrayLike, open_edges: Indices | None) -> Line:
        """`open_edges` are those of a border that has no ridge. None for an inner line."""
        plane, ridges, covered = self.plane, self.ridges, set()
        found: dict[tuple[Place, Place], tuple[Crossing, Cut]] = {}
        markers = np.broadcast_to(channels, links.shape)
        profiles = cache(
            lambda at, layer: ridges.channels[at].profiles(self.states.layers[layer], plane)
        )
        for link, marker in zip(links, markers, strict=True):
            edge, layer = int(ridges.edges[link]), int(ridges.layers[link])
            crossing, cut = self._crossing(edge, profiles(marker, layer), layer)
            found.setdefault(crossing.bracket, (crossing, cut))
            covered |= set(plane.nearest(edge)[cut.first + 1 : cut.last].tolist())
        kept = _without_nested(list(found.values()))
        crossings = [each for each, _ in kept]
        places = plane.scaled(np.array([each.place for each in crossings]))
        low, high = np.sort(self.labels[self.ridges.links[links[0]]]).tolist()
        return Line(
            (low, high),
            ridges.channels[np.bincount(markers).argmax()].feature,
            crossings,
            [cut for _, cut in kept],
            [crossings[index].place for index in self._ends(places, open_edges)],
            covered,
        )

    def _ends(self, places: Array, open_edges: Indices | None) -> list[int]:
        plane = self.plane
        if open_edges is not None:
            middles = plane.scaled(plane.places)[plane.edges[open_edges]].mean(axis=1)
            if len(middles) < 2:
                return []
            return [int(np.linalg.norm(places[:, None] - middles, axis=2).min(axis=1).argmin())]
        distances = np.linalg.norm(places[:, None] - places, axis=2)
        tips = np.unravel_index(distances.argmax(), distances.shape)
        margin = 1.1 * np.median(np.linalg.norm(plane.vectors, axis=1))
        return [int(tip) for tip in tips if np.abs(places[tip] - 0.5).max() < 0.5 - margin]

    def _crossing(self, edge: int, profiles: Profiles, layer: int) -> tuple[Crossing, Cut]:
        """Its bracket holds the whole ridge, and the points whose starts end on both sides."""
        stops, points = self.plane.stops[edge], self.plane.nearest(edge)
        first, last, centre = extent(stops, profiles.values[edge], profiles.spreads[edge])
        ends = self.states.layers[layer, points[[first, last]]]
        is_equilibrated = bool(self.states.is_equilibrated[ends].all())
        torn_points = self._is_torn(edge, layer)
        is_torn = torn_points[points] & ~np.isnan(stops)
        while is_torn[first] and first > 0 and not np.isnan(stops[first - 1]):
            first -= 1
        while is_torn[last] and last + 1 < len(stops) and not np.isnan(stops[last + 1]):
            last += 1
        has_hysteresis = bool(is_torn[first : last + 1].any())
        centre = (stops[first] + stops[last]) / 2 if has_hysteresis else centre
        low, high, place = (
            self.plane.place_at(edge, at) for at in (stops[first], stops[last], centre)
        )
        cut = Cut(edge, layer, first, last, torn_points)
        return Crossing(place, (low, high), is_equilibrated, has_hysteresis), cut

    def _is_torn(self, edge: int, layer: int) -> Mask:
        """For each point: whether one start ends on each side of this edge."""
        means, layers = self.states.standardised, self.states.layers
        one, other = layers[layer, self.plane.edges[edge]]

        def spans(jump: Array) -> Mask:
            return np.ptp(means[layers] @ jump, axis=0) > 0.5 * jump @ jump

        if self.labels[one] == self.labels[other]:
            return spans(means[other] - means[one])
        near, far = (self.labels == self.labels[each] for each in (one, other))
        # A run that is halfway through changing phase may have been counted to either side.
        is_halfway = spans(means[far].mean(axis=0) - means[near].mean(axis=0))
        # Starts that end in a third phase belong to the hysteresis of another boundary.
        is_halfway &= (near | far)[layers].all(axis=0)
        return is_halfway | (near[layers].any(axis=0) & far[layers].any(axis=0))


def _without_nested(found: list[tuple[Crossing, Cut]]) -> list[tuple[Crossing, Cut]]:
    """Two edges of one ridge on one row make one crossing: that with the wider bracket."""

    def holds(outer: Crossing, inner: Crossing) -> bool:
        box, ends = np.sort(outer.bracket, axis=0), np.array(inner.bracket)
        return (
            outer is not inner
            and not np.ptp(box, axis=0).all()
            and bool(((box[0] <= ends) & (ends <= box[1])).all())
        )

    return [(each, cut) for each, cut in found if not any(holds(other, each) for other, _ in found)]
