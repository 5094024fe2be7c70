"""Means of any quantity along the coupling at one size: reweighted where that is valid."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np
from scipy.interpolate import PchipInterpolator

from phaseline.action import parse
from phaseline.analysis.observables import Array, evaluate
from phaseline.analysis.points import Chain, Point
from phaseline.analysis.terms import LinearAction, Parameters, parameters_of
from phaseline.scan import Physics
from phaseline.stats.draws import Blocks, Draws
from phaseline.stats.estimate import Estimate
from phaseline.stats.overlap import overlap
from phaseline.stats.reweighting import MultiHistogram

LEAST_EFFECTIVE_SAMPLES = 25
WRONG_ACTION_SIGMAS = 4.5
_ACTION_TOLERANCE = 0.02
"""Rounded couplings and slightly unsettled chains move the slope by about this much."""
_NODES = 120
_LEAST_NODES_PER_GAP = 6
_TUNING_STEPS = 3

Quantities = Callable[[Chain], Array]
"""A chain's samples after its cut, with a column for each quantity."""


@dataclass(frozen=True)
class Reweighting:
    status: str
    """ok, refused or unavailable."""
    reason: str | None = None
    factor: Estimate | None = None
    """The measured action over the declared one."""
    gaps: Sequence[tuple[float, float]] = ()
    """Neighbouring couplings between which nothing is reweighted."""


class Path:
    """The action along the coupling. A tuned parameter moves so that its condition holds."""

    def __init__(self, points: Sequence[Point], coupling: str, physics: Physics) -> None:
        assert physics.action is not None
        expression, self.coupling = parse(physics.action), coupling
        runs = [chain.run for point in points for chain in point.usable]
        self.action = LinearAction.of(expression, runs, parameters_of(expression, runs))
        self.conditions = {
            name: parse(text)
            for name, text in physics.constraints.items()
            if name in self.action.basis and all(name in run.tuned for run in runs)
        }
        tables = [self.parameters_of(point.usable) for point in points]
        self._followers = {
            name: PchipInterpolator(
                [point.coupling for point in points], [table[name].mean() for table in tables]
            )
            for name in tables[0]
        }

    def parameters_of(self, chains: Sequence[Chain]) -> dict[str, Array]:
        return parameters_of(self.action.expression, [chain.run for chain in chains])

    def at(self, couplings: Array) -> dict[str, Array]:
        return {
            name: couplings if name == self.coupling else follower(couplings)
            for name, follower in self._followers.items()
        }

    def terms(self, chain: Chain) -> Array:
        return self.action.terms(chain.run)[chain.health.cut :]

    def residuals(self, chain: Chain) -> Array:
        """Of the tuned conditions. Shape (samples, conditions)."""
        series = [evaluate(chain.run, each) for each in self.conditions.values()]
        return np.reshape(series, (-1, len(chain.run.samples))).T[chain.health.cut :]

    def slopes(self, couplings: Array, step: float) -> Array:
        """d(coefficients) / d(coupling). Shape (couplings, terms)."""
        low, high = (self.action.coefficients(self.at(couplings + way)) for way in (-step, step))
        return (high - low) / (2 * step)

    def forces(self, parameters: Parameters) -> Array:
        """d(coefficients) / d(each tuned parameter). Shape (points, terms, conditions)."""
        here, step = self.action.coefficients(parameters), 1e-4
        moved = [{**parameters, name: parameters[name] + step} for name in self.conditions]
        slopes = [(self.action.coefficients(each) - here) / step for each in moved]
        return np.moveaxis(np.reshape(slopes, (-1, *here.shape)), 0, -1)


