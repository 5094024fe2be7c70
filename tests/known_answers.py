"""Scans whose verdict is known, for the tests and for benchmarks/validation.py."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from phaseline.models import get_model
from phaseline.scan import Physics, Run, Scan
from synthetic import chain

POTTS = get_model("potts")
ISING_3D_TC = 4.5115232 / 2  # Phys. Rev. B 82, 174433


def potts_scan(seed, q, sizes, temperatures, samples, spacing=1, **parameters):
    """With no more than `spacing` sweeps between them, the samples are autocorrelated."""
    runs, seeds = [], iter(np.random.SeedSequence(seed).spawn(len(sizes) * len(temperatures)))
    for size in sizes:
        for temperature in map(float, temperatures):
            point = POTTS.parameters(
                q=q, L=size, T=temperature, **parameters | {"start": "ordered"}
            )
            sampler = POTTS.start(point, next(seeds), None)
            sampler.advance(max(200, samples * spacing // 10))
            sampler.freeze()
            table = pd.DataFrame(sampler.sample(samples, spacing), columns=POTTS.observables(point))
            runs.append(Run(f"L={size} T={temperature:g}", {"L": size, "T": temperature}, table))
    return Scan(runs, POTTS.physics(point))


@dataclass(frozen=True)
class Transition:
    q: int
    sizes: tuple[int, ...]
    span: float
    """Of the scan, relative to Tc."""
    samples: int = 4000
    spacing: int = 1
    points: int = 11
    dimension: int = 2
    action: bool = True
    magnetisation: bool = True

    @property
    def exact(self):
        return ISING_3D_TC if self.dimension == 3 else 1 / np.log(1 + np.sqrt(self.q))

    @property
    def order(self):
        return "first" if self.q > 4 else "continuous"

    def scan(self, seed):
        """Tc lies anywhere from a fifth to two fifths of the way along."""
        below = np.random.default_rng(seed).uniform(0.2, 0.4)
        temperatures = self.exact * (1 + self.span * (np.linspace(0, 1, self.points) - below))
        scan = potts_scan(
            seed,
            self.q,
            self.sizes,
            temperatures,
            self.samples,
            self.spacing,
            dimension=self.dimension,
        )
        physics = scan.physics if self.action else replace(scan.physics, action=None)
        if not self.magnetisation:
            physics = replace(physics, order_parameters={}, features=["E"], histories=["E"])
        return replace(scan, physics=physics)


TRANSITIONS = {
    "Ising 8-32": Transition(2, (8, 16, 32), 0.35),
    "Ising 8-16": Transition(2, (8, 12, 16), 0.45),
    "Ising 12-24, two sizes": Transition(2, (12, 24), 0.35),
    "Ising 8-24, narrow scan": Transition(2, (8, 16, 24), 0.08),
    "Ising 8-32, no action": Transition(2, (8, 16, 32), 0.35, points=15, action=False),
    "Ising 8-32, energy alone": Transition(2, (8, 16, 32), 0.5, 8000, magnetisation=False),
    "3D Ising 4-10": Transition(2, (4, 6, 10), 0.35, dimension=3),
    "q = 3, 8-24": Transition(3, (8, 12, 16, 24), 0.2, spacing=2),
    "q = 3, 8-24, no action": Transition(3, (8, 16, 24), 0.2, spacing=2, action=False),
    "q = 6, 8-20": Transition(6, (8, 14, 20), 0.14, spacing=4),
    "q = 10, 8-16": Transition(10, (8, 12, 16), 0.12, spacing=8),
    "q = 10, 8-16, no action": Transition(10, (8, 12, 16), 0.12, spacing=8, action=False),
}


def _drift(seed, mean, spread=lambda g: 1.0, sizes=(8, 16, 32)):
    rng = np.random.default_rng(seed)
    runs = [
        Run(
            f"L={size} g={g:g}",
            {"L": size, "g": float(g)},
            pd.DataFrame(
                {
                    "x": mean(g) + spread(g) * chain(rng, 2000, 4) / size,
                    "y": 2 - g + chain(rng, 2000, 2) / size,
                }
            ),
        )
        for size in sizes
        for g in np.linspace(0.5, 1.5, 13)
    ]
    return Scan(runs, Physics(["g"], "L", 2, order_parameters={"x": "x"}))


def _potts(q, sizes, low, high, points=11, action=True, **parameters):
    def scan(seed):
        made = potts_scan(seed, q, sizes, np.linspace(low, high, points), 3000, **parameters)
        return made if action else replace(made, physics=replace(made.physics, action=None))

    return scan


FEATURELESS = {
    "Ising, hot": _potts(2, (8, 16, 24), 1.5, 2.2),
    "Ising, cold": _potts(2, (8, 16, 24), 0.6, 1.0),
    "Ising, hot, one size": _potts(2, (16,), 1.4, 2.2, 15),
    "Ising, cold, one size, no action": _potts(2, (16,), 0.4, 1.05, 15, action=False),
    "q = 10, hot, no action": _potts(10, (8, 16), 0.8, 1.2, action=False),
    "linear drift": lambda seed: _drift(seed, lambda g: g),
    "linear drift, one size": lambda seed: _drift(seed, lambda g: g, sizes=(16,)),
}
"""No peak at all."""

CROSSOVERS = {
    "smooth step": lambda seed: _drift(seed, lambda g: np.tanh((g - 0.9) / 0.2)),
    "smooth step with a bump": lambda seed: _drift(
        seed, lambda g: 1 + np.tanh((g - 0.9) / 0.15), lambda g: 1 + 2 / np.cosh((g - 0.9) / 0.15)
    ),
    "Ising chain 16-256": _potts(2, (16, 64, 256), 0.1, 1.0, 16, dimension=1),
    "Ising chain 8-32": _potts(2, (8, 16, 32), 0.15, 1.5, 16, dimension=1),
    "Ising chain 4-128, no action": _potts(2, (4, 8, 32, 128), 0.12, 1.0, 23, False, dimension=1),
    "Ising chain 64-512, cold": _potts(2, (64, 128, 512), 0.08, 0.4, 17, dimension=1),
}
"""Peaks, but no transition."""
