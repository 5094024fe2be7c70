"""What neighbouring runs and replicas show of each other: the true errors, and which observables
may be reweighted.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from phaseline.analysis.measure.action_check import overlaps
from phaseline.analysis.measure.reweighter import Reweighter
from phaseline.analysis.prepare.observables import Observable
from phaseline.result.chains import CheckedRun, Point
from phaseline.stats.arrays import Array
from phaseline.stats.autocorrelation import error_of_mean
from phaseline.stats.estimate import weighted_mean
from phaseline.stats.scatter import is_systematic, roughness_factor, scale_factor

_FEWEST_PAIRS = 4
_MOST_REPLICAS = 64
_SHARE_OF_PAIRS = 2 / 3
"""Of their number, in degrees of freedom: two pairs share the chain between them."""


@dataclass(frozen=True)
class Residuals:
    """Between neighbours that overlap, in errors and in the order of the couplings."""

    of_action: Array
    of_observables: Mapping[str, Sequence[Array]]
    """Of each one's mean, and of its variance."""

    @classmethod
    def of(cls, reweighter: Reweighter, observables: Mapping[str, Observable]) -> Residuals:
        pairs = overlaps(reweighter.points, reweighter.path).values() if reweighter.path else ()
        factors = [overlap.factor for overlap, _ in pairs]
        found: dict[str, tuple[list[float], list[float]]] = {name: ([], []) for name in observables}
        for overlap, chains in pairs:
            for name, observable in observables.items():
                first, second = (chain.measure(observable) for chain in chains)
                centre = (first.mean() + second.mean()) / 2
                for power, residuals in enumerate(found[name], start=1):
                    residual = overlap.residual(
                        (first - centre) ** power, (second - centre) ** power
                    )
                    residuals += [] if residual is None else [residual]
        mean = weighted_mean(factors).value if factors else 1
        return cls(
            np.array([(each.value - mean) / each.error for each in factors]),
            {name: [np.array(each) for each in both] for name, both in found.items()},
        )

    @property
    def explicit(self) -> list[str]:
        """The observables that depend on the coupling itself, as an acceptance rate does."""
        return [name for name, both in self.of_observables.items() if any(map(is_systematic, both))]


def error_scale(
    points: Sequence[Point],
    observables: Mapping[str, Observable],
    residuals: Residuals,
    explicit: Collection[str],
) -> float:
    """The factor by which the errors of the equilibrated points at one size are too small."""
    between = [residuals.of_action]
    between += [
        each
        for name, both in residuals.of_observables.items()
        if name not in explicit
        for each in both
    ]
    factors = [scale_factor(each, _SHARE_OF_PAIRS) for each in between]
    is_joined = len(residuals.of_action) >= max(_FEWEST_PAIRS, len(points) / 2)
    couplings = np.array([point.coupling for point in points])
    for observable in observables.values():
        factors.append(scale_factor(_between_replicas(points, observable)))
        if not is_joined and points:
            means = [_pooled_mean(point.counted, observable) for point in points]
            factors.append(roughness_factor(couplings, *np.transpose(means)))
    return max(factors)


def _mean(chain: CheckedRun, observable: Observable) -> tuple[float, float]:
    values = chain.retuned(chain.measure(observable))
    return values.mean(), error_of_mean(values)


def _pooled_mean(chains: Sequence[CheckedRun], observable: Observable) -> tuple[float, float]:
    means, errors = np.transpose([_mean(chain, observable) for chain in chains])
    return means.mean(), np.linalg.norm(errors) / len(chains)


def _between_replicas(points: Sequence[Point], observable: Observable) -> Array:
    """Of each two in turn, so that all are independent."""
    residuals = []
    for point in points:
        chains = () if point.is_pooled else point.equilibrated[:_MOST_REPLICAS]
        for pair in zip(chains[::2], chains[1::2], strict=False):
            (one, error), (other, other_error) = (_mean(chain, observable) for chain in pair)
            if min(error, other_error) > 1e-9 * abs(one):
                residuals.append((one - other) / np.hypot(error, other_error))
    return np.array(residuals)
