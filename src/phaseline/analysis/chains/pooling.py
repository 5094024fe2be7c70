"""Scans of very many runs as a bounded number of long chains, so that their cost stays linear."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from phaseline.result.chains import CheckedRun, Point
from phaseline.stats.convergence import Convergence

MOST_RUNS = 200
"""At one size. Beyond it the replicas at a point are merged, and beyond as many couplings those
are pooled: so many noisy points would also hold a false peak by chance."""
POOLED_POINTS = 100


def pooled(points: Sequence[Point]) -> Sequence[Point]:
    chains = [chain for point in points for chain in point.chains]
    # Each retuned chain has an action of its own.
    if len(chains) <= MOST_RUNS or any(chain.retuning for chain in chains):
        return points
    if len(points) > MOST_RUNS:
        edges = np.linspace(0, len(points), POOLED_POINTS + 1).astype(int)
        points = [_pool(points[first:last]) for first, last in pairwise(edges)]
    return [
        replace(point, merged=_merged(point.equilibrated)) if len(point.equilibrated) > 1 else point
        for point in points
    ]


def _pool(points: Sequence[Point]) -> Point:
    counted = [point for point in points if point.is_equilibrated] or points
    lengths = [sum(map(_length, point.counted)) for point in counted]
    return Point(
        float(np.average([point.coupling for point in counted], weights=lengths)),
        [chain for point in points for chain in point.chains],
        any(point.starts_disagree for point in points),
        any(point.is_bistable for point in points),
        max((point.r_hat for point in points if point.r_hat), default=None),
        is_pooled=True,
    )


def _length(chain: CheckedRun) -> int:
    return len(chain.run.samples) - chain.convergence.burn_in


def _merged(chains: Sequence[CheckedRun]) -> CheckedRun:
    lengths, first = list(map(_length, chains)), chains[0].run

    def averaged(tables: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        columns = {
            name: [table.get(name, value) for table in tables] for name, value in tables[0].items()
        }
        return {
            name: values[0]
            if len(set(values)) == 1 or isinstance(values[0], str)
            else float(np.average(values, weights=lengths))
            for name, values in columns.items()
        }

    run = replace(
        first,
        parameters=averaged([chain.run.parameters for chain in chains]),
        tuned=averaged([chain.run.tuned for chain in chains]),
        samples=pd.concat(
            [c.run.samples[c.convergence.burn_in :] for c in chains], ignore_index=True
        ),
        configurations=None,
    )
    tau = float(np.average([chain.convergence.tau for chain in chains], weights=lengths))
    return CheckedRun(run, Convergence(0, tau, None, sum(lengths) / (2 * tau)))
