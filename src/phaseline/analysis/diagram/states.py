"""What the runs found at each point: one state where they agree, or one for each start."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phaseline.analysis.chains.points import gather
from phaseline.analysis.prepare.axes import group_by
from phaseline.analysis.prepare.invariants import Invariants
from phaseline.result.chains import Point
from phaseline.scan import Run
from phaseline.stats.arrays import Array, Indices
from phaseline.stats.blocking import final_error
from phaseline.stats.convergence import Series

_MOST_NAMED_STARTS = 4


@dataclass(frozen=True)
class States:
    names: Sequence[str]
    """Of the features."""
    places: Array
    points: Sequence[Point]
    layers: Indices
    """The state that each start reached at each point. Shape (starts, points)."""
    means: Array
    """Shape (states, features), as are `errors` and `spreads`."""
    errors: Array
    spreads: Array
    """The standard deviations of the samples."""
    is_equilibrated: NDArray[np.bool_]

    @classmethod
    def of(cls, runs: Sequence[Run], couplings: Sequence[str], invariants: Invariants) -> States:
        groups = group_by(runs, couplings)
        starts = sorted({str(run.start) for run in runs})
        # Where each run has a start of its own, only their order at a point can match them up.
        is_named = len(starts) <= _MOST_NAMED_STARTS
        layers = np.zeros((len(starts) if is_named else 2, len(groups)), dtype=np.intp)
        points = []
        found: list[tuple[Array, Array, Array, bool]] = []
        for index, replicas in enumerate(groups.values()):
            series = {id(run): invariants.series(run) for run in replicas}
            points.append(point := _examine(replicas, couplings[0], invariants, series))
            own = sorted({str(run.start) for run in replicas})
            parts = [point]
            if len(own) > 1 and not point.is_equilibrated:
                by_start = [[run for run in replicas if str(run.start) == each] for each in own]
                parts = [_examine(each, couplings[0], invariants, series) for each in by_start]
            chosen = (
                [own.index(each) if each in own else 0 for each in starts] if is_named else [0, -1]
            )
            layers[:, index] = len(found) + np.mod(chosen, len(parts))
            found += [(*_moments(part, series), part.is_equilibrated) for part in parts]
        used, layers = np.unique(layers, return_inverse=True)
        means, errors, spreads, settled = (
            np.array(each)[used] for each in zip(*found, strict=True)
        )
        places = np.array(list(groups), dtype=np.float64)
        distinct = np.unique(layers.reshape(-1, len(points)), axis=0)
        return cls(invariants.names, places, points, distinct, means, errors, spreads, settled)

    @property
    def point_of(self) -> Indices:
        """For each state."""
        points = np.empty(len(self.means), dtype=np.intp)
        points[self.layers] = np.arange(len(self.points))
        return points

    @property
    def standardised(self) -> Array:
        """The means, on a scale where a feature that is only noise counts for little."""
        scale = np.sqrt(self.means.var(axis=0) + np.mean(self.spreads**2, axis=0))
        return (self.means - self.means.mean(axis=0)) / scale


def _examine(
    runs: Sequence[Run], coupling: str, invariants: Invariants, series: Mapping[int, Series]
) -> Point:
    return gather(runs, coupling, lambda run: series[id(run)], invariants.physics)[0]


def _moments(point: Point, series: Mapping[int, Series]) -> tuple[Array, Array, Array]:
    """An unsettled chain gives its later half. A feature that is slow in it counts just once."""
    means, errors, spreads, lengths = [], [], [], []
    for chain in point.counted:
        values = np.column_stack(list(series[id(chain.run)].values()))
        values = values[
            chain.convergence.burn_in if point.is_equilibrated else (len(values) - 1) // 2 :
        ]
        spreads.append(values.std(axis=0))
        values = chain.retuned(values)
        errors.append([final_error(0.0, each) for each in values.T])
        means.append(values.mean(axis=0))
        lengths.append(len(values))
    shares = np.divide(lengths, sum(lengths))
    mean = shares @ means
    scatter = np.sqrt(shares @ (means - mean) ** 2)
    error = np.sqrt(shares**2 @ np.square(errors))
    return mean, np.maximum(error, scatter), np.sqrt(shares @ np.square(spreads))
