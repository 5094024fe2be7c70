"""The network that learns the temperature of Ising images. PyTorch is imported only to use it."""

from phaseline.detectors.cnn.ising import CRITICAL_TEMPERATURE, energy_per_site
from phaseline.detectors.cnn.thermometer import Thermometer, load_thermometer, require_torch

__all__ = [
    "CRITICAL_TEMPERATURE",
    "Thermometer",
    "energy_per_site",
    "load_thermometer",
    "require_torch",
]
