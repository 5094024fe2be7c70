import io
import shutil

import pytest
from rich.console import Console

from phaseline import PhaselineError
from phaseline.campaign import training
from phaseline.campaign.training import CHECKPOINT, train_cnn
from phaseline.detectors.cnn import load_thermometer
from phaseline.outputs import own_files

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")

SIZE, STEPS = 17, 100


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train_cnn(SIZE, tmp_path_factory.mktemp("cnn"), steps=STEPS, seed=3)


def test_a_short_training_learns_the_temperature(trained):
    validation = load_thermometer(SIZE, trained).card["validation"]
    guessing_the_middle = (1.70 - 0.57) / 12**0.5
    assert validation["rms_error"] < guessing_the_middle / 2


def test_a_stopped_training_ends_with_the_same_weights(trained, tmp_path, monkeypatch):
    log = io.StringIO()
    console = Console(file=log, width=200)
    unfinished = train_cnn(SIZE, tmp_path, steps=STEPS, seed=3, time_limit=1e-9, console=console)
    assert "unfinished" in unfinished.name and "Time is up at step 1 of 100" in log.getvalue()
    assert load_thermometer(SIZE, unfinished).card["training"]["steps"] == 1

    def die_at_step_seven(recipe, first, batches=training.training_batches):
        yield from (
            batch for _, batch in zip(range(first, 7), batches(recipe, first), strict=False)
        )
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "_CHECKPOINT_SECONDS", 0)
        patch.setattr(training, "training_batches", die_at_step_seven)
        train_cnn(SIZE, tmp_path)
    resumed = train_cnn(SIZE, tmp_path, console=console)
    assert "from step 7 of 100" in log.getvalue() and "left: step 50 of 100" in log.getvalue()
    assert not unfinished.exists()
    expected, found = safetensors.load_file(trained), safetensors.load_file(resumed)
    assert all(torch.equal(expected[name], found[name]) for name in expected)


def test_a_finished_training_is_left_as_it_is(trained):
    before = trained.stat()
    assert train_cnn(SIZE, trained.parent) == trained
    assert trained.stat().st_ino == before.st_ino


def test_a_training_killed_during_validation_gets_its_weights(trained, tmp_path):
    shutil.copy(trained.with_name(CHECKPOINT), tmp_path)
    weights = train_cnn(SIZE, tmp_path)
    assert load_thermometer(SIZE, weights).card == load_thermometer(SIZE, trained).card


@pytest.mark.parametrize(("name", "value"), [("size", 16), ("steps", 5), ("seed", 0)])
def test_another_recipe_never_continues_a_training(trained, name, value):
    with pytest.raises(PhaselineError, match=rf"holds a training with {name} \d+, not {value}"):
        train_cnn(**{"size": SIZE, "folder": trained.parent, name: value})


def test_weights_without_their_checkpoint_are_not_replaced(trained, tmp_path):
    shutil.copy(trained, tmp_path)
    with pytest.raises(PhaselineError, match="is there already"):
        train_cnn(SIZE, tmp_path)


@pytest.mark.parametrize("resumed", [False, True])
@pytest.mark.parametrize("name", ["ising-17", "ising-17-unfinished", "checkpoint"])
def test_a_users_own_tensors_are_not_replaced(trained, tmp_path, name, resumed):
    if resumed:
        shutil.copy(trained.with_name(CHECKPOINT), tmp_path)
    safetensors.save_file({"mine": torch.ones(3)}, tmp_path / f"{name}.safetensors")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(PhaselineError, match=rf"{name}\.safetensors: .*not writ"):
        train_cnn(SIZE, tmp_path, steps=STEPS)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_trainings_files_are_known_as_ours(trained):
    assert own_files(trained.parent) == {trained, trained.with_name(CHECKPOINT)}


def test_a_damaged_checkpoint_is_named(trained, tmp_path):
    (tmp_path / CHECKPOINT).write_bytes(trained.with_name(CHECKPOINT).read_bytes()[:5000])
    with pytest.raises(PhaselineError, match=f"{CHECKPOINT}: it is damaged"):
        train_cnn(SIZE, tmp_path)


@pytest.mark.parametrize(
    ("name", "value"), [("size", 4), ("size", 10**6), ("steps", 0), ("seed", -1), ("seed", 2**64)]
)
def test_impossible_choices_are_refused_before_anything_is_written(tmp_path, name, value):
    with pytest.raises(PhaselineError, match=f"{name} should be .*, not {value}"):
        train_cnn(**{"size": SIZE, "folder": tmp_path / "new", name: value})
    assert not (tmp_path / "new").exists()
