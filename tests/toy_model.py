"""A cheap model for testing the runner: an autoregressive chain with a known memory."""

import math
import time
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from phaseline.errors import RunError
from phaseline.scan import Physics

TUNING_SWEEPS = 20
MASK = 2**64 - 1


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    g: float
    """The mean of x steps from -3 to 3 around g = 0."""
    size: int = Field(default=8, ge=1)
    memory: float = Field(default=0.5, ge=0, le=1)
    """The correlation of x over one sweep. At 1 the chain is frozen."""
    start: float = 0.0
    shift: float | None = None
    label: str = "plain"
    pause: float = 0.0
    """Seconds for each sweep."""
    fails_above: float = 1e9
    """A run with a larger g fails at its 300th sweep."""


class ToyChain:
    def __init__(self, point, stream, numbers):
        self.point = point
        self.stream = int(stream)
        self.x, self.sweeps, self.shift, self.frozen = map(float, numbers)

    def uniform(self):
        self.stream = (self.stream * 6364136223846793005 + 1442695040888963407) & MASK
        return (self.stream >> 11) / 2**53

    def advance(self, sweeps):
        point = self.point
        mean = 3 * point.g / math.sqrt(point.g * point.g + 0.04)
        kick = math.sqrt(12 * (1 - point.memory * point.memory))
        if point.pause:
            time.sleep(point.pause * sweeps)
        for _ in range(sweeps):
            self.x += (1 - point.memory) * (mean - self.x) + kick * (self.uniform() - 0.5)
            self.sweeps += 1
            if not self.frozen and point.shift is None:
                self.shift += (self.x - self.shift) / self.sweeps
            if point.g > point.fails_above and self.sweeps >= 300:
                raise RunError("x ran away")

    def sample(self, count, spacing):
        rows = np.empty((count, 3))
        for row in rows:
            self.advance(spacing)
            row[:] = self.x, self.x - self.shift, self.sweeps
        return rows

    def configuration(self):
        return np.full((self.point.size, self.point.size), self.sweeps % 251, dtype=np.uint8)

    def ready(self):
        return self.sweeps >= TUNING_SWEEPS

    def freeze(self):
        if self.point.label == "buggy":
            raise ZeroDivisionError
        self.frozen = 1.0
        return {"shift": self.shift} if self.point.shift is None else {}

    def state(self):
        numbers = np.array([self.x, self.sweeps, self.shift, self.frozen])
        return {"stream": np.array(self.stream, dtype=np.uint64), "numbers": numbers}


class Toy:
    parameters = Parameters
    sampler_version = 1

    def observables(self, point):
        return ["x", "y", "sweep"]

    def physics(self, point):
        return Physics(
            couplings=("g",),
            size="size",
            order_parameters={"order": "x"},
            features=("x",),
            histories=("x",),
            colours=None if point.label == "blind" else "251",
        )

    def start(self, point, seed, thermalisation):
        stream = seed.generate_state(1, np.uint64)[0]
        return ToyChain(point, stream, [point.start, 0, point.shift or 0, 0])

    def restore(self, point, state):
        return ToyChain(point, state["stream"], state["numbers"])


def write_study(
    folder: Path, parameters="g = [-1, 1]", sampling="samples = 50", head="seed = 1", analysis=""
) -> Path:
    path = folder / "study.toml"
    path.write_text(
        f'model = "toy_model:Toy"\n{head}\n[parameters]\n{parameters}\n'
        f"[sampling]\n{sampling}\n[analysis]\n{analysis}\n"
    )
    return path
