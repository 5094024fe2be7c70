"""Which columns label the runs of a table, and which were measured.

A loop wrote the labels, so they stand in blocks or take turns. An observable wanders, however
slowly. Each column is judged once, on all the files, since a slow one may be frozen in some.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phaseline.errors import PhaselineError
from phaseline.readers import hints
from phaseline.readers.bookkeeping import is_counter
from phaseline.readers.chain import (
    HEAD,
    SHORTEST_RUN,
    Rows,
    changes,
    column_names,
    columns_called,
    is_whole,
    leave_out,
)
from phaseline.readers.source import MAX_RUNS, Declarations, Findings, require_within

Cuts = list[tuple[Rows, NDArray[np.intp]]]
"""The chains in which a column changes, with the rows where it does."""


def split_runs(chains: list[Rows], request: Declarations, findings: Findings) -> list[Rows]:
    """A chain for each run, in the order of the rows, with its constant columns as labels."""
    position = {chain.source: number for number, chain in enumerate(chains)}
    for name in (*request.parameters, *request.replica):
        _leave_out_if_measured(name, chains, findings)
        chains = _split(chains, name)
    for name in _hinted(chains, request):
        _leave_out_if_measured(name, chains, findings)
        if _bears_out_its_name(name, chains):
            chains = _split(chains, name)
    while found := _next_label(chains, request):
        chains = _split(chains, found)
    for name in column_names(chains):
        if name not in request.observables and _is_constant(name, chains):
            chains = _split(chains, name)
        elif name in hints.COUPLINGS:
            _leave_out_if_measured(name, chains, findings)
    for chain in chains:  # A stored mean of E must not stand in for its samples.
        chain.labels = {k: value for k, value in chain.labels.items() if k not in chain.columns}
    return sorted(chains, key=lambda chain: (position[chain.source], chain.rows[0]))


def refuse_two_readings(place: str, name: str, evidence: str) -> NoReturn:
    raise PhaselineError(
        f"{place}: {name} {evidence}. If it was set, give --parameters {name} (or --coupling, or "
        f"--size); if it only tells chains apart, --replica {name}; if it was measured, "
        f"--observables {name}"
    )


def _split(chains: Sequence[Rows], name: str) -> list[Rows]:
    found = []
    for chain in chains:
        for part in _parts(chain, name) if name in chain.columns else [chain]:
            if name in part.columns:
                part.lift(name)
            found.append(part)
    return found


def _parts(chain: Rows, name: str) -> Iterator[Rows]:
    """The rows with each value of a column, in their order."""
    values = chain.columns[name]
    edges = np.r_[0, changes(values), len(values)]
    codes = pd.factorize(values[edges[:-1]], use_na_sentinel=False)[0]
    require_within(MAX_RUNS, codes.max() + 1, f"runs, one for each {name}", chain.source.name)
    if codes.max() + 1 < len(codes):
        rows = np.repeat(codes, np.diff(edges))
        chain = chain.take(np.argsort(rows, kind="stable"))
        edges = np.r_[0, np.cumsum(np.bincount(rows))]
    return (chain.take(slice(start, end)) for start, end in pairwise(edges))


def _is_fast(values: NDArray[Any]) -> bool:
    return len(changes(values[:HEAD])) * SHORTEST_RUN > min(len(values), HEAD)


def _is_constant(name: str, chains: Sequence[Rows]) -> bool:
    columns = columns_called(name, chains)
    return not any(len(changes(each[:HEAD])) or len(changes(each)) for each in columns)


def _leave_out_if_measured(name: str, chains: Sequence[Rows], findings: Findings) -> None:
    """Where the path gives it too. In molecular dynamics that is the thermostat's temperature,
    and in parallel tempering only the one at which a walker began."""
    given = [chain for chain in chains if name in chain.labels and name in chain.columns]
    moving = [each for each in columns_called(name, given) if len(changes(each)) > SHORTEST_RUN]
    if moving and len(pd.unique(moving[0])) <= len({chain.labels[name] for chain in given}):
        for chain in given:
            del chain.labels[name]
    elif moving:
        leave_out({name: "measured, beside the parameter of that name"}, given, findings)


def _hinted(chains: Sequence[Rows], request: Declarations) -> list[str]:
    names = [name for name in column_names(chains) if name not in request.observables]
    sizes = () if request.size else hints.SIZES
    # Beside a known coupling, `temp` or `delta` is more likely measured.
    couplings = hints.COUPLINGS[: 2 if _has_coupling(chains, request) else None]
    known = [name for name in (*couplings, *sizes) if name in names]
    return [*known, *filter(hints.REPLICA.fullmatch, names)]


def _has_coupling(chains: Sequence[Rows], request: Declarations) -> bool:
    names = request.couplings or hints.COUPLINGS
    return any(len({chain.labels.get(name) for chain in chains}) > 1 for name in names)


def _cuts(name: str, chains: Sequence[Rows]) -> Cuts:
    found = ((chain, changes(chain.columns[name])) for chain in chains if name in chain.columns)
    return [(chain, rows) for chain, rows in found if len(rows)]


def _share_of_short_stretches(cuts: Cuts) -> float:
    """Without each chain's last stretch, which a running job may just have begun."""
    lengths = np.concatenate([np.diff(rows, prepend=0) for _, rows in cuts])
    return float(np.mean(lengths < SHORTEST_RUN))


