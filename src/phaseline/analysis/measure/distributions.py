"""The distributions of the observables at one size, from its samples."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from phaseline.analysis.measure.reweighter import Reweighter
from phaseline.analysis.prepare.observables import Observable
from phaseline.result.chains import CheckedRun
from phaseline.stats.arrays import Array
from phaseline.stats.autocorrelation import separation
from phaseline.stats.bootstrap import BootstrapCurve
from phaseline.stats.convergence import Series, reaches

_BINS = 33
_SMOOTHING = 0.15
"""In standard deviations: two narrow peaks stay apart, and a comb of integers does not."""
_PARTWAY = 0.35
"""Of a jump's height, from its middle. Further out, a chain may be in one phase."""


@dataclass(frozen=True)
class SampledDistributions:
    """Follows `curves.Distributions`."""

    reweighter: Reweighter
    observables: Mapping[str, Observable]
    explicit: Collection[str]
    """The observables that must not be reweighted."""

    def density(self, observable: str, coupling: float) -> BootstrapCurve:
        def series(chain: CheckedRun) -> Array:
            return self.observables[observable](chain.run)[chain.convergence.burn_in :]

        source = self.reweighter.plain if observable in self.explicit else self.reweighter
        mean_of = partial(source.means_near, coupling)
        mean, square = mean_of(lambda chain: series(chain)[:, None] ** [1, 2])[0]
        deviation = math.sqrt(max(square - mean**2, 1e-300))
        centres = mean + deviation * np.linspace(-2, 2, _BINS)
        nearest = min(self.reweighter.points, key=lambda point: abs(point.coupling - coupling))
        gaps = np.diff(np.unique(series(nearest.counted[0])))
        width = max(_SMOOTHING * deviation, float(np.median(gaps)) if len(gaps) > 1 else 0)
        kernels = mean_of(
            lambda chain: np.exp(-(((series(chain)[:, None] - centres) / width) ** 2) / 2)
        )
        return BootstrapCurve(centres, kernels / (width * math.sqrt(2 * math.pi)))

    def are_connected(self, couplings: Sequence[float]) -> bool:
        return bool(self.observables) and are_connected(
            [
                {name: np.concatenate(point.measure(f)) for name, f in self.observables.items()}
                for point in self.reweighter.points
                if point.coupling in couplings
            ]
        )


def are_connected(points: Sequence[Series]) -> bool:
    """Whether a chain passes between the first one's states and the last's, or lies partway."""
    first, *middles, last = points
    name = max(first, key=lambda name: separation(first[name], last[name]))
    ends = np.array([first[name].mean(), last[name].mean()])
    is_partway = any(abs(m[name].mean() - ends.mean()) < _PARTWAY * np.ptp(ends) for m in middles)
    return is_partway or reaches(first, last) or reaches(last, first)
