"""When a chain is in equilibrium, and how far apart its samples go. Counts decide, never a clock.

A history has a row for each measurement, and a column for each slow observable.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from phaseline.stats.autocorrelation import INDEPENDENT, drift, integrated_time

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
_TIMES_SPANNED = 25
_DRIFT_SIGMAS = 3.0


def has_settled(history: History) -> bool:
    """Whether the later half moves, does not drift, and is long beside its own memory."""
    recent = history[len(history) // 2 :]
    return (
        len(history) >= _SHORTEST_HISTORY
        and bool(np.ptp(recent, axis=0).any())
        and _spans_its_memory(recent)
        and all(drift(series) < _DRIFT_SIGMAS for series in recent.T)
    )


def choose_spacing(pilot: History) -> int | None:
    """One autocorrelation time, from a measurement at every sweep. None: the pilot must go on."""
    if len(pilot) < MAX_PILOT and not _spans_its_memory(pilot):
        return None
    return min(max(1, round(_memory(pilot))), MAX_SPACING)


def guess_spacing(thermalisation: int) -> int:
    """What the pilot is likely to choose for a chain that took so many sweeps to settle."""
    return min(max(1, thermalisation // (4 * _TIMES_SPANNED)), MAX_SPACING)


def _spans_its_memory(history: History) -> bool:
    return len(history) >= _TIMES_SPANNED * _memory(history)


def _memory(history: History) -> float:
    return max(map(integrated_time, history.T), default=INDEPENDENT)
