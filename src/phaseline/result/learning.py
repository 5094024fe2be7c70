"""The estimates of the classifier protocol, and the studies around it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from phaseline.result.cnn import CnnReading
from phaseline.stats.arrays import Array
from phaseline.stats.estimate import Estimate
from phaseline.stats.location import Curve, Location

ACCURACY_GATE = 0.999


@dataclass(frozen=True)
class Band:
    """Over one range in which the weights can be trusted."""

    mean: Curve
    susceptibility: Curve
    effective_samples: Array
    crossing: Estimate | None
    """Where the mean falls through the level that was given."""
    peak: Estimate | None


@dataclass(frozen=True)
class Response:
    """A score or an order parameter along the scan. Its curves have a value for each point."""

    mean: Curve
    susceptibility: Curve
    peak: Location | None
    bands: Sequence[Band] = ()
    """Reweighted, where that is valid. A detector's estimates there include its training error."""


@dataclass(frozen=True)
class DetectorResult:
    failure: str | None = None
    accuracy: float | None = None
    """On the validation blocks of the two ends."""
    response: Response | None = None
    crossing: Location | None = None
    training_error: float | None = None
    """The part of the crossing's error that comes from training."""
    in_median: bool = False
    cnn: CnnReading | None = None
    """What the CNN read, where it is this detector."""
    scores: Sequence[Sequence[NDArray[np.float32]]] = field(default=(), repr=False, compare=False)
    """For each point, as `Point.measure` gives a quantity, with the shape (samples, 1 or 2).
    The columns stand for a sample's symmetry copies: they have their mean and mean square."""

    @property
    def peak(self) -> Location | None:
        return self.response.peak if self.response else None


@dataclass(frozen=True)
class Retraining:
    ends: tuple[float, float]
    accuracy: float
    crossing: float | None
    """None below `LEAST_ACCURACY`."""


@dataclass(frozen=True)
class TrainingRangeDependence:
    retrainings: list[Retraining]
    """The first has the scan's own ends."""

    @property
    def crossing(self) -> float | None:
        return self.retrainings[0].crossing

    @property
    def systematic_error(self) -> float | None:
        """The farthest that the crossing moved. None if no other ends gave one."""
        moved = [each.crossing for each in self.retrainings[1:] if each.crossing is not None]
        start = self.crossing
        return max(abs(each - start) for each in moved) if moved and start is not None else None


@dataclass(frozen=True)
class Confusion:
    accuracy: Curve
    """On the validation blocks, against the trial boundary: the middle of each gap."""
    baseline: NDArray[np.float64]
    """The accuracy of always naming the side with more points."""
    peak: Location | None


@dataclass(frozen=True)
class Identity:
    """The sum of coefficient * feature is the constant, in every sample."""

    coefficients: Mapping[str, float]
    constant: float

    def __str__(self) -> str:
        """`2 N1 = 6 N0 + N4`: every term is positive, and the shorter side comes first."""
        terms = [
            (value, name if abs(value) == 1 else f"{abs(value):.6g} {name}")
            for name, value in self.coefficients.items()
        ]
        terms.append((-self.constant, f"{abs(self.constant):.6g}"))
        sides = [[text for value, text in terms if sign * value > 0] for sign in (1, -1)]
        sides.sort(key=lambda side: len(side) or math.inf)
        return " = ".join(" + ".join(side) or "0" for side in sides)


@dataclass(frozen=True)
class FeatureSet:
    features: Sequence[str]
    found: DetectorResult


@dataclass(frozen=True)
class SingleFeature:
    name: str
    equivalents: Sequence[str]
    """The other features that the symmetry turns it into."""
    separation: float
    """Of the ends' means, in units of the spread within an end."""
    found: DetectorResult | None


@dataclass(frozen=True)
class FeatureStudy:
    sets: Mapping[str, FeatureSet]
    ranking: Sequence[SingleFeature]
    """By falling separation: the first is the best candidate for an order parameter."""
    constraints: Sequence[Identity]


@dataclass(frozen=True)
class Histogram:
    edges: Array
    density: Array


@dataclass(frozen=True)
class Distribution:
    """At one point."""

    coupling: float
    mean_probability: float
    probability: Histogram
    observable: Histogram


@dataclass(frozen=True)
class Training:
    """What logistic regression makes of the points between two ends."""

    ends: tuple[float, float]
    accuracy: float
    around: Sequence[Distribution]
    """The points around `middle`, and itself."""
    middle: Distribution
    """The point between the ends whose mean probability is nearest 0.5."""


@dataclass(frozen=True)
class Histograms:
    observable: str
    across: Training
    """Trained on the ends of the scan."""
    control: Training | None
    """Trained on two points on one side of the crossing, if it has enough of them."""


@dataclass(frozen=True)
class Studies:
    """What retraining logistic regression shows. Each is None where the scan is too small."""

    ends: TrainingRangeDependence | None = None
    confusion: Confusion | None = None
    features: FeatureStudy | None = None
    histograms: Histograms | None = None

    @property
    def systematic_error(self) -> float | None:
        """How far the crossing moves with the ends."""
        return self.ends.systematic_error if self.ends else None