def _bears_out_its_name(name: str, chains: Sequence[Rows]) -> bool:
    """It stands in blocks, or each of its values has about as many rows as the others."""
    if not (cuts := _cuts(name, chains)):
        return True
    is_replica = hints.REPLICA.fullmatch(name)
    if is_replica and not all(is_whole(chain.columns[name]) for chain, _ in cuts):
        return False
    if _share_of_short_stretches(cuts) <= 0.2:
        return True
    if is_replica and all(_counts_without_repeats(chain) for chain, _ in cuts):
        return False  # The walker that is at this coupling, in parallel tempering.
    counts = [
        np.bincount(pd.factorize(each.columns[name], use_na_sentinel=False)[0]) for each, _ in cuts
    ]
    if all(each.min() >= max(2, each.mean() / 2) for each in counts):
        return True
    if min(each.min() for each in counts) >= SHORTEST_RUN:
        place = cuts[0][0].place(cuts[0][1][:1])
        refuse_two_readings(place, name, "is named like a label, but wanders like an observable")
    return False


def _counters(chain: Rows) -> list[NDArray[Any]]:
    numbers = ((k, values) for k, values in chain.columns.items() if k not in chain.words)
    return [values for name, values in numbers if is_counter(name, values)]


def _counts_without_repeats(chain: Rows) -> bool:
    named = filter(hints.COUNTER.fullmatch, chain.columns)
    return any("index" not in k.lower() and pd.Index(chain.columns[k]).is_unique for k in named)


def _next_label(chains: Sequence[Rows], request: Declarations) -> str | None:
    """Of the columns that no name has settled, the label that cuts the chains least."""
    slow, fast = {}, []
    for name in column_names(chains):
        if name in request.observables or hints.PHASE.fullmatch(name):
            continue
        if any(map(_is_fast, columns_called(name, chains))):
            fast.append(name)
        elif cuts := _cuts(name, chains):
            slow[name] = cuts
    names = sorted(slow, key=lambda name: sum(len(rows) for _, rows in slow[name]))
    for name in names:
        if _changes_between_runs(slow[name]) or _repeats_a_sequence(name, slow[name], chains):
            return name
    for name in fast:
        if not hints.COUNTER.fullmatch(name) and _takes_turns(name, chains):
            return name
    for name in (name for name in names if not _share_of_short_stretches(slow[name])):
        chain, rows = slow[name][0]
        if name in chain.words or not _any_varies(chains, request):
            return name
        if not _wanders(name, slow[name]):
            evidence = "changes here and seldom elsewhere, so it may label runs or be measured"
            refuse_two_readings(chain.place(rows[:1]), name, evidence)
    return None


def _any_varies(chains: Sequence[Rows], request: Declarations) -> bool:
    """Any label that may be the coupling. There must be one."""
    names = {name for chain in chains for name in chain.labels}
    names -= {*hints.PARAMETERS, *request.replica, request.size} - {*request.couplings}
    free = (k for k in names if not (hints.REPLICA.fullmatch(k) or hints.SETTING.fullmatch(k)))
    return any(len({chain.labels.get(name) for chain in chains}) > 1 for name in free)


def _changes_between_runs(cuts: Cuts) -> bool:
    """Where the sweeps start over, or where rows of other runs lay between."""
    at_seams = []
    for chain, rows in cuts:
        seams = np.diff(chain.rows) > SHORTEST_RUN
        seams &= seams.sum() * SHORTEST_RUN <= len(chain)
        for counts in _counters(chain):
            seams |= counts[1:] < counts[:-1]
        at_seams.append(seams[rows - 1])
    return bool(np.concatenate(at_seams).mean() >= 0.9)


def _repeats_a_sequence(name: str, cuts: Cuts, chains: Sequence[Rows]) -> bool:
    """Most chains go through the same values in the same order, and none goes its own way."""
    sequences = Counter(chain.columns[name][np.r_[0, rows]].tobytes() for chain, rows in cuts)
    (usual, count), *others = sequences.most_common()
    is_usual = count >= 2 and 2 * count > sum(name in chain.columns for chain in chains)
    dtype = cuts[0][0].columns[name].dtype
    values = set(np.frombuffer(usual, dtype).tolist())
    return is_usual and all(
        set(np.frombuffer(each, dtype).tolist()) <= values for each, _ in others
    )


def _takes_turns(name: str, chains: Sequence[Rows]) -> bool:
    """Row by row, as the runs of parallel tempering are written."""
    for values in columns_called(name, chains):
        head = values[:HEAD]
        turn = 1 + int(np.argmax(head[1:] == head[0])) if len(head) > 1 else 1
        if turn * SHORTEST_RUN > len(head) or not np.array_equal(head[turn:], head[:-turn]):
            return False
    return True


def _wanders(name: str, cuts: Cuts) -> bool:
    """It goes up and down, unlike a seed; or it is an integer that moves while the sweeps go on."""
    paths = [chain.columns[name][np.r_[0, rows]].astype(np.float64) for chain, rows in cuts]
    values, steps = np.concatenate(paths), np.concatenate([np.diff(each) for each in paths])
    if steps.min() < 0 < steps.max() or np.isnan(steps).any():
        return not is_whole(values) or len(np.unique(values)) < len(values)
    is_stepwise = is_whole(values) and np.abs(steps).max() <= 2
    return is_stepwise and all(_counts_without_repeats(chain) for chain, _ in cuts)
