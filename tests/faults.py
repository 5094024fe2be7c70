"""SIGKILLs at random moments, dealt to commands, pool workers and Dask workers."""

import random
import time
from collections import Counter

import psutil

import phaseline
from processes import Processes, exported, kill, output_of, wait_for_progress
from toy_model import write_study

VICTIMS = ("starting command", "command", "pool worker", "Dask command", "Dask worker")
RUNS = 6


def survive_kills(folder, kills, seed):
    """The exports of a tormented and of an undisturbed study, and the kills of each victim."""
    chance, out = random.Random(seed), folder / "tormented"
    victims = [VICTIMS[number % len(VICTIMS)] for number in range(kills)]
    chance.shuffle(victims)
    # Endless at first, so that every kill finds work under way.
    arguments = ["simulate", _study(folder, 10**9), "-o", out]
    with Processes() as processes:
        _, address = processes.scheduler(folder)
        worker = processes.worker(folder, address, threads=2)
        for victim in victims:
            where = ["--scheduler", address] if "Dask" in victim else ["--workers", 2]
            command = processes.command(*arguments, *where)
            if victim == "starting command":
                time.sleep(chance.uniform(0, 0.6))
            else:
                wait_for_progress(out, command, pieces=3)
            time.sleep(chance.uniform(0, 0.1))
            if victim == "pool worker":
                chance.choice(psutil.Process(command.pid).children()).kill()
                assert "was killed" in output_of(command)
            elif victim == "Dask worker":
                kill(worker)
                worker = processes.worker(folder, address, threads=2)
                wait_for_progress(out, command, pieces=3)
                command.terminate()
                assert "Interrupted" in output_of(command)
            else:
                assert command.poll() is None, output_of(command)
                command.kill()
                output_of(command)
    study = _study(folder, max(run.record.samples for run in phaseline.read_status(out).runs) + 50)
    for each in (out, folder / "undisturbed"):
        phaseline.simulate(study, each, workers=RUNS)
    return exported(out), exported(folder / "undisturbed"), Counter(victims)


def _study(folder, samples):
    parameters = f"g = {{ from = -1, to = 1, points = {RUNS} }}\npause = 3e-4"
    return write_study(folder, parameters, f"{samples = }")
