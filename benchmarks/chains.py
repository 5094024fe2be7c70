"""What tempering and warm starts gain.

python benchmarks/chains.py tempering    the same grid and sweeps, with and without swaps
python benchmarks/chains.py starts       how soon a CDT chain forgets each kind of start
"""

import tempfile
from pathlib import Path

import numpy as np
import typer

import phaseline
from phaseline.models import get_model
from phaseline.stats.autocorrelation import integrated_time

app = typer.Typer(help=__doc__, add_completion=False)

POTTS = 'model = "potts"\n[parameters]\nq = 10\n'
CDT = 'model = "cdt"\n[parameters]\ntopology = "sphere"\nvolume = 1000\nkappa0 = 4.8\n'
CASES = {  # the study, its slow observable, samples, their spacing, and repeats
    "q = 10, L = 16, fine": (
        POTTS + "L = 16\nT = {from=0.695, to=0.719, points=9}",
        "E",
        2000,
        64,
        24,
    ),
    "q = 10, L = 16, coarse": (
        POTTS + "L = 16\nT = {from=0.667, to=0.747, points=9}",
        "E",
        2000,
        64,
        12,
    ),
    "q = 10, L = 32, fine": (
        POTTS + "L = 32\nT = {from=0.699, to=0.707, points=9}",
        "E",
        8000,
        64,
        3,
    ),
    "CDT A-B, sphere 1000": (CDT + "delta = {from=-0.40, to=-0.24, points=9}", "N0", 1000, 8, 6),
}


def trial(case, seed, tempering):
    """The CPU seconds for an independent sample at the peak, the CPU seconds, and the peak."""
    text, observable, samples, spacing, _ = case
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder) / "study.toml"
        study.write_text(
            f"seed = {seed}\n{text}\n[sampling]\ntempering = {tempering}\nsamples = {samples}\n"
            f"sweeps_per_sample = {spacing}\nthermalisation = {samples * spacing // 4}\n"
        )
        seconds = phaseline.simulate(study, folder, workers=1).cpu_seconds
        scan = phaseline.load_scan(folder)
    widest = max((run.samples[observable].to_numpy(float) for run in scan.runs), key=np.var)
    peaks = [each.position for each in phaseline.analyze(scan, detectors=[]).transitions]
    found = (peaks[0].value, peaks[0].error) if len(peaks) == 1 else (np.nan, np.nan)
    return seconds * 2 * integrated_time(widest) / samples, seconds, *found


@app.command()
def tempering(first_seed: int = 100):
    print("| case | swaps | independent samples/s | CPU s | found | mean peak | error | scatter |")
    for name, case in CASES.items():
        for swaps in ("false", "true"):
            seeds = range(first_seed, first_seed + case[-1])
            cost, seconds, values, errors = np.transpose([trial(case, s, swaps) for s in seeds])
            print(
                f"| {name} | {swaps} | {1 / cost.mean():.1f} | {seconds.mean():.1f} "
                f"| {np.isfinite(values).sum()} of {len(values)} | {np.nanmean(values):.5f} "
                f"| {np.nanmedian(errors):.5f} | {np.nanstd(values, ddof=1):.5f} |",
                flush=True,
            )


@app.command()
def starts(volume: int = 8000, repeats: int = 3):
    """N0 on the torus at (2.2, 0.5), in windows that end at these sweeps."""
    model, ends = get_model("cdt"), [500, 1000, 2000, 4000, 8000, 16000]

    def follow(seed, size, delta, state=None):
        point = model.parameters(volume=size, kappa0=2.2, delta=delta)
        arguments = (point, np.random.SeedSequence([seed, size, round(10 * delta)]), None)
        chain = model.start_from(*arguments, state) if state else model.start(*arguments)
        rows = chain.sample(ends[-1] // 10, 10)
        return [rows[end // 20 : end // 10, 0].mean() for end in ends], chain.state()

    histories = {"its own": [], "from-above": [], "from-smaller": []}
    for seed in range(repeats):
        histories["its own"].append(follow(seed, volume, 0.5)[0])
        histories["from-above"].append(follow(seed, volume, 0.5, follow(seed, volume, 0.6)[1])[0])
        smaller = follow(seed, volume // 2, 0.5)[1]
        histories["from-smaller"].append(follow(seed, volume, 0.5, smaller)[0])
    print(f"| start | {' | '.join(map(str, ends))} |")
    for name, rows in histories.items():
        means, errors = np.mean(rows, axis=0), np.std(rows, axis=0, ddof=1) / np.sqrt(repeats)
        print(f"| {name} | {' | '.join(map(str, map(phaseline.Estimate, means, errors)))} |")


if __name__ == "__main__":
    app()
