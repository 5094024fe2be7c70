"""The default analysis and its report on a synthetic scan: time and peak memory.

python benchmarks/analysis.py [--samples N --couplings K --sizes S --slices T]

The features are laid out as CDT's: 6 totals, and 6 on each slice of a ring. With no slices there
are two plain features.
"""

import resource
import tempfile
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import typer
from scipy.signal import lfilter

from phaseline.analysis import analyze
from phaseline.report import write_report
from phaseline.scan import Physics, Run, Scan

KINDS = "abcdef"


def observables(rng, coupling, size, samples, slices):
    """A smooth transition at 0.43. The high phase has a blob on one slice, drawn for each run."""

    def noise(*shape):
        return lfilter([0.8], [1, -0.6], rng.normal(size=(*shape, samples)))

    order = 1 / (1 + np.exp(-(coupling - 0.43) * size - noise()))
    if not slices:
        return {"a": 12 * order + noise(), "b": 6 * order + noise()}
    local = noise(len(KINDS), slices)
    local[:2] += 5 * order
    local[2:4, rng.integers(slices)] += 12 * order
    totals = dict(zip(KINDS, local.sum(axis=1), strict=True))
    return totals | {f"{KINDS[k]}({t})": local[k, t] for k, t in np.ndindex(local.shape[:2])}


def synthetic_scan(samples, couplings, sizes, slices):
    rng = np.random.default_rng(0)
    runs = [
        Run(f"{L}/{g}", {"L": L, "g": g}, pd.DataFrame(observables(rng, g, L, samples, slices)))
        for L in range(16, 16 + 8 * sizes, 8)
        for g in np.linspace(0, 1, couplings).round(6).tolist()
    ]
    step = {f"{kind}({t})": f"{kind}({(t + 1) % slices})" for kind in KINDS for t in range(slices)}
    sets = {"local": list(step), "totals": list(KINDS), "totals without a": list(KINDS[1:])}
    physics = Physics(
        couplings=["g"],
        size="L",
        order_parameters={"a": "a"},
        feature_sets=sets,
        symmetry=step,
        symmetry_order=slices or 1,
    )
    return Scan(runs, physics)


@contextmanager
def measured(step):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{step}: {wall:.1f} s, {cpu:.1f} CPU s; peak memory so far {peak:.2f} GiB", flush=True)


def main(samples: int = 10_000, couplings: int = 20, sizes: int = 1, slices: int = 4):
    scan = synthetic_scan(samples, couplings, sizes, slices)
    with measured("analysis"):
        result = analyze(scan)
    with measured("report"), tempfile.TemporaryDirectory() as folder:
        write_report(result, folder)
    for size in result.sizes:
        failed = {name: found.failure for name, found in size.detectors.items() if found.failure}
        print(f"L = {size.size}: {len(size.features)} features; failed: {failed or 'none'}")


if __name__ == "__main__":
    typer.run(main)