class Stretch:
    """Neighbouring points that overlap, and the couplings that their weights can be trusted at."""

    def __init__(self, points: Sequence[Point], couplings: Array, path: Path) -> None:
        self._path, self._chains = path, [chain for point in points for chain in point.usable]
        self._histogram = MultiHistogram(
            [path.terms(chain) for chain in self._chains],
            path.action.coefficients(path.parameters_of(self._chains)),
            [chain.health.tau for chain in self._chains],
            seed=_seed(points[0]),
        )
        parameters = path.at(couplings)
        self._targets, self._forces = path.action.coefficients(parameters), path.forces(parameters)
        self.couplings = couplings
        for _ in range(_TUNING_STEPS if path.conditions else 0):
            self._retune()
        found = self._histogram.reweight(self._targets, map(path.residuals, self._chains))
        trusted = found.effective_samples >= LEAST_EFFECTIVE_SAMPLES
        self.couplings, self.effective_samples = (
            couplings[trusted],
            found.effective_samples[trusted],
        )
        self._targets, self._forces = self._targets[trusted], self._forces[trusted]

    def means(self, quantities: Quantities, nodes: slice = slice(None)) -> Draws:
        if not self._path.conditions:
            return self._histogram.reweight(
                self._targets[nodes], map(quantities, self._chains)
            ).means
        means, slopes = self._with_slopes(quantities, nodes)
        count = len(self._path.conditions)
        shifts = np.einsum("tij,dtj->dti", np.linalg.pinv(slopes[:, :count]), means[:, :, :count])
        return (means - np.einsum("tqi,dti->dtq", slopes, shifts))[:, :, count:]

    def _with_slopes(self, quantities: Quantities, nodes: slice) -> tuple[Draws, Array]:
        """The conditions and then the quantities; and their slopes in each tuned parameter."""
        targets, forces = self._targets[nodes], self._forces[nodes]

        def with_products(chain: Chain) -> Array:
            values = np.column_stack([self._path.residuals(chain), quantities(chain)])
            force = self._path.terms(chain) @ forces.mean(axis=0)
            products = values[:, :, None] * force[:, None]
            return np.column_stack([force, values, products.reshape(len(values), -1)])

        count = forces.shape[2]
        means = self._histogram.reweight(targets, map(with_products, self._chains)).means
        columns = (means.shape[2] - count) // (1 + count)
        force, values, products = np.split(means, [count, count + columns], axis=2)
        expected = values[0, :, :, None] * force[0, :, None]
        return values, expected - products[0].reshape(expected.shape)

    def _retune(self) -> None:
        residuals, slopes = self._with_slopes(
            lambda chain: self._path.residuals(chain)[:, :0], slice(None)
        )
        shifts = np.einsum("tij,tj->ti", np.linalg.pinv(slopes), residuals[0])
        self._targets = self._targets - np.einsum("tki,ti->tk", self._forces, shifts)


class Lone:
    """A point that nothing is reweighted from."""

    def __init__(self, point: Point) -> None:
        self._point, self.couplings = point, np.array([point.coupling])

    def means(self, quantities: Quantities, nodes: slice = slice(None)) -> Draws:
        return point_means(self._point, map(quantities, self._point.usable))[:, None]


@dataclass(frozen=True)
class Ensemble:
    points: Sequence[Point]
    """The trusted ones."""
    pieces: Sequence[Stretch | Lone]
    reweighting: Reweighting
    path: Path | None = None
    """Where the action passed its check."""

    @classmethod
    def of(
        cls, points: Sequence[Point], coupling: str, physics: Physics, reweight: bool = True
    ) -> Ensemble:
        trusted = [point for point in points if point.is_trusted]
        lone = [Lone(point) for point in trusted]
        obstacles = {
            "it is switched off": not reweight,
            "no action is declared": physics.action is None,
            "fewer than two points have a settled run": len(trusted) < 2,
        }
        if why := next(compress(obstacles, obstacles.values()), None):
            return cls(trusted, lone, Reweighting("unavailable", why))
        path = Path(trusted, coupling, physics)
        reweighting = _check_action(trusted, path)
        if reweighting.status != "ok":
            return cls(trusted, lone, reweighting)
        return cls(trusted, list(_pieces(trusted, reweighting, path)), reweighting, path)

    @property
    def couplings(self) -> Array:
        return np.concatenate([piece.couplings for piece in self.pieces])

    def means(self, quantities: Quantities) -> Draws:
        """At `couplings`. Shape (draws, couplings, quantities)."""
        return np.concatenate([piece.means(quantities) for piece in self.pieces], axis=1)

    def means_near(self, coupling: float, quantities: Quantities) -> Draws:
        """At the closest of `couplings`. Shape (draws, quantities)."""
        piece = min(self.pieces, key=lambda piece: np.abs(piece.couplings - coupling).min())
        node = int(np.abs(piece.couplings - coupling).argmin())
        return piece.means(quantities, slice(node, node + 1))[:, 0]

    def single_histogram(self, coupling: float) -> Ensemble:
        """The paper's method: all from the point closest to a coupling, as far as it reaches."""
        assert self.path is not None
        source = min(self.points, key=lambda point: abs(point.coupling - coupling))
        stretch = Stretch([source], _nodes(self.points, len(self.points)), self.path)
        return Ensemble([source], [stretch], self.reweighting, self.path)


