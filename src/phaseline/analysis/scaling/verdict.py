"""The verdict: whether there is a transition, where, and of what order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phaseline.analysis.scaling.brackets import (
    bracket_around,
    is_near,
    is_proven,
    jump_near,
    loops_from,
    smooth_peak,
)
from phaseline.analysis.scaling.order import judge_order
from phaseline.analysis.scaling.series import follow, peaks_of
from phaseline.curves import PEAKED, Curves, Quantity
from phaseline.result.notes import Note, OrderReason, Reason, note
from phaseline.result.verdict import (
    Behaviour,
    Finding,
    Order,
    OrderKind,
    Outcome,
    ScalingSeries,
    Verdict,
)
from phaseline.stats.arrays import Interval
from phaseline.stats.bootstrap import bootstrap_error
from phaseline.stats.estimate import Estimate
from phaseline.stats.fits import combine

FEWEST_POINTS = 5
_HINT_SIGMAS = 3.0
_NOISY = 0.3
_REASONS = {
    Outcome.TRANSITION: Reason.SHARPENS,
    Outcome.CANDIDATE: Reason.ONE_SIZE,
    Outcome.INCONCLUSIVE: Reason.UNCLEAR,
    Outcome.CROSSOVER: Reason.DOES_NOT_SHARPEN,
}
"""In the order in which one finding outranks another."""


def judge(every: Sequence[Curves], dimension: float | None) -> Verdict:
    """From the sizes in increasing order. One without curves can still show hysteresis."""
    sizes = [size for size in every if len(size.couplings)]
    if not sizes:
        return Verdict(Outcome.INCONCLUSIVE, note(Reason.FEW_POINTS, count=3))
    # A size can lack equilibrated points just because its loop is so wide.
    first = next(index for index, size in enumerate(every) if size is sizes[-1])
    loops = loops_from([size.points for size in every], first)
    findings = [_finding(group, sizes, dimension) for group in _group(follow(sizes))]
    # What only smaller sizes show has faded, and must not outvote the rest.
    lasting = [each for each in findings if any(_lasts(series, sizes) for series in each.signals)]
    for loop in loops:
        # Chains also stick within one phase, as in stripes. At a transition a smaller size changes.
        if findings or not loop.is_crossed:
            lasting = _with_hysteresis(lasting, loop.interval, loop.is_bistable)
    lasting = [_widened_if_unproven(each, sizes) for each in lasting]
    findings = sorted(lasting or findings, key=lambda finding: finding.position.value)
    for kind, reason in _REASONS.items():
        if any(finding.kind == kind for finding in findings):
            return Verdict(kind, note(reason), findings, sizes)
    doubt = note(Reason.STARTS_STICK) if loops else _doubt(sizes[-1])
    return Verdict(
        Outcome.INCONCLUSIVE if doubt else Outcome.NONE, doubt or note(Reason.SMOOTH), (), sizes
    )


def _group(signals: Sequence[ScalingSeries]) -> list[list[ScalingSeries]]:
    """Tracks that overlap, or that meet at infinite size. A wide one joins the nearest group."""
    groups: list[list[ScalingSeries]] = []
    for series in sorted(
        signals, key=lambda series: (series.behaviour != Behaviour.SHARPENS, np.ptp(series.extent))
    ):
        near = [
            group
            for group in groups
            if any(_belong_together(series, other) for other in group)
            and all(
                other.signal != series.signal or series.behaviour != Behaviour.SHARPENS
                for other in group
            )
        ]
        if near:
            min(
                near, key=lambda group: abs(group[0].position.value - series.position.value)
            ).append(series)
        else:
            groups.append([series])
    return sorted(groups, key=lambda group: group[0].position.value)


def _belong_together(one: ScalingSeries, other: ScalingSeries) -> bool:
    (low, high), (other_low, other_high) = one.reach, other.reach
    return low <= other_high and other_low <= high


def _finding(
    signals: Sequence[ScalingSeries],
    sizes: Sequence[Curves],
    dimension: float | None,
) -> Finding:
    current = [series for series in signals if _lasts(series, sizes)]
    position = _common_position(current or signals)
    fits = [series.extrapolation for series in current if series.extrapolation]
    if all(not series.is_peak and not _is_critical(series, sizes, dimension) for series in signals):
        return Finding(Outcome.INCONCLUSIVE, position, signals)
    if fits:
        exponent = combine([fit.exponent for fit in fits])
        by_size = {size.size: size for size in sizes}
        peaks = {
            series.signal.observable: [
                (by_size[size], each.values[1])
                for size, each in zip(series.sizes, series.pseudocritical, strict=True)
                if each.is_resolved
            ]
            for series in signals
            if series.signal.quantity is Quantity.VARIANCE
            and series.behaviour == Behaviour.SHARPENS
        }
        order = judge_order(peaks, exponent, dimension)
        return Finding(
            Outcome.TRANSITION, combine([fit.coupling for fit in fits]), signals, order, exponent
        )
    if jump := jump_near(sizes[-1], position):
        return _bracketed(
            jump, signals, Order(OrderKind.UNDECIDED, note(OrderReason.UNRESOLVED_JUMP))
        )
    if len(sizes) == 1:
        return Finding(Outcome.CANDIDATE, position, signals)
    # On a grid too coarse for the peak, widths stall at the grid's step.
    at_largest = [series.pseudocritical[-1] for series in current]
    is_coarse = any(each.known.sum() > 1 and not each.is_resolved for each in at_largest)
    behaviours = {series.behaviour for series in signals}
    fades = Behaviour.RUNS_AWAY in behaviours or (Behaviour.STALLS in behaviours and not is_coarse)
    return Finding(Outcome.CROSSOVER if fades else Outcome.INCONCLUSIVE, position, signals)


def _common_position(signals: Sequence[ScalingSeries]) -> Estimate:
    """At a finite size the signals peak apart, and the error covers them."""
    best = combine([series.position for series in signals])
    apart = [max(0.0, abs(t.position.value - best.value) - t.position.error) for t in signals]
    return Estimate(best.value, math.hypot(best.error, max(apart)))


def _lasts(series: ScalingSeries, sizes: Sequence[Curves]) -> bool:
    """No larger size has looked there and seen a smooth change."""
    low, high = series.extent
    larger = sizes[[each.size for each in sizes].index(series.sizes[-1]) + 1 :]
    covering = (each for each in larger if each.couplings[0] < high and low < each.couplings[-1])
    return all(jump_near(each, Estimate((low + high) / 2, (high - low) / 2)) for each in covering)


def _is_critical(series: ScalingSeries, sizes: Sequence[Curves], dimension: float | None) -> bool:
    """Binder cumulants also cross where a mean merely passes through zero. The variance there is
    then that of independent parts: as 1 / volume for a density, and as the volume for a total."""
    if not dimension or series.is_peak:
        return False
    first, last = (size for size in sizes if size.size in (series.sizes[0], series.sizes[-1]))
    where, name = np.array([series.position.value]), series.signal.as_(Quantity.VARIANCE)
    with np.errstate(all="ignore"):
        ratios = last.curves[name].at(where)[:, 0] / first.curves[name].at(where)[:, 0]
        powers = np.log(ratios) / np.log(np.divide(last.size or 1, first.size or 1)) / dimension
    return bool(abs(abs(powers[0]) - 1) > 0.1 + 3 * bootstrap_error(powers))


def _widened_if_unproven(
    finding: Finding,
    sizes: Sequence[Curves],
) -> Finding:
    jump, middle = finding.interval, finding.position.value
    if jump is None or finding.is_loop or is_proven(jump, sizes[-1]):
        return finding
    low, high = bracket_around(jump, sizes[-1].points, smooth_peak(finding.signals, sizes[:-1]))
    position = Estimate(middle, max(middle - low, high - middle))
    order = Order(OrderKind.UNDECIDED, note(OrderReason.NO_PASSAGE))
    return replace(finding, position=position, order=order, interval=(low, high), jump=jump)


def _with_hysteresis(
    findings: Sequence[Finding], loop: Interval, is_bistable: bool
) -> list[Finding]:
    """It replaces what was seen in it, unless smaller sizes extrapolate to a place within."""
    near = [each for each in findings if is_near(loop, each.position)]
    order = (
        Order(OrderKind.FIRST, note(OrderReason.STARTS_STAY_APART))
        if is_bistable
        else Order(OrderKind.UNDECIDED, note(OrderReason.STARTS_RELAX))
    )
    kept = [
        replace(each, order=order) if is_bistable and each.order.kind != OrderKind.FIRST else each
        for each in near
        if each.kind == Outcome.TRANSITION and loop[0] < each.position.value < loop[1]
    ]
    bounds = [*loop, *(bound for each in near for bound in each.interval or ())]
    signals = [series for each in near for series in each.signals]
    others = [each for each in findings if not is_near(loop, each.position)]
    bracketed = _bracketed((min(bounds), max(bounds)), signals, order)
    return others + (kept or [replace(bracketed, is_loop=True)])


def _bracketed(bracket: Interval, signals: Sequence[ScalingSeries], order: Order) -> Finding:
    position = Estimate(sum(bracket) / 2, (bracket[1] - bracket[0]) / 2)
    return Finding(Outcome.CANDIDATE, position, signals, order, interval=bracket)


def _doubt(size: Curves) -> Note | None:
    """Why the lack of a signal may mean nothing."""
    peaked = size.of(*PEAKED).values()
    if len(size.simulated) < FEWEST_POINTS:
        return note(Reason.FEW_POINTS, count=FEWEST_POINTS)
    if not peaked:
        return note(Reason.NOTHING_VARIES)
    is_any_odd = any(point.is_odd for point in size.points)
    if is_any_odd or len(size.points) - len(size.simulated) > len(size.points) // 8:
        return note(Reason.NOT_EQUILIBRATED)
    if any(peaks_of(size, signal, _HINT_SIGMAS) for signal in size.of(*PEAKED)):
        return note(Reason.WEAK_PEAK)
    noise = [np.median(curve.errors / np.maximum(curve.values, 1e-150)) for curve in peaked]
    return note(Reason.NOISY) if min(noise) > _NOISY else None
