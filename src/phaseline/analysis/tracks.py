"""A peak or a Binder crossing, followed through the sizes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from phaseline.analysis.signals import Signals
from phaseline.stats import binder
from phaseline.stats.estimate import Estimate
from phaseline.stats.marks import Marks, Peak, find_peaks
from phaseline.stats.scaling import Extrapolation, extrapolate, narrowing

LEAST_NARROWING = 0.2
"""Widths fall as size ** -1 / nu: by an exponent of 0.4 or more even if the size is a volume."""
SHARPENING_SIGMAS = 3.5

SHARPENS, STALLS, RUNS_AWAY, UNCLEAR, ALONE = (
    "sharpens",
    "does not sharpen",
    "runs away",
    "too uncertain",
    "at one size only",
)


@dataclass(frozen=True)
class Track:
    signal: str
    observable: str | None
    """For a Binder cumulant."""
    sizes: Sequence[float | None]
    marks: Sequence[Marks]
    behaviour: str
    narrowing: Estimate | None = None
    """The exponent of its width."""
    extrapolation: Extrapolation | None = None
    """Where it sharpens."""

    @property
    def position(self) -> Estimate:
        """At its largest size."""
        return Estimate(float(self.marks[-1].values[1]), float(self.marks[-1].errors[1]))

    @property
    def extent(self) -> tuple[float, float]:
        last = self.marks[-1]
        return float(np.nanmin(last.values - last.errors)), float(
            np.nanmax(last.values + last.errors)
        )


def follow(sizes: Sequence[Signals]) -> list[Track]:
    """`sizes` in increasing order."""
    names = dict.fromkeys(name for size in sizes for name in size.peaked)
    tracks = [track for name in names for track in _follow_peaks(name, sizes)]
    if len(sizes) > 1:
        tracks += [
            track for name in sizes[-1].cumulants for track in _follow_crossings(name, sizes)
        ]
    return tracks


def _follow_peaks(name: str, sizes: Sequence[Signals]) -> Iterator[Track]:
    found = [(size, find_peaks(size.peaked[name])) for size in sizes if name in size.peaked]
    found = [(size, peaks) for size, peaks in found if peaks]
    if not found:
        return
    largest, heads = found.pop()
    chains = [[(largest.size, peak)] for peak in heads]
    for size, peaks in reversed(found):
        tails = [chain[0][1] for chain in chains]
        for chain, tail in zip(chains, tails, strict=True):
            if _nearest(tails, peak := _nearest(peaks, tail)) is tail:
                chain.insert(0, (size.size, peak))
    for chain in chains:
        yield _judge(name, None, [size for size, _ in chain], [peak.marks for _, peak in chain])


def _nearest(peaks: Sequence[Peak], to: Peak) -> Peak:
    return min(peaks, key=lambda peak: abs(peak.marks.values[1] - to.marks.values[1]))


def _follow_crossings(name: str, sizes: Sequence[Signals]) -> Iterator[Track]:
    traces = [size.cumulants[name] for size in sizes]
    searches = (
        binder.crossings(each, traces[-1], sizes[-1].squares[name]) for each in traces[-2::-1]
    )
    for crossing in next(filter(None, searches), []):
        marks = binder.marks_about(crossing, traces)
        kept = [index for index, each in enumerate(marks) if each.known[1]]
        if len(kept) > 1 and kept[-1] == len(sizes) - 1:
            track_sizes = [sizes[index].size for index in kept]
            yield _judge(f"Binder cumulant of {name}", name, track_sizes, [marks[i] for i in kept])


def _judge(
    signal: str, observable: str | None, sizes: Sequence[float | None], marks: Sequence[Marks]
) -> Track:
    numbers = [size for size in sizes if size is not None]
    if len(numbers) < 2:
        return Track(signal, observable, sizes, marks, ALONE)
    behaviour, exponent = _behaviour(numbers, marks)
    if behaviour == SHARPENS and all(np.nanmin(each.values) > 0 for each in marks):
        # A peak that slides to T = 0 narrows in T, but not in 1 / T.
        inverse, _ = _behaviour(numbers, [each.reciprocal() for each in marks])
        behaviour = RUNS_AWAY if inverse == STALLS else inverse
    if behaviour != SHARPENS or exponent is None:
        return Track(signal, observable, sizes, marks, behaviour, exponent)
    return Track(
        signal, observable, sizes, marks, behaviour, exponent, extrapolate(numbers, marks, exponent)
    )


def _behaviour(sizes: Sequence[float], marks: Sequence[Marks]) -> tuple[str, Estimate | None]:
    """From each smaller size to the largest. The last step tells if the narrowing has ended."""
    steps = [
        narrowing([size, sizes[-1]], [each, marks[-1]])
        for size, each in zip(sizes[:-1], marks, strict=False)
    ]
    exponents = [each for each in steps if each]
    if not exponents:
        return UNCLEAR, None
    best = max(exponents, key=lambda each: (each.value - LEAST_NARROWING) / each.error_below)
    last = exponents[-1]
    if last.value + 2 * last.error < max(LEAST_NARROWING, 0.5 * best.value):
        return STALLS, last
    if best.value - SHARPENING_SIGMAS * best.error_below < LEAST_NARROWING:
        precise = min(exponents, key=lambda each: each.error)
        return (
            STALLS if precise.value + 2 * precise.error < 2 * LEAST_NARROWING else UNCLEAR,
            precise,
        )
    return RUNS_AWAY if _accelerates(sizes, marks) else SHARPENS, best


def _accelerates(sizes: Sequence[float], marks: Sequence[Marks]) -> bool:
    """Whether the last step of the position is many widths long, and no slower than the first."""
    if len(sizes) < 3:
        return False
    positions, errors = np.array([(each.values[1], each.errors[1]) for each in marks]).T
    speeds = np.abs(np.diff(positions) / np.diff(np.log(sizes)))
    width = np.nanmax(marks[-1].values) - np.nanmin(marks[-1].values)
    is_long = abs(positions[-1] - positions[-2]) > max(width, 4 * np.hypot(*errors[-2:]))
    return bool(is_long and speeds[-1] > 0.9 * speeds[0])
