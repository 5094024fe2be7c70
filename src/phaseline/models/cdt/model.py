"""CDT as a `Model`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from phaseline.models.cdt.features import cdt_physics, observable_names
from phaseline.models.cdt.parameters import CdtParameters
from phaseline.scan import Physics

if TYPE_CHECKING:
    from numpy.random import SeedSequence

    from phaseline.models.cdt.chain import CdtChain
    from phaseline.models.protocol import State


class Cdt:
    parameters = CdtParameters
    sampler_version = 1
    tempers = True
    grows = True

    def observables(self, point: CdtParameters) -> list[str]:
        return observable_names(point.slices, point.extras)

    def physics(self, point: CdtParameters) -> Physics:
        return cdt_physics(point.slices, point.extras)

    def start(
        self, point: CdtParameters, seed: SeedSequence, thermalisation: int | None
    ) -> CdtChain:
        from phaseline.models.cdt.chain import CdtChain

        return CdtChain.start(point, seed, thermalisation)

    def checked_start(self, point: CdtParameters, arrays: State) -> State:
        from phaseline.models.cdt.start import checked_start

        return vars(checked_start(point, arrays))

    def start_from(
        self, point: CdtParameters, seed: SeedSequence, thermalisation: int | None, arrays: State
    ) -> CdtChain:
        from phaseline.models.cdt.chain import CdtChain
        from phaseline.models.cdt.triangulation import Triangulation

        chain = CdtChain.start(point, seed, thermalisation, Triangulation.of(arrays))
        if "kappa4" in arrays:
            chain.tuning.inherit(point, float(arrays["kappa4"]))
        return chain

    def restore(self, point: CdtParameters, state: State) -> CdtChain:
        from phaseline.models.cdt.chain import CdtChain

        return CdtChain.restore(point, state)
