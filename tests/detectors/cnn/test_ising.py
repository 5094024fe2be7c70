from itertools import islice

import numpy as np
import pytest
from scipy.special import logsumexp

from phaseline.detectors.cnn import CRITICAL_TEMPERATURE, energy_per_site
from phaseline.detectors.cnn.card import Recipe
from phaseline.detectors.cnn.images import ising_images, training_batches
from phaseline.detectors.cnn.ising import EnergyEstimator, log_partition_function
from phaseline.detectors.cnn.validation import validate
from phaseline.stats.autocorrelation import error_of_mean


def all_energies(size):
    bits = np.arange(2 ** (size * size))[:, None] >> np.arange(size * size) & 1
    return energy_per_site(bits.reshape(-1, size, size)) * size**2


def exact_energy(size, temperature):
    betas = 1 / temperature + np.array([-1e-5, 1e-5])
    return -np.diff(log_partition_function(size, 1 / betas))[0] / 2e-5 / size**2


def test_the_energy_counts_equal_links_across_the_edges():
    rows, columns = np.indices((4, 4))
    images = np.stack([0 * rows, (rows + columns) % 2, rows < 2])
    assert energy_per_site(images).tolist() == [-2, 0, -1.5]


@pytest.mark.parametrize("size", [3, 4])
def test_the_partition_function_is_the_sum_over_all_images(size):
    temperatures = np.array([0.6, CRITICAL_TEMPERATURE, 1.7])
    summed = logsumexp(-all_energies(size) / temperatures[:, None], axis=1)
    assert log_partition_function(size, temperatures) == pytest.approx(summed, rel=1e-12)


def test_the_energy_estimator_is_the_posterior_mean():
    energies, counts = np.unique(all_energies(4), return_counts=True)
    temperatures = np.linspace(0.6, 1.7, 5001)
    likelihood = counts[:, None] * np.exp(-energies[:, None] / temperatures)
    likelihood /= likelihood.sum(axis=0)
    expected = np.trapezoid(likelihood * temperatures) / np.trapezoid(likelihood)
    assert EnergyEstimator(4, 0.6, 1.7)(energies / 16) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("temperature", [0.8, CRITICAL_TEMPERATURE, 1.5])
def test_a_large_lattice_tells_its_temperature(temperature):
    read = EnergyEstimator(512, 0.6, 1.7)(exact_energy(512, temperature))
    assert read == pytest.approx(temperature, abs=5e-4)


def test_images_have_the_exact_energy_of_their_label():
    chain = ising_images(16, CRITICAL_TEMPERATURE, 2, np.random.SeedSequence(1))
    energies = energy_per_site(np.stack(list(islice(chain, 4000))))
    error = error_of_mean(energies)
    assert abs(energies.mean() - exact_energy(16, CRITICAL_TEMPERATURE)) < 4 * error
    assert abs(energies.mean() - exact_energy(16, 1.03 * CRITICAL_TEMPERATURE)) > 4 * error


def test_a_batch_depends_only_on_the_recipe_and_the_step():
    recipe = Recipe(size=8)
    whole = list(islice(training_batches(recipe, 0), 540))
    for first in (500, 530):
        for expected, found in zip(whole[first:], training_batches(recipe, first), strict=False):
            assert all(map(np.array_equal, expected, found))
    assert not np.array_equal(whole[0][1], whole[-1][1])
    assert not np.array_equal(whole[0][1], next(training_batches(Recipe(size=8, seed=1), 0))[1])


@pytest.mark.parametrize("offset", [0.0, 0.1])
def test_validation_measures_a_known_error(offset):
    recipe = Recipe(size=16)
    best = EnergyEstimator(16, recipe.lowest_temperature, recipe.highest_temperature)
    found = validate(lambda images: (best(energy_per_site(images)) + offset, None), recipe, 10)
    expected = np.hypot(1, offset / found.energy_rms_error)
    assert found.error_ratio.value == pytest.approx(expected, abs=0.05 if offset else 1e-12)
    shift = found.critical_output.value - found.critical_energy_output.value
    assert shift == pytest.approx(offset)


def test_each_batch_spans_the_range_with_temperatures_that_seldom_return():
    recipe = Recipe(size=8)
    labels = np.array([each for _, each in islice(training_batches(recipe, 0), 16)])
    edges = np.linspace(recipe.lowest_temperature, recipe.highest_temperature, recipe.batch + 1)
    assert np.all((edges[:-1] <= labels) & (labels <= edges[1:]))
    assert len(np.unique(labels)) == labels.size
