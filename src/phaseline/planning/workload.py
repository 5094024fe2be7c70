"""The samples that a round asks for at one size, and what samples cost. No clock enters."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from phaseline.planning.windows import MOST_DISTANCE, Window, distance, divide
from phaseline.result import SizeResult
from phaseline.result.chains import Point
from phaseline.scan import Physics, Run
from phaseline.stats.arrays import Interval

_SAMPLE_WORK = 2000
"""Storing and analysing a sample take about as long as updating this many sites."""
_FLANK_SHARE = 0.2
_WORTHWHILE = 1.05
_FEWEST_SAMPLES = 100
"""A shorter run is not worth its thermalisation."""
_LEAST_TIMES = 100
"""The autocorrelation times of the slowest chain near a signal that each one there must last."""
RETRY_GROWTH = 4
"""Of the samples, where they have shown too little to tell how many are needed."""
_MOST_GROWTH = 32
_LONGEST, LONGEST_UNMEASURED = 256, 64
"""Times the study's samples: to outlast a measured tau_int, and in the mere hope of equilibrium."""


@dataclass(frozen=True)
class SamplingRequest:
    """Samples in all, for a run with the parameters of `like` but at `coupling`."""

    like: Run
    coupling: float
    samples: int
    is_extension: bool
    """Whether it is `like` itself."""
    start: str | None = None
    """In place of that of `like`."""

    @property
    def held(self) -> int:
        return len(self.like.samples) if self.is_extension else 0

    def seconds(self) -> float:
        """At the pace of `like`. The one use of a clock, and only for a budget."""
        facts = self.like.provenance
        spacing, before = facts["sweeps_per_sample"], facts["thermalisation"]
        pace = facts["cpu_seconds"] / (before + spacing * len(self.like.samples))
        return float(pace * (before * (not self.held) + spacing * (self.samples - self.held)))


