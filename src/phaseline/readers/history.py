"""A chain's rows in their true order: restarts, gaps and missing values."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phaseline.errors import PhaselineError
from phaseline.readers.grouping import Chain
from phaseline.readers.source import Findings

COUNTER = re.compile(
    r"(?i)(mc|i|n)?_?(sweep|step|iter|iteration|mcs|traj|trajectory|sample|config|conf|cfg|index)"
    r"(_?(id|no|number))?"
)
_USUAL = 0.9
_HEAD = 4096


def is_counter(column: pd.Series) -> bool:
    """Sweeps or seconds: nearly every step is the same, or every step is forward."""
    steps = np.diff(column.iloc[:_HEAD].dropna().to_numpy(dtype=np.float64))
    if len(steps) < 8:
        return False
    usual = np.median(steps)
    is_even = usual != 0 and np.isclose(steps, usual, rtol=1e-3, atol=0).mean() >= _USUAL
    return bool(is_even or (steps > 0).mean() >= 0.99)


def in_order(chain: Chain, counter: str, findings: Findings) -> list[Chain]:
    """After a restart the later rows count. A chain that starts over is a replica."""
    samples, place = chain.samples, chain.source.place
    counts = samples[counter].to_numpy()
    counts = counts if counts.dtype.kind in "if" else counts.astype(np.float64)
    steps = np.diff(counts)
    back = np.flatnonzero(steps <= 0) + 1
    if not len(back):
        _report_gaps(chain, counter, steps, findings)
        return [chain]
    if samples[counter].is_unique:
        findings.notes.append(f"{chain.source.name}: rows were put in the order of {counter}.")
        return in_order(replace(chain, samples=samples.sort_values(counter)), counter, findings)
    if len(back) > max(2, (1 - _USUAL) * len(steps)):
        raise PhaselineError(
            f"{place([samples.index[back[0]]])}: {counter} repeats again and again, so several "
            "chains are mixed; call the column that tells them apart `replica`, or give --size"
        )
    for row in back[counts[back] <= counts[0]]:
        shared = min(row, len(samples) - row, 8)
        if not np.array_equal(samples.iloc[:shared], samples.iloc[row : row + shared]):
            findings.warnings.append(
                f"{place([samples.index[row]])}: {counter} starts over; a replica begins."
            )
            parts = (samples.iloc[a:b] for a, b in pairwise([0, row, len(samples)]))
            return [
                each
                for part in parts
                for each in in_order(replace(chain, samples=part), counter, findings)
            ]
    lowest_later = np.r_[np.fmin.accumulate(counts[::-1])[::-1][1:], np.inf]
    repeated = counts >= lowest_later
    findings.warnings.append(
        f"{place(list(samples.index[back]))}: {counter} goes back, as after a restart; "
        f"{repeated.sum()} earlier samples that were made again are left out."
    )
    return in_order(replace(chain, samples=samples[~repeated]), counter, findings)


def _report_gaps(chain: Chain, counter: str, steps: NDArray[Any], findings: Findings) -> None:
    usual = np.median(steps[:_HEAD]) if len(steps) else 0
    gaps = np.flatnonzero(steps > 1.5 * usual) + 1
    if len(gaps):
        findings.warnings.append(
            f"{chain.source.place(list(chain.samples.index[gaps]))}: a gap in {counter}; "
            "the samples on either side are taken as consecutive."
        )


def without_missing(chains: list[Chain], findings: Findings) -> None:
    """A row with NaN or infinity goes. A column that often lacks a value goes instead."""
    sparse = {}
    for chain in chains:
        absent = pd.DataFrame(
            {name: ~np.isfinite(values) for name, values in chain.samples.items()}
        )
        if not absent.any(axis=None):
            continue
        shares = absent[~absent.all(axis="columns")].mean()
        chain.samples = chain.samples.drop(columns=shares.index[shares == 1])
        for name in shares.index[(shares > 0.25) & (shares < 1)]:
            sparse[name] = f"{shares[name]:.0%} of its values are missing in {chain.source.name}"
    findings.left_out |= sparse
    findings.warnings += [f"{name} is left out: {why}." for name, why in sparse.items()]
    for chain in chains:
        samples = chain.samples.drop(columns=list(sparse), errors="ignore")
        bad = np.zeros(len(samples), dtype=np.bool_)
        for _, values in samples.items():
            bad |= ~np.isfinite(values.to_numpy())
        if bad.any():
            findings.warnings.append(
                f"{chain.source.place(list(samples.index[bad]))}: left out, with a value that is "
                "missing or not finite."
            )
        chain.samples = samples[~bad] if bad.any() else samples
