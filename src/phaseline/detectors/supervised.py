"""The paper's seven classifiers. A score is the probability of the low end's phase."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

if TYPE_CHECKING:
    from phaseline.detectors.protocol import Scorer


@dataclass(frozen=True)
class Classifier:
    """A scikit-learn classifier."""

    build: Callable[[int], Any]
    """Seed to an untrained estimator."""
    in_median: bool = True
    max_rows: int | None = None
    """From each end, for a classifier whose every score costs a pass over its training rows."""
    transition_score: float = 0.5
    needs_invariants: bool = False

    def train(self, low: NDArray[Any], high: NDArray[Any], seed: int) -> Scorer:
        estimator = self.build(seed)
        low, high = low[: self.max_rows], high[: self.max_rows]
        is_low = np.repeat([1, 0], [len(low), len(high)])
        with warnings.catch_warnings():
            # The validation gate judges a fit; the optimiser's own tolerance does not.
            warnings.simplefilter("ignore", ConvergenceWarning)
            estimator.fit(np.concatenate([low, high]), is_low)
        return lambda rows: estimator.predict_proba(rows)[:, 1]


class _Margin(TransformerMixin, BaseEstimator):
    """An SVM's signed margin. scikit-learn's own SVM probabilities split the rows at random."""

    def fit(self, rows: NDArray[Any], labels: NDArray[Any]) -> _Margin:
        self.machine_ = SVC(gamma=1 / rows.shape[1]).fit(rows, labels)
        return self

    def transform(self, rows: NDArray[Any]) -> NDArray[Any]:
        # The same as decision_function, but a matrix product is several times as fast.
        machine = self.machine_
        kernel = rbf_kernel(rows, machine.support_vectors_, gamma=machine.gamma)
        return kernel @ machine.dual_coef_.T + machine.intercept_


# One cut on one feature separates the ends, so a tree's crossing is arbitrary.
DECISION_TREE = Classifier(lambda seed: DecisionTreeClassifier(random_state=seed), in_median=False)
# Without a draw of features at each split, every boosted tree would repeat that one cut.
# The histogram variant cuts at bin edges, inside a phase, and then fails the gate.
GRADIENT_BOOSTED_TREES = Classifier(
    lambda seed: GradientBoostingClassifier(
        n_estimators=30, learning_rate=0.25, max_features="sqrt", random_state=seed
    )
)
LOGISTIC_REGRESSION = Classifier(lambda seed: LogisticRegression(max_iter=500))
NEAREST_NEIGHBORS = Classifier(lambda seed: KNeighborsClassifier(n_neighbors=5), max_rows=256)
NEURAL_NETWORK = Classifier(
    lambda seed: MLPClassifier(
        hidden_layer_sizes=(16, 16),
        activation="tanh",
        solver="lbfgs",
        alpha=0.1,
        max_iter=60,
        random_state=seed,
    )
)
RANDOM_FOREST = Classifier(lambda seed: RandomForestClassifier(n_estimators=50, random_state=seed))
SUPPORT_VECTOR_MACHINE = Classifier(lambda seed: make_pipeline(_Margin(), LogisticRegression()))
