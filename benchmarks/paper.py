"""The tables and figures of docs/reproduction.md, from the samples in examples/paper."""

from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from timing import ROOT, header, row, run

import phaseline
from phaseline.analysis.scaling.brackets import hysteresis_loops
from phaseline.report.figures.comparison import outcomes
from phaseline.report.figures.plot import COLOURS, RED, STYLE
from phaseline.report.text.wording import location_text

LINEAR = "logistic-regression"
CLASSIFIERS = 7
"""They come first among the detectors."""
ORDER_PARAMETERS = {"OP1": "N0 / N41", "OP2": "N4 / N41 - 1", "sqrt(OP2)": "sqrt(N4 / N41 - 1)"}
SINGLES = {"N0": ["N0"], "N4": ["N4"], "MO": ["MO"]}
FORMULAS = {"A-C": "N4 / N41 - 1", "A-B": "MO / N41", "B-C_b": "N4 / N41 - 1"}
PUBLISHED = {
    "A-C": (4.774, 0.018, 0.010),
    "A-B": (-0.11475, 0.00075, 0.00075),
    "B-C_b": (0.0380, 0.0002, 0.0002),
}
"""The value, and its errors below and above, at N41 = 100,000 in arXiv:2510.02159. Only drawn."""


def read(folder, name):
    stem = name.lower().replace("_", "")
    return phaseline.read_files(folder / f"{stem}.parquet", model="cdt")


def analyzed(scan, **options):
    return phaseline.analyze(scan, model="cdt", **options)


def estimates(result):
    print(result)
    header("N41", "settled", "loop", "ends", "crossing", "moves by", "peak", *ORDER_PARAMETERS)
    for size in result.sizes:
        peaks = [size.median_peak, *(each.peak for each in size.order_parameters.values())]
        row(
            size.size,
            f"{size.equilibrated.sum()} of {len(size.points)}",
            hysteresis_loops(size.points) or None,
            size.ends,
            with_sides(size.median_crossing),
            size.studies.systematic_error,
            *map(with_sides, peaks),
        )


def with_sides(location):
    if location is None or location.jump:
        return location_text(location)
    low, high = location.intervals[0]
    return f"{location.value:.4f} +{high - location.value:.4f} -{location.value - low:.4f}"


def feature_sets(scan, result):
    """A detector works if it passes, and its 3 sigma interval meets that of all features."""
    header("features", "N41", "classifiers", "clusterers", "median crossing", "best accuracy")
    size = max(reversed(result.sizes), key=spans_the_middle)
    low, high = size.median_crossing.intervals[-1]
    scan = replace(
        scan, runs=[each for each in scan.runs if each.parameters["volume"] == size.size]
    )
    sets = {"all": size.features, **result.scan.physics.feature_sets, **SINGLES}
    for name, features in sets.items():
        (other,) = analyzed(scan, features=features).sizes
        found = list(other.detectors.values())
        spans = [each.crossing and each.crossing.intervals[-1] for each in found]
        works = [bool(span and span[0] <= high and low <= span[1]) for span in spans]
        row(
            name,
            size.size,
            sum(works[:CLASSIFIERS]),
            sum(works[CLASSIFIERS:]),
            with_sides(other.median_crossing),
            f"{max(each.accuracy or 0 for each in found):.4f}",
        )


