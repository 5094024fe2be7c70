"""The values of a study's parameter: one, an evenly spaced range, or a list of either."""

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
    entries = given if isinstance(given, list) else [given]
    if not entries:
        raise ValueError("the list is empty")
    _refuse_repeats([_canonical(entry) for entry in entries if not isinstance(entry, dict)])
    # A fine range may lie inside a coarse one, and share points with it.
    return list(dict.fromkeys(value for entry in entries for value in _values(entry)))


def _values(entry: Any) -> list[Value]:
    if not isinstance(entry, dict):
        return [_canonical(entry)]
    values = [_canonical(value) for value in Range.model_validate(entry).values()]
    _refuse_repeats(values)
    return values


def _refuse_repeats(values: list[Value]) -> None:
    seen: set[Value] = set()
    for value in values:
        if value in seen:
            raise ValueError(f"the value {value!r} is there twice")
        seen.add(value)


def _canonical(value: Any) -> Value:
    if isinstance(value, int | str):
        return value
    if not isinstance(value, float) or not math.isfinite(value):
        raise ValueError(f"expected a finite number or a text, found {value}")
    rounded = float(f"{value:.{SIGNIFICANT_DIGITS}g}")
    return int(rounded) if rounded.is_integer() and abs(rounded) < 2**53 else rounded
