"""Whether the sign of a quantity is spontaneous, as that of a magnetisation is."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from phaseline.stats.arrays import Array
from phaseline.stats.autocorrelation import error_of_mean, integrated_time, separation
from phaseline.stats.convergence import MIN_SAMPLES

_SIGMAS = 5.0
_RARE_SHARE = 0.02
_MANY_FLIPS = 50
_DIP = 0.7


def is_spontaneous(couplings: Sequence[float], chains: Sequence[Array]) -> bool | None:
    """From runs at one size, in the order of their couplings. None where they cannot tell."""
    kept = [index for index, chain in enumerate(chains) if len(chain) >= MIN_SAMPLES]
    couplings = [couplings[index] for index in kept]
    chains = [chains[index][len(chains[index]) // 4 :] for index in kept]
    if len(set(couplings)) < 2:
        return None
    signs = np.array([sign_of(chain) for chain in chains])
    if any(sign and _flips_often(chain) for sign, chain in zip(signs, chains, strict=True)):
        return False
    sizes = np.array([np.abs(chain).mean() for chain in chains])
    rims = np.minimum(np.maximum.accumulate(sizes), np.maximum.accumulate(sizes[::-1])[::-1])
    # What passes through zero is small on the way, and large on both sides.
    if (sizes < _DIP * rims).any():
        return False
    at = np.unique(couplings, return_inverse=True)[1]
    steps = np.diff(np.bincount(at, signs) / np.bincount(at))
    is_ordered = (steps >= 0).all() or (steps <= 0).all()
    if signs[0] * signs[-1] < 0 and (is_ordered or couplings[0] < 0 < couplings[-1]):
        return None
    if signs.min() < 0 < signs.max():
        return True
    # With one sign or none, the evidence is fluctuations about zero that grow along the scan.
    free = sorted((np.abs(chains[index]) for index in np.flatnonzero(signs == 0)), key=np.mean)
    return True if len(free) > 1 and separation(free[0], free[-1]) > _SIGMAS else None


def sign_of(chain: Array) -> int:
    """That of the mean; 0 where the mean is compatible with zero."""
    return int(np.sign(chain.mean())) if abs(chain.mean()) > _SIGMAS * error_of_mean(chain) else 0


def _flips_often(chain: Array) -> bool:
    positive = chain > 0
    is_mixed = min(positive.mean(), (chain < 0).mean()) > _RARE_SHARE
    return bool(is_mixed and len(chain) > 2 * _MANY_FLIPS * integrated_time(positive))
