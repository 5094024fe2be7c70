"""The classifier protocol for one detector: train on the ends, validate, score, locate.

From *Machine learning in phase transition analysis of lattice quantum gravity*, arXiv:2510.02159.
"""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from phaseline.analysis.chains.points import mean_and_variance
from phaseline.analysis.measure.dataset import Dataset, Rows
from phaseline.result.learning import ACCURACY_GATE, DetectorResult, Response
from phaseline.stats.arrays import Indices
from phaseline.stats.blocking import redraw_training, split_by_blocks
from phaseline.stats.location import Curve, crossing, crossing_value, peak

if TYPE_CHECKING:
    from phaseline.detectors.protocol import Detector, Scorer

RETRAININGS = 12
TRAINING_ROWS = 1000
"""From each end, counting symmetry copies."""
_PROBE_ROWS, _ALL_PROBE_ROWS = 400, 12_000
_CHUNK_ROWS = 4096


def apply_detector(detector: Detector, data: Dataset, pool: Executor) -> DetectorResult:
    """Steps 1 to 9. A detector that cannot learn or be validated comes back with its reason."""
    try:
        return _apply(detector, data.invariants if detector.needs_invariants else data, pool)
    except (ArithmeticError, ValueError) as error:
        return DetectorResult(failure=f"it could not be fitted: {error}")


def learn(detector: Detector, data: Dataset, pool: Executor) -> tuple[Scorer, float]:
    """Train on blocks of the ends. Also gives the accuracy on their other blocks."""
    level = detector.transition_score
    training, validation = zip(*(split_by_blocks(len(end)) for end in data.ends), strict=True)
    scorer = _train(detector, data, training, np.random.default_rng(0))
    held_out = [end[samples] for end, samples in zip(data.ends, validation, strict=True)]
    low, high = score(scorer, held_out, pool)
    return scorer, float(np.mean(low > level) + np.mean(high < level)) / 2


def _apply(detector: Detector, data: Dataset, pool: Executor) -> DetectorResult:
    level = detector.transition_score
    scorer, accuracy = learn(detector, data, pool)
    if not accuracy > ACCURACY_GATE:
        return DetectorResult(f"validation accuracy is not above {ACCURACY_GATE:.1%}", accuracy)

    scores = [
        np.split(_condensed(point), starts)
        for point, starts in zip(score(scorer, data.rows, pool), data.replica_starts, strict=True)
    ]
    mean, susceptibility = mean_and_variance(data.points, scores)
    equilibrated_mean = mean.select(data.equilibrated)
    crossed = crossing(equilibrated_mean, level)
    if crossed is None:
        return DetectorResult(f"its mean score does not cross {level:g}", accuracy)
    training_error = _training_error(detector, scorer, data, equilibrated_mean, pool)
    top = peak(equilibrated_mean, susceptibility.select(data.equilibrated))
    return DetectorResult(
        accuracy=accuracy,
        # The peak lies where samples pass the learned boundary, so it moves with the crossing.
        response=Response(mean, susceptibility, top.widened(training_error) if top else None),
        crossing=crossed.widened(training_error),
        training_error=training_error,
        in_median=detector.in_median,
        scores=scores,
    )


def _condensed(scores: NDArray[Any]) -> NDArray[Any]:
    """At most two copies of each sample, with the mean and the variance of all its copies."""
    if scores.shape[1] > 2:
        scores = scores.mean(axis=1, keepdims=True) + scores.std(axis=1, keepdims=True) * [-1, 1]
    return scores.astype(np.float32)


def _training_error(
    detector: Detector, scorer: Scorer, data: Dataset, mean: Curve, pool: Executor
) -> float:
    """The scatter of the crossing over redrawn training blocks and seeds.

    Each retraining scores only a probe of each point, to see how far it moves the full mean.
    """
    rng = np.random.default_rng(1)
    limit = min(_PROBE_ROWS, _ALL_PROBE_ROWS // len(mean.values))
    probes = [_thin(rows, np.arange(len(rows)), limit, rng) for rows in data.equilibrated_rows]

    def probe(trained: Scorer) -> NDArray[np.float64]:
        return np.array([scores.mean() for scores in score(trained, probes, pool)])

    offset, means = mean.values - probe(scorer), [mean.values]
    for _ in range(RETRAININGS):
        training = [redraw_training(len(end), rng) for end in data.ends]
        means.append(offset + probe(_train(detector, data, training, rng)))
    level = detector.transition_score
    return float(np.std([crossing_value(mean.couplings, each, level) for each in means], ddof=1))


def _train(
    detector: Detector, data: Dataset, training: Sequence[Indices], rng: np.random.Generator
) -> Scorer:
    # Equally many from each end, or the longer run would push the boundary away.
    rows = min(TRAINING_ROWS, min(map(len, training)) * data.ends[0].shape[1])
    low, high = (
        _thin(end, samples, rows, rng).reshape(-1, end.shape[2])
        for end, samples in zip(data.ends, training, strict=True)
    )
    return detector.train(low, high, int(rng.integers(2**31)))


def _thin(rows: Rows, samples: Indices, limit: int, rng: np.random.Generator) -> Rows:
    return rows[rng.permutation(samples)[: limit // rows.shape[1]]]


def score(scorer: Scorer, points: Sequence[Rows], pool: Executor) -> list[NDArray[Any]]:
    """Scores of the shape (samples, copies) for each point. Chunks bound a scorer's memory."""
    flat = [rows.reshape(-1, rows.shape[2]) for rows in points]
    if sum(map(len, flat)) <= 4 * _CHUNK_ROWS:
        flat = [np.concatenate(flat)]  # Each call to a scorer costs milliseconds.
    chunks = [part for rows in flat for part in np.array_split(rows, len(rows) // _CHUNK_ROWS or 1)]
    scores = np.concatenate(list(pool.map(scorer, chunks)), dtype=np.float64)
    if not np.isfinite(scores).all():
        raise ArithmeticError("some of its scores are not finite")
    starts = np.cumsum([len(rows) for rows in points])[:-1]
    return np.split(scores.reshape(-1, points[0].shape[1]), starts)
