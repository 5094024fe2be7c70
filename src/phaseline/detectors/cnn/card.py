"""What travels with a network's weights: how they were made, and how well they do."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict, Field

from phaseline.detectors.cnn.ising import CRITICAL_TEMPERATURE
from phaseline.stats.estimate import Estimate

DEFAULT_STEPS = 16_000
SMALLEST_SIZE, LARGEST_SIZE = 8, 1024
"""Memory for training grows as the size squared."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Recipe(_Record):
    """All that decides a training's course."""

    size: int = Field(ge=SMALLEST_SIZE, le=LARGEST_SIZE)
    steps: int = Field(default=DEFAULT_STEPS, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**64)
    batch: int = 16
    learning_rate: float = 1e-3
    lowest_temperature: float = Field(default=0.5 * CRITICAL_TEMPERATURE, gt=0)
    highest_temperature: float = Field(default=1.5 * CRITICAL_TEMPERATURE, gt=0)


class CurvePoint(_Record):
    """The mean and standard deviation of the outputs on Ising images at one temperature."""

    temperature: float
    output: float
    spread: float
    energy_output: float
    energy_spread: float


class Validation(_Record):
    """Measured in float32 on unseen Ising images. `energy_` is the estimator from E alone."""

    images: int
    rms_error: float
    energy_rms_error: float
    error_ratio: Estimate
    critical_output: Estimate
    critical_energy_output: Estimate
    curve: list[CurvePoint]


class Effort(_Record):
    """What the training has used so far."""

    steps: int = Field(default=0, ge=0)
    cpu_seconds: float = 0.0
    arithmetic: str = ""
    versions: dict[str, str] = {}


class Card(_Record):
    recipe: Recipe
    training: Effort
    validation: Validation
