"""An action as coefficients times terms, found from its values so that any formula will do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import qr

from phaseline.action import Expression
from phaseline.analysis.prepare.observables import column
from phaseline.errors import PhaselineError
from phaseline.scan import Run
from phaseline.stats.arrays import Array

Parameters = Mapping[str, Array]
"""Each has a value for each of several points."""

_PROBES_PER_RUN = 16
_PRECISION = 1e-10


@dataclass(frozen=True)
class LinearAction:
    """S(parameters, sample) - S(reference, sample) = coefficients . terms + a constant."""

    expression: Expression
    probe: Mapping[str, Array]
    """A few samples of each observable in the action."""
    basis: Parameters
    """The reference, and then the points whose actions less the reference's span the terms."""
    centre: Array
    whitening: Array
    """Makes the terms orthonormal on the probe."""

    @classmethod
    def of(cls, expression: Expression, runs: Sequence[Run], given: Parameters) -> LinearAction:
        """`given` holds the parameters of `runs`."""
        observables = [name for name in expression.names if name not in given]
        picks = [_probe_samples(run, observables) for run in runs]
        probe = {
            name: np.concatenate(
                [column(run, name)[pick] for run, pick in zip(runs, picks, strict=True)]
            )
            for name in observables
        }
        candidates = _with_neighbours(given)
        actions = _evaluate(expression, candidates, probe)
        if not np.isfinite(actions).all():
            raise PhaselineError(f"the action {expression.text!r} is not finite for every sample")
        differences = actions - actions[0]
        centred = differences - differences.mean(axis=1, keepdims=True)
        _, triangle, order = qr(centred.T, mode="economic", pivoting=True)
        rank = int(
            np.sum(np.abs(np.diag(triangle)) > _PRECISION * np.linalg.norm(actions, axis=1).max())
        )
        basis = {name: values[[0, *order[:rank]]] for name, values in candidates.items()}
        whitening = np.linalg.inv(triangle[:rank, :rank])
        return cls(expression, probe, basis, differences[order[:rank]].mean(axis=1), whitening)

    def terms(self, run: Run) -> Array:
        """Shape (samples, terms)."""
        return self._terms({name: column(run, name) for name in self.probe})

    def coefficients(self, parameters: Parameters) -> Array:
        """Shape (points, terms)."""
        reference, terms = self._on_probe
        differences = _evaluate(self.expression, parameters, self.probe) - reference
        return (differences - differences.mean(axis=1, keepdims=True)) @ terms

    @cached_property
    def _on_probe(self) -> tuple[Array, Array]:
        """The reference's action, and the terms."""
        return _evaluate(self.expression, self.basis, self.probe)[0], self._terms(self.probe)

    def _terms(self, samples: Mapping[str, Array]) -> Array:
        actions = _evaluate(self.expression, self.basis, samples)
        return ((actions[1:] - actions[0]).T - self.centre) @ self.whitening


def parameters_of(expression: Expression, runs: Sequence[Run]) -> dict[str, Array]:
    """Those in the expression, given or tuned, with a value for each run."""
    tables = [{**run.parameters, **run.tuned} for run in runs]
    return {
        name: np.array([table[name] for table in tables], np.float64)
        for name in expression.names
        if all(name in table for table in tables)
    }


def _probe_samples(run: Run, observables: Sequence[str]) -> list[int]:
    """With the extremes, since a term may vanish for all but a few samples."""
    regular = np.linspace(0, len(run.samples) - 1, _PROBES_PER_RUN, dtype=int)
    series = [column(run, name) for name in observables]
    return [*regular, *map(np.argmin, series), *map(np.argmax, series)]  # type: ignore[list-item]


def _with_neighbours(given: Parameters) -> dict[str, Array]:
    """The given points, and the same with each parameter that varies at its mean."""
    varying = [name for name, values in given.items() if np.ptp(values) > 0]
    return {
        name: np.concatenate(
            [
                values,
                *(
                    np.full_like(values, values.mean()) if name == moved else values
                    for moved in varying
                ),
            ]
        )
        for name, values in given.items()
    }


def _evaluate(
    expression: Expression, parameters: Parameters, samples: Mapping[str, Array]
) -> Array:
    """Shape (points, samples)."""
    values: dict[str, ArrayLike] = {name: each[:, None] for name, each in parameters.items()}
    shape = [max(map(len, group.values()), default=1) for group in (parameters, samples)]
    return np.broadcast_to(expression.evaluate(values | dict(samples)), shape)
