import pandas as pd
import pytest

import phaseline
from phaseline import Options, PhaselineError, Physics, Run, Scan
from phaseline.analysis.prepare import axes
from toy_model import Toy, write_study

ONE = Options(detectors=["logistic-regression"])


def simulated(folder, *grids):
    for grid in grids:
        phaseline.simulate(write_study(folder, f"g = [-1, 0, 1]\n{grid}"), folder, workers=1)
    return phaseline.load_scan(folder)


@pytest.mark.parametrize("order", [1, -1])
def test_a_parameter_that_some_runs_leave_tuned_splits_the_scan(tmp_path, order):
    scan = simulated(tmp_path, "shift = 0.5", "")
    scan = Scan(sorted(scan.runs, key=lambda run: order * len(run.parameters)), scan.physics)
    assert list(phaseline.analyze(scan, ONE).parts) == ["shift = 0.5", "shift = tuned"]


def test_runs_that_differ_in_their_start_are_replicas(tmp_path):
    scan = simulated(tmp_path, "start = [-5, 5]")
    assert axes.splitting_parameters(scan, "g") == []
    for replicas in axes.group_by(scan.runs, ["g"]).values():
        assert [run.replica for run in replicas] == [0, 1]
        assert {run.start for run in replicas} == {"-5.0", "5.0"}


def test_each_part_has_the_physics_of_its_own_runs(tmp_path, monkeypatch):
    def physics(self, point):
        return Physics(couplings=["g"], features=[point.label], histories=["x"])

    monkeypatch.setattr(Toy, "physics", physics)
    grid, analysis = "g = [-1, 0, 1]\nlabel = ['x', 'y']", "detectors = ['logistic-regression']"
    study = write_study(tmp_path, grid, analysis=analysis)
    monkeypatch.setattr("phaseline.report.write_report", lambda result, folder: None)
    result, _ = phaseline.run(study, tmp_path, workers=1)
    features = {label: list(part.sizes[0].features) for label, part in result.parts.items()}
    assert features == {"label = x": ["x"], "label = y": ["y"]}


def test_physics_cannot_change_along_the_coupling():
    runs = [Run(f"{d}", {"d": d}, pd.DataFrame(), physics=Physics(dimension=d)) for d in (2, 3)]
    with pytest.raises(PhaselineError, match="not one scan along d"):
        axes.splitting_parameters(Scan(runs), "d")
