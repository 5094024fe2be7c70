"""Correcting a chain for the noise in a parameter that was tuned, and then frozen.

CDT's kappa4 is tuned so that the mean N41 is the volume. What is left of its error shifts N32 by
several times the statistical error of a long run.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.stats.arrays import Array

_ITERATIONS = 30


@dataclass(frozen=True)
class Retuning:
    """Weights that move a chain to where the tuned conditions hold exactly."""

    weights: Array
    """Their mean is 1."""
    forces: Array
    """dS / d(parameter), less its mean. Shape (samples, parameters)."""
    corrections: Array
    """What each sample asks of each parameter. Its mean is 0."""

    @classmethod
    def solve(cls, forces: Array, conditions: Array) -> Retuning | None:
        """Make the means of `conditions` zero. None if that is beyond the reach of the samples."""
        shifts, scales = np.zeros(forces.shape[1]), forces.std(axis=0)
        for _ in range(_ITERATIONS):
            exponents = -forces @ shifts
            weights = np.exp(exponents - exponents.max())
            weights /= weights.mean()
            forces = forces - weights @ forces / len(forces)
            response = np.linalg.pinv((forces.T * weights) @ conditions / len(forces))
            corrections = conditions @ response
            step = weights @ corrections / len(forces)
            if (length := np.abs(step * scales).max()) < 1e-8:
                return cls(weights, forces, corrections) if np.mean(weights**2) < 20 else None
            shifts += step / max(1, length)
        return None

    def apply(self, values: NDArray[Any]) -> Array:
        """A series whose plain mean, and the error of that, are those of the corrected mean."""
        columns = values.reshape(len(values), -1)
        mean = self.weights @ columns / len(columns)
        slopes = (self.forces.T * self.weights) @ columns / len(columns)
        moved = mean + self.weights[:, None] * (columns - mean - self.corrections @ slopes)
        return moved.reshape(values.shape)
