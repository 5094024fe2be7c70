"""Fresh Ising images with their temperatures, straight from the sampler."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

import numpy as np

from phaseline.detectors.cnn.card import Recipe
from phaseline.detectors.cnn.ising import Array, Images
from phaseline.models.potts.model import Potts

_TRAINING, VALIDATION = 0, 1
"""The first word of a random stream's key, so that validation images are unseen."""
_STEPS_PER_DRAW = 256
_TRAINING_SPACING = 2


def training_batches(recipe: Recipe, first_step: int) -> Iterator[tuple[Images, Array]]:
    """The images and labels of each step. They depend on the recipe and the step alone."""
    first_draw, skipped = divmod(first_step, _STEPS_PER_DRAW)
    for draw in count(first_draw):
        seed = np.random.SeedSequence(recipe.seed, spawn_key=(_TRAINING, draw))
        temperatures = draw_temperatures(recipe, recipe.batch, seed)
        chains = [
            ising_images(recipe.size, temperature, _TRAINING_SPACING, stream)
            for temperature, stream in zip(temperatures, seed.spawn(recipe.batch), strict=True)
        ]
        for step in range(_STEPS_PER_DRAW):
            images = np.stack([next(chain) for chain in chains])
            if draw > first_draw or step >= skipped:
                yield images, temperatures


def draw_temperatures(recipe: Recipe, number: int, seed: np.random.SeedSequence) -> Array:
    """One from each equal part of the range: batch statistics then hardly vary."""
    fractions = (np.arange(number) + np.random.default_rng(seed).random(number)) / number
    low, high = recipe.lowest_temperature, recipe.highest_temperature
    return low + (high - low) * fractions


def ising_images(
    size: int, temperature: float, spacing: int, seed: np.random.SeedSequence
) -> Iterator[Images]:
    """One chain in equilibrium, every `spacing` Swendsen-Wang sweeps."""
    model = Potts()
    chain = model.start(model.parameters(q=2, L=size, T=float(temperature)), seed, None)
    while not chain.ready():
        chain.advance(16)
    chain.freeze()
    while True:
        chain.advance(spacing)
        yield chain.configuration()
