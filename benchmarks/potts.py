"""The Potts samplers beside mcising, at Tc on one core.

python benchmarks/potts.py kernels     nanoseconds a spin, through both Python interfaces
python benchmarks/potts.py commands    the same for whole commands, start-up included
"""

import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mcising
import numpy as np
import typer

from phaseline.models import get_model

ALGORITHMS = ("swendsen-wang", "wolff", "metropolis")
LENGTHS = (32, 128, 512)
PROGRAMS = Path(sys.executable).parent
MODEL = get_model("potts")
app = typer.Typer(help=__doc__, add_completion=False)


def critical_temperature(q):
    return 1 / math.log(1 + math.sqrt(q))


PEERS_TC = 2 * critical_temperature(2)  # its H is -sum of s_i s_j


def fastest(work, repeats=3):
    """The least CPU time, in nanoseconds, for each spin that `work()` says it updated."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        spins = work()
        times.append((time.process_time() - began) / spins * 1e9)
    return min(times)


def our_kernel(algorithm, length, q):
    start = "both" if q == 2 else "ordered"
    point = MODEL.parameters(
        q=q, L=length, T=critical_temperature(q), algorithm=algorithm, start=start
    )
    chain = MODEL.start(point, np.random.SeedSequence(1), None)
    chain.advance(300)
    sweeps = 30_000_000 // length**2

    def work():
        flips = chain.flips
        chain.advance(sweeps)
        return chain.flips - flips if algorithm == "wolff" else sweeps * length**2

    chain.freeze()
    return fastest(work)


def peers_kernel(algorithm, length):
    simulation = mcising.IsingSimulation(length, 1.0, 0.0, 0.0, 0.0, 1, algorithm.replace("-", "_"))
    simulation.set_spins(np.ones((length, length), np.int8))
    simulation.sweep(100, temperature=PEERS_TC)
    sweeps = 15_000_000 // length**2
    return fastest(lambda: simulation.sweep(sweeps, temperature=PEERS_TC)[1])


@app.command()
def kernels():
    print("| algorithm | L | ns a spin | mcising | ratio | q = 3 / Ising | q = 10 / Ising |")
    for algorithm in ALGORITHMS:
        for length in LENGTHS:
            ising, three, ten = (our_kernel(algorithm, length, q) for q in (2, 3, 10))
            theirs = peers_kernel(algorithm, length)
            print(
                f"| {algorithm} | {length} | {ising:.2f} | {theirs:.1f} | {theirs / ising:.1f} "
                f"| {three / ising:.2f} | {ten / ising:.2f} |",
                flush=True,
            )


def wall_seconds(*command):
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - began


def peers_command(algorithm, length, sweeps, spacing, folder):
    if algorithm == "wolff":
        # Its command counts clusters from a random start, and so never reaches those of Tc.
        # It could be no faster than its kernel.
        return peers_kernel(algorithm, length) * sweeps * length**2 / 1e9
    options = f"-L {length} -T {PEERS_TC} --sweeps {sweeps} --interval {spacing} --no-store-configs"
    options += f" --algorithm {algorithm.replace('-', '_')}"
    return wall_seconds(PROGRAMS / "mcising", "run", *options.split(), "-o", Path(folder, "out.h5"))


@app.command()
def commands(updates: float = 1e9):
    """Each makes `updates` spin updates, or ten times as many for Metropolis."""
    our_kernel("wolff", 32, 2)  # compiles
    print("| algorithm | L | seconds | mcising | ratio |")
    for algorithm in ALGORITHMS:
        factor, spacing = (10, 50) if algorithm == "metropolis" else (1, 5)
        for length in LENGTHS:
            samples = round(factor * updates / length**2 / spacing)
            with tempfile.TemporaryDirectory() as folder:
                study = Path(folder, "study.toml")
                study.write_text(
                    f'model = "potts"\nseed = 1\n[parameters]\nq = 2\nL = {length}\n'
                    f'T = {critical_temperature(2)}\nalgorithm = "{algorithm}"\n[sampling]\n'
                    f"samples = {samples}\nsweeps_per_sample = {spacing}\nthermalisation = 100\n"
                )
                ours = wall_seconds(
                    PROGRAMS / "phaseline", "simulate", study, "-o", Path(folder, "out")
                )
                theirs = peers_command(algorithm, length, samples * spacing, spacing, folder)
            print(
                f"| {algorithm} | {length} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    app()
