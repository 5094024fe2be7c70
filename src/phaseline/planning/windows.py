"""Where a finding is decided at each size, and which points are missing there."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from phaseline.action import parse
from phaseline.analysis.prepare.observables import evaluate
from phaseline.result import SizeResult
from phaseline.result.chains import Point
from phaseline.result.verdict import Finding, Outcome, ScalingSeries, Verdict
from phaseline.stats.arrays import Interval
from phaseline.stats.peaks import PseudoCritical

_LEADING = 2.0
"""A signal with this many times the best one's error has an eighth of its weight."""
_LEAST_DISTANCE, MOST_DISTANCE = 0.7, 2.0
"""Between neighbours, in standard deviations. Up to the second, histograms overlap well. Below the
first, a point adds nothing to reweighting but one more short chain."""
_GAPS_REWEIGHTED, _GAPS_PLAIN = 3, 6
_MOST_PARTS = 4
"""Into which one round cuts a gap: the next one knows better where the signal is."""
_MARGIN = 0.15


@dataclass(frozen=True)
class Window:
    core: Interval
    """The samples in it decide the error."""
    reach: Interval
    """It also holds the flanks of the sharpest peak, which must be resolved to be recognised."""
    widest_gap: float


def open_findings(verdict: Verdict) -> list[Finding]:
    """Beside a transition, a jump may be a second one. Vaguer signals are left alone."""
    return [each for each in verdict.findings if each.kind in (verdict.kind, Outcome.CANDIDATE)]


def leading_series(finding: Finding) -> list[ScalingSeries]:
    """Those that carry the finding's position, the most precise first."""
    signals = [series for series in finding.signals if series.extrapolation] or finding.signals
    errors = [(t.extrapolation.coupling if t.extrapolation else t.position).error for t in signals]
    return [signals[i] for i in np.argsort(errors) if errors[i] <= _LEADING * min(errors)]


def is_sharp(finding: Finding) -> bool:
    """Whether its best signal is so well resolved that its samples are worth multiplying."""
    return not finding.interval and all(
        each.is_resolved for each in leading_series(finding)[0].pseudocritical
    )


def is_bridged(size: SizeResult, window: Window) -> bool:
    """Whether equilibrated chains overlap all across it, as their action predicts."""
    low, high = window.core
    has_gap = any(left < high and low < right for left, right in size.reweighting.gaps)
    are_equilibrated = all(
        point.is_equilibrated for point in size.points if low <= point.coupling <= high
    )
    return size.reweighting.has_action and are_equilibrated and not has_gap


def window_at(size: SizeResult, finding: Finding) -> Window:
    gaps = _GAPS_REWEIGHTED if size.reweighting.has_action else _GAPS_PLAIN
    if span := finding.jump or finding.interval:
        leading, peaks, core = [], _pseudocritical_at(size, finding.signals), list(span)
    else:
        leading = _pseudocritical_at(size, leading_series(finding))
        peaks = _pseudocritical_at(size, [series for series in finding.signals if series.is_peak])
        core = [finding.position.value, *(end for peak in leading for end in _extent(peak))]
    flanks: Sequence[float] = ()
    if peaks:
        sharpest = min(peaks, key=lambda peak: np.ptp(_extent(peak)))
        core, flanks = [*core, sharpest.values[1]], _extent(sharpest)
    if not (finding.interval or leading or peaks):
        core += [end for series in leading_series(finding) for end in series.extent]
    reach = _hull([*core, *flanks])
    widest = (reach[1] - reach[0]) / gaps
    # A resolved signal must be limited by its samples, and not by the grid.
    for peak in leading[:1]:
        if peak.is_resolved and peak.interpolation_errors[1] ** 2 > peak.noise[1, 1]:
            couplings = np.array([point.coupling for point in size.points])
            after = int(np.searchsorted(couplings, peak.values[1]).clip(1, len(couplings) - 1))
            widest = min(widest, 0.9 * (couplings[after] - couplings[after - 1]))
    return Window(_hull(core), reach, widest)


def missing_couplings(
    size: SizeResult, windows: Sequence[Window], action: str | None
) -> list[float]:
    """New points for the gaps that are too wide, in the coupling or for histograms to overlap."""
    is_wrong = size.reweighting.status == "refused" and size.reweighting.factor is not None
    missing = []
    for left, right in pairwise(size.points):
        near = [w for w in windows if left.coupling < w.reach[1] and w.reach[0] < right.coupling]
        # Between two chains out of equilibrium, a third will be so too.
        if not near or not (left.is_equilibrated or right.is_equilibrated):
            continue
        gap = right.coupling - left.coupling
        parts = gap / min(window.widest_gap for window in near)
        if action and not is_wrong:
            apart = distance(left, right, action)
            parts = max(parts, apart / MOST_DISTANCE)
            parts = min(parts, apart // _LEAST_DISTANCE) if size.reweighting.has_action else parts
        count = min(math.ceil(parts), _MOST_PARTS)
        missing += [
            each
            for each in divide(left.coupling, right.coupling, count)
            if any(w.reach[0] - gap / count < each < w.reach[1] + gap / count for w in near)
        ]
    return missing


def divide(low: float, high: float, parts: int) -> list[float]:
    """The couplings between the parts, with no more digits than they need."""
    decimals = 1 - math.floor(math.log10((high - low) / max(parts, 1)))
    return [round(low + (high - low) * index / parts, decimals) for index in range(1, parts)]


def distance(one: Point, other: Point, action: str) -> float:
    """The root of the symmetric Kullback-Leibler divergence: standard deviations, if Gaussian.

    That is Jeffreys's divergence (Proc. R. Soc. A 186 (1946) 453), in which the free energies
    cancel. Chains in equilibrium overlap where it is small, even at a first-order transition.
    """
    chains, expression = (one.counted[0], other.counted[0]), parse(action)
    (own, across), (back, others) = (
        [
            evaluate(
                replace(at.run, samples=of.run.samples[of.convergence.burn_in :]), expression
            ).mean()
            for at in chains
        ]
        for of in chains
    )
    return math.sqrt(abs(across - own + back - others))


def _pseudocritical_at(size: SizeResult, signals: Sequence[ScalingSeries]) -> list[PseudoCritical]:
    return [
        peak
        for series in signals
        for at, peak in zip(series.sizes, series.pseudocritical, strict=True)
        if at == size.size
    ]


def _extent(peak: PseudoCritical) -> Interval:
    values, errors = peak.values[peak.known], peak.errors[peak.known]
    return float((values - errors).min()), float((values + errors).max())


def _hull(couplings: Sequence[float]) -> Interval:
    low, high = float(min(couplings)), float(max(couplings))
    return low - _MARGIN * (high - low), high + _MARGIN * (high - low)
