"""What was asked of a folder: its runs, their groups and their random streams."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from numpy.random import SeedSequence
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from phaseline.scan import Physics, Value

FORMAT = 2
"""Format 1 lacks ladders, parents and replicas, and is read as it is."""
FileName = Annotated[str, Field(pattern=r"^\w[\w.=+-]*$")]


class Sampling(BaseModel):
    """The `[sampling]` table of a study. What is None is chosen by each run."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    samples: int = Field(default=2000, ge=1)
    thermalisation: int | None = Field(default=None, ge=0)
    sweeps_per_sample: int | None = Field(default=None, ge=1)
    configurations: int | None = Field(default=None, ge=0)
    """How many of the samples keep their configuration, at least."""
    replicas: int = Field(default=1, ge=1, le=1000)
    """Independent runs at each point."""
    tempering: bool = False
    along: str | None = None
    """The coupling that ladders and warm starts follow."""


class Layout(BaseModel, frozen=True):
    """What the model said of a run's samples, so that reading them needs no model."""

    observables: list[str]
    physics: Physics


class RunPlan(BaseModel, frozen=True):
    name: FileName
    identity: str
    """A SHA-256 digest of all that decides the samples, but for their number."""
    parameters: dict[str, bool | Value]
    sampling: Sampling
    layout: int
    """An index into `Plan.layouts`."""
    configuration_stride: int | None = None
    """Every so many samples, one keeps its configuration. Extending the run does not change it."""
    start_arrays: FileName | None = None
    """The label of a user's arrays, if it starts from some. It is also its parameter `start`."""
    replica: int = 0

    def stream(self, seed: int) -> SeedSequence:
        return SeedSequence(seed, spawn_key=(int(self.identity, 16),))


class Group(BaseModel, frozen=True):
    """The runs that are scheduled and checkpointed together: one, or the rungs of a ladder."""

    name: FileName
    runs: list[RunPlan]
    parent: FileName | None = None
    """The group from whose thermalised configuration this one starts."""


class Plan(BaseModel, frozen=True):
    """All the groups of a folder, and the study that last asked for some."""

    format: int = FORMAT
    model: str
    seed: int
    study: str
    analysis: dict[str, Any]
    layouts: list[Layout]
    groups: list[Group]
    requested: list[str]
    """The names of the groups that `study` asks for."""


@dataclass(frozen=True)
class Point:
    """One point of the grid. Parameters that are to be tuned are left out."""

    parameters: dict[str, Value]
    layout: Layout
    samples: int | None = None
    """Where it differs from the study's."""


@dataclass(frozen=True)
class Request:
    """A checked study, as the store sees it."""

    model: str
    seed: int | None
    points: Sequence[Point]
    sampling: Sampling
    study: str
    analysis: dict[str, Any]
    starts: Mapping[str, Mapping[str, NDArray[Any]]] = field(default_factory=dict, compare=False)
    """A user's arrays, by the label that the points give as their `start`."""
    along: str | None = None
    """The coupling that ladders and warm starts follow."""
    refine: dict[str, Any] = field(default_factory=dict)
    """The checked `[refine]` table."""
