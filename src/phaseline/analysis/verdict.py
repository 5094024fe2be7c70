"""The verdict: whether there is a transition, where, of what order, and what to simulate next."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from phaseline.analysis.order import FIRST, UNDECIDED, Order, judge_order
from phaseline.analysis.points import Point
from phaseline.analysis.signals import NEIGHBOURS, Observable, Signals, variance_name
from phaseline.analysis.tracks import RUNS_AWAY, SHARPENS, STALLS, Track, follow
from phaseline.stats.estimate import Estimate
from phaseline.stats.marks import find_peaks
from phaseline.stats.scaling import combine

TRANSITION, CANDIDATE, CROSSOVER, NONE, INCONCLUSIVE = (
    "transition",
    "candidate",
    "crossover",
    "none",
    "inconclusive",
)
FEWEST_POINTS = 5
_HINT_SIGMAS = 3.0
_JUMP_DISTANCE, _JUMP_FACTOR = 5.0, 3.0
"""In standard deviations; and over the slope on either side."""
_NOISY = 0.3


@dataclass(frozen=True)
class Finding:
    """One place on the scan where something happens."""

    kind: str
    position: Estimate
    """At infinite volume for a transition; otherwise at the largest size that shows it."""
    tracks: Sequence[Track]
    order: Order = field(default_factory=lambda: Order(UNDECIDED, "that takes two sizes or more"))
    exponent: Estimate | None = None
    """Shifts and widths fall as size ** -exponent."""
    interval: tuple[float, float] | None = None
    """Where a jump or hysteresis only brackets it."""


@dataclass(frozen=True)
class Verdict:
    kind: str
    reason: str
    findings: Sequence[Finding] = ()
    sizes: Sequence[Signals] = ()
    advice: Sequence[str] = ()
    """What to simulate next."""

    @property
    def transitions(self) -> list[Finding]:
        if self.kind not in (TRANSITION, CANDIDATE):
            return []
        return [finding for finding in self.findings if finding.kind == self.kind]


def judge(
    sizes: Sequence[Signals],
    largest: Sequence[Point],
    observables: Mapping[str, Observable],
    dimension: float | None,
) -> Verdict:
    """`sizes` are those with three settled points or more; `largest`, all points of the last."""
    findings = [
        _finding(group, sizes, largest, observables, dimension) for group in _group(follow(sizes))
    ]
    findings = findings or _bare_hysteresis(largest)
    reasons = {
        TRANSITION: "a signal inside the scan sharpens with size, and its position converges",
        CANDIDATE: "there is a signal inside the scan, but no second size resolves it",
        INCONCLUSIVE: "there is a signal, but the data cannot tell whether it sharpens with size",
        CROSSOVER: "there is a peak, but it does not sharpen at a finite coupling",
    }
    for kind, reason in reasons.items():
        if any(finding.kind == kind for finding in findings):
            return Verdict(kind, reason, findings, sizes)
    doubt = _doubt(sizes, largest)
    return Verdict(
        INCONCLUSIVE if doubt else NONE, doubt or "everything changes smoothly", (), sizes
    )


def _group(tracks: Sequence[Track]) -> list[list[Track]]:
    """Tracks that overlap, or that meet at infinite size. A wide one joins the nearest group."""
    groups: list[list[Track]] = []
    for track in sorted(
        tracks, key=lambda track: (track.behaviour != SHARPENS, np.ptp(track.extent))
    ):
        near = [
            group
            for group in groups
            if any(_belong_together(track, other) for other in group)
            and all(other.signal != track.signal or track.behaviour != SHARPENS for other in group)
        ]
        if near:
            min(near, key=lambda group: abs(group[0].position.value - track.position.value)).append(
                track
            )
        else:
            groups.append([track])
    return sorted(groups, key=lambda group: group[0].position.value)


def _belong_together(one: Track, other: Track) -> bool:
    (low, high), (other_low, other_high) = _reach(one), _reach(other)
    return low <= other_high and other_low <= high


def _reach(track: Track) -> tuple[float, float]:
    low, high = track.extent
    ends = [low - (high - low) / 2, high + (high - low) / 2]
    if track.extrapolation:
        limit = track.extrapolation.coupling
        ends += [limit.value - limit.error, limit.value + limit.error]
    return min(ends), max(ends)


def _finding(
    tracks: Sequence[Track],
    sizes: Sequence[Signals],
    largest: Sequence[Point],
    observables: Mapping[str, Observable],
    dimension: float | None,
) -> Finding:
    current = [track for track in tracks if track.sizes[-1] == sizes[-1].size]
    position = _common_position(current or tracks)
    bracket = _bracket(sizes[-1], position)
    hysteresis = _hysteresis(largest, bracket) if bracket else None
    fits = [track.extrapolation for track in current if track.extrapolation]
    if fits:
        exponent = combine([fit.exponent for fit in fits])
        by_size = {size.size: size for size in sizes}
        peaks = {
            name: [
                (by_size[size], each.values[1])
                for size, each in zip(track.sizes, track.marks, strict=True)
            ]
            for name in observables
            for track in tracks
            if track.signal == variance_name(name) and track.behaviour == SHARPENS
        }
        order = judge_order(peaks, observables, exponent, dimension)
        return Finding(TRANSITION, combine([fit.coupling for fit in fits]), tracks, order, exponent)
    if bracket:
        return _bracketed(bracket, tracks, hysteresis)
    if len(sizes) == 1:
        return Finding(CANDIDATE, position, tracks)
    fades = any(track.behaviour in (STALLS, RUNS_AWAY) for track in tracks)
    return Finding(CROSSOVER if fades else INCONCLUSIVE, position, tracks)


def _common_position(tracks: Sequence[Track]) -> Estimate:
    """At a finite size the signals peak apart, and the error covers them."""
    best = combine([track.position for track in tracks])
    apart = [max(0.0, abs(t.position.value - best.value) - t.position.error) for t in tracks]
    return Estimate(best.value, math.hypot(best.error, max(apart)))


def _bracket(size: Signals, position: Estimate) -> tuple[float, float] | None:
    """Two points near `position` between which the samples jump, far more than beside them."""
    if NEIGHBOURS not in size.peaked:
        return None
    couplings = np.array([point.coupling for point in size.ensemble.points])
    slopes = np.sqrt(np.maximum(size.peaked[NEIGHBOURS].values, 0))
    for gap in np.argsort(-slopes):
        low, high = couplings[gap : gap + 2]
        is_near = low - 2 * position.error <= position.value <= high + 2 * position.error
        if is_near and 0 < gap < len(slopes) - 1:
            is_lone = slopes[gap] > _JUMP_FACTOR * max(slopes[gap - 1], slopes[gap + 1])
            is_tall = slopes[gap] * (high - low) > _JUMP_DISTANCE
            return (float(low), float(high)) if is_lone and is_tall else None
    return None


def _hysteresis(points: Sequence[Point], bracket: tuple[float, float]) -> bool:
    return any(
        point.starts_disagree and bracket[0] < point.coupling < bracket[1] for point in points
    )


def _bare_hysteresis(points: Sequence[Point]) -> list[Finding]:
    """Where it is so wide that the settled points around it show no peak."""
    torn = [point.coupling for point in points if point.starts_disagree]
    settled = [point.coupling for point in points if point.is_trusted]
    if not torn or not min(settled) < min(torn) <= max(torn) < max(settled):
        return []
    low = max(coupling for coupling in settled if coupling < min(torn))
    return [
        _bracketed((low, min(coupling for coupling in settled if coupling > max(torn))), (), True)
    ]


def _bracketed(
    bracket: tuple[float, float], tracks: Sequence[Track], hysteresis: bool | None
) -> Finding:
    order = (
        Order(FIRST, "chains from two starts stay apart")
        if hysteresis
        else Order(UNDECIDED, "the grid does not resolve the jump")
    )
    position = Estimate(sum(bracket) / 2, (bracket[1] - bracket[0]) / 2)
    return Finding(CANDIDATE, position, tracks, order, interval=bracket)


def _doubt(sizes: Sequence[Signals], largest: Sequence[Point]) -> str | None:
    """Why the lack of a signal may mean nothing."""
    size = sizes[-1]
    if len(size.ensemble.points) < FEWEST_POINTS:
        return f"fewer than {FEWEST_POINTS} points have a settled run"
    if not size.peaked:
        return "no observable varies"
    if sum(not point.is_trusted for point in largest) > len(largest) // 8:
        return "a transition could hide among the runs that have not settled"
    if any(find_peaks(trace, _HINT_SIGMAS) for trace in size.peaked.values()):
        return "there is a hint of a peak, too weak to count"
    noise = [
        np.median(trace.errors / np.maximum(trace.values, 1e-300)) for trace in size.peaked.values()
    ]
    return "the samples are too few to show a peak" if min(noise) > _NOISY else None
