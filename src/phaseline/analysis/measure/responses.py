"""Means and variances at the simulated points, for the figures and tables of one size."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from phaseline.action import Expression
from phaseline.analysis.chains.points import mean_and_variance
from phaseline.analysis.prepare.observables import column, evaluate
from phaseline.result.chains import Point
from phaseline.result.learning import Response
from phaseline.scan import Run
from phaseline.stats.arrays import Array
from phaseline.stats.location import Curve, peak


def response_of(points: Sequence[Point], expression: Expression) -> Response:
    quantity = partial(evaluate, expression=expression)
    mean, susceptibility = mean_and_variance(points, [point.measure(quantity) for point in points])
    equilibrated = np.array([point.is_equilibrated for point in points])
    return Response(
        mean, susceptibility, peak(mean.select(equilibrated), susceptibility.select(equilibrated))
    )


def volume_profile(points: Sequence[Point], slices: Sequence[str]) -> list[Curve]:
    if not slices:
        return []
    measured = [point.measure(partial(_centred_profile, slices)) for point in points]
    return [
        mean_and_variance(points, [[chain[:, index] for chain in point] for point in measured])[0]
        for index in range(len(slices))
    ]


def _centred_profile(slices: Sequence[str], run: Run) -> Array:
    volumes = np.column_stack([column(run, name) for name in slices])
    shifted = volumes.argmax(axis=1)[:, None] + np.arange(len(slices)) - len(slices) // 2
    return np.take_along_axis(volumes, shifted % len(slices), axis=1)
