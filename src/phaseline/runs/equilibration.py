"""When a chain is in equilibrium, and how far apart its samples go. Counts decide, never a clock.

A history has a row for each measurement, and a column for each slow observable.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from phaseline.stats.autocorrelation import INDEPENDENT, integrated_time
from phaseline.stats.convergence import MIN_TIMES, is_short, nonstationarity

History = NDArray[np.float64]

LOOK_EVERY = 128
"""The measurements between two judgements of a history."""
LONGEST_HISTORY = 1024
"""A thermalising chain's history is thinned by half at this length."""
MAX_THERMALISATION = 65_536
MAX_PILOT = 2048
MAX_SPACING = 50
"""The analysis handles correlated samples, so a slow chain is spared a longer wait."""

_SHORTEST_HISTORY = 256
_DRIFT_SIGMAS = 3.0
"""Stricter than the analysis: a false alarm here costs only sweeps."""


def has_settled(history: History) -> bool:
    """Whether the later half moves, does not drift, and is long beside its own memory."""
    recent = history[len(history) // 2 :]
    if len(history) < _SHORTEST_HISTORY or not np.ptp(recent, axis=0).any():
        return False
    series = {str(index): values for index, values in enumerate(recent.T)}
    times = {name: integrated_time(values) for name, values in series.items()}
    return nonstationarity(series, times, _DRIFT_SIGMAS) is None


def choose_spacing(pilot: History) -> int | None:
    """One autocorrelation time, from a measurement at every sweep. None: the pilot must go on."""
    # A short pilot underestimates its memory, so it must also have passed at half its length.
    looks = (pilot[: len(pilot) // 2], pilot)
    if len(pilot) < MAX_PILOT and any(is_short(len(each), _memory(each)) for each in looks):
        return None
    return min(max(1, round(_memory(pilot))), MAX_SPACING)


def guess_spacing(thermalisation: int) -> int:
    """What the pilot is likely to choose for a chain that took so many sweeps to settle."""
    return min(max(1, thermalisation // (4 * MIN_TIMES)), MAX_SPACING)


def _memory(history: History) -> float:
    return max(map(integrated_time, history.T), default=INDEPENDENT)
