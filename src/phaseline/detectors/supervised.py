"""The paper's seven classifiers. A score is the probability of the low end's phase."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

if TYPE_CHECKING:
    from phaseline.detectors.protocol import Scorer


@dataclass(frozen=True)
class Classifier:
    """A scikit-learn classifier on standardised features."""

    build: Callable[[int], Any]
    """Seed to an untrained estimator."""
    in_median: bool = True
    transition_score: float = 0.5

    def train(self, low: NDArray[Any], high: NDArray[Any], seed: int) -> Scorer:
        pipeline = make_pipeline(StandardScaler(), self.build(seed))
        is_low = np.repeat([1, 0], [len(low), len(high)])
        with warnings.catch_warnings():
            # The validation gate judges a fit; the optimiser's own tolerance does not.
            warnings.simplefilter("ignore", ConvergenceWarning)
            pipeline.fit(np.concatenate([low, high]), is_low)
        return lambda rows: pipeline.predict_proba(rows)[:, 1]


class _Margin(TransformerMixin, BaseEstimator):
    """An SVM's signed margin. scikit-learn's own SVM probabilities split the rows at random."""

    def fit(self, rows: NDArray[Any], labels: NDArray[Any]) -> _Margin:
        self.machine_ = SVC().fit(rows, labels)
        return self

    def transform(self, rows: NDArray[Any]) -> NDArray[Any]:
        return self.machine_.decision_function(rows)[:, None]


# One cut on one feature separates the ends, so a tree's crossing is arbitrary.
DECISION_TREE = Classifier(lambda seed: DecisionTreeClassifier(random_state=seed), in_median=False)
# Without a draw of features at each split, every boosted tree would repeat that one cut.
GRADIENT_BOOSTED_TREES = Classifier(
    lambda seed: HistGradientBoostingClassifier(
        max_iter=40,
        learning_rate=0.2,
        max_depth=3,
        min_samples_leaf=5,
        max_features=0.3,
        early_stopping=False,
        random_state=seed,
    )
)
LOGISTIC_REGRESSION = Classifier(lambda seed: LogisticRegression(max_iter=500))
NEAREST_NEIGHBORS = Classifier(lambda seed: KNeighborsClassifier(n_neighbors=5))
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
