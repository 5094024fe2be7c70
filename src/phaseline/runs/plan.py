"""What was asked of a folder: its runs, their identities and their random streams."""

from __future__ import annotations

import hashlib
import json
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from numpy.random import SeedSequence
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from phaseline.errors import PhaselineError
from phaseline.scan import START, Physics, Value

FORMAT = 1
FileName = Annotated[str, Field(pattern=r"^\w[\w.=+-]*$")]


class Sampling(BaseModel):
    """The `[sampling]` table of a study. What is None is chosen by each run."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    samples: int = Field(default=2000, ge=1)
    thermalisation: int | None = Field(default=None, ge=0)
    sweeps_per_sample: int | None = Field(default=None, ge=1)
    configurations: int | None = Field(default=None, ge=0)
    """How many of the samples keep their configuration, at least."""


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

    def stream(self, seed: int) -> SeedSequence:
        return SeedSequence(seed, spawn_key=(int(self.identity, 16),))


class Group(BaseModel, frozen=True):
    """The runs that are scheduled and checkpointed together."""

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


def extend(plan: Plan | None, request: Request) -> Plan:
    """The plan that holds both what a folder has and what `request` asks for."""
    if plan is not None:
        _require_same_ensemble(plan, request)
    seed = plan.seed if plan else request.seed
    if seed is None:
        seed = secrets.randbits(48)
    layouts = list(plan.layouts) if plan else []
    groups = {group.runs[0].identity: group for group in plan.groups} if plan else {}
    requested = []
    for point in request.points:
        identity = _identity(request, seed, point)
        name = _name(point, identity)
        held = groups[identity].runs[0] if identity in groups else None
        if held:
            name = groups[identity].name
            if layouts[held.layout].observables != point.layout.observables:
                raise PhaselineError(f"the model no longer measures the observables of run {name}")
        if point.layout not in layouts:
            layouts.append(point.layout)
        start = str(point.parameters.get(START))
        run = RunPlan(
            name=name,
            identity=identity,
            parameters=point.parameters,
            sampling=request.sampling.model_copy(
                update={"samples": point.samples or request.sampling.samples}
            ),
            layout=layouts.index(point.layout),
            configuration_stride=_configuration_stride(request.sampling, held),
            start_arrays=start if start in request.starts else None,
        )
        groups[identity] = Group(name=name, runs=[run])
        requested.append(name)
    return Plan(
        model=request.model,
        seed=seed,
        study=request.study,
        analysis=request.analysis,
        layouts=layouts,
        groups=list(groups.values()),
        requested=requested,
    )


def _configuration_stride(asked: Sampling, held: RunPlan | None) -> int | None:
    wanted = min(asked.configurations or 0, asked.samples)
    if held is None:
        return asked.samples // wanted if wanted else None
    stride = held.configuration_stride
    kept = max(asked.samples, held.sampling.samples) // stride if stride else 0
    if kept < wanted:
        raise PhaselineError(
            f"its run {held.name} keeps {kept} configurations, and the study needs {wanted}"
        )
    return stride


def _require_same_ensemble(plan: Plan, request: Request) -> None:
    held = _ensemble(plan.model, plan.seed, plan.groups[0].runs[0].sampling)
    seed = plan.seed if request.seed is None else request.seed
    for key, asked in _ensemble(request.model, seed, request.sampling).items():
        if asked != held[key]:
            old, new = ("automatic" if value is None else value for value in (held[key], asked))
            raise PhaselineError(f"its runs have {key} = {old}, and the study asks for {new}")


def _ensemble(model: str, seed: int, sampling: Sampling) -> dict[str, Any]:
    return {
        "model": model,
        "seed": seed,
        "thermalisation": sampling.thermalisation,
        "sweeps_per_sample": sampling.sweeps_per_sample,
    }


def _identity(request: Request, seed: int, point: Point) -> str:
    asked = _ensemble(request.model, seed, request.sampling) | {"parameters": point.parameters}
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()


def _name(point: Point, identity: str) -> str:
    physics = point.layout.physics
    shown = [key for key in (physics.size, *physics.couplings) if key in point.parameters]
    label = "_".join(f"{key}={point.parameters[key]}" for key in shown if key) or "run"
    return re.sub(r"[^\w.=+-]", "_", label, flags=re.ASCII)[:120] + f"_{identity[:10]}"
