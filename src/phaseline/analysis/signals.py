"""At one size: the curves that show how fast the distribution changes, whatever the scan's ends."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from phaseline.action import Expression
from phaseline.analysis.dataset import Dataset, centre_and_scale
from phaseline.analysis.ensemble import Ensemble, point_means
from phaseline.analysis.observables import Array, column, evaluate
from phaseline.analysis.points import Chain
from phaseline.scan import Run
from phaseline.stats.binder import cumulant
from phaseline.stats.draws import Draws
from phaseline.stats.marks import Trace

FISHER = "Fisher information"
NEIGHBOURS = "Fisher information from neighbours"
_MOST_COMPONENTS = 8
_SAMPLES_FOR_COMPONENTS = 500

Observable = Callable[[Run], Array]


@dataclass(frozen=True)
class Signals:
    size: float | None
    ensemble: Ensemble
    peaked: Mapping[str, Trace]
    """Fisher information and variances, by name: they peak at a transition."""
    cumulants: Mapping[str, Trace]
    """Binder's, for the observables that may be order parameters."""
    squares: Mapping[str, Trace]
    """The mean square of every observable."""

    @property
    def traces(self) -> dict[str, Trace]:
        """By the name of the signal."""
        return {
            **self.peaked,
            **{cumulant_name(name): each for name, each in self.cumulants.items()},
        }


def variance_name(observable: str) -> str:
    return f"variance of {observable}"


def cumulant_name(observable: str) -> str:
    return f"Binder cumulant of {observable}"


