"""The features of a map. A phase that breaks a symmetry does so at random in each run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phaseline.action import Expression
from phaseline.analysis.learning.features import orbits_of
from phaseline.analysis.prepare.observables import MAX_COPIES, column, evaluate, symmetry_copies
from phaseline.scan import Physics, Run
from phaseline.stats.arrays import Array

_SAMPLES_COMPARED = 20
"""From each run."""
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Invariants:
    order_parameters: Mapping[str, Expression]
    features: Sequence[str]
    physics: Physics
    names: Sequence[str] = ()
    """Those that vary, and that repeat no earlier one."""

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
        kept: dict[str, Array] = {}
        for name in thinned[0]:
            values = np.concatenate([each[name] for each in thinned])
            if np.ptp(values) > _ROUNDING * np.abs(values).max():
                values = (values - values.mean()) / values.std()
                if all(abs(np.mean(values * each)) < 1 - _ROUNDING for each in kept.values()):
                    kept[name] = values
        return replace(every, names=list(kept))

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
        orbits = orbits_of(moved, physics.symmetry)
        if not orbits:
            return found
        copies = symmetry_copies(run, [orbit[0] for orbit in orbits], physics)
        for orbit, values in zip(orbits, np.moveaxis(copies, 2, 0), strict=True):
            name = orbit[0] if len(orbit) == 1 else f"{orbit[0]}..{orbit[-1]}"
            found[f"mean of {name}"] = values.mean(axis=1)
            found[f"spread of {name}"] = values.std(axis=1)
            if physics.symmetry_order in range(4, MAX_COPIES + 1, 2):
                halves = values[:, ::2].mean(axis=1) - values[:, 1::2].mean(axis=1)
                found[f"alternation of {name}"] = np.abs(halves) / 2
        return found
