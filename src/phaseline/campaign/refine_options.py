"""The `[refine]` table of a study."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from phaseline.campaign.durations import parse_duration
from phaseline.errors import PhaselineError


class Refine(BaseModel):
    """When a self-refining scan ends: at `error`, or with `budget`, whichever comes first."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    error: float | None = Field(default=None, gt=0)
    """The error wanted for each transition, in units of the coupling."""
    budget: float | str | None = None
    """The CPU time of all the study's runs together: seconds, or a text such as "10m"."""

    @field_validator("budget", mode="before")
    @classmethod
    def _check_budget(cls, budget: object) -> object:
        if isinstance(budget, bool) or not isinstance(budget, int | float | str | None):
            raise ValueError(f'expected seconds, or a text such as "10m"; found {budget!r}')
        try:
            parse_duration(budget)
        except PhaselineError:
            raise ValueError(f"{budget!r} is not a duration such as 30s, 10m, 2h or 1d") from None
        return budget

    @model_validator(mode="after")
    def _require_a_goal(self) -> Refine:
        if self.error is None and self.budget is None:
            raise ValueError('give a target, such as error = 1e-4, or a budget, such as "10m"')
        return self

    @property
    def budget_seconds(self) -> float:
        """Infinite without a budget."""
        return parse_duration(self.budget)
