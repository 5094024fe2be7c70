from dataclasses import replace

import numpy as np
import pytest

from known_answers import potts_scan
from phaseline import Options, analyze
from phaseline.planning.forecast import Forecast
from phaseline.planning.next_round import NextRound
from phaseline.planning.reading import Reading
from phaseline.planning.windows import Window, distance, divide
from phaseline.planning.workload import Workload, within_budget
from phaseline.result.notes import Advice

FACTS = {"sweeps_per_sample": 3, "thermalisation": 600, "cpu_seconds": 1.0}


def analysed(scan, samples=None):
    runs = [replace(r, samples=r.samples[:samples], provenance=FACTS) for r in scan.runs]
    return analyze(replace(scan, runs=runs), Options(detectors=[]))


@pytest.fixture(scope="module")
def scan():
    return potts_scan(5, 2, (8, 16, 32), np.linspace(1.0, 1.4, 11), 2400, 3)


@pytest.fixture(scope="module")
def result(scan):
    return analysed(scan, 600)


def test_the_forecast_comes_true(scan, result):
    forecast = Forecast.of(result.transitions[0])
    expected = forecast.after(dict.fromkeys(forecast.shares, 4))
    assert forecast.floor < expected < 0.8 * forecast.error
    assert analysed(scan).transitions[0].position.error == pytest.approx(expected, rel=0.3)


def test_a_lucky_error_does_not_end_the_scan(result):
    error = result.transitions[0].position.error

    def action_after(forecast):
        earlier = [Reading(verdict="transition", action="sample", forecast=forecast)]
        return NextRound(result, 1.01 * error, 600, earlier).step().reading.action

    assert action_after(error) == "reached"
    assert action_after(1.5 * error) == "sample"


@pytest.mark.parametrize("seed", range(10))
def test_no_other_allocation_of_the_same_cost_is_better(seed):
    rng = np.random.default_rng(seed)
    costs, shares = rng.uniform(0.1, 10, 3), rng.dirichlet(np.ones(3))
    forecast = Forecast(1.0, dict(enumerate(shares)), 0.0)
    best = forecast.allocate(dict(enumerate(costs)), 0.6, 1.0, 100.0)
    assert 0.57 < forecast.after(best) <= 0.6
    added = costs @ list(best.values()) - costs.sum()
    for split in rng.dirichlet(np.ones(3), 100):
        other = dict(enumerate(1 + added * split / costs))
        assert forecast.after(other) >= forecast.after(best) - 1e-9


@pytest.mark.parametrize("seed", range(10))
def test_new_couplings_are_short_and_evenly_spaced(seed):
    rng = np.random.default_rng(seed)
    low, gap, parts = rng.normal(), 10 ** rng.uniform(-7, 4), int(rng.integers(2, 5))
    steps = np.diff([low, *divide(low, low + gap, parts), low + gap])
    assert steps == pytest.approx([gap / parts] * parts, rel=0.11)


def test_distance_is_in_standard_deviations(result):
    one, other = result.sizes[0].points[4:6]
    spread = np.mean([point.chains[0].run.samples["E"].std() for point in (one, other)])
    expected = spread * (1 / one.coupling - 1 / other.coupling)
    assert distance(one, other, "E/T") == pytest.approx(expected, rel=0.25)


def test_all_chains_must_outlast_the_slowest(result):
    size = result.sizes[-1]
    slow = size.points[4].chains[0]
    slow = replace(slow, convergence=replace(slow.convergence, tau=20))
    points = [*size.points[:4], replace(size.points[4], chains=[slow]), *size.points[5:]]
    assert not list(Workload(size, result.scan.physics, 600).equilibrating((1.13, 1.17)))
    requests = Workload(replace(size, points=points), result.scan.physics, 600).equilibrating(
        (1.13, 1.17)
    )
    assert {round(w.coupling, 2): w.samples for w in requests} == {
        1.12: 4000,
        1.16: 4000,
        1.2: 4000,
    }


def test_a_wide_ladder_is_not_extended_for_a_few_of_its_rungs(scan):
    ladders = [replace(run, ladder=str(run.parameters["L"])) for run in scan.runs]
    result = analysed(replace(scan, runs=ladders), 600)
    window = Window((1.11, 1.17), (1.11, 1.17), 1.0)
    requests = list(Workload(result.sizes[-1], scan.physics, 600).multiplied(window, [], 4))
    assert requests
    assert not any(request.is_extension for request in requests)


def test_a_budget_buys_the_same_share_of_each_request(result):
    requests = NextRound(result, 0, 600).step().requests
    whole = within_budget(requests, np.inf)
    price = sum(request.seconds() for request in whole)
    half = within_budget(requests, price / 2)
    assert sum(request.seconds() for request in half) == pytest.approx(price / 2, rel=0.02)
    assert not within_budget(requests, 0)


def test_the_advice_names_the_couplings_that_refinement_samples(result):
    (advised,) = [each.facts for each in result.advice if each.kind is Advice.SHRINK_ERROR]
    requests = NextRound(result, 0, 600).step().requests
    asked = [each.coupling for each in requests if each.like.parameters["L"] == 32]
    step = 0.04
    assert advised["sizes"] == [64]
    assert advised["low"] < result.transitions[0].position.value < advised["high"]
    assert advised["low"] - step < min(asked) and max(asked) < advised["high"] + step
    assert advised["high"] - advised["low"] < 0.2
