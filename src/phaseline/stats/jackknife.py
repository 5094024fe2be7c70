"""The jackknife of any function of means, for a user's own series."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phaseline.errors import PhaselineError
from phaseline.stats.blocking import (
    MIN_BLOCKS,
    blockings_of,
    final_error,
    means_without_blocks,
    running_sums,
)
from phaseline.stats.estimate import Estimate

_MOST_BLOCKS = 1024
"""Each costs a call of the function. Summing the autocorrelations covers shorter blocks."""


def jackknife(function: Callable[..., float], *series: ArrayLike) -> Estimate:
    """`function` of the means of `series`, with an error that allows for all their correlations.

    The series come from one chain, in its order: `jackknife(lambda a, b: b - a**2, e, e**2)`.
    """
    if not callable(function) or not series:
        raise PhaselineError("jackknife takes a function, and then a series for each argument")
    columns = [as_series(each, f"series {at}") for at, each in enumerate(series, start=1)]
    if len(set(lengths := [len(each) for each in columns])) > 1:
        raise PhaselineError(f"the series must be equally long, and have {lengths} samples")
    means = np.array([each.mean() for each in columns])
    centred = np.array(columns) - means[:, None]
    sums, samples = running_sums(centred), lengths[0]

    def shifted(shifts: NDArray[np.float64]) -> NDArray[np.float64]:
        values = np.array(list(map(function, *(means + shifts).T)), dtype=np.float64)
        if values.ndim != 1 or not np.isfinite(values).all():
            raise PhaselineError(f"the function must give one finite number near the means {means}")
        return values

    def error(edges: NDArray[np.intp]) -> float:
        left_out = shifted(means_without_blocks(sums, edges).T)
        return math.sqrt(len(left_out) - 1) * float((left_out - left_out[0]).std())

    # Slopes along the principal axes: a step in one mean alone could make a variance negative.
    products = centred @ centred.T
    scales = np.array([math.sqrt(each) or 1 for each in np.diag(products)])
    axes = np.linalg.eigh(products / np.outer(scales, scales))[1].T
    scores = axes / scales @ centred
    widths = np.sqrt(np.vecdot(scores, scores))
    steps = widths[:, None] * axes * scales / samples
    slopes = (shifted(steps) - shifted(-steps)) * samples / (2 * np.where(widths > 0, widths, 1))
    value = float(shifted(np.zeros((1, len(means))))[0])
    largest = max(map(error, blockings_of([samples], _MOST_BLOCKS)))
    return Estimate(value, final_error(largest, slopes @ scores))


def as_series(given: ArrayLike, name: str, dimensions: int = 1) -> NDArray[Any]:
    """Finite real numbers, with the samples along the first of at most `dimensions` axes."""
    values = np.asarray(given)
    if values.dtype.kind not in "biuf" or not 1 <= values.ndim <= dimensions:
        raise PhaselineError(
            f"{name} is not a series of real numbers: it has the shape {values.shape} "
            f"and the type {values.dtype}"
        )
    if len(values) < MIN_BLOCKS:
        raise PhaselineError(f"{name} has {len(values)} samples; an error needs {MIN_BLOCKS}")
    if not (finite := np.isfinite(values)).all():
        raise PhaselineError(f"{name} is not finite at index {np.argwhere(~finite)[0, 0]}")
    return values.astype(np.float64, copy=False)