def spans_the_middle(size):
    """Where the runs of one side have not settled, the detectors learn one phase twice."""
    middle = size.points[len(size.points) // 2].coupling
    return bool(size.median_crossing) and size.ends[0] < middle < size.ends[1]


def moving_ends(size):
    header("ends", "accuracy", "crossing")
    for each in size.studies.ends.retrainings:
        row(each.ends, f"{each.accuracy:.4f}", each.crossing and f"{each.crossing:.4f}")


def single_histogram(size, source=4.77):
    """The paper's formula with no safeguard, to each other run's own kappa0 and kappa4."""

    def series(index):
        chain = size.points[index].counted[0]
        table = chain.run.samples[chain.convergence.burn_in :]
        scores = size.detectors[LINEAR].scores[index][0].mean(axis=1, dtype=float)
        return chain, table, [table.eval("N4 / N41 - 1").to_numpy(), scores]

    couplings = [point.coupling for point in size.points]
    chain, table, quantities = series(couplings.index(source))
    header("kappa0", "samples with weight", "OP2", "reweighted", "probability", "reweighted")
    for index, coupling in enumerate(couplings):
        target, _, directs = series(index)
        step = target.run.tuned["kappa4"] - chain.run.tuned["kappa4"]
        exponents = ((coupling - source) * table["N0"] - step * table["N4"]).to_numpy()
        weights, cells = np.exp(exponents - exponents.max()), []
        for direct, values in zip(directs, quantities, strict=True):
            mean = phaseline.jackknife(lambda mean: mean, direct)
            cells += [mean, f"{weights @ values / weights.sum():.4f}"]
        row(f"{coupling:g}", weights.sum() ** 2 / (weights @ weights), *cells)
    print(f"{len(table)} samples with tau = {chain.convergence.tau:.0f};", size.reweighting)


def epsilons(folder, default):
    parts = analyzed(read(folder, "epsilon")).parts
    reference = default.order_parameters["OP2"].mean
    header(
        "epsilon", "median crossing", "of logistic regression", "OP2 shifts by", "chi-square", "of"
    )
    for label, size in {"default": default, **{k: v.sizes[0] for k, v in parts.items()}}.items():
        mean, settled = size.order_parameters["OP2"].mean, size.equilibrated & default.equilibrated
        pulls = (mean.values - reference.values) / np.hypot(mean.errors, reference.errors)
        row(
            label,
            with_sides(size.median_crossing),
            with_sides(size.detectors[LINEAR].crossing),
            f"{np.mean(mean.values / reference.values - 1, where=settled):.2%}",
            np.sum(pulls[settled] ** 2),
            settled.sum(),
        )


def branches(size, formula):
    """For each start, the couplings and the means of its runs' later halves, settled or not."""
    found = {}
    for point in size.points:
        for chain in point.chains:
            table = chain.run.samples
            mean = table[len(table) // 2 :].eval(formula).mean()
            found.setdefault(str(chain.run.start), []).append((point.coupling, mean))
    return [np.transpose(found[start]) for start in sorted(found)]


def passages(result, formula):
    """By size, the range in which the starts pass halfway between the phases.

    The level is the same for all sizes, so it does not move with their ends.
    """
    curves = {size.size: branches(size, formula) for size in result.sizes}
    means = np.concatenate([values for each in curves.values() for _, values in each])
    level, ranges = (means.min() + means.max()) / 2, {}
    for size, each in curves.items():
        gaps = [
            couplings[gap : gap + 2]
            for couplings, values in each
            for gap in np.flatnonzero(np.diff(values > level))
        ]
        ranges[size] = float(np.min(gaps)), float(np.max(gaps))
    return level, ranges


def drifts(result):
    """The torus gains vertices for longer than these runs thermalise."""
    header("N41", "OP1, later half over earlier", "OP2, later half over earlier")
    for size in result.sizes:
        cells = []
        for formula in (ORDER_PARAMETERS["OP1"], ORDER_PARAMETERS["OP2"]):
            series = (point.chains[0].run.samples.eval(formula).to_numpy() for point in size.points)
            halves = np.array([[*map(np.mean, np.array_split(each, 2))] for each in series])
            ratios = halves[:, 1] / halves[:, 0]
            cells.append(f"{ratios.mean():.5f} ± {ratios.std(ddof=1) / len(ratios) ** 0.5:.5f}")
        row(size.size, *cells)


def draw_runs(axes, result, formula):
    for size, colour in zip(result.sizes, COLOURS, strict=False):
        for second, branch in enumerate(branches(size, formula)):
            label = None if second else f"{size.size // 1000}k"
            axes.plot(*branch, "o--" if second else "o-", color=colour, label=label, ms=3.5)
    axes.set(xlabel=result.coupling, ylabel=formula)
    axes.legend(handlelength=1, loc="best")


def draw_trend(axes, result, formula, published):
    if result.scan.runs[0].start:
        for size, span in passages(result, formula)[1].items():
            axes.plot([size] * 2, span, lw=9, color="0.8", solid_capstyle="butt", zorder=0)
    for size in filter(spans_the_middle, result.sizes):
        found = size.median_crossing
        sides = np.abs(np.subtract(found.intervals[0], found.value))[:, None]
        axes.errorbar(size.size, found.value, sides, fmt="o", color="k", capsize=3)
    value, *sides = published
    axes.errorbar(1.08e5, value, np.reshape(sides, (2, 1)), fmt="s", color=RED, capsize=3)
    axes.set(xscale="log", xlabel="N41", ylabel=result.coupling)
    axes.set_xticks([1e4, 2e4, 5e4, 1e5], ["10k", "20k", "50k", "100k"], minor=False)
    axes.minorticks_off()


def draw(results, figures):
    figures.mkdir(parents=True, exist_ok=True)
    with plt.rc_context(STYLE):
        figure, panels = plt.subplots(
            2, len(results), figsize=(10, 6), dpi=110, layout="constrained"
        )
        for (name, result), (above, below) in zip(results.items(), panels.T, strict=True):
            draw_runs(above, result, FORMULAS[name])
            above.set_title(name)
            draw_trend(below, result, FORMULAS[name], PUBLISHED[name])
        figure.savefig(figures / "paper-transitions.png")
        parts = {
            name: replace(result, sizes=list(filter(spans_the_middle, result.sizes)))
            for name, result in results.items()
        }
        together = replace(results["A-C"], sizes=(), parts=parts, evidence=None)
        outcomes(together).figure.savefig(figures / "paper-detectors.png", dpi=110)


def main(samples: Path = ROOT / "examples/paper", figures: Path = Path("out/paper")):
    results = {}
    for name in PUBLISHED:
        print(f"\n## {name}\n")
        scan = read(samples, name)
        results[name] = analyzed(scan, order_parameters=ORDER_PARAMETERS)
        estimates(results[name])
        if scan.runs[0].start:
            level, ranges = passages(results[name], FORMULAS[name])
            print(f"\nThe starts pass {FORMULAS[name]} = {level:.2f} in", ranges)
        feature_sets(scan, results[name])
    smallest, *_, largest = results["A-C"].sizes
    print("\n## A-C in detail")
    drifts(results["A-C"])
    moving_ends(largest)
    single_histogram(largest)
    epsilons(samples, smallest)
    draw(results, figures)


if __name__ == "__main__":
    run(main)
