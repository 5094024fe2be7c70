"""The block bootstrap, which carries errors through any later arithmetic.

`Resamples` has the estimate at index 0 of its first axis. In each of the other `RESAMPLES`
entries, every block of every chain enters with a random Gaussian weight. This is the multiplier
form (Shao, J. Am. Stat. Assoc. 105, 218 (2010)) of the block bootstrap (Kuensch, Ann. Stat. 17,
1217 (1989)).
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import Akima1DInterpolator

from phaseline.stats.arrays import Array
from phaseline.stats.estimate import Estimate

RESAMPLES = 256
_FINE_NODES = 100
FEWEST_BLOCKS, MOST_BLOCKS = 12, 40
_TIMES_PER_BLOCK = 8

Resamples = NDArray[np.float64]


def bootstrap_error(resamples: Resamples) -> Any:
    return resamples[1:].std(axis=0)


def estimate_of(resamples: Resamples) -> Estimate:
    return Estimate(float(resamples[0]), float(bootstrap_error(resamples)))


def significance(resamples: Resamples) -> Any:
    """The estimate in units of its error. An exact zero is not significant."""
    return resamples[0] / np.maximum(bootstrap_error(resamples), np.finfo(np.float64).tiny ** 0.5)


@dataclass(frozen=True)
class Blocks:
    edges: NDArray[np.intp]
    changes: NDArray[np.float64]
    """Of each block's weight in each resample. Shape (REDRAWS, blocks)."""

    @classmethod
    def of(
        cls,
        samples: int,
        tau: float,
        rng: np.random.Generator,
        shared_seed: int | None = None,
        scale: float = 1.0,
    ) -> Blocks:
        """Simultaneous chains with one `shared_seed` and one `tau` get the same changes."""
        if shared_seed is not None:
            rng = np.random.default_rng(shared_seed)
        wanted = int(samples / (_TIMES_PER_BLOCK * tau))
        count = min(max(wanted, FEWEST_BLOCKS), MOST_BLOCKS, samples)
        edges = np.arange(count + 1) * samples // count
        changes = rng.normal(size=(RESAMPLES, count))
        changes -= (changes @ np.diff(edges) / samples)[:, None]
        # Neighbouring blocks are correlated, which hides this share of an exponential memory.
        times = samples / count / tau
        seen = (1 + math.expm1(-times) / times) * (count - 1) / count
        return cls(edges, scale * changes / math.sqrt(seen))

    def sums(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Of each block. Samples run along the first axis."""
        return np.add.reduceat(values, self.edges[:-1], dtype=np.float64)


@dataclass(frozen=True)
class BootstrapCurve:
    """A quantity at increasing couplings. `resamples` has the shape (resamples, couplings)."""

    couplings: Array
    resamples: Resamples

    @property
    def values(self) -> Array:
        return self.resamples[0]

    @property
    def errors(self) -> Array:
        return bootstrap_error(self.resamples)

    @cached_property
    def fine(self) -> BootstrapCurve:
        """With a smooth curve between the nodes, if they are few or uneven."""
        steps = np.diff(self.couplings)
        parts = np.ceil(steps / np.ptp(self.couplings) * _FINE_NODES).astype(int)
        parts = np.maximum(parts, _FINE_NODES // len(self.couplings))
        places = np.concatenate(
            [index + np.arange(count) / count for index, count in enumerate(parts)]
        )
        couplings = np.interp([*places, len(steps)], range(len(self.couplings)), self.couplings)
        return BootstrapCurve(couplings, self.at(couplings))

    def at(self, couplings: Array) -> Resamples:
        """Not a number outside the nodes."""
        return Akima1DInterpolator(self.couplings, self.resamples, axis=1, method="makima")(
            couplings
        )

    def step_at(self, couplings: Array) -> Array:
        """The distance between the nodes around each coupling."""
        after = np.searchsorted(self.couplings, couplings).clip(1, len(self.couplings) - 1)
        return self.couplings[after] - self.couplings[after - 1]
