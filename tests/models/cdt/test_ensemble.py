"""The chain samples exp(-S): means against those of an independent textbook Metropolis chain."""

import numpy as np
import pytest

from phaseline.models.cdt import chain as chain_module
from phaseline.models.cdt import packing
from phaseline.models.cdt.chain import CdtChain
from phaseline.models.cdt.moves import MOVE_64, chances
from phaseline.models.cdt.parameters import CdtParameters

# Parameters; then means and errors of N0, N41, N32 and MO
SMALL_SPHERE = (
    dict(topology="sphere", slices=3, volume=100, kappa0=2.2, kappa4=0.89, epsilon=0.005),
    [27.041, 103.94, 125.4, 86.08],
    [0.014, 0.09, 0.4, 0.13],
)
SPHERE = (
    dict(topology="sphere", slices=4, volume=300, kappa0=4.0, kappa4=1.10, epsilon=0.004),
    [62.058, 296.47, 105.5, 124.8],
    [0.006, 0.04, 0.7, 0.3],
)
TORUS = (
    dict(topology="torus", slices=4, volume=4000, kappa0=2.2, kappa4=0.93, epsilon=0.0005),
    [561, 3990, 5000, 655],
    [3, 1, 30, 20],
)
SMALL_SPHERE_WITHOUT_HASTINGS_FACTOR = (
    SMALL_SPHERE[0],
    [27.203, 104.95, 129.0, 87.43],
    [0.016, 0.09, 0.4, 0.14],
)
BLOCKS = 20


def sigmas_from(reference, sweeps, **overrides):
    parameters, means, errors = reference
    point = CdtParameters(delta=0.6, **parameters, **overrides)
    chain = CdtChain.start(point, np.random.SeedSequence(7), None)
    chain.advance(4000)
    chain.freeze()
    n0, _, _, n4, n41, highest_order = chain.sample(4000, sweeps // 4000)[:, :6].T
    blocks = np.array([n0, n41, n4 - n41, highest_order]).reshape(4, BLOCKS, -1).mean(axis=2)
    own_errors = blocks.std(axis=1, ddof=1) / np.sqrt(BLOCKS)
    return np.abs(blocks.mean(axis=1) - means) / np.hypot(errors, own_errors)


@pytest.mark.parametrize(
    ("reference", "sweeps"), [(SMALL_SPHERE, 600_000), (SPHERE, 160_000), (TORUS, 40_000)]
)
def test_means_agree_with_the_reference(reference, sweeps):
    assert sigmas_from(reference, sweeps).max() < 3.5


def test_the_mix_of_moves_does_not_change_the_means():
    assert sigmas_from(SMALL_SPHERE, 400_000, mix="1:0.3:1:0.5").max() < 3.5


def test_a_census_full_of_collisions_does_not_change_the_means(monkeypatch):
    monkeypatch.setattr(packing, "census_length", lambda volume: 1024)  # 660 things in it
    assert sigmas_from(SMALL_SPHERE, 400_000).max() < 3.5


def test_the_comparison_tells_a_missing_hastings_factor():
    assert sigmas_from(SMALL_SPHERE_WITHOUT_HASTINGS_FACTOR, 600_000).max() > 5


def test_the_comparison_tells_an_unbalanced_move(monkeypatch):
    def unbalanced(*arguments):
        table = chances(*arguments)
        table[MOVE_64] *= 0.4
        return table

    monkeypatch.setattr(chain_module, "chances", unbalanced)
    assert sigmas_from(SMALL_SPHERE, 400_000).max() > 5
