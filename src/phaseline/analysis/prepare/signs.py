"""Whether the sign of an observable is spontaneous, as that of a magnetisation at zero field is.

Under a symmetry x -> -x, a run either averages to zero or stays in one of two mirror images, so
|x| is the order parameter (Binder, Z. Phys. B 43 (1981) 119). Runs and pairs of neighbouring runs
vote on that. None has a veto, since any run may be stuck in a state such as stripes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from phaseline.analysis.prepare import axes
from phaseline.analysis.prepare.neighbours import neighbours
from phaseline.analysis.prepare.observables import column
from phaseline.scan import Run, Scan
from phaseline.stats.arrays import Array, Indices
from phaseline.stats.autocorrelation import error_of_mean, integrated_time, separation
from phaseline.stats.convergence import MIN_SAMPLES

_SIGMAS = 5.0
_RARE_SHARE = 0.02
_MANY_FLIPS = 50
_ALIKE = 0.7
"""The least ratio of two magnitudes that count as equal."""
_TWO_PEAKS = 0.8
"""<|x|>^2 / <x^2> is 2/pi for a Gaussian about zero, and 1 for two narrow peaks."""
_CLUSTER_SIGMAS = 3.0


def is_spontaneous(scan: Scan, couplings: Sequence[str], name: str) -> bool:
    """Whether more parts of the scan say so than deny it. The sizes of a part pool their votes."""
    votes = [
        sum(
            _votes(runs, couplings, name)
            for runs in axes.sizes_of(part, scan.physics.size).values()
        )
        for part in axes.parts_of(scan, couplings).values()
    ]
    return bool(np.sign(votes).sum() > 0)


def _votes(runs: Sequence[Run], couplings: Sequence[str], name: str) -> float:
    """Those for a symmetry less those against it, at one size."""
    runs = [run for run in runs if len(run.samples) >= MIN_SAMPLES]
    groups = axes.group_by(runs, couplings)
    if len(groups) < 2:
        return 0
    places = np.array([place for place, replicas in groups.items() for _ in replicas], float)
    series = (column(run, name) for replicas in groups.values() for run in replicas)
    chains = [each[len(each) // 4 :] for each in series]
    scores = np.array([_score(chain) for chain in chains])
    signs = np.where(np.abs(scores) > _SIGMAS, np.sign(scores), 0).astype(np.intp)
    magnitudes = np.array([np.abs(chain).mean() for chain in chains])
    pairs = _neighbouring_runs(places)
    # A run that is stuck between the two signs may hide their order, so look without those too.
    is_clear = magnitudes > np.quantile(magnitudes, 0.75) / 2
    is_clear[pairs[~signs[pairs].any(axis=1)]] = True  # A disordered phase stays.
    if any(_is_set_by_couplings(places[kept], signs[kept]) for kept in (np.s_[:], is_clear)):
        return -1
    # Means that are each compatible with zero may still lean one way together.
    weak = scores[signs == 0]
    leans = bool(abs(weak.sum()) > _SIGMAS * math.sqrt(len(weak)))
    of_pairs = _votes_of_pairs(pairs, np.sign(scores), signs, magnitudes)
    return _votes_of_runs(chains, signs) + of_pairs - leans


def _votes_of_runs(chains: Sequence[Array], signs: Indices) -> int:
    """For: two peaks about zero, and fluctuations about zero that grow along the scan.

    Against: a mean that is not zero, though the chain passes freely between the signs.
    """
    centred = [chain for chain, sign in zip(chains, signs, strict=True) if not sign]
    magnitudes = sorted(map(np.abs, centred), key=np.mean)
    grows = len(centred) > 1 and separation(magnitudes[0], magnitudes[-1]) > _SIGMAS
    biased = sum(_flips_often(chain) for chain, sign in zip(chains, signs, strict=True) if sign)
    return grows + sum(map(_has_two_peaks, centred)) - biased


def _votes_of_pairs(pairs: Indices, sides: Array, signs: Indices, magnitudes: Array) -> float:
    """Of neighbours with opposite means. Against: both fall towards zero.

    For: mirror images, and half a vote for any other pair. The first is free, since a transition
    may reverse a sign that is not spontaneous. `sides` are the signs of the means, however weak.
    """
    run, other = np.vstack([pairs, pairs[:, ::-1]]).T
    is_lower = (signs[other] == sides[run]) & (magnitudes[run] < _ALIKE * magnitudes[other])
    is_falling = np.isin(pairs, run[is_lower])
    are_alike = magnitudes[pairs].min(axis=1) > _ALIKE * magnitudes[pairs].max(axis=1)
    passes = (sides[pairs].prod(axis=1) < 0) & is_falling.all(axis=1)
    flips = (signs[pairs].prod(axis=1) < 0) & ~passes
    weights = np.where(are_alike & ~is_falling.any(axis=1), 1, 0.5)
    return float(max(weights[flips].sum() - 1, 0) - passes.sum())


def _neighbouring_runs(places: Array) -> Indices:
    """Each run with up to two at each neighbouring point, so that their number stays linear."""
    points, firsts, counts = np.unique(places, axis=0, return_index=True, return_counts=True)
    pairs = {
        (firsts[one] + rank % counts[one], firsts[other] + (rank + shift) % counts[other])
        for one, other in neighbours(points)
        for rank in range(max(counts[one], counts[other]))
        for shift in (0, 1)
    }
    return np.array(sorted(pairs), dtype=np.intp).reshape(-1, 2)


def _is_set_by_couplings(places: Array, signs: Indices) -> bool:
    """From the place and the sign of each run, in the order of the places."""
    if not signs.min(initial=0) < 0 < signs.max(initial=0):
        return False
    return (
        _is_monotonic(places, signs)
        or any(_follows_a_field(values, signs) for values in places.T)
        or _are_clustered(signs, _neighbouring_runs(places))
    )


def _is_monotonic(places: Array, signs: Indices) -> bool:
    """Whether the sign goes one way, from one end of the scan to the other."""
    points, point_of = np.unique(places, axis=0, return_inverse=True)
    means = np.bincount(point_of, signs) / np.bincount(point_of)
    one, other = neighbours(points).T
    if not (steps := means[other] - means[one]).any():
        return bool(signs.all())  # Two starts may stay apart all along a scan of the field.
    scaled = points / np.where(spans := np.ptp(points, axis=0), spans, 1)
    uphill = scaled @ (steps @ (scaled[other] - scaled[one]))
    lowest, highest = (signs[point_of == end] for end in (uphill.argmin(), uphill.argmax()))
    rises = (steps * (uphill[other] - uphill[one]) >= 0).all()
    return bool(rises and lowest.min() < 0 < highest.max())


def _follows_a_field(couplings: Array, signs: Indices) -> bool:
    """Whether a coupling changes sign, and its outer quarters have mostly opposite signs."""
    low, high = np.quantile(couplings, [0.25, 0.75])
    product = signs[couplings <= low].mean() * signs[couplings >= high].mean()
    return bool(couplings.min() < 0 < couplings.max() and product < -0.25)


def _are_clustered(signs: Indices, pairs: Indices) -> bool:
    """Whether neighbours are opposed under half as often as random signs are, and significantly.

    This is the join-count test (Moran, J. R. Stat. Soc. B 10 (1948) 243), with a binomial error.
    """
    products = signs[pairs].prod(axis=1)
    joins, chance = np.count_nonzero(products), (1 - signs[signs != 0].mean() ** 2) / 2
    expected, error = joins * chance, math.sqrt(joins * chance * (1 - chance))
    return bool((products < 0).sum() < min(expected / 2, expected - _CLUSTER_SIGMAS * error))


def _score(chain: Array) -> float:
    """Its mean, in standard errors."""
    return float(chain.mean()) / max(error_of_mean(chain), 1e-300)


def _has_both_signs(chain: Array) -> bool:
    return bool(min((chain > 0).sum(), (chain < 0).sum()) > _RARE_SHARE * len(chain))


def _has_two_peaks(chain: Array) -> bool:
    return bool(np.abs(chain).mean() ** 2 > _TWO_PEAKS * np.mean(chain**2)) and _has_both_signs(
        chain
    )


def _flips_often(chain: Array) -> bool:
    return _has_both_signs(chain) and len(chain) > 2 * _MANY_FLIPS * integrated_time(chain > 0)
