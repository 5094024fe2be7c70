"""Reading a study file. Whatever is wrong with it is refused here, before any work."""

from __future__ import annotations

import itertools
import json
import math
import sys
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from phaseline.analysis.options import Options
from phaseline.campaign import grid
from phaseline.campaign.neighbours import require_tempering, require_warm_start, scan_direction
from phaseline.campaign.refine_options import Refine
from phaseline.campaign.starts import Start, Starts, names_a_file
from phaseline.campaign.study_file import StudyFile, keys_of
from phaseline.detectors import CNN
from phaseline.errors import suggest
from phaseline.models import Model, built_in, get_model
from phaseline.runs import warm_starts
from phaseline.runs.plan import Layout, Point, Request, Sampling
from phaseline.scan import START, Physics, Value

CNN_CONFIGURATIONS = 128
"""For each run, unless the study gives a number."""


class _Tables(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    model: str
    seed: int | None = Field(default=None, ge=0)
    parameters: dict[str, Any] | Annotated[list[dict[str, Any]], Field(min_length=1)]
    sampling: dict[str, Any] = {}
    analysis: dict[str, Any] = {}
    refine: dict[str, Any] | None = None


def read_study(path: str | PathLike[str], start: Start | None = None) -> Request:
    """Read and check a study file. Raises `PhaselineError` with the file, place and cause."""
    source = StudyFile.read(Path(path))
    with source.checking(_Tables):
        tables = _Tables.model_validate(source.content)
    with source.checking(Sampling, "sampling"):
        sampling = Sampling.model_validate(_with_whole_numbers(tables.sampling))
    with source.checking(Options, "analysis"):
        options = Options.model_validate(tables.analysis)
    with source.checking(None, "model"):
        model = _find_model(tables.model, source.path.parent)
    starts = Starts(model)
    points = _points(source, model, tables.parameters, starts, start)
    for layout in _distinct_layouts(points):
        for key, value in tables.analysis.items():
            with source.checking(None, "analysis", key):
                if key == "model":
                    built_in(value)
                Options(**{key: value}).check(
                    layout.physics, layout.observables, keys_of(model.parameters)
                )
    with source.checking(None, "sampling", "configurations"):
        sampling = _with_configurations(sampling, options, points)
    analysis = dict(tables.analysis)
    if options.cnn_weights is not None:
        analysis["cnn_weights"] = str((source.path.parent / options.cnn_weights).absolute())
    with source.checking(None, "sampling", "along"):
        along = scan_direction(points, sampling.along, options.coupling)
    with source.checking(None, "sampling", "tempering"):
        if sampling.tempering:
            require_tempering(model, points, along)
    with source.checking(Refine, "refine"):
        if tables.refine is not None:
            Refine.model_validate(tables.refine)
    return Request(
        tables.model,
        tables.seed,
        points,
        sampling,
        source.text,
        analysis,
        starts.by_label,
        along,
        tables.refine or {},
    )


def _with_whole_numbers(table: dict[str, Any]) -> dict[str, Any]:
    """TOML reads `1e4` as a float."""
    whole = {key for key, value in table.items() if isinstance(value, float) and value.is_integer()}
    return table | {key: int(table[key]) for key in whole}


def _distinct_layouts(points: Sequence[Point]) -> list[Layout]:
    return list({id(point.layout): point.layout for point in points}.values())


def _with_configurations(sampling: Sampling, options: Options, points: Sequence[Point]) -> Sampling:
    if sampling.configurations and not all(point.layout.physics.colours for point in points):
        raise ValueError("this model has no configurations to keep")
    if CNN not in options.detectors:
        return sampling
    if sampling.configurations == 0:
        raise ValueError(f"the detector {CNN!r} reads configurations, so some must be kept")
    wanted = sampling.configurations or CNN_CONFIGURATIONS
    return sampling.model_copy(update={"configurations": wanted})


def _find_model(name: str, study_folder: Path) -> Model:
    """A user's module may lie beside the study."""
    if ":" in name and (folder := str(study_folder.resolve())) not in sys.path:
        sys.path.append(folder)
    return get_model(name)


def _points(
    source: StudyFile,
    model: Model,
    tables: dict[str, Any] | list[dict[str, Any]],
    starts: Starts,
    start: Start | None,
) -> list[Point]:
    """The union of the tables' grids."""
    points: dict[str, Point] = {}
    layouts: dict[str, Layout] = {}
    for index, table in enumerate(tables if isinstance(tables, list) else [tables]):
        place = source.from_table("parameters", index)
        for point in _grid(place, model, table, layouts, len(points), starts, start):
            points.setdefault(warm_starts.key(point.parameters), point)
    return list(points.values())


def _grid(
    source: StudyFile,
    model: Model,
    parameters: dict[str, Any],
    layouts: dict[str, Layout],
    earlier_points: int,
    starts: Starts,
    start: Start | None,
) -> list[Point]:
    """The points of one table. Their layouts are added to `layouts`, so equal ones are shared."""
    axes: dict[str, list[Value]] = {}
    for name, given in parameters.items():
        with source.checking(grid.Range, "parameters", name):
            axes[name] = grid.expand(given)
    with source.checking(model.parameters, "parameters"):
        if start is not None and START in axes:
            raise ValueError("`start` is given both here and from Python")
        if (count := earlier_points + math.prod(map(len, axes.values()))) > grid.MAX_POINTS:
            raise ValueError(f"the grid has {count} points, and the limit is {grid.MAX_POINTS}")
    points: list[Point] = []
    for values in itertools.product(*axes.values()):
        asked, arrays = dict(zip(axes, values, strict=True)), start
        if names_a_file(asked.get(START)):
            arrays = source.path.parent / str(asked.pop(START))
        warm = asked.pop(START) if asked.get(START) in warm_starts.WARM_STARTS else None
        if START in asked:
            with source.checking(None, "parameters", START):
                _require_own_start(model, asked[START])
        with source.checking(model.parameters, "parameters"):
            point = model.parameters.model_validate_json(json.dumps(asked), strict=True)
            layout = _shared_layout(model, point, layouts)
        own = point.model_dump(mode="json", exclude_none=True, by_alias=True)
        if arrays is not None:
            with source.checking(None, "parameters", START):
                own[START] = starts.add(arrays, point)
        elif warm is not None:
            with source.checking(None, "parameters", START):
                require_warm_start(model, warm, layout.physics)
            own[START] = warm
        points.append(Point(own, layout))
    return points


def _require_own_start(model: Model, start: Value) -> None:
    if (
        START not in keys_of(model.parameters)
        and model.parameters.model_config.get("extra") == "forbid"
    ):
        hint = suggest(str(start).lower(), [*warm_starts.WARM_STARTS, "FILE.npz"])
        raise ValueError(f"unknown start {start!r}; {hint}")


def _shared_layout(model: Model, point: BaseModel, layouts: dict[str, Layout]) -> Layout:
    if not isinstance(physics := model.physics(point), Physics):
        raise ValueError("the model's `physics` must return a phaseline.Physics")
    layout = Layout(observables=list(model.observables(point)), physics=physics)
    if (stored := layout.model_dump_json()) not in layouts:
        layouts[stored] = Layout.model_validate_json(stored)
        _check_names(layout, model)
    return layouts[stored]


def _check_names(layout: Layout, model: Model) -> None:
    columns = [*keys_of(model.parameters), "run", *layout.observables]
    if repeated := [name for name in columns if columns.count(name) > 1]:
        raise ValueError(f"the model uses the name {repeated[0]!r} for two things")
    if unknown := [name for name in layout.physics.histories if name not in layout.observables]:
        raise ValueError(f"the model's history {unknown[0]!r} is none of its observables")
    physics = layout.physics
    claimed = {"size": physics.size, "action": physics.action}
    for options in (Options.of(claimed), *(Options(coupling=name) for name in physics.couplings)):
        options.check(physics, layout.observables, keys_of(model.parameters))
