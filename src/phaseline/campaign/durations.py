"""Time limits and budgets, as users write them."""

from __future__ import annotations

import math
import re

from phaseline.errors import PhaselineError

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def parse_duration(limit: float | str | None) -> float:
    """In seconds; infinite for None."""
    if limit is None:
        return math.inf
    if isinstance(limit, str):
        match = re.fullmatch(rf"\s*(\d+\.?\d*|\.\d+)\s*({'|'.join(_SECONDS)})?\s*", limit)
        seconds = float(match[1]) * _SECONDS[match[2] or "s"] if match else math.nan
    else:
        seconds = limit
    if not seconds > 0:
        raise PhaselineError(
            f"the time limit {limit!r} is not a duration such as 30s, 10m, 2h or 1d"
        )
    return seconds
