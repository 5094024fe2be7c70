"""One point of a CDT study."""

from __future__ import annotations

import math
import re
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

STARTING_N41_PER_SLICE = {"torus": 324, "sphere": 10}
MOST_SLICES = 1024
LARGEST_VOLUME = 4_000_000
"""With `MOST_SLICES`, what a vertex's 32 bits can tell apart."""
LARGEST_COUPLING = 50
MOST_SIMPLICES = 20_000_000
"""Beyond it, vertices could outnumber the bits that name them."""
EXTRAS = ("orders", "covariance", "contrasts", "hausdorff", "spectral")
"""What `extras` may ask for, in the order of the columns."""


class CdtParameters(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    topology: Literal["torus", "sphere"] = "torus"
    slices: int = Field(default=4, ge=3, le=MOST_SLICES)
    volume: int = Field(ge=100, le=LARGEST_VOLUME)
    """The target N41."""
    kappa0: float = Field(ge=-LARGEST_COUPLING, le=LARGEST_COUPLING)
    delta: float = Field(ge=-LARGEST_COUPLING, le=LARGEST_COUPLING)
    kappa4: float | None = Field(default=None, ge=-LARGEST_COUPLING, le=LARGEST_COUPLING)
    epsilon: float | None = Field(default=None, gt=0, le=0.05)
    """Any more would forbid the 2-8 move, which changes N41 by 6."""
    # A plain default of None would tell the readers of an export that these two were tuned.
    mix: str | None = Field(default_factory=lambda: None)
    """Weights of the 2-4, 3-3, 2-8 and 4-6 moves with their inverses, such as "1:1:0.5:1"."""
    extras: str | None = Field(default_factory=lambda: None)
    """Observables beyond the paper's: some of `EXTRAS`, such as "orders, spectral", or "all"."""

    @field_validator("extras")
    @classmethod
    def _spell_extras(cls, extras: str | None) -> str | None:
        """It is part of a run's identity, so one request has one spelling."""
        return "+".join(parse_extras(extras)) or None

    @field_validator("mix")
    @classmethod
    def _check_mix(cls, mix: str | None) -> str | None:
        if mix is not None:
            parse_mix(mix)
        return mix

    @property
    def starting_n41(self) -> int:
        return STARTING_N41_PER_SLICE[self.topology] * self.slices

    @property
    def most_simplices(self) -> int:
        """Any more, and the volume has run away."""
        return min(10 * self.volume + 10_000, MOST_SIMPLICES)

    @model_validator(mode="after")
    def _check_volume(self) -> Self:
        start = self.starting_n41
        # The sphere starts at its smallest size, which can never be a mean.
        least = start + 2 * self.slices if self.topology == "sphere" else start
        if self.volume < least:
            raise ValueError(
                f"volume = {self.volume} is too small: a {self.topology} with {self.slices} "
                f"slices needs at least {least}"
            )
        weakest = 32 / self.volume**2  # N41 then spreads by an eighth of the volume
        if self.epsilon is not None and self.epsilon < weakest:
            raise ValueError(
                f"epsilon = {self.epsilon:g} cannot hold the volume {self.volume}: "
                f"it must be at least {weakest:.3g}"
            )
        return self


def parse_extras(text: str | None) -> list[str]:
    words = re.findall(r"[^\s,+]+", (text or "").lower())
    if unknown := [word for word in words if word not in (*EXTRAS, "all")]:
        raise ValueError(
            f'cannot measure {unknown[0]!r}; list some of {", ".join(EXTRAS)}, or give "all"'
        )
    return [name for name in EXTRAS if name in words or "all" in words]


def parse_mix(text: str) -> list[float]:
    try:
        weights = [float(part) for part in text.split(":")]
    except ValueError:
        weights = []
    if len(weights) != 4 or not all(0 < weight < math.inf for weight in weights):
        raise ValueError(
            'expected four positive weights, such as "1:1:0.5:1", for the moves 2-4, 3-3, 2-8, 4-6'
        )
    return weights
