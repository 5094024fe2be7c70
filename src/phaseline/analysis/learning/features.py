"""The feature study: the paper's estimates from sets of features, and from single ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.analysis.learning.identities import linear_identities
from phaseline.analysis.learning.linear import Linear
from phaseline.analysis.learning.protocol import apply_detector
from phaseline.analysis.measure.dataset import Dataset
from phaseline.analysis.prepare.invariants import orbits_of
from phaseline.analysis.prepare.observables import column
from phaseline.result.learning import (
    DetectorResult,
    FeatureSet,
    FeatureStudy,
    SingleFeature,
)
from phaseline.scan import Physics, Run
from phaseline.stats.arrays import Array

ALL = "all"
MOST_SINGLES = 12
"""All features are ranked, but only the best are put through the protocol."""
_CONSTRAINT_SAMPLES = 500
"""From each run."""


def study_features(
    data: Dataset, features: Sequence[str], physics: Physics, pool: Executor
) -> FeatureStudy:
    """A set of the model's is left out unless all its features are in use."""

    def apply(names: Sequence[str]) -> DetectorResult:
        found = apply_detector(Linear([features.index(name) for name in names]), data, pool)
        return replace(found, scores=())

    sets = {
        label: FeatureSet(names, apply(names))
        for label, names in {ALL: features, **physics.feature_sets}.items()
        if names and set(names) <= set(features)
    }
    separations = dict(zip(features, separation(*data.ends).tolist(), strict=True))
    orbits = sorted(orbits_of(features, physics.symmetry), key=lambda each: -separations[each[0]])
    ranking = [
        SingleFeature(name, rest, separations[name], apply([name]) if rank < MOST_SINGLES else None)
        for rank, (name, *rest) in enumerate(orbits)
    ]
    thinned = [
        chain[:: math.ceil(len(chain) / _CONSTRAINT_SAMPLES)].copy()
        for point in data.points
        for chain in point.measure(partial(_columns, features))
    ]
    return FeatureStudy(sets, ranking, linear_identities(np.vstack(thinned), features))


def separation(low: NDArray[Any], high: NDArray[Any]) -> Array:
    """For each feature of rows (samples, copies, features). Infinite between two frozen ends."""
    means, variances = (
        [moment(end, axis=(0, 1), dtype=np.float64) for end in (low, high)]
        for moment in (np.mean, np.var)
    )
    distance, spread = np.abs(means[0] - means[1]), np.sqrt((variances[0] + variances[1]) / 2)
    return np.divide(distance, spread, out=np.where(distance > 0, np.inf, 0), where=spread > 0)


def _columns(features: Sequence[str], run: Run) -> Array:
    return np.array([column(run, name) for name in features]).T
