"""Scans over two couplings whose diagrams are known, and how far a map is from the truth."""

import importlib.util
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from phaseline.scan import Physics, Run, Scan, as_replicas
from synthetic import chain

ISING_ANCHORS = {
    "para": {"Kx": 0.1, "Ky": 0.1},
    "ferro": {"Kx": 0.7, "Ky": 0.7},
    "antiferro": {"Kx": -0.7, "Ky": -0.7},
    "stripes x": {"Kx": -0.7, "Ky": 0.7},
    "stripes y": {"Kx": 0.7, "Ky": -0.7},
}


def grid(columns=12, rows=None, low=0.0, high=1.0):
    return list(product(np.linspace(low, high, columns), np.linspace(low, high, rows or columns)))


def plane(means, places, seed=0, samples=200, tau=1.5, spread=None, **parameters) -> Scan:
    """Gaussian chains about `means(a, b)`, a list with a number for each feature."""
    rng = np.random.default_rng(seed)
    runs = []
    for a, b in places:
        scale = spread(a, b) if spread else 1.0
        columns = {
            f"f{index}": mean + scale * chain(rng, samples, tau)
            for index, mean in enumerate(means(a, b))
        }
        given = {"a": float(a), "b": float(b), **parameters}
        runs.append(Run(str(given), given, pd.DataFrame(columns)))
    return Scan(
        as_replicas(runs), Physics(couplings=["a", "b"], size="L" if "L" in parameters else None)
    )


def smooth_means(rng, features=6):
    """Gradients, saddles, waves, wide sigmoids and exponentials, from 0.3 to 300 sigma high."""
    shapes = [
        lambda u: u,
        lambda u: u**2,
        lambda u: u**3,
        lambda u: np.sin(2 * np.pi * u),
        lambda u: np.tanh(u / 0.3),
        lambda u: np.exp(4 * u),
        lambda u: np.exp(-((u / 0.35) ** 2)),
    ]
    drawn = [
        (
            shapes[rng.integers(len(shapes))],
            rng.uniform(0, 7),
            rng.uniform(0.2, 0.8, 2),
            10 ** rng.uniform(-0.5, 2.5),
        )
        for _ in range(features)
    ]
    return lambda a, b: [
        height * shape((a - x) * np.cos(angle) + (b - y) * np.sin(angle)) + height * a * b / 4
        for shape, angle, (x, y), height in drawn
    ]


def three_phases(a, b):
    """They meet at a triple point."""
    return 0 if a < 0.33 + 0.1 * b else 1 if b < 0.35 + 0.3 * a else 2


def three_phase_means(a, b):
    phase = three_phases(a, b)
    return [20 * a + 12 * (phase == 0), 10 * b**2 + 9 * (phase == 1), 40 * a * b, 0.0]


@cache
def _ising_module():
    path = Path(__file__).parents[1] / "examples" / "ising_xy.py"
    spec = importlib.util.spec_from_file_location("ising_xy", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def ising_plane(places, sizes=(32,), seed=0, samples=300) -> Scan:
    module = _ising_module()
    model, runs = module.IsingXY(), []
    for number, (side, (kx, ky)) in enumerate(product(sizes, places)):
        point = module.Point(L=side, Kx=kx, Ky=ky)
        walk = model.start(point, np.random.SeedSequence([seed, number]), None)
        walk.advance(60)
        table = pd.DataFrame(walk.sample(samples, 1), columns=module.OBSERVABLES)
        runs.append(Run(str(point), point.model_dump(), table))
    return Scan(runs, model.physics(point))


def ising_order(kx, ky):
    """Positive in the ordered phases, and zero on the exact boundaries."""
    return abs(np.sinh(2 * kx) * np.sinh(2 * ky)) - 1


def ising_phase(kx, ky):
    if ising_order(kx, ky) < 0:
        return "para"
    return [["antiferro", "stripes x"], ["stripes y", "ferro"]][int(kx > 0)][int(ky > 0)]


def ising_miss(crossing):
    """The distance to the exact boundary along a crossing's line; None outside its bracket."""
    low, high = map(np.array, crossing.bracket)
    if ising_order(*low) * ising_order(*high) > 0:
        return None
    share = brentq(lambda share: ising_order(*(low + share * (high - low))), 0, 1)
    return float(np.linalg.norm(low + share * (high - low) - crossing.place))


def misplaced(diagram, truth):
    """The points off the boundaries whose phase is not that of most of their true phase."""
    clear = [site for site in diagram.sites if not site.is_on_boundary]
    table = pd.crosstab(
        pd.Series([truth(*site.place) for site in clear]),
        pd.Series([site.phases[0] for site in clear]),
    )
    return len(clear) - int(min(table.max(axis=0).sum(), table.max(axis=1).sum()))
