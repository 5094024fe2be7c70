"""Tables of means, which must never pass for samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.errors import PhaselineError
from phaseline.readers import hints
from phaseline.readers.chain import Rows, grouped, is_whole
from phaseline.readers.source import Declarations, Findings

_FEWEST_BINS = 32
_LONGEST_CURVE = 1000


def without_means(chains: Sequence[Rows], request: Declarations, findings: Findings) -> list[Rows]:
    """Refused, unless they are a summary that lies beside the samples."""
    by_source = grouped(chains, [chain.source for chain in chains])
    reasons = {}
    for parts in by_source:
        found = [_sign_of_means(part, request) for part in parts[:: 1 + len(parts) // 16]]
        if 2 * sum(map(bool, found)) > len(found):
            reasons[parts[0].source] = next(filter(None, found))
    if 2 * len(reasons) > len(by_source):
        source, reason = next(iter(reasons.items()))
        raise PhaselineError(
            f"{source.name} looks like a table of means: {reason}. phaseline needs the samples, "
            "with a row for each and many rows at each value of the coupling"
        )
    findings.warnings += [f"{each.name} is left out: {why}." for each, why in reasons.items()]
    return [chain for chain in chains if chain.source not in reasons]


def _sign_of_means(chain: Rows, request: Declarations) -> str | None:
    if len(chain) == 1:
        return "it has one row for each point"
    if len(chain) > _LONGEST_CURVE:
        return None
    numbers = {
        name: values.astype(np.float64)
        for name, values in chain.columns.items()
        if name not in chain.words and name not in request.observables
    }
    couplings = {*(request.couplings or hints.COUPLINGS)} - {*chain.labels}
    errors = hints.error_columns(list(numbers))
    # `dE` may also be the change of the energy in one step.
    is_counted = any(hints.COUNTER.fullmatch(k) or hints.TIME.fullmatch(k) for k in numbers)
    if errors and (
        len(chain) < _FEWEST_BINS or ("err" in "".join(errors).lower() and not is_counted)
    ):
        return "it has columns of errors"
    has_axis = not is_counted and any(map(_is_monotonic, numbers.values()))
    for name in filter(hints.SUMMARY.fullmatch, numbers if has_axis else ()):
        if "err" in name.lower() or np.mean(np.diff(numbers[name]) ** 2) < numbers[name].var() / 2:
            return f"its column {name} belongs to a histogram or a curve"
    for name, axis in numbers.items():
        if name in couplings and errors and 8 * len(np.unique(axis)) > len(axis):
            return f"it has columns of errors, and few rows for each {name}"
        is_clock = hints.TIME.fullmatch(name) or hints.COUNTER.fullmatch(name)
        if _is_monotonic(axis) and (name in couplings or not (is_clock or is_whole(axis))):
            others = [each for key, each in numbers.items() if key != name and np.ptp(each) > 0]
            if others and 2 * sum(map(_is_smooth, others)) >= len(others):
                return f"its columns are smooth functions of {name}, which moves in one direction"
    return None


def _is_monotonic(values: NDArray[Any]) -> bool:
    return len(values) > 4 and abs(np.sign(np.diff(values)).sum()) == len(values) - 1


def _is_smooth(values: NDArray[Any]) -> bool:
    """It crosses its median a few times at most, as a step or a peak does."""
    return int(np.diff(values > np.median(values)).sum()) <= min(4, len(values) // 3)
