"""What to simulate next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from phaseline.analysis.metastability import METASTABLE
from phaseline.analysis.points import Point
from phaseline.analysis.result import SizeResult
from phaseline.analysis.signals import FISHER, NEIGHBOURS, Signals
from phaseline.analysis.tracks import RUNS_AWAY
from phaseline.analysis.verdict import (
    CANDIDATE,
    CROSSOVER,
    INCONCLUSIVE,
    NONE,
    Finding,
    Verdict,
)
from phaseline.scan import Physics
from phaseline.stats.draws import significance

_EDGE_SIGMAS = 4


def advise(
    verdict: Verdict, sizes: Sequence[SizeResult], coupling: str, physics: Physics
) -> list[str]:
    unsettled = about_unsettled([point for size in sizes for point in size.points])
    advice = list(unsettled)
    states = {c.health.state for size in sizes for point in size.points for c in point.chains}
    if METASTABLE in states and not any(finding.jump for finding in verdict.transitions):
        advice.append("Some chains stay in one phase. Start runs from both phases.")
    for finding in verdict.findings:
        if finding.kind == verdict.kind:
            advice += _about(finding, verdict.sizes[-1], coupling, physics.size or "size")
    if verdict.kind == NONE:
        advice += _where_else(verdict.sizes[-1], coupling)
    elif verdict.kind == INCONCLUSIVE and not verdict.findings and not unsettled:
        advice.append("Take four times as many samples, at ten points or more.")
    if verdict.transitions and physics.action is None:
        inferred = sizes[-1].reweighting.inferred
        hint = f" At the largest size the data fit S = {inferred}." if inferred else ""
        advice.append(f"Declare the action, for reweighted curves between the points.{hint}")
    if verdict.transitions and physics.size and physics.dimension is None:
        advice.append("Give the dimension, so that the order can be judged from the scaling.")
    return advice


def about_unsettled(points: Sequence[Point]) -> list[str]:
    """Longer runs cure a transient or a long autocorrelation time, and nothing else."""
    found = [point.chains[0].health for point in points if not point.is_trusted]
    slow = [each for each in found if each.state.startswith(("drifting", "too short", "not therm"))]
    advice = []
    if slow:
        counts = Counter(each.slowest for each in slow)
        names = ", ".join(str(name) for name, _ in counts.most_common(3))
        where = f"{len(slow)} of {len(points)} points"
        if all(each.state == "too short" for each in slow):
            advice.append(f"Run longer at {where}, which have too few samples of {names}.")
        elif len(counts) == 1 and len(slow) == len(points):
            advice.append(
                f"{names} settles at no point. If it has no equilibrium value, like a "
                "displacement, leave it out with --features; otherwise run longer."
            )
        else:
            advice.append(f"Run longer at {where}, which have not settled in {names}.")
    if stuck := [each for each in found if each.state == "stuck"]:
        advice.append(
            f"The chains are {stuck[0].problem} ({len(stuck)} of {len(points)} points). Try "
            "parallel tempering, another update or a smaller size."
        )
    if mistuned := [each for each in found if each.state == "mistuned"]:
        advice.append(
            f"The chains are {mistuned[0].problem} ({len(mistuned)} of {len(points)} points). "
            "Simulate them again with a longer thermalisation."
        )
    return advice


def _about(finding: Finding, largest: Signals, coupling: str, size: str) -> Iterator[str]:
    if finding.jump:
        low, high = finding.jump
        yield (
            f"The samples jump between {coupling} = {low:.6g} and {high:.6g}, which may only be "
            "where a metastable phase gives way. Run from both phases, and add points there."
        )
        return
    if finding.interval:
        low, high = finding.interval
        yield (
            f"Add points between {coupling} = {low:.6g} and {high:.6g}, and two smaller sizes, "
            "at which chains can pass from one phase to the other."
        )
        return
    if finding.kind == CROSSOVER:
        if any(track.behaviour == RUNS_AWAY for track in finding.tracks):
            yield "Only a much larger size could still show the peak coming to rest."
        else:
            yield "Only a much larger size could still show the peak sharpening."
        return
    low, high = _next_range(finding)
    where = f"about ten points from {coupling} = {low:.5g} to {high:.5g}"
    larger = f"{size} = {2 * largest.size:g}" if largest.size else "twice the size"
    if finding.kind == CANDIDATE:
        smaller = f"{largest.size / 2:g}" if largest.size else "half of it"
        yield f"Simulate {larger} and {smaller}, at {where}, to see whether the signal sharpens."
    elif finding.kind == INCONCLUSIVE:
        yield f"Add {where} at each size, with more samples, and add {larger}."
    else:
        yield f"To shrink the error, simulate {larger} at {where}."
        if (
            not largest.ensemble.couplings[0]
            < finding.position.value
            < largest.ensemble.couplings[-1]
        ):
            yield "Extend the scan: the extrapolated coupling lies outside it."


def _next_range(finding: Finding) -> tuple[float, float]:
    """It holds the estimate, and the narrowest signal at the largest size."""
    low, high = min((track.extent for track in finding.tracks), key=np.ptp)
    value, error = finding.position.value, finding.position.error
    margin = (high - low) / 2
    return min(low - margin, value - 2 * error), max(high + margin, value + 2 * error)


def _where_else(largest: Signals, coupling: str) -> Iterator[str]:
    trace = largest.peaked.get(FISHER) or largest.peaked.get(NEIGHBOURS)
    rise = significance(trace.draws[:, -1] - trace.draws[:, 0]) if trace else 0
    if abs(rise) > _EDGE_SIGMAS:
        way, end = ("above", -1) if rise > 0 else ("below", 0)
        edge = largest.ensemble.points[end].coupling
        yield f"The change is fastest at an end: extend the scan {way} {coupling} = {edge:.6g}."
    else:
        yield "If a transition is expected, scan a wider range."
