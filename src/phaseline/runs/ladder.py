"""Parallel tempering: a group's chains advance in step, and neighbours swap configurations.

Even and odd pairs take turns, which carries a configuration along the ladder instead of letting it
diffuse (Syed, Bouchard-Côté, Deligiannidis and Doucet, arXiv:1905.02939).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import SeedSequence
from numpy.typing import NDArray

from phaseline.action import parse
from phaseline.errors import RunError
from phaseline.models import Chain
from phaseline.runs.checkpoint import Swaps
from phaseline.runs.plan import Layout, RunPlan
from phaseline.runs.store import Arrays

_ROUNDS_PER_DRAW = 256
_UNSEEN, _RISING, _FALLING = range(3)
"""A configuration rises once it has been at the lowest rung, and falls from the highest."""


class LoneWalker:
    """A chain that swaps with none. Samples have the shape (count, chains, observables)."""

    def __init__(self, chain: Chain, layout: Layout) -> None:
        self._chain, self._layout = chain, layout

    def advance(self, sweeps: int) -> None:
        self._chain.advance(sweeps)

    def sample(self, count: int, spacing: int) -> NDArray[Any]:
        return _checked_sample(self._chain, count, spacing, self._layout)[:, None]

    def aligned(self, spacing: int) -> int:
        return spacing

    def restart_counts(self) -> None:
        pass

    def swaps(self) -> list[Swaps | None]:
        return [None]

    def state(self) -> Arrays:
        return {}


class Ladder:
    """Its chains are `Exchanges`, in the order of their coupling. Otherwise as `LoneWalker`."""

    def __init__(
        self,
        chains: Sequence[Any],
        runs: Sequence[RunPlan],
        layout: Layout,
        seed: int,
        state: Arrays,
    ) -> None:
        self._chains, self._layout = chains, layout
        self._action = parse(str(layout.physics.action))
        self._given = {
            name: np.array([run.parameters[name] for run in runs], np.float64)
            for name in self._action.names
            if name in runs[0].parameters
        }
        self._interval = int(chains[0].sweeps_per_swap)
        self._seed = runs[0].stream(seed)
        self._dice: tuple[int, NDArray[np.float64]] = (-1, np.empty(0))
        rungs = len(chains)
        self._sweeps = int(state.get("sweeps", 0))
        self._latest = state.get("latest", np.zeros((rungs, len(layout.observables))))
        self._headings = np.array(state.get("headings", np.full(rungs, _UNSEEN)))
        self._attempts = np.array(state.get("attempts", np.zeros(rungs, np.int64)))
        self._accepted = np.array(state.get("accepted", np.zeros(rungs, np.int64)))
        self._round_trips = int(state.get("round_trips", 0))

    def advance(self, sweeps: int) -> None:
        while sweeps:
            step = min(sweeps, self._until_swap)
            self._move(1, step)
            sweeps -= step

    def sample(self, count: int, spacing: int) -> NDArray[Any]:
        blocks = []
        while count:
            if fitting := min(count, self._until_swap // spacing):
                blocks.append(self._move(fitting, spacing))
            else:
                self.advance(spacing)
                blocks.append(self._latest[None])
            count -= len(blocks[-1])
        return np.concatenate(blocks)

    def aligned(self, spacing: int) -> int:
        """A spacing close to this one, at which measuring and swapping share their calls."""
        return 1 << round(np.log2(spacing))

    def restart_counts(self) -> None:
        self._attempts[:] = self._accepted[:] = self._round_trips = 0

    def swaps(self) -> list[Swaps | None]:
        return [
            Swaps(attempts=attempts, accepted=accepted, round_trips=self._round_trips)
            for attempts, accepted in zip(
                self._attempts.tolist(), self._accepted.tolist(), strict=True
            )
        ]

    def state(self) -> Arrays:
        names = ("sweeps", "latest", "headings", "attempts", "accepted", "round_trips")
        return {name: np.array(getattr(self, f"_{name}")) for name in names}

    @property
    def _until_swap(self) -> int:
        return self._interval - self._sweeps % self._interval

    def _move(self, count: int, spacing: int) -> NDArray[Any]:
        # Swapping waits for the next sweep, so a kept configuration is the one just measured.
        if self._sweeps and self._sweeps % self._interval == 0:
            self._swap(self._sweeps // self._interval)
        each = [_checked_sample(chain, count, spacing, self._layout) for chain in self._chains]
        rows = np.array(each).swapaxes(0, 1)
        self._sweeps += count * spacing
        self._latest = rows[-1]
        return rows

    def _swap(self, turn: int) -> None:
        lower = np.arange(turn % 2, len(self._chains) - 1, 2)
        self._attempts[lower] += 1
        headings = self._headings
        for rung in lower[self._action_rises(lower) < self._allowances(turn)[lower]].tolist():
            if self._chains[rung].exchange(self._chains[rung + 1]):
                self._accepted[rung] += 1
                headings[rung], headings[rung + 1] = headings[rung + 1], headings[rung]
        if headings[0] == _FALLING:
            self._round_trips += 1
        headings[0] = _RISING
        if headings[-1] == _RISING:
            headings[-1] = _FALLING

    def _action_rises(self, lower: NDArray[np.intp]) -> NDArray[np.float64]:
        """Of the whole action, with each rung's own tuned parameters, if these pairs swapped."""
        upper = lower + 1
        rungs = np.array([lower, upper, lower, upper])
        holding = np.array([upper, lower, lower, upper])
        tuned = [chain.tuned() for chain in self._chains]
        parameters = self._given | {
            name: np.array([each[name] for each in tuned]) for name in tuned[0]
        }
        values = {name: each[rungs] for name, each in parameters.items()}
        for name in self._action.names:
            if name not in values:
                values[name] = self._latest[holding, self._layout.observables.index(name)]
        actions = self._action.evaluate(values)
        return actions[0] + actions[1] - actions[2] - actions[3]

    def _allowances(self, turn: int) -> NDArray[np.float64]:
        """Minus the log of a uniform number for each rung. The turn alone decides them."""
        draw, row = divmod(turn, _ROUNDS_PER_DRAW)
        if self._dice[0] != draw:
            seed = SeedSequence(self._seed.entropy, spawn_key=(draw, *self._seed.spawn_key))
            shape = (_ROUNDS_PER_DRAW, len(self._chains))
            self._dice = draw, -np.log1p(-np.random.default_rng(seed).random(shape))
        return self._dice[1][row]


def _checked_sample(chain: Chain, count: int, spacing: int, layout: Layout) -> NDArray[Any]:
    rows = np.array(chain.sample(count, spacing))
    if rows.shape != (expected := (count, len(layout.observables))):
        raise RunError(f"the model returned samples of shape {rows.shape}, not {expected}")
    return rows
