"""The health of chains that swapped configurations. Swaps make each look better than it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from phaseline.stats.autocorrelation import error_of_mean, integrated_time
from phaseline.stats.convergence import (
    DRIFT_SIGMAS,
    Cause,
    Convergence,
    Problem,
    Series,
    nonstationarity,
)

_SWAPPED_SHARE = 0.25
_SWAP_SIGMAS = 4.0


def examine_ladder(rungs: Sequence[Series], alone: Sequence[Convergence]) -> list[Convergence]:
    """From each rung's own health. The settled ones get one cut and one autocorrelation time."""
    settled = [convergence for convergence in alone if convergence.problem is None]
    if len(rungs) < 2 or not settled:
        return list(alone)
    burn_in = max(convergence.burn_in for convergence in settled)
    length = min(len(values) for rung in rungs for values in rung.values())
    kept = [{name: values[burn_in:length] for name, values in rung.items()} for rung in rungs]
    # The sum changes by sweeps alone, so its memory is the ladder's true one.
    sums = {name: np.sum([rung[name] for rung in kept], axis=0) for name in kept[0]}
    times = {name: integrated_time(values) for name, values in sums.items()}
    tau = max(*times.values(), *(convergence.tau for convergence in settled))
    drifting = nonstationarity(sums, times, DRIFT_SIGMAS)

    # One such rung shows that the number of configurations in each phase is frozen for all.
    frozen = [name for rung in kept for name in rung if _only_swaps(rung[name], sums[name])]

    def problem(rung: Series) -> Problem | None:
        if frozen:
            return Problem(Cause.ONLY_SWAPS, frozen[0])
        if drifting and any(_is_moved(values, sums[name]) for name, values in rung.items()):
            return replace(drifting, is_of_ladder=True)
        return None

    return [
        convergence
        if convergence.problem
        else replace(convergence, burn_in=burn_in, tau=tau, problem=problem(rung))
        for convergence, rung in zip(alone, kept, strict=True)
    ]


def _only_swaps(values: NDArray[np.float64], total: NDArray[np.float64]) -> bool:
    """In equilibrium the rungs are independent. Otherwise, what one gains the others lose."""
    own = values - values.mean()
    losses = own * (own - total + total.mean())
    return bool(
        losses.mean() > max(_SWAPPED_SHARE * own.var(), _SWAP_SIGMAS * error_of_mean(losses))
    )


def _is_moved(values: NDArray[np.float64], total: NDArray[np.float64]) -> bool:
    """Whether a rung carries enough of the sum's variance to share its slow mode."""
    return bool(values.var() > 0.05 * total.var())
