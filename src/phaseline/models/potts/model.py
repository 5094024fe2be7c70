"""The Potts model as a `Model`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from phaseline.models.potts.parameters import PottsParameters
from phaseline.scan import Physics

if TYPE_CHECKING:
    from numpy.random import SeedSequence

    from phaseline.models.potts.chain import PottsChain
    from phaseline.models.protocol import State

OBSERVABLES = ("E", "m")


class Potts:
    parameters = PottsParameters
    sampler_version = 1

    def observables(self, point: PottsParameters) -> tuple[str, ...]:
        return OBSERVABLES

    def physics(self, point: PottsParameters) -> Physics:
        return Physics(
            couplings=("T",),
            size="L",
            dimension=point.dimension,
            action="E/T",
            order_parameters={"m": "m"},
            features=OBSERVABLES,
            histories=OBSERVABLES,
            colours="q",
            exact_coupling="1/log(1 + sqrt(q))" if point.dimension == 2 else None,
            boundary_dimensions={2: 11 / 8, 3: 17 / 12, 4: 3 / 2} if point.dimension == 2 else {},
        )

    def start(
        self, point: PottsParameters, seed: SeedSequence, thermalisation: int | None
    ) -> PottsChain:
        from phaseline.models.potts.chain import PottsChain

        return PottsChain.start(point, seed, thermalisation)

    def restore(self, point: PottsParameters, state: State) -> PottsChain:
        from phaseline.models.potts.chain import PottsChain

        return PottsChain.restore(point, state)
