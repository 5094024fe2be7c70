"""From the result of a scan's latest round: where to sample next and how much, or why to stop."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile

from phaseline.planning import advice
from phaseline.planning.forecast import BySize, Forecast
from phaseline.planning.reading import Action, Reading
from phaseline.planning.windows import (
    Window,
    divide,
    is_bridged,
    is_sharp,
    missing_couplings,
    open_findings,
    window_at,
)
from phaseline.planning.workload import LONGEST_UNMEASURED, RETRY_GROWTH, SamplingRequest, Workload
from phaseline.result import Result, SizeResult
from phaseline.result.notes import Note
from phaseline.result.verdict import Finding, Outcome
from phaseline.scan import BOTH_PHASES, Value
from phaseline.stats.arrays import Interval

_MOST_LOCATING_ROUNDS = 10
_MOST_SEARCHES = {Outcome.INCONCLUSIVE: 3, Outcome.CANDIDATE: 3}
"""Rounds that look harder where there is no estimate to improve. Other verdicts get one."""
_ROUNDS_TO_DISSOLVE = 4
"""After so many, a jump is more than a coarse grid."""
_ENOUGH_POINTS = 16
_AIM = 0.9
"""Of the target. A round that just misses costs another analysis."""
_EXPECTED = 1.15
"""An error counts as reached only if its round was forecast to come this close to the target."""
_LEAST_GROWTH, _MOST_GROWTH = 1.3, 6.0
_LEAST_ROUND = 1.5e9
"""Sweeps times volume: with less, a fast sampler would wait for the analyses."""
_NEAR_FLOOR, _FAR_BELOW_FLOOR = 0.8, 0.1
_STALLED_WORK, _STALLED_ERROR = 20, 0.8
"""So many times the work must leave less than this share of the error."""


@dataclass(frozen=True)
class Step:
    reading: Reading
    requests: Sequence[SamplingRequest] = ()
    ending: Sequence[Note] = ()
    """Why there is no next round."""


@dataclass(frozen=True)
class NextRound:
    result: Result
    """Of one part of the scan."""
    target: float
    """0 for as small an error as can be."""
    first_samples: int
    earlier: Sequence[Reading] = ()
    """After the rounds before."""
    crossing_starts: Sequence[str] = ()
    """Those that carry a configuration up and down the scan, if the model has them."""

    def step(self) -> Step:
        step = self._refine()
        requests = self._crossing(is_ending=bool(step.ending))
        return Step(self._reading("cross"), requests) if requests else step

    def _refine(self) -> Step:
        found = self.result.transitions
        if self._is_reached() and not self._equilibrating:
            return Step(self._reading("reached"), ending=advice.reached(self._worst))
        is_blurred = not found or not all(map(is_sharp, found)) or self._is_reached()
        may_locate = is_blurred and self._count("locate") < _MOST_LOCATING_ROUNDS
        if may_locate and (requests := list(self._locating())):
            return Step(self._reading("locate"), requests)
        if not found or any(finding.interval for finding in found):
            return self._search()
        return self._sharpen()

    def _is_reached(self) -> bool:
        """Not on a lucky error: the round must have been planned to be the last."""
        found = self.result.transitions
        if not found or self._worst.position.error > self.target:
            return False
        if any(finding.interval for finding in found):
            return len(self.result.sizes[-1].starts) > 1
        forecasts = [each.forecast for each in self.earlier if each.forecast]
        return bool(forecasts) and forecasts[-1] <= _EXPECTED * self.target

    def _crossing(self, is_ending: bool) -> list[SamplingRequest]:
        """From one start, a jump lies anywhere in the hysteresis loop, however narrow it looks."""
        jumps = [each.interval for each in self.earlier if each.interval]
        if not self.result.transitions:
            return []
        largest, interval = self.result.sizes[-1], self._interval
        # A sampler that compares both phases by itself is first given time to resolve the jump.
        patience = _ROUNDS_TO_DISSOLVE if BOTH_PHASES in largest.starts else 0
        if not (first_jump := jumps[0] if jumps else interval):
            return []
        if any(each.action == "cross" for each in self.earlier):
            # The loop may reach beyond the points that have both starts.
            where = interval
        else:
            is_due = is_ending or (interval and len(jumps) >= patience)
            is_open = not all(is_bridged(largest, window) for window in self._windows(largest))
            where = first_jump if is_due and is_open and len(largest.starts) == 1 else None
        return list(self._workload(largest).crossing(where, self.crossing_starts)) if where else []

    def _search(self) -> Step:
        verdict = self.result.verdict
        requests: list[SamplingRequest] = []
        for size in self.result.sizes:
            workload = self._workload(size)
            for window in self._windows(size):
                if not workload.has_loop(window.reach):
                    requests += workload.multiplied(window, [], RETRY_GROWTH)
            if not self._findings:
                couplings = [point.coupling for point in size.points]
                whole = couplings[0], couplings[-1]
                halves = [each for gap in pairwise(couplings) for each in divide(*gap, 2)]
                new = halves if len(couplings) < _ENOUGH_POINTS else []
                growth = 2 if verdict == Outcome.NONE else RETRY_GROWTH
                requests += workload.multiplied(Window(whole, whole, math.inf), new, growth)
        requests = [
            each for each in requests if each.samples <= LONGEST_UNMEASURED * self.first_samples
        ]
        if self._count("search") >= _MOST_SEARCHES.get(verdict, 1) or not requests:
            return Step(self._reading("hopeless"), ending=advice.no_estimate(self.result))
        return Step(self._reading("search"), requests)

    def _sharpen(self) -> Step:
        worst, forecasts = self._worst, list(map(Forecast.of, self.result.transitions))
        floor = max(forecasts, key=lambda each: each.error).floor
        is_futile = (
            not self._equilibrating
            and floor > self.target
            and (
                floor > _NEAR_FLOOR * worst.position.error
                or 0 < self.target < _FAR_BELOW_FLOOR * floor
            )
        )
        requests, errors = list(self._locating()), []
        for finding, forecast in zip(self.result.transitions, forecasts, strict=True):
            windows = {size.size: window_at(size, finding) for size in self.result.sizes}
            is_behind = finding is worst or forecast.error > _AIM * self.target
            factors = self._factors(forecast, windows, is_futile) if is_behind else {}
            errors.append(forecast.after(factors))
            for size in self.result.sizes:
                if (factor := factors.get(size.size, 1)) > 1:
                    new = self._missing(size)
                    requests += self._workload(size).multiplied(windows[size.size], new, factor)
        # One fit's floor is noisy, so it takes two in a row.
        is_hopeless = is_futile and any(each.is_futile for each in self.earlier[-1:])
        if is_hopeless or not requests or (self._has_stalled() and not self._equilibrating):
            ending = advice.limited_by_sizes(self.result, worst, floor, self.target)
            return Step(self._reading("hopeless"), ending=ending)
        return Step(self._reading("sample", forecast=max(errors), is_futile=is_futile), requests)

    def _factors(
        self, forecast: Forecast, windows: Mapping[Value | None, Window], is_futile: bool
    ) -> BySize:
        costs = {}
        for size in self.result.sizes:
            workload = self._workload(size)
            costs[size.size] = workload.work(workload.points_in(windows[size.size].core))
        most = max(_MOST_GROWTH, 0 if is_futile else _LEAST_ROUND / sum(costs.values()))
        return forecast.allocate(costs, _AIM * self.target, _LEAST_GROWTH, most)

    def _has_stalled(self) -> bool:
        cheap = [
            each.error
            for each in self.earlier
            if each.action == "sample" and each.error and _STALLED_WORK * each.work < self._work
        ]
        error = self._worst.position.error
        return bool(cheap) and error > max(self.target, _STALLED_ERROR * cheap[-1])

    def _locating(self) -> Iterator[SamplingRequest]:
        for size in self.result.sizes:
            yield from self._workload(size).beginning(self._missing(size))
        yield from self._equilibrating

    @cached_property
    def _equilibrating(self) -> list[SamplingRequest]:
        return [
            request
            for size in self.result.sizes
            for window in self._windows(size)
            for request in self._workload(size).equilibrating(window.reach)
        ]

    def _workload(self, size: SizeResult) -> Workload:
        return Workload(size, self.result.scan.physics, self.first_samples)

    def _missing(self, size: SizeResult) -> list[float]:
        return missing_couplings(size, self._windows(size), self.result.scan.physics.action)

    def _windows(self, size: SizeResult) -> list[Window]:
        return [window_at(size, finding) for finding in self._findings]

    @property
    def _findings(self) -> Sequence[Finding]:
        assert self.result.evidence
        return open_findings(self.result.evidence)

    @property
    def _worst(self) -> Finding:
        return max(self.result.transitions, key=lambda finding: finding.position.error)

    @property
    def _interval(self) -> Interval | None:
        """Where the runs jump or disagree."""
        return self._worst.jump or self._worst.interval

    @cached_property
    def _work(self) -> float:
        return sum(self._workload(size).work(size.points) for size in self.result.sizes)

    def _count(self, action: Action) -> int:
        """Rounds of this kind. They count afresh once the scan has been crossed both ways."""
        recent = takewhile(lambda each: each.action != "cross", reversed(self.earlier))
        return sum(each.action == action for each in recent)

    def _reading(self, action: Action, **more: object) -> Reading:
        facts = {"verdict": self.result.verdict, "work": self._work, "action": action, **more}
        if self.result.transitions:
            best = self._worst.position
            facts |= {"value": best.value, "error": best.error, "interval": self._interval}
        return Reading.model_validate(facts)
