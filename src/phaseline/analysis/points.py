"""The runs at one size, gathered by coupling, with thermalisation cut and their health judged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phaseline.analysis.axes import group_by
from phaseline.analysis.observables import Array
from phaseline.scan import Run
from phaseline.stats.health import Health, Series, disagreement, examine
from phaseline.stats.location import Curve
from phaseline.stats.resampling import moments


@dataclass(frozen=True)
class Chain:
    run: Run
    health: Health


@dataclass(frozen=True)
class Point:
    """The replicas at one coupling."""

    coupling: float
    chains: Sequence[Chain]

    @property
    def is_trusted(self) -> bool:
        """An untrusted point is drawn, but enters no estimate."""
        return any(chain.health.problem is None for chain in self.chains)

    @property
    def usable(self) -> Sequence[Chain]:
        """The healthy chains; or all, if none is."""
        return [chain for chain in self.chains if chain.health.problem is None] or self.chains

    def measure(self, quantity: Callable[[Run], Array]) -> list[Array]:
        """A quantity after thermalisation, for each usable chain."""
        return [quantity(chain.run)[chain.health.cut :] for chain in self.usable]


def gather(runs: Sequence[Run], coupling: str, watch: Callable[[Run], Series]) -> list[Point]:
    """The points in increasing order. `watch` gives the series that a run is judged by."""
    groups = group_by(runs, [coupling])
    points = [_examine(float(value), replicas, watch) for (value,), replicas in groups.items()]
    # A frozen chain is ordinary at an end of the scan, deep in an ordered phase.
    moves = [any(_moves(watch(run)) for run in replicas) for replicas in groups.values()]
    for index, point in enumerate(points):
        if not moves[index] and any(moves[:index]) and any(moves[index:]):
            points[index] = _condemn(point, "stuck: it never changes, unlike runs on both sides")
    return points


def curves(points: Sequence[Point], measured: Sequence[Sequence[Array]]) -> tuple[Curve, Curve]:
    """The mean and the susceptibility of a quantity, from its replicas at each point."""
    couplings = [point.coupling for point in points]
    found = [moments(replicas) for replicas in measured]
    return (
        Curve.through(couplings, [each.mean for each in found]),
        Curve.through(couplings, [each.variance for each in found]),
    )


def _examine(coupling: float, runs: Sequence[Run], watch: Callable[[Run], Series]) -> Point:
    chains, settled = [], []
    for run in runs:
        series = watch(run)
        health = examine(series)
        # A metastable chain looks settled, so only its sampler can know. A frozen one is ordinary.
        if not health.problem and run.provenance.get("thermalised") is False and _moves(series):
            health = replace(health, problem="not thermalised: its sampler says so")
        chains.append(Chain(run, health))
        if health.problem is None:
            settled.append({name: values[health.cut :] for name, values in series.items()})
    point, problem = Point(coupling, chains), disagreement(settled)
    return _condemn(point, problem) if problem else point


def _condemn(point: Point, problem: str) -> Point:
    chains = [Chain(chain.run, replace(chain.health, problem=problem)) for chain in point.chains]
    return Point(point.coupling, chains)


def _moves(series: Series) -> bool:
    return any(np.ptp(values) > 0 for values in series.values())
