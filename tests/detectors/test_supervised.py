import numpy as np
import pytest
from sklearn.svm import SVC

from phaseline.detectors import DETECTORS, load_detector
from phaseline.detectors.supervised import _Margin


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_gives_the_low_ends_probability_and_repeats_itself(name):
    low, high, fresh = np.random.default_rng(0).normal(0, 0.1, (3, 200, 3))
    first, second = (load_detector(name).train(low - 1, high + 1, seed=7) for _ in range(2))
    assert ((first(fresh - 1) > 0.9) & (first(fresh - 1) <= 1)).all()
    assert ((first(fresh + 1) < 0.1) & (first(fresh + 1) >= 0)).all()
    assert first(fresh).tolist() == second(fresh).tolist()


def test_the_fast_margin_is_that_of_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(100, 4))
    labels = rows[:, 0] > rows[:, 1] ** 2
    expected = SVC(gamma="auto").fit(rows, labels).decision_function(rows)
    assert _Margin().fit(rows, labels).transform(rows)[:, 0] == pytest.approx(expected)
