"""Scans of very many runs as a bounded number of long chains, so that their cost stays linear."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from phaseline.analysis.chains.defects import levels
from phaseline.result.chains import CheckedRun, Point
from phaseline.scan import Run
from phaseline.stats.convergence import Convergence, Series

MOST_RUNS = 200
"""At one size. Beyond it the replicas at a point are merged, and beyond as many couplings the
neighbours that are alike are pooled."""
_FEWEST_POOLS = 100
_WIDEST_SHIFT = 0.25
"""From a pool's mean, in standard deviations. The drift within it then adds 2% to its variance."""


def pooled(points: Sequence[Point], watch: Callable[[Run], Series]) -> Sequence[Point]:
    chains = [chain for point in points for chain in point.chains]
    # Each retuned chain has an action of its own.
    if len(chains) <= MOST_RUNS or any(chain.retuning for chain in chains):
        return points
    if len(points) > MOST_RUNS:
        points = [_pool(each) if len(each) > 1 else each[0] for each in _alike(points, watch)]
    return [
        replace(point, merged=_merged(point.equilibrated)) if len(point.equilibrated) > 1 else point
        for point in points
    ]


def _alike(points: Sequence[Point], watch: Callable[[Run], Series]) -> list[list[Point]]:
    pools: list[list[Point]] = []
    total = np.zeros(0)
    for point in points:
        means, deviations = levels([chain.run for chain in point.counted], watch)
        independent = sum(chain.convergence.effective_samples for chain in point.counted) / 2
        reach = deviations * (_WIDEST_SHIFT + 2 / math.sqrt(independent))
        has_room = pools and len(pools[-1]) * _FEWEST_POOLS < len(points)
        if has_room and np.all(np.abs(means - total / len(pools[-1])) <= reach):
            pools[-1].append(point)
            total = total + means
        else:
            pools.append([point])
            total = means
    return pools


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
