"""Many machines: the throughput of two workers, `status` on many runs, and kills."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from distributed import Client

import phaseline

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from faults import survive_kills
from processes import Processes

RUNS = 8


def potts_study(folder: Path, side: int, runs: int, samples: int, spacing: int) -> Path:
    path = folder / "study.toml"
    path.write_text(
        f'model = "potts"\nseed = 1\n[parameters]\nq = 3\nL = {side}\n'
        f"T = {{ from = 0.99, to = 1.0, points = {runs} }}\n"
        f"[sampling]\nsamples = {samples}\nthermalisation = 10\nsweeps_per_sample = {spacing}\n"
    )
    return path


def throughput(folder: Path, seconds: float) -> None:
    def measure(samples: int, **where: object) -> tuple[float, float]:
        study = potts_study(folder, 128, RUNS, samples, spacing=10)
        began = time.monotonic()
        status = phaseline.simulate(study, tempfile.mkdtemp(dir=folder), **where)
        return time.monotonic() - began, status.cpu_seconds

    def show(executor: str, times: list[tuple[float, float]]) -> None:
        for workers, (wall, cpu) in enumerate(times, start=1):
            print(f"{executor}, {workers} workers: {wall:.2f} s, for {cpu:.2f} s of sampling")
        print(f"{executor}: two workers give {times[0][0] / times[1][0]:.2f} times the throughput")

    measure(1, workers=1)  # Compiles the kernels.
    samples = round(20 * seconds / measure(20, workers=1)[1])
    print(f"{RUNS} runs of {samples} samples; load average {os.getloadavg()[0]:.1f}")
    show("pool", [measure(samples, workers=workers) for workers in (1, 2)])
    with Processes() as processes:
        _, address = processes.scheduler(folder)
        times = []
        with Client(address) as client:
            for workers in (1, 2):
                processes.worker(folder, address)
                client.wait_for_workers(workers)
                measure(1, client=client)  # Has the new worker load the kernels.
                times.append(measure(samples, client=client))
    show("Dask", times)


def status(folder: Path, runs: int = 1000) -> None:
    # Each round leaves a checkpoint and a segment in every run, as a piece does.
    for samples in (10, 20, 30):
        phaseline.simulate(potts_study(folder, 8, runs, samples, spacing=1), folder)
    command, times = [sys.executable, "-m", "phaseline", "status", folder], []
    for _ in range(3):
        began = time.monotonic()
        shown = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        times.append(time.monotonic() - began)
    print(f"status: {min(times):.2f} to {max(times):.2f} s for {shown.splitlines()[-1]}")


def faults(folder: Path, kills: int, seed: int) -> None:
    tormented, undisturbed, victims = survive_kills(folder, kills, seed)
    print(f"{kills} kills: " + ", ".join(f"{name} {count}" for name, count in victims.items()))
    rows = len(undisturbed.splitlines()) - 1
    if tormented != undisturbed:
        sys.exit(f"the export differs from the {rows} samples of an undisturbed run")
    print(f"the export equals that of an undisturbed run: {rows} samples")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["throughput", "status", "faults"])
    parser.add_argument("--seconds", type=float, default=12, help="of work, for throughput")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.part == "throughput":
            throughput(Path(name), options.seconds)
        elif options.part == "status":
            status(Path(name))
        else:
            faults(Path(name), options.kills, options.seed)


if __name__ == "__main__":
    main()
