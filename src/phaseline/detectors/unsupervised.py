"""The paper's seven clustering methods. A score is the probability of the low end's cluster.

Each clusters the pooled ends along their most bimodal direction, where they have unit variance.
All that it is told is that there are two ends. Labels only name the clusters afterwards.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.special import expit
from sklearn import cluster as clusterers
from sklearn.mixture import GaussianMixture

from phaseline.detectors.projection import bimodal_direction

if TYPE_CHECKING:
    from phaseline.detectors.protocol import Scorer

CLUSTERED_POINTS = 200
"""Evenly spaced quantiles stand for the pooled ends: most methods are quadratic in them."""
LEAST_SHARE = 0.25
"""Of the points, in each of the two clusters. Smaller groups are outliers."""
_RADII = 0.5 * 0.7 ** np.arange(8)
"""Tried in turn. Two clean clusters lie 2 apart."""
_CORE_SHARE = 0.05
_LEAST_WIDTH = 0.1
"""Of a cluster, when it gives probabilities. A frozen end has no width of its own."""
_MOST_STEPS = 100

Array = NDArray[np.float64]
LogOdds = Callable[[Array], Array]
"""Positions along the direction, to the log odds of the first cluster against the second."""


@dataclass(frozen=True)
class Clustering:
    cluster: Callable[[Array], LogOdds]
    """Takes the points in increasing order."""
    in_median: bool = True
    transition_score: float = 0.5
    needs_invariants: bool = True
    """Otherwise a phase that breaks the symmetry would be a cluster for each copy."""

    def train(self, low: NDArray[Any], high: NDArray[Any], seed: int) -> Scorer:
        pooled = np.concatenate([low, high], dtype=np.float64)
        centre = pooled.mean(axis=0)
        direction = bimodal_direction(pooled - centre)

        def position(rows: NDArray[Any]) -> Array:
            return rows @ direction - centre @ direction

        count = min(len(pooled), CLUSTERED_POINTS)
        ranks = ((np.arange(count) + 0.5) * len(pooled) / count).astype(np.intp)
        log_odds = self.cluster(np.sort(position(pooled))[ranks])
        in_low, in_high = (expit(log_odds(position(end))).mean() for end in (low, high))
        sign = 1 if in_low >= in_high else -1
        return lambda rows: expit(sign * log_odds(position(rows)))


def _agglomerate(points: Array) -> LogOdds:
    """Single linkage, cut at its last merge of two large clusters. On a line, that is a gap."""
    least = max(1, int(LEAST_SHARE * len(points)))
    cut = least + int(np.argmax(np.diff(points[least - 1 : len(points) - least + 1])))
    return _by_distance(points[:cut], points[cut:], points)


def _dbscan(points: Array) -> LogOdds:
    def cores(radius: float) -> tuple[NDArray[Any], Array]:
        neighbours = max(2, int(_CORE_SHARE * len(points)))
        found = clusterers.DBSCAN(radius, min_samples=neighbours, metric="precomputed")
        found.fit(distances)
        labels = np.full(len(points), -1)
        labels[found.core_sample_indices_] = found.labels_[found.core_sample_indices_]
        return labels, points

    distances = np.abs(points[:, None] - points)
    return _at_largest_radius(cores, points)


def _gaussian_mixture(points: Array) -> LogOdds:
    mixture = GaussianMixture(
        2,
        covariance_type="spherical",
        reg_covar=_LEAST_WIDTH**2,
        init_params="random_from_data",
        weights_init=[0.5, 0.5],
        means_init=_quartiles(points),
        precisions_init=np.full(2, _width(points) ** -2),
        random_state=0,
    ).fit(points[:, None])
    means, variances = mixture.means_[:, 0], mixture.covariances_
    heights = np.log(mixture.weights_) - np.log(variances) / 2

    def log_odds(positions: Array) -> Array:
        # Far beyond the narrow component, the wide one would win again.
        between = np.clip(positions, means.min(), means.max())[:, None]
        return (heights - (between - means) ** 2 / (2 * variances)) @ [1, -1]

    return log_odds


def _k_means(points: Array) -> LogOdds:
    found = clusterers.KMeans(2, init=_quartiles(points)).fit(points[:, None])
    first, second = found.cluster_centers_
    return _by_distance(first, second, points)


def _mean_shift(points: Array) -> LogOdds:
    def step(moved: Array, radius: float) -> Array:
        weights = _affinity(moved, points, radius)
        return weights @ points / weights.sum(axis=1)

    return _at_largest_radius(partial(_contract, step, points), points)


def _neighborhood_contraction(points: Array) -> LogOdds:
    def step(moved: Array, radius: float) -> Array:
        in_ball = np.abs(moved[:, None] - moved) <= radius
        return in_ball @ moved / in_ball.sum(axis=1)

    return _at_largest_radius(partial(_contract, step, points), points)


def _spectral(points: Array) -> LogOdds:
    """The normalised cut: the signs of the graph's slowest mode."""

    def cut(radius: float) -> tuple[NDArray[Any], Array]:
        affinity = _affinity(points, points, radius)
        roots = np.sqrt(affinity.sum(axis=1))
        # Without the constant mode, the slowest is unique even if the graph falls in two.
        walk = affinity / np.outer(roots, roots) - np.outer(roots, roots) / (roots @ roots)
        mode = eigh(walk, subset_by_index=[len(points) - 1] * 2)[1][:, 0]
        return (mode > 0).astype(np.intp), points

    return _at_largest_radius(cut, points)


