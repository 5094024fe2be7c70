"""The verdict, and the evidence that it rests on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto

import numpy as np

from phaseline.curves import PEAKED, Curves, Signal
from phaseline.result.notes import Note, OrderReason, note
from phaseline.stats.arrays import Interval
from phaseline.stats.bootstrap import BootstrapCurve
from phaseline.stats.estimate import Estimate
from phaseline.stats.fits import Extrapolation
from phaseline.stats.peaks import PseudoCritical


class Word(StrEnum):
    """Users compare these with strings, and see them as such."""

    __repr__ = str.__repr__


class Outcome(Word):
    TRANSITION = auto()
    CANDIDATE = auto()
    INCONCLUSIVE = auto()
    CROSSOVER = auto()
    NONE = auto()


class OrderKind(Word):
    FIRST = auto()
    CONTINUOUS = auto()
    UNDECIDED = auto()


class Behaviour(Word):
    """Of a signal, as the size grows."""

    SHARPENS = "sharpens"
    STALLS = "does not sharpen"
    RUNS_AWAY = "runs away"
    UNCLEAR = "too uncertain"
    ALONE = "at one size only"


@dataclass(frozen=True)
class ScalingSeries:
    """A peak or a Binder crossing, followed through the sizes."""

    signal: Signal
    sizes: Sequence[float | None]
    pseudocritical: Sequence[PseudoCritical]
    behaviour: Behaviour
    effective_exponent: Estimate | None = None
    """The exponent of its width."""
    extrapolation: Extrapolation | None = None
    """Where it sharpens."""

    @property
    def is_peak(self) -> bool:
        return self.signal.quantity in PEAKED

    @property
    def position(self) -> Estimate:
        """At its largest size."""
        return Estimate(
            float(self.pseudocritical[-1].values[1]), float(self.pseudocritical[-1].errors[1])
        )

    @property
    def extent(self) -> tuple[float, float]:
        last = self.pseudocritical[-1]
        return float(np.nanmin(last.values - last.errors)), float(
            np.nanmax(last.values + last.errors)
        )

    @property
    def reach(self) -> tuple[float, float]:
        """Twice its extent, and its limit at infinite size."""
        low, high = self.extent
        ends = [low - (high - low) / 2, high + (high - low) / 2]
        if self.extrapolation:
            limit = self.extrapolation.coupling
            ends += [limit.value - limit.error, limit.value + limit.error]
        return min(ends), max(ends)


@dataclass(frozen=True)
class PeakHistogram:
    size: float | None
    density: BootstrapCurve
    """Against the observable, which stands in place of the coupling."""
    dip: Estimate
    """How far the log density falls below its concave hull. A tilt does not change that."""


@dataclass(frozen=True)
class Order:
    kind: OrderKind
    reason: Note
    observable: str | None = None
    histograms: Sequence[PeakHistogram] = ()
    """Of the observable with the shallowest dip, at the peak of its variance."""


@dataclass(frozen=True)
class Finding:
    """One place on the scan where something happens."""

    kind: Outcome
    position: Estimate
    """At infinite volume for a transition; otherwise at the largest size that shows it."""
    signals: Sequence[ScalingSeries]
    order: Order = field(
        default_factory=lambda: Order(OrderKind.UNDECIDED, note(OrderReason.NEEDS_SIZES))
    )
    exponent: Estimate | None = None
    """Shifts and widths fall as size ** -exponent."""
    interval: Interval | None = None
    """Where a jump or hysteresis only brackets it."""
    jump: Interval | None = None
    """The points between which the samples jump, if one phase may only be giving way there.
    `interval` is the same only where the data do not say how their chains began."""
    is_loop: bool = False
    """Whether `interval` is where chains from two starts disagree."""


@dataclass(frozen=True)
class Verdict:
    kind: Outcome
    reason: Note
    findings: Sequence[Finding] = ()
    sizes: Sequence[Curves] = ()

    @property
    def transitions(self) -> list[Finding]:
        if self.kind not in (Outcome.TRANSITION, Outcome.CANDIDATE):
            return []
        return [finding for finding in self.findings if finding.kind == self.kind]
