import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

import phaseline
from phaseline import PhaselineError
from phaseline.detectors.cnn import CRITICAL_TEMPERATURE, load_thermometer
from phaseline.detectors.cnn.card import Recipe
from phaseline.detectors.cnn.images import ising_images, training_batches

torch = pytest.importorskip("torch")

from phaseline.detectors.cnn.devices import computing_on, find_device, layout_for  # noqa: E402
from phaseline.detectors.cnn.learner import Learner  # noqa: E402

CPU, RECIPE = torch.device("cpu"), Recipe(size=17, steps=10)
needs_gpu = pytest.mark.skipif(find_device("auto") == CPU, reason="there is no GPU")


def precisions():
    backends = torch.backends
    levels = [
        backends.cudnn.conv,
        backends.cuda.matmul,
        backends.mkldnn.conv,
        backends.mkldnn.matmul,
    ]
    return [level.fp32_precision for level in levels]


def test_only_a_device_that_exists_is_chosen(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    found = [str(find_device(name)) for name in ("auto", "cpu", "cuda:1")]
    assert found == ["cuda", "cpu", "cuda:1"]
    for name in ("cuda:2", "mps", "gpu", ""):
        with pytest.raises(PhaselineError, match=f"no device '{name}'.*cpu, cuda, cuda:0, cuda:1$"):
            find_device(name)


def test_a_missing_device_is_refused_before_any_work(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(
        "model = 'potts'\n[parameters]\nq = 2\nL = 128\nT = [1.0, 1.2]\n"
        "[sampling]\nsamples = 20\nconfigurations = 20\n"
        "[analysis]\ndetectors = ['cnn']\ncnn_device = 'cuda:99'\n"
    )
    with pytest.raises(PhaselineError, match="no device 'cuda:99'"):
        phaseline.run(study, tmp_path / "out")
    with pytest.raises(PhaselineError, match="no device 'cuda:99'"):
        phaseline.train_cnn(16, tmp_path / "out", device="cuda:99")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("kind", "contiguous"), [("mps", True), ("cuda", False)])
def test_batch_normalisation_sees_no_channels_last_in_the_layout_for_mps(kind, contiguous):
    learner, seen = Learner(RECIPE, CPU, layout_for(torch.device(kind))), []
    for layer in learner.network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.register_forward_pre_hook(lambda _, maps: seen.append(maps[0].is_contiguous()))
    learner.learn(0, *next(training_batches(RECIPE, 0)))
    assert len(seen) == 21 and all(seen) == contiguous


def test_learning_and_reading_are_in_full_float32():
    learner, seen = Learner(RECIPE, CPU), []
    learner.network.register_forward_pre_hook(lambda *_: seen.extend(precisions()))
    learner.network.output.weight.register_hook(lambda _: seen.extend(precisions()))
    images, temperatures = next(training_batches(RECIPE, 0))
    learner.learn(0, images, temperatures)
    learner.network.read(images)
    assert seen == ["ieee"] * 12


def test_pytorchs_settings_are_restored_with_their_inheritance():
    """In a new process, since nothing can return a setting to its default."""
    code = """
import torch
from phaseline.detectors.cnn.devices import computing_on

def settings():
    b = torch.backends
    found = [b.fp32_precision, b.cudnn.allow_tf32, b.cudnn.deterministic, b.cudnn.benchmark]
    for parent in ("ieee", "tf32", "none"):
        b.fp32_precision = parent
        found += [x.fp32_precision for x in (b.cudnn.conv, b.cuda.matmul, b.mkldnn.matmul)]
    return found

for precision in (None, "medium"):
    if precision:
        torch.set_float32_matmul_precision(precision)
        torch.backends.cudnn.benchmark = True
    before = settings()
    with computing_on(torch.device("cpu")):
        assert torch.backends.mkldnn.matmul.fp32_precision == "ieee"
    assert settings() == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_full_device_is_named():
    before = precisions()
    with (
        pytest.raises(PhaselineError, match="out of memory on cuda:1"),
        computing_on(torch.device("cuda:1")),
    ):
        raise torch.OutOfMemoryError
    assert precisions() == before


@needs_gpu
def test_a_gpu_reads_what_the_processor_reads():
    chain = ising_images(128, CRITICAL_TEMPERATURE, 10, np.random.SeedSequence(1))
    images = np.stack(list(islice(chain, 64)))
    cpu, gpu = (load_thermometer(128, device=name).read(images)[0] for name in ("cpu", "auto"))
    assert gpu == pytest.approx(cpu, abs=1e-5)


@needs_gpu
def test_a_gpu_has_the_processors_gradients():
    batch, gradients = next(training_batches(RECIPE, 0)), []
    for device in (CPU, find_device("auto")):
        learner = Learner(RECIPE, device)
        learner.bfloat16 = False
        learner.learn(0, *batch)
        gradients.append(torch.cat([x.grad.cpu().flatten() for x in learner.network.parameters()]))
    assert (gradients[1] - gradients[0]).norm() < 0.01 * gradients[0].norm()
