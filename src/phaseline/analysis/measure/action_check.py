"""Whether an action explains the data, and between which points it may reweight."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from phaseline.analysis.chains.path import ActionPath
from phaseline.result.chains import Point, Reweighting
from phaseline.result.notes import Obstacle, note
from phaseline.stats.estimate import Estimate, weighted_mean
from phaseline.stats.overlap import slope_factor

WRONG_ACTION_SIGMAS = 4.5
_ACTION_TOLERANCE = 0.02
"""Rounded couplings and slightly unsettled chains move the slope by about this much."""


def check_action(points: Sequence[Point], path: ActionPath) -> Reweighting:
    if not path.action.whitening.size:
        return Reweighting(note(Obstacle.CONSTANT_ACTION))
    measured = measure_factors(points, path)
    if not measured:
        return Reweighting(note(Obstacle.NO_OVERLAP))
    factor = weighted_mean(list(measured.values()))
    if is_wrong(factor):
        return Reweighting(note(Obstacle.WRONG_ACTION, factor=factor), factor)
    pairs = pairwise(point.coupling for point in points)
    gaps = [pair for pair in pairs if pair not in measured or is_wrong(measured[pair])]
    return Reweighting(None, factor, gaps)


def measure_factors(
    points: Sequence[Point], path: ActionPath
) -> dict[tuple[float, float], Estimate]:
    """The measured action over the declared one, for each pair of neighbours that overlap."""
    factors = {
        (low.coupling, high.coupling): _factor(low, high, path) for low, high in pairwise(points)
    }
    return {pair: factor for pair, factor in factors.items() if factor and factor.error > 0}


def is_wrong(factor: Estimate) -> bool:
    return abs(factor.value - 1) > WRONG_ACTION_SIGMAS * factor.error + _ACTION_TOLERANCE


def _factor(low: Point, high: Point, path: ActionPath) -> Estimate | None:
    chains = [max(point.counted, key=lambda chain: len(chain.run.samples)) for point in (low, high)]
    first, second = path.action.coefficients(path.parameters_of(chains))
    rises = [path.terms(chain) @ (second - first) for chain in chains]
    return slope_factor(*rises, max(chain.convergence.tau for chain in chains))  # type: ignore[call-arg]
