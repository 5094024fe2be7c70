"""Pseudo-critical points: couplings that all move to a transition as the size grows.

A peak has three: where it passes `FLANK` of its height on either side, and its top. A Binder
cumulant has three too: where it passes three levels about its crossing. Each shifts as
size^(-1/nu): Ferrenberg and Landau, Phys. Rev. B 44, 5081 (1991).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from phaseline.stats.arrays import Array
from phaseline.stats.bootstrap import BootstrapCurve, Resamples, significance

FLANK = 0.75
PEAK_SIGMAS = 4.0
_LEAST_PROMINENCE = 0.05
"""Of the square root of a peak's height."""
_MOST_MISSING = 0.05


@dataclass(frozen=True)
class PseudoCritical:
    """Three couplings, in increasing order. One that lies outside the scan is not a number."""

    values: Array
    noise: Array
    """Their covariance from the samples."""
    interpolation_errors: Array
    """Their errors from what the curve may do between its nodes."""

    @classmethod
    def on(
        cls, curve: BootstrapCurve, resamples: Resamples, roughness: Callable[[float], float]
    ) -> PseudoCritical:
        """`roughness` turns the nodes' spacing, over that of these, into an error in spacings."""
        missing = np.isnan(resamples)
        known = ~missing[0] & (missing.mean(axis=0) <= _MOST_MISSING)
        values = np.where(known, resamples[0], np.nan)
        # One coarse gap spoils all three: the height of a peak in it sets its flanks' level.
        step = curve.step_at(values[known]).max(initial=0)
        reach = np.ptp(values[known]) / (known.sum() - 1) if known.sum() > 1 else 0
        doubt = step * min(max(roughness(step / (reach + 1e-3 * step + 1e-300)), 0.01), 0.35)
        return cls(values, np.cov(np.nan_to_num(resamples[1:] - values).T), np.full(3, doubt))

    @property
    def covariance(self) -> Array:
        return (
            self.noise
            + np.outer(self.interpolation_errors, self.interpolation_errors) / 4
            + np.diag(self.interpolation_errors**2)
        )

    @property
    def known(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.values)

    @property
    def errors(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    @property
    def is_resolved(self) -> bool:
        return bool(self.interpolation_errors.max() < 0.25 * np.ptp(self.values[self.known]))

    def mapped(self, function: Callable[[Array], Array]) -> PseudoCritical:
        """In another coupling, a monotonic function of this one."""
        values, step = (
            np.nan_to_num(self.values, nan=self.values[1]),
            1e-3 * self.interpolation_errors,
        )
        slopes = (function(values + step) - function(values - step)) / (2 * step)
        moved = np.where(self.known, np.sign(slopes) * function(values), np.nan)
        return PseudoCritical(
            moved, self.noise * np.outer(slopes, slopes), self.interpolation_errors * np.abs(slopes)
        )


@dataclass(frozen=True)
class Peak:
    pseudocritical: PseudoCritical
    node: int


def find_peaks(curve: BootstrapCurve, least_sigmas: float = PEAK_SIGMAS) -> list[Peak]:
    """Of a variance or the like, whose square root has more even errors."""
    roots, values = np.sign(curve.resamples) * np.sqrt(np.abs(curve.resamples)), curve.values
    is_top = (values[1:-1] > np.maximum(values[:-2], 0)) & (values[1:-1] >= values[2:])
    tops = [
        node
        for node in (np.flatnonzero(is_top) + 1).tolist()
        if _standing(roots, node) >= least_sigmas
    ]
    bounds = [0, *tops, len(values) - 1]
    valleys = [
        curve.couplings[first + np.argmin(values[first : last + 1])]
        for first, last in pairwise(bounds)
    ]
    peaks = []
    for node, (low, high) in zip(tops, pairwise(valleys), strict=True):
        roughness = _roughness if _is_sampled(curve, node, low, high) else _unresolved
        peaks.append(
            Peak(PseudoCritical.on(curve, _top_and_flanks(curve.fine, low, high), roughness), node)
        )
    return [peak for peak in peaks if peak.pseudocritical.known[1]]


def _standing(roots: Resamples, node: int) -> float:
    """In sigmas, above the lower ground on both sides, before any higher ground."""
    higher = np.flatnonzero(roots[0] > roots[0, node])
    first = int(higher[higher < node].max(initial=-1)) + 1
    last = int(higher[higher > node].min(initial=roots.shape[1]))
    return min(
        _rise(roots[:, node], roots[:, side])
        for side in (slice(first, node), slice(node + 1, last))
    )


def first_fall(couplings: Array, excess: Resamples) -> Array:
    """Where each resample first falls to zero; not a number if it starts there or never does."""
    after, resamples = np.argmax(excess <= 0, axis=1), np.arange(len(excess))
    above, below = excess[resamples, after - 1], excess[resamples, after]
    with np.errstate(all="ignore"):
        found = couplings[after - 1] + (couplings[after] - couplings[after - 1]) * above / (
            above - below
        )
    return np.where(after > 0, found, np.nan)


def _is_sampled(curve: BootstrapCurve, node: int, low: float, high: float) -> bool:
    """One or two high nodes may be the feet of a peak of any width."""
    values = curve.values[(curve.couplings >= low) & (curve.couplings <= high)]
    return int(np.sum(values > 0.35 * curve.values[node] + 0.65 * values.min())) > 2


def _unresolved(coarseness: float) -> float:
    return np.inf


def _roughness(coarseness: float) -> float:
    """As measured by thinning reweighted Potts susceptibilities to coarse grids."""
    return 0.05 * coarseness**3


def _rise(top: Resamples, ground: Resamples) -> float:
    rises = top[:, None] - ground
    return float(
        np.where(rises[0] > _LEAST_PROMINENCE * top[0], significance(rises), 0).max(initial=0)
    )


def _top_and_flanks(fine: BootstrapCurve, low: float, high: float) -> Resamples:
    inside = (fine.couplings >= low) & (fine.couplings <= high)
    couplings, resamples = fine.couplings[inside], fine.resamples[:, inside]
    top = int(np.argmax(resamples[0]))
    excess = resamples - FLANK * resamples.max(axis=1, keepdims=True)
    left = first_fall(couplings[top::-1], excess[:, top::-1])
    right = first_fall(couplings[top:], excess[:, top:])
    # The centre of a cap is steadier than its highest point.
    cap = np.maximum(resamples - _cap_base(resamples), 0) * np.gradient(couplings)
    with np.errstate(all="ignore"):
        return np.column_stack([left, cap @ couplings / cap.sum(axis=1), right])


def _cap_base(resamples: Resamples) -> Resamples:
    """Close to the top, and above both ends so that the cap is whole."""
    base = 0.9 * resamples.max(axis=1)
    return np.maximum(base, np.maximum(resamples[:, 0], resamples[:, -1]))[:, None]
