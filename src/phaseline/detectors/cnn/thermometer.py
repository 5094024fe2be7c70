"""A trained network, as the analysis uses it."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from phaseline.detectors.cnn.card import Card
from phaseline.detectors.cnn.ising import Array, EnergyEstimator, Images
from phaseline.errors import PhaselineError

SHIPPED = Path(__file__).with_name("weights")


class Thermometer:
    """Reads the temperature of a black and white image as if it were of the Ising model."""

    def __init__(self, network: Callable[[Images], tuple[Array, Array]], card: Card) -> None:
        recipe = card.recipe
        self._network = network
        self._energy_estimator = EnergyEstimator(
            recipe.size, recipe.lowest_temperature, recipe.highest_temperature
        )
        self.size = recipe.size
        self.card = card.model_dump(mode="json")
        """The recipe and the validation figures: see `Card`."""
        self.critical_output = card.validation.critical_output
        """T_c^CNN: the mean output on Ising images at the Ising critical temperature."""
        self.critical_energy_output = card.validation.critical_energy_output
        """The same for `read_energy`."""

    def read(self, images: Images) -> tuple[Array, Array]:
        """From (n, L, L) of 0 and 1 to the temperatures (n,) and the last hidden layer (n, 32)."""
        if images.shape[1:] != (self.size, self.size):
            raise PhaselineError(
                f"the network reads images of shape (n, {self.size}, {self.size}), "
                f"not {images.shape}"
            )
        if ((images != 0) & (images != 1)).any():
            raise PhaselineError("the network reads images of 0 and 1: binarise them first")
        return self._network(np.ascontiguousarray(images, dtype=np.uint8))

    def read_energy(self, energy_per_site: ArrayLike) -> Array:
        """The best estimate of the temperature from -(equal links) / sites alone."""
        return self._energy_estimator(energy_per_site)


def load_thermometer(size: int, weights: Path | None = None, device: str = "cpu") -> Thermometer:
    """The network for images of `size` by `size`: the shipped one, unless `weights` are given.

    It reads on `device`: `cpu`, `cuda`, `cuda:1`, `mps`, or `auto` for a GPU if there is one.
    """
    path = SHIPPED / weights_name(size) if weights is None else Path(weights)
    if weights is None and not path.exists():
        raise PhaselineError(f"no weights are shipped for L = {size}. {_how_to_train(size)}")
    require_torch()
    from phaseline.detectors.cnn import files
    from phaseline.detectors.cnn.devices import find_device
    from phaseline.detectors.cnn.network import Network

    tensors, card = files.read(path, Card, "weights")
    if card.recipe.size != size:
        raise PhaselineError(
            f"{path} was trained for L = {card.recipe.size}, not L = {size}. {_how_to_train(size)}"
        )
    network = Network()
    with files.explain_damage(path, "weights"):
        files.check_shapes(tensors, network.state_dict())
    network.load_state_dict(tensors)
    network.place(find_device(device))
    return Thermometer(network.read, card)


def weights_name(size: int) -> str:
    return f"ising-{size}.safetensors"


def require_torch() -> None:
    try:
        import_module("torch")
        import_module("safetensors")
    except ModuleNotFoundError as error:
        raise PhaselineError(
            f"the CNN needs {error.name}, which comes with the cnn extra. In phaseline's source "
            "folder run: pip install '.[cnn]', or from its git URL: "
            "pip install 'phaseline[cnn] @ git+URL'"
        ) from error


def _how_to_train(size: int) -> str:
    return (
        f"Train some with `phaseline train-cnn --size {size} -o cnn-{size}`, "
        f"which writes cnn-{size}/{weights_name(size)}"
    )
