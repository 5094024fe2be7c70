"""The runs at one size, with what was found of their convergence."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from phaseline.curves import PointState
from phaseline.result.notes import Note, Obstacle
from phaseline.scan import BOTH_PHASES, Run
from phaseline.stats.arrays import Array
from phaseline.stats.convergence import Cause, Convergence
from phaseline.stats.estimate import Estimate
from phaseline.stats.retuning import Retuning

LEAST_EFFECTIVE_SAMPLES = 25
"""Nothing is reweighted to where the weights amount to fewer independent samples."""


@dataclass(frozen=True)
class CheckedRun:
    run: Run
    convergence: Convergence
    retuning: Retuning | None = None
    """Where a parameter was tuned."""
    error_scale: float = 1.0
    """The factor on its errors that the scatter between runs asks for."""

    def measure(self, quantity: Callable[[Run], Array]) -> Array:
        """After the burn-in."""
        return quantity(self.run)[self.convergence.burn_in :]

    @property
    def shared_seed(self) -> int | None:
        """For resamples. The rungs of a ladder fluctuate together, and so must their resamples."""
        return None if self.run.ladder is None else zlib.crc32(self.run.ladder.encode())

    def retuned(self, values: Array) -> Array:
        """A series after the burn-in, as if the tuning had been exact: only for its mean."""
        return self.retuning.apply(values) if self.retuning else values


@dataclass(frozen=True)
class Point:
    """The replicas at one coupling."""

    coupling: float
    chains: Sequence[CheckedRun]
    starts_disagree: bool = False
    """Replicas from different starts stay apart, whether or not each has settled."""
    is_bistable: bool = False
    """They are apart for good, and not only slow to relax, as at any critical point."""
    r_hat: float | None = None
    """Rank-normalised split R-hat over its chains, of the worst observable. 1 in equilibrium."""
    merged: CheckedRun | None = None
    """Its equilibrated chains end to end, in a scan of very many runs."""
    is_pooled: bool = False
    """Whether its runs are at several neighbouring couplings, of which it has the mean."""

    @property
    def is_equilibrated(self) -> bool:
        """An unequilibrated point is drawn, but enters no estimate."""
        return any(chain.convergence.problem is None for chain in self.chains)

    @property
    def equilibrated(self) -> list[CheckedRun]:
        return [chain for chain in self.chains if chain.convergence.problem is None]

    @property
    def counted(self) -> Sequence[CheckedRun]:
        """The chains that its means are taken over: the equilibrated ones, or all if none is."""
        return [self.merged] if self.merged else self.equilibrated or self.chains

    @property
    def starts_agree(self) -> bool:
        """Whether replicas from different starts have settled together."""
        return self.is_equilibrated and len({chain.run.start for chain in self.equilibrated}) > 1

    @property
    def state(self) -> PointState:
        compares = any(chain.run.start == BOTH_PHASES for chain in self.counted)
        return PointState(
            self.coupling,
            self.is_equilibrated,
            self.starts_agree,
            self.starts_disagree,
            self.is_bistable,
            self.starts_agree or (self.is_equilibrated and compares),
            any(chain.convergence.has(Cause.METASTABLE) for chain in self.chains),
            all(chain.convergence.has(Cause.DEFECT) for chain in self.chains),
        )

    def measure(self, quantity: Callable[[Run], Array]) -> list[Array]:
        """A quantity after thermalisation, for each counted chain."""
        return [chain.measure(quantity) for chain in self.counted]


@dataclass(frozen=True)
class Reweighting:
    obstacle: Note | None = None
    """Why the declared action is not used."""
    factor: Estimate | None = None
    """The measured action over the declared one."""
    gaps: Sequence[tuple[float, float]] = ()
    """Neighbouring couplings between which nothing is reweighted."""
    inferred: str | None = None
    """An action found from the data, where none was declared rightly. Only the verdict uses it."""

    @property
    def status(self) -> Literal["ok", "refused", "unavailable"]:
        if self.obstacle is None:
            return "ok"
        is_untried = self.obstacle.kind in (
            Obstacle.SWITCHED_OFF,
            Obstacle.NO_ACTION,
            Obstacle.FEW_POINTS,
            Obstacle.MANY_POINTS,
        )
        return "unavailable" if is_untried else "refused"

    @property
    def has_action(self) -> bool:
        """One that fits the data, declared or inferred."""
        return self.obstacle is None or self.inferred is not None
