"""The role of each parameter of a scan: the coupling, the size, fixed, or splitting it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Real

from phaseline.errors import PhaselineError
from phaseline.scan import START, Run, Scan, Value, label, split_couplings


def choose_couplings(scan: Scan, requested: Sequence[str]) -> tuple[str, ...]:
    """Those asked for, or else the model's coupling that takes the most values."""
    return tuple(_coupling(scan, name) for name in requested) or (_coupling(scan, None),)


def _coupling(scan: Scan, requested: str | None) -> str:
    parameters = [
        name for name in parameter_names(scan.runs) if name not in (scan.physics.size, START)
    ]
    known = [name for name in scan.physics.couplings if name in parameters]
    names = [requested] if requested is not None else known or parameters
    leaders, count = most_varied(names, [run.parameters for run in scan.runs])
    if count < 2:
        raise PhaselineError(
            "the analysis needs runs at two or more values of a coupling, but none of these "
            f"varies: {', '.join(names) or 'the runs have no parameters'}"
        )
    coupling, *tied = leaders
    if tied:
        raise PhaselineError(
            f"{' and '.join([coupling, *tied])} vary alike; name one with the option `coupling`"
        )
    if len(split_couplings(coupling)) > 1:
        raise PhaselineError(
            f"the coupling {coupling!r} would read as two; rename it without a comma"
        )
    for run in scan.runs:
        for name in filter(None, (coupling, scan.physics.size)):
            if name not in run.parameters:
                raise PhaselineError(f"run {run.name} has no parameter {name!r}")
        value = run.parameters[coupling]
        if not isinstance(value, Real) or not math.isfinite(value):
            raise PhaselineError(f"run {run.name}: the coupling {coupling} is {value!r}, no number")
    return coupling


def most_varied(
    names: Sequence[str], points: Sequence[Mapping[str, Value]]
) -> tuple[list[str], int]:
    """The parameters that take the most values, in the order of `names`, and how many."""
    counts = {name: len({point.get(name) for point in points}) for name in names}
    most = max(counts.values(), default=0)
    return [name for name, count in counts.items() if count == most], most


def splitting_parameters(scan: Scan, couplings: Sequence[str]) -> list[str]:
    """Those that vary, unless they only follow the coupling, as beta follows T."""
    runs = scan.runs
    passive = (*couplings, scan.physics.size, START, *fixed_parameters(runs))
    splitting = [
        name
        for name in parameter_names(runs)
        if name not in passive
        and (any(name not in run.parameters for run in runs) or _splits(runs, name, couplings))
    ]
    for first, *others in group_by(runs, splitting).values():
        if odd := [run for run in others if run.physics != first.physics]:
            raise PhaselineError(
                f"the runs {first.name} and {odd[0].name} differ in their observables or their "
                f"physics, so they are not one scan along {' and '.join(couplings)}"
            )
    return splitting


def _splits(runs: Sequence[Run], name: str, couplings: Sequence[str]) -> bool:
    """Whether its values have scans, or planes, of their own. A parameter is part of the
    ensemble, so one value with two couplings is enough."""
    points = len(group_by(runs, [name, *couplings]))
    if len(couplings) == 1:
        return points > len(group_by(runs, [name]))
    return points > len(group_by(runs, couplings)) or all(
        len(group_by(part, [coupling])) > 2
        for part in group_by(runs, [name]).values()
        for coupling in couplings
    )


def parameter_names(runs: Sequence[Run]) -> list[str]:
    """Those that any of the runs has."""
    return list(dict.fromkeys(name for run in runs for name in run.parameters))


def fixed_parameters(runs: Sequence[Run]) -> dict[str, Value]:
    shared = runs[0].parameters.items()
    return {name: value for name, value in shared if len(group_by(runs, [name])) == 1}


def group_by(runs: Sequence[Run], names: Sequence[str]) -> dict[tuple[Value, ...], list[Run]]:
    """The runs at each combination of values, in increasing order."""
    groups: dict[tuple[Value, ...], list[Run]] = {}
    for run in sorted(runs, key=lambda run: (run.replica, run.name)):
        groups.setdefault(tuple(_value(run, name) for name in names), []).append(run)
    order = sorted(groups, key=lambda values: [(isinstance(each, str), each) for each in values])
    return {values: groups[values] for values in order}


def _value(run: Run, name: str) -> Value:
    """To leave a parameter out is to ask for another ensemble than to give it."""
    return run.parameters.get(name, "tuned" if name in run.tuned else "not given")


def parts_of(scan: Scan, couplings: Sequence[str]) -> dict[str, list[Run]]:
    """By a label such as `q = 3`. A scan that nothing splits has one part, with an empty label."""
    splitting = splitting_parameters(scan, couplings)
    groups = group_by(scan.runs, splitting) if splitting else {(): list(scan.runs)}
    return {", ".join(map(label, splitting, values)): runs for values, runs in groups.items()}


def sizes_of(runs: Sequence[Run], size: str | None) -> dict[Value | None, list[Run]]:
    """In increasing order."""
    groups = group_by(runs, [size] if size else [])
    return {values[0] if values else None: each for values, each in groups.items()}
