"""The paper's network: 20 convolutional and 5 dense layers, from an image to its temperature."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from phaseline.detectors.cnn.devices import computing_on, layout_for
from phaseline.detectors.cnn.ising import CRITICAL_TEMPERATURE, Array, Images

STAGES = ((16, 1), (16, 2), (16, 5), (32, 6), (32, 6))
"""The channels and the number of convolutions before each max pooling."""
HIDDEN_WIDTHS = (64, 64, 64, 32)
_OUTPUT_SCALE = 0.3
"""About the spread of the labels, so that the last layer works with numbers near 1."""
_PIXELS_PER_PASS = 8 * 128**2
"""Few enough that a layer's activations stay in the processor's cache."""


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolutions = _convolutions()
        self.dense = _dense()
        self.output = nn.Linear(HIDDEN_WIDTHS[-1], 1)

    def place(self, device: torch.device, layout: torch.memory_format | None = None) -> None:
        """Move to `device`, by default in the layout that suits it."""
        with computing_on(device):
            self.to(device, memory_format=layout or layout_for(device))  # type: ignore[call-overload]

    def forward(self, images: Tensor, bfloat16: bool = False) -> tuple[Tensor, Tensor]:
        """From (n, L, L) to the temperatures (n,) and the last hidden layer (n, 32)."""
        with torch.autocast(images.device.type, torch.bfloat16, enabled=bfloat16):
            maps = self.convolutions(images[:, None].float())
        # The dense layers cost little, and bfloat16 has too few digits for a temperature.
        hidden = self.dense(maps.float().mean(dim=(2, 3)))
        return CRITICAL_TEMPERATURE + _OUTPUT_SCALE * self.output(hidden)[:, 0], hidden

    @torch.inference_mode()
    def read(self, images: Images) -> tuple[Array, Array]:
        """`forward` in float32, with the normalisation that was learnt."""
        self.eval()
        temperatures, hidden = np.empty(len(images)), np.empty((len(images), HIDDEN_WIDTHS[-1]))
        count = max(1, _PIXELS_PER_PASS // images.shape[1] ** 2)
        device = self.output.weight.device
        with computing_on(device):
            for start in range(0, len(images), count):
                part = slice(start, start + count)
                outputs = self(torch.tensor(images[part], device=device))
                temperatures[part], hidden[part] = (output.cpu().numpy() for output in outputs)
        return temperatures, hidden


def _convolutions() -> nn.Sequential:
    layers, channels = nn.Sequential(nn.BatchNorm2d(1)), 1
    for width, count in STAGES:
        for _ in range(count):
            convolution = nn.Conv2d(channels, width, 3, padding=1)
            if channels > 1:
                _start_near_identity(convolution)
            layers.extend([convolution, nn.ReLU(inplace=True), nn.BatchNorm2d(width)])
            channels = width
        layers.append(nn.MaxPool2d(2, ceil_mode=True))
    return layers


@torch.no_grad()
def _start_near_identity(convolution: nn.Conv2d) -> None:
    """From a random start, 20 layers without shortcuts scramble the image and learn slowly."""
    assert convolution.bias is not None
    convolution.weight.mul_(0.3)
    outputs = torch.arange(convolution.out_channels)
    convolution.weight[outputs, outputs % convolution.in_channels, 1, 1] += 1
    convolution.bias.fill_(1.0)


def _dense() -> nn.Sequential:
    layers, features = nn.Sequential(), STAGES[-1][0]
    for width in HIDDEN_WIDTHS:
        layers.extend([nn.Linear(features, width), nn.ReLU(), nn.BatchNorm1d(width)])
        features = width
    return layers
