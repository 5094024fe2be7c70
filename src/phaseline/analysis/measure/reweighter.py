"""Means of any quantity along the coupling at one size: reweighted where that is valid."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise

import numpy as np

from phaseline.action import parse
from phaseline.analysis.chains.path import ActionPath
from phaseline.analysis.chains.points import with_error_scale
from phaseline.analysis.measure.action_check import check_action
from phaseline.result.chains import LEAST_EFFECTIVE_SAMPLES, CheckedRun, Point, Reweighting
from phaseline.result.notes import Obstacle, note
from phaseline.scan import Physics
from phaseline.stats.arrays import Array
from phaseline.stats.bootstrap import Blocks, Resamples
from phaseline.stats.mbar import MBAR, Reweighted

MOST_REWEIGHTED = 400
"""Points. The cost grows as their square, and so many need no curve between them."""
_NODES = 120
_LEAST_NODES_PER_GAP = 6
_LARGE_POOL = 8
_TUNING_STEPS = 3

Quantities = Callable[[CheckedRun], Array]
"""A chain's samples after its burn-in, with a column for each quantity."""


class OverlapRange:
    """Neighbouring points that overlap, and the couplings that their weights can be trusted at."""

    def __init__(self, points: Sequence[Point], couplings: Array, path: ActionPath) -> None:
        self._path, self._chains = path, [chain for point in points for chain in point.counted]
        self._terms = [path.terms(chain) for chain in self._chains]
        self._residuals = [path.residuals(chain) for chain in self._chains]
        self._histogram = MBAR(
            self._terms,
            path.action.coefficients(path.parameters_of(self._chains)),
            [chain.convergence.tau for chain in self._chains],
            seed=_seed(points[0]),
            shared_seeds=[chain.shared_seed for chain in self._chains],
            error_scale=self._chains[0].error_scale,
        )
        parameters = path.at(couplings)
        self._targets, self._forces = path.action.coefficients(parameters), path.forces(parameters)
        for _ in range(_TUNING_STEPS if path.conditions else 0):
            self._retune()
        found = self._histogram.reweight(self._targets, self._residuals, with_errors=0)
        equilibrated = found.effective_samples >= LEAST_EFFECTIVE_SAMPLES
        self.couplings, self.effective_samples = (
            couplings[equilibrated],
            found.effective_samples[equilibrated],
        )
        self._targets, self._forces = self._targets[equilibrated], self._forces[equilibrated]

    def means(self, quantities: Quantities, nodes: slice = slice(None)) -> Resamples:
        if not self._path.conditions:
            return self._histogram.reweight(
                self._targets[nodes], map(quantities, self._chains)
            ).means
        values = [
            np.column_stack([residuals, quantities(chain)])
            for chain, residuals in zip(self._chains, self._residuals, strict=True)
        ]
        found, slopes = self._with_slopes(values, nodes, with_errors=values[0].shape[1])
        means, count = found.means, len(self._path.conditions)
        shifts = np.einsum("tij,dtj->dti", np.linalg.pinv(slopes[:, :count]), means[:, :, :count])
        return (means - np.einsum("tqi,dti->dtq", slopes, shifts))[:, :, count:]

    def _with_slopes(
        self, values: Sequence[Array], nodes: slice, with_errors: int
    ) -> tuple[Reweighted, Array]:
        """Each chain's values reweighted; and the slopes of their means in each tuned parameter."""
        targets, forces = self._targets[nodes], self._forces[nodes]

        def with_products(values: Array, terms: Array) -> Array:
            force = terms @ forces.mean(axis=0)
            products = values[:, :, None] * force[:, None]
            return np.column_stack([values, force, products.reshape(len(values), -1)])

        found = self._histogram.reweight(
            targets, map(with_products, values, self._terms), with_errors
        )
        ends = np.cumsum([values[0].shape[1], forces.shape[2]])
        means, force, products = np.hsplit(np.hstack([found.means[0], found.plain_means]), ends)
        expected = means[:, :, None] * force[:, None]
        return found, expected - products.reshape(expected.shape)

    def _retune(self) -> None:
        found, slopes = self._with_slopes(self._residuals, slice(None), with_errors=0)
        residuals = found.plain_means[:, : len(self._path.conditions)]
        shifts = np.einsum("tij,tj->ti", np.linalg.pinv(slopes), residuals)
        self._targets = self._targets - np.einsum("tki,ti->tk", self._forces, shifts)


class IsolatedPoint:
    """A point that nothing is reweighted from."""

    effective_samples = np.array([np.nan])

    def __init__(self, point: Point) -> None:
        self._point, self.couplings = point, np.array([point.coupling])

    def means(self, quantities: Quantities, nodes: slice = slice(None)) -> Resamples:
        return point_means(self._point, map(quantities, self._point.counted))[:, None]


