"""A study dealt out among the jobs of an array."""

from __future__ import annotations

import heapq
import re
from collections import Counter
from dataclasses import dataclass

from phaseline.errors import PhaselineError
from phaseline.runs.plan import Group, Plan, RunPlan


@dataclass(frozen=True)
class Shard:
    index: int
    """From 0, and below `count`."""
    count: int

    @classmethod
    def parse(cls, given: str | tuple[int, int]) -> Shard:
        """Arrays count from 0 or from 1, so 0/N and N/N are the same shard."""
        text = "/".join(map(str, given)) if isinstance(given, tuple) else str(given)
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not match or not int(match[2]) or int(match[1]) > int(match[2]):
            raise PhaselineError(
                f"the shard {given!r} is not I/N, such as 3/8, with I from 1 to N or 0 to N - 1"
            )
        return cls((int(match[1]) - 1) % int(match[2]), int(match[2]))

    def select(self, plan: Plan, groups: list[Group]) -> list[Group]:
        """It depends on the study alone, so jobs agree whenever they start.

        A group goes with its ancestors. The dearest family left goes to the lightest shard.
        """
        parents = {group.name: group.parent for group in plan.groups}
        founders = {group.name: _founder(group.name, parents) for group in groups}
        costs: Counter[str] = Counter()
        for group in groups:
            costs[founders[group.name]] += sum(_cost(plan, run) for run in group.runs)
        loads = [(0, index) for index in range(min(self.count, len(costs)))]
        owners = {}
        # Ties keep the study's order, which spreads out the slow runs near a transition.
        for founder, cost in costs.most_common():
            load, owners[founder] = loads[0]
            heapq.heapreplace(loads, (load + cost, owners[founder]))
        return [group for group in groups if owners[founders[group.name]] == self.index]


def _founder(name: str, parents: dict[str, str | None]) -> str:
    while parent := parents.get(name):
        name = parent
    return name


def _cost(plan: Plan, run: RunPlan) -> int:
    """Samples times volume. Whole numbers add up alike on every machine."""
    physics = plan.layouts[run.layout].physics
    size = run.parameters.get(physics.size or "")
    volume = abs(size) ** (physics.dimension or 1) if isinstance(size, int | float) else 1
    return run.sampling.samples * max(1, round(volume))
