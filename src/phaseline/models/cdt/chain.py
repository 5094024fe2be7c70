"""A CDT Markov chain: sweeps, tuning, measurements and its state."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from phaseline.errors import RunError
from phaseline.models.cdt.measure import measure
from phaseline.models.cdt.mesh import N41, Mesh
from phaseline.models.cdt.moves import MOVES, chances
from phaseline.models.cdt.packing import Placement, enlarged, pack, row_count, simplex_count, unpack
from phaseline.models.cdt.parameters import CdtParameters, parse_mix
from phaseline.models.cdt.sweep import BATCH, CERTAIN, RESERVE, attempt_batches
from phaseline.models.cdt.triangulation import Triangulation, starting_triangulation
from phaseline.models.cdt.tuning import Tuning, final_epsilon, volume_spread
from phaseline.models.records import from_arrays, to_arrays
from phaseline.models.stream import Stream, new_stream, random_words

if TYPE_CHECKING:
    from phaseline.models.protocol import State

DEFAULT_MIX = (0.4, 0.6, 0.35, 1.0)
"""Chosen by how fast N32 and N0 diffuse. The optimum is broad."""
SWEEPS_PER_KEYING = 512
"""How long the census keeps its keys."""
_MOVES_PER_SWAP = 8000


@dataclass
class CdtChain:
    point: CdtParameters
    mesh: Mesh
    stream: Stream
    tuning: Tuning

    def __post_init__(self) -> None:
        self.accepted = np.zeros(len(MOVES), np.int64)
        """The moves made since this object was, by kind."""

    @classmethod
    def start(
        cls,
        point: CdtParameters,
        seed: np.random.SeedSequence,
        thermalisation: int | None,
        given: Triangulation | None = None,
    ) -> CdtChain:
        stream = new_stream(seed)
        triangulation = given or starting_triangulation(point.topology, point.slices)
        mesh = _keyed_mesh(triangulation, None, point.volume, stream)
        return cls(point, mesh, stream, Tuning.initial(point, thermalisation, triangulation.n41))

    @classmethod
    def restore(cls, point: CdtParameters, state: State) -> CdtChain:
        triangulation = Triangulation.of(state)
        mesh = pack(triangulation, Placement(state["gaps"], state["keys"]), point.volume)
        # Checkpoints that do not record their start grew from the usual one.
        tuning = from_arrays(Tuning, {"starting_n41": np.array(point.starting_n41), **state})
        return cls(point, mesh, state["stream"].copy(), tuning)

    def state(self) -> State:
        triangulation, placement = unpack(self.mesh)
        tuning = to_arrays(self.tuning)
        return vars(triangulation) | placement._asdict() | tuning | {"stream": self.stream.copy()}

    def triangulation(self) -> Triangulation:
        return unpack(self.mesh)[0]

    def advance(self, sweeps: int) -> None:
        tuning = self.tuning
        while sweeps:
            if tuning.frozen:
                step = min(sweeps, SWEEPS_PER_KEYING - tuning.sweeps % SWEEPS_PER_KEYING)
                self._sweep(step)
            else:
                step, accepted = 1, self._sweep(1)
                tuning.learn(self.point, int(self.mesh.counts[N41]), accepted)
            sweeps -= step
            tuning.sweeps += step
            if tuning.sweeps % SWEEPS_PER_KEYING == 0:
                self._draw_keys()

    def sample(self, count: int, spacing: int) -> NDArray[Any]:
        rows = []
        for _ in range(count):
            self.advance(spacing)
            rows.append(measure(self.mesh, self.point, self.tuning.sweeps))
        return np.array(rows)

    def ready(self) -> bool:
        return self.tuning.settled

    def freeze(self) -> Mapping[str, float]:
        point, n41 = self.point, int(self.mesh.counts[N41])
        if abs(self.tuning.excess) > point.volume / 10 + volume_spread(point):
            raise RunError(
                f"the volume {point.volume} was not reached: N41 is {n41} after "
                f"{self.tuning.sweeps} sweeps. {self._advice()}"
            )
        self.tuning.frozen = True
        return self.tuned()

    def tuned(self) -> Mapping[str, float]:
        tuned = {"kappa4": self.tuning.kappa4, "epsilon": final_epsilon(self.point)}
        return {name: value for name, value in tuned.items() if getattr(self.point, name) is None}

    @property
    def sweeps_per_swap(self) -> int:
        """A swap needs a measurement, which takes a few sweeps' time with `extras`."""
        least = 16 if self.point.extras else 1
        return max(least, 1 << (_MOVES_PER_SWAP // self.point.volume).bit_length())

    def exchange(self, other: CdtChain) -> bool:
        self.mesh, other.mesh = other.mesh, self.mesh
        return True

    def _sweep(self, sweeps: int) -> int:
        """Returns how many moves were made."""
        point, tuning, before = self.point, self.tuning, self.accepted.sum()
        mix = DEFAULT_MIX if point.mix is None else parse_mix(point.mix)
        odds = chances(point.kappa0, point.delta, tuning.kappa4, mix)
        settings = ((CERTAIN * odds).astype(np.int64), *tuning.volume_fixing(point))
        batches = sweeps * round(tuning.attempts * point.volume / BATCH)
        while batches := attempt_batches(self.mesh, batches, *settings, self.stream, self.accepted):
            self._make_room()
        return int(self.accepted.sum() - before)

    def _make_room(self) -> None:
        simplices = simplex_count(self.mesh)
        if simplices > self.point.most_simplices:
            raise RunError(
                f"the volume ran away: N4 is {simplices} and N41 is {self.mesh.counts[N41]}, "
                f"for a target of {self.point.volume}. {self._advice()}"
            )
        self.mesh = enlarged(self.mesh, _slack(simplices))

    def _draw_keys(self) -> None:
        """While tuning, also give up the rows that the chain has stopped needing."""
        rows = row_count(self.mesh) if self.tuning.frozen else None
        self.mesh = _keyed_mesh(self.triangulation(), rows, self.point.volume, self.stream)

    def _advice(self) -> str:
        given = [name for name in ("kappa4", "epsilon") if getattr(self.point, name) is not None]
        if given:
            return f"Leave out {' and '.join(given)}, to be tuned."
        return "Thermalise for longer, or choose less extreme couplings."


def _keyed_mesh(
    triangulation: Triangulation, rows: int | None, volume: int, stream: Stream
) -> Mesh:
    simplices = len(triangulation.simplices)
    gaps = np.arange(simplices, rows or simplices + _slack(simplices))
    keys = random_words(stream, len(triangulation.vertex_slices))
    return pack(triangulation, Placement(gaps, keys), volume)


def _slack(simplices: int) -> int:
    """Free rows cost wasted attempts; too few cost copies of the mesh."""
    return RESERVE + simplices // 16
