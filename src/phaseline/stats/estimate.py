"""A value with its error."""

from __future__ import annotations

import math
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
