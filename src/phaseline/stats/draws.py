"""Estimates that carry their errors through any later arithmetic.

`Draws` has the estimate at index 0 of its first axis. The other `REDRAWS` entries are what other
chains might have given: each block of each chain enters with a random weight.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.stats.estimate import Estimate

REDRAWS = 256
FEWEST_BLOCKS, MOST_BLOCKS = 12, 40
_TIMES_PER_BLOCK = 8

Draws = NDArray[np.float64]


def spread(draws: Draws) -> Any:
    return draws[1:].std(axis=0)


def estimate_of(draws: Draws) -> Estimate:
    return Estimate(float(draws[0]), float(spread(draws)))


def significance(draws: Draws) -> Any:
    """The estimate in units of its error. An exact zero is not significant."""
    return draws[0] / np.maximum(spread(draws), np.finfo(np.float64).tiny ** 0.5)


@dataclass(frozen=True)
class Blocks:
    edges: NDArray[np.intp]
    changes: NDArray[np.float64]
    """Of each block's weight in each redraw. Shape (REDRAWS, blocks)."""

    @classmethod
    def of(
        cls, samples: int, tau: float, rng: np.random.Generator, shared_seed: int | None = None
    ) -> Blocks:
        """Simultaneous chains with one `shared_seed` and one `tau` get the same changes."""
        if shared_seed is not None:
            rng = np.random.default_rng(shared_seed)
        wanted = int(samples / (_TIMES_PER_BLOCK * tau))
        count = min(max(wanted, FEWEST_BLOCKS), MOST_BLOCKS, samples)
        edges = np.arange(count + 1) * samples // count
        changes = rng.normal(size=(REDRAWS, count))
        changes -= (changes @ np.diff(edges) / samples)[:, None]
        # Neighbouring blocks are correlated, which hides this share of an exponential memory.
        times = samples / count / tau
        seen = (1 + math.expm1(-times) / times) * (count - 1) / count
        return cls(edges, changes / math.sqrt(seen))

    def sums(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Of each block. Samples run along the first axis."""
        return np.add.reduceat(values, self.edges[:-1], dtype=np.float64)
