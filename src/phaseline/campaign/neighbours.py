"""What a study may ask of neighbouring points: to swap configurations, or to start from them."""

from __future__ import annotations

from collections.abc import Sequence

from phaseline.action import parse
from phaseline.analysis.prepare.axes import most_varied
from phaseline.models import Model
from phaseline.models.protocol import StartsFromArrays
from phaseline.runs.plan import Point
from phaseline.runs.warm_starts import FROM_ABOVE, FROM_BELOW, FROM_SMALLER, WARM_STARTS
from phaseline.scan import START, Physics, Value


def scan_direction(points: Sequence[Point], along: str | None, analysed: str | None) -> str | None:
    """The coupling named, or else the one analysed, or else the first with the most values."""
    couplings, grid = points[0].layout.physics.couplings, [point.parameters for point in points]
    if along is not None and along not in couplings:
        raise ValueError(f"{along!r} is none of the model's couplings: {', '.join(couplings)}")
    chosen = along or analysed
    leaders, count = most_varied([name for name in couplings if name == chosen] or couplings, grid)
    # Each run would begin as the model does, and yet pass for one that comes from a phase.
    is_warm = any(each.get(START) in (FROM_BELOW, FROM_ABOVE) for each in grid)
    if is_warm and count == 1 and most_varied([*couplings, analysed or ""], grid)[1] > 1:
        raise ValueError(f"warm starts would follow {leaders[0]}, which has only one value")
    return leaders[0] if leaders else None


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
