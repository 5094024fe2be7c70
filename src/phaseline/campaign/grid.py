"""The values of a study's parameter: one, a list, or an evenly spaced range."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from phaseline.scan import Value

MAX_POINTS = 100_000
SIGNIFICANT_DIGITS = 12


class Range(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    first: float = Field(alias="from")
    to: float
    points: int = Field(ge=2, le=MAX_POINTS)

    def values(self) -> list[float]:
        # In exact arithmetic, so that a range through zero holds 0 and not 1e-17.
        first, last = Fraction(str(self.first)), Fraction(str(self.to))
        step = (last - first) / (self.points - 1)
        return [float(first + index * step) for index in range(self.points)]


def expand(given: Any) -> list[Value]:
    """Raises `ValueError` with the cause. A number is the same value however it was written."""
    if isinstance(given, dict):
        given = Range.model_validate(given).values()
    values = [_canonical(value) for value in (given if isinstance(given, list) else [given])]
    if not values:
        raise ValueError("the list is empty")
    seen: set[Value] = set()
    for value in values:
        if value in seen:
            raise ValueError(f"the value {value!r} is there twice")
        seen.add(value)
    return values


def _canonical(value: Any) -> Value:
    if isinstance(value, int | str):
        return value
    if not isinstance(value, float) or not math.isfinite(value):
        raise ValueError(f"expected a finite number or a text, found {value}")
    rounded = float(f"{value:.{SIGNIFICANT_DIGITS}g}")
    return int(rounded) if rounded.is_integer() and abs(rounded) < 2**53 else rounded
