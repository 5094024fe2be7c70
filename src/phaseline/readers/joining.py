"""Files at one point that hold one chain: its parts in turn, or its observables side by side."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from os.path import commonprefix
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.errors import PhaselineError
from phaseline.readers import hints
from phaseline.readers.chain import HEAD, Chain, grouped
from phaseline.readers.source import Findings, listed


def join_files(points: Sequence[Sequence[Chain]], findings: Findings) -> list[Chain]:
    """Each of `points` holds the chains that no parameter and no replica label tells apart."""
    words = [_own_words([chain.source.name for chain in point]) for point in points]
    _name_observables(points, words)
    joined = []
    for point, own in zip(points, words, strict=True):
        marks = {name: tuple(filter(hints.CHAIN_WORD.fullmatch, own[name])) for name in own}
        replicas = {name: tuple(filter(_names_a_replica, marks[name])) for name in own}
        alike = grouped(point, [(frozenset(c.columns), replicas[c.source.name]) for c in point])
        whole = [chain for parts in alike for chain in _in_turn(parts, findings)]
        mates = grouped(whole, [marks[chain.source.name] for chain in whole])
        joined += [chain for files in mates for chain in _side_by_side(files, findings)]
    return joined


def _own_words(names: Sequence[str]) -> dict[str, list[str]]:
    """The words of each name that not all the others have."""
    ending = commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    ending = re.sub(r"^[^\W\d_]*", "", ending)
    words = {name: re.findall(r"[^\W_]+", name.removesuffix(ending)) for name in names}
    shared = reduce(Counter.__and__, map(Counter, words.values()))
    return {name: list(Counter(each) - shared) for name, each in words.items()}


def _names_a_replica(word: str) -> bool:
    return not (word.isdigit() or hints.CONTINUED.search(word))


def _name_observables(
    points: Sequence[Sequence[Chain]], words: Sequence[Mapping[str, list[str]]]
) -> None:
    """Columns without a name take their file's, as in energy.dat and magnetisation.dat.

    Replicas agree at most points, and two observables at almost none.
    """
    kinds: dict[Chain, str] = {}
    differences: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for point, own in zip(points, words, strict=True):
        series = {}
        for chain in point:
            if chain.columns and all(map(hints.UNNAMED_COLUMN.fullmatch, chain.columns)):
                telling = (w for w in own[chain.source.name] if not hints.CHAIN_WORD.fullmatch(w))
                kinds[chain] = "_".join(telling)
                series[kinds[chain]] = [*chain.columns.values()][-1][-HEAD:]
        for kind in sorted(series)[1:]:
            differences[min(series), kind].append(_differ(series[min(series)], series[kind]))
    shares = {pair: np.mean(each) for pair, each in differences.items() if len(each) > 1}
    most = max(shares.values(), default=0)
    named = {c: c.source.observable for point in points for c in point if c.source.observable}
    if 0.5 < most < 0.8 and not named:
        raise PhaselineError(
            f"the files named {' and '.join(max(shares, key=shares.__getitem__))} differ at some "
            "points only, so they may hold two observables or two chains; in --pattern, write "
            "{observable} or {replica} for that part of their names"
        )
    for chain, kind in (named or (kinds if most >= 0.8 else {})).items():
        is_alone = len(chain.columns) == 1
        chain.columns = {
            (kind or name) if is_alone else f"{kind}_{name}": values
            for name, values in chain.columns.items()
        }


def _differ(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """Their middle halves do not meet, or one is several times as wide."""
    lows, highs = np.transpose(
        [np.nanquantile(1.0 * each, [0.25, 0.75]) for each in (first, second)]
    )
    return bool(lows.max() > highs.min() or max(highs - lows) > 3 * min(highs - lows))


def _in_turn(parts: Sequence[Chain], findings: Findings) -> list[Chain]:
    """A file continues another if its sweeps go on from there. The later rows count.

    Replicas with unequal thermalisation overlap in their sweeps too, so an overlap must hold the
    same samples, or the file's name must say that it continues.
    """
    sweeps = {part: part.counts for part in parts if part.counts is not None and len(part) > 1}
    starts = {part: counts[0] for part, counts in sweeps.items()}
    if not 1 < len(parts) == len(set(starts.values())) == len({part.source for part in parts}):
        return list(parts)
    first, *others = sorted(parts, key=starts.__getitem__)
    chains = [[first]]
    for part in others:
        last = chains[-1][-1]
        repeated = sweeps[last] >= starts[part]
        if repeated.any():
            row = np.argmax(repeated)
            is_same = all(each[row] == part.columns[k][0] for k, each in last.columns.items())
            goes_on = is_same or bool(hints.CONTINUED.search(part.source.name))
        else:
            goes_on = starts[part] - sweeps[last][-1] <= 1.5 * (sweeps[last][1] - starts[last])
        if not goes_on:
            chains.append([])
        elif repeated.any():
            findings.warnings.append(
                f"{last.place(repeated)}: left out, as {part.source.name} makes these "
                f"{repeated.sum()} samples again, after a restart."
            )
            chains[-1][-1] = last.take(~repeated)
        chains[-1].append(part)
    return [first.followed_by(others) if others else first for first, *others in chains]


def _side_by_side(files: Sequence[Chain], findings: Findings) -> list[Chain]:
    """Files whose columns differ. Those that they share must be equal, or they are replicas."""
    if not 1 < len(files) == len({frozenset(chain.columns) for chain in files}):
        return list(files)
    seen: dict[str, NDArray[Any]] = {}
    for name, values in (item for chain in files for item in chain.columns.items()):
        if not np.array_equal(seen.setdefault(name, values), values):
            return list(files)
    paired = _paired(files, findings)
    columns = {name: values for chain in paired for name, values in chain.columns.items()}
    labels = {name: value for chain in paired for name, value in chain.labels.items()}
    leader = max(paired, key=lambda chain: chain.source.configurations is not None)
    return [replace(leader, columns=columns, labels=labels)]


def _paired(files: Sequence[Chain], findings: Findings) -> list[Chain]:
    """By their sweeps; or row by row, if one only lags a little behind, as in a running job."""
    sweeps = [chain.counts for chain in files if chain.counts is not None]
    lengths = [len(chain) for chain in files]
    names = listed([f"{chain.source.name} ({len(chain)} rows)" for chain in files])
    if len(sweeps) == len(files) and len(shared := reduce(np.intersect1d, sweeps)) > 1:
        paired = [c.take(np.isin(each, shared)) for c, each in zip(files, sweeps, strict=True)]
    elif min(lengths) >= 0.9 * max(lengths):
        paired = [chain.take(slice(min(lengths))) for chain in files]
    else:
        raise PhaselineError(
            f"{names} hold different observables of one point, and their rows cannot be paired; "
            "give each a column of sweeps, or analyse them one at a time"
        )
    if len(paired[0]) < max(lengths):
        findings.warnings.append(f"{names}: only the {len(paired[0])} rows that all have are used.")
    return paired
