"""The Fisher information: how fast the distribution of the samples changes with the coupling.

Zanardi, Giorda and Cozzini, Phys. Rev. Lett. 99, 100603 (2007); Prokopenko, Lizier, Obst and Wang,
Phys. Rev. E 84, 041116 (2011).
"""

from __future__ import annotations

from itertools import compress

import numpy as np

from phaseline.analysis.measure.dataset import Dataset, centre_and_scale
from phaseline.analysis.measure.reweighter import Reweighter, point_means
from phaseline.stats.arrays import Array
from phaseline.stats.bootstrap import BootstrapCurve, Resamples

_MOST_COMPONENTS = 8
_SAMPLES_FOR_COMPONENTS = 500
_LARGEST_GROWTH = 10.0
"""Of a resample's logarithm. Scaled errors can make its covariance wildly negative."""


def fisher_from_action(reweighter: Reweighter) -> Resamples:
    """The variance of dS / d(coupling), where tuned parameters move to keep their conditions."""
    path, couplings = reweighter.path, reweighter.couplings
    assert path is not None
    slopes = path.slopes(couplings, 1e-5 * np.ptp(couplings))
    terms = slopes.shape[1]
    means = reweighter.means(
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


def fisher_from_neighbours(data: Dataset) -> BootstrapCurve:
    """The shift of the means between neighbours, in units of each one's own covariance.

    It needs no action, and it sees a jump that falls between two points.
    """
    points, components = list(compress(data.points, data.equilibrated)), _principal_components(data)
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
        growth = np.minimum(1 - change / np.maximum(change[0], 1e-300), _LARGEST_GROWTH)
        distances += (squared * np.exp(growth) - bias) / 2
    couplings = data.couplings
    return BootstrapCurve((couplings[1:] + couplings[:-1]) / 2, distances / np.diff(couplings) ** 2)


def _principal_components(data: Dataset) -> list[list[Array]]:
    """For each counted chain of each equilibrated point.

    They respect the symmetry, since a phase that breaks it does so at random in each run.
    """
    points = [rows[:, 0] for rows in data.invariants.equilibrated_rows]
    pooled = np.vstack([rows[:: len(rows) // _SAMPLES_FOR_COMPONENTS + 1] for rows in points])
    centre, scale = centre_and_scale(pooled.astype(np.float64))
    _, sizes, axes = np.linalg.svd((pooled - centre) / scale, full_matrices=False)
    count = max(1, min(_MOST_COMPONENTS, int(np.sum(sizes > 1e-4 * sizes[0]))))
    return [
        np.split((rows - centre) @ (axes[:count] / scale).T, starts)
        for rows, starts in zip(
            points, compress(data.replica_starts, data.equilibrated), strict=True
        )
    ]


def _with_products(values: Array) -> Array:
    rows, columns = np.triu_indices(values.shape[1])
    return np.column_stack([values, values[:, rows] * values[:, columns]])


def _covariances(means: Resamples, count: int) -> Resamples:
    """From the means of `_with_products` of `count` columns."""
    rows, columns = np.triu_indices(count)
    covariances = np.empty((*means.shape[:-1], count, count))
    upper = means[..., count:] - means[..., rows] * means[..., columns]
    covariances[..., rows, columns] = covariances[..., columns, rows] = upper
    return covariances
