"""Files at one point that hold one chain: its parts in turn, or its observables side by side."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice
from os.path import commonprefix
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.errors import PhaselineError
from phaseline.readers import hints
from phaseline.readers.bookkeeping import is_counter
from phaseline.readers.chain import Rows, differ, grouped, grouped_by_labels
from phaseline.readers.history import gaps
from phaseline.readers.source import Findings, listed


def join_files(
    points: Sequence[Sequence[Rows]], replica: Sequence[str], findings: Findings
) -> list[Rows]:
    """Each of `points` holds the chains that no parameter tells apart. `replica` are labels."""
    words = [_own_words([chain.source.name for chain in point]) for point in points]
    for point, own in zip(points, words, strict=True):
        _refuse_parameters_in_names(point, own, replica)
    _name_observables(points, words)

    def labels(chain: Rows) -> tuple[Any, ...]:
        """A restart may print a new seed in its comments."""
        return tuple(chain.labels.get(k) for k in replica if k not in chain.source.remarks)

    joined = []
    for point, own in zip(points, words, strict=True):
        whole = []
        for alike in grouped(point, [frozenset(chain.columns) for chain in point]):
            alike = _interleaved(alike)
            for parts in grouped(alike, map(labels, alike)):
                whole += _in_turn(parts, own, findings)
        marks = [(*labels(c), *_chain_words(c, own)) for c in whole]
        joined.append(
            [each for files in grouped(whole, marks) for each in _side_by_side(files, findings)]
        )
    _refuse_unlike_replicas(joined, words, replica)
    return [chain for point in joined for chain in point]


def _refuse_unlike_replicas(
    points: Sequence[Sequence[Rows]],
    words: Sequence[Mapping[str, list[str]]],
    replica: Sequence[str],
) -> None:
    """Files that nothing calls replicas must bear that out, by agreeing at some points."""
    compared = 0
    unlike: list[tuple[Rows, Rows, str]] = []
    for point, own in zip(points, words, strict=True):
        pairs = [
            (first, other)
            for first, *others in grouped_by_labels(point, replica)
            for other in others
            if not all(
                hints.CHAIN_WORD.fullmatch(word) and not word.isdigit()
                for word in {*own[first.source.name]} ^ {*own[other.source.name]}
            )
        ]
        compared += bool(pairs)
        # Replicas may choose opposite signs.
        differences = (
            (first, other, name)
            for first, other in pairs
            for name in first.columns
            if name in other.columns
            and differ(np.abs(first.columns[name]), np.abs(other.columns[name]))
        )
        unlike += islice(differences, 1)
    if compared > 2 and len(unlike) >= 0.8 * compared:
        first, other, name = unlike[0]
        raise PhaselineError(
            f"{first.source.name} and {other.source.name} have the same parameters, but such "
            f"files differ in {name} at {len(unlike)} of {compared} points; in --pattern, write "
            "{observable}, {replica} or the name of a parameter for the part in which their paths "
            "differ"
        )


def _own_words(names: Sequence[str]) -> dict[str, list[str]]:
    """The words of each name that not all the others have."""
    ending = commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    ending = re.sub(r"^[^\W\d_]*", "", ending)
    word = rf"(?:{hints.PARAMETER_WORD.pattern})(?![^\W_])|[^\W_]+"
    # A size may be joined to its neighbours, as in isingL16T2.
    spaced = {
        name: re.sub(r"(?<![A-Z])L\d+(?![\da-z.])", r" \g<0> ", name.removesuffix(ending))
        for name in names
    }
    words = {name: [each[0] for each in re.finditer(word, spaced[name])] for name in names}
    shared = reduce(Counter.__and__, map(Counter, words.values()))
    return {name: list(Counter(each) - shared) for name, each in words.items()}


def _chain_words(chain: Rows, words: Mapping[str, list[str]]) -> list[str]:
    """Those of its file's name that tell chains apart. Beside another word, so do a, b and c."""
    own = [word for word in words[chain.source.name] if word != chain.source.observable]
    others = [word for word in own if not hints.CHAIN_WORD.fullmatch(word)]
    has_kind = len(others) > 1 or chain.source.observable
    return [word for word in own if word not in others or (has_kind and word in "abcd")]


