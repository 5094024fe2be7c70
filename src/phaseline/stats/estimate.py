"""A value with its error."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float

    def __str__(self) -> str:
        """4.774(10): two digits of the error, in units of the value's last digit."""
        if self.error == 0:
            return f"{self.value:.10g}(0)"
        decimals = 1 - math.floor(math.log10(float(f"{self.error:.1e}")))
        value, error = round(self.value, decimals) + 0.0, round(self.error, decimals)
        shown = max(decimals, 0)
        digits = f"{error:.{shown}f}" if error >= 1 else f"{error * 10**decimals:.0f}"
        return f"{value:.{shown}f}({digits})"


def weighted_mean(estimates: Sequence[Estimate]) -> Estimate:
    """Its error is that of independent estimates."""
    total = sum(each.error**-2 for each in estimates)
    return Estimate(sum(each.value / each.error**2 for each in estimates) / total, total**-0.5)


def misfit(estimates: Sequence[Estimate]) -> float:
    """Chi squared about their weighted mean, for each degree of freedom."""
    mean = weighted_mean(estimates).value
    return sum(((each.value - mean) / each.error) ** 2 for each in estimates) / max(
        1, len(estimates) - 1
    )