def _contract(
    step: Callable[[Array, float], Array], points: Array, radius: float
) -> tuple[NDArray[Any], Array]:
    """Move the points until all stop. Those that stop together are a cluster."""
    for _ in range(_MOST_STEPS):
        points, before = step(points, radius), points
        if np.abs(points - before).max() < 1e-3 * radius:
            break
    return np.cumsum(np.diff(points, prepend=points[0]) > radius / 2), points


def _at_largest_radius(
    cluster: Callable[[float], tuple[NDArray[Any], Array]], points: Array
) -> LogOdds:
    """`cluster` gives each point's cluster, or -1; and the position that stands for the point."""
    for radius in _RADII.tolist():
        labels, positions = cluster(radius)
        large = np.flatnonzero(np.bincount(labels[labels >= 0]) >= LEAST_SHARE * len(points))
        if len(large) == 2:
            first, second = (positions[labels == label] for label in large)
            return _by_distance(first, second, points)
    raise ValueError("no radius splits the ends into two large clusters")


def _by_distance(first: Array, second: Array, points: Array) -> LogOdds:
    """A Gaussian in the distance from the span of each cluster's members, centre or mode."""
    variance = _width(points) ** 2

    def log_odds(positions: Array) -> Array:
        near, far = (positions - positions.clip(each.min(), each.max()) for each in (first, second))
        return (far**2 - near**2) / (2 * variance)

    return log_odds


def _affinity(rows: Array, columns: Array, radius: float) -> Array:
    return np.exp(-(((rows[:, None] - columns) / radius) ** 2) / 2)


def _quartiles(points: Array) -> Array:
    return np.quantile(points, [[0.25], [0.75]])


def _width(points: Array) -> float:
    """The spread within the lower and the upper half of the points."""
    variance = np.mean([half.var() for half in np.array_split(points, 2)])
    return max(float(np.sqrt(variance)), _LEAST_WIDTH)


AGGLOMERATE = Clustering(_agglomerate)
DBSCAN = Clustering(_dbscan)
GAUSSIAN_MIXTURE = Clustering(_gaussian_mixture)
K_MEANS = Clustering(_k_means)
MEAN_SHIFT = Clustering(_mean_shift)
NEIGHBORHOOD_CONTRACTION = Clustering(_neighborhood_contraction)
SPECTRAL = Clustering(_spectral)
