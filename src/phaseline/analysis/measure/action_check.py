"""Whether an action explains the data, and between which points it may reweight."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

from phaseline.analysis.chains.path import ActionPath
from phaseline.result.chains import CheckedRun, Point, Reweighting
from phaseline.result.notes import Obstacle, note
from phaseline.stats.estimate import Estimate, weighted_mean
from phaseline.stats.overlap import Overlap, compare

WRONG_ACTION_SIGMAS = 4.5
_ACTION_TOLERANCE = 0.02
"""Rounded couplings and slightly unstationary chains move the slope by about this much."""


def check_action(points: Sequence[Point], path: ActionPath) -> Reweighting:
    if not path.action.whitening.size:
        return Reweighting(note(Obstacle.CONSTANT_ACTION))
    measured = measure_factors(points, path)
    if not measured:
        return Reweighting(note(Obstacle.NO_OVERLAP))
    factor = weighted_mean(list(measured.values()))
    if is_wrong(factor) and any(point.is_pooled for point in points):
        return Reweighting(note(Obstacle.POOLED))
    if is_wrong(factor):
        return Reweighting(note(Obstacle.WRONG_ACTION, factor=factor), factor)
    pairs = pairwise(point.coupling for point in points)
    gaps = [pair for pair in pairs if pair not in measured or is_wrong(measured[pair])]
    return Reweighting(None, factor, gaps)


def measure_factors(
    points: Sequence[Point], path: ActionPath
) -> dict[tuple[float, float], Estimate]:
    """The measured action over the declared one, for each pair of neighbours that overlap."""
    return {pair: overlap.factor for pair, (overlap, _) in overlaps(points, path).items()}


def overlaps(
    points: Sequence[Point], path: ActionPath
) -> Mapping[tuple[float, float], tuple[Overlap, Sequence[CheckedRun]]]:
    """Of the longest chains at neighbouring points, with those chains."""
    longest = [max(point.counted, key=lambda chain: len(chain.run.samples)) for point in points]
    coefficients, found = path.action.coefficients(path.parameters_of(longest)), {}
    for index, chains in enumerate(pairwise(longest)):
        step = coefficients[index + 1] - coefficients[index]
        first, second = (path.terms(chain) @ step for chain in chains)
        overlap = compare(first, second, max(chain.convergence.tau for chain in chains))
        if overlap and overlap.factor.error > 0:
            found[points[index].coupling, points[index + 1].coupling] = overlap, chains
    return found


def is_wrong(factor: Estimate) -> bool:
    return abs(factor.value - 1) > WRONG_ACTION_SIGMAS * factor.error + _ACTION_TOLERANCE
