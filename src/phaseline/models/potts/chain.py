"""A Potts Markov chain, and its way into equilibrium.

By default an ordered and a random lattice both make Swendsen-Wang sweeps until their energies
meet, since one lattice cannot tell that it is metastable. If they never meet, half of each is
kept: the interface then moves to favour the stable phase, but the chain is never `ready`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from phaseline.models.potts.evolve import ALGORITHMS, SWENDSEN_WANG, WOLFF, Update, evolve
from phaseline.models.potts.lattice import Bytes, periodic_lattice
from phaseline.models.potts.metropolis import acceptance_thresholds
from phaseline.models.potts.parameters import PottsParameters
from phaseline.models.potts.workspace import new_workspace, threshold
from phaseline.models.records import from_arrays, to_arrays
from phaseline.models.stream import Stream, new_streams

if TYPE_CHECKING:
    from phaseline.models.protocol import State

PATIENCE = 8192
"""The most sweeps that the two lattices are given to meet."""
_MEETING_TIMES = 3
"""They meet by a fluctuation before either is in equilibrium, so wait this many times as long."""
_TUNING_SWEEPS = 16
_MEMORY = 0.98
_UPDATES_PER_SWAP = 30_000


@dataclass
class Warming:
    """The part of a chain's state that is not spins."""

    patience: int
    sweeps: int = 0
    handover: int = 0
    """The sweep at which the chosen algorithm takes over."""
    disagreed: bool = False
    clusters: float = 1.0
    flips: float = 1.0
    """Fading sums, whose ratio is the size of a Wolff cluster."""
    frozen: bool = False


