"""The jackknife of any function of means, for a user's own series."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phaseline.errors import PhaselineError
from phaseline.stats.estimate import Estimate
from phaseline.stats.resampling import MIN_BLOCKS, blockings_of, final_error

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
    centred = np.column_stack(columns) - means

    def shifted(shifts: NDArray[np.float64]) -> NDArray[np.float64]:
        values = np.array([function(*row) for row in means + shifts], dtype=np.float64)
        if values.ndim != 1 or not np.isfinite(values).all():
            raise PhaselineError(f"the function must give one finite number near the means {means}")
        return values

    def error(starts: NDArray[np.intp]) -> float:
        remaining = len(centred) - np.diff(starts, append=len(centred))
        left_out = shifted(-np.add.reduceat(centred, starts) / remaining[:, None])
        return math.sqrt(len(starts) - 1) * float((left_out - left_out[0]).std())

    blockings = [each for each in blockings_of(lengths[:1]) if len(each) <= _MOST_BLOCKS]
    # Slopes along the principal axes: a step in one mean alone could make a variance negative.
    scales = np.array([each.std() or 1 for each in centred.T])
    scores, widths, axes = np.linalg.svd(centred / scales, full_matrices=False)
    steps = widths[:, None] * axes * scales / len(centred)
    linearised = scores @ (shifted(steps) - shifted(-steps)) * len(centred) / 2
    value = float(shifted(np.zeros((1, len(means))))[0])
    return Estimate(value, final_error(max(map(error, blockings)), linearised))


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
    if len(bad := np.argwhere(~np.isfinite(values))):
        raise PhaselineError(f"{name} is not finite at index {bad[0, 0]}")
    return values.astype(np.float64)
