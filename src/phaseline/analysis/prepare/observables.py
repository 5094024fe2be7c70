"""A run's samples as checked numbers: columns, expressions, features and symmetry copies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phaseline.action import Expression, parse
from phaseline.errors import PhaselineError
from phaseline.scan import Physics, Run
from phaseline.stats.arrays import Array

MAX_COPIES = 8
"""A larger symmetry is sampled, or the cost would grow as the square of its order."""


Observable = Callable[[Run], Array]


def column(run: Run, name: str) -> Array:
    """Real and finite."""
    values = _samples_of(run, name)
    if values.dtype.kind == "c":
        raise PhaselineError(f"{name} is complex; use abs({name}), real({name}) or imag({name})")
    return values


def _samples_of(run: Run, name: str) -> NDArray[Any]:
    """Complex, or else real and finite."""
    try:
        series = run.values_of(name)
    except KeyError:
        raise PhaselineError(f"run {run.name} has no observable {name!r}") from None
    if series.dtype.kind == "c":
        return np.asarray(series)
    try:
        values = np.asarray(series, dtype=np.float64)
    except (TypeError, ValueError):
        raise PhaselineError(f"run {run.name}: the observable {name!r} is not numeric") from None
    return _require_finite(run, name, values)


def evaluate(run: Run, expression: Expression) -> Array:
    values = expression.evaluate(_values(run, expression.names))
    return _require_finite(run, expression.text, np.broadcast_to(values, len(run.samples)))


def slopes_of(
    function: Callable[[Mapping[str, Any]], Array], at: Mapping[str, Any], names: Iterable[str]
) -> list[Array]:
    """Of a function of parameters, in each of those named."""
    here, step = function(at), 1e-4
    return [(function({**at, name: at[name] + step}) - here) / step for name in names]


def unfit_features(runs: Sequence[Run], names: Iterable[str]) -> dict[str, str]:
    """Name to reason, for columns that would tell a detector which run or sweep it is seeing."""
    unfit = {}
    for name in names:
        steps = [np.diff(column(run, name)) for run in runs]
        if name in runs[0].parameters or name in runs[0].tuned:
            unfit[name] = "a parameter"
        elif not any(step.any() for step in steps):
            unfit[name] = "constant within every run"
        elif all((step > 0).all() for step in steps):
            unfit[name] = "a counter"
    return unfit


def symmetry_copies(run: Run, features: Sequence[str], physics: Physics) -> Array:
    """Each sample's features under each step of the symmetry: (samples, copies, features)."""
    step = {name: parse(text) for name, text in physics.symmetry.items()}
    needed = [*features, *(name for expression in step.values() for name in expression.names)]
    values = _values(run, needed)
    shifts = _shifts(len(run.samples), physics.symmetry_order if step else 1)
    copies = np.empty((*shifts.shape, len(features)))
    for shift in range(shifts.max() + 1):
        samples, slots = np.nonzero(shifts == shift)
        shifted = [np.asarray(values[name])[samples] for name in features]
        copies[samples, slots] = np.transpose(shifted)
        values |= {name: expression.evaluate(values) for name, expression in step.items()}
    return copies


def _shifts(samples: int, order: int) -> NDArray[np.intp]:
    """The number of steps in each copy of each sample."""
    copies = min(order, MAX_COPIES)
    offsets = np.random.default_rng(0).integers(order if order > copies else 1, size=(samples, 1))
    return (offsets + np.arange(copies) * order // copies) % order


def _values(run: Run, names: Iterable[str]) -> dict[str, ArrayLike]:
    given: dict[str, ArrayLike] = {**run.parameters, **run.tuned}
    return given | {name: _samples_of(run, name) for name in set(names) - given.keys()}


def _require_finite(run: Run, name: str, values: Array) -> Array:
    if not (finite := np.isfinite(values)).all():
        sample = int(np.argmin(finite))
        raise PhaselineError(f"run {run.name}, sample {sample + 1}: {name} is {values[sample]}")
    return values
