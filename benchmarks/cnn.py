"""The CNN on one core: training beside plain float32, reading, and the error on unseen images.

python benchmarks/cnn.py speed [--size L]
python benchmarks/cnn.py accuracy [--size L --weights FILE --device NAME]
"""

from itertools import islice
from pathlib import Path

import numpy as np
import torch
from timing import run, timed

from phaseline.detectors.cnn import load_thermometer
from phaseline.detectors.cnn.card import Recipe
from phaseline.detectors.cnn.images import STEPS_PER_DRAW, training_batches
from phaseline.detectors.cnn.learner import Learner
from phaseline.detectors.cnn.validation import validate


def time_sampling(recipe):
    """CPU seconds a batch, over a whole draw: its chains thermalise only once."""
    next(training_batches(recipe, 0))  # compiles
    _, seconds = timed(lambda: sum(1 for _ in islice(training_batches(recipe, 0), STEPS_PER_DRAW)))
    return seconds / STEPS_PER_DRAW


def time_learning(recipe, bfloat16, layout):
    """CPU seconds a batch, over a whole short schedule."""
    learner = Learner(recipe, torch.device("cpu"), layout)
    learner.bfloat16 &= bfloat16
    batch = next(training_batches(recipe, 0))
    for step in (0, recipe.steps - 1):  # compiles
        learner.learn(step, *batch)
    _, seconds = timed(lambda: [learner.learn(step, *batch) for step in range(recipe.steps)])
    return seconds / recipe.steps


def speed(size: int = 128, steps: int = 100):
    recipe = Recipe(size=size, steps=steps)
    learner = Learner(recipe, torch.device("cpu"))
    sampling = time_sampling(recipe)
    plain = time_learning(recipe, False, torch.contiguous_format)
    seconds = {
        "plain float32": plain,
        "float32, channels last": time_learning(recipe, False, torch.channels_last),
        f"train-cnn, {learner.arithmetic}": time_learning(recipe, True, torch.channels_last),
    }
    print(f"{'sampling alone':30} {recipe.batch / sampling:6.0f} images/s")
    for name, learning in seconds.items():
        rate, ratio = (
            recipe.batch / (learning + sampling),
            (plain + sampling) / (learning + sampling),
        )
        print(
            f"{name:30} {rate:6.0f} images/s  {ratio:.2f} times plain float32; "
            f"{plain / learning:.2f} without the sampling"
        )
    images = np.tile(next(training_batches(recipe, 0))[0], (64, 1, 1))
    _, reading = timed(learner.network.read, images)
    print(f"{'reading, float32':30} {len(images) / reading:6.0f} images/s")


def accuracy(
    size: int = 128,
    weights: Path | None = None,
    seed: int = 1,
    device: str = "cpu",
    quick: bool = False,
):
    """A seed other than the training's gives images that its own validation did not see."""
    thermometer = load_thermometer(size, weights, device)
    recipe = Recipe(**thermometer.card["recipe"] | {"seed": seed})
    found = validate(thermometer.read, recipe, 2 if quick else 100)
    print(f"RMS error {found.rms_error:.4f}; from the energy {found.energy_rms_error:.4f}")
    print(f"ratio {found.error_ratio} on {found.images} images")
    print(f"at Tc {found.critical_output}; stated {thermometer.critical_output}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    run(speed, accuracy)
