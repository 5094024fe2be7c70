"""Growing to the volume, and finding kappa4 and the length of a sweep. Only counts are used."""

from __future__ import annotations

import math
from dataclasses import dataclass

from phaseline.models.cdt.parameters import CdtParameters

GROWTH_SWEEPS = 100
LEAST_AGE = 400
"""At which kappa4 counts as tuned."""
LEAST_AUTOMATIC_AGE = 16_000
"""The torus gains vertices for about this long, too gently for a test of drift to notice."""
LEAST_INHERITED_AGE = 4_000
"""After a thermalised run of half the volume or more, which has gained those vertices."""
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

    starting_n41: int
    growth_sweeps: int
    least_age: int
    kappa4: float
    excess: float
    """A running mean of N41 - volume."""
    sweeps: int = 0
    age: int = 0
    """The sweeps that kappa4 is an average over."""
    attempts: float = 10.0
    """For each unit of volume in a sweep."""
    frozen: bool = False

    @classmethod
    def initial(cls, point: CdtParameters, thermalisation: int | None, n41: int) -> Tuning:
        # Deep in phase A a vertex costs six simplices. Too high a guess is the safe side.
        guess = max(1.0, point.kappa0 / 6 + 0.5) + max(0.0, -point.delta)
        kappa4 = guess if point.kappa4 is None else point.kappa4
        excess = float(n41 - point.volume)
        if thermalisation is None:
            return cls(n41, GROWTH_SWEEPS, LEAST_AUTOMATIC_AGE, kappa4, excess)
        return cls(n41, min(thermalisation // 4, GROWTH_SWEEPS), LEAST_AGE, kappa4, excess)

    def inherit(self, point: CdtParameters, kappa4: float) -> None:
        """Begin from what a thermalised neighbour found."""
        if point.kappa4 is None:
            self.kappa4 = kappa4
        if self.starting_n41 > 0.45 * point.volume:
            self.least_age = min(self.least_age, LEAST_INHERITED_AGE)

    def volume_fixing(self, point: CdtParameters) -> tuple[float, float]:
        """epsilon and the target N41 for the next sweep."""
        if self.frozen or self.sweeps >= self.growth_sweeps:
            return final_epsilon(point), float(point.volume)
        start = self.starting_n41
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
        return self.age >= self.least_age


def final_epsilon(point: CdtParameters) -> float:
    return 2 / point.volume if point.epsilon is None else point.epsilon


def volume_spread(point: CdtParameters) -> float:
    """The standard deviation of N41 that the fixing term alone would give."""
    return 1 / math.sqrt(2 * final_epsilon(point))


def _tolerance(point: CdtParameters, gain: float) -> float:
    """For a running mean of N41 - volume, whose own noise falls with its gain."""
    return volume_spread(point) * (0.25 + 8 * math.sqrt(gain))
