"""The health of chains that swapped configurations. Swaps make each look better than it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from phaseline.stats.autocorrelation import error_of_mean, integrated_time
from phaseline.stats.health import DRIFT_SIGMAS, Health, Series, unsettled

_SWAPPED_SHARE = 0.25
_SWAP_SIGMAS = 4.0


def examine_ladder(rungs: Sequence[Series], alone: Sequence[Health]) -> list[Health]:
    """From each rung's own health. The settled ones get one cut and one autocorrelation time."""
    settled = [health for health in alone if health.problem is None]
    if len(rungs) < 2 or not settled:
        return list(alone)
    cut = max(health.cut for health in settled)
    length = min(len(values) for rung in rungs for values in rung.values())
    kept = [{name: values[cut:length] for name, values in rung.items()} for rung in rungs]
    # The sum changes by sweeps alone, so its memory is the ladder's true one.
    sums = {name: np.sum([rung[name] for rung in kept], axis=0) for name in kept[0]}
    times = {name: integrated_time(values) for name, values in sums.items()}
    tau = max(*times.values(), *(health.tau for health in settled))
    drifting = unsettled(sums, times, DRIFT_SIGMAS)

    # One such rung shows that the number of configurations in each phase is frozen for all.
    frozen = [name for rung in kept for name in rung if _only_swaps(rung[name], sums[name])]

    def problem(rung: Series) -> str | None:
        if frozen:
            return f"stuck: in its tempering ladder, {frozen[0]} changes phase by swaps alone"
        if drifting and any(_is_moved(values, sums[name]) for name, values in rung.items()):
            return f"{drifting}, summed over its tempering ladder"
        return None

    return [
        health if health.problem else replace(health, cut=cut, tau=tau, problem=problem(rung))
        for health, rung in zip(alone, kept, strict=True)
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
