"""How far the crossing moves when the ends move inward: the systematic error of its method."""

from __future__ import annotations

import math
from concurrent.futures import Executor
from itertools import product

import numpy as np

from phaseline.analysis.learning.linear import Linear
from phaseline.analysis.learning.protocol import learn, score
from phaseline.analysis.measure.dataset import Dataset
from phaseline.result.learning import Retraining, TrainingRangeDependence
from phaseline.stats.location import crossing_value

LEAST_ACCURACY = 0.9
"""Ends that are told apart less well give a crossing that is mostly noise. The paper's gate
would discard the innermost ends, which say the most."""


def move_ends(data: Dataset, pool: Executor) -> TrainingRangeDependence:
    """Each end moves alone and with the other, past up to half the points on its side."""
    last = len(data.couplings) - 1
    outermost = _retrain(data.between(0, last), pool)
    if outermost.crossing is None:
        return TrainingRangeDependence([outermost])
    below = int(np.sum(data.couplings < outermost.crossing))
    _, *moves = product(_steps(below), _steps(last + 1 - below))
    inner = [_retrain(data.between(low, last - high), pool) for low, high in moves]
    return TrainingRangeDependence([outermost, *inner])


def _steps(points: int) -> list[int]:
    return sorted({0, math.ceil(points // 2 / 2), points // 2})


def _retrain(data: Dataset, pool: Executor) -> Retraining:
    detector, couplings = Linear(), data.couplings
    scorer, accuracy = learn(detector, data, pool)
    ends = float(couplings[0]), float(couplings[-1])
    if accuracy < LEAST_ACCURACY:
        return Retraining(ends, accuracy, None)
    means = np.array([scores.mean() for scores in score(scorer, data.rows, pool)])
    return Retraining(ends, accuracy, crossing_value(couplings, means, detector.transition_score))
