"""The warnings of a result: what was left out, and what may not be as the reader assumes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from phaseline.action import Expression, parse
from phaseline.analysis.prepare.observables import evaluate
from phaseline.result import SizeResult
from phaseline.result.notes import Caution, Note, note
from phaseline.scan import Run, Scan
from phaseline.stats.autocorrelation import error_of_mean
from phaseline.stats.convergence import MIN_SAMPLES

_MOST_MISS = 0.01
"""Of the target, such as the volume in `N41 - volume`."""
_MISS_SIGMAS = 4.0


def about_size(size: SizeResult) -> Iterator[Note]:
    runs = [
        (point.coupling, chain.run.replica if len(point.chains) > 1 else None, problem)
        for point in size.points
        for chain in point.chains
        if (problem := chain.convergence.problem)
    ]
    if runs:
        yield note(Caution.LEFT_OUT, runs=runs)
    if (scale := size.points[0].counted[0].error_scale) > 1:
        yield note(Caution.SCATTER, scale=scale)
    if any(point.is_pooled for point in size.points):
        yield note(Caution.POOLED, count=len(size.points))
    if size.reweighting.status == "refused":
        yield note(Caution.NO_REWEIGHTING, obstacle=size.reweighting.obstacle)
    if size.ends and size.ends != (size.points[0].coupling, size.points[-1].coupling):
        yield note(Caution.INNER_TRAINING, low=size.ends[0], high=size.ends[1])


def about_conditions(scan: Scan) -> Iterator[Note]:
    """A tuned parameter is corrected to its condition. One that was given is taken as it is."""
    for name, text in scan.physics.constraints.items():
        condition = parse(text)
        misses = {run.name: _miss(run, condition) for run in scan.runs if name in run.parameters}
        if count := sum(map(bool, misses.values())):
            worst = max(misses, key=lambda run: abs(misses[run]))
            facts = {"count": count, "runs": len(scan.runs), "miss": misses[worst], "run": worst}
            yield note(Caution.OFF_TARGET, name=name, condition=text, **facts)


def _miss(run: Run, condition: Expression) -> float:
    """Its mean in the later half, over its largest parameter; 0 unless that matters."""
    given = {**run.parameters, **run.tuned}
    if len(run.samples) < MIN_SAMPLES or not set(condition.names) <= {*given, *run.samples}:
        return 0.0
    values = evaluate(run, condition)[len(run.samples) // 2 :]
    targets = [abs(float(given[name])) for name in condition.names if name in given]
    scale = max(targets, default=0.0) or float(np.abs(values).mean())
    is_off = abs(values.mean()) > max(_MOST_MISS * scale, _MISS_SIGMAS * error_of_mean(values))
    return float(values.mean() / scale) if is_off else 0.0
