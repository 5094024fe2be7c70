"""An action found from the data. It resolves a peak that is narrower than the grid."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from phaseline.action import Expression
from phaseline.analysis.chains.path import ActionPath
from phaseline.analysis.measure.action_check import measure_factors
from phaseline.analysis.measure.reweighter import Reweighter, point_means
from phaseline.analysis.prepare.observables import column
from phaseline.result.chains import CheckedRun
from phaseline.stats.arrays import Array
from phaseline.stats.bootstrap import bootstrap_error
from phaseline.stats.estimate import misfit, weighted_mean

_MOST_FEATURES = 8
_FEWEST_PAIRS = 3
_MOST_MISFIT = 3.0
_FACTOR_PRECISION = 0.06
_WORST_SIGMAS, _TYPICAL_SIGMAS = 4.0, 1.2


def with_inferred_action(
    reweighter: Reweighter, coupling: str, features: Sequence[str]
) -> Reweighter:
    """Try each feature, times and over the coupling, with the factor that the histograms ask for.

    One is taken only if that factor is the same along the scan, and if reweighting with it gives
    back every point's own means and mean squares of all the features.
    """
    points = reweighter.points
    is_retuned = any(chain.retuning for point in points for chain in point.counted)
    if (
        reweighter.path
        or is_retuned
        or len(points) <= _FEWEST_PAIRS
        or len(features) > _MOST_FEATURES
    ):
        return reweighter
    for _, action in sorted(_candidates(reweighter, coupling, features), key=lambda each: each[0]):
        inferred = Reweighter.along(points, ActionPath(points, coupling, action, {}))
        # Before it is solved, since a copy would be solved again.
        gaps = inferred.reweighting.gaps
        inferred = replace(
            inferred, reweighting=replace(reweighter.reweighting, gaps=gaps, inferred=action.text)
        )
        if inferred.path and _reproduces(inferred, features):
            return inferred
    return reweighter


def _candidates(
    reweighter: Reweighter, coupling: str, features: Sequence[str]
) -> Iterator[tuple[float, Expression]]:
    """Each with how badly its factors disagree."""
    points = reweighter.points
    keeps_its_sign = points[0].coupling * points[-1].coupling > 0
    for name in features:
        for symbol, operation in [("*", np.multiply), ("/", np.divide)][: 1 + keeps_its_sign]:
            bare = Expression(f"{name}{symbol}{coupling}", (name, coupling, operation))
            factors = list(measure_factors(points, ActionPath(points, coupling, bare, {})).values())
            if len(factors) < _FEWEST_PAIRS or misfit(factors) > _MOST_MISFIT:
                continue
            factor = weighted_mean(factors)
            if factor.error < _FACTOR_PRECISION * abs(factor.value):
                steps = (*bare.steps, factor.value, np.multiply)
                yield misfit(factors), Expression(f"{factor.value:.3g}*{bare.text}", steps)


def _reproduces(reweighter: Reweighter, features: Sequence[str]) -> bool:
    powers = partial(_powers, features)
    reweighted, couplings, sigmas = reweighter.means(powers)[0], reweighter.couplings, []
    for point in reweighter.points:
        direct = point_means(point, map(powers, point.counted))
        difference = reweighted[np.abs(couplings - point.coupling).argmin()] - direct[0]
        sigmas.append(
            difference / np.maximum(bootstrap_error(direct), 1e-9 * np.abs(direct[0]) + 1e-300)
        )
    worst = np.abs(sigmas).max()
    return bool(worst < _WORST_SIGMAS and np.sqrt(np.mean(np.square(sigmas))) < _TYPICAL_SIGMAS)


def _powers(features: Sequence[str], chain: CheckedRun) -> Array:
    values = np.column_stack(
        [column(chain.run, name)[chain.convergence.burn_in :] for name in features]
    )
    return np.hstack([values, values**2])
