"""Anchors: places on the plane whose phase the user names."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from phaseline.errors import PhaselineError
from phaseline.scan import Run, split_couplings

Anchors = dict[str, list[dict[str, float]]]
"""A phase's name to its places, each with a value for both couplings."""

_EXAMPLE = '"C: kappa0=2.2, delta=0.6"'
_MARGIN = 0.05
"""Of a coupling's range: an anchor may be a rounded corner of the grid."""


def read_anchors(given: Any) -> Anchors:
    """From texts such as `C: a=1, b=2`, or a table of name to a place or a list of places."""
    if isinstance(given, Mapping):
        pairs = [
            (name, place)
            for name, places in given.items()
            for place in (places if isinstance(places, list | tuple) and places else [places])
        ]
    elif isinstance(given, list | tuple | str):
        pairs = [_split(text) for text in ([given] if isinstance(given, str) else given)]
    else:
        raise ValueError(f"expected a table of name to place, or texts such as {_EXAMPLE}")
    anchors: Anchors = {}
    for name, place in pairs:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"an anchor needs a name, as in {_EXAMPLE}")
        if not isinstance(place, Mapping) or len(place) != 2:
            raise ValueError(f"the anchor {name!r} needs a value for each of the two couplings")
        numbers = {key: _number(name, key, value) for key, value in place.items()}
        anchors.setdefault(name.strip(), []).append(numbers)
    return anchors


def check_anchors(anchors: Anchors, couplings: Sequence[str], runs: Sequence[Run]) -> None:
    if anchors and len(couplings) != 2:
        raise PhaselineError(
            'anchors name the phases of a diagram, which needs two couplings, such as "a,b"'
        )
    for name, place in ((name, place) for name, places in anchors.items() for place in places):
        if set(place) != set(couplings):
            raise PhaselineError(
                f"the anchor {name!r} gives {' and '.join(place)}, "
                f"and the couplings are {' and '.join(couplings)}"
            )
        for coupling, value in place.items():
            values = [float(run.parameters[coupling]) for run in runs]
            low, high = min(values), max(values)
            if not low - _MARGIN * (high - low) <= value <= high + _MARGIN * (high - low):
                raise PhaselineError(
                    f"the anchor {name!r} is at {coupling} = {value:g}, "
                    f"outside the runs, which go from {low:g} to {high:g}"
                )


def _split(text: Any) -> tuple[str, dict[str, str]]:
    name, _, place = str(text).rpartition(":")
    settings = [each.partition("=") for each in split_couplings(place)]
    if not name or len(settings) > 2 or not all(equals for _, equals, _ in settings):
        raise ValueError(f"{text!r} is not like {_EXAMPLE}")
    return name, {key.strip(): value.strip() for key, _, value in settings}


def _number(name: str, coupling: str, value: Any) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"the anchor {name!r}: {coupling} is {value!r}, no number")
    return number
