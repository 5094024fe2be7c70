"""What detectors see at one size: standardised rows, and their invariants under the symmetry."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.analysis.prepare.invariants import INVARIANTS, distinct_columns
from phaseline.analysis.prepare.observables import symmetry_copies
from phaseline.result.chains import Point
from phaseline.scan import Physics
from phaseline.stats.arrays import Indices

_ROUNDING = 1e-5
"""What float32 leaves of a difference between standardised numbers that should be equal."""

Rows = NDArray[np.float32]
"""(samples, copies, features): an index picks a sample together with its copies."""


@dataclass(frozen=True)
class Dataset:
    points: Sequence[Point]
    rows: Sequence[Rows]
    """For each point, its replicas end to end."""
    replica_starts: Sequence[Indices]
    """For each point, where its second and later replicas begin."""
    equilibrated: NDArray[np.bool_]

    @classmethod
    def of(cls, points: Sequence[Point], features: Sequence[str], physics: Physics) -> Dataset:
        """Standardise the features on the ends: the outermost equilibrated points."""
        copies = partial(symmetry_copies, features=features, physics=physics)
        equilibrated = np.array([point.is_equilibrated for point in points])
        low, high = (points[end].measure(copies) for end in np.flatnonzero(equilibrated)[[0, -1]])
        centre, scale = centre_and_scale(np.concatenate([*low, *high]).reshape(-1, len(features)))
        rows, starts = [], []
        for point in points:
            replicas = point.measure(copies)
            rows.append(((np.concatenate(replicas) - centre) / scale).astype(np.float32))
            starts.append(np.cumsum([len(replica) for replica in replicas])[:-1])
        return cls(points, rows, starts, equilibrated)

    @property
    def equilibrated_rows(self) -> list[Rows]:
        return list(compress(self.rows, self.equilibrated))

    @property
    def couplings(self) -> NDArray[np.float64]:
        """Those of the equilibrated points."""
        return np.array([point.coupling for point in self.points])[self.equilibrated]

    @property
    def ends(self) -> tuple[Rows, Rows]:
        return self.equilibrated_rows[0], self.equilibrated_rows[-1]

    def between(self, low: int, high: int) -> Dataset:
        """The equilibrated points from one to another, counted among them. Nothing is copied."""
        kept = np.flatnonzero(self.equilibrated)[low : high + 1].tolist()
        return Dataset(
            [self.points[index] for index in kept],
            [self.rows[index] for index in kept],
            [self.replica_starts[index] for index in kept],
            self.equilibrated[kept],
        )

    @cached_property
    def invariants(self) -> Dataset:
        """One row for each sample: every feature's mean and spread over the symmetry copies."""
        if self.rows[0].shape[1] == 1:
            return self
        ends = _mean_and_spread(np.concatenate(self.ends))
        if len(kept := distinct_columns(ends, _ROUNDING)) == 0:
            return replace(self, rows=[np.zeros((len(each), 1, 1), "f4") for each in self.rows])
        centre, scale = centre_and_scale(ends[:, kept])
        rows = [(_mean_and_spread(each)[:, None, kept] - centre) / scale for each in self.rows]
        return replace(self, rows=rows)


def centre_and_scale(rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Of each column of rows (rows, features). Dividing by the scale makes a constant one zero."""
    centre, spread = rows.mean(axis=0, dtype=np.float64), rows.std(axis=0, dtype=np.float64)
    scale = np.where(np.ptp(rows, axis=0) > 0, spread, np.inf)
    return centre.astype(rows.dtype), scale.astype(rows.dtype)


def _mean_and_spread(rows: Rows) -> NDArray[np.float32]:
    return np.hstack([INVARIANTS[kind](rows) for kind in ("mean", "spread")])
