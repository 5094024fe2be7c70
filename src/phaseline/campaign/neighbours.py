"""What a study may ask of neighbouring points: to swap configurations, or to start from them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from phaseline.action import parse
from phaseline.models import Model
from phaseline.models.protocol import StartsFromArrays
from phaseline.runs.kinship import FROM_SMALLER, WARM_STARTS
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


def require_tempering(model: Model, points: Sequence[Point], along: str | None) -> None:
    actions = {point.layout.physics.action for point in points}
    if None in actions or not getattr(model, "tempers", False):
        raise ValueError("it needs a model with an action, whose chains can swap")
    if not all(along in parse(str(action)).names for action in actions):
        raise ValueError(f"the action must name the coupling {along}, or no swap would feel it")
    if any(point.parameters.get(START) in WARM_STARTS for point in points):
        raise ValueError("a run in a ladder cannot also start from its neighbour")


def require_warm_start(model: Model, start: Value, physics: Physics) -> None:
    if not isinstance(model, StartsFromArrays):
        raise ValueError("this model cannot start from another run")
    if start == FROM_SMALLER and not (physics.size and getattr(model, "grows", False)):
        raise ValueError("this model cannot grow from a smaller size")
    if start != FROM_SMALLER and not physics.couplings:
        raise ValueError("this model names no coupling to follow")
