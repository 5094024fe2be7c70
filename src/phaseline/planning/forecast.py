"""How a finding's error would fall with more samples at each size, and how best to share them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from phaseline.planning.windows import leading_series
from phaseline.result.verdict import Finding, ScalingSeries
from phaseline.scan import Value
from phaseline.stats.fits import combine, extrapolate

BySize = Mapping[Value | None, float]

_MOST_GROWTH = 40.0
"""Of a size's samples in one round. Beyond it a forecast is poor."""
_LEAST_SHARE = 0.12
"""Of the variance. A size that adds little to the fit is still what checks its form."""
_PROBE, _ENDLESS = 4.0, 100.0
"""Factors on the samples, at which the extrapolation is repeated."""


@dataclass(frozen=True)
class Forecast:
    """With f times the samples at each size, the variance is a rest + the sum of share / f."""

    error: float
    shares: BySize
    floor: float
    """The error that these sizes leave, however many samples they get."""

    @classmethod
    def of(cls, finding: Finding) -> Forecast:
        error, signals = finding.position.error, leading_series(finding)
        best = signals[0]
        if best.extrapolation is None:
            # At one size the signals peak apart, and no samples bring them together.
            noise = min(combine([series.position for series in signals]).error, error)
            return cls(error, {best.sizes[-1]: noise**2}, math.sqrt(error**2 - noise**2))
        gains = np.array([1 - _ratio(best, {size: _PROBE}) ** 2 for size in best.sizes])
        gains = np.maximum(gains, _LEAST_SHARE * max(gains.sum(), _LEAST_SHARE))
        ratios = [_ratio(best, dict.fromkeys(best.sizes, each)) for each in (_PROBE, _ENDLESS)]
        noise = np.clip((1 - ratios[0] ** 2) / (1 - 1 / _PROBE), 0.25, 1) * error**2
        shares: BySize = dict(zip(best.sizes, (noise * gains / gains.sum()).tolist(), strict=True))
        return cls(error, shares, error * min(1, *ratios))

    def after(self, factors: BySize) -> float:
        gain = sum(share * (1 - 1 / factors.get(size, 1)) for size, share in self.shares.items())
        return math.sqrt(self.error**2 - gain)

    def allocate(self, costs: BySize, target: float, least: float, most: float) -> BySize:
        """The cheapest factors that reach `target`, with the total cost grown within the bounds.

        `costs` are those of the samples so far. The factors go as sqrt(share / cost), which is
        the optimal allocation of stratified sampling (Neyman, J. R. Stat. Soc. 97 (1934) 558).
        """
        sizes = [size for size in self.shares if costs.get(size)]
        spent = np.array([costs[size] for size in sizes])
        merits = np.sqrt([self.shares[size] for size in sizes] / spent)
        found: BySize = {}
        for scale in np.geomspace(1 / merits.max(), _MOST_GROWTH / merits.min(), 200):
            factors = np.clip(scale * merits, 1, _MOST_GROWTH)
            found, growth = dict(zip(sizes, factors.tolist(), strict=True)), factors @ spent
            is_enough = self.after(found) <= target and growth >= least * spent.sum()
            if is_enough or growth >= most * spent.sum():
                break
        return found


def _ratio(series: ScalingSeries, factors: BySize) -> float:
    """The error of a signal's extrapolation with more samples, over its present one."""
    assert series.effective_exponent and series.extrapolation
    scales = [factors.get(size, 1) for size in series.sizes]
    pseudocritical = [
        replace(
            each,
            noise=each.noise / scale,
            interpolation_errors=each.interpolation_errors / math.sqrt(scale),
        )
        for each, scale in zip(series.pseudocritical, scales, strict=True)
    ]
    fit = extrapolate(
        [size or 1 for size in series.sizes], pseudocritical, series.effective_exponent
    )
    return fit.coupling.error / series.extrapolation.coupling.error
