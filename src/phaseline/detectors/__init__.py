"""The detectors by name. Their libraries are imported only when one is used."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

from phaseline.detectors.protocol import Detector

DETECTORS = {
    "decision-tree": "supervised:DECISION_TREE",
    "gradient-boosted-trees": "supervised:GRADIENT_BOOSTED_TREES",
    "logistic-regression": "supervised:LOGISTIC_REGRESSION",
    "nearest-neighbors": "supervised:NEAREST_NEIGHBORS",
    "neural-network": "supervised:NEURAL_NETWORK",
    "random-forest": "supervised:RANDOM_FOREST",
    "support-vector-machine": "supervised:SUPPORT_VECTOR_MACHINE",
    "agglomerate": "unsupervised:AGGLOMERATE",
    "dbscan": "unsupervised:DBSCAN",
    "gaussian-mixture": "unsupervised:GAUSSIAN_MIXTURE",
    "k-means": "unsupervised:K_MEANS",
    "mean-shift": "unsupervised:MEAN_SHIFT",
    "neighborhood-contraction": "unsupervised:NEIGHBORHOOD_CONTRACTION",
    "spectral": "unsupervised:SPECTRAL",
}
"""Those that learn from the ends of a scan. They are the default."""
LOGISTIC = "logistic-regression"
"""The detector of the paper's figures, and of the studies that retrain many times."""
CNN = "cnn"
"""It comes trained, and reads configurations."""


def load_detector(choice: Any) -> Detector:
    """From its name, or from a scikit-learn estimator."""
    if isinstance(choice, str):
        return resolve_name(f"{__name__}.{DETECTORS[choice]}")
    from phaseline.detectors.estimators import UsersEstimator

    return UsersEstimator(choice)
