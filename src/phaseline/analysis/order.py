"""The order of a transition, from raw observables and never from probabilities."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from phaseline.analysis.observables import Array
from phaseline.analysis.points import Chain
from phaseline.analysis.signals import Observable, Signals
from phaseline.stats.draws import estimate_of
from phaseline.stats.estimate import Estimate
from phaseline.stats.marks import Trace

FIRST, CONTINUOUS, UNDECIDED = "first", "continuous", "undecided"
_BINS = 33
_SMOOTHING = 0.15
"""In standard deviations: two narrow peaks stay apart, and a comb of integers does not."""
_FAINTEST = 1e-3
_DEEP = 0.3
_EMPTY = 6.0
"""With no samples between its peaks, a dip cannot be seen to deepen any more."""
_FIRST_ORDER_SHARE, _CONTINUOUS_SHARE = 0.8, 0.68
"""Of the dimension. Widths fall as 1 / volume at first order. The 4-state Potts model, the
sharpest continuous case in two dimensions, reaches 0.75 and is left undecided with the weakly
first-order ones."""


@dataclass(frozen=True)
class Histogram:
    size: float | None
    density: Trace
    """Against the observable, which stands in place of the coupling."""
    dip: Estimate
    """How far the log density falls below its concave hull. A tilt does not change that."""


@dataclass(frozen=True)
class Order:
    kind: str
    reason: str
    observable: str | None = None
    histograms: Sequence[Histogram] = ()
    """Of the observable with the shallowest dip, at the peak of its variance."""


def judge_order(
    peaks: Mapping[str, Sequence[tuple[Signals, float]]],
    observables: Mapping[str, Observable],
    exponent: Estimate,
    dimension: float | None,
) -> Order:
    """`peaks` has, by observable, each size with the coupling at which its variance peaks."""
    found = {
        name: [_histogram(size, coupling, observables[name]) for size, coupling in places]
        for name, places in peaks.items()
        if places
    }
    name = min(found, key=lambda name: found[name][-1].dip.value, default=None)
    histograms = found[name] if name else []
    deepens = bool(found) and all(map(_deepens, found.values()))
    scaling = f"widths fall as size^-{exponent}"
    kind, reason = UNDECIDED, "neither a deepening dip in the histograms nor the scaling decides it"
    if deepens and (
        not dimension or exponent.value + 2 * exponent.error > _FIRST_ORDER_SHARE * dimension
    ):
        kind = FIRST
        reason = f"the histogram of {name} has a dip that deepens with size, and {scaling}"
    elif not dimension:
        reason = "no dip in the histograms deepens with size, and the dimension is not given"
    elif not deepens and exponent.value + exponent.error < _CONTINUOUS_SHARE * dimension:
        kind = CONTINUOUS
        reason = f"{scaling}, more slowly than 1 / volume, and no dip in a histogram deepens"
    return Order(kind, reason, name, histograms)


def _deepens(histograms: Sequence[Histogram]) -> bool:
    first, last = histograms[0].dip, histograms[-1].dip
    grows = last.value - first.value > 3 * math.hypot(first.error, last.error)
    return last.value > _EMPTY or (last.value > _DEEP and grows)


def _histogram(size: Signals, coupling: float, observable: Observable) -> Histogram:
    def series(chain: Chain) -> Array:
        return observable(chain.run)[chain.health.cut :]

    powers = size.ensemble.means_near(coupling, lambda chain: series(chain)[:, None] ** [1, 2])[0]
    deviation = math.sqrt(max(powers[1] - powers[0] ** 2, 1e-300))
    centres = powers[0] + deviation * np.linspace(-2, 2, _BINS)
    nearest = min(size.ensemble.points, key=lambda point: abs(point.coupling - coupling))
    gaps = np.diff(np.unique(series(nearest.usable[0])))
    width = max(_SMOOTHING * deviation, float(np.median(gaps)) if len(gaps) > 1 else 0)
    kernels = size.ensemble.means_near(
        coupling, lambda chain: np.exp(-(((series(chain)[:, None] - centres) / width) ** 2) / 2)
    )
    density = Trace(centres, kernels / (width * math.sqrt(2 * math.pi)))
    logs = np.log(np.maximum(kernels, _FAINTEST * kernels[0].max()))
    body = np.flatnonzero(kernels[0] > 0.1 * kernels[0].max())
    return Histogram(size.size, density, estimate_of(_dips(logs[:, body[0] : body[-1] + 1])))


def _dips(logs: Array) -> Array:
    """For each draw, at the place where the estimate lies deepest below its concave hull."""
    if logs.shape[1] < 3:
        return np.zeros(len(logs))
    slopes = isotonic_regression(np.diff(logs[0]), increasing=False)
    depths = logs[0, 0] + np.cumsum([0, *slopes.x]) - logs[0]
    deepest = int(np.argmax(depths[:-1]))
    block = np.searchsorted(slopes.blocks, deepest, side="right")
    left, right = slopes.blocks[block - 1], slopes.blocks[block]
    share = (deepest - left) / (right - left)
    return (1 - share) * logs[:, left] + share * logs[:, right] - logs[:, deepest]
