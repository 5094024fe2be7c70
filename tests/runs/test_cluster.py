"""A real Dask scheduler and workers: whatever befalls them, the samples are a local run's."""

import os
import pickle
import shutil
import signal
import socket
import sys
from pathlib import Path
from types import SimpleNamespace

import dask
import psutil
import pytest
from distributed import Client
from distributed.versions import get_versions

import phaseline
from phaseline import PhaselineError
from processes import (
    SOURCE,
    TESTS,
    Processes,
    checkpoints,
    exported,
    kill,
    output_of,
    wait_for_progress,
    wait_until,
)
from toy_model import write_study

IMPATIENT = {
    "DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL": "2s",
    "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0",
}
ENDLESS = "samples = 100000000\nthermalisation = 1\nsweeps_per_sample = 1"
LONG_PIECES = """
from phaseline.runs import runner
runner.SHORTEST_PIECE_SECONDS = 1000
from phaseline.cli import main
main()
"""


@pytest.fixture
def processes():
    with Processes() as processes:
        yield processes


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its scheduler and its worker know nothing of the toy model."""
    folder = tmp_path_factory.mktemp("cluster")
    with Processes() as processes:
        _, address = processes.scheduler(folder, path=[])
        processes.worker(folder, address, threads=2, path=[SOURCE])
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(1)
            yield SimpleNamespace(address=address, client=client)


def executing(client):
    return sum(client.run(lambda dask_worker: len(dask_worker.active_keys)).values())


def test_a_client_serves_round_after_round_with_the_samples_of_a_local_run(
    cluster, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for samples in (20, 60):
        study = write_study(Path(), "g = { from = -1, to = 1, points = 25 }", f"{samples = }")
        assert not phaseline.simulate(study, "remote", client=cluster.client).unfinished
    phaseline.simulate(study, "local", workers=1)
    assert exported(Path("remote")) == exported(Path("local"))
    assert not list(Path("remote/runs/claims").iterdir())
    wait_until(lambda: not cluster.client.futures)


def test_a_module_beside_the_study_is_found_and_an_edit_to_it_is_noticed(
    cluster, processes, tmp_path
):
    module = Path(shutil.copy(TESTS / "toy_model.py", tmp_path / "beside.py"))
    study = write_study(tmp_path)
    study.write_text(study.read_text().replace("toy_model", "beside"))

    def simulate(folder):
        arguments = ["simulate", study, "-o", tmp_path / folder, "--scheduler", cluster.address]
        return output_of(processes.command(*arguments))

    assert "2 of 2 runs finished" in simulate("first")
    module.write_text(module.read_text().replace("mean = 3 *", "mean = 40 *"))
    assert "has another version of the model 'beside:Toy'" in simulate("second")
    assert not checkpoints(tmp_path / "second")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_the_command_has_the_workers_save(cluster, processes, tmp_path, number):
    study = write_study(tmp_path, "g = [0, 1, 2]\npause = 1e-3", ENDLESS)
    arguments = ["simulate", study, "-o", tmp_path, "--scheduler", cluster.address]
    command = processes.command(*arguments, program=LONG_PIECES)
    wait_until(lambda: executing(cluster.client) == 2)
    assert not [each for each in psutil.Process(command.pid).net_connections() if not each.raddr]
    command.send_signal(number)
    output = output_of(command)
    if number == signal.SIGKILL:
        wait_until(lambda: not executing(cluster.client))
    else:
        assert "carries on" in output
        assert command.returncode == 128 + number
    assert checkpoints(tmp_path) == 2


def test_a_time_limit_is_shared_among_all_runs(cluster, tmp_path):
    study = write_study(tmp_path, "g = [0, 1, 2, 3]\npause = 1e-3", ENDLESS)
    status = phaseline.simulate(study, tmp_path, scheduler=cluster.address, time_limit=3)
    assert all(run.record.sweeps for run in status.runs)
    assert status == phaseline.read_status(tmp_path)


@pytest.mark.parametrize(
    ("target", "value", "message"),
    [
        ("phaseline.__version__", "99", "has phaseline .*, and this command has 99"),
        ("phaseline.runs.cluster.Cluster._command", "absent", "does not see .*out/runs"),
        ("toy_model.Elsewhere", "local", "cannot load the model 'toy_model:Elsewhere'"),
    ],
)
def test_an_unfit_worker_is_explained(cluster, tmp_path, monkeypatch, target, value, message):
    study = write_study(tmp_path)
    if value == "absent":
        value = property(lambda self: tmp_path / "absent", lambda self, path: None)
    elif value == "local":
        value = sys.modules["toy_model"].Toy
        study.write_text(study.read_text().replace(":Toy", ":Elsewhere"))
    monkeypatch.setattr(target, value, raising=False)
    with pytest.raises(PhaselineError, match=f"the worker on .* {message}"):
        phaseline.simulate(study, tmp_path / "out", client=cluster.client)
    assert not checkpoints(tmp_path / "out")


def test_run_takes_a_scheduler(cluster, processes, tmp_path):
    scan = "g = { from = -1, to = 0.8, points = 7 }\nmemory = 0\nshift = 0"
    study = write_study(tmp_path, scan, analysis="detectors = ['decision-tree']")
    before = len(cluster.client.get_task_stream())
    command = processes.command("run", study, "-o", tmp_path, "--scheduler", cluster.address)
    assert "report.html" in output_of(command)
    assert len(cluster.client.get_task_stream()) >= before + 7


def test_a_bug_in_a_model_keeps_its_traceback(cluster, tmp_path):
    study = write_study(tmp_path, "g = 1\nlabel = 'buggy'")
    with pytest.raises(RuntimeError, match=r"(?s)in freeze.*ZeroDivisionError"):
        phaseline.simulate(study, tmp_path, client=cluster.client)


def test_workers_come_die_and_rise_from_the_dead(processes, tmp_path):
    study = write_study(tmp_path, "g = [-1, 0, 1]\npause = 1e-3", "samples = 600")
    scheduler, address = processes.scheduler(tmp_path, env=IMPATIENT)
    out = tmp_path / "out"
    arguments = ["simulate", study, "-o", out, "--scheduler", address]
    assert "time limit" in output_of(processes.command(*arguments, "--time-limit", "0.1s"))

    command = processes.command(*arguments)
    with Client(address, set_as_default=False) as client:
        wait_until(lambda: client.sync(client.scheduler.adaptive_target) > 0)
        killed = processes.worker(tmp_path, address)
        wait_for_progress(out, command)
        kill(killed)

        frozen = processes.worker(tmp_path, address)
        wait_for_progress(out, command)
        os.kill(frozen.pid, signal.SIGSTOP)
        wait_until(lambda: not client.nthreads())
    processes.worker(tmp_path, address, threads=3)
    wait_for_progress(out, command, pieces=9)
    os.kill(frozen.pid, signal.SIGCONT)
    assert "3 of 3 runs finished" in output_of(command)
    frozen.wait(timeout=90)
    phaseline.simulate(study, tmp_path / "local", workers=3)
    assert exported(out) == exported(tmp_path / "local")

    write_study(tmp_path, "g = [-1, 0, 1]\npause = 1e-3", "samples = 60000")
    command = processes.command(*arguments)
    wait_for_progress(out, command)
    kill(scheduler)
    assert f"error: lost the Dask scheduler at {address}" in output_of(command)


def test_a_scheduler_that_cannot_be_used_is_refused_before_any_work(cluster, tmp_path):
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        for options, message in [
            ({"scheduler": f"tcp://127.0.0.1:{port}"}, "cannot reach a Dask scheduler at tcp"),
            ({"scheduler": f"typo://127.0.0.1:{port}"}, "cannot reach"),
            ({"scheduler": ""}, "is not an address"),
            ({"client": cluster.address}, "must be an open, synchronous"),
            ({"client": cluster.client, "scheduler": cluster.address}, "not both"),
        ]:
            with pytest.raises(PhaselineError, match=message):
                phaseline.simulate(write_study(tmp_path), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_missing_extra_is_named(cluster, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "phaseline.runs.cluster", raising=False)
    with pytest.raises(PhaselineError, match=r"pip install distributed"):
        phaseline.simulate(write_study(tmp_path), tmp_path, scheduler=cluster.address)


def test_a_cluster_on_another_python_is_refused_before_any_work(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("phaseline.runs.cluster.get_versions", on_another_python)
    for options in ({"client": cluster.client}, {"scheduler": cluster.address}):
        with pytest.raises(PhaselineError, match=r"scheduler at .* this command has Python 3\.2;"):
            phaseline.simulate(write_study(tmp_path), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_worker_that_joins_late_on_another_python_is_named(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("phaseline.runs.cluster.get_versions", on_another_python)
    monkeypatch.setattr("phaseline.runs.cluster._require_our_versions", lambda client: None)
    with pytest.raises(PhaselineError, match=r"the worker on .* this command has Python 3\.2;"):
        phaseline.simulate(write_study(tmp_path), tmp_path, client=cluster.client)
    assert not checkpoints(tmp_path)


def test_a_task_holds_no_bytecode():
    """Bytecode crashes a worker on another Python before it can answer. Plain pickle has none."""
    from phaseline.runs.cluster import _portable_task

    assert pickle.loads(pickle.dumps(_portable_task("def task(x): return x + 1", 1)))() == 2


def on_another_python():
    versions = get_versions()
    return versions | {"packages": versions["packages"] | {"python": "3.2.0.final.0"}}
