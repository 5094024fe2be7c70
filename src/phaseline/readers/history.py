"""A chain's rows in their true order, less those that hold no sample."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from phaseline.errors import PhaselineError
from phaseline.readers.bookkeeping import USUAL
from phaseline.readers.chain import HEAD, SHORTEST_RUN, Rows, leave_out
from phaseline.readers.source import Findings

_SHORTEST_PASS = 50


def in_order(chain: Rows, findings: Findings) -> list[Rows]:
    """After a restart the later rows count. A chain that starts over is a replica."""
    if (counts := chain.counts) is None or len(counts) < 2:
        return _passes(chain)
    steps, counter = np.diff(counts), chain.counter
    back = np.flatnonzero(steps <= 0) + 1
    if not len(back):
        return [chain]
    last_digit = 10 ** (np.floor(np.log10(max(1, counts[-1]))) - 5)
    if steps.min() == 0 and counts[back[0]] >= 1e6 and steps[back[0] :].max() <= last_digit:
        return [replace(chain, counts=None)]  # Printed with six digits, too few to tell.
    if len(np.unique(counts)) == len(counts):
        findings.notes.append(f"{chain.source.name}: rows were put in the order of {counter}.")
        return in_order(chain.take(np.argsort(counts)), findings)
    if len(back) > max(2, (1 - USUAL) * len(steps)):
        raise PhaselineError(
            f"{chain.place(back[:1])}: {counter} repeats again and again, so several chains are "
            "mixed; name the column that tells them apart with --replica, --size or --parameters"
        )
    anew = [row for row in back[counts[back] <= counts[0]] if not _begins_alike(chain, row)]
    if anew:
        findings.warnings.append(f"{chain.place(anew)}: {counter} starts over; a replica begins.")
        parts = (chain.take(slice(*ends)) for ends in pairwise([0, *anew, len(chain)]))
        return [each for part in parts for each in in_order(part, findings)]
    lowest_later = np.r_[np.fmin.accumulate(counts[::-1])[::-1][1:], np.inf]
    repeated = counts >= lowest_later
    findings.warnings.append(
        f"{chain.place(back)}: {counter} goes back, as after a restart; "
        f"{repeated.sum()} earlier samples that were made again are left out."
    )
    return in_order(chain.take(~repeated), findings)


def gaps(chain: Rows) -> NDArray[np.intp]:
    """The rows before which sweeps are missing."""
    steps = np.diff([0, 1] if chain.counts is None or len(chain) < 2 else chain.counts)
    return np.flatnonzero(steps > 1.5 * np.median(steps[:HEAD])) + 1


def _passes(chain: Rows) -> list[Rows]:
    """A table that comes back to a coupling, as in heating and cooling, holds two chains."""
    edges = [0, *np.flatnonzero(np.diff(chain.rows) > _SHORTEST_PASS) + 1, len(chain)]
    if not 2 < len(edges) <= 5 or min(np.diff(edges)) < _SHORTEST_PASS:
        return [chain]
    return [chain.take(slice(*ends)) for ends in pairwise(edges)]


def _begins_alike(chain: Rows, row: int) -> bool:
    rows = min(row, len(chain) - row, SHORTEST_RUN)
    return all(np.array_equal(each[:rows], each[row:][:rows]) for each in chain.columns.values())


def without_unwritten(chains: Sequence[Rows], findings: Findings) -> list[Rows]:
    """An array that was allocated in advance reads as zeros where no sample was put.

    Discrete observables can all be zero in a true sample. Then short stretches of zeros occur
    between the other rows, and only a much longer one at the end is taken as unwritten.
    """
    chains = [_without(chain, _rows_of(np.isnan, chain), "NaN", findings) for chain in chains]
    zeros = [_rows_of(np.logical_not, chain) for chain in chains]
    inner = [_inner_stretches(each) for each in zeros]
    pooled = np.concatenate([[], *inner])
    are_all_unwritten = pooled.min(initial=SHORTEST_RUN) >= SHORTEST_RUN
    longest = pooled.max(initial=0)
    kept = []
    for chain, unwritten, own in zip(chains, zeros, inner, strict=True):
        if unwritten.any() and not are_all_unwritten:
            written = len(np.trim_zeros(~unwritten, "b"))
            natural = 2 * own.max(initial=0) if longest < SHORTEST_RUN else 4 * longest
            is_tail = len(chain) - written > natural and (written or longest < SHORTEST_RUN)
            unwritten[: written if is_tail else None] = False
        kept.append(_without(chain, unwritten, "zeros", findings))
    return [chain for chain in kept if len(chain)]


def _without(chain: Rows, rows: NDArray[np.bool_], what: str, findings: Findings) -> Rows:
    if not rows.any():
        return chain
    findings.warnings.append(
        f"{chain.place(rows)}: left out, holding only {what}, as if never written."
    )
    return chain.take(~rows)


def _rows_of(test: np.ufunc, chain: Rows) -> NDArray[np.bool_]:
    """Those in which every number passes the test."""
    numbers = [values for name, values in chain.columns.items() if name not in chain.words]
    rows = np.full(len(chain), bool(numbers))
    for values in numbers:
        rows &= test(values)
        if not rows.any():
            break
    return rows


def _inner_stretches(marked: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The lengths of the marked stretches that end before the last row."""
    edges = np.flatnonzero(np.diff(marked, prepend=False)) if marked.any() else np.empty(0, int)
    return np.diff(edges)[::2]


def without_missing(chains: Sequence[Rows], findings: Findings) -> list[Rows]:
    """A row with NaN or infinity goes. A column that often lacks a value goes instead."""
    sparse, gappy = {}, set()
    for chain in chains:
        absent = {name: ~np.isfinite(values) for name, values in chain.columns.items()}
        if not any(each.any() for each in absent.values()):
            continue
        gappy.add(chain)
        filled = ~np.all(list(absent.values()), axis=0)
        for name, rows in absent.items() if filled.any() else ():
            if (share := rows[filled].mean()) == 1:
                del chain.columns[name]
            elif share > 0.25:
                sparse[name] = f"{share:.0%} of its values are missing in {chain.source.name}"
    leave_out(sparse, chains, findings)
    findings.warnings += [f"{name} is left out: {why}." for name, why in sparse.items()]
    kept = []
    for chain in chains:
        bad = np.zeros(len(chain), dtype=np.bool_)
        for values in chain.columns.values() if chain in gappy else ():
            bad |= ~np.isfinite(values)
        if bad.any():
            findings.warnings.append(
                f"{chain.place(bad)}: left out, with a value that is missing or not finite."
            )
        kept.append(chain.take(~bad) if bad.any() else chain)
    return [chain for chain in kept if len(chain)]
