"""The CDT sampler beside the textbook chain in C++, each on one core.

python benchmarks/cdt.py samples PATH/cdt_ref.cpp    independent samples per CPU second
python benchmarks/cdt.py moves PATH/cdt_ref.cpp      accepted moves per CPU second
python benchmarks/cdt.py memory                      the command's peak at N41 = 600k
"""

import io
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from phaseline.models import get_model
from phaseline.stats.autocorrelation import error_of_mean, integrated_time

SLICES = 4
PHASES = {"A": (5.0, 0.6), "B": (2.2, -0.4), "C_b": (2.2, 0.1), "C": (2.2, 0.6)}
MODEL = get_model("cdt")
app = typer.Typer(help=__doc__, add_completion=False)


def frozen_chain(sweeps, **parameters):
    point = MODEL.parameters(slices=SLICES, **parameters)
    chain = MODEL.start(point, np.random.SeedSequence(1), sweeps)
    chain.advance(sweeps)
    chain.freeze()
    return chain


def time_chain(chain, seconds, spacing):
    """Samples, the CPU time they took with their measurement, and accepted moves a second."""
    chain.sample(1, 0)  # compiles
    rows, moves, began = [], chain.accepted.sum(), time.process_time()
    while (spent := time.process_time() - began) < seconds:
        rows.append(chain.sample(1, spacing))
    samples = pd.DataFrame(np.vstack(rows), columns=MODEL.observables(chain.point))
    return samples, spent, (chain.accepted.sum() - moves) / spent


def time_reference(source, chain, thermalisation, sweeps, *kappa4):
    """The same for the reference at the chain's point. Its clock leaves out measuring."""
    point = chain.point
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "cdt_ref")
        flags = ["-O3", "-march=native", "-std=c++17"]
        subprocess.run(["g++", *flags, source, "-o", program], check=True)
        arguments = [point.topology, SLICES, point.volume, point.kappa0, point.delta]
        arguments += [2 / point.volume, thermalisation, sweeps, 1, *kappa4]
        run = subprocess.run(
            [program, *map(str, arguments)], check=True, capture_output=True, text=True
        )
    attempts, moves = map(float, re.search(r"(\S+) attempts/s (\S+) acc", run.stderr).groups())
    samples = pd.read_csv(io.StringIO(run.stdout), sep=" ")
    return samples, sweeps * 10 * point.volume / attempts, moves


@app.command()
def samples(reference: Path, seconds: float = 60, reference_sweeps: int = 220_000):
    print("| topology | kappa0 | | mean | reference's | per second | reference's | ratio |")
    for topology in ("torus", "sphere"):
        for kappa0 in (2.2, 4.0):
            chain = frozen_chain(30_000, topology=topology, volume=4000, kappa0=kappa0, delta=0.6)
            ours = time_chain(chain, seconds, spacing=5)
            theirs = time_reference(
                reference, chain, reference_sweeps // 8, reference_sweeps, chain.tuning.kappa4
            )
            for name, formula in {"N32": "N4 - N41", "N0": "N0"}.items():
                means, rates = [], []
                for table, spent, _ in (ours, theirs):
                    series = table.eval(formula)
                    means.append(f"{series.mean():.1f} ± {error_of_mean(series):.1f}")
                    rates.append(len(series) / (2 * integrated_time(series)) / spent)
                print(
                    f"| {topology} | {kappa0} | {name} | {means[0]} | {means[1]} "
                    f"| {rates[0]:.3g} | {rates[1]:.3g} | {rates[0] / rates[1]:.0f} |",
                    flush=True,
                )


@app.command()
def moves(reference: Path):
    print("| N41 | phase | N32/N41 | MO/N41 | million per second | reference's | ratio |")
    for volume, sweeps, reference_sweeps in [
        (8000, 3000, 1000),
        (100_000, 500, 100),
        (600_000, 150, 40),
    ]:
        for phase, (kappa0, delta) in PHASES.items():
            chain = frozen_chain(sweeps, volume=volume, kappa0=kappa0, delta=delta)
            both = (
                time_chain(chain, seconds=3, spacing=5),
                time_reference(reference, chain, reference_sweeps, reference_sweeps // 10),
            )
            shapes = [
                ", ".join(f"{table.eval(formula).mean():.2f}" for table, _, _ in both)
                for formula in ("N4 / N41 - 1", "MO / N41")
            ]
            ours, theirs = (rate / 1e6 for _, _, rate in both)
            print(
                f"| {volume} | {phase} | {shapes[0]} | {shapes[1]} "
                f"| {ours:.2f} | {theirs:.3f} | {ours / theirs:.0f} |",
                flush=True,
            )


@app.command()
def memory(volume: int = 600_000):
    """Phase C has the most simplices. The run is stopped and resumed, and draws new keys."""
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.toml")
        study.write_text(
            f'model = "cdt"\nseed = 1\n[parameters]\nvolume = {volume}\nkappa0 = 2.2\ndelta = 0.6\n'
            "[sampling]\nthermalisation = 200\nsweeps_per_sample = 10\nsamples = 85\n"
        )
        command = [sys.executable, "-m", "phaseline", "simulate", study, "-o", Path(folder, "out")]
        for limit in (["--time-limit", "60s"], []):
            subprocess.run([*command, *limit], check=True, capture_output=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"N41 = {volume}: the largest process peaked at {peak / 1024:.0f} MiB")


if __name__ == "__main__":
    app()
