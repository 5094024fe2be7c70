"""What the runs found at each point: one state where they agree, or one for each start."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phaseline.analysis.chains.points import gather
from phaseline.analysis.prepare.axes import group_by
from phaseline.analysis.prepare.invariants import Invariants
from phaseline.result.chains import CheckedRun, Point
from phaseline.scan import Run
from phaseline.stats.arrays import Array, Indices, Mask
from phaseline.stats.autocorrelation import error_of_mean, integrated_time
from phaseline.stats.convergence import Series, is_short

_MOST_NAMED_STARTS = 4


@dataclass(frozen=True)
class States:
    places: Array
    points: Sequence[Point]
    layers: Indices
    """The state that each start reached at each point. Shape (starts, points)."""
    means: Array
    """Shape (states, features), as are `errors` and `spreads`."""
    errors: Array
    spreads: Array
    """The standard deviations of the samples."""
    is_equilibrated: Mask
    invariants: Invariants
    replicas: Sequence[Point]
    """The chains that make up each state."""

    @classmethod
    def of(cls, runs: Sequence[Run], couplings: Sequence[str], invariants: Invariants) -> States:
        groups = group_by(runs, couplings)
        starts = sorted({str(run.start) for run in runs})
        # Where each run has a start of its own, only their order at a point can match them up.
        is_named = len(starts) <= _MOST_NAMED_STARTS
        layers = np.zeros((len(starts) if is_named else 2, len(groups)), dtype=np.intp)
        points: list[Point] = []
        states: list[Point] = []
        moments = []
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
            layers[:, index] = len(states) + np.mod(chosen, len(parts))
            states += parts
            moments += [_moments(part, series) for part in parts]
        used, layers = np.unique(layers, return_inverse=True)
        states = [states[index] for index in used]
        means, errors, spreads = np.array(moments)[used].swapaxes(0, 1)
        places = np.array(list(groups), dtype=np.float64)
        distinct = np.unique(layers.reshape(-1, len(points)), axis=0)
        is_equilibrated = np.array([each.is_equilibrated for each in states])
        return cls(
            places, points, distinct, means, errors, spreads, is_equilibrated, invariants, states
        )

    def samples(self, state: int) -> Series:
        point = self.replicas[state]
        chains = [_kept(each, point, self.invariants.series(each.run)) for each in point.counted]
        return dict(zip(self.names, np.vstack(chains).T, strict=True))

    @property
    def names(self) -> Sequence[str]:
        """Of the features."""
        return self.invariants.names

    @cached_property
    def tries_both_phases(self) -> Mask:
        """For each point: whether it tried both. Two starts count even while they drift."""
        starts = [len({chain.run.start for chain in each.chains}) for each in self.points]
        return np.greater(starts, 1) | [each.state.knows_both_phases for each in self.points]

    @cached_property
    def point_of(self) -> Indices:
        """For each state."""
        points = np.empty(len(self.means), dtype=np.intp)
        points[self.layers] = np.arange(len(self.points))
        return points

    @cached_property
    def standardised(self) -> Array:
        """The means, on a scale where a feature that is only noise counts for little."""
        scale = np.sqrt(self.means.var(axis=0) + np.mean(self.spreads**2, axis=0))
        return (self.means - self.means.mean(axis=0)) / scale


def _examine(
    runs: Sequence[Run], coupling: str, invariants: Invariants, series: Mapping[int, Series]
) -> Point:
    return gather(runs, coupling, lambda run: series[id(run)], invariants.physics)[0]


def _kept(chain: CheckedRun, point: Point, series: Series) -> Array:
    """After the burn-in; or the later half, out of equilibrium. Shape (samples, features)."""
    values = np.column_stack(list(series.values()))
    return values[chain.convergence.burn_in if point.is_equilibrated else (len(values) - 1) // 2 :]


def _error_if_slow(series: Array) -> float:
    """A series that is too short to measure its autocorrelation counts as one measurement."""
    is_slow = is_short(len(series), integrated_time(series))
    return float(series.std()) if is_slow else error_of_mean(series)


def _moments(point: Point, series: Mapping[int, Series]) -> tuple[Array, Array, Array]:
    """Means, errors and spreads. No error is less than the scatter between the replicas."""
    error_of = error_of_mean if point.is_equilibrated else _error_if_slow
    means, errors, spreads, lengths = [], [], [], []
    for chain in point.counted:
        values = _kept(chain, point, series[id(chain.run)])
        spreads.append(values.std(axis=0))
        values = chain.retuned(values)
        errors.append([error_of(each) for each in values.T])
        means.append(values.mean(axis=0))
        lengths.append(len(values))
    shares = np.divide(lengths, sum(lengths))
    mean = shares @ means
    scatter = np.sqrt(shares @ (means - mean) ** 2)
    error = np.sqrt(shares**2 @ np.square(errors))
    return mean, np.maximum(error, scatter), np.sqrt(shares @ np.square(spreads))