def choose_observables(
    order_parameters: Mapping[str, Expression], features: Sequence[str], runs: Sequence[Run]
) -> dict[str, Observable]:
    """The order parameters, and the features that move most, unless they repeat an earlier one."""
    candidates: dict[str, Observable] = {
        name: partial(evaluate, expression=each) for name, each in order_parameters.items()
    }
    plain: dict[str, Observable] = {name: partial(column, name=name) for name in features}
    for name in sorted(plain, key=lambda name: -_movement(plain[name], runs)):
        candidates.setdefault(name, plain[name])
    chosen: dict[str, Observable] = {}
    kept: list[Array] = []
    for name, observable in candidates.items():
        series = np.concatenate(
            [(values := observable(run))[:: len(values) // 200 + 1] - values.mean() for run in runs]
        )
        if series.any() and all(abs(np.corrcoef(series, each)[0, 1]) < 0.995 for each in kept):
            chosen[name] = observable
            kept.append(series)
        if len(chosen) >= len(order_parameters) + 4:
            break
    return chosen


def measure_signals(
    size: float | None,
    ensemble: Ensemble,
    observables: Mapping[str, Observable],
    order_parameters: Collection[str],
    neighbours: Trace | None,
) -> Signals:
    couplings, peaked, cumulants, squares = ensemble.couplings, {}, {}, {}
    if ensemble.path:
        peaked[FISHER] = Trace(couplings, _fisher_information(ensemble))
    if neighbours:
        peaked[NEIGHBOURS] = neighbours
    for name, observable in observables.items():
        centre = observable(ensemble.points[0].usable[0].run).mean()
        means = ensemble.means(partial(_powers, observable, centre))
        shifted, shifted_squares, second, fourth = np.moveaxis(means, -1, 0)
        peaked[variance_name(name)] = Trace(couplings, shifted_squares - shifted**2)
        squares[name] = Trace(couplings, second)
        if name in order_parameters or not order_parameters:
            cumulants[name] = Trace(couplings, cumulant(second, fourth))
    return Signals(size, ensemble, peaked, cumulants, squares)


def _movement(observable: Observable, runs: Sequence[Run]) -> float:
    series = [observable(run) for run in runs]
    within = np.mean([values.var() for values in series])
    return float(np.var([values.mean() for values in series]) / within) if within else 0.0


def _powers(observable: Observable, centre: float, chain: Chain) -> Array:
    values = observable(chain.run)[chain.health.cut :]
    squares = values**2
    return np.column_stack([values - centre, (values - centre) ** 2, squares, squares**2])


def _with_products(values: Array) -> Array:
    rows, columns = np.triu_indices(values.shape[1])
    return np.column_stack([values, values[:, rows] * values[:, columns]])


def _covariances(means: Draws, count: int) -> Draws:
    """From the means of `_with_products` of `count` columns."""
    rows, columns = np.triu_indices(count)
    covariances = np.empty((*means.shape[:-1], count, count))
    upper = means[..., count:] - means[..., rows] * means[..., columns]
    covariances[..., rows, columns] = covariances[..., columns, rows] = upper
    return covariances


def _fisher_information(ensemble: Ensemble) -> Draws:
    """The variance of dS / d(coupling), where tuned parameters move to keep their conditions."""
    path, couplings = ensemble.path, ensemble.couplings
    assert path is not None
    slopes = path.slopes(couplings, 1e-5 * np.ptp(couplings))
    terms = slopes.shape[1]
    means = ensemble.means(
        lambda chain: _with_products(np.column_stack([path.terms(chain), path.residuals(chain)]))
    )
    covariances = _covariances(means, terms + len(path.conditions))
    direction = slopes[..., None]
    if path.conditions:
        forces, with_conditions = path.forces(path.at(couplings)), covariances[..., terms:, :terms]
        retuning = np.linalg.pinv(with_conditions @ forces) @ with_conditions @ direction
        direction = direction - forces @ retuning
    return (np.swapaxes(direction, -1, -2) @ covariances[..., :terms, :terms] @ direction)[
        ..., 0, 0
    ]


def fisher_from_neighbours(data: Dataset) -> Trace:
    """The shift of the means between neighbours, in units of each one's own covariance.

    It needs no action, and it sees a jump that falls between two points.
    """
    points, components = list(compress(data.points, data.trusted)), _principal_components(data)
    count = components[0][0].shape[1]
    means = np.stack(
        [
            point_means(point, map(_with_products, chains))
            for point, chains in zip(points, components, strict=True)
        ],
        axis=1,
    )
    covariances = _covariances(means, count)
    # A frozen run has no covariance of its own, and a redrawn one may not be positive.
    floor = 0.02 * (covariances[0, 1:] + covariances[0, :-1]) + 1e-9 * np.eye(count)
    shifts = np.diff(means[..., :count], axis=1)
    distances = 0.0
    for side in (covariances[:, 1:], covariances[:, :-1]):
        inverse = np.linalg.inv(side[0] + floor)
        direction = np.einsum("pij,pj->pi", inverse, shifts[0])
        change = np.einsum("pi,dpij,pj->dp", direction, side + floor, direction)
        noise = np.einsum("dpi,pij,dpj->p", shifts[1:] - shifts[0], inverse, shifts[1:] - shifts[0])
        bias = noise / (len(shifts) - 1)
        squared = np.einsum("dpi,pij,dpj->dp", shifts, inverse, shifts)
        squared[1:] -= bias
        distances += (squared * np.exp(1 - change / np.maximum(change[0], 1e-300)) - bias) / 2
    couplings = data.couplings
    return Trace((couplings[1:] + couplings[:-1]) / 2, distances / np.diff(couplings) ** 2)


def _principal_components(data: Dataset) -> list[list[Array]]:
    """For each usable chain of each trusted point.

    They respect the symmetry, since a phase that breaks it does so at random in each run.
    """
    points = [rows[:, 0] for rows in data.invariants.trusted_rows]
    pooled = np.vstack([rows[:: len(rows) // _SAMPLES_FOR_COMPONENTS + 1] for rows in points])
    centre, scale = centre_and_scale(pooled.astype(np.float64))
    _, sizes, axes = np.linalg.svd((pooled - centre) / scale, full_matrices=False)
    count = max(1, min(_MOST_COMPONENTS, int(np.sum(sizes > 1e-4 * sizes[0]))))
    return [
        np.split((rows - centre) @ (axes[:count] / scale).T, starts)
        for rows, starts in zip(points, compress(data.replica_starts, data.trusted), strict=True)
    ]
