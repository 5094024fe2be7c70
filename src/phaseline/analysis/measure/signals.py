"""At one size: the curves that show how fast the distribution changes, whatever the scan's ends."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np

from phaseline.action import Expression
from phaseline.analysis.measure.distributions import SampledDistributions
from phaseline.analysis.measure.fisher import fisher_from_action
from phaseline.analysis.measure.reweighter import Reweighter
from phaseline.analysis.prepare.observables import Observable, column, evaluate
from phaseline.curves import FISHER, NEIGHBOURS, Curves, Quantity, Signal, unbroken
from phaseline.result.chains import CheckedRun, Point
from phaseline.scan import Run
from phaseline.stats.arrays import Array
from phaseline.stats.binder import cumulant
from phaseline.stats.bootstrap import BootstrapCurve


def observables_of(
    columns: Sequence[str], expressions: Mapping[str, Expression]
) -> dict[str, Observable]:
    found: dict[str, Observable] = {name: partial(column, name=name) for name in columns}
    return found | {name: partial(evaluate, expression=each) for name, each in expressions.items()}


def choose_observables(
    order_parameters: Mapping[str, Expression], features: Sequence[str], runs: Sequence[Run]
) -> dict[str, Observable]:
    """The order parameters, and the features that move most, unless they repeat an earlier one."""
    if not runs:
        return {}
    candidates, plain = observables_of((), order_parameters), observables_of(features, {})
    for name in sorted(plain, key=lambda name: -_movement(plain[name], runs)):
        candidates.setdefault(name, plain[name])
    chosen: dict[str, Observable] = {}
    kept: list[Array] = []
    for name, observable in candidates.items():
        series = np.concatenate(
            [(values := observable(run))[:: len(values) // 200 + 1] - values.mean() for run in runs]
        )
        if series.any() and all(abs(np.corrcoef(series, each)[0, 1]) < 0.995 for each in kept):
            chosen[name] = observable
            kept.append(series)
        if len(chosen) >= len(order_parameters) + 4:
            break
    return chosen


def measure_curves(
    size: float | None,
    points: Sequence[Point],
    reweighter: Reweighter,
    observables: Mapping[str, Observable],
    order_parameters: Collection[str],
    explicit: Collection[str],
    neighbours: BootstrapCurve | None,
) -> Curves:
    """`explicit` are the observables that depend on the coupling itself."""
    states = [point.state for point in points]
    if len(reweighter.points) < 3:
        return Curves(size, states)
    couplings, path, curves = reweighter.couplings, reweighter.path, {}
    if path:
        curves[FISHER] = BootstrapCurve(couplings, fisher_from_action(reweighter))
    if neighbours:
        curves[NEIGHBOURS] = neighbours
    for name, observable in observables.items():
        centre = observable(reweighter.points[0].counted[0].run).mean()
        source = reweighter.plain if name in explicit else reweighter
        means = source.means(partial(_powers, observable, centre))
        shifted, shifted_squares, second, fourth = np.moveaxis(means, -1, 0)
        found = {Quantity.VARIANCE: shifted_squares - shifted**2, Quantity.MEAN_SQUARE: second}
        if name in order_parameters or not order_parameters:
            found[Quantity.BINDER] = cumulant(second, fourth)
        curves |= {
            Signal(key, name): BootstrapCurve(source.couplings, each) for key, each in found.items()
        }
    return Curves(
        size,
        states,
        curves,
        couplings,
        _spans(reweighter) if path else (),
        np.concatenate([piece.effective_samples for piece in reweighter.pieces]),
        path.factor if path and path.action.whitening.size == 1 else None,
        SampledDistributions(reweighter, observables, explicit),
    )


def _spans(reweighter: Reweighter) -> list[slice]:
    simulated = np.array([point.coupling for point in reweighter.points])
    starts = np.cumsum([0, *(len(piece.couplings) for piece in reweighter.pieces)]).tolist()
    return [
        slice(start + span.start, start + span.stop)
        for start, piece in zip(starts[:-1], reweighter.pieces, strict=True)
        for span in unbroken(piece.couplings, simulated)
    ]


def _movement(observable: Observable, runs: Sequence[Run]) -> float:
    series = [observable(run) for run in runs]
    within = np.mean([values.var() for values in series])
    return float(np.var([values.mean() for values in series]) / within) if within else 0.0


def _powers(observable: Observable, centre: float, chain: CheckedRun) -> Array:
    values = observable(chain.run)[chain.convergence.burn_in :]
    squares = values**2
    return np.column_stack([values - centre, (values - centre) ** 2, squares, squares**2])
