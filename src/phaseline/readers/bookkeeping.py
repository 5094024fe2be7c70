"""Columns that vary within a run and are no observables: counters, totals, labels and text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.readers import hints
from phaseline.readers.chain import (
    HEAD,
    SHORTEST_RUN,
    Rows,
    column_names,
    columns_called,
    is_whole,
    leave_out,
)
from phaseline.readers.source import Declarations, Findings

USUAL = 0.9
"""The share of a counter's steps that restarts and gaps leave alone."""
_PROBED = 16
"""Chains that are enough to tell what kind of column it is."""


def is_counter(name: str, values: NDArray[Any]) -> bool:
    """It rises in even steps. One that is called a counter may also repeat, or be out of order."""
    head = values[:HEAD].astype(np.float64)
    head = head[np.isfinite(head)]
    steps = np.diff(head)
    if hints.COUNTER.fullmatch(name) and len(steps):
        if (steps >= 0).mean() >= USUAL:
            return True
        steps = np.diff(np.unique(values))
        if 2 * len(steps) < len(values):
            return False
    if len(steps) < SHORTEST_RUN or (steps > 0).mean() < USUAL:
        return False
    usual = np.median(steps)
    return bool((np.abs(steps - usual) <= 1e-3 * usual).mean() >= USUAL)


def take_counter(chains: Sequence[Rows], request: Declarations, findings: Findings) -> None:
    """Set each chain's `counts`. Other counters, labels and text go too."""
    reasons, counters = {}, []
    for name in column_names(chains):
        columns = _probed(name, chains)
        if any(name in chain.words for chain in chains):
            reasons[name] = "not numbers"
        elif name in request.observables:
            continue
        elif 2 * sum(is_counter(name, each) for each in columns) > len(columns):
            reasons[name] = "a counter"
            counters.append(name)
        elif _is_label(name, columns):
            reasons[name] = "a label"
    counters.sort(key=lambda name: (not hints.COUNTER.fullmatch(name), "index" in name.lower()))
    for chain in chains:
        if counter := next((name for name in counters if name in chain.columns), None):
            counts = chain.columns[counter]
            chain.counts = counts if counts.dtype.kind in "if" else counts.astype(np.float64)
            chain.counter = counter
    leave_out(reasons, chains, findings)


def leave_out_accumulated(
    chains: Sequence[Rows], request: Declarations, findings: Findings
) -> None:
    """What sums up a chain's past is no function of its present state."""
    reasons = {}
    for name in column_names(chains):
        if name in request.observables:
            continue
        columns = _probed(name, chains)
        if _is_total([each[:HEAD] for each in columns], 0) and _is_total(columns, SHORTEST_RUN):
            reasons[name] = "a running total or a clock"
        elif 2 * sum(_is_running_mean(name, each) for each in columns) > len(columns):
            reasons[name] = "a running mean"
    leave_out(reasons, chains, findings)


def _probed(name: str, chains: Sequence[Rows]) -> list[NDArray[Any]]:
    columns = list(columns_called(name, chains))
    return columns[:: -(-len(columns) // _PROBED)]


def _is_label(name: str, columns: Sequence[NDArray[Any]]) -> bool:
    is_named = hints.PHASE.fullmatch(name) or hints.REPLICA.fullmatch(name)
    return bool(is_named) and all(is_whole(each[:HEAD]) for each in columns)


def _is_total(columns: Sequence[NDArray[Any]], fewest_moves: int) -> bool:
    """It moves one way only, but for a restart now and then."""
    steps = np.concatenate([np.diff(each.astype(np.float64)) for each in columns])
    back, forth = sorted([np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)])
    return bool(forth >= fewest_moves and back <= 0.03 * forth)


def _is_running_mean(name: str, values: NDArray[Any]) -> bool:
    """Its steps go either way and shrink as 1/n; or it is called a mean, and hardly moves."""
    head = values[:HEAD].astype(np.float64)
    steps = np.diff(head)
    if (rows := len(steps) // 16) < 4:
        return False
    early, middle, late = (np.abs(steps[k * rows : 2 * k * rows]).mean() for k in (1, 3, 8))
    if (
        hints.AVERAGE.search(name)
        and early > middle > 1.3 * late
        and np.mean(steps**2) < head.var() / 10
    ):
        return True
    rises = np.mean(steps[rows : 6 * rows] > 0)
    return bool(early > 1.8 * middle > 3.2 * late > early / 8 and 0.3 < rises < 0.7)
