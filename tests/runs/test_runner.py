"""Real processes and real signals: whatever happens, the samples are an undisturbed run's."""

import contextlib
import os
import resource
import signal
import sys
import time
from pathlib import Path

import pytest

import phaseline
from processes import Processes, exported, output_of, wait_for_progress
from toy_model import write_study

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(
        tmp_path_factory.mktemp("study"), "g = [-1, 0, 1]\npause = 4e-4", "samples=600"
    )


@pytest.fixture(scope="module")
def undisturbed(study):
    phaseline.simulate(study, study.parent, workers=3)
    return exported(study.parent)


@pytest.fixture
def start(study, tmp_path):
    with Processes() as processes:

        def start(*arguments, workers=2, **options):
            arguments = ["simulate", study, "-o", tmp_path, "--workers", workers, *arguments]
            return processes.command(*arguments, **options)

        yield start


def finish(study, folder):
    assert phaseline.read_status(folder).unfinished
    phaseline.simulate(study, folder, workers=3)
    return exported(folder)


def test_the_number_of_workers_changes_nothing(start, tmp_path, undisturbed):
    assert "3 of 3 runs finished" in output_of(start(workers=1))
    assert exported(tmp_path) == undisturbed


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_stops_the_command_cleanly(start, study, tmp_path, undisturbed, number, send):
    command = start()
    wait_for_progress(tmp_path, command)
    send(command.pid, number)
    assert "carries on" in output_of(command)
    assert command.returncode == 128 + number
    assert finish(study, tmp_path) == undisturbed


def test_repeated_kills_lose_nothing_and_leave_no_worker(start, study, tmp_path, undisturbed):
    for send in (os.kill, os.killpg, os.kill):
        command = start()
        wait_for_progress(tmp_path, command)
        send(command.pid, signal.SIGKILL)
        output_of(command)
    assert finish(study, tmp_path) == undisturbed


@needs_proc
def test_a_killed_worker_is_reported(start, study, tmp_path, undisturbed):
    command = start()
    wait_for_progress(tmp_path, command)
    processes = [int(path.name) for path in Path("/proc").glob("[0-9]*")]
    workers = [pid for pid in processes if pid != command.pid and session_of(pid) == command.pid]
    os.kill(workers[0], signal.SIGKILL)
    assert "was killed" in output_of(command)
    assert command.returncode == 1
    assert finish(study, tmp_path) == undisturbed


def session_of(pid):
    with contextlib.suppress(OSError):
        return os.getsid(pid)


def test_a_disk_that_fills_up_is_reported(start, study, tmp_path, undisturbed):
    command = start()
    wait_for_progress(tmp_path, command)
    command.terminate()
    output_of(command)
    command = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)))
    assert "cannot write to" in output_of(command)
    assert command.returncode == 1
    assert not list(tmp_path.rglob("*.tmp"))
    assert finish(study, tmp_path) == undisturbed


def test_two_commands_and_a_reader_share_a_folder(start, tmp_path, undisturbed):
    commands = [start(workers=3), start(workers=2)]
    wait_for_progress(tmp_path, commands[0])
    rows = set(undisturbed.splitlines()[1:])
    while commands[0].poll() is None:
        assert set(exported(tmp_path).splitlines()[1:]) <= rows
        time.sleep(0.05)
    for command in commands:
        assert "3 of 3 runs finished" in output_of(command)
    assert exported(tmp_path) == undisturbed


def test_a_time_limit_is_shared_among_all_runs(tmp_path):
    parameters = "g = { from = -1, to = 1, points = 4 }\npause = 1e-4"
    sampling = "samples = 1000000\nthermalisation = 20\nsweeps_per_sample = 1"
    study = write_study(tmp_path, parameters, sampling)
    status = phaseline.simulate(study, tmp_path, workers=2, time_limit="2s")
    assert [run.state for run in status.runs] == ["sampling"] * 4
    assert "4 of 4 runs are unfinished" in phaseline.load_scan(tmp_path).warnings[0]
    assert "of CPU time left" in str(phaseline.read_status(tmp_path))


def test_a_bug_in_a_model_keeps_its_traceback(tmp_path):
    study = write_study(tmp_path, "g = 1\nlabel = 'buggy'")
    with pytest.raises(RuntimeError, match=r"(?s)in freeze.*ZeroDivisionError"):
        phaseline.simulate(study, tmp_path, workers=1)
