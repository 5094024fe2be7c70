"""What every format is read into, and the limits on it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from phaseline.errors import PhaselineError
from phaseline.scan import Value

MAX_BYTES = 16 << 30
MAX_COLUMNS = 10_000
MAX_FILES = 100_000
MAX_RUNS = 100_000
SKIP = "_"
_LISTED = 5


@dataclass(frozen=True)
class Declarations:
    """What the user has said of the data."""

    columns: Sequence[str] | None = None
    dtype: str | None = None
    symmetry: str | None = None
    model: str | None = None
    couplings: Sequence[str] = ()
    size: str | None = None
    parameters: Sequence[str] = ()
    """With the couplings, the size, and those of the pattern and the model."""
    replica: Sequence[str] = ()
    observables: Sequence[str] = ()


@dataclass(eq=False)
class Source:
    """A table: a file, or one group of a file. It may hold many runs."""

    name: str
    table: pd.DataFrame
    """Its index is the number of each line or row, from 1."""
    scalars: dict[str, Value] = field(default_factory=dict)
    configurations: NDArray[Any] | None = None
    """(rows, *lattice)."""
    unit: str = "row"
    remarks: dict[str, Value] = field(default_factory=dict)
    """Values in comments. They yield to the path and the columns."""
    observable: str | None = None
    """What `--pattern` says that it holds."""

    def place(self, rows: Sequence[int] | NDArray[Any]) -> str:
        return f"{self.name}, {self.unit}{'s' if len(rows) > 1 else ''} {listed(rows)}"


@dataclass
class Findings:
    """All that was not taken as it stood."""

    left_out: dict[str, str] = field(default_factory=dict)
    """A column to the reason."""
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What cannot change a result, such as a title that was skipped."""


def condensed(messages: Sequence[str]) -> list[str]:
    """Those that differ only in their files and numbers are given once, with their count."""
    kinds: dict[str, list[str]] = {}
    for message in messages:
        kinds.setdefault(re.sub(r"(\S*[\d/]\S*\s*)+", "", message), []).append(message)
    found = []
    for first, *others in kinds.values():
        places = [re.split(r"(?<=\d)(?:,| and) \d|: | is ", each)[0] for each in others]
        likewise = f"{first} Likewise: {listed(places, '; ')}."
        found += [likewise] if len(others) > 2 else [first, *others]
    return found


def listed(items: Sequence[Any] | NDArray[Any], separator: str = ", ") -> str:
    more = f" and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return separator.join(map(str, items[:_LISTED])) + more


def require_within(limit: int, count: int, things: str, name: str) -> None:
    if count > limit:
        raise PhaselineError(f"{name}: more than the limit of {limit:,} {things}")


def named(table: pd.DataFrame, names: Sequence[str], place: str) -> pd.DataFrame:
    """The table with these names for its columns, less those called `_`."""
    require_within(MAX_COLUMNS, table.shape[1], "columns", place)
    if len(names) != table.shape[1]:
        raise PhaselineError(
            f"{place}: there are {table.shape[1]} columns, and --columns names {len(names)}; "
            f"name each, with {SKIP} for one to skip"
        )
    if twice := [name for name, count in Counter(names).items() if count > 1 and name != SKIP]:
        raise PhaselineError(
            f"{place}: two columns are called {twice[0]!r}; rename one, or give --columns"
        )
    table = table if list(table) == list(names) else table.set_axis(list(names), axis="columns")
    return table.drop(columns=SKIP) if SKIP in names else table


def default_name(position: int) -> str:
    return f"column{position + 1}"
