"""A user's scikit-learn estimator as a detector."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

if TYPE_CHECKING:
    from phaseline.detectors.protocol import Scorer


@dataclass(frozen=True)
class UsersEstimator:
    template: Any
    """Only its clones are fitted."""
    in_median: bool = True
    transition_score: float = 0.5

    @property
    def needs_invariants(self) -> bool:
        return not (is_classifier(self.template) or is_regressor(self.template))

    def train(self, low: NDArray[Any], high: NDArray[Any], seed: int) -> Scorer:
        estimator = _seeded(clone(self.template), seed)
        rows = np.concatenate([low, high], dtype=np.float64)
        is_low = np.repeat([1, 0], [len(low), len(high)])
        fit = _cluster if self.needs_invariants else _learn
        with warnings.catch_warnings():
            # The validation gate judges a fit; the optimiser's own tolerance does not.
            warnings.simplefilter("ignore", ConvergenceWarning)
            scorer = fit(estimator, rows, is_low)
        # Some estimators predict only in the precision that they were fitted in.
        return lambda new: scorer(new.astype(np.float64))


def _seeded(estimator: Any, seed: int) -> Any:
    """A seed that the user gave is kept."""
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unseeded, seed))


def _learn(estimator: Any, rows: NDArray[Any], is_low: NDArray[Any]) -> Scorer:
    estimator.fit(rows, is_low)
    if hasattr(estimator, "predict_proba"):
        return lambda new: estimator.predict_proba(new)[:, 1]
    if not hasattr(estimator, "decision_function"):
        return lambda new: np.clip(np.ravel(estimator.predict(new)), 0, 1)

    def margin(new: NDArray[Any]) -> NDArray[Any]:
        return estimator.decision_function(new).reshape(-1, 1)

    # A margin has no scale of its own.
    calibration = LogisticRegression().fit(margin(rows), is_low)
    return lambda new: calibration.predict_proba(margin(new))[:, 1]


def _cluster(estimator: Any, rows: NDArray[Any], is_low: NDArray[Any]) -> Scorer:
    """The labels only name the clusters afterwards: each belongs to the end that fills it more."""
    votes = 2 * is_low - 1
    if not hasattr(estimator, "predict"):
        estimator = KNeighborsClassifier(1).fit(rows, estimator.fit_predict(rows))
    else:
        estimator.fit(rows)
    if hasattr(estimator, "predict_proba"):
        sides = votes @ estimator.predict_proba(rows) > 0
        return lambda new: estimator.predict_proba(new) @ sides
    labels = estimator.predict(rows)
    low_clusters = [label for label in np.unique(labels) if votes[labels == label].sum() > 0]
    return lambda new: np.isin(estimator.predict(new), low_clusters).astype(np.float64)
