"""Autocorrelated chains and scans whose answers are known."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from phaseline.scan import Physics, Run, Scan

SLICES = [f"v({t})" for t in (1, 2, 3, 4)]
RING = Physics(
    couplings=["g"],
    size="L",
    order_parameters={"order": "x/L"},
    features=["x", *SLICES],
    symmetry=dict(zip(SLICES, SLICES[1:] + SLICES[:1], strict=True)),
    symmetry_order=4,
    histories=["x"],
    profile=SLICES,
)


def chain(rng: np.random.Generator, samples: int, tau: float = 0.5) -> np.ndarray:
    """A stationary Gaussian chain of unit variance and the integrated time tau."""
    memory = (2 * tau - 1) / (2 * tau + 1)
    noise = rng.normal(size=samples)
    noise[1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], noise)


def scan_of(
    columns: Callable[[float], dict], couplings: Sequence[float], physics=None, **parameters
) -> Scan:
    runs = [
        Run(f"g={g:.4g}", {"g": float(g), **parameters}, pd.DataFrame(columns(g)))
        for g in couplings
    ]
    return Scan(runs, physics or Physics(couplings=["g"]))


def ring_scan(seed=0, samples=600, centre=0.43, width=0.06, points=11, **parameters) -> Scan:
    """Two phases that are equally likely at `centre`. One has a blob on a fixed, random slice."""
    rng = np.random.default_rng(seed)

    def columns(g):
        high = chain(rng, samples, 2.0) < (g - centre) / width
        volumes = 20 + rng.normal(size=(4, samples))
        volumes[rng.integers(4)] += 12 * high
        return {
            "x": 12 * high + chain(rng, samples, 2.0),
            **dict(zip(SLICES, volumes, strict=True)),
        }

    return scan_of(columns, np.linspace(0, 1, points), RING, **{"L": 8, **parameters})
