"""How well a network reads unseen Ising images, beside the best estimator from the energy."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

import numpy as np

from phaseline.detectors.cnn.card import CurvePoint, Recipe, Validation
from phaseline.detectors.cnn.images import VALIDATION, draw_temperatures, ising_images
from phaseline.detectors.cnn.ising import (
    CRITICAL_TEMPERATURE,
    Array,
    EnergyEstimator,
    Images,
    energy_per_site,
)
from phaseline.stats.autocorrelation import error_of_mean
from phaseline.stats.estimate import Estimate

CURVE_POINTS = 100
_CRITICAL_CHAIN_LENGTHS = 100
"""T_c^CNN enters every result, so its chain is this many times as long as the others."""
_SPACING = 10


def validate(
    read: Callable[[Images], tuple[Array, Array]], recipe: Recipe, length: int
) -> Validation:
    """`length` is the number of images at each temperature."""
    from_energy = EnergyEstimator(
        recipe.size, recipe.lowest_temperature, recipe.highest_temperature
    )
    seed = np.random.SeedSequence(recipe.seed, spawn_key=(VALIDATION,))

    def outputs(temperature: float, lengths: int) -> Array:
        """The network's and the energy estimator's, on one chain: (2, images)."""
        chain = ising_images(recipe.size, temperature, _SPACING, seed.spawn(1)[0])
        parts = (np.stack(list(islice(chain, length))) for _ in range(lengths))
        return np.hstack([(read(part)[0], from_energy(energy_per_site(part))) for part in parts])

    temperatures = draw_temperatures(recipe, CURVE_POINTS, seed)
    curve = np.stack([outputs(temperature, 1) for temperature in temperatures], axis=1)
    squares = (curve - temperatures[:, None]) ** 2
    rms_error, energy_rms_error = np.sqrt(squares.mean(axis=(1, 2)))
    critical, critical_from_energy = outputs(CRITICAL_TEMPERATURE, _CRITICAL_CHAIN_LENGTHS)
    return Validation(
        images=CURVE_POINTS * length,
        rms_error=rms_error,
        energy_rms_error=energy_rms_error,
        error_ratio=_root_of_ratio(*squares.mean(axis=2)),
        critical_output=Estimate(critical.mean(), error_of_mean(critical)),
        critical_energy_output=Estimate(
            critical_from_energy.mean(), error_of_mean(critical_from_energy)
        ),
        curve=[_curve_point(*point) for point in zip(temperatures, *curve, strict=True)],
    )


def _root_of_ratio(numerators: Array, denominators: Array) -> Estimate:
    """sqrt(mean / mean) over independent chains, with its error to first order."""
    relative = numerators / numerators.mean() - denominators / denominators.mean()
    root = np.sqrt(numerators.mean() / denominators.mean())
    return Estimate(root, root / 2 * relative.std(ddof=1) / np.sqrt(len(relative)))


def _curve_point(temperature: float, outputs: Array, from_energy: Array) -> CurvePoint:
    return CurvePoint(
        temperature=temperature,
        output=outputs.mean(),
        spread=outputs.std(ddof=1),
        energy_output=from_energy.mean(),
        energy_spread=from_energy.std(ddof=1),
    )