def point_means(point: Point, quantities: Iterable[Array]) -> Draws:
    """Of each usable chain's quantities, without reweighting. Shape (draws, quantities)."""
    rng, parts, samples = np.random.default_rng(_seed(point)), [], 0
    for chain, values in zip(point.usable, quantities, strict=True):
        blocks = Blocks.of(len(values), chain.health.tau, rng)
        sums = blocks.sums(chain.retuned(values))
        parts.append(sums.sum(axis=0) + np.pad(blocks.changes @ sums, [(1, 0), (0, 0)]))
        samples += len(values)
    return np.sum(parts, axis=0) / samples


def _seed(point: Point) -> int:
    """Points need redraws of their own, and the same ones for every quantity."""
    return abs(hash((point.coupling, sum(len(chain.run.samples) for chain in point.chains))))


def _check_action(points: Sequence[Point], path: Path) -> Reweighting:
    if not path.action.whitening.size:
        return Reweighting("refused", f"the action does not change with {path.coupling}")
    factors = {
        (low.coupling, high.coupling): _factor(low, high, path) for low, high in pairwise(points)
    }
    measured = {pair: factor for pair, factor in factors.items() if factor and factor.error > 0}
    if not measured:
        return Reweighting("refused", "the histograms of no two neighbouring points overlap")
    weights = np.array([each.error**-2 for each in measured.values()])
    mean = float(np.average([each.value for each in measured.values()], weights=weights))
    factor = Estimate(mean, float(weights.sum() ** -0.5))
    if _is_wrong(factor):
        why = f"the action does not fit the data, which need it multiplied by {factor.value:.2g}"
        return Reweighting("refused", f"{why} (measured: {factor})", factor)
    gaps = [pair for pair in factors if pair not in measured or _is_wrong(measured[pair])]
    return Reweighting("ok", None, factor, gaps)


def _is_wrong(factor: Estimate) -> bool:
    return abs(factor.value - 1) > WRONG_ACTION_SIGMAS * factor.error + _ACTION_TOLERANCE


def _factor(low: Point, high: Point, path: Path) -> Estimate | None:
    chains = [max(point.usable, key=lambda chain: len(chain.run.samples)) for point in (low, high)]
    first, second = path.action.coefficients(path.parameters_of(chains))
    rises = [path.terms(chain) @ (second - first) for chain in chains]
    return overlap(*rises, max(chain.health.tau for chain in chains)).factor  # type: ignore[call-arg]


def _pieces(points: Sequence[Point], check: Reweighting, path: Path) -> Iterator[Stretch | Lone]:
    after_gaps = {high for _, high in check.gaps}
    cuts = [index for index, point in enumerate(points) if point.coupling in after_gaps]
    for first, last in pairwise([0, *cuts, len(points)]):
        joined = points[first:last]
        stretch = Stretch(joined, _nodes(joined, len(points)), path) if len(joined) > 1 else None
        if stretch and len(stretch.couplings):
            yield stretch
        else:
            yield from map(Lone, joined)


def _nodes(points: Sequence[Point], all_points: int) -> Array:
    per_gap = max(
        math.ceil(_NODES / all_points), min(_LEAST_NODES_PER_GAP, 4 * _NODES // all_points)
    )
    places = np.arange((len(points) - 1) * per_gap + 1) / per_gap
    return np.interp(places, range(len(points)), [point.coupling for point in points])
