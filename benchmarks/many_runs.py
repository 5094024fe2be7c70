"""Scans of very many runs of 200 samples, as whole commands with all detectors and the report."""

import numpy as np
import pandas as pd
from timing import PHASELINE, command, expect, header, row, run, scratch

SCANS = {"10,000 runs": (20, 500), "5,000 couplings": (5000, 1)}
SAMPLES, SECONDS, GIBIBYTES = 200, 60, 2


def oscillators(couplings, replicas):
    """Their energies overlap from point to point, so that all are reweighted."""
    rng = np.random.default_rng(0)
    temperatures = np.repeat(np.linspace(1, 2, couplings), replicas * SAMPLES)
    energies = rng.gamma(200, temperatures)
    numbers = np.arange(len(energies)) // SAMPLES % replicas
    widths = np.sqrt(energies) + rng.normal(size=len(energies))
    return pd.DataFrame({"T": temperatures, "replica": numbers, "E": energies, "x": widths})


def main(quick: bool = False):
    header("scan", "a quarter of it", "command", "its peak, GiB")
    for name, (couplings, replicas) in SCANS.items():
        quarter = (couplings, replicas // 4) if replicas > 1 else (couplings // 4, 1)
        costs = []
        for shape in [quarter, (couplings, replicas)][: 1 if quick else None]:
            with scratch() as folder:
                oscillators(*shape).to_parquet(file := folder / "scan.parquet")
                costs.append(command(*PHASELINE, "analyze", file, "-o", folder, "--action", "E/T"))
        row(name, costs[0].cpu, *((None, None) if quick else (costs[1].cpu, costs[1].gibibytes)))
        expect(costs[-1].cpu < SECONDS, f"{name}: under {SECONDS} s")
        expect(costs[-1].gibibytes < GIBIBYTES, f"{name}: under {GIBIBYTES} GiB")


if __name__ == "__main__":
    run(main)
