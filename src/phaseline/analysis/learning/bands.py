"""Reweighted means and susceptibilities of scores and order parameters, with their errors."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.action import Expression
from phaseline.analysis.measure.reweighter import OverlapRange, Reweighter
from phaseline.analysis.options import Options
from phaseline.analysis.prepare.observables import evaluate
from phaseline.detectors import load_detector
from phaseline.result import SizeResult
from phaseline.result.chains import CheckedRun, Point
from phaseline.result.learning import Band, DetectorResult
from phaseline.stats.arrays import Array
from phaseline.stats.bootstrap import BootstrapCurve, estimate_of
from phaseline.stats.estimate import Estimate
from phaseline.stats.location import Curve
from phaseline.stats.peaks import find_peaks, first_fall

Measured = Sequence[Sequence[NDArray[Any]]]
"""For each point, as `Point.measure` gives a quantity. Columns are symmetry copies."""


def with_bands(
    size: SizeResult,
    reweighter: Reweighter,
    order_parameters: Mapping[str, Expression],
    options: Options,
) -> SizeResult:
    """`single` reweights from the point nearest the median crossing alone, as the paper does."""
    if size.reweighting.status != "ok":
        return size
    if options.reweighting == "single":
        middle = float(np.median(reweighter.couplings))
        reweighter = reweighter.single_histogram(
            size.median_crossing.value if size.median_crossing else middle
        )
    scored = {name: found for name, found in size.detectors.items() if found.scores}
    measured = [found.scores for found in scored.values()] + [
        [point.measure(partial(evaluate, expression=each)) for point in size.points]
        for each in order_parameters.values()
    ]
    levels = [load_detector(options.learners()[name]).transition_score for name in scored] + [
        None
    ] * len(order_parameters)
    bands = iter(_reweight(reweighter, size.points, measured, levels))
    detectors = {name: _with_training_error(found, next(bands)) for name, found in scored.items()}
    signals = {
        name: replace(size.order_parameters[name], bands=next(bands)) for name in order_parameters
    }
    return replace(
        size,
        detectors={**size.detectors, **detectors},
        order_parameters={**size.order_parameters, **signals},
    )


def _with_training_error(found: DetectorResult, bands: Sequence[Band]) -> DetectorResult:
    def widened(each: Estimate | None) -> Estimate | None:
        return each and Estimate(each.value, math.hypot(each.error, found.training_error or 0))

    wider = [
        replace(band, crossing=widened(band.crossing), peak=widened(band.peak)) for band in bands
    ]
    return replace(found, response=found.response and replace(found.response, bands=wider))


def _reweight(
    reweighter: Reweighter,
    points: Sequence[Point],
    measured: Sequence[Measured],
    levels: Sequence[float | None],
) -> list[list[Band]]:
    """For each quantity in `measured`. All share one pass over the weights."""
    places = {
        id(chain.run): (index, replica)
        for index, point in enumerate(points)
        for replica, chain in enumerate(point.counted)
    }
    centres = [float(each[0][0].mean()) for each in measured]

    def powers(chain: CheckedRun) -> Array:
        index, replica = places[id(chain.run)]
        series = [
            each[index][replica] - np.float64(centre)
            for each, centre in zip(measured, centres, strict=True)
        ]
        return np.column_stack(
            [
                (values**power).reshape(len(values), -1).mean(axis=1)
                for values in series
                for power in (1, 2)
            ]
        )

    bands: list[list[Band]] = [[] for _ in measured]
    for piece in reweighter.pieces:
        if measured and isinstance(piece, OverlapRange) and len(piece.couplings) > 2:
            means = piece.means(powers)
            for index, (centre, level) in enumerate(zip(centres, levels, strict=True)):
                first, second = means[..., 2 * index], means[..., 2 * index + 1]
                curves = (
                    BootstrapCurve(piece.couplings, first + centre),
                    BootstrapCurve(piece.couplings, second - first**2),
                )
                bands[index].append(_band(curves[0], curves[1], piece.effective_samples, level))
    return bands


def _band(
    mean: BootstrapCurve, variance: BootstrapCurve, effective_samples: Array, level: float | None
) -> Band:
    crossings = None if level is None else first_fall(mean.couplings, mean.resamples - level)
    top = max(find_peaks(variance), key=lambda peak: variance.values[peak.node], default=None)
    return Band(
        Curve(mean.couplings, mean.values, mean.errors),
        Curve(variance.couplings, variance.values, variance.errors),
        effective_samples,
        None if crossings is None or np.isnan(crossings).any() else estimate_of(crossings),
        Estimate(float(top.pseudocritical.values[1]), float(top.pseudocritical.errors[1]))
        if top
        else None,
    )
