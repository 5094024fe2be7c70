"""Fresh Ising images with their temperatures, straight from the sampler."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from phaseline.detectors.cnn.card import Recipe
from phaseline.detectors.cnn.ising import Array, Images
from phaseline.models.potts.model import Potts

_TRAINING, VALIDATION = 0, 1
"""The first word of a random stream's key, so that validation images are unseen."""
_TURNS = 16
"""Sets of chains that take turns. With one, the network learns its few temperatures by heart."""
STEPS_PER_DRAW = 32 * _TURNS
_TRAINING_SPACING = 3


def training_batches(recipe: Recipe, first_step: int) -> Iterator[tuple[Images, Array]]:
    """The images and labels of each step. They depend on the recipe and the step alone."""
    first_draw, skipped = divmod(first_step, STEPS_PER_DRAW)
    batches = (batch for number in count(first_draw) for batch in _draw(recipe, number))
    return islice(batches, skipped, None)


def _draw(recipe: Recipe, number: int) -> Iterator[tuple[Images, Array]]:
    """The batches from one draw of temperatures. Each spans the range, so its statistics hold."""
    seed = np.random.SeedSequence(recipe.seed, spawn_key=(_TRAINING, number))
    temperatures = draw_temperatures(recipe, recipe.batch * _TURNS, seed)
    sources = [
        ising_images(recipe.size, temperature, _TRAINING_SPACING, stream)
        for temperature, stream in zip(temperatures, seed.spawn(len(temperatures)), strict=True)
    ]
    rng = np.random.default_rng(seed.spawn(1)[0])
    parts = np.arange(len(sources)).reshape(recipe.batch, _TURNS)
    for _ in range(STEPS_PER_DRAW // _TURNS):
        for chosen in rng.permuted(parts, axis=1).T:
            yield np.stack([next(sources[index]) for index in chosen]), temperatures[chosen]


def draw_temperatures(recipe: Recipe, number: int, seed: np.random.SeedSequence) -> Array:
    """In rising order, one from each equal part of the range."""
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
