"""Tables with a column for each value of the coupling."""

from __future__ import annotations

import re
from dataclasses import replace

from phaseline.errors import PhaselineError
from phaseline.readers import hints
from phaseline.readers.dialect import NUMBER
from phaseline.readers.source import Declarations, Source, default_name
from phaseline.scan import Value


def as_long(source: Source, request: Declarations) -> list[Source]:
    """A source for each value, from names such as `T=2.3` or `m_T2.3`. Other columns go to all."""
    table = source.table
    if table.shape[1] > max(100, 8 * len(table)) and re.fullmatch(
        r"column\d+|.+\(\d+\)", table.columns[-1]
    ):
        raise PhaselineError(
            f"{source.name} has {len(table)} rows and {table.shape[1]} columns, but a row must be "
            "a sample; save it transposed"
        )
    given = {*table, *source.scalars, *source.remarks}
    missing = [name for name in request.couplings or hints.COUPLINGS if name not in given]
    if not request.couplings and given & {*hints.COUPLINGS}:
        missing = []
    points: dict[tuple[tuple[str, Value], ...], dict[str, str]] = {}
    for column in table:
        values, rest = _in_name(column, missing, is_asked=len(request.couplings) == 1)
        if values and not given & {*values}:
            points.setdefault(tuple(values.items()), {})[column] = rest or default_name(0)
    # T1 and T2 may be two observables.
    if len(points) < 2 or not any(
        re.search(r"[.=]|^\d", k) for each in points.values() for k in each
    ):
        return [source]
    shared = [name for name in table if not any(name in names for names in points.values())]
    sources = []
    for point, names in points.items():
        # Runs of unequal length leave the foot of some columns empty.
        part = table.loc[: table[list(names)].last_valid_index() or 0, [*shared, *names]]
        scalars = source.scalars | dict(point)
        sources.append(replace(source, table=part.rename(columns=names), scalars=scalars))
    return sources


def _in_name(column: str, couplings: list[str], is_asked: bool) -> tuple[dict[str, Value], str]:
    """The values that a column's name holds, and the rest of it. `G(r=1)` holds none."""
    if couplings and is_asked and re.fullmatch(NUMBER, column):
        return {couplings[0]: float(column)}, ""
    if couplings and re.fullmatch(rf"(?:[^\W\d]\w*\s*=\s*{NUMBER}[\s,;_]*)+", column):
        return {k: float(v) for k, v in re.findall(rf"([^\W\d_]\w*)\s*=\s*({NUMBER})", column)}, ""
    names = [*couplings, *hints.SIZES]
    pattern = rf"(?<![^\W_])({'|'.join(map(re.escape, names))})\s*[=_]?\s*({NUMBER})(?![^\W_])"
    values: dict[str, Value] = {key: float(text) for key, text in re.findall(pattern, column)}
    if values.keys().isdisjoint(couplings):
        return {}, column
    return values, re.sub(pattern, "", column).strip(" _()[],:@")
