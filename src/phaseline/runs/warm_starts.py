"""The points and lines of a grid, and which of its points start from which."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from phaseline.scan import START, Value

if TYPE_CHECKING:
    from phaseline.models import Model

FROM_BELOW, FROM_ABOVE, FROM_SMALLER = WARM_STARTS = ("from-below", "from-above", "from-smaller")
"""Values of `start`: a run begins where a neighbour's thermalisation ended."""

Parameters = Mapping[str, Value]


def key(parameters: Parameters, without: Collection[str] = ()) -> str:
    """The same for equal parameters, in whatever order."""
    kept = {name: value for name, value in parameters.items() if name not in without}
    return json.dumps(kept, sort_keys=True)


def model_point(model: Model, parameters: Parameters, arrays: Collection[str | None]) -> Any:
    """As the model knows it: without a warm `start`, or one that labels a user's `arrays`."""
    is_foreign = parameters.get(START) in (*WARM_STARTS, *arrays)
    own = {name: value for name, value in parameters.items() if name != START or not is_foreign}
    return model.parameters.model_validate_json(json.dumps(own))


def parents(points: Sequence[Parameters], coupling: str | None, size: str | None) -> dict[int, int]:
    """For each point that has one, by their indices. A parent is listed before its child."""
    found: dict[int, int] = {}
    for line in lines(points, [coupling]) if coupling else ():
        start = points[line[0]].get(START)
        if start in (FROM_BELOW, FROM_ABOVE):
            ordered = line if start == FROM_BELOW else line[::-1]
            found |= dict(zip(ordered[1:], ordered, strict=False))
    for sheet in lines(points, [size, *filter(None, [coupling])]) if size else ():
        if points[sheet[0]].get(START) == FROM_SMALLER:
            found |= _from_smaller({index: points[index] for index in sheet}, coupling, size)
    return found


def _from_smaller(
    sheet: Mapping[int, Mapping[Any, Any]], coupling: str | None, size: str | None
) -> dict[int, int]:
    """From the closest coupling at the next smaller size."""
    by_size: dict[Value, list[int]] = {}
    for index, point in sheet.items():
        by_size.setdefault(point[size], []).append(index)

    def distance(one: int, other: int) -> float:
        return abs(sheet[one].get(coupling, 0) - sheet[other].get(coupling, 0))

    return {
        child: min(smaller, key=lambda parent: distance(parent, child))
        for smaller, larger in pairwise(by_size.values())
        for child in larger
    }


def lines(points: Sequence[Parameters], along: Collection[str]) -> list[list[int]]:
    """The indices of points that differ only in these parameters, sorted by them."""
    found: dict[str, list[int]] = {}
    for index, point in enumerate(points):
        found.setdefault(key(point, without=along), []).append(index)
    return [
        sorted(line, key=lambda index: [points[index].get(name, 0) for name in along])
        for line in found.values()
    ]
