"""Growing to the volume, and finding kappa4 and the length of a sweep. Only counts are used."""

from __future__ import annotations

import math
from dataclasses import dataclass

from phaseline.models.cdt.parameters import STARTING_N41_PER_SLICE, CdtParameters

GROWTH_SWEEPS = 100
SETTLING_SWEEPS = 400
"""The least age at which kappa4 counts as tuned."""
MOST_ATTEMPTS = 100
"""For each unit of volume in a sweep. It binds only where hardly a move is possible."""

_FIRST_GAIN = 0.25
_FORGETTING = 3
"""With a gain of this over n, kappa4 is an average that forgets its start as n to minus this."""
_STIFFNESS = 2
"""A wrong kappa4 pushes on N41 with about N4 / N41 times its error."""


@dataclass
class Tuning:
    """The part of a chain's state that is not the triangulation."""

    growth_sweeps: int
    kappa4: float
    sweeps: int = 0
    age: int = 0
    """The sweeps that kappa4 is an average over."""
    attempts: float = 10.0
    """For each unit of volume in a sweep."""
    excess: float = 0.0
    """A running mean of N41 - volume."""
    frozen: bool = False

    @classmethod
    def initial(cls, point: CdtParameters, thermalisation: int | None) -> Tuning:
        growth = GROWTH_SWEEPS if thermalisation is None else thermalisation // 4
        # Deep in phase A a vertex costs six simplices. Too high a guess is the safe side.
        guess = max(1.0, point.kappa0 / 6 + 0.5) + max(0.0, -point.delta)
        return cls(min(growth, GROWTH_SWEEPS), guess if point.kappa4 is None else point.kappa4)

    def volume_fixing(self, point: CdtParameters) -> tuple[float, float]:
        """epsilon and the target N41 for the next sweep."""
        if self.frozen or self.sweeps >= self.growth_sweeps:
            return final_epsilon(point), float(point.volume)
        start = STARTING_N41_PER_SLICE[point.topology] * point.slices
        target = start + (point.volume - start) * (self.sweeps + 1) / self.growth_sweeps
        return 2 / target, target

    def learn(self, point: CdtParameters, n41: int, accepted: int) -> None:
        """From the sweep just made."""
        epsilon, target = self.volume_fixing(point)
        gain = min(_FIRST_GAIN, _FORGETTING / max(1, self.age))
        if point.kappa4 is None:
            force = 2 * epsilon * (n41 - target)
            self.kappa4 += gain * min(max(force, -1), 1) / _STIFFNESS
        self.excess += gain * (n41 - target - self.excess)
        shortfall = 1 - min(accepted / point.volume, 2)
        self.attempts = min(self.attempts * (1 + gain * shortfall), MOST_ATTEMPTS)
        # A change of phase moves the critical kappa4, and the average must then forget faster.
        off_centre = point.kappa4 is None and abs(self.excess) > _tolerance(point, gain)
        self.age = self.age // 2 if off_centre or self.sweeps < self.growth_sweeps else self.age + 1

    @property
    def settled(self) -> bool:
        return self.age >= SETTLING_SWEEPS


def final_epsilon(point: CdtParameters) -> float:
    return 2 / point.volume if point.epsilon is None else point.epsilon


def volume_spread(point: CdtParameters) -> float:
    """The standard deviation of N41 that the fixing term alone would give."""
    return 1 / math.sqrt(2 * final_epsilon(point))


def _tolerance(point: CdtParameters, gain: float) -> float:
    """For a running mean of N41 - volume, whose own noise falls with its gain."""
    return volume_spread(point) * (0.25 + 8 * math.sqrt(gain))
