"""Real commands, and a real Dask cluster on the loopback interface, for tests and benchmarks."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import phaseline

SHORT_PIECES = """
from phaseline.runs import pool, runner
runner.SHORTEST_PIECE_SECONDS, runner._WORK_PER_OVERHEAD = 0.03, 0
short_calls = "import phaseline.runs.walker as walker; walker.CALL_SECONDS = 0.01; serve()"
pool._PROGRAM = pool._PROGRAM.replace("serve()", short_calls)
from phaseline.cli import main
main()
"""
TESTS = Path(__file__).parent
SOURCE = Path(phaseline.__file__).parents[1]
_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Processes(contextlib.AbstractContextManager):
    """Whatever is started through it is killed at the end."""

    def __init__(self):
        self._started = []

    def __exit__(self, *_):
        for process in self._started:
            kill(process)

    def python(self, *arguments, path=(SOURCE, TESTS), env=None, **options):
        variables = {"PYTHONPATH": os.pathsep.join(map(str, path))} | (env or {})
        self._started.append(
            subprocess.Popen(
                [sys.executable, *map(str, arguments)],
                env=os.environ | variables,
                stderr=subprocess.STDOUT,
                text=True,
                start_new_session=True,
                **{"stdout": subprocess.PIPE} | options,
            )
        )
        return self._started[-1]

    def command(self, *arguments, program=SHORT_PIECES, **options):
        return self.python("-c", program, *arguments, **options)

    def scheduler(self, folder, **options):
        """The process and its address."""
        file = folder / "scheduler.json"
        process = self._dask(folder, "scheduler", "--port", 0, "--scheduler-file", file, **options)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        return process, json.loads(file.read_text())["address"]

    def worker(self, folder, address, threads=1, **options):
        arguments = ["--no-nanny", "--nthreads", threads, "--local-directory", folder]
        return self._dask(folder, "worker", address, *arguments, **options)

    def _dask(self, folder, *arguments, **options):
        with (folder / "dask.log").open("a") as log:
            return self.python(
                "-m", "dask", *arguments, *_LOOPBACK, cwd=folder, stdout=log, **options
            )


def kill(process):
    """With its workers."""
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def output_of(command):
    """Workers share the pipe, so this returns only when none of them is left."""
    output, _ = command.communicate(timeout=90)
    assert "Traceback" not in output, output
    return output


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def checkpoints(folder):
    return len(list(folder.glob("runs/*/checkpoint-*.npz")))


def wait_for_progress(folder, command, pieces=4):
    wanted = checkpoints(folder) + pieces
    wait_until(lambda: checkpoints(folder) >= wanted or command.poll() is not None)
    assert command.poll() is None, output_of(command)


def exported(folder):
    phaseline.export(folder, folder / "samples.csv")
    return (folder / "samples.csv").read_text()
