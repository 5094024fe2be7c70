"""What the CNN read at one size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.stats.arrays import Array
from phaseline.stats.estimate import Estimate
from phaseline.stats.location import Curve, Location


@dataclass(frozen=True)
class Readings:
    """A row for each binarised image."""

    output: Array
    hidden: NDArray[Any]
    energy: Array
    magnetisation: Array

    @classmethod
    def joined(cls, parts: Sequence[Readings]) -> Readings:
        names = [each.name for each in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


@dataclass(frozen=True)
class Snapshot:
    coupling: float
    image: NDArray[np.uint8]


@dataclass(frozen=True)
class CnnReading:
    """What the network made of the scan at one size."""

    critical_output: Estimate
    """Its mean output on Ising images at Ising's transition."""
    output: Curve
    equilibrated: NDArray[np.bool_]
    """For each point of `output`."""
    readings: Readings
    by_energy: Location | None
    """The crossing of the best estimator that sees only an image's energy."""
    energy: Estimate | None
    """This and the next two are those of the binarised images at the crossing."""
    magnetisation: Estimate | None
    """Of |M|."""
    boundary_dimension: Estimate | None
    snapshot: Snapshot | None
    """From the settled run nearest to the crossing."""
    exact_coupling: float | None
    exact_boundary_dimension: float | None
    card: Mapping[str, Any]
    """How the network was trained."""
