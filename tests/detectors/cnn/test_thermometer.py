import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

from phaseline import PhaselineError
from phaseline.detectors.cnn import CRITICAL_TEMPERATURE, energy_per_site, load_thermometer
from phaseline.detectors.cnn.card import Recipe
from phaseline.detectors.cnn.images import draw_temperatures, ising_images
from phaseline.detectors.cnn.thermometer import SHIPPED, weights_name
from phaseline.stats.autocorrelation import error_of_mean

WEIGHTS = SHIPPED / weights_name(128)


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def thermometer(torch):
    return load_thermometer(128)


def fresh_images(temperature, count, seed):
    return np.stack(list(islice(ising_images(128, temperature, 10, seed), count)))


def test_importing_needs_no_torch():
    code = "import sys, phaseline.campaign.training; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_without_torch_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(PhaselineError, match=r"needs torch.*pip install '\.\[cnn\]'"):
        load_thermometer(128)


def test_another_size_is_refused_with_the_command_that_trains_for_it():
    with pytest.raises(PhaselineError, match="phaseline train-cnn --size 48 "):
        load_thermometer(48)


def test_the_network_has_the_layers_of_the_paper(torch):
    from phaseline.detectors.cnn.network import Network

    layers = [type(layer).__name__ for layer in Network().modules()]
    assert (layers.count("Conv2d"), layers.count("Linear")) == (20, 5)
    after_relu = {layers[place + 1] for place, name in enumerate(layers) if name == "ReLU"}
    assert layers.count("ReLU") == 24 and after_relu == {"BatchNorm2d", "BatchNorm1d"}


def test_the_shipped_weights_are_small_and_fully_trained(thermometer):
    assert WEIGHTS.stat().st_size < 5e6
    assert thermometer.card["recipe"] == Recipe(size=128).model_dump()
    assert thermometer.card["training"]["steps"] == thermometer.card["recipe"]["steps"]


def test_the_shipped_network_is_nearly_as_good_as_the_energy(thermometer):
    seed = np.random.SeedSequence(2024)
    temperatures = draw_temperatures(Recipe(size=128), 50, seed)
    images = np.vstack([fresh_images(each, 12, seed.spawn(1)[0]) for each in temperatures])
    labels = np.repeat(temperatures, 12)
    error = np.linalg.norm(thermometer.read(images)[0] - labels)
    best = np.linalg.norm(thermometer.read_energy(energy_per_site(images)) - labels)
    assert error < 1.25 * best


def test_the_critical_outputs_are_the_means_on_critical_images(thermometer):
    images = fresh_images(CRITICAL_TEMPERATURE, 400, np.random.SeedSequence(2025))
    for outputs, stated in [
        (thermometer.read(images)[0], thermometer.critical_output),
        (thermometer.read_energy(energy_per_site(images)), thermometer.critical_energy_output),
    ]:
        assert abs(outputs.mean() - stated.value) < 4 * error_of_mean(outputs)


def test_a_reading_does_not_depend_on_the_other_images(thermometer):
    images = fresh_images(1.2, 11, np.random.SeedSequence(1))
    temperatures, hidden = thermometer.read(images)
    assert hidden.shape == (11, 32)
    assert thermometer.read(images[::-5])[0] == pytest.approx(temperatures[::-5], abs=1e-5)
    assert thermometer.read(images[:0])[1].shape == (0, 32)


@pytest.mark.parametrize(
    ("images", "message"),
    [(np.zeros((1, 64, 64)), r"not \(1, 64, 64\)"), (np.full((1, 128, 128), 2), "binarise")],
)
def test_other_images_are_refused(thermometer, images, message):
    with pytest.raises(PhaselineError, match=message):
        thermometer.read(images)


def test_weights_for_another_size_are_refused(torch):
    with pytest.raises(PhaselineError, match=r"trained for L = 128, not L = 64.*--size 64"):
        load_thermometer(64, WEIGHTS)


def test_files_that_are_not_weights_are_refused(torch, tmp_path):
    (tmp_path / "cut").write_bytes(WEIGHTS.read_bytes()[:-100])
    torch.save({"weight": torch.zeros(3)}, tmp_path / "pickled")
    causes = {"cut": "damaged", "pickled": "not a safetensors", "none": "no such", "": "a folder"}
    for name, cause in causes.items():
        with pytest.raises(PhaselineError, match=f"{tmp_path / name}: .*{cause}"):
            load_thermometer(128, tmp_path / name)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda tensors, metadata: metadata.clear(), "did not write it as weights"),
        (lambda tensors, metadata: metadata.update(format="2"), "has format 2"),
        (lambda tensors, metadata: metadata.update({"phaseline.card": "{}"}), "recipe: "),
        (lambda tensors, metadata: tensors.pop("output.bias"), "differs at output.bias"),
        (lambda tensors, metadata: tensors["output.bias"].fill_(np.nan), "not finite"),
    ],
)
def test_spoilt_weights_are_refused(torch, tmp_path, spoil, cause):
    from safetensors import safe_open
    from safetensors.torch import load, save_file

    with safe_open(WEIGHTS, "pt") as file:
        tensors, metadata = load(WEIGHTS.read_bytes()), file.metadata()
    spoil(tensors, metadata)
    save_file(tensors, tmp_path / "spoilt", metadata or None)
    with pytest.raises(PhaselineError, match=f"spoilt: .*{cause}"):
        load_thermometer(128, tmp_path / "spoilt")
