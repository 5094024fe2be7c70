"""What is known exactly of the periodic square Ising model, with H = -(equal links)."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Images = NDArray[np.uint8]

CRITICAL_TEMPERATURE = 1 / math.log(1 + math.sqrt(2))
_POSTERIOR_POINTS = 2048


def energy_per_site(images: Images) -> Array:
    """-(equal links) / sites for each image of (n, L, L): from -2 to 0."""
    down, across = ((images == np.roll(images, 1, axis)).mean(axis=(1, 2)) for axis in (1, 2))
    return -(down + across)


def log_partition_function(size: int, temperatures: Array) -> Array:
    """Kaufman's solution for the finite lattice."""
    coupling = 1 / temperatures[:, None]
    angles = np.pi * np.arange(2 * size) / size
    gamma = np.arccosh(np.cosh(coupling) / np.tanh(coupling) - np.cos(angles[1:]))
    # The first mode changes sign at the critical temperature.
    gamma = np.hstack([coupling + np.log(np.tanh(coupling / 2)), gamma])
    halves = size / 2 * np.stack([gamma[:, 1::2], gamma[:, ::2]])
    log_cosh_products = np.logaddexp(halves, -halves).sum(axis=2)
    largest = log_cosh_products.max(axis=0)
    terms = np.exp(log_cosh_products - largest) * (1 + np.tanh(halves).prod(axis=2))
    bulk = size**2 * (coupling + np.log(2 * np.sinh(coupling)) / 2)
    return bulk[:, 0] + largest + np.log(terms.sum(axis=0) / 2)


class EnergyEstimator:
    """The mean of T given the energy, for T drawn uniformly from `low` to `high`.

    The energy is a sufficient statistic, so nothing has a smaller mean squared error.
    """

    def __init__(self, size: int, low: float, high: float) -> None:
        edges = np.linspace(low, high, _POSTERIOR_POINTS + 1)
        self._sites = size**2
        self._temperatures = (edges[1:] + edges[:-1]) / 2
        self._log_partition = log_partition_function(size, self._temperatures)

    def __call__(self, energy_per_site: ArrayLike) -> Array:
        energies = np.asarray(energy_per_site, dtype=np.float64)
        distinct, places = np.unique(energies, return_inverse=True)
        means = np.array([self._posterior_mean(energy) for energy in distinct])
        return means[places].reshape(energies.shape)

    def _posterior_mean(self, energy: float) -> float:
        log_weight = -energy * self._sites / self._temperatures - self._log_partition
        weight = np.exp(log_weight - log_weight.max())
        return float(weight @ self._temperatures / weight.sum())
