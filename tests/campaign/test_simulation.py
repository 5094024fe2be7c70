import io

import pytest
from rich.console import Console

import phaseline
from phaseline import PhaselineError
from toy_model import Toy, write_study


def simulate(folder, **study):
    folder.mkdir(exist_ok=True)
    phaseline.simulate(write_study(folder, **study), folder, workers=2)
    return {run.name: run.samples["x"].tolist() for run in phaseline.load_scan(folder).runs}


def test_more_samples_and_more_points_extend_a_folder(tmp_path):
    larger = {"parameters": "g = { from = -1, to = 1, points = 3 }", "sampling": "samples = 80"}
    simulate(tmp_path / "a", parameters="g = [1, -1.0]")
    assert simulate(tmp_path / "a", **larger) == simulate(tmp_path / "b", **larger)


def test_a_smaller_study_loses_nothing(tmp_path):
    before = simulate(tmp_path)
    assert simulate(tmp_path, parameters="g = 1", sampling="samples = 5") == before


def test_other_parameters_get_runs_and_streams_of_their_own(tmp_path):
    before = simulate(tmp_path, parameters="g = 1")
    after = simulate(tmp_path, parameters="g = 1\nsize = 9")
    assert before.items() < after.items()
    assert len({tuple(samples) for samples in after.values()}) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"head": "seed = 2"}, "seed = 1, and the study asks for 2"),
        ({"sampling": "sweeps_per_sample = 3"}, "sweeps_per_sample = automatic"),
        ({"sampling": "thermalisation = 3"}, "thermalisation = automatic"),
    ],
)
def test_another_ensemble_is_refused(tmp_path, change, cause):
    before = simulate(tmp_path)
    with pytest.raises(PhaselineError, match=cause):
        simulate(tmp_path, **change)
    assert simulate(tmp_path) == before


def test_a_model_with_other_observables_does_not_continue_a_run(tmp_path, monkeypatch):
    simulate(tmp_path)
    monkeypatch.setattr(Toy, "observables", lambda self, point: ["y", "x", "sweep"])
    with pytest.raises(PhaselineError, match="no longer measures"):
        simulate(tmp_path)


def test_a_fresh_seed_is_recorded_and_reused(tmp_path):
    simulate(tmp_path / "a", head="", sampling="samples = 5")
    resumed = simulate(tmp_path / "a", head="")
    seed = phaseline.load_scan(tmp_path / "a").provenance["seed"]
    assert simulate(tmp_path / "b", head=f"seed = {seed}") == resumed
    assert simulate(tmp_path / "c", head="") != resumed


def test_a_scan_says_where_it_came_from_without_the_model(tmp_path, monkeypatch):
    simulate(tmp_path, parameters="g = 1\nmemory = [0, 1]")
    monkeypatch.delattr("toy_model.Toy")
    scan = phaseline.load_scan(tmp_path)
    assert scan.provenance["study"] == (tmp_path / "study.toml").read_text()
    assert scan.physics.order_parameters == {"order": "x"}
    thermalised = {run.parameters["memory"]: run.provenance["thermalised"] for run in scan.runs}
    assert thermalised == {0: True, 1: False}
    assert "1 of 2 runs were not in equilibrium" in scan.warnings[0]


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_the_time_left(tmp_path, terminal, monkeypatch):
    monkeypatch.setattr("phaseline.runs.runner._POLL_SECONDS", 0.01)
    monkeypatch.setattr("phaseline.runs.progress._FIRST_PAUSE_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    console = Console(file=io.StringIO(), force_terminal=terminal)
    study = write_study(tmp_path, "g = [0, 1]\npause = 1e-4")
    phaseline.simulate(study, tmp_path, workers=1, console=console)
    assert "left: 1 of 2 runs finished" in console.file.getvalue()
    assert ("\x1b" in console.file.getvalue()) == terminal


@pytest.mark.parametrize(
    "options", [{"workers": 0}, {"time_limit": "soon"}, {"time_limit": "0s"}, {"time_limit": -1}]
)
def test_impossible_options_are_refused_before_any_work(tmp_path, options):
    with pytest.raises(PhaselineError, match=r"workers|time limit"):
        phaseline.simulate(write_study(tmp_path), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
