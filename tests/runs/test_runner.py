"""Real processes and real signals: whatever happens, the samples are an undisturbed run's."""

import contextlib
import os
import resource
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

import phaseline
from faults import survive_kills
from phaseline.campaign.study import read_study
from phaseline.runs.store import Store
from processes import Processes, exported, output_of, wait_for_progress
from toy_model import write_study

COUNTED_MODEL = """
import pathlib, toy_model

def sample(self, count, spacing, sample=toy_model.ToyChain.sample):
    if self.frozen:  # not the chain on which a process warms up
        with pathlib.Path(__file__).with_suffix(".log").open("a") as log:
            log.write("." * count)
    return sample(self, count, spacing)

toy_model.ToyChain.sample = sample
Counted = toy_model.Toy
"""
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

    def rows(export):
        """Without each run's first, which says whether the folder is finished."""
        return {line for line in export.splitlines() if ",same," in line}

    while commands[0].poll() is None:
        assert rows(exported(tmp_path)) <= rows(undisturbed)
        time.sleep(0.05)
    for command in commands:
        assert "3 of 3 runs finished" in output_of(command)
    assert exported(tmp_path) == undisturbed


def test_commands_that_start_together_agree_on_a_seed_and_repeat_no_work(tmp_path):
    (tmp_path / "counted.py").write_text(COUNTED_MODEL)
    parameters = "g = { from = -1, to = 1, points = 6 }\npause = 3e-4\nmemory = 0\nshift = 0"
    sampling = "samples = 1500\nthermalisation = 30\nsweeps_per_sample = 1"
    study = write_study(tmp_path, parameters, sampling, head="")
    study.write_text(study.read_text().replace("toy_model:Toy", "counted:Counted"))
    with Processes() as processes:
        commands = [
            processes.command("simulate", study, "-o", tmp_path, "--workers", 2, *shard)
            for shard in ([], [], ["--shard", "1/2"], ["--shard", "2/2"])
        ]
        outputs = list(map(output_of, commands))
    assert [output.splitlines()[-1][:6] for output in outputs] == ["6 of 6"] * 2 + ["3 of 3"] * 2
    assert len(list(tmp_path.glob("runs/plan-*"))) == 1
    assert (tmp_path / "counted.log").stat().st_size == 6 * 1500


def test_of_many_who_register_a_study_at_once_all_get_one_plan(tmp_path):
    request, barrier = read_study(write_study(tmp_path, head="")), Barrier(8)

    def register(folder):
        barrier.wait()
        return Store(folder).register(request)

    with ThreadPoolExecutor(8) as threads:
        for attempt in map(str, range(5)):
            plans = list(threads.map(register, [tmp_path / attempt] * 8))
            assert plans == [Store(tmp_path / attempt).plan()] * 8


def test_status_and_analyze_work_while_runs_are_written(tmp_path):
    parameters = "g = { from = -1, to = 0.8, points = 7 }\npause = 1e-4\nmemory = 0\nshift = 0"
    sampling = "samples = 100000000\nthermalisation = 20\nsweeps_per_sample = 1"
    study = write_study(tmp_path, parameters, sampling, analysis="detectors = ['decision-tree']")
    with Processes() as processes:
        command = processes.command("simulate", study, "-o", tmp_path, "--workers", 1)
        wait_for_progress(tmp_path, command)
        samples = [0]
        while samples[-1] < 100:
            samples.append(min(run.record.samples for run in phaseline.read_status(tmp_path).runs))
        assert samples == sorted(samples)
        result = phaseline.analyze_folder(tmp_path, tmp_path)
        wait_for_progress(tmp_path, command)
    assert any("7 of 7 runs are unfinished" in warning for warning in result.warnings)


def test_kills_at_random_moments_lose_and_repeat_no_sample(tmp_path):
    tormented, undisturbed, _ = survive_kills(tmp_path, kills=5, seed=0)
    assert tormented == undisturbed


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