def _refuse_parameters_in_names(
    point: Sequence[Rows], words: Mapping[str, list[str]], replica: Sequence[str]
) -> None:
    observables = {chain.source.observable for chain in point}
    for name, own in words.items():
        own = [word for word in own if word not in observables]
        found = next(filter(None, map(hints.PARAMETER_WORD.fullmatch, own)), None)
        if found and len(grouped_by_labels(point, replica)) == 1:
            raise PhaselineError(
                f"{name} has the parameters of {next(k for k in words if k != name)}, but its "
                f"path says {found[0]}; in --pattern, write {{{found[1] or 'L'}}} for that number, "
                "or {replica} if they are replicas"
            )


def _name_observables(
    points: Sequence[Sequence[Rows]], words: Sequence[Mapping[str, list[str]]]
) -> None:
    """Columns without a name take their file's, as in energy.dat and magnetisation.dat.

    Replicas agree at most points, and two observables at almost none.
    """
    kinds: dict[Rows, str] = {}
    differences: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for point, own in zip(points, words, strict=True):
        series = {}
        for chain in point:
            if chain.columns and all(map(hints.UNNAMED_COLUMN.fullmatch, chain.columns)):
                telling = (w for w in own[chain.source.name] if w not in _chain_words(chain, own))
                kinds[chain] = "_".join(telling)
                series[kinds[chain]] = [*chain.columns.values()][-1]
        for kind in sorted(series)[1:]:
            differences[min(series), kind].append(differ(series[min(series)], series[kind]))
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


def _interleaved(parts: list[Rows]) -> list[Rows]:
    """In parallel tempering each walker's file holds some of the sweeps at a coupling."""
    if len(parts) < 2 or 2 * sum(len(gaps(part)) > 1 for part in parts) <= len(parts):
        return parts
    sweeps = [part.counts for part in parts if part.counts is not None]
    counts = np.concatenate(sweeps)
    if len(sweeps) < len(parts) or len(np.unique(counts)) < len(counts):
        return parts
    whole = parts[0].followed_by(parts[1:]).take(np.argsort(counts))
    return [whole] if is_counter("", np.sort(counts)) else parts


def _in_turn(
    parts: Sequence[Rows], words: Mapping[str, list[str]], findings: Findings
) -> list[Rows]:
    """Each part continues the chain that its sweeps go on from. The later rows count."""
    sweeps = {part: part.counts for part in parts if part.counts is not None and len(part) > 1}
    chains = [[part] for part in parts if part not in sweeps]
    by_start = sorted(sweeps, key=lambda part: sweeps[part][0])
    for part in by_start:
        is_later = sweeps[part][0] > sweeps[by_start[0]][0]
        open_ends = (
            [
                c
                for c in chains
                if c[-1] in sweeps and _goes_on(c[-1], part, words[part.source.name])
            ]
            if is_later
            else []
        )
        # Of several streams, it belongs to the one whose name is most like its own.
        likeness = [
            len({*words[c[-1].source.name]} & {*words[part.source.name]}) for c in open_ends
        ]
        if likeness.count(max(likeness, default=0)) != 1:
            chains.append([part])
            continue
        chain = open_ends[np.argmax(likeness)]
        if (repeated := sweeps[chain[-1]] >= sweeps[part][0]).any():
            findings.warnings.append(
                f"{chain[-1].place(repeated)}: left out, as {part.place()} makes these "
                f"{repeated.sum()} samples again, after a restart."
            )
            chain[-1] = chain[-1].take(~repeated)
        chain.append(part)
    return [first.followed_by(others) if others else first for first, *others in chains]


def _goes_on(earlier: Rows, later: Rows, words: Sequence[str]) -> bool:
    """Replicas with unequal thermalisation overlap in their sweeps too. So an overlap must hold
    the same samples, unless the file is the same or its name says that it continues."""
    before, after = earlier.counts, later.counts
    if before is None or after is None or after[0] <= before[0] or earlier.source is later.source:
        return False
    if earlier.source.name == later.source.name or hints.CONTINUED.search(" ".join(words)):
        return True
    if after[0] > before[-1]:
        return bool(after[0] - before[-1] <= 1.5 * (before[1] - before[0]))
    row = np.searchsorted(before, after[0])
    return all(values[row] == later.columns[name][0] for name, values in earlier.columns.items())


def _side_by_side(files: Sequence[Rows], findings: Findings) -> list[Rows]:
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


def _paired(files: Sequence[Rows], findings: Findings) -> list[Rows]:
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
