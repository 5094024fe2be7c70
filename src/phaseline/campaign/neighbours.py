"""What a study may ask of neighbouring points: to swap configurations, or to start from them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from phaseline.models import Model
from phaseline.models.protocol import StartsFromArrays, Tempers
from phaseline.runs.kinship import FROM_SMALLER, WARM_STARTS, AreLinked, Parameters
from phaseline.runs.plan import Point
from phaseline.scan import START, Physics, Value


def scan_direction(points: Sequence[Point], along: str | None, analysed: Any) -> str | None:
    """The coupling named, or else the one analysed, or else the one with the most values."""
    counts = {
        name: len({point.parameters.get(name) for point in points})
        for name in points[0].layout.physics.couplings
    }
    if along is not None and along not in counts:
        raise ValueError(f"{along!r} is none of the model's couplings: {', '.join(counts)}")
    if along is None and isinstance(analysed, str) and analysed in counts:
        return analysed
    return along or max(counts, key=counts.__getitem__, default=None)


def links(model: Model, points: Sequence[Point], tempering: bool | None) -> AreLinked | None:
    """Which neighbours swap configurations."""
    can_temper = all(point.layout.physics.action for point in points)
    if tempering is False or not (can_temper and isinstance(model, Tempers)):
        if tempering:
            raise ValueError("it needs a model with an action, whose chains can swap")
        return None
    if tempering and any(point.parameters.get(START) in WARM_STARTS for point in points):
        raise ValueError("a run in a ladder cannot also start from its neighbour")

    def linked(low: Parameters, high: Parameters) -> bool:
        return tempering or model.gains_from_tempering(_point(model, low), _point(model, high))

    return linked


def require_warm_start(model: Model, start: Value, physics: Physics) -> None:
    if not isinstance(model, StartsFromArrays):
        raise ValueError("this model cannot start from another run")
    if start == FROM_SMALLER and not (physics.size and getattr(model, "grows", False)):
        raise ValueError("this model cannot grow from a smaller size")
    if start != FROM_SMALLER and not physics.couplings:
        raise ValueError("this model names no coupling to follow")


def _point(model: Model, parameters: Parameters) -> Any:
    """Whatever it starts from."""
    own = {name: value for name, value in parameters.items() if name != START}
    return model.parameters.model_validate_json(json.dumps(own))
