"""Result: all that a report shows, as plain data and enums."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from phaseline.result.chains import Point, Reweighting
from phaseline.result.diagram import Diagram
from phaseline.result.learning import DetectorResult, Response, Studies
from phaseline.result.notes import Note
from phaseline.result.verdict import Finding, Outcome, Verdict
from phaseline.scan import Scan, Value
from phaseline.stats.location import Curve, Location


@dataclass(frozen=True)
class SizeResult:
    """The paper's estimates at one size."""

    size: Value | None
    points: Sequence[Point]
    features: Sequence[str]
    ends: tuple[float, float] | None
    """The couplings at which the detectors were trained."""
    detectors: Mapping[str, DetectorResult]
    median_crossing: Location | None
    median_peak: Location | None
    order_parameters: Mapping[str, Response]
    profile: Sequence[Curve]
    """The mean volume of each slice, with the largest at index `len(profile) // 2`."""
    reweighting: Reweighting
    studies: Studies = field(default_factory=Studies)

    @property
    def starts(self) -> set[str | None]:
        return {chain.run.start for point in self.points for chain in point.chains}

    @property
    def equilibrated(self) -> NDArray[np.bool_]:
        return np.array([point.is_equilibrated for point in self.points], dtype=np.bool_)


@dataclass(frozen=True)
class Result:
    """A scan that another parameter splits has `parts`, and no `sizes` of its own."""

    scan: Scan
    couplings: tuple[str, ...]
    """One name, or two for a phase diagram."""
    parameters: Mapping[str, Value]
    """Those that all its runs share."""
    order_parameters: Mapping[str, str]
    """Name to expression."""
    sizes: Sequence[SizeResult] = ()
    parts: Mapping[str, Result] = field(default_factory=dict)
    """By a label such as `q = 3`."""
    cautions: Sequence[Note] = ()
    """Beside the scan's own warnings."""
    advice: Sequence[Note] = ()
    """What to simulate next, once `planning` has been asked."""
    evidence: Verdict | None = field(default=None, repr=False)
    """None for a scan with parts, and for a phase diagram."""
    diagram: Diagram | None = field(default=None, repr=False)
    """With two couplings it takes the place of `sizes` and `evidence`."""

    @property
    def coupling(self) -> str:
        return ",".join(self.couplings)

    @property
    def is_diagram(self) -> bool:
        """Also where the diagrams are those of its parts."""
        return len(self.couplings) > 1

    @property
    def verdict(self) -> Outcome:
        """transition, candidate, crossover, none, or inconclusive, as for parts that differ."""
        if self.evidence:
            return self.evidence.kind
        if self.diagram:
            return self.diagram.verdict
        kinds = {part.verdict for part in self.parts.values()}
        return kinds.pop() if len(kinds) == 1 else Outcome.INCONCLUSIVE

    @property
    def transitions(self) -> list[Finding]:
        return self.evidence.transitions if self.evidence else []
