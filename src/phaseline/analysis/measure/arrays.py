"""Reweighting of a user's own arrays, under the safeguards that a scan gets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from phaseline.analysis.measure.action_check import is_wrong
from phaseline.errors import PhaselineError
from phaseline.result.chains import LEAST_EFFECTIVE_SAMPLES
from phaseline.stats.arrays import Array
from phaseline.stats.autocorrelation import integrated_time
from phaseline.stats.bootstrap import bootstrap_error
from phaseline.stats.estimate import weighted_mean
from phaseline.stats.jackknife import as_series
from phaseline.stats.mbar import MBAR
from phaseline.stats.overlap import compare


@dataclass(frozen=True)
class _Samples:
    beta: float
    energies: Array
    observables: Array
    tau: float

    def reach(self) -> float:
        """The step in beta that would leave a Gaussian histogram just enough samples.

        Further out the weights can look even, only because the tail was never sampled.
        """
        surplus = len(self.energies) / (2 * self.tau) / LEAST_EFFECTIVE_SAMPLES
        width = self.energies.std()
        return float(np.sqrt(np.log(max(surplus, 1))) / width) if width else 0.0


def reweight(
    energies: Sequence[ArrayLike],
    betas: ArrayLike,
    targets: ArrayLike,
    observables: Sequence[ArrayLike] | None = None,
    function: Callable[..., float] | None = None,
) -> pd.DataFrame:
    """Means at the couplings `targets`, from chains with the weight exp(-beta * energy).

    `energies` has a series for each of `betas`. So has `observables`, which defaults to the
    energies. With the shape (samples, k) they need a `function` of their k means.
    Each target gets a row: `beta`, `value`, `error`, `effective_samples` and `reached`.
    Where `reached` is false, the value and the error are NaN.
    """
    chains = _chains(energies, _couplings(betas, "betas"), observables)
    if function is None and (count := chains[0].observables.shape[1]) > 1:
        raise PhaselineError(f"there are {count} observables, so give a function of their means")
    combine = np.vectorize(function or float, otypes=[np.float64])
    wanted = _couplings(targets, "targets")
    value, error, effective = np.full((3, len(wanted)), [[np.nan], [np.nan], [0]])
    for stretch in _stretches(chains):
        low, high = stretch[0].beta - stretch[0].reach(), stretch[-1].beta + stretch[-1].reach()
        if not len(near := np.flatnonzero((low <= wanted) & (wanted <= high))):
            continue
        found = MBAR(
            [chain.energies for chain in stretch],
            [chain.beta for chain in stretch],
            [chain.tau for chain in stretch],
        ).reweight(wanted[near], [chain.observables for chain in stretch])
        better = found.effective_samples > effective[near]
        resamples, rows = combine(*np.moveaxis(found.means[:, better], 2, 0)), near[better]
        value[rows], error[rows] = resamples[0], bootstrap_error(resamples)
        effective[rows] = found.effective_samples[better]
    reached = effective >= LEAST_EFFECTIVE_SAMPLES
    value[~reached] = error[~reached] = np.nan
    columns = {"beta": wanted, "value": value, "error": error, "effective_samples": effective}
    return pd.DataFrame(columns).assign(reached=reached)


def _couplings(given: ArrayLike, name: str) -> Array:
    values = np.atleast_1d(given)
    is_numbers = values.dtype.kind in "iuf" and values.ndim == 1 and len(values) > 0
    if not is_numbers or not np.isfinite(values).all():
        raise PhaselineError(f"{name} must be one or more finite numbers")
    return values.astype(np.float64)


def _chains(
    energies: Sequence[ArrayLike], betas: Array, observables: Sequence[ArrayLike] | None
) -> list[_Samples]:
    observables = energies if observables is None else observables
    if not len(energies) == len(observables) == len(betas):
        raise PhaselineError(
            f"each of the {len(betas)} betas needs one series, and there are {len(energies)} of "
            f"energies and {len(observables)} of observables"
        )
    chains: list[_Samples] = []
    for index, beta in enumerate(betas):
        energy = as_series(energies[index], f"energies[{index}]")
        values = as_series(observables[index], f"observables[{index}]", dimensions=2)
        values = values.reshape(len(values), -1)
        expected = (len(energy), (chains[0].observables if chains else values).shape[1])
        if values.shape != expected:
            raise PhaselineError(f"observables[{index}] has shape {values.shape}, not {expected}")
        chains.append(
            _Samples(beta, energy, values, max(map(integrated_time, [energy, *values.T])))
        )
    return sorted(chains, key=lambda chain: chain.beta)


def _stretches(chains: Sequence[_Samples]) -> list[list[_Samples]]:
    """Neighbours whose histograms overlap, and have the ratio that their weights predict."""
    stretches, factors = [[chains[0]]], []
    for low, high in pairwise(chains):
        if step := high.beta - low.beta:
            rises = step * low.energies, step * high.energies
            overlap = compare(*rises, max(low.tau, high.tau))
            factor = overlap.factor if overlap else None
            factors += [factor] if factor else []
            if factor is None or is_wrong(factor):
                stretches.append([])
        stretches[-1].append(high)
    if factors and is_wrong(factor := weighted_mean(factors)):
        raise PhaselineError(
            "the weight exp(-beta * energy) does not fit the data, which need the energies "
            f"multiplied by {factor}; give total energies, and beta rather than T"
        )
    return stretches
