"""Curves: all that finite-size scaling sees of one size. They hold no run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise
from typing import Protocol

import numpy as np

from phaseline.stats.arrays import Array
from phaseline.stats.bootstrap import BootstrapCurve


class Quantity(Enum):
    FISHER = auto()
    """The Fisher information, from the action."""
    FISHER_FROM_NEIGHBOURS = auto()
    VARIANCE = auto()
    BINDER = auto()
    MEAN_SQUARE = auto()


PEAKED = (Quantity.FISHER, Quantity.FISHER_FROM_NEIGHBOURS, Quantity.VARIANCE)
"""These peak at a transition."""


@dataclass(frozen=True)
class Signal:
    quantity: Quantity
    observable: str = ""

    def as_(self, quantity: Quantity) -> Signal:
        """Another quantity of the same observable."""
        return Signal(quantity, self.observable)


FISHER, NEIGHBOURS = Signal(Quantity.FISHER), Signal(Quantity.FISHER_FROM_NEIGHBOURS)


@dataclass(frozen=True)
class PointState:
    """What the chains at one coupling show about equilibrium."""

    coupling: float
    is_equilibrated: bool = True
    starts_agree: bool = False
    """Replicas from different starts have reached one state."""
    starts_disagree: bool = False
    """They stay apart, whether or not each is stationary."""
    is_bistable: bool = False
    """They are apart for good, and not only slow to relax, as at any critical point."""
    knows_both_phases: bool = False
    """Its starts agree, or its sampler compared both phases."""
    is_metastable: bool = False
    is_odd: bool = False
    """It was left out for lying far from the rest, and might yet be a narrow phase."""


class Distributions(Protocol):
    """What only samples can tell. It is asked for where a signal turns out to be."""

    def density(self, observable: str, coupling: float) -> BootstrapCurve:
        """Against the observable, over two standard deviations on either side of its mean."""

    def are_connected(self, couplings: Sequence[float]) -> bool:
        """Whether a chain at these points passes between the first one's states and the last's."""


@dataclass(frozen=True)
class Curves:
    """Observables against the coupling at one size, with their bootstrap resamples."""

    size: float | None
    points: Sequence[PointState]
    """In increasing order."""
    curves: Mapping[Signal, BootstrapCurve] = field(default_factory=dict)
    """Empty with fewer than three equilibrated points."""
    couplings: Array = field(default_factory=lambda: np.empty(0))
    """The nodes of the reweighted curves, or else the equilibrated points."""
    spans: Sequence[slice] = ()
    """The unbroken ranges of `couplings`. Empty if nothing is reweighted."""
    effective_samples: Array | None = None
    """At each of `couplings`; not a number at a point that nothing is reweighted from."""
    action_factor: Callable[[Array], Array] | None = None
    """Of the coupling, where the action is that times one term: 1/T, say."""
    distributions: Distributions | None = None

    @property
    def simulated(self) -> Array:
        """The couplings of the equilibrated points."""
        return np.array([point.coupling for point in self.points if point.is_equilibrated])

    def spans_of(self, signal: Signal) -> Sequence[slice]:
        """Empty for a curve that is not reweighted."""
        return self.spans if self.curves[signal].couplings is self.couplings else ()

    def of(self, *quantities: Quantity) -> dict[Signal, BootstrapCurve]:
        return {key: each for key, each in self.curves.items() if key.quantity in quantities}


def unbroken(couplings: Array, simulated: Array) -> list[slice]:
    """Split reweighted couplings where some were dropped for too few effective samples."""
    # Counted in simulated points, the couplings are evenly spaced.
    steps = np.diff(np.interp(couplings, simulated, range(len(simulated))))
    cuts = np.flatnonzero(steps > 1.5 * steps.min(initial=np.inf)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(couplings)])]
