"""One point of a Potts study."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MOST_SITES = 512**3


class PottsParameters(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    q: int = Field(ge=2, le=255)
    L: int = Field(ge=2)
    T: float = Field(gt=0)
    dimension: int = Field(default=2, ge=1, le=3)
    algorithm: Literal["swendsen-wang", "wolff", "metropolis"] = "swendsen-wang"
    start: Literal["both", "ordered", "random"] = "both"

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.L**self.dimension > MOST_SITES:
            raise ValueError(f"L = {self.L} is too large: a lattice has at most {MOST_SITES} sites")
        return self
