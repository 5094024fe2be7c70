"""Rows on their way from a table to a run, as plain arrays."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phaseline.errors import PhaselineError
from phaseline.readers.dialect import COMPLEX
from phaseline.readers.source import Findings, Source
from phaseline.scan import Value

HEAD = 4096
"""Rows that are enough to show what kind of column it is."""
SHORTEST_RUN = 8
_LONG_INTEGER = re.compile(r"[-+]?\d{16,}")


@dataclass(eq=False)
class Rows:
    source: Source
    rows: NDArray[np.int64]
    """The number of each in the source."""
    columns: dict[str, NDArray[Any]]
    labels: dict[str, Value]
    """What holds for all its rows."""
    words: dict[str, NDArray[Any]] = field(default_factory=dict)
    """For each column of text, what its codes stand for. The code -1 is an empty cell."""
    counts: NDArray[Any] | None = None
    """The sweep of each row, if a column gave it."""
    counter: str = ""
    """That column's name."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: slice | NDArray[Any]) -> Rows:
        columns = {name: values[index] for name, values in self.columns.items()}
        counts = None if self.counts is None else self.counts[index]
        rows, labels = self.rows[index], dict(self.labels)
        return Rows(self.source, rows, columns, labels, self.words, counts, self.counter)

    def place(self, index: slice | NDArray[Any] | list[int] = slice(1)) -> str:
        return self.source.place(self.rows[index])

    def lift(self, name: str) -> None:
        """A constant column becomes a label."""
        value = self.columns.pop(name)[0].item()
        if name in self.words:
            value = self.words[name][value] if value >= 0 else None
        if not pd.isna(value):
            set_label(self.labels, name, value, self.place())

    def followed_by(self, others: Sequence[Rows]) -> Rows:
        """With the columns that all have."""
        parts = [self, *others]
        names = [name for name in self.columns if all(name in each.columns for each in others)]
        columns = {name: np.concatenate([each.columns[name] for each in parts]) for name in names}
        held = [(each.source.configurations, each.rows - 1) for each in parts]
        images = [array[rows] for array, rows in held if array is not None]
        source = replace(
            self.source,
            configurations=np.concatenate(images) if len(images) == len(parts) else None,
            unit="joined row",
        )
        rows = np.arange(1, sum(map(len, parts)) + 1)
        counts = np.concatenate([each.counts for each in parts if each.counts is not None])
        return replace(self, source=source, rows=rows, columns=columns, counts=counts)


def column_names(chains: Iterable[Rows]) -> list[str]:
    return list(dict.fromkeys(name for chain in chains for name in chain.columns))


def columns_called(name: str, chains: Iterable[Rows]) -> Iterator[NDArray[Any]]:
    return (chain.columns[name] for chain in chains if name in chain.columns)


def grouped(chains: Sequence[Rows], keys: Iterable[Hashable]) -> list[list[Rows]]:
    groups: dict[Hashable, list[Rows]] = {}
    for chain, key in zip(chains, keys, strict=True):
        groups.setdefault(key, []).append(chain)
    return list(groups.values())


def grouped_by_labels(chains: Sequence[Rows], names: Sequence[str]) -> list[list[Rows]]:
    return grouped(chains, [tuple(map(chain.labels.get, names)) for chain in chains])


def leave_out(reasons: dict[str, str], chains: Iterable[Rows], findings: Findings) -> None:
    findings.left_out |= reasons
    for chain in chains:
        for name in reasons:
            chain.columns.pop(name, None)


def changes(values: NDArray[Any]) -> NDArray[np.intp]:
    """The rows that differ from the one before."""
    rows = np.flatnonzero(values[1:] != values[:-1]) + 1
    return rows[~(np.isnan(values[rows]) & np.isnan(values[rows - 1]))]


def is_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or not np.any(np.abs(values - np.rint(values)) > 0)


