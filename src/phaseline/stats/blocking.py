"""The blocked jackknife of the classifier protocol, and the blocks that train and validate.

Efron, *The Jackknife, the Bootstrap and Other Resampling Plans* (SIAM, 1982); block sizes double
as in Flyvbjerg and Petersen, J. Chem. Phys. 91, 461 (1989).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.stats.arrays import Indices
from phaseline.stats.autocorrelation import integrated_time
from phaseline.stats.convergence import is_short
from phaseline.stats.estimate import Estimate

MIN_BLOCKS = 16
SPLIT_BLOCKS = 12
_TRAINING_STRIDE = 3
_STUDENT_TIMES = 10
"""Student's factor at 2 sigma is about 1 + 1 / dof, and one dof takes about this many tau."""

Correction = Callable[[NDArray[np.float64]], NDArray[np.float64]]


@dataclass(frozen=True)
class Moments:
    mean: Estimate
    variance: Estimate
    """The susceptibility, as the paper defines it: no factor of the volume."""


def moments(replicas: Sequence[NDArray[Any]], corrections: Sequence[Correction] = ()) -> Moments:
    """The pooled mean and variance of chains, of two samples or more in all.

    A chain has the shape (samples,) or (samples, copies). A sample's symmetry copies all count
    in the variance, but are one measurement in the errors. `corrections`, one for each chain,
    act on the series of each power.
    """
    values = np.concatenate(replicas, dtype=np.float64)
    values = values.reshape(len(values), -1)
    if np.ptp(values) == 0:
        return Moments(Estimate(float(values[0, 0]), 0.0), Estimate(0.0, 0.0))
    centre = float(values.mean())
    first, second = (values - centre).mean(axis=1), ((values - centre) ** 2).mean(axis=1)
    lengths = [len(replica) for replica in replicas]
    for correct, end, length in zip(corrections, np.cumsum(lengths), lengths, strict=False):
        for power in (first, second):
            power[end - length : end] = correct(power[end - length : end])
    sums, shift = running_sums(np.array([first, second])), float(first.mean())
    mean_error, variance_error = np.max(
        [_jackknife(sums, edges) for edges in blockings_of(lengths)], axis=0
    ).tolist()
    return Moments(
        Estimate(centre + shift, final_error(mean_error, first)),
        Estimate(max(float(second.mean()) - shift**2, 0.0), final_error(variance_error, second)),
    )


def split_by_blocks(samples: int) -> tuple[Indices, Indices]:
    """Every third block of a chain, for training; and the others, for validation."""
    blocks = _blocks(samples)
    training = np.concatenate(blocks[1::_TRAINING_STRIDE])
    return training, np.delete(np.arange(samples), training)


def redraw_training(samples: int, rng: np.random.Generator) -> Indices:
    """A training set as another chain might have given it: blocks drawn with replacement."""
    blocks = _blocks(samples)
    drawn = rng.integers(SPLIT_BLOCKS, size=SPLIT_BLOCKS // _TRAINING_STRIDE)
    return np.concatenate([blocks[block] for block in drawn])


def _blocks(samples: int) -> list[Indices]:
    return np.array_split(np.arange(samples), SPLIT_BLOCKS)


def blockings_of(lengths: Sequence[int], most: float = math.inf) -> list[Indices]:
    """The edges of blocks, for block sizes that double; and of whole replicas as blocks."""
    samples = sum(lengths)
    counts = [MIN_BLOCKS << doubling for doubling in range((samples // MIN_BLOCKS).bit_length())]
    blockings = [np.arange(n + 1) * samples // n for n in [*counts, samples] if n <= most]
    return blockings + ([np.cumsum([0, *lengths])] if len(lengths) > 1 else [])


def running_sums(series: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of series (series, samples), from 0: a block's sum is then a difference."""
    sums = np.zeros((len(series), series.shape[1] + 1))
    np.cumsum(series, axis=1, out=sums[:, 1:])
    return sums


def means_without_blocks(sums: NDArray[np.float64], edges: Indices) -> NDArray[np.float64]:
    """From `running_sums`, with each block left out in turn. Shape (series, blocks)."""
    return (sums[:, -1:] - np.diff(sums.take(edges, axis=1))) / (edges[-1] - np.diff(edges))


def _jackknife(sums: NDArray[np.float64], edges: Indices) -> tuple[float, float]:
    """The errors of the mean and the variance, from the sums of the first and second power."""
    means, squares = means_without_blocks(sums, edges)
    scale = math.sqrt(len(means) - 1)
    return scale * float(means.std()), scale * float((squares - means**2).std())


def final_error(jackknife_error: float, series: NDArray[np.float64]) -> float:
    """Blocks miss the part of a slow tail that outlasts them, so sum the autocorrelations too.

    A series too short to measure its autocorrelation counts as a single measurement. In a
    longer one the error is still itself uncertain, which Student's factor allows for.
    """
    samples, tau, spread = len(series), integrated_time(series), float(series.std())
    if is_short(samples, tau):
        return max(jackknife_error, spread)
    summed = spread * math.sqrt(2 * tau / samples)
    return max(jackknife_error, summed) * (1 + _STUDENT_TIMES * tau / samples)
