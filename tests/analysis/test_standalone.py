import math

import numpy as np
import pytest

from phaseline import PhaselineError, jackknife, reweight
from synthetic import chain

WIDTH = 10


def gaussian_energies(rng, betas, samples=4000):
    """With a Gaussian density of states, the mean energy is -beta WIDTH^2."""
    return [WIDTH * chain(rng, samples, 3.0) - beta * WIDTH**2 for beta in betas]


def test_the_jackknife_covers_the_exact_value_only_in_chain_order():
    rng = np.random.default_rng(0)
    pulls, shuffled = [], []
    for _ in range(60):
        x = 1 + chain(rng, 4000, 8.0)
        for series, found in ((x, pulls), (rng.permutation(x), shuffled)):
            estimate = jackknife(lambda a, b: math.log(b - a * a), series, series**2)
            found.append(estimate.value / estimate.error)
    assert 0.6 < np.sqrt(np.mean(np.square(pulls))) < 1.15
    assert np.std(shuffled) > 1.8


def test_the_jackknife_keeps_correlations_between_series():
    x = 5 + chain(np.random.default_rng(1), 1000, 2.0)
    ratio = jackknife(lambda a, b: a / b, 2 * x, x)
    assert ratio.value == pytest.approx(2) and ratio.error < 1e-9
    width, far = (jackknife(lambda a, b: math.sqrt(b - a * a), y, y**2) for y in (x, x + 1e4))
    assert far.error == pytest.approx(width.error, rel=0.01)
    assert str(jackknife(float, np.ones(20))) == "1(0)"


def test_reweighting_covers_the_exact_means():
    rng, betas, pulls = np.random.default_rng(2), [0.2, 0.0, 0.1], []
    for _ in range(30):
        table = reweight(gaussian_energies(rng, betas), betas, [-0.05, 0.05, 0.17])
        pulls += list((table["value"] + table["beta"] * WIDTH**2) / table["error"])
    assert 0.7 < np.sqrt(np.mean(np.square(pulls))) < 1.3


def test_one_chain_and_a_function_of_means():
    (energy,) = gaussian_energies(np.random.default_rng(3), [0.1])
    powers = np.column_stack([energy, energy**2])
    row = reweight([energy], 0.1, 0.15, [powers], lambda a, b: b - a * a).iloc[0]
    assert abs(row["value"] - WIDTH**2) < 3 * row["error"] < 30


def test_what_is_out_of_reach_is_marked():
    betas = [0.0, 0.1, 2.0]
    energies = gaussian_energies(np.random.default_rng(4), betas)
    table = reweight(energies, betas, [-0.4, 0.05, 1.0, 2.05, 1e9])
    assert list(table["reached"]) == list(table["value"].notna()) == [0, 1, 0, 1, 0]


def test_a_wrong_weight_is_refused_with_its_factor():
    energies = [each / 4 for each in gaussian_energies(np.random.default_rng(5), [0, 0.1])]
    with pytest.raises(PhaselineError, match=r"multiplied by (3\.[6-9]|4\.[0-3])"):
        reweight(energies, [0, 0.1], [0.05])


ONES = np.ones(20)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jackknife(ONES, float), "takes a function"),
        (lambda: jackknife(max, ONES, ONES[1:]), "equally long"),
        (lambda: jackknife(float, [1, 2]), "2 samples"),
        (lambda: jackknife(float, [*ONES, np.nan]), "index 20"),
        (lambda: jackknife(lambda a: np.nan, ONES), "one finite number"),
        (lambda: reweight([ONES], [1, 2], 1), "needs one series"),
        (lambda: reweight([ONES], 1, np.nan), "targets must be"),
        (lambda: reweight([ONES], 1, 1, [np.ones((20, 2))]), "give a function"),
        (lambda: reweight([ONES], 1, 1, [ONES[1:]]), "has shape"),
    ],
)
def test_bad_arrays_are_explained(call, message):
    with pytest.raises(PhaselineError, match=message):
        call()