class PottsChain:
    def __init__(
        self, point: PottsParameters, configurations: Bytes, streams: Stream, warming: Warming
    ) -> None:
        """`configurations` holds one lattice; or two that have yet to meet, the ordered first."""
        self.point, self.warming = point, warming
        self.flips = 0
        """The spins that Wolff has flipped since this object was made."""
        self._lattice = periodic_lattice(point.L, point.dimension)
        self._work = new_workspace(self._lattice, streams)
        self._spins = np.zeros((len(configurations), len(self._lattice.images)), np.uint8)
        self._spins[:, self._lattice.sites] = configurations.reshape(len(configurations), -1)
        self._update = Update(
            ALGORITHMS[point.algorithm],
            point.q,
            threshold(-math.expm1(-1 / point.T)),
            acceptance_thresholds(point.T, point.dimension),
        )
        # The first sweeps may be of another algorithm. Compile this one before the workers do.
        self._evolve(0, self._update, 0, np.empty((0, 2)))

    @classmethod
    def start(
        cls,
        point: PottsParameters,
        seed: np.random.SeedSequence,
        thermalisation: int | None,
        given: Bytes | None = None,
    ) -> PottsChain:
        """A `given` lattice that is smaller is repeated to fill this one."""
        random, shape = np.random.default_rng(seed), (point.L,) * point.dimension
        ordered = np.full(shape, random.integers(point.q), np.uint8)
        disordered = random.integers(point.q, size=shape, dtype=np.uint8)
        starts = {"ordered": [ordered], "random": [disordered], "both": [ordered, disordered]}
        patience = PATIENCE if thermalisation is None else thermalisation // 2
        streams = new_streams(np.random.SeedSequence(random.integers(2**63, size=4)))
        lattices = starts[point.start]
        if given is not None:
            lattices = [np.pad(given, (0, point.L - len(given)), mode="wrap")]
        return cls(point, np.array(lattices), streams, Warming(patience))

    @classmethod
    def restore(cls, point: PottsParameters, state: State) -> PottsChain:
        streams = np.array(state["streams"], order="C")
        return cls(point, state["configurations"], streams, from_arrays(Warming, state))

    def state(self) -> State:
        return {
            "configurations": self._configurations(),
            "streams": self._work.streams.copy(),
            **to_arrays(self.warming),
        }

    def configuration(self) -> Bytes:
        """The colours, from 0. Shape (L,) * dimension."""
        return self._configurations()[0]

    def advance(self, sweeps: int) -> None:
        self.sample(1, sweeps)

    def sample(self, count: int, spacing: int) -> NDArray[Any]:
        rows = np.empty((count, 2))
        for index in range(count):
            if self._is_steady():
                self.flips += self._evolve(0, self._steady_update(), spacing, rows[index:])[1]
                self.warming.sweeps += (count - index) * spacing
                break
            if spacing == 0:
                self._evolve(0, self._update, 0, rows[index : index + 1])
            for _ in range(spacing):
                self._warming_sweep(rows[index : index + 1])
        return rows

    def ready(self) -> bool:
        warming = self.warming
        met = len(self._spins) == 1 and not warming.disagreed
        return met and warming.sweeps >= warming.handover + _TUNING_SWEEPS

    def freeze(self) -> Mapping[str, float]:
        warming, self._spins = self.warming, self._spins[:1]
        # Untuned, a Wolff sweep would flip a cluster for every site: hours on a large lattice.
        if self._update.algorithm == WOLFF and warming.clusters == 1 and not warming.frozen:
            warming.handover = warming.sweeps
            self.advance(_TUNING_SWEEPS)
        warming.frozen = True
        return {}

    @property
    def sweeps_per_swap(self) -> int:
        return 1 << (_UPDATES_PER_SWAP // len(self._lattice.sites)).bit_length()

    def tuned(self) -> Mapping[str, float]:
        return {}

    def exchange(self, other: PottsChain) -> bool:
        if len(self._spins) == 2 or len(other._spins) == 2:
            return False
        self._spins, other._spins = other._spins, self._spins
        return True

    def _is_steady(self) -> bool:
        """Whether all sweeps are alike from here to the next `freeze()`."""
        warm = len(self._spins) == 1 and self.warming.sweeps >= self.warming.handover
        return self.warming.frozen or (warm and self._update.algorithm != WOLFF)

    def _steady_update(self) -> Update:
        """A count of Wolff clusters that depended on their sizes would bias the samples."""
        clusters = len(self._lattice.sites) * self.warming.clusters / self.warming.flips
        return self._update._replace(most_clusters=max(1, round(clusters)))

    def _warming_sweep(self, row: NDArray[np.float64]) -> None:
        warming = self.warming
        update = self._update._replace(most_flips=len(self._lattice.sites))
        if len(self._spins) == 2 or warming.sweeps < warming.handover:
            update = update._replace(algorithm=SWENDSEN_WANG)
        clusters, flips = self._evolve(0, update, 1, row)
        if update.algorithm == WOLFF:
            warming.clusters = _MEMORY * warming.clusters + clusters
            warming.flips = _MEMORY * warming.flips + flips
        warming.sweeps += 1
        if len(self._spins) == 2:
            other_row = np.empty_like(row)
            self._evolve(1, update, 1, other_row)
            met = bool(row[0, 0] >= other_row[0, 0])
            if met or warming.sweeps >= warming.patience:
                self._keep_one_lattice(met)

    def _keep_one_lattice(self, met: bool) -> None:
        if not met:
            half = np.array_split(self._lattice.sites, 2)[0]
            self._spins[0, half] = self._spins[1, half]
        self._spins = self._spins[:1]
        self.warming.disagreed = not met
        self.warming.handover = _MEETING_TIMES * self.warming.sweeps

    def _evolve(
        self, which: int, update: Update, spacing: int, rows: NDArray[np.float64]
    ) -> tuple[int, int]:
        return evolve(self._lattice, self._spins[which], self._work, update, spacing, rows)

    def _configurations(self) -> Bytes:
        shape = (-1,) + (self.point.L,) * self.point.dimension
        return self._spins.take(self._lattice.sites, axis=1).reshape(shape)
