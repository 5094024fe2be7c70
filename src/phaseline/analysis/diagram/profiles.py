"""Whether a feature, followed along the line through an edge, has a ridge at that edge."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from phaseline.analysis.diagram.plane import CENTRE
from phaseline.stats.arrays import Array, Mask

SIGMAS = 3.5
STEP_SIGMAS = 3.0
"""For one link. A boundary needs several, side by side and in one feature."""
STEP_FACTORS = {1: 2.0, 2: 3.0, 3: 4.0}
"""By the gaps that a step spans. The top of a smooth curve reaches 1.33, 1.5 and 1.8.
Each is 1 more where the map ends after a single gap."""
LONE_STEP_FACTOR = 5.0
"""Over the next gaps alone, since another boundary may lie just behind them."""
_LEAST_RISE = 1.3
_LEAST_STEP = 0.5
"""In standard deviations of the samples."""
_SHOULDER = 0.35
"""A gap with this share of a step's steepest slope is part of it."""

PEAK_FACTOR = 1.5
"""A wide ridge's slope and variance, over those beside it."""
_WIDEST_PEAK = 6.0
"""In standard deviations at its top. At a transition the samples spread over much of the step,
at any size. A smooth curve spans more of them the larger the system is."""
_PEAK_WINDOWS = ((1, 1), (1, 2), (1, 3), (2, 4), (2, 5), (3, 7))
"""The stops on each side that make up its top; and the gaps from the edge to its feet."""