@dataclass(frozen=True)
class Reweighter:
    points: Sequence[Point]
    """The equilibrated ones."""
    reweighting: Reweighting
    path: ActionPath | None = None
    """Where the action passed its check."""
    reach: Array | None = None
    """The couplings that a single point is reweighted to."""

    @classmethod
    def of(
        cls, points: Sequence[Point], coupling: str, physics: Physics, reweight: bool = True
    ) -> Reweighter:
        equilibrated = [point for point in points if point.is_equilibrated]
        obstacles = {
            Obstacle.SWITCHED_OFF: not reweight,
            Obstacle.NO_ACTION: physics.action is None,
            Obstacle.MANY_POINTS: len(points) > MOST_REWEIGHTED,
            Obstacle.FEW_POINTS: len(equilibrated) < 2,
        }
        if why := next(compress(obstacles, obstacles.values()), None):
            return cls(equilibrated, Reweighting(note(why)))
        return cls.along(
            equilibrated,
            ActionPath(equilibrated, coupling, parse(str(physics.action)), physics.constraints),
        )

    @classmethod
    def along(cls, equilibrated: Sequence[Point], path: ActionPath) -> Reweighter:
        reweighting = check_action(equilibrated, path)
        return cls(equilibrated, reweighting, path if reweighting.status == "ok" else None)

    @cached_property
    def pieces(self) -> Sequence[OverlapRange | IsolatedPoint]:
        """Solved on first use: a reweighter that holds a metastable chain is never used."""
        if self.path is None:
            return [IsolatedPoint(point) for point in self.points]
        if self.reach is not None:
            return [OverlapRange(self.points, self.reach, self.path)]
        return list(_pieces(self.points, self.reweighting, self.path))

    @cached_property
    def couplings(self) -> Array:
        return np.concatenate([piece.couplings for piece in self.pieces])

    def means(self, quantities: Quantities) -> Resamples:
        """At `couplings`. Shape (resamples, couplings, quantities)."""
        return np.concatenate([piece.means(quantities) for piece in self.pieces], axis=1)

    def means_near(self, coupling: float, quantities: Quantities) -> Resamples:
        """At the closest of `couplings`. Shape (resamples, quantities)."""
        piece = min(self.pieces, key=lambda piece: np.abs(piece.couplings - coupling).min())
        node = int(np.abs(piece.couplings - coupling).argmin())
        return piece.means(quantities, slice(node, node + 1))[:, 0]

    def with_error_scale(self, scale: float) -> Reweighter:
        return self if scale == 1 else replace(self, points=with_error_scale(self.points, scale))

    @cached_property
    def plain(self) -> Reweighter:
        """For an observable that must not be reweighted."""
        return replace(self, path=None)

    def single_histogram(self, coupling: float) -> Reweighter:
        """The paper's method: all from the point closest to a coupling, as far as it reaches."""
        source = min(self.points, key=lambda point: abs(point.coupling - coupling))
        return replace(self, points=[source], reach=_nodes(self.points, len(self.points)))


def point_means(point: Point, quantities: Iterable[Array]) -> Resamples:
    """Of each counted chain's quantities, without reweighting. Shape (resamples, quantities)."""
    rng, parts, samples = np.random.default_rng(_seed(point)), [], 0
    for chain, values in zip(point.counted, quantities, strict=True):
        blocks = Blocks.of(
            len(values), chain.convergence.tau, rng, chain.shared_seed, chain.error_scale
        )
        sums = blocks.sums(chain.retuned(values))
        parts.append(sums.sum(axis=0) + np.pad(blocks.changes @ sums, [(1, 0), (0, 0)]))
        samples += len(values)
    return np.sum(parts, axis=0) / samples


def _seed(point: Point) -> int:
    """Points need resamples of their own, and the same ones for every quantity."""
    return abs(hash((point.coupling, sum(len(chain.run.samples) for chain in point.chains))))


def _pieces(
    points: Sequence[Point], check: Reweighting, path: ActionPath
) -> Iterator[OverlapRange | IsolatedPoint]:
    after_gaps = {high for _, high in check.gaps}
    cuts = [index for index, point in enumerate(points) if point.coupling in after_gaps]
    for first, last in pairwise([0, *cuts, len(points)]):
        joined = points[first:last]
        stretch = (
            OverlapRange(joined, _nodes(joined, len(points)), path) if len(joined) > 1 else None
        )
        if stretch and len(stretch.couplings):
            yield stretch
        else:
            yield from map(IsolatedPoint, joined)


def _nodes(points: Sequence[Point], all_points: int) -> Array:
    per_gap = max(
        math.ceil(_NODES / all_points), min(_LEAST_NODES_PER_GAP, 4 * _NODES // all_points)
    )
    # A sharp change would have kept its points out of the pools.
    if all(point.is_pooled and len(point.chains) >= _LARGE_POOL for point in points):
        per_gap = 1
    places = np.arange((len(points) - 1) * per_gap + 1) / per_gap
    return np.interp(places, range(len(points)), [point.coupling for point in points])
