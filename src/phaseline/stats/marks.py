"""Marks on a curve: couplings that all move to a transition as the size grows.

A peak has three: where it passes `FLANK` of its height on either side, and its top. A Binder
cumulant has three too: where it passes three levels about its crossing.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import Akima1DInterpolator

from phaseline.stats.draws import Draws, significance, spread

Array = NDArray[np.float64]

FLANK = 0.75
PEAK_SIGMAS = 4.0
_LEAST_PROMINENCE = 0.05
"""Of the square root of a peak's height."""
_FINE_NODES = 100
_MOST_MISSING = 0.05


@dataclass(frozen=True)
class Trace:
    """A quantity at increasing couplings. `draws` has the shape (draws, couplings)."""

    couplings: Array
    draws: Draws

    @property
    def values(self) -> Array:
        return self.draws[0]

    @property
    def errors(self) -> Array:
        return spread(self.draws)

    @cached_property
    def fine(self) -> Trace:
        """With a smooth curve between the nodes, if they are few or uneven."""
        steps = np.diff(self.couplings)
        parts = np.ceil(steps / np.ptp(self.couplings) * _FINE_NODES).astype(int)
        parts = np.maximum(parts, _FINE_NODES // len(self.couplings))
        places = np.concatenate(
            [index + np.arange(count) / count for index, count in enumerate(parts)]
        )
        couplings = np.interp([*places, len(steps)], range(len(self.couplings)), self.couplings)
        return Trace(couplings, self.at(couplings))

    def at(self, couplings: Array) -> Draws:
        """Not a number outside the nodes."""
        return Akima1DInterpolator(self.couplings, self.draws, axis=1, method="makima")(couplings)

    def step_at(self, couplings: Array) -> Array:
        """The distance between the nodes around each coupling."""
        after = np.searchsorted(self.couplings, couplings).clip(1, len(self.couplings) - 1)
        return self.couplings[after] - self.couplings[after - 1]


@dataclass(frozen=True)
class Marks:
    """Three couplings, in increasing order. One that lies outside the scan is not a number."""

    values: Array
    noise: Array
    """Their covariance from the samples."""
    doubts: Array
    """Their errors from what the curve may do between its nodes."""

    @classmethod
    def on(cls, trace: Trace, draws: Draws, roughness: Callable[[Array], Array]) -> Marks:
        """`roughness` turns the nodes' spacing over the marks' into an error, in spacings."""
        missing = np.isnan(draws)
        known = ~missing[0] & (missing.mean(axis=0) <= _MOST_MISSING)
        values = np.where(known, draws[0], np.nan)
        steps = trace.step_at(np.nan_to_num(values))
        reach = np.ptp(values[known]) / (known.sum() - 1) if known.sum() > 1 else 0
        doubts = steps * np.clip(roughness(steps / (reach + 1e-3 * steps)), 0.01, 0.35)
        return cls(values, np.cov(np.nan_to_num(draws[1:] - values).T), doubts)

    @property
    def covariance(self) -> Array:
        return self.noise + np.outer(self.doubts, self.doubts) / 4 + np.diag(self.doubts**2)

    @property
    def known(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.values)

    @property
    def errors(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    def reciprocal(self) -> Marks:
        slopes = np.nan_to_num(self.values**-2)
        return Marks(-1 / self.values, self.noise * np.outer(slopes, slopes), self.doubts * slopes)


@dataclass(frozen=True)
class Peak:
    marks: Marks
    node: int
    sigmas: float
    """By which it stands above the lower ground on both sides."""


def find_peaks(trace: Trace, least_sigmas: float = PEAK_SIGMAS) -> list[Peak]:
    """Of a variance or the like, whose square root has more even errors."""
    roots = np.sign(trace.draws) * np.sqrt(np.abs(trace.draws))
    heights, peaks = roots[0], []
    for node in np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:])) + 1:
        higher = np.flatnonzero(heights > heights[node])
        first = int(higher[higher < node].max(initial=-1)) + 1
        last = int(higher[higher > node].min(initial=len(heights)))
        sides = slice(first, node), slice(node + 1, last)
        if heights[node] <= 0 or any(side.start == side.stop for side in sides):
            continue
        sigmas = min(_rise(roots[:, node], roots[:, side]) for side in sides)
        if sigmas >= least_sigmas:
            low, high = (trace.couplings[side.start + np.argmin(heights[side])] for side in sides)
            peaks.append(
                Peak(
                    Marks.on(trace, _peak_marks(trace.fine, low, high), _roughness),
                    int(node),
                    sigmas,
                )
            )
    return [peak for peak in peaks if peak.marks.known[1]]


def first_fall(couplings: Array, excess: Draws) -> Array:
    """Where each draw first falls to zero; not a number if it starts there or never does."""
    after, draws = np.argmax(excess <= 0, axis=1), np.arange(len(excess))
    above, below = excess[draws, after - 1], excess[draws, after]
    with np.errstate(all="ignore"):
        found = couplings[after - 1] + (couplings[after] - couplings[after - 1]) * above / (
            above - below
        )
    return np.where(after > 0, found, np.nan)


def _roughness(coarseness: Array) -> Array:
    """As measured by thinning reweighted Potts susceptibilities to coarse grids."""
    return 0.05 * coarseness**3


def _rise(top: Draws, ground: Draws) -> float:
    rises = top[:, None] - ground
    return float(np.where(rises[0] > _LEAST_PROMINENCE * top[0], significance(rises), 0).max())


def _peak_marks(fine: Trace, low: float, high: float) -> Draws:
    inside = (fine.couplings >= low) & (fine.couplings <= high)
    couplings, draws = fine.couplings[inside], fine.draws[:, inside]
    top = int(np.argmax(draws[0]))
    excess = draws - FLANK * draws.max(axis=1, keepdims=True)
    left = first_fall(couplings[top::-1], excess[:, top::-1])
    right = first_fall(couplings[top:], excess[:, top:])
    # The centre of a cap is steadier than its highest point.
    cap = np.maximum(draws - _cap_base(draws), 0) * np.gradient(couplings)
    with np.errstate(all="ignore"):
        return np.column_stack([left, cap @ couplings / cap.sum(axis=1), right])


def _cap_base(draws: Draws) -> Draws:
    """Close to the top, and above both ends so that the cap is whole."""
    base = 0.9 * draws.max(axis=1)
    return np.maximum(base, np.maximum(draws[:, 0], draws[:, -1]))[:, None]
