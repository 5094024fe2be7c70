"""A chain that never changes phase looks settled. The action and its neighbours can expose it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from phaseline.analysis.chains.defects import as_defect
from phaseline.analysis.chains.path import ActionPath
from phaseline.analysis.chains.points import with_chains
from phaseline.result.chains import CheckedRun, Point
from phaseline.stats.arrays import Array
from phaseline.stats.convergence import MIN_SAMPLES, Cause, Problem

_APART_SIGMAS = 4.5
_LEAST_SHARE = 0.2
_MOST_COST = 3.0
"""In the action: a state that costs more than this may well be too rare to be seen."""
_SHORTFALL = 0.1
_FEWEST_MISSED = 10
_SAMPLES = 400


def expose_metastable(points: Sequence[Point], path: ActionPath) -> list[Point] | None:
    """With a problem for each chain that misses a state it should visit. None if none does."""
    chains = [c for point in points for c in (point.counted if point.merged else point.chains)]
    coefficients = path.action.coefficients(path.parameters_of(chains))
    terms = [path.terms(chain) for chain in chains]
    # Of a chain that may be drifting, only the later half is evidence.
    late = np.array(
        [each[np.linspace(len(each) // 2, len(each) - 1, _SAMPLES, dtype=int)] for each in terms]
    )
    # A broken run is no witness: it is too short, or frozen, or where no stationary chain ever is.
    settled = np.vstack(
        [t for t, c in zip(terms, chains, strict=True) if not c.convergence.problem]
    )
    is_known = ((settled.min(axis=0) <= late) & (late <= settled.max(axis=0))).all(axis=2)
    is_alive = np.ptp(late, axis=1).any(axis=1) & [len(each) >= MIN_SAMPLES for each in terms]
    late[~(is_known & is_alive[:, None])] = np.nan
    # Two starts that settle and agree are better evidence than any neighbour.
    vouched = {id(chain) for point in points if point.starts_agree for chain in point.chains}
    exposed = {
        id(chain): CheckedRun(
            chain.run,
            replace(chain.convergence, problem=Problem(Cause.METASTABLE, chains[witness].run.name)),
        )
        for chain, own, here in zip(chains, terms, coefficients, strict=True)
        if chain.convergence.problem is None
        and id(chain) not in vouched
        and (witness := _witness(own, late, coefficients - here)) is not None
    }
    if coefficients.shape[1] == 1 and not path.conditions:
        exposed |= {
            id(chain): as_defect(chain)
            for chain in _against_convexity(chains, terms, coefficients[:, 0])
        }
    return with_chains(points, exposed) if exposed else None


def _against_convexity(
    chains: Sequence[CheckedRun], terms: Sequence[Array], factors: Array
) -> Iterator[CheckedRun]:
    """The mean of the action's term falls as its factor grows, since ln Z is convex. Of two chains
    that contradict this, the one that contradicts more of the others is stuck."""
    means, deviations = np.transpose([(each.mean(), each.std()) for each in terms])
    is_counted = np.array([chain.convergence.problem is None for chain in chains])
    rises = np.sign(factors[:, None] - factors) * (means[:, None] - means)
    clashes = (rises > 2 * (deviations[:, None] + deviations)) & is_counted & is_counted[:, None]
    while clashes.any():
        worst = int(clashes.sum(axis=1).argmax())
        clashes[worst] = clashes[:, worst] = False
        yield chains[worst]


def _witness(own: Array, others: Array, steps: Array) -> int | None:
    """Another chain that dwells far outside this one's states, at little cost in the action.

    `others` is (chains, samples, terms), and `steps` are their coefficients less this chain's.
    """
    centred = own - own.mean(axis=0)
    limits = _APART_SIGMAS * np.sqrt(np.vecdot(steps @ (centred.T @ centred) / len(own), steps))
    costs = np.abs(np.einsum("cst,ct->cs", others - own.mean(axis=0), steps))
    shares = np.mean((costs > limits[:, None]) & (costs < _MOST_COST), axis=1)
    for other in np.flatnonzero((shares > _LEAST_SHARE) & (limits > 0)).tolist():
        expected = np.mean(np.where(costs[other] > limits[other], np.exp(-costs[other]), 0))
        seen = np.mean(np.abs(centred @ steps[other]) > limits[other])
        if seen < _SHORTFALL * expected and expected * len(own) > _FEWEST_MISSED:
            return other
    return None
