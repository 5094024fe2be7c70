"""The order of a transition, from raw observables and never from probabilities.

A dip between two peaks that deepens with size: Lee and Kosterlitz, Phys. Rev. Lett. 65, 137 (1990).
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import isotonic_regression

from phaseline.curves import Curves
from phaseline.result.notes import OrderReason, note
from phaseline.result.verdict import Order, OrderKind, PeakHistogram
from phaseline.stats.arrays import Array
from phaseline.stats.bootstrap import BootstrapCurve, estimate_of
from phaseline.stats.estimate import Estimate

_FAINTEST = 1e-3
_DEEP = 0.3
_EMPTY = 6.0
"""With no samples between its peaks, a dip cannot be seen to deepen any more."""
_FIRST_ORDER_SHARE, _CONTINUOUS_SHARE = 0.8, 0.68
"""Of the dimension. Widths fall as 1 / volume at first order. The 4-state Potts model, the
sharpest continuous case in two dimensions, reaches 0.75 and is left undecided with the weakly
first-order ones."""


def judge_order(
    peaks: Mapping[str, Sequence[tuple[Curves, float]]], exponent: Estimate, dimension: float | None
) -> Order:
    """`peaks` has, by observable, each size with the coupling at which its variance peaks."""
    measured = {
        name: [
            _histogram(size.size, size.distributions.density(name, coupling))
            for size, coupling in places
            if size.distributions
        ]
        for name, places in peaks.items()
    }
    found = {name: histograms for name, histograms in measured.items() if histograms}
    name = min(found, key=lambda name: found[name][-1].dip.value, default=None)
    deepens = bool(found) and all(map(_deepens, found.values()))
    kind, reason = OrderKind.UNDECIDED, OrderReason.OPEN
    if deepens and (
        not dimension or exponent.value + 2 * exponent.error > _FIRST_ORDER_SHARE * dimension
    ):
        kind, reason = OrderKind.FIRST, OrderReason.DIP_DEEPENS
    elif not dimension:
        reason = OrderReason.NEEDS_DIMENSION
    elif not deepens and exponent.value + exponent.error < _CONTINUOUS_SHARE * dimension:
        kind, reason = OrderKind.CONTINUOUS, OrderReason.SLOW_SHARPENING
    return Order(
        kind, note(reason, name=name, exponent=exponent), name, found[name] if name else []
    )


def _deepens(histograms: Sequence[PeakHistogram]) -> bool:
    first, last = histograms[0].dip, histograms[-1].dip
    grows = last.value - first.value > 3 * math.hypot(first.error, last.error)
    return last.value > _EMPTY or (last.value > _DEEP and grows)


def _histogram(size: float | None, density: BootstrapCurve) -> PeakHistogram:
    highest = density.values.max()
    logs = np.log(np.maximum(density.resamples, _FAINTEST * highest))
    body = np.flatnonzero(density.values > 0.1 * highest)
    return PeakHistogram(size, density, estimate_of(_dips(logs[:, body[0] : body[-1] + 1])))


def _dips(logs: Array) -> Array:
    """For each resample, at the place where the estimate lies deepest below its concave hull."""
    if logs.shape[1] < 3:
        return np.zeros(len(logs))
    slopes = isotonic_regression(np.diff(logs[0]), increasing=False)
    depths = logs[0, 0] + np.cumsum([0, *slopes.x]) - logs[0]
    deepest = int(np.argmax(depths[:-1]))
    block = np.searchsorted(slopes.blocks, deepest, side="right")
    left, right = slopes.blocks[block - 1], slopes.blocks[block]
    share = (deepest - left) / (right - left)
    return (1 - share) * logs[:, left] + share * logs[:, right] - logs[:, deepest]
