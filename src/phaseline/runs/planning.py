"""From a request to a plan: each run's identity, name and group."""

from __future__ import annotations

import hashlib
import json
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from phaseline.errors import PhaselineError
from phaseline.runs import warm_starts
from phaseline.runs.plan import Group, Plan, Point, Request, RunPlan, Sampling
from phaseline.scan import START, Value


def extend(plan: Plan | None, request: Request) -> Plan:
    """The plan that holds both what a folder has and what `request` asks for.

    A run that the folder has keeps its ladder and its parent, whatever points are added.
    """
    if plan is not None:
        _require_same_ensemble(plan, request)
    seed = plan.seed if plan else request.seed
    planner = _Planner(plan, request, secrets.randbits(48) if seed is None else seed)
    asked = [name for replica in range(request.sampling.replicas) for name in planner.add(replica)]
    return Plan(
        model=request.model,
        seed=planner.seed,
        study=request.study,
        analysis=request.analysis,
        layouts=planner.layouts,
        groups=list(planner.groups.values()),
        requested=_with_ancestors(asked, planner.groups),
    )


def verify_plan(plan: Plan) -> None:
    """For a plan without a checksum: each identity is a digest of what decides the samples."""
    founders = {group.name: group.runs[0].identity for group in plan.groups}
    for group in plan.groups:
        keys = [
            _run_key(_ensemble(plan.model, plan.seed, run.sampling), run.parameters, run.replica)
            for run in group.runs
        ]
        parent = None if group.parent is None else founders.get(group.parent, "")
        for run, identity in zip(group.runs, _identities(keys, parent), strict=True):
            is_named = run.name.endswith(identity[:10]) and group.name == _group_name(group.runs)
            if run.identity != identity or not is_named or run.layout >= len(plan.layouts):
                raise ValueError(f"its run {run.name} does not match its identity")


class _Planner:
    def __init__(self, plan: Plan | None, request: Request, seed: int) -> None:
        self.request, self.seed = request, seed
        self.layouts = list(plan.layouts) if plan else []
        self.groups = {group.name: group for group in plan.groups} if plan else {}
        self._group_of = {
            self._key(run.parameters, run.replica): group.name
            for group in self.groups.values()
            for run in group.runs
        }

    def add(self, replica: int) -> list[str]:
        """Returns the name of each point's group."""
        points, along = self.request.points, self.request.along
        keys = [self._key(point.parameters, replica) for point in points]
        held: dict[str, dict[str, Point]] = {}
        for key, point in zip(keys, points, strict=True):
            if key in self._group_of:
                held.setdefault(self._group_of[key], {})[key] = point
        for name, members in held.items():
            self.groups[name] = self._renewed(self.groups[name], members)

        size = points[0].layout.physics.size
        parents = warm_starts.parents([point.parameters for point in points], along, size)
        new = [index for index, key in enumerate(keys) if key not in self._group_of]
        for rungs in self._ladders([index for index in new if index not in parents]):
            self._create({keys[index]: points[index] for index in rungs}, replica, None)
        for child, parent in parents.items():
            if keys[child] not in self._group_of:
                self._create({keys[child]: points[child]}, replica, self._group_of[keys[parent]])
        return [self._group_of[key] for key in keys]

    def _ladders(self, indices: Sequence[int]) -> list[list[int]]:
        request = self.request
        if request.along is None or not request.sampling.tempering:
            return [[index] for index in indices]
        lines = warm_starts.lines([request.points[i].parameters for i in indices], [request.along])
        return [[indices[place] for place in line] for line in lines]

    def _create(self, members: Mapping[str, Point], replica: int, parent: str | None) -> None:
        parent_identity = self.groups[parent].runs[0].identity if parent else None
        identities = _identities(list(members), parent_identity)
        sampling, runs = self._sampling(members.values()), []
        for identity, point in zip(identities, members.values(), strict=True):
            start = str(point.parameters.get(START))
            runs.append(
                RunPlan(
                    name=_name(point, identity),
                    identity=identity,
                    parameters=point.parameters,
                    sampling=sampling,
                    layout=self._layout(point),
                    configuration_stride=_configuration_stride(sampling, None),
                    start_arrays=start if start in self.request.starts else None,
                    replica=replica,
                )
            )
        name = _group_name(runs)
        self.groups[name] = Group(name=name, runs=runs, parent=parent)
        self._group_of |= dict.fromkeys(members, name)

    def _renewed(self, group: Group, members: Mapping[str, Point]) -> Group:
        first, point = group.runs[0], next(iter(members.values()))
        if self.layouts[first.layout].observables != point.layout.observables:
            raise PhaselineError(
                f"the model no longer measures the observables of run {first.name}"
            )
        sampling = self._sampling(members.values())
        changes = {
            "sampling": sampling,
            "layout": self._layout(point),
            "configuration_stride": _configuration_stride(sampling, first),
        }
        runs = [run.model_copy(update=changes) for run in group.runs]
        return group.model_copy(update={"runs": runs})

    def _sampling(self, points: Iterable[Point]) -> Sampling:
        """The rungs of a ladder advance together, so all get what the most demanding asks."""
        asked = self.request.sampling
        samples = max(point.samples or asked.samples for point in points)
        return asked.model_copy(update={"samples": samples})

    def _layout(self, point: Point) -> int:
        if point.layout not in self.layouts:
            self.layouts.append(point.layout)
        return self.layouts.index(point.layout)

    def _key(self, parameters: Mapping[str, Value], replica: int) -> str:
        asked = _ensemble(self.request.model, self.seed, self.request.sampling)
        return _run_key(asked, parameters, replica)


def _run_key(ensemble: dict[str, Any], parameters: Mapping[str, Value], replica: int) -> str:
    """The identity of a run that has neither a ladder nor a parent."""
    return _digest(
        ensemble | {"parameters": parameters} | ({"replica": replica} if replica else {})
    )


def _identities(keys: list[str], parent_identity: str | None) -> list[str]:
    kin = (keys if len(keys) > 1 else []) + ([] if parent_identity is None else [parent_identity])
    if not kin:
        return keys
    kinship_digest = _digest(kin)
    return [_digest([key, kinship_digest]) for key in keys]


def _group_name(runs: Sequence[RunPlan]) -> str:
    return runs[0].name if len(runs) == 1 else f"ladder_{runs[0].name}"


def _with_ancestors(names: Iterable[str], groups: Mapping[str, Group]) -> list[str]:
    found: dict[str, None] = {}
    for first in names:
        name: str | None = first
        while name is not None and name not in found:
            found[name], name = None, groups[name].parent
    return list(found)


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
    if (tempering := plan.groups[0].runs[0].sampling.tempering) != request.sampling.tempering:
        raise PhaselineError(f"its runs were made with{'' if tempering else 'out'} tempering")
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


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _name(point: Point, identity: str) -> str:
    physics = point.layout.physics
    shown = [key for key in (physics.size, *physics.couplings) if key in point.parameters]
    label = "_".join(f"{key}={point.parameters[key]}" for key in shown if key) or "run"
    return re.sub(r"[^\w.=+-]", "_", label, flags=re.ASCII)[:120] + f"_{identity[:10]}"
