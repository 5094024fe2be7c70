import numpy as np
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phaseline.action import parse
from phaseline.errors import RunError
from phaseline.models import get_model

MODEL = get_model("cdt")


def start(thermalisation=None, **parameters):
    defaults = {"topology": "sphere", "volume": 300, "kappa0": 2.2, "delta": 0.6}
    point = MODEL.parameters(**defaults | parameters)
    return MODEL.start(point, np.random.SeedSequence(3), thermalisation)


def columns(chain, count, spacing):
    return dict(zip(MODEL.observables(chain.point), chain.sample(count, spacing).T, strict=True))


@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(0, 700), min_size=2, max_size=5), st.integers(1, 4))
def test_the_path_ignores_splitting_measuring_and_restoring(pieces, frozen_from):
    whole, broken = start(), start()
    whole.advance(150 + sum(pieces[:frozen_from]))
    whole.freeze()
    whole.advance(sum(pieces[frozen_from:]))
    for stage in ([40, 110, *pieces[:frozen_from]], pieces[frozen_from:]):
        for sweeps in stage:
            broken.sample(1, sweeps)
            broken = MODEL.restore(broken.point, broken.state())
        broken.freeze()
    assert np.array_equal(whole.sample(5, 300), broken.sample(5, 300))


@pytest.mark.parametrize(("kappa0", "delta"), [(2.2, 0.6), (6.0, 0.6), (2.2, -0.5), (0.0, 1.5)])
def test_tuning_centres_the_volume_and_sizes_the_sweep(kappa0, delta):
    chain = start(volume=2000, kappa0=kappa0, delta=delta)
    assert not chain.ready()
    chain.advance(17_000)
    assert chain.ready()
    assert chain.freeze() == {"kappa4": chain.tuning.kappa4, "epsilon": 0.001}
    chain.accepted[:] = 0
    n41 = columns(chain, 500, 2)["N41"]
    assert abs(n41.mean() - 2000) < n41.std() / 2
    assert chain.accepted.sum() / 1000 == pytest.approx(2000, rel=0.15)


def test_a_torus_that_is_ready_has_gained_its_vertices():
    chain = start(topology="torus", volume=4000, kappa4=0.93, epsilon=0.0005)
    while not chain.ready():
        chain.advance(500)
    chain.freeze()
    assert columns(chain, 100, 20)["N0"].mean() > 548  # 561(3) with a spread of 9; 530 at first


def test_given_parameters_are_not_tuned():
    chain = start(kappa4=0.9, epsilon=0.01)
    chain.advance(600)
    assert chain.freeze() == {}
    assert chain.tuning.kappa4 == 0.9


def test_a_volume_that_runs_away_ends_the_run():
    with pytest.raises(RunError, match=r"ran away.*Leave out kappa4"):
        start(volume=2000, kappa4=0.5, epsilon=1e-5).advance(20_000)


@pytest.mark.parametrize(
    ("sweeps", "parameters"), [(0, {"volume": 5000}), (600, {"volume": 2000, "kappa4": 4.0})]
)
def test_a_volume_that_is_not_reached_ends_the_run(sweeps, parameters):
    chain = start(sweeps, **parameters)
    chain.advance(sweeps)
    with pytest.raises(RunError, match="was not reached"):
        chain.freeze()


@pytest.mark.parametrize(
    ("parameters", "named"),
    [
        ({"slices": 2}, "slices"),
        ({"volume": 99}, "volume"),
        ({"topology": "torus", "volume": 1200}, "at least 1296"),
        ({"topology": "klein"}, "topology"),
        ({"epsilon": 0.0}, "epsilon"),
        ({"epsilon": 1.0}, "epsilon"),
        ({"epsilon": 2e-5}, "cannot hold the volume"),
        ({"kappa0": float("nan")}, "kappa0"),
        ({"mix": "1:1:0:1"}, "four positive weights"),
        ({"kapa4": 1.0}, "kapa4"),
    ],
)
def test_impossible_parameters_are_refused_by_name(parameters, named):
    with pytest.raises(pydantic.ValidationError, match=named):
        start(**parameters)


def test_the_declared_action_predicts_the_means_at_nearby_couplings():
    here = {"kappa0": 2.2, "delta": 0.6, "kappa4": 0.89, "epsilon": 0.005, "volume": 100}
    there = here | {"kappa0": 2.3, "delta": 0.55, "kappa4": 0.885}
    samples = []
    for parameters in (here, there):
        chain = start(slices=3, **parameters)
        chain.advance(1000)
        chain.freeze()
        samples.append(columns(chain, 5000, 40))
    action = parse(MODEL.physics(chain.point).action)
    weights = np.exp(action.evaluate(samples[0] | here) - action.evaluate(samples[0] | there))
    predicted = np.average(samples[0]["N41"], weights=weights)
    assert abs(samples[0]["N41"].mean() - samples[1]["N41"].mean()) > 2
    assert predicted == pytest.approx(samples[1]["N41"].mean(), abs=0.8)
