import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from phaseline import Options, analyze
from phaseline.detectors import DETECTORS, load_detector
from phaseline.detectors.unsupervised import AGGLOMERATE
from synthetic import RING, chain, ring_scan, scan_of

CLUSTERINGS = [name for name, place in DETECTORS.items() if place.startswith("unsupervised")]


def hidden_signal(rng, side, samples=600):
    """One feature holds the signal. Collinear noise holds nearly all the variance."""
    noise = rng.normal(size=(samples, 6)) @ np.random.default_rng(0).normal(size=(6, 29)) / 2.5
    return np.column_stack([noise, side + 0.2 * rng.normal(size=samples)])


@pytest.mark.parametrize("name", CLUSTERINGS)
def test_it_finds_one_signal_in_collinear_noise_and_labels_only_name_it(name):
    rng = np.random.default_rng(1)
    low, high, fresh_low, fresh_high = (hidden_signal(rng, side) for side in (-1, 1, -1, 1))
    scorer = load_detector(name).train(low, high, 0)
    assert (scorer(fresh_low) > 0.5).all() and (scorer(fresh_high) < 0.5).all()
    mixed = np.vstack([low[:350], high[350:]]), np.vstack([high[:350], low[350:]])
    between = hidden_signal(rng, 0)
    assert load_detector(name).train(*mixed, 0)(between) == pytest.approx(scorer(between))


def test_blobs_on_different_slices_are_one_cluster():
    options = Options(detectors=CLUSTERINGS, features=list(RING.profile))
    (size,) = analyze(ring_scan(centre=0.43), options).sizes
    for found in size.detectors.values():
        assert abs(found.crossing.value - 0.43) < 2 * found.crossing.estimate.error < 0.04


def test_one_cloud_fails_each_method_with_a_reason():
    rng = np.random.default_rng(0)
    scan = scan_of(lambda g: {"x": chain(rng, 600), "y": chain(rng, 600)}, [0, 0.5, 1])
    (size,) = analyze(scan, Options(detectors=CLUSTERINGS)).sizes
    assert all(found.failure for found in size.detectors.values())
    assert size.median_crossing is None


def test_agglomerate_is_single_linkage_that_ignores_an_outlier():
    rng = np.random.default_rng(0)
    points = np.sort(np.r_[rng.uniform(-1.5, -0.8, 80), rng.uniform(-0.4, 2, 119), 9])
    labels = fcluster(linkage(points[:, None], "single"), 3, "maxclust")
    assert ((AGGLOMERATE.cluster(points)(points) > 0) == (labels == labels[0])).all()
