"""What neighbouring runs and replicas show of each other: the true errors, and which observables
may be reweighted.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from phaseline.analysis.measure.action_check import overlaps
from phaseline.analysis.measure.reweighter import Reweighter
from phaseline.analysis.prepare.observables import Observable
from phaseline.result.chains import CheckedRun, Point
from phaseline.stats.arrays import Array
from phaseline.stats.autocorrelation import error_of_mean
from phaseline.stats.estimate import weighted_mean
from phaseline.stats.overlap import Overlap
from phaseline.stats.scatter import is_systematic, roughness_factor, scale_factor, third_differences

_FEWEST_PAIRS = 4
_MOST_REPLICAS = 64
_SHARE_OF_PAIRS = 2 / 3
"""Of their number, in degrees of freedom: two pairs share the chain between them."""
_LARGEST_NOISE = 1.3
"""In the logarithm of a variance."""
_OUTLYING = 3.0
"""An observable that scatters this many times as much as all others has a slow mode of its own."""


@dataclass(frozen=True)
class Residuals:
    """At one size, in errors. An observable has those of its mean, and those of its variance."""

    of_action: Array
    of_overlaps: Mapping[str, Sequence[Array]]
    """Between neighbours that the action joins, in the order of the couplings."""
    of_replicas: Mapping[str, Sequence[Array]]
    of_curve: Mapping[str, Sequence[Mapping[float, float]]]
    """About a smooth curve, by their coupling. Only where few neighbours are joined."""

    @classmethod
    def of(cls, reweighter: Reweighter, observables: Mapping[str, Observable]) -> Residuals:
        points = reweighter.points
        pairs = list(overlaps(points, reweighter.path).values()) if reweighter.path else []
        factors = [overlap.factor for overlap, _ in pairs]
        mean = weighted_mean(factors).value if factors else 1
        is_joined = len(pairs) >= max(_FEWEST_PAIRS, len(points) / 2)
        return cls(
            np.array([(each.value - mean) / each.error for each in factors]),
            {name: _in_overlaps(pairs, each) for name, each in observables.items()},
            {name: _between_replicas(points, each) for name, each in observables.items()},
            {
                name: [] if is_joined else _about_curve(points, each)
                for name, each in observables.items()
            },
        )

    def scale(self, name: str, sizes: Collection[Residuals]) -> float:
        """The factor by which an observable's errors are too small."""
        factors = [scale_factor(each, _SHARE_OF_PAIRS) for each in self.of_overlaps[name]]
        factors += map(scale_factor, self.of_replicas[name])
        # A sharp peak of the variance looks rough. With more sizes, a false one will not sharpen.
        for power, own in enumerate(self.of_curve[name][: 1 if len(sizes) > 1 else None]):
            others = (size.of_curve[name] for size in sizes if size is not self)
            # Structure, such as several steps, comes back at another size. Noise does not.
            if not any(_are_alike(own, each[power]) for each in others if each[power:]):
                factors.append(roughness_factor(np.array(list(own.values()))))
        return max(factors)


def explicit_observables(sizes: Collection[Residuals], names: Iterable[str]) -> list[str]:
    """Those that depend on the coupling itself, as an acceptance rate does."""
    return [
        name
        for name in names
        if any(is_systematic(each) for size in sizes for each in size.of_overlaps[name])
    ]


def erratic_observables(sizes: Collection[Residuals], names: Sequence[str]) -> list[str]:
    """Those that scatter by themselves, as a frozen topological charge does.

    They may be left out only where the action is there to show a transition without them.
    """
    found = []
    for size in (size for size in sizes if len(size.of_action) >= _FEWEST_PAIRS):
        scales = {name: size.scale(name, sizes) for name in names}
        usual = max(min(scales.values(), default=1), scale_factor(size.of_action, _SHARE_OF_PAIRS))
        found += [name for name in names if scales[name] > _OUTLYING * usual]
    return list(dict.fromkeys(found))


def error_scale(size: Residuals, sizes: Collection[Residuals], names: Iterable[str]) -> float:
    """For all that is measured at one size, since a slow mode enters every observable."""
    own = scale_factor(size.of_action, _SHARE_OF_PAIRS)
    return max([own, *(size.scale(name, sizes) for name in names)])


def _in_overlaps(
    pairs: Sequence[tuple[Overlap, Sequence[CheckedRun]]], observable: Observable
) -> list[Array]:
    found: list[list[float | None]] = [[], []]
    for overlap, chains in pairs:
        first, second = (chain.measure(observable) for chain in chains)
        centre = (first.mean() + second.mean()) / 2
        for power, residuals in enumerate(found, start=1):
            residuals.append(
                overlap.residual((first - centre) ** power, (second - centre) ** power)
            )
    return [np.array([each for each in residuals if each is not None]) for residuals in found]


def _moments(chain: CheckedRun, observable: Observable) -> Array:
    """The mean and the logarithm of the variance, above their errors."""
    values = chain.retuned(chain.measure(observable))
    squares = (values - values.mean()) ** 2
    if values.std() <= 1e-9 * abs(values.mean()):
        return np.array([[values.mean(), 0], [0, np.inf]])
    errors = error_of_mean(values), error_of_mean(squares) / squares.mean()
    return np.array([[values.mean(), np.log(squares.mean())], errors])


def _between_replicas(points: Sequence[Point], observable: Observable) -> list[Array]:
    """Of each two in turn, so that all are independent."""
    residuals = []
    for point in (point for point in points if not point.is_pooled):
        chains = point.equilibrated[:_MOST_REPLICAS]
        for pair in zip(chains[::2], chains[1::2], strict=False):
            (one, errors), (other, other_errors) = (_moments(chain, observable) for chain in pair)
            if errors.all() and other_errors.all():
                residuals.append((one - other) / np.hypot(errors, other_errors))
    return list(np.transpose(residuals))


def _about_curve(points: Sequence[Point], observable: Observable) -> list[dict[float, float]]:
    if not points:
        return []
    chains = [np.array([_moments(c, observable) for c in point.counted]) for point in points]
    values = np.array([each[:, 0].mean(axis=0) for each in chains])
    errors = np.array([np.linalg.norm(each[:, 1], axis=0) / len(each) for each in chains])
    couplings = np.array([point.coupling for point in points])
    # A variance that changes severalfold from point to point has a sharp peak, and not noise.
    powers = 2 if np.abs(np.diff(values[:, 1])).max(initial=0) < _LARGEST_NOISE else 1
    differences = map(partial(third_differences, couplings), values.T[:powers], errors.T)
    return [dict(zip(couplings.tolist(), each.tolist(), strict=False)) for each in differences]


def _are_alike(one: Mapping[float, float], other: Mapping[float, float]) -> bool:
    first, second = np.reshape([(one[at], other[at]) for at in one if at in other], (-1, 2)).T
    return len(first) > 4 and bool(
        first @ second > 0.85 * np.linalg.norm(first) * np.linalg.norm(second)
    )
