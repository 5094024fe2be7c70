"""Adam on the mean squared error, one batch at a time."""

from __future__ import annotations

from collections.abc import Mapping

import torch
from torch import Tensor

from phaseline.detectors.cnn.card import Recipe
from phaseline.detectors.cnn.devices import computing_on, has_bfloat16
from phaseline.detectors.cnn.files import check_shapes
from phaseline.detectors.cnn.ising import Array, Images
from phaseline.detectors.cnn.network import Network

_WARM_UP = 0.03
_SETTLING_FROM = 0.8
"""From this share of the steps on, batch normalisation acts as it will when images are read."""
_SETTLING_RATE = 0.02
"""Fixed statistics no longer cancel a step's effect on a layer's mean, so steps must be small."""
_FLOAT32_FROM = 0.95
"""The last steps unlearn the rounding of bfloat16, which would bias the output in float32."""
_LARGEST_GRADIENT = 0.1


class Learner:
    """`bfloat16` starts as whether the device is fast in it."""

    def __init__(
        self, recipe: Recipe, device: torch.device, layout: torch.memory_format | None = None
    ) -> None:
        self._recipe, self.device = recipe, device
        self.bfloat16 = has_bfloat16(device)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            self.network = Network()
        self.network.place(device, layout)
        self._optimiser = torch.optim.Adam(self.network.parameters(), betas=(0.9, 0.99), fused=True)
        # Adam's state exists from the start, so that a checkpoint always has the same tensors.
        for parameter in self.network.parameters():
            self._optimiser.state[parameter] = {
                "step": parameter.new_zeros(()),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }

    @property
    def arithmetic(self) -> str:
        return f"{self.device.type} in {'bfloat16' if self.bfloat16 else 'float32'}"

    def learn(self, step: int, images: Images, temperatures: Array) -> float:
        """Make step number `step`, counted from 0. Returns the batch's mean squared error."""
        done = (step + 0.5) / self._recipe.steps
        self._optimiser.param_groups[0]["lr"] = self._recipe.learning_rate * _relative_rate(done)
        self.network.train(done < _SETTLING_FROM)
        labels = torch.from_numpy(temperatures).float()  # MPS has no float64.
        with computing_on(self.device):
            outputs, _ = self.network(
                torch.from_numpy(images).to(self.device), self.bfloat16 and done < _FLOAT32_FROM
            )
            loss = torch.nn.functional.mse_loss(outputs, labels.to(self.device))
            self._optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), _LARGEST_GRADIENT)
            self._optimiser.step()
        return loss.item()

    def state(self) -> dict[str, Tensor]:
        """The network's and Adam's own tensors, not copies."""
        moments = {
            f"adam.{name}.{kind}": tensor
            for name, parameter in self.network.named_parameters()
            for kind, tensor in self._optimiser.state[parameter].items()
        }
        return self.network.state_dict() | moments

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        state = self.state()
        check_shapes(saved, state)
        for name, tensor in state.items():
            tensor.copy_(saved[name])


def _relative_rate(done: float) -> float:
    """In each of the two stages, a short rise and then a straight fall to zero."""
    if done < _SETTLING_FROM:
        peak, share = 1.0, done / _SETTLING_FROM
    else:
        peak, share = _SETTLING_RATE, (done - _SETTLING_FROM) / (1 - _SETTLING_FROM)
    return peak * min(share / _WARM_UP, 1 - share)
