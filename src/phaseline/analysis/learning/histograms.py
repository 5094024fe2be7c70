"""Histograms of the probability beside those of an observable, with a same-phase control."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Executor

import numpy as np

from phaseline.analysis.learning.features import separation
from phaseline.analysis.learning.linear import Linear
from phaseline.analysis.learning.protocol import learn, score
from phaseline.analysis.measure.dataset import Dataset
from phaseline.result.chains import Point
from phaseline.result.learning import Distribution, Histogram, Histograms, Training
from phaseline.scan import Run
from phaseline.stats.arrays import Array

_BINS = 30
_NEIGHBOURS = 2
"""On each side of the point nearest the crossing."""


def compare_histograms(
    data: Dataset, observables: Mapping[str, Callable[[Run], Array]], pool: Executor
) -> Histograms | None:
    """Beside the observable that separates the ends best. None without a point between them."""
    last = len(data.couplings) - 1
    if last < 2:
        return None
    whole = data.between(0, last)

    def ends_apart(name: str) -> float:
        low, high = (_values(whole.points[end], observables[name]) for end in (0, last))
        return float(separation(low[:, None, None], high[:, None, None])[0])

    name = max(observables, key=ends_apart)
    across = _train(whole, observables[name], pool)
    below = int(np.searchsorted(data.couplings, across.middle.coupling))
    side = max(below, last - below)
    # The outer half of the longer side, since the crossing may be well off the transition.
    steps = max(2, side // 2)
    first = 0 if below == side else last - steps
    if steps >= side:
        return Histograms(name, across, None)
    control = _train(whole.between(first, first + steps), observables[name], pool)
    return Histograms(name, across, control)


def _train(data: Dataset, observable: Callable[[Run], Array], pool: Executor) -> Training:
    scorer, accuracy = learn(Linear(), data, pool)
    scores = score(scorer, data.rows, pool)
    middle = 1 + int(np.argmin([abs(each.mean() - 0.5) for each in scores[1:-1]]))
    shown = range(max(0, middle - _NEIGHBOURS), min(len(scores), middle + _NEIGHBOURS + 1))
    around = {
        index: Distribution(
            data.points[index].coupling,
            float(scores[index].mean()),
            _histogram(scores[index], np.linspace(0, 1, _BINS + 1)),
            _histogram(values := _values(data.points[index], observable), _edges(values)),
        )
        for index in shown
    }
    ends = data.points[0].coupling, data.points[-1].coupling
    return Training(ends, accuracy, list(around.values()), around[middle])


def _values(point: Point, observable: Callable[[Run], Array]) -> Array:
    return np.concatenate(point.measure(observable))


def _edges(values: Array) -> Array:
    """Counts lie on a lattice, and bins that ignore it would show a comb of false peaks."""
    levels = np.unique(values)
    if len(levels) == 1:
        return levels[0] + np.array([-1e-3, 1e-3]) * (abs(levels[0]) or 1)
    span = levels[-1] - levels[0]
    step = max(np.diff(levels).min(), span * 1e-6)
    width = step * np.ceil(span / step / _BINS)
    return levels[0] - step / 2 + width * np.arange(np.ceil((span + step) / width) + 1)


def _histogram(values: Array, edges: Array) -> Histogram:
    return Histogram(edges, np.histogram(values, edges, density=True)[0])
