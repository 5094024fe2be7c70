"""What one round of a self-refining scan showed. It is stored, so it imports nothing heavy."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel

Action = Literal["locate", "search", "cross", "sample", "reached", "hopeless", "spent"]


class Reading(BaseModel, frozen=True):
    verdict: str
    value: float | None = None
    error: float | None = None
    """Of the least precise transition."""
    interval: tuple[float, float] | None = None
    """Where its runs jump, or show hysteresis."""
    work: float = 0
    """Sweeps times volume, so far."""
    action: Action
    """What the next round is for; or, if there is a `reason`, why there is none."""
    forecast: float | None = None
    """The error expected after the next round."""
    is_futile: bool = False
    """Whether the sizes seem to forbid the target."""
    reason: str | None = None
