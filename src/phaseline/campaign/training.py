"""Training the CNN in a folder, from which any later call carries on."""

from __future__ import annotations

import time
from collections.abc import Mapping
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError
from rich.console import Console

from phaseline import __version__
from phaseline.campaign.durations import parse_duration
from phaseline.detectors.cnn.card import Card, Effort, Recipe
from phaseline.detectors.cnn.images import training_batches
from phaseline.detectors.cnn.thermometer import require_torch, weights_name
from phaseline.detectors.cnn.validation import validate
from phaseline.errors import PhaselineError
from phaseline.outputs import require_own, training_files
from phaseline.runs.files import explain_os_errors, write_whole
from phaseline.runs.status import format_duration

if TYPE_CHECKING:
    from torch import Tensor

CHECKPOINT = "checkpoint.safetensors"
_CHECKPOINT_SECONDS = 10.0
_PROGRESS_LINES = 100
_SHORTEST_VALIDATION, _LONGEST_VALIDATION = 4, 200
"""Images at each temperature. A short or unfinished training is not worth a long wait."""


class Checkpoint(BaseModel):
    recipe: Recipe
    training: Effort


def train_cnn(
    size: int,
    folder: str | PathLike[str],
    *,
    steps: int | None = None,
    seed: int | None = None,
    time_limit: float | str | None = None,
    device: str = "auto",
    console: Console | None = None,
) -> Path:
    """Start or continue training for lattices of side `size`, and return the weights file.

    `steps` and `seed` default to those of the training in `folder`, or else to the `Recipe`'s.
    `time_limit` is in seconds, or a text such as "2h". Weights that it cuts short have
    "unfinished" in their name. `device` is `cpu`, `cuda`, `cuda:1`, `mps`, or `auto` for a GPU if
    there is one. Progress goes to `console`, if there is one.
    """
    deadline = time.monotonic() + parse_duration(time_limit)
    require_torch()
    choices = {"size": size, "steps": steps, "seed": seed}
    asked = {name: value for name, value in choices.items() if value is not None}
    training = _Training(Path(folder), asked, device, console or Console(quiet=True))
    training.advance(deadline)
    return training.publish()


class _Training:
    def __init__(
        self, folder: Path, asked: Mapping[str, int], device: str, console: Console
    ) -> None:
        from phaseline.detectors.cnn import files
        from phaseline.detectors.cnn.devices import find_device
        from phaseline.detectors.cnn.learner import Learner

        self._folder, self._console = folder, console
        self._recipe, self._effort = _new_recipe(asked), Effort()
        self._weights = folder / weights_name(self._recipe.size)
        self._unfinished = self._weights.with_stem(f"{self._weights.stem}-unfinished")
        require_own(folder, [self._weights, self._unfinished])
        path, place = folder / CHECKPOINT, find_device(device)
        with explain_os_errors("create", folder):
            folder.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            self._learner = Learner(self._recipe, place)
            self._refuse_to_replace_weights()
            self._save_checkpoint()
            return
        tensors, checkpoint = files.read(path, Checkpoint, "a checkpoint")
        self._recipe, self._effort = checkpoint.recipe, checkpoint.training
        self._refuse_other_recipe(asked)
        self._learner = Learner(self._recipe, place)
        with files.explain_damage(path, "a checkpoint"):
            self._learner.restore(tensors)

    def advance(self, deadline: float) -> None:
        """Makes at least one step, so that a command that is repeated gets somewhere."""
        first, total = self._effort.steps, self._recipe.steps
        if first == total:
            return
        self._say(f"training on {self._learner.arithmetic}, from step {first} of {total}")
        progress = _Progress(first, total)
        saved_at, cpu_then = time.monotonic(), time.process_time()
        batches = training_batches(self._recipe, first)
        for step in range(first, total):
            if line := progress.note(step + 1, self._learner.learn(step, *next(batches))):
                self._say(line)
            now = time.monotonic()
            if step + 1 == total or now >= min(deadline, saved_at + _CHECKPOINT_SECONDS):
                self._record_effort(step + 1, time.process_time() - cpu_then)
                saved_at, cpu_then = now, time.process_time()
                self._save_checkpoint()
            if now >= deadline:
                return

    def publish(self) -> Path:
        done, total = self._effort.steps, self._recipe.steps
        if done < total:
            self._write_weights(self._unfinished, _SHORTEST_VALIDATION)
            self._say(f"Time is up at step {done} of {total}. The same command carries on.")
            return self._unfinished
        own = training_files(self._folder)
        if self._weights not in own:
            length = min(max(total // 100, _SHORTEST_VALIDATION), _LONGEST_VALIDATION)
            self._write_weights(self._weights, length)
        if self._unfinished in own:
            self._unfinished.unlink(missing_ok=True)
        return self._weights

    def _refuse_to_replace_weights(self) -> None:
        if self._weights.exists():
            raise PhaselineError(
                f"{self._weights} is there already; to train again, use another folder"
            )

    def _refuse_other_recipe(self, asked: Mapping[str, int]) -> None:
        for name, value in asked.items():
            if (held := getattr(self._recipe, name)) != value:
                raise PhaselineError(
                    f"{self._folder} holds a training with {name} {held}, not {value}; "
                    "for another training, use another folder"
                )

    def _record_effort(self, steps: int, cpu_seconds: float) -> None:
        self._effort = Effort(
            steps=steps,
            cpu_seconds=self._effort.cpu_seconds + cpu_seconds,
            arithmetic=self._learner.arithmetic,
            versions={"phaseline": __version__, "torch": version("torch")},
        )

    def _save_checkpoint(self) -> None:
        checkpoint = Checkpoint(recipe=self._recipe, training=self._effort)
        _write(self._folder / CHECKPOINT, self._learner.state(), checkpoint)

    def _write_weights(self, path: Path, validation_length: int) -> None:
        self._say("validating on unseen images")
        network = self._learner.network
        found = validate(network.read, self._recipe, validation_length)
        card = Card(recipe=self._recipe, training=self._effort, validation=found)
        _write(path, network.state_dict(), card)
        self._say(
            f"temperature error {found.rms_error:.4f}: {found.error_ratio} times that of the best "
            f"estimator from the energy. Mean output at Tc: {found.critical_output}"
        )

    def _say(self, line: str) -> None:
        self._console.out(line, highlight=False)


class _Progress:
    """A line at each hundredth of the training."""

    def __init__(self, first: int, total: int) -> None:
        self._first, self._total = first, total
        self._every = max(total // _PROGRESS_LINES, 10)
        self._began = time.monotonic()
        self._losses: list[float] = []

    def note(self, done: int, loss: float) -> str | None:
        self._losses.append(loss)
        if done % self._every and done != self._total:
            return None
        error, self._losses = fmean(self._losses) ** 0.5, []
        left = (time.monotonic() - self._began) * (self._total - done) / (done - self._first)
        return (
            f"about {format_duration(left)} left: step {done} of {self._total}, "
            f"temperature error {error:.4f}"
        )


def _new_recipe(asked: Mapping[str, int]) -> Recipe:
    try:
        return Recipe.model_validate(asked)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Input ")
        raise PhaselineError(f"{first['loc'][0]} {cause}, not {first['input']!r}") from error


def _write(path: Path, tensors: Mapping[str, Tensor], record: BaseModel) -> None:
    from phaseline.detectors.cnn import files

    require_own(path.parent, [path])
    with explain_os_errors("write", path), write_whole(path) as file:
        file.write(files.encode(tensors, record))
