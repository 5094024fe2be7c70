import pytest
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, SGDClassifier
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import phaseline
from synthetic import ring_scan

SCAN = ring_scan(samples=300)


def found(*detectors, features=("x",)):
    return phaseline.analyze(SCAN, detectors=detectors, features=features).sizes[0].detectors


def test_every_kind_of_estimator_finds_the_known_crossing():
    estimators = [GaussianNB(), LinearSVC(), LinearRegression(), KMeans(2), GaussianMixture(2)]
    estimators += [AgglomerativeClustering(), make_pipeline(StandardScaler(), KMeans(2))]
    detectors = found("logistic-regression", *estimators, ("mine", GaussianNB()))
    assert len(detectors) == 9 and {"KMeans", "KMeans-2", "mine"} < set(detectors)
    for name, each in detectors.items():
        assert each.crossing.value == pytest.approx(0.43, abs=0.03), name


def test_an_estimator_is_seeded_and_left_as_it_was():
    pipeline = make_pipeline(StandardScaler(), SGDClassifier())
    first, second = (found(pipeline, features=None)["SGDClassifier"] for _ in range(2))
    assert first.crossing and first.crossing == second.crossing
    assert pipeline[-1].random_state is None and not hasattr(pipeline[-1], "coef_")


def test_a_useless_estimator_fails_alone():
    detectors = found(KMeans(1), ExtraTreesClassifier(-1), GaussianNB())
    assert "accuracy" in detectors["KMeans"].failure
    assert "n_estimators" in detectors["ExtraTreesClassifier"].failure
    assert detectors["GaussianNB"].crossing


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detectors": [KMeans]}, "give an instance"),
        ({"detectors": [3]}, "neither a name nor"),
        ({"detectors": [StandardScaler()]}, "predicts nothing"),
        ({"detectors": [("cnn", KMeans())]}, "built-in"),
        ({"detectors": KMeans()}, "expected a list"),
        ({"copling": "g"}, "did you mean 'coupling'"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(phaseline.PhaselineError, match=message):
        phaseline.analyze(SCAN, **options)


def test_keywords_override_options():
    options = phaseline.Options(detectors=["k-means"], features=["x"])
    (size,) = phaseline.analyze(SCAN, options, detectors=[]).sizes
    assert not size.detectors and size.features == ["x"]
