"""Binder cumulants, U = 1 - <x^4> / (3 <x^2>^2), and where those of two sizes cross.

Binder, Z. Phys. B 43, 119 (1981).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phaseline.stats.arrays import Array
from phaseline.stats.bootstrap import BootstrapCurve, Resamples, bootstrap_error
from phaseline.stats.peaks import PseudoCritical, first_fall

ORDERED = 2 / 3
"""The cumulant of a quantity that does not fluctuate."""
CROSSING_SIGMAS = 4.0
_VANISHING = 0.62
"""A cumulant that ends above this is of a quantity that does not vanish in the disordered phase,
such as the energy. Such ones cross away from the transition."""
_LEVELS = np.array([0.4, 0.0, -0.8])
"""Above the crossing, in units of its distance from `ORDERED`."""


@dataclass(frozen=True)
class BinderCrossing:
    ordered: float
    disordered: float
    """Couplings at which the larger size is clearly above, and clearly below."""
    coupling: float
    level: float


def cumulant(squares: Resamples, fourth_powers: Resamples) -> Resamples:
    with np.errstate(all="ignore"):
        return np.nan_to_num(1 - fourth_powers / (3 * squares**2))


def crossings(
    small: BootstrapCurve, large: BootstrapCurve, large_squares: BootstrapCurve
) -> list[BinderCrossing]:
    """The significant ones. Order must lie on the side where the larger size is higher."""
    couplings = np.union1d(small.couplings, large.couplings)
    couplings = couplings[~np.isnan(small.at(couplings)[0] + large.at(couplings)[0])]
    if len(couplings) < 2:
        return []
    lower, upper = small.at(couplings), large.at(couplings)
    doubt = np.hypot(_interpolation_doubt(small, couplings), _interpolation_doubt(large, couplings))
    sigmas = (upper[0] - lower[0]) / np.sqrt(
        bootstrap_error(upper) ** 2 + bootstrap_error(lower) ** 2 + doubt**2 + 1e-12
    )
    clear = np.flatnonzero(np.abs(sigmas) > CROSSING_SIGMAS)
    squares, found = large_squares.at(couplings)[0], []
    for turn in np.flatnonzero(np.diff(np.sign(sigmas[clear]))):
        between = np.arange(clear[turn], clear[turn + 1] + 1)[:: int(np.sign(sigmas[clear[turn]]))]
        vanishes = large.values[-1 if between[-1] > between[0] else 0] < _VANISHING
        if vanishes and squares[between[0]] > squares[between[-1]]:
            coupling = first_fall(couplings[between], (upper - lower)[:1, between])
            ends = couplings[between[[0, -1]]]
            found.append(BinderCrossing(ends[0], ends[1], coupling[0], small.at(coupling)[0, 0]))
    return found


def pseudocritical_about(
    crossing: BinderCrossing, curves: Sequence[BootstrapCurve]
) -> list[PseudoCritical]:
    """Where each size passes the same three levels, which the two largest reach."""
    way = 1 if crossing.disordered > crossing.ordered else -1
    offsets = _LEVELS * (ORDERED - crossing.level)
    for curve in curves[-2:]:
        on_ordered_side = way * (curve.couplings - crossing.coupling) < 0
        reach = [
            curve.values[on_ordered_side].max(initial=crossing.level),
            curve.values[~on_ordered_side].min(initial=crossing.level),
        ]
        offsets = offsets.clip(0.7 * (reach[1] - crossing.level), 0.7 * (reach[0] - crossing.level))
    return [_pseudocritical(curve, crossing, crossing.level + offsets, way) for curve in curves]


def _pseudocritical(
    curve: BootstrapCurve, crossing: BinderCrossing, levels: Array, way: int
) -> PseudoCritical:
    couplings, resamples = curve.fine.couplings[::way], curve.fine.resamples[:, ::way]
    # Start from the nearest coupling on the ordered side that is clear of the highest level.
    before = way * (couplings - crossing.coupling) < 0
    clear = np.flatnonzero(before & (resamples[0] - 4 * bootstrap_error(resamples) > levels[0]))
    start = clear[-1] if len(clear) else 0
    passes = [
        first_fall(couplings[start:], resamples[:, start:] - level) for level in levels[::way]
    ]
    # As measured by thinning reweighted Potts cumulants to coarse grids.
    return PseudoCritical.on(curve, np.column_stack(passes), lambda coarseness: 0.02 * coarseness)


def _interpolation_doubt(curve: BootstrapCurve, couplings: Array) -> Array:
    return curve.at(couplings)[0] - np.interp(couplings, curve.couplings, curve.values)
