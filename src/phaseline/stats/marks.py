"""Marks on a curve: couplings that all move to a transition as the size grows.

A peak has three: where it passes `FLANK` of its height on either side, and its top. A Binder
cumulant has three too: where it passes three levels about its crossing.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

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
    def on(cls, trace: Trace, draws: Draws, roughness: Callable[[float], float]) -> Marks:
        """`roughness` turns the nodes' spacing over the marks' into an error, in spacings."""
        missing = np.isnan(draws)
        known = ~missing[0] & (missing.mean(axis=0) <= _MOST_MISSING)
        values = np.where(known, draws[0], np.nan)
        # One coarse gap spoils all three: the height of a peak in it sets its flanks' level.
        step = trace.step_at(values[known]).max(initial=0)
        reach = np.ptp(values[known]) / (known.sum() - 1) if known.sum() > 1 else 0
        doubt = step * min(max(roughness(step / (reach + 1e-3 * step + 1e-300)), 0.01), 0.35)
        return cls(values, np.cov(np.nan_to_num(draws[1:] - values).T), np.full(3, doubt))

    @property
    def covariance(self) -> Array:
        return self.noise + np.outer(self.doubts, self.doubts) / 4 + np.diag(self.doubts**2)

    @property
    def known(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.values)

    @property
    def errors(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    @property
    def is_resolved(self) -> bool:
        return bool(self.doubts.max() < 0.25 * np.ptp(self.values[self.known]))

    def mapped(self, function: Callable[[Array], Array]) -> Marks:
        """In another coupling, a monotonic function of this one."""
        values, step = np.nan_to_num(self.values, nan=self.values[1]), 1e-3 * self.doubts
        slopes = (function(values + step) - function(values - step)) / (2 * step)
        moved = np.where(self.known, np.sign(slopes) * function(values), np.nan)
        return Marks(moved, self.noise * np.outer(slopes, slopes), self.doubts * np.abs(slopes))


@dataclass(frozen=True)
class Peak:
    marks: Marks
    node: int


def find_peaks(trace: Trace, least_sigmas: float = PEAK_SIGMAS) -> list[Peak]:
    """Of a variance or the like, whose square root has more even errors."""
    roots, values = np.sign(trace.draws) * np.sqrt(np.abs(trace.draws)), trace.values
    is_top = (values[1:-1] > np.maximum(values[:-2], 0)) & (values[1:-1] >= values[2:])
    tops = [
        node
        for node in (np.flatnonzero(is_top) + 1).tolist()
        if _standing(roots, node) >= least_sigmas
    ]
    bounds = [0, *tops, len(values) - 1]
    valleys = [
        trace.couplings[first + np.argmin(values[first : last + 1])]
        for first, last in pairwise(bounds)
    ]
    peaks = []
    for node, (low, high) in zip(tops, pairwise(valleys), strict=True):
        roughness = _roughness if _is_sampled(trace, node, low, high) else _unresolved
        peaks.append(Peak(Marks.on(trace, _peak_marks(trace.fine, low, high), roughness), node))
    return [peak for peak in peaks if peak.marks.known[1]]


def _standing(roots: Draws, node: int) -> float:
    """In sigmas, above the lower ground on both sides, before any higher ground."""
    higher = np.flatnonzero(roots[0] > roots[0, node])
    first = int(higher[higher < node].max(initial=-1)) + 1
    last = int(higher[higher > node].min(initial=roots.shape[1]))
    return min(
        _rise(roots[:, node], roots[:, side])
        for side in (slice(first, node), slice(node + 1, last))
    )


def first_fall(couplings: Array, excess: Draws) -> Array:
    """Where each draw first falls to zero; not a number if it starts there or never does."""
    after, draws = np.argmax(excess <= 0, axis=1), np.arange(len(excess))
    above, below = excess[draws, after - 1], excess[draws, after]
    with np.errstate(all="ignore"):
        found = couplings[after - 1] + (couplings[after] - couplings[after - 1]) * above / (
            above - below
        )
    return np.where(after > 0, found, np.nan)


def _is_sampled(trace: Trace, node: int, low: float, high: float) -> bool:
    """One or two high nodes may be the feet of a peak of any width."""
    values = trace.values[(trace.couplings >= low) & (trace.couplings <= high)]
    return int(np.sum(values > 0.35 * trace.values[node] + 0.65 * values.min())) > 2


def _unresolved(coarseness: float) -> float:
    return np.inf


def _roughness(coarseness: float) -> float:
    """As measured by thinning reweighted Potts susceptibilities to coarse grids."""
    return 0.05 * coarseness**3


def _rise(top: Draws, ground: Draws) -> float:
    rises = top[:, None] - ground
    return float(
        np.where(rises[0] > _LEAST_PROMINENCE * top[0], significance(rises), 0).max(initial=0)
    )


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
