"""Join the states into regions, the most alike first, until only ridges lie between them.

This is region merging on an adjacency graph (Beaulieu and Goldberg, IEEE Trans. Pattern Anal.
Mach. Intell. 11 (1989) 150), with the ridges as its stopping rule.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from phaseline.analysis.diagram.plane import Plane
from phaseline.analysis.diagram.ridges import Ridges
from phaseline.analysis.diagram.states import States
from phaseline.stats.arrays import Indices, Mask

RIDGE_SHARE = 0.4
"""Of a border's testable links, on which one channel must have a ridge, in one direction."""
FEWEST_RIDGE_LINKS = 2
FEWEST_POINTS = 4


@dataclass(frozen=True)
class _Border:
    """Sums over the links between two regions."""

    links: int
    distance: float
    testable: int
    signs: NDArray[np.int64]
    """For each channel, from the region that holds this border to the other."""

    def __add__(self, other: _Border) -> _Border:
        return _Border(
            self.links + other.links,
            self.distance + other.distance,
            self.testable + other.testable,
            self.signs + other.signs,
        )

    def __neg__(self) -> _Border:
        return _Border(self.links, self.distance, self.testable, -self.signs)

    @property
    def votes(self) -> int:
        return int(np.abs(self.signs).max())


def find_regions(
    states: States, plane: Plane, ridges: Ridges, anchored: Mapping[int, str]
) -> Indices:
    """A label for each state. Differently anchored regions stay apart if a ridge runs between."""
    regions = _Regions(states, ridges, anchored)
    points, is_level = states.point_of, np.abs(ridges.signs).sum(axis=1) == 0
    on_plateau = _on_plateau(is_level, len(points), plane, ridges)

    def is_thin(region: int) -> bool:
        members = regions.labels == region
        return not on_plateau[members].any() or len(set(points[members])) < FEWEST_POINTS

    def is_loose(one: int, other: int) -> bool:
        return is_thin(one) or is_thin(other)

    def is_open(one: int, other: int) -> bool:
        return not regions.are_apart(one, other, 1)

    # The slopes of a wide ridge go to its two sides first, or those would meet only around it.
    regions.join(lambda one, other: is_open(one, other) and is_loose(one, other))
    regions.join(is_loose)
    regions.join(is_open)
    # What has no level ground of its own lies on a boundary, and is no phase.
    is_inner = np.equal(*regions.labels[ridges.links].T)
    on_plateau &= _on_plateau(is_level & is_inner, len(points), plane, ridges)
    regions.join(is_loose)
    regions.join(lambda one, other: not regions.are_apart(one, other, FEWEST_RIDGE_LINKS))
    return np.unique(regions.labels, return_inverse=True)[1]


def _on_plateau(is_level: Mask, states: int, plane: Plane, ridges: Ridges) -> Mask:
    """For each state: whether it has level links in two directions."""
    directions = np.exp(2j * np.arctan2(*plane.vectors[ridges.edges[is_level]].T))
    sums, counts = np.zeros(states, complex), np.zeros(states)
    for side in ridges.links[is_level].T:
        np.add.at(sums, side, directions)
        np.add.at(counts, side, 1)
    return np.abs(sums) < 0.8 * counts


class _Regions:
    def __init__(self, states: States, ridges: Ridges, anchored: Mapping[int, str]) -> None:
        self.labels = np.arange(len(states.means))
        self.names = {state: {name} for state, name in anchored.items()}
        self.borders: dict[int, dict[int, _Border]] = {
            state: {} for state in range(len(self.labels))
        }
        features = states.standardised

        def add(one: int, other: int, testable: int, signs: NDArray[np.int64]) -> None:
            distance = float(np.linalg.norm(features[one] - features[other]))
            self._extend(one, other, _Border(1, distance, testable, signs))

        signs = ridges.signs.astype(np.int64)
        for link, (one, other) in enumerate(ridges.links.tolist()):
            add(one, other, int(ridges.is_testable[link]), signs[link])
        for at_point in states.layers.T.tolist():
            for one, other in combinations(set(at_point), 2):
                add(one, other, 0, np.zeros_like(signs[0]))

    def are_apart(self, one: int, other: int, fewest: int) -> bool:
        border = self.borders[one][other]
        names, others = self.names.get(one), self.names.get(other)
        if names and others and names.isdisjoint(others) and border.votes >= FEWEST_RIDGE_LINKS:
            return True
        return border.votes >= max(fewest, RIDGE_SHARE * border.testable)

    def join(self, may_join: Callable[[int, int], bool]) -> None:
        queue = [entry for one in self.borders for entry in self._entries(one)]
        heapq.heapify(queue)
        while queue:
            distance, one, other = heapq.heappop(queue)
            border = self.borders.get(one, {}).get(other)
            if border and distance == border.distance / border.links and may_join(one, other):
                for entry in self._absorb(one, other):
                    heapq.heappush(queue, entry)

    def _entries(self, one: int) -> list[tuple[float, int, int]]:
        return [
            (each.distance / each.links, one, other) for other, each in self.borders[one].items()
        ]

    def _absorb(self, one: int, other: int) -> list[tuple[float, int, int]]:
        self.labels[self.labels == other] = one
        if other in self.names:
            self.names[one] = self.names.get(one, set()) | self.names.pop(other)
        for third, border in self.borders.pop(other).items():
            del self.borders[third][other]
            if third != one:
                self._extend(one, third, border)
        return self._entries(one)

    def _extend(self, one: int, other: int, border: _Border) -> None:
        if other in self.borders[one]:
            border += self.borders[one][other]
        self.borders[one][other], self.borders[other][one] = border, -border
