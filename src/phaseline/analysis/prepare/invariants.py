"""What a symmetry leaves of the features. A phase breaks it at random in each run.

The invariants are averages over a sample's copies under the group (the Reynolds operator:
Sturmfels, Algorithms in Invariant Theory, section 2.1).
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.action import Expression
from phaseline.analysis.prepare.observables import MAX_COPIES, column, evaluate, symmetry_copies
from phaseline.scan import Physics, Run
from phaseline.stats.arrays import Array, Indices

INVARIANTS: Mapping[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "mean": lambda copies: copies.mean(axis=1),
    "spread": lambda copies: copies.std(axis=1),
    "alternation": lambda copies: abs(copies[:, ::2].mean(1) - copies[:, 1::2].mean(1)) / 2,
}
"""(samples, copies, ...) -> (samples, ...). The last takes all the copies, an even number."""

_SAMPLES_COMPARED = 20
"""From each run."""
_ROUNDING = 1e-9


def distinct_columns(rows: NDArray[Any], rounding: float | Array) -> Indices:
    """Those that vary by more than `rounding`, and are no linear function of an earlier one."""
    varying = np.flatnonzero(rows.std(axis=0) > rounding)
    if len(varying) < 2:
        return varying
    is_repeat = np.abs(np.corrcoef(rows[:, varying], rowvar=False)) > 1 - _ROUNDING
    return varying[~np.triu(is_repeat, 1).any(axis=0)]


def orbits_of(features: Sequence[str], symmetry: Mapping[str, str]) -> list[list[str]]:
    """The sets of features that the symmetry turns into each other."""
    orbits, left = [], list(features)
    while left:
        orbit = [left[0]]
        while (image := symmetry.get(orbit[-1])) and image not in orbit:
            orbit.append(image)
        orbits.append([name for name in orbit if name in left])
        left = [name for name in left if name not in orbit]
    return orbits


@dataclass(frozen=True)
class Invariants:
    """The order parameters and the invariants of the features, as series with names."""

    order_parameters: Mapping[str, Expression]
    features: Sequence[str]
    physics: Physics
    names: Sequence[str] = ()
    """Of the distinct ones."""

    @classmethod
    def of(
        cls,
        runs: Sequence[Run],
        order_parameters: Mapping[str, Expression],
        features: Sequence[str],
        physics: Physics,
    ) -> Invariants:
        every = cls(order_parameters, features, physics)
        thinned = [
            every._all(
                replace(run, samples=run.samples[:: len(run.samples) // _SAMPLES_COMPARED + 1])
            )
            for run in runs
        ]
        if not (names := list(thinned[0])):
            return every
        rows = np.vstack([np.column_stack(list(each.values())) for each in thinned])
        kept = distinct_columns(rows, _ROUNDING * np.abs(rows).max(axis=0))
        return replace(every, names=[names[index] for index in kept])

    def series(self, run: Run) -> dict[str, Array]:
        found = self._all(run)
        return {name: found[name] for name in self.names}

    def _all(self, run: Run) -> dict[str, Array]:
        physics = self.physics
        found = {name: evaluate(run, each) for name, each in self.order_parameters.items()}
        for name in self.features:
            if name not in physics.symmetry:
                found.setdefault(name, column(run, name))
        moved = [name for name in self.features if name in physics.symmetry]
        if not (orbits := orbits_of(moved, physics.symmetry)):
            return found
        alternates = physics.symmetry_order in range(4, MAX_COPIES + 1, 2)
        kinds = [kind for kind in INVARIANTS if alternates or kind != "alternation"]
        copies = symmetry_copies(run, [orbit[0] for orbit in orbits], physics)
        for orbit, values in zip(orbits, np.moveaxis(copies, 2, 0), strict=True):
            name = orbit[0] if len(orbit) == 1 else f"{orbit[0]}..{orbit[-1]}"
            found |= {f"{kind} of {name}": INVARIANTS[kind](values) for kind in kinds}
        return found