def differ(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """Two series whose middle halves do not meet, or of which one is several times as wide."""
    tails = (each[-HEAD:].astype(np.float64) for each in (first, second))
    lows, highs = np.transpose([np.nanquantile(each, [0.25, 0.75]) for each in tails])
    return bool(lows.max() > highs.min() or max(highs - lows) > 3 * min(highs - lows))


def as_chain(source: Source, findings: Findings) -> Rows:
    """All its rows. A complex column z becomes real(z) and imag(z)."""
    chain = Rows(source, source.table.index.to_numpy(), {}, dict(source.scalars))
    for name, column in source.table.items():
        is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufc"
        try:
            values, words = (column.to_numpy(), None) if is_plain else _decoded(column, source)
        except (TypeError, NotImplementedError):  # Cells that are lists or records.
            findings.left_out[name] = "not numbers"
            continue
        if words is not None:
            chain.words[name] = words
        if values.dtype.kind == "c" and values.imag.any():
            chain.columns |= {f"real({name})": values.real, f"imag({name})": values.imag}
        else:
            chain.columns[name] = values.real
    for name, value in source.remarks.items():
        held = chain.labels.get(name, value)
        if not isinstance(value, str) and not _agree(held, value):
            findings.warnings.append(
                f"{source.name}: {name} is taken as {held}, though a comment gives {value}."
            )
        elif name not in chain.columns and _agree(held, value):
            set_label(chain.labels, name, value, source.name)
    return chain


def _decoded(column: pd.Series, source: Source) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Numbers that were held as objects or text; or else codes and their words."""
    codes, found = pd.factorize(column)
    words = np.asarray(found, dtype=object)
    head = [str(word).strip() for word in words[:100]]
    if head and all(map(COMPLEX.fullmatch, head)):
        parts = [re.sub(r"^\((.*),(.*)\)$", r"\1+\2j", str(word).strip()) for word in words]
        numbers = np.array([_complex(each) for each in parts])
    elif set(head) <= {"True", "False"}:
        numbers = (words.astype(str) == "True").astype(np.float64)
    else:
        # A double would round a 64-bit seed, and so merge its run with the next.
        is_text = 2 * pd.to_numeric(pd.Series(head), errors="coerce").count() <= len(head)
        if is_text or any(map(_LONG_INTEGER.fullmatch, head)):
            return codes, words
        numbers = np.asarray(pd.to_numeric(words, errors="coerce"), dtype=np.float64)
    if len(stray := np.flatnonzero(np.isnan(numbers))):
        row = column.index[np.argmax(codes == stray[0])]
        raise PhaselineError(f"{source.place([row])}: {column.name} is {column[row]!r}, no number")
    return np.append(numbers, np.nan)[codes], None


def _complex(text: str) -> complex:
    try:
        return complex(
            text.replace(" ", "").replace("+-", "-").replace("im", "j").replace("i", "j")
        )
    except ValueError:
        return complex("nan")


def set_label(labels: dict[str, Value], name: str, value: Any, place: str) -> None:
    held = labels.get(name, value)
    if not _agree(held, value):
        raise PhaselineError(f"{place}: {name} is given as {held} and also as {value}")
    if isinstance(held, int | float) and isinstance(value, int | float):
        labels[name] = _by_digits(held, value)[1]
    else:
        labels[name] = str(value).strip()


def _by_digits(*numbers: float) -> list[float]:
    return sorted(map(without_float32_noise, numbers), key=lambda each: len(str(each)))


def _agree(held: Any, value: Any) -> bool:
    """A path often holds a rounded value."""
    if not (isinstance(held, int | float) and isinstance(value, int | float)):
        return str(held) == str(value)
    short, long = _by_digits(held, value)
    decimals = len(f"{short:.12g}".partition(".")[2])
    return short == long or abs(short - long) < 10.0**-decimals * (0.51 if decimals else 1e-6)


@lru_cache(maxsize=4096, typed=True)
def without_float32_noise(value: Any) -> Any:
    """2.299999952316284 and 2.29999995 are how single precision prints 2.3."""
    if not isinstance(value, float) or not 1e-30 < abs(value) < 1e30 or value.is_integer():
        return value
    single = np.float32(value)
    short = float(f"{single:.6g}")
    prints = {float(f"{float(single):.{digits}g}") for digits in range(8, 18)}
    return short if np.float32(short) == single and value in prints else float(f"{value:.12g}")
