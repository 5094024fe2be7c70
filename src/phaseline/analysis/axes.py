"""The role of each parameter of a scan: the coupling, the size, fixed, or splitting it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real

from phaseline.errors import PhaselineError
from phaseline.scan import Run, Scan, Value


def choose_coupling(scan: Scan, requested: str | None) -> str:
    """The one asked for, or else the model's coupling that takes the most values."""
    parameters = [name for name in scan.runs[0].parameters if name != scan.physics.size]
    known = [name for name in scan.physics.couplings if name in parameters]
    names = [requested] if requested is not None else known or parameters
    counts = {name: len(group_by(scan.runs, [name])) for name in names}
    most = max(counts.values(), default=0)
    if most < 2:
        raise PhaselineError(
            "the analysis needs runs at two or more values of a coupling, but none of these "
            f"varies: {', '.join(names) or 'the runs have no parameters'}"
        )
    coupling, *tied = (name for name, count in counts.items() if count == most)
    if tied:
        raise PhaselineError(
            f"{' and '.join([coupling, *tied])} vary alike; name one with the option `coupling`"
        )
    for run in scan.runs:
        value = run.parameters[coupling]
        if not isinstance(value, Real) or not math.isfinite(value):
            raise PhaselineError(f"run {run.name}: the coupling {coupling} is {value!r}, no number")
    return coupling


def splitting_parameters(scan: Scan, coupling: str) -> list[str]:
    """Those that vary, unless they only follow the coupling, as beta follows T."""
    fixed = fixed_parameters(scan.runs)
    return [
        name
        for name in scan.runs[0].parameters
        if name not in (coupling, scan.physics.size, *fixed)
        and len(group_by(scan.runs, [name, coupling])) > len(group_by(scan.runs, [name]))
    ]


def fixed_parameters(runs: Sequence[Run]) -> dict[str, Value]:
    shared = runs[0].parameters.items()
    return {name: value for name, value in shared if len(group_by(runs, [name])) == 1}


def group_by(runs: Sequence[Run], names: Sequence[str]) -> dict[tuple[Value, ...], list[Run]]:
    """The runs at each combination of values, in increasing order."""
    groups: dict[tuple[Value, ...], list[Run]] = {}
    for run in sorted(runs, key=lambda run: (run.replica, run.name)):
        if missing := [name for name in names if name not in run.parameters]:
            raise PhaselineError(f"run {run.name} has no parameter {missing[0]!r}")
        groups.setdefault(tuple(run.parameters[name] for name in names), []).append(run)
    order = sorted(groups, key=lambda values: [(isinstance(each, str), each) for each in values])
    return {values: groups[values] for values in order}


def label(name: str, value: Value) -> str:
    return f"{name} = {value:.10g}" if isinstance(value, float) else f"{name} = {value}"
