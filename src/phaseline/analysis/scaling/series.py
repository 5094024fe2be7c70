"""A peak or a Binder crossing, followed through the sizes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from phaseline.curves import PEAKED, Curves, Quantity, Signal
from phaseline.result.verdict import Behaviour, ScalingSeries
from phaseline.stats import binder
from phaseline.stats.arrays import Array
from phaseline.stats.estimate import Estimate
from phaseline.stats.fits import Extrapolation, effective_exponent, extrapolate
from phaseline.stats.peaks import PEAK_SIGMAS, Peak, PseudoCritical, find_peaks

LEAST_EXPONENT = 0.2
"""Widths fall as size ** -1 / nu: by an exponent of 0.4 or more even if the size is a volume."""
SHARPENING_SIGMAS = 3.5


def follow(sizes: Sequence[Curves]) -> list[ScalingSeries]:
    """`sizes` in increasing order."""
    peaked = dict.fromkeys(signal for size in sizes for signal in size.of(*PEAKED))
    signals = [series for signal in peaked for series in _follow_peaks(signal, sizes)]
    if len(sizes) > 1:
        signals += [
            series
            for signal in sizes[-1].of(Quantity.BINDER)
            for series in _follow_crossings(signal, sizes)
        ]
    return signals


def _follow_peaks(signal: Signal, sizes: Sequence[Curves]) -> Iterator[ScalingSeries]:
    found = [(size, peaks_of(size, signal)) for size in sizes if signal in size.curves]
    found = [(size, peaks) for size, peaks in found if peaks]
    if not found:
        return
    largest, heads = found.pop()
    chains = [[(largest, peak)] for peak in heads]
    for size, peaks in reversed(found):
        tails = [chain[0][1] for chain in chains]
        for chain, tail in zip(chains, tails, strict=True):
            if _nearest(tails, peak := _nearest(peaks, tail)) is tail:
                chain.insert(0, (size, peak))
    for chain in chains:
        yield _judge(
            signal, [size for size, _ in chain], [peak.pseudocritical for _, peak in chain]
        )


def peaks_of(size: Curves, signal: Signal, sigmas: float = PEAK_SIGMAS) -> list[Peak]:
    """The highest and lowest of n noisy points lie about 2 sqrt(ln n) errors apart by chance."""
    by_chance = 2 * math.sqrt(math.log(len(size.simulated)))
    return find_peaks(size.curves[signal], sigmas + max(0, by_chance - PEAK_SIGMAS))


def _nearest(peaks: Sequence[Peak], to: Peak) -> Peak:
    return min(
        peaks, key=lambda peak: abs(peak.pseudocritical.values[1] - to.pseudocritical.values[1])
    )


def _follow_crossings(signal: Signal, sizes: Sequence[Curves]) -> Iterator[ScalingSeries]:
    cumulants = [size.curves[signal] for size in sizes]
    searches = (
        binder.crossings(each, cumulants[-1], sizes[-1].curves[signal.as_(Quantity.MEAN_SQUARE)])
        for each in cumulants[-2::-1]
    )
    for crossing in next(filter(None, searches), []):
        pseudocritical = binder.pseudocritical_about(crossing, cumulants)
        kept = [index for index, each in enumerate(pseudocritical) if each.known[1]]
        if len(kept) > 1 and kept[-1] == len(sizes) - 1:
            its_sizes = [sizes[index] for index in kept]
            yield _judge(signal, its_sizes, [pseudocritical[i] for i in kept])


def _judge(
    signal: Signal, sizes: Sequence[Curves], pseudocritical: Sequence[PseudoCritical]
) -> ScalingSeries:
    series = ScalingSeries(signal, [each.size for each in sizes], pseudocritical, Behaviour.ALONE)
    numbers = [each.size for each in sizes if each.size is not None]
    if len(numbers) < 2:
        return series
    is_peak = series.is_peak
    behaviour, exponent = _behaviour(numbers, pseudocritical, is_peak)
    for coupling in _other_couplings(sizes[-1], pseudocritical):
        if behaviour == Behaviour.SHARPENS:
            there, _ = _behaviour(
                numbers, [each.mapped(coupling) for each in pseudocritical], is_peak
            )
            behaviour = Behaviour.RUNS_AWAY if there == Behaviour.STALLS else there
    if behaviour != Behaviour.SHARPENS or exponent is None:
        return replace(series, behaviour=behaviour, effective_exponent=exponent)
    fit = extrapolate(numbers, pseudocritical, exponent)
    if not _converges(fit, sizes):
        return replace(series, behaviour=Behaviour.UNCLEAR, effective_exponent=exponent)
    return replace(
        series, behaviour=Behaviour.SHARPENS, effective_exponent=exponent, extrapolation=fit
    )


def _other_couplings(
    largest: Curves, pseudocritical: Sequence[PseudoCritical]
) -> Iterator[Callable[[Array], Array]]:
    """A peak that slides to T = 0 narrows in T, but not in 1 / T, the factor in the action."""
    values = np.concatenate([each.values[each.known] for each in pseudocritical])
    if largest.action_factor:
        yield largest.action_factor
    if values.min() > 0 or (values.max() < 0 and not largest.spans):
        yield np.reciprocal


def _converges(fit: Extrapolation, sizes: Sequence[Curves]) -> bool:
    """Without an action, a limit outside the scan may be T = 0 under another name."""
    couplings = np.concatenate([each.couplings for each in sizes])
    allowance = np.ptp(couplings) if sizes[-1].spans else 0
    is_near = couplings.min() - allowance < fit.coupling.value < couplings.max() + allowance
    return bool(is_near and fit.exponent.value - fit.exponent.error > LEAST_EXPONENT)


def _behaviour(
    sizes: Sequence[float], pseudocritical: Sequence[PseudoCritical], is_peak: bool
) -> tuple[Behaviour, Estimate | None]:
    """From each smaller size to the largest. The last step tells if the narrowing has ended."""
    steps = [
        effective_exponent([size, sizes[-1]], [each, pseudocritical[-1]])
        for size, each in zip(sizes[:-1], pseudocritical, strict=False)
    ]
    # A spline through a Binder cumulant's dip can be steeper than the truth.
    exponents = [
        each if is_peak else replace(each, error_below=each.error) for each in steps if each
    ]
    if not exponents:
        return Behaviour.UNCLEAR, None
    best = max(exponents, key=lambda each: (each.value - LEAST_EXPONENT) / each.error_below)
    last = exponents[-1]
    if last.value + 2 * last.error < max(LEAST_EXPONENT, 0.5 * best.value):
        return Behaviour.STALLS, last
    if best.value - SHARPENING_SIGMAS * best.error_below < LEAST_EXPONENT:
        precise = min(exponents, key=lambda each: each.error)
        return (
            Behaviour.STALLS
            if precise.value + 2 * precise.error < 2 * LEAST_EXPONENT
            else Behaviour.UNCLEAR,
            precise,
        )
    return Behaviour.RUNS_AWAY if _accelerates(sizes, pseudocritical) else Behaviour.SHARPENS, best


def _accelerates(sizes: Sequence[float], pseudocritical: Sequence[PseudoCritical]) -> bool:
    """Whether the last step of the position is many widths long, and no slower than the first."""
    if len(sizes) < 3:
        return False
    positions, errors = np.array([(each.values[1], each.errors[1]) for each in pseudocritical]).T
    speeds = np.abs(np.diff(positions) / np.diff(np.log(sizes)))
    width = np.nanmax(pseudocritical[-1].values) - np.nanmin(pseudocritical[-1].values)
    is_long = abs(positions[-1] - positions[-2]) > max(width, 4 * np.hypot(*errors[-2:]))
    return bool(is_long and speeds[-1] > 0.9 * speeds[0])
