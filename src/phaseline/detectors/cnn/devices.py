"""Where the network runs, and the settings under which a device agrees with the processor."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from phaseline.errors import PhaselineError


def find_device(name: str) -> torch.device:
    """From `cpu`, a name such as `cuda:1` or `mps`, or `auto` for a GPU if there is one."""
    if name == "cpu":
        return torch.device(name)
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name == "auto":
        return accelerator or torch.device("cpu")
    known = ["auto", "cpu"]
    if accelerator:
        numbers = range(torch.accelerator.device_count())
        known += [accelerator.type, *(f"{accelerator.type}:{number}" for number in numbers)]
    if name not in known:
        raise PhaselineError(
            f"PyTorch {torch.__version__} finds no device {name!r} for the CNN; "
            f"choose from {', '.join(known)}"
        )
    return torch.device(name)


def layout_for(device: torch.device) -> torch.memory_format:
    """Channels-last is faster, but on MPS batch normalisation then fails or has wrong gradients.

    See https://github.com/pytorch/pytorch/issues/175189.
    """
    return torch.channels_last if device.type in ("cpu", "cuda") else torch.contiguous_format


def has_bfloat16(device: torch.device) -> bool:
    """Where bfloat16 is only emulated, it is slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def computing_on(device: torch.device) -> Iterator[None]:
    """Within it, float32 keeps all its digits and results repeat. PyTorch's settings are restored.

    By default CUDA rounds a float32 convolution's inputs to TF32, which biases the output.
    """
    backends: Any = torch.backends  # Its annotations lack the precisions.
    cudnn, mkldnn = backends.cudnn, backends.mkldnn
    # Parents come first. A level that only inherits is then never set, and goes on inheriting.
    levels = [backends, cudnn, cudnn.conv, backends.cuda.matmul, mkldnn.conv, mkldnn.matmul]
    settings = [(level, "fp32_precision", "ieee") for level in levels]
    repeatable = [(cudnn, "deterministic", True), (cudnn, "benchmark", False)]
    with ExitStack() as restoring:
        for owner, name, value in [*settings, *repeatable]:
            if (before := getattr(owner, name)) != value:
                restoring.callback(setattr, owner, name, before)
                setattr(owner, name, value)
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise PhaselineError(
                f"the CNN ran out of memory on {device}; choose another device, such as cpu"
            ) from error
