"""Learning by confusion: label the points by a trial boundary, and see how well that is learnt.

van Nieuwenburg, Liu and Huber, Nat. Phys. 13, 435 (2017).
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from phaseline.analysis.learning.linear import Linear
from phaseline.analysis.measure.dataset import Dataset, Rows
from phaseline.result.learning import Confusion
from phaseline.stats.arrays import Indices
from phaseline.stats.blocking import moments, split_by_blocks
from phaseline.stats.location import SIGMAS, Curve, Location

_MOST_POINTS = 400
"""Each trial boundary is validated on all of them."""
_TRAINING_SAMPLES = 4000
"""Shared among the points."""
_VALIDATION_SAMPLES = 2000
"""From each point."""
_NARROWEST_GAP = 0.75
"""Of the peak's gap. Closer points are confused more, so a dip between them proves nothing."""


def learn_by_confusion(data: Dataset) -> Confusion | None:
    """None with fewer than four equilibrated points, which have no interior boundary."""
    couplings = data.couplings
    if not 4 <= (count := len(couplings)) <= _MOST_POINTS:
        return None
    points = data.invariants.equilibrated_rows
    for_training, for_validation = zip(*(split_by_blocks(len(r)) for r in points), strict=True)
    training = _equally_many(points, for_training, max(1, _TRAINING_SAMPLES // count))
    validation = _equally_many(points, for_validation, _VALIDATION_SAMPLES)
    accuracies = []
    for below in range(1, count):
        scorer = Linear().train(np.vstack(training[:below]), np.vstack(training[below:]), 0)
        is_low = scorer(np.vstack(validation)).reshape(count, -1) > 0.5
        is_right = is_low == (np.arange(count) < below)[:, None]
        # Averaged over the points, it is still a series in chain order.
        accuracies.append(moments([is_right.mean(axis=0)]).mean)
    accuracy = Curve.through(((couplings[1:] + couplings[:-1]) / 2).tolist(), accuracies)
    share = np.arange(1, count) / count
    return Confusion(accuracy, np.maximum(share, 1 - share), _interior_peak(accuracy, couplings))


def _equally_many(points: list[Rows], samples: tuple[Indices, ...], limit: int) -> list[Rows]:
    count = min(limit, *map(len, samples))
    return [
        rows[chosen[np.arange(count) * len(chosen) // count], 0]
        for rows, chosen in zip(points, samples, strict=True)
    ]


def _interior_peak(accuracy: Curve, couplings: NDArray[np.float64]) -> Location | None:
    """The middle of the W: the highest maximum that stands 3 sigma above a dip on each side.

    An interval holds the neighbouring gaps that may be as high.
    """
    values, errors, gaps = accuracy.values, accuracy.errors, np.diff(couplings)
    for top in np.argsort(-values, kind="stable").tolist():
        shortfall, noise = values[top] - values, np.hypot(errors, errors[top])
        is_dip = (shortfall > SIGMAS[-1] * noise) & (gaps >= _NARROWEST_GAP * gaps[top])
        if is_dip[:top].any() and is_dip[top:].any() and shortfall[[top - 1, top + 1]].min() >= 0:
            lower = [np.flatnonzero(shortfall > sigmas * noise) for sigmas in SIGMAS]
            intervals = tuple(
                (float(couplings[each[each < top][-1] + 1]), float(couplings[each[each > top][0]]))
                for each in lower
            )
            return Location(sum(intervals[0]) / 2, intervals)
    return None