@dataclass(frozen=True)
class Profiles:
    """One feature along every line. Shapes (edges, stops)."""

    stops: Array
    values: Array
    errors: Array
    spreads: Array

    def in_local_units(self) -> Profiles:
        """Each gap's change over the spread at its ends: its slope is the Fisher distance's."""
        spreads = self.spreads + 1e-2 * np.nanmax(self.spreads)
        units = np.sqrt(spreads[:, 1:] * spreads[:, :-1])
        walked = np.pad(np.nancumsum(np.diff(self.values) / units, axis=1), [(0, 0), (1, 0)])
        beside = np.pad(units, [(0, 0), (1, 1)], constant_values=np.nan)
        errors = self.errors / np.fmin(beside[:, 1:], beside[:, :-1])
        return Profiles(self.stops, walked + 0 * self.stops, errors, np.ones_like(walked))

    def steps(self) -> Array:
        """1 or -1 for a change within three gaps or fewer, which the grid does not resolve."""
        signs = np.sign(self.values[:, CENTRE + 1] - self.values[:, CENTRE])
        errors = np.maximum(self.errors, self._scatter())
        rising = Profiles(self.stops, signs[:, None] * self.values, errors, self.spreads)
        found = rising._has_step(0, 0, is_lone=True)
        for before, after in [(0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (2, 0)]:
            found |= rising._has_step(before, after)
        return signs * found

    def peaks(self) -> Array:
        """1 or -1 for a wider change on which the fluctuations peak, as at a transition."""
        return np.sign(sum(self._peak(top, foot) for top, foot in _PEAK_WINDOWS))

    def _slopes(self, first: ArrayLike, last: ArrayLike) -> tuple[Array, Array]:
        """Between stops, with their errors. These are the same on all lines, or have a row each."""

        def ends(array: Array) -> list[Array]:
            return [np.take_along_axis(array, np.atleast_2d(each), 1) for each in (first, last)]

        widths = -np.subtract(*ends(self.stops))
        return -np.subtract(*ends(self.values)) / widths, np.hypot(*ends(self.errors)) / widths

    def _scatter(self) -> float:
        """Of the points about a smooth surface. It holds what no chain sees: a frozen mode, say."""
        near = slice(CENTRE - 1, CENTRE + 3)
        weights = 1 / (self.stops[:, near, None] - self.stops[:, None, near] + np.eye(4)).prod(2)
        third = (weights * self.values[:, near]).sum(axis=1) / np.linalg.norm(weights, axis=1)
        known = np.abs(third[~np.isnan(third)])
        # Boundaries spoil many differences. The lowest quarter of normal ones ends at 0.32.
        scatter = np.quantile(known, 0.25) / 0.32 if len(known) >= 40 else 0.0
        return float(max(scatter, 1e-9 * np.nanmax(np.abs(self.values))))

    def _has_step(self, before: int, after: int, is_lone: bool = False) -> Mask:
        first, last = CENTRE - before, CENTRE + 1 + after
        core = self._slopes(np.arange(first, last), np.arange(first, last) + 1)[0]
        beside = np.array([first - 1, last] + ([] if is_lone else [first - 2, last + 1]))
        flanks, flank_errors = self._slopes(beside, beside + 1)
        peak, top = core.max(axis=1), np.fmax.reduce(flanks, axis=1)
        # A gradient under the step is taken off only where four flanks show how steady it is.
        base = np.fmin.reduce(flanks, axis=1)
        is_cut = np.isnan(flanks).any(axis=1)
        base = np.where(is_cut | is_lone, np.minimum(base, 0), base)
        factor = LONE_STEP_FACTOR if is_lone else STEP_FACTORS[last - first] + is_cut
        is_opposed = (3 * top < base) & (last - first == 1)
        mean, error = self._slopes(first, last)
        rises = mean - flanks[:, :2]
        height = rises.min(axis=1) * (self.stops[:, last] - self.stops[:, first])
        return (
            (peak - base > factor * (top - base))
            & (peak > _LEAST_RISE * top)
            # A wave turns round beside its steepest part. Only a jump may oppose the gradient.
            & (peak > -np.where(is_opposed, _LEAST_RISE, factor) * base)
            & (core[:, before] - top > _SHOULDER * (peak - top))
            & (core.min(axis=1) > top)
            # A dip in the middle would be a narrow phase between two steps.
            & (core.min(axis=1) == core[:, [0, -1]].min(axis=1))
            & (rises > STEP_SIGMAS * np.hypot(error, flank_errors[:, :2])).all(axis=1)
            & (height > _LEAST_STEP * self.spreads[:, [first, last]].mean(axis=1))
        )

    def _peak(self, top: int, foot: int) -> Array:
        height, noise = self._log_spread(slice(CENTRE + 1 - top, CENTRE + 1 + top))
        is_known = ~np.isnan(self.stops)
        ends = is_known.argmax(axis=1), is_known.shape[1] - 1 - is_known[:, ::-1].argmax(axis=1)
        # Where the map ends early, the feet move in so that one gap is left beyond them.
        first = np.maximum(CENTRE - foot + 1, ends[0] + 1)[:, None]
        last = np.minimum(CENTRE + foot, ends[1] - 1)[:, None]
        slope, error = (each[:, 0] for each in self._slopes(first, last))
        found = (first[:, 0] <= CENTRE + 1 - top) & (last[:, 0] >= CENTRE + top)
        step = np.diff(np.take_along_axis(self.values, np.hstack([first, last]), 1))[:, 0]
        found &= (np.abs(slope) > SIGMAS * error) & (np.abs(step) < _WIDEST_PEAK * np.exp(height))
        index = np.arange(is_known.shape[1])
        outer = (
            np.maximum(first - foot, ends[0][:, None]),
            np.minimum(last + foot, ends[1][:, None]),
        )
        for low, high, own in ((outer[0], first, first), (last, outer[1], last)):
            flank = self._slopes(low, high)[0][:, 0]
            ground, ground_noise = self._log_spread(
                (low <= index) & (index <= high) & (index != own)
            )
            least = np.maximum(np.log(PEAK_FACTOR) / 2, SIGMAS * np.hypot(noise, ground_noise))
            found &= (np.abs(slope) > PEAK_FACTOR * np.abs(flank)) & (height - ground > least)
        return np.where(found, np.sign(slope), 0)

    def _log_spread(self, chosen: slice | Mask) -> tuple[Array, Array]:
        """The mean over some stops, with its error. Runs out of equilibrium weigh little."""
        floor = 1e-3 * np.nanmax(self.spreads)
        spreads = np.maximum(self.spreads, floor)
        every = np.nan_to_num(2 / np.maximum(self.errors / spreads, 0.02) ** 2)
        weights = np.zeros_like(every)
        at = np.s_[:, chosen] if isinstance(chosen, slice) else chosen
        weights[at] = every[at]
        total = weights.sum(axis=1)
        return np.nansum(weights * np.log(spreads), axis=1) / total, total**-0.5


def extent(stops: Array, values: Array, spreads: Array) -> tuple[int, int, float]:
    """The first and last stop of the ridge at a line's edge, and its centre of mass."""
    slopes = np.diff(values) / np.diff(stops)
    # Where neighbours overlap, the ridge is wide, and the slope of a single gap is noisy.
    if abs(values[CENTRE + 1] - values[CENTRE]) < spreads[CENTRE : CENTRE + 2].mean():
        wide = (values[3:] - values[:-3]) / (stops[3:] - stops[:-3])
        slopes[1:-1] = np.where(np.isnan(wide), slopes[1:-1], wide)
    slopes *= np.sign(slopes[CENTRE]) or 1
    ground = max(0.0, min(np.nanmin(slopes[CENTRE - 4 : CENTRE + 5]), 0.7 * slopes[CENTRE]))
    excess = np.nan_to_num(slopes - ground)
    first = last = CENTRE
    while True:
        level = _SHOULDER * excess[first : last + 1].max()
        if first > 0 and excess[first - 1] > level:
            first -= 1
        elif last < len(excess) - 1 and excess[last + 1] > level:
            last += 1
        else:
            break
    inside = stops[first : last + 2]
    masses = excess[first : last + 1] * np.diff(inside) + np.finfo(float).tiny
    return first, last + 1, float(np.average((inside[1:] + inside[:-1]) / 2, weights=masses))
