"""The test for a spontaneous sign, along one coupling and on a plane."""

import numpy as np
import pytest

from phaseline.analysis.prepare.signs import is_spontaneous
from phaseline.scan import Scan, as_replicas
from planes import grid, plane
from synthetic import chain, scan_of

SAMPLES = 400


def along(mean, couplings, rng, noise=lambda g: 0.02, **parameters):
    return scan_of(
        lambda g: {"m": mean(g) + noise(g) * chain(rng, SAMPLES, 2)}, couplings, **parameters
    )


def with_odd_runs(scan, rng, count, among):
    """Frozen at a magnetisation of their own, as in stripes."""
    for index in rng.choice(among, count, replace=False):
        samples = scan.runs[index].samples
        samples[samples.columns[0]] = rng.uniform(-0.4, 0.4) + 0.01 * chain(rng, len(samples), 2)
    return scan


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("has_field", [False, True])
def test_stuck_runs_do_not_decide(seed, has_field):
    rng = np.random.default_rng(seed)

    def mean(g):
        if has_field:
            return np.tanh((g - 0.5) / 0.2)
        return rng.choice([-1, 1]) * max(1 - g / 0.7, 0) ** 0.125

    scan = along(mean, np.linspace(0.1, 1, 14), rng, lambda g: 0.02 if g < 0.7 else 0.1 / g**4)
    assert is_spontaneous(with_odd_runs(scan, rng, 2, 8), ["g"], "m") != has_field


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("has_field", [False, True])
def test_stuck_runs_do_not_decide_on_a_plane(seed, has_field):
    rng = np.random.default_rng(seed)

    def means(a, b):
        return [np.sign(a - 0.45) if has_field else rng.choice([-1, 1])]

    scan = plane(means, grid(7), seed, spread=lambda a, b: 0.02)
    assert is_spontaneous(with_odd_runs(scan, rng, 6, 49), ["a", "b"], "f0") != has_field


@pytest.mark.parametrize(
    "mean",
    [
        lambda g: np.sin(13 * g),
        lambda g: -1 if g < 0.3 else max(0.7 - g, 0),
        lambda g: -1 if g < 0.3 else 0.4 if g < 0.7 else -0.2,
    ],
)
def test_a_mean_that_changes_sign_more_than_once_or_by_a_jump_stays_signed(mean):
    scan = along(mean, np.linspace(0, 1, 20), np.random.default_rng(0))
    assert not is_spontaneous(scan, ["g"], "m")


@pytest.mark.parametrize("loop", [0.3, 2])
def test_hysteresis_in_a_field_is_no_symmetry(loop):
    rng, fields = np.random.default_rng(0), np.linspace(0.1, 1.1, 12)
    runs = [
        run
        for side in (-1, 1)
        for run in along(
            lambda g, side=side: np.sign(g - 0.6 + side * loop), fields, rng, start=side
        ).runs
    ]
    assert not is_spontaneous(Scan(as_replicas(runs)), ["g"], "m")


def test_starts_in_both_mirror_images_show_the_symmetry():
    rng, couplings = np.random.default_rng(0), np.linspace(0.1, 1.1, 12)
    runs = [
        run
        for side in (-1, 1)
        for run in along(lambda g, side=side: side * (g < 0.6), couplings, rng, start=side).runs
    ]
    assert is_spontaneous(Scan(as_replicas(runs)), ["g"], "m")