@dataclass(frozen=True)
class Workload:
    """At one size. Work is sweeps times volume."""

    size: SizeResult
    physics: Physics
    first_samples: int
    """Those that the study gives each run."""

    def points_in(self, interval: Interval) -> list[Point]:
        """Those that are the nearest to some coupling within it."""
        low, high = (self._nearest(end).coupling for end in interval)
        return [point for point in self.size.points if low <= point.coupling <= high]

    def work(self, points: Iterable[Point]) -> float:
        chains = (chain for point in points for chain in point.chains)
        return sum(len(chain.run.samples) * self._sample_work(chain.run) for chain in chains)

    def beginning(self, couplings: Iterable[float]) -> Iterator[SamplingRequest]:
        for coupling in couplings:
            yield from self._at(coupling, self._enough_to_equilibrate(coupling))

    def crossing(self, interval: Interval, starts: Sequence[str]) -> Iterator[SamplingRequest]:
        """Runs from these starts, at the points in it and at the next on either side."""
        for point, start in product(self._spanning(interval), starts):
            if all(chain.run.start != start for chain in point.chains):
                samples = self._enough_to_equilibrate(point.coupling)
                yield SamplingRequest(point.chains[0].run, point.coupling, samples, False, start)

    def equilibrating(self, interval: Interval) -> Iterator[SamplingRequest]:
        """Longer chains, until all outlast the longest tau_int among them, equilibrate and overlap.

        A chain that has not yet changed phase looks equilibrated, and only its neighbours show the
        time that this takes.
        """
        points = self._spanning(interval)
        if self.has_loop(interval):
            yield from self._testing_loop(points)
            return
        chains = [chain for point in points for chain in point.chains]
        sweeps = _LEAST_TIMES * max(chain.convergence.tau * _spacing(chain.run) for chain in chains)
        unjoined = {end for gap in self.size.reweighting.gaps if self._is_tight(gap) for end in gap}
        for point in points:
            is_suspect = not point.is_equilibrated or point.coupling in unjoined
            for run in (chain.run for chain in point.chains):
                held, needed = len(run.samples), sweeps / _spacing(run)
                # Twice, since a tau_int measured on a short chain is too short.
                by_tau = min(2 * needed, _MOST_GROWTH * held, _LONGEST * self.first_samples)
                by_suspicion = min(RETRY_GROWTH * held, LONGEST_UNMEASURED * self.first_samples)
                if (
                    samples := int(max(by_tau * (held < needed), by_suspicion * is_suspect))
                ) > held:
                    yield SamplingRequest(run, point.coupling, samples, is_extension=True)

    def multiplied(
        self, window: Window, new: Sequence[float], factor: float
    ) -> Iterator[SamplingRequest]:
        """`factor` times the work in the core, shared evenly; and some on the flanks.

        A chain far shorter than its neighbours may have missed a rare state that they show.
        """
        present = self.points_in(window.core)
        core = [point for point in present if self._is_free(point, window.reach)]
        within = [each for each in new if window.core[0] <= each <= window.core[1]]
        if 2 * (len(core) + len(within)) < len(present):
            within = self._between(window.core)
        held = np.sort([0.0] * len(within) + [self.work([point]) for point in core])
        # Fill from the bottom: the level that the lowest k reach if they get all that is added.
        level = min(
            (np.cumsum(held) + (factor - 1) * self.work(present)) / (np.arange(len(held)) + 1)
        )
        flanks = [
            point.coupling
            for point in self.points_in(window.reach)
            if self._is_free(point, window.reach)
        ]
        levels = dict.fromkeys([*new, *flanks], _FLANK_SHARE * level)
        levels |= dict.fromkeys([*within, *(point.coupling for point in core)], level)
        for coupling, work in levels.items():
            if (nearest := self._nearest(coupling)).starts_disagree:
                continue
            runs = [chain.run for chain in nearest.chains]
            samples = math.ceil(work / sum(map(self._sample_work, runs)))
            yield from self._at(coupling, max(samples, self.first_samples))

    def has_loop(self, interval: Interval) -> bool:
        return any(point.starts_disagree for point in self._spanning(interval))

    def _testing_loop(self, points: Sequence[Point]) -> Iterator[SamplingRequest]:
        """One longer try. If the starts still stay apart, `_LONGEST` is too short for them."""
        samples = RETRY_GROWTH * self.first_samples
        for point in points:
            if not point.is_equilibrated:
                yield from self._at(point.coupling, samples)

    def _spanning(self, interval: Interval) -> Sequence[Point]:
        """Those within it, and the next on either side."""
        first = bisect_left(self.size.points, interval[0], key=lambda point: point.coupling)
        last = bisect_right(self.size.points, interval[1], key=lambda point: point.coupling)
        return self.size.points[max(first - 1, 0) : last + 1]

    def _is_free(self, point: Point, interval: Interval) -> bool:
        """Extending a rung extends its ladder, which is a waste if that lies mostly elsewhere."""
        if not (ladders := {chain.run.ladder for chain in point.chains} - {None}):
            return True
        low, high = (self._nearest(end).coupling for end in interval)
        inside = [
            low <= other.coupling <= high
            for other in self.size.points
            if any(chain.run.ladder in ladders for chain in other.chains)
        ]
        return 2 * sum(inside) >= len(inside)

    def _is_tight(self, gap: Interval) -> bool:
        """Whether chains in equilibrium would overlap across it."""
        action, ends = self.physics.action, [self._nearest(end) for end in gap]
        return action is not None and distance(ends[0], ends[1], action) <= MOST_DISTANCE

    def _between(self, interval: Interval) -> list[float]:
        gaps = pairwise(point.coupling for point in self._spanning(interval))
        return [each for gap in gaps for each in divide(*gap, 2)]

    def _enough_to_equilibrate(self, coupling: float) -> int:
        """As the nearest point needed."""
        held = _samples(self._nearest(coupling))
        return int(np.clip(held, self.first_samples, RETRY_GROWTH * self.first_samples))

    def _at(self, coupling: float, samples: int) -> Iterator[SamplingRequest]:
        """For each replica of the nearest point."""
        nearest = self._nearest(coupling)
        is_held = nearest.coupling == coupling
        for chain in nearest.chains:
            if not is_held or samples > _WORTHWHILE * len(chain.run.samples):
                yield SamplingRequest(chain.run, coupling, samples, is_held)

    def _nearest(self, coupling: float) -> Point:
        around = self._spanning((coupling, coupling))
        return min(around, key=lambda point: abs(point.coupling - coupling))

    def _sample_work(self, run: Run) -> float:
        volume = float(self.size.size or 1) ** (self.physics.dimension or 1)
        return float(_spacing(run) * volume + _SAMPLE_WORK)


def _spacing(run: Run) -> int:
    return int(run.provenance["sweeps_per_sample"])


def _samples(point: Point) -> int:
    return min(len(chain.run.samples) for chain in point.chains)


def within_budget(requests: Sequence[SamplingRequest], seconds: float) -> list[SamplingRequest]:
    """All of them, or the same share of each, or none if new runs could not even begin."""
    ordered = sorted(requests, key=lambda request: request.samples)
    requests = list(
        {
            (request.like.name, request.coupling, request.start): request for request in ordered
        }.values()
    )
    starting = sum(replace(request, samples=request.held).seconds() for request in requests)
    sampling = sum(request.seconds() for request in requests) - starting
    if starting + sampling <= seconds:
        return list(requests)
    share = (seconds - starting) / sampling
    cut = [
        replace(each, samples=each.held + int(share * (each.samples - each.held)))
        for each in requests
    ]
    return [request for request in cut if request.samples > max(request.held, _FEWEST_SAMPLES)]
