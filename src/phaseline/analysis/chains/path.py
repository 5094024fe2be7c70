"""The action along the coupling."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.interpolate import PchipInterpolator

from phaseline.action import Expression, parse
from phaseline.analysis.chains.terms import LinearAction, Parameters, parameters_of
from phaseline.analysis.prepare.observables import evaluate, slopes_of
from phaseline.result.chains import CheckedRun, Point
from phaseline.stats.arrays import Array


class ActionPath:
    """A tuned parameter moves so that its condition holds."""

    def __init__(
        self,
        points: Sequence[Point],
        coupling: str,
        expression: Expression,
        constraints: Mapping[str, str],
    ) -> None:
        self.coupling = coupling
        runs = [chain.run for point in points for chain in point.counted]
        self.action = LinearAction.of(expression, runs, parameters_of(expression, runs))
        self.conditions = {
            name: parse(text)
            for name, text in constraints.items()
            if name in self.action.basis and all(name in run.tuned for run in runs)
        }
        tables = [self.parameters_of(point.counted) for point in points]
        self._followers = {
            name: PchipInterpolator(
                [point.coupling for point in points], [table[name].mean() for table in tables]
            )
            for name in tables[0]
        }

    def parameters_of(self, chains: Sequence[CheckedRun]) -> dict[str, Array]:
        return parameters_of(self.action.expression, [chain.run for chain in chains])

    def at(self, couplings: Array) -> dict[str, Array]:
        return {
            name: couplings if name == self.coupling else follower(couplings)
            for name, follower in self._followers.items()
        }

    def factor(self, couplings: Array) -> Array:
        """The coefficient of the action's first term."""
        return self.action.coefficients(self.at(couplings))[:, 0]

    def terms(self, chain: CheckedRun) -> Array:
        return self.action.terms(chain.run)[chain.convergence.burn_in :]

    def residuals(self, chain: CheckedRun) -> Array:
        """Of the tuned conditions. Shape (samples, conditions)."""
        series = [evaluate(chain.run, each) for each in self.conditions.values()]
        return np.reshape(series, (-1, len(chain.run.samples))).T[chain.convergence.burn_in :]

    def slopes(self, couplings: Array, step: float) -> Array:
        """d(coefficients) / d(coupling). Shape (couplings, terms)."""
        low, high = (self.action.coefficients(self.at(couplings + way)) for way in (-step, step))
        return (high - low) / (2 * step)

    def forces(self, parameters: Parameters) -> Array:
        """d(coefficients) / d(each tuned parameter). Shape (points, terms, conditions)."""
        slopes = slopes_of(self.action.coefficients, parameters, self.conditions)
        shape = len(slopes), max(map(len, parameters.values())), len(self.action.whitening)
        return np.moveaxis(np.reshape(slopes, shape), 0, -1)
