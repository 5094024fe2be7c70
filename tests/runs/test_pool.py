"""Workers are new processes: libraries with threads are safe in them, and scripts run once."""

import errno
import os
import signal
import subprocess

import numpy as np
import pytest

import phaseline
from phaseline.campaign.study import read_study
from phaseline.runs.piece import Outcome, Piece
from phaseline.runs.pool import ProcessPool
from phaseline.runs.store import Store
from processes import Processes, output_of
from toy_model import write_study

STUDY = """
model = "{model}"
seed = 1
[parameters]
g = [1, 2]
[sampling]
samples = 5
thermalisation = 0
sweeps_per_sample = 1
"""
THREADED_MODEL = """
import numba, numpy as np, phaseline, threadpoolctl

numba.set_num_threads(2)

class Point(phaseline.Parameters):
    g: float

@numba.njit(parallel=True)
def total(field):
    result = 0.0
    for site in numba.prange(len(field)):
        result += field[site]
    return result

class Counter(phaseline.SimpleModel):
    parameters = Point
    def physics(self, point): return phaseline.Physics(couplings=["g"])
    def initial(self, point, rng): return np.zeros(100)
    def sweep(self, point, field, rng):
        print("sweeping")
        field += point.g
    def measure(self, point, field):
        pools = [each["num_threads"] for each in threadpoolctl.threadpool_info()]
        return {"total": total(field), "threads": max(numba.get_num_threads(), *pools)}
"""
UNGUARDED = """
print("the script runs")
phaseline.simulate("study.toml", "out", workers=2)
"""
OFF_THE_PATH = """
import importlib.util, sys, phaseline
spec = importlib.util.spec_from_file_location("hidden", "threaded.py")
sys.modules["hidden"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["hidden"])
"""


@pytest.mark.parametrize(
    ("module", "arguments", "passes"),
    [
        ("threaded", ["script.py"], 1),
        ("__main__", ["script.py"], 1),
        ("script", ["script.py"], 2),  # The study itself imports it once more.
        ("__main__", ["-c", THREADED_MODEL + UNGUARDED], 1),  # without a file, as in a notebook
        ("hidden", ["-c", OFF_THE_PATH + UNGUARDED], 1),
    ],
    ids=["module", "script", "script by name", "notebook", "off the path"],
)
def test_a_parallel_loop_gives_its_sum_from_a_script_without_a_guard(
    tmp_path, module, arguments, passes
):
    (tmp_path / "study.toml").write_text(STUDY.format(model=f"{module}:Counter"))
    (tmp_path / "threaded.py").write_text(THREADED_MODEL)
    (tmp_path / "script.py").write_text(THREADED_MODEL + UNGUARDED)
    threads = {"OMP_NUM_THREADS": "2", "NUMBA_NUM_THREADS": "2"}
    with Processes() as processes:
        script = processes.python(*arguments, cwd=tmp_path, env=threads)
        assert output_of(script).count("the script runs") == passes
    runs = phaseline.load_scan(tmp_path / "out").runs
    assert len(runs) == 2
    for run in runs:
        assert np.array_equal(run.samples["total"], 100 * run.parameters["g"] * np.arange(1, 6))
        assert set(run.samples["threads"]) == {1}


TUNABLE_MODEL = """
import numpy as np, phaseline, constants

J = 1.0

class Point(phaseline.Parameters):
    g: float

class Tunable(phaseline.SimpleModel):
    parameters = Point
    h = 0.0
    def physics(self, point): return phaseline.Physics(couplings=["g"])
    def initial(self, point, rng): return np.zeros(1)
    def sweep(self, point, field, rng): pass
    def measure(self, point, field):
        return {"J": J, "h": self.h, "w": constants.TABLE["w"][1], "shared": constants.shared()}
"""
CONSTANTS = """
import threading, numpy as np
TABLE, LOCKS, LOOP = {"w": np.zeros(2)}, [threading.Lock()], []
LOOP.append(LOOP)
ONE = OTHER = np.ones(3)
def shared(): return float(ONE is OTHER)
"""


@pytest.mark.parametrize("module", ["tunable", "__main__"])
def test_workers_have_the_values_that_a_script_gave_the_models_modules(tmp_path, module):
    (tmp_path / "study.toml").write_text(STUDY.format(model=f"{module}:Tunable"))
    (tmp_path / "tunable.py").write_text(TUNABLE_MODEL)
    (tmp_path / "constants.py").write_text(CONSTANTS)
    changes = f"import {module} as m; m.J = 2.0; m.Tunable.h = 0.5; constants.TABLE['w'][1] = 3"
    with Processes() as processes:
        output_of(processes.python("-c", TUNABLE_MODEL + changes + UNGUARDED, cwd=tmp_path))
    for run in phaseline.load_scan(tmp_path / "out").runs:
        assert run.samples.to_numpy().tolist() == [[2.0, 0.5, 3.0, 1.0]] * 5


def test_a_module_that_simulates_on_import_is_stopped_at_its_first_worker(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY.format(model="eager:Toy"))
    (tmp_path / "eager.py").write_text("import phaseline\nfrom toy_model import Toy" + UNGUARDED)
    with Processes() as processes:
        command = processes.command("simulate", "study.toml", "-o", "out", cwd=tmp_path)
        assert "starts a simulation when it is imported" in output_of(command)


def test_a_script_s_model_that_cannot_be_sent_is_refused_before_any_work(tmp_path, monkeypatch):
    from toy_model import Toy

    with (tmp_path / "log").open("w") as log:
        local = type("Local", (Toy,), {"log": log})
        monkeypatch.setattr("__main__.Local", local, raising=False)
        (tmp_path / "study.toml").write_text(STUDY.format(model="__main__:Local"))
        with pytest.raises(phaseline.PhaselineError, match=r"cannot send .* in a module"):
            phaseline.simulate(tmp_path / "study.toml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_worker_survives_signals_as_it_starts_and_serves_on_after_a_stop(tmp_path):
    store = Store(tmp_path)
    plan = store.register(read_study(write_study(tmp_path, "g = 0", "samples = 100")))
    piece = Piece(store.group(plan.groups[0]), plan.model, plan.seed, plan.layouts, 1000)
    with ProcessPool(1, plan.model) as pool:
        (worker,) = pool._alive
        for number in (signal.SIGINT, signal.SIGTERM):
            worker.process.send_signal(number)
        pool.submit(piece, urgent=False)
        pool.stop()
        (stopped,) = pool.collect(90)
        assert isinstance(stopped, Outcome)
        pool.submit(piece, urgent=False)
        (finished,) = pool.collect(90)
        assert finished.checkpoint.runs[0].samples == 100
        assert pool._alive == [worker]


def test_a_worker_that_dies_as_it_starts_is_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr("phaseline.runs.pool._PROGRAM", "raise SystemExit(1)")
    with pytest.raises(phaseline.PhaselineError, match="was killed"):
        phaseline.simulate(write_study(tmp_path), tmp_path, workers=2)


def test_a_limit_on_processes_is_explained(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))

    monkeypatch.setattr(subprocess, "Popen", refuse)
    with pytest.raises(phaseline.PhaselineError, match="cannot start a worker"):
        phaseline.simulate(write_study(tmp_path), tmp_path, workers=1)
