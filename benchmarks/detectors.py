"""Each of the 14 detectors: beside scikit-learn with its defaults, and within an analysis."""

import warnings
from functools import partial

import numpy as np
from ring import ring_study
from sklearn import cluster, linear_model, mixture, neighbors, neural_network, reweighter, svm, tree
from timing import PHASELINE, command, fastest, header, lead, row, run, scratch, timed

import phaseline
from phaseline.analysis.learning.protocol import TRAINING_ROWS
from phaseline.analysis.measure.dataset import Dataset
from phaseline.detectors import DETECTORS, load_detector

PEERS = {
    "decision-tree": tree.DecisionTreeClassifier(),
    "gradient-boosted-trees": reweighter.GradientBoostingClassifier(),
    "logistic-regression": linear_model.LogisticRegression(),
    "nearest-neighbors": neighbors.KNeighborsClassifier(),
    "neural-network": neural_network.MLPClassifier(),
    "random-forest": reweighter.RandomForestClassifier(),
    "support-vector-machine": svm.SVC(),
    "agglomerate": cluster.AgglomerativeClustering(),
    "dbscan": cluster.DBSCAN(),
    "gaussian-mixture": mixture.GaussianMixture(2),
    "k-means": cluster.KMeans(2),
    "mean-shift": cluster.MeanShift(),
    "spectral": cluster.SpectralClustering(2),
}
WRAPPED = ("decision-tree", "logistic-regression", "k-means")
"""These make the peer's own call, so they can only show an overhead."""
SCANS = {"small": {"samples": 500, "slices": 0}, "large": {"samples": 10_000, "slices": 4}}
COUPLINGS = 10


def train_plainly(estimator, low, high):
    """A method that cannot place new rows gives each the cluster of the nearest old one."""
    rows = np.vstack([low, high])
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(rows, np.repeat([1, 0], [len(low), len(high)]))
    for method in ("predict_proba", "decision_function", "predict"):
        if hasattr(estimator, method):
            return getattr(estimator, method)
    return neighbors.KNeighborsClassifier(1).fit(rows, estimator.labels_).predict


def train_and_score(train, points):
    """CPU seconds for each."""
    scorers = []
    training = fastest(lambda: scorers.append(train()), enough=0.3)
    return training, fastest(lambda: [scorers[0](rows) for rows in points], enough=0.3)


def peers(quick: bool = False):
    """On the same 30 features: one training, and the scores of a whole scan."""
    with scratch() as folder:
        phaseline.simulate(ring_study(folder, 50 if quick else 2500, COUPLINGS), folder)
        scan = phaseline.load_scan(folder)
    size = phaseline.analyze(scan, detectors=[], reweighting="none").sizes[0]
    data = Dataset.of(size.points, size.features, scan.physics)
    points = [rows.reshape(-1, rows.shape[2]) for rows in data.rows]
    ends, count = (points[0][:TRAINING_ROWS], points[-1][:TRAINING_ROWS]), sum(map(len, points))
    header("detector", "training, ms", "peer's", "ns a row", "peer's", f"ratio, {count} rows")
    for name in DETECTORS:
        ours = train_and_score(partial(load_detector(name).train, *ends, 1), points)
        if name not in PEERS:
            row(name, 1e3 * ours[0], None, 1e9 * ours[1] / count, None, None)
            continue
        theirs = train_and_score(partial(train_plainly, PEERS[name], *ends), points)
        ratio = lead(name, sum(ours), sum(theirs), judged=not quick and name not in WRAPPED)
        per_row = [1e9 * each[1] / count for each in (ours, theirs)]
        row(name, 1e3 * ours[0], 1e3 * theirs[0], *per_row, ratio)


def analyses(quick: bool = False):
    """CPU seconds of an analysis with one detector. The command also writes the report."""
    names = ["k-means"] if quick else list(DETECTORS)
    header("detectors", *(f"`analyze()`, {label}" for label in SCANS), "command, small")
    with scratch() as folder:
        for label, shape in SCANS.items():
            phaseline.simulate(ring_study(folder, couplings=COUPLINGS, **shape), folder / label)
        scans = [phaseline.load_scan(folder / label) for label in SCANS]
        phaseline.analyze(scans[0], detectors=["k-means"])  # imports
        for chosen in [[], *([name] for name in names)]:
            found = [timed(phaseline.analyze, scan, detectors=chosen) for scan in scans]
            for result, _ in found:
                if failures := [d.failure for d in result.sizes[0].detectors.values() if d.failure]:
                    raise RuntimeError(f"{chosen[0]} stopped early: {failures[0]}")
            options = ["-o", folder / "out", "--detectors", "".join(chosen)]
            whole = command(*PHASELINE, "analyze", folder / "small", *options)
            row("".join(chosen) or "none", *(seconds for _, seconds in found), whole.cpu)


if __name__ == "__main__":
    run(peers, analyses)
