"""The quick, seeded part of benchmarks/validation.py, and what it does not cover."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from known_answers import CROSSOVERS, FEATURELESS, TRANSITIONS, potts_scan
from phaseline import Options, analyze
from phaseline.report.text.answer import headline
from phaseline.report.text.notes import advice, in_words
from phaseline.scan import Physics, Run, Scan
from synthetic import chain


def judged(scan, **options):
    return analyze(scan, Options(**{"detectors": []} | options))


def with_physics(scan, **changes):
    return replace(scan, physics=replace(scan.physics, **changes))


def only(scan, keep):
    return replace(scan, runs=[run for run in scan.runs if keep(**run.parameters)])


@pytest.fixture(scope="module")
def ising():
    return TRANSITIONS["Ising 8-32"].scan(0)


@pytest.mark.parametrize("name", TRANSITIONS)
def test_a_transition_is_found_where_it_is(name):
    case = TRANSITIONS[name]
    result = judged(case.scan(1))
    (found,) = result.transitions
    assert result.verdict == "transition"
    assert abs(found.position.value - case.exact) < 3 * found.position.error < 0.04 * case.exact
    assert found.order.kind in (case.order, "undecided")


@pytest.mark.parametrize("name", ["Ising 8-32", "q = 3, 8-24", "q = 10, 8-16"])
def test_the_order_is_decided(name):
    case = TRANSITIONS[name]
    assert judged(replace(case, samples=12_000).scan(2)).transitions[0].order.kind == case.order


@pytest.mark.parametrize("name", FEATURELESS)
def test_one_phase_has_no_transition(name):
    result = judged(FEATURELESS[name](1))
    assert (result.verdict, result.transitions) == ("none", [])


@pytest.mark.parametrize("name", CROSSOVERS)
def test_a_peak_that_does_not_sharpen_or_runs_away_is_a_crossover(name):
    result = judged(CROSSOVERS[name](1))
    assert (result.verdict, result.transitions) == ("crossover", [])


def test_one_size_gives_a_candidate(ising):
    result = judged(only(ising, lambda L, T: L == 32))
    assert result.verdict == "candidate"
    assert result.transitions[0].position.value == pytest.approx(1.155, abs=0.02)
    assert "L = 16, 64" in " ".join(advice(result))


def test_the_answer_does_not_follow_the_ends(ising):
    whole = judged(ising).transitions[0].position
    cut = judged(only(ising, lambda L, T: 1.07 < T < 1.3)).transitions[0].position
    assert abs(whole.value - cut.value) < whole.error


def test_without_the_dimension_the_order_of_a_continuous_transition_is_not_claimed(ising):
    assert judged(with_physics(ising, dimension=None)).transitions[0].order.kind == "undecided"


def test_beta_as_the_coupling_gives_the_same_transition(ising):
    runs = [
        replace(run, parameters={"L": run.parameters["L"], "b": 1 / run.parameters["T"]})
        for run in ising.runs
    ]
    found = judged(
        with_physics(replace(ising, runs=runs), couplings=["b"], action="b*E")
    ).transitions[0]
    assert abs(found.position.value - np.log(1 + np.sqrt(2))) < 3 * found.position.error < 0.012


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        ("E/T/1.5", "multiplied by 1.5"),
        ("-E/T", "multiplied by -1"),
        ("E", "does not change with T"),
    ],
)
def test_a_wrong_action_is_refused_and_the_verdict_stands(ising, action, reason):
    result = judged(with_physics(ising, action=action))
    assert all(size.reweighting.status == "refused" for size in result.sizes)
    assert reason in in_words(result.sizes[-1].reweighting.obstacle, result)
    assert not result.sizes[-1].order_parameters["m"].bands
    assert result.verdict == "transition"


def test_nothing_is_reweighted_across_a_gap():
    scan = potts_scan(0, 2, [32], [0.8, 0.82, 0.84, 1.5, 1.55, 1.6], 2000)
    (size,) = judged(scan).sizes
    assert size.reweighting.gaps == [(0.84, 1.5)]
    low, high = size.order_parameters["m"].bands
    assert (low.mean.couplings.max(), high.mean.couplings.min()) == pytest.approx((0.84, 1.5))


@pytest.mark.parametrize("method", ["multi", "single"])
def test_reweighted_probabilities_and_order_parameters_pass_through_the_points(ising, method):
    scan = only(ising, lambda L, T: L == 16)
    (size,) = judged(scan, detectors=["logistic-regression"], reweighting=method).sizes
    signals = [size.order_parameters["m"]]
    signals += [found.response for found in size.detectors.values() if found.response]
    for signal in signals:
        (band,) = signal.bands
        for direct, reweighted in [
            (signal.mean, band.mean),
            (signal.susceptibility, band.susceptibility),
        ]:
            shared = np.isclose(direct.couplings[:, None], reweighted.couplings).nonzero()
            errors = np.hypot(direct.errors[shared[0]], reweighted.errors[shared[1]])
            assert len(errors) >= (11 if method == "multi" else 3)
            assert np.all(
                np.abs(direct.values[shared[0]] - reweighted.values[shared[1]]) < 4 * errors
            )


def steps_scan(centres, width, sizes, couplings, starts=(None,)):
    """Two-state mixtures that narrow as 1 / size. Within `width`, a start keeps its phase."""
    rng, runs = np.random.default_rng(0), []
    for size in sizes:
        for g in map(float, couplings):
            for replica, start in enumerate(starts):
                level = 0
                for centre in centres:
                    if start:
                        level += g > centre + {"low": width, "high": -width}[start]
                    else:
                        level += chain(rng, 1500, 2) < (g - centre) * size / width
                table = pd.DataFrame({"x": 1 + level + 0.2 * g + chain(rng, 1500, 2) / size})
                runs.append(
                    Run(f"{size} {g} {start}", {"L": size, "g": g}, table, {}, replica, start)
                )
    return Scan(runs, Physics(["g"], "L", 1))


def test_two_transitions_in_one_scan_are_both_found():
    result = judged(steps_scan([0.3, 0.72], 0.6, [8, 16, 32], np.linspace(0, 1, 61)))
    assert result.verdict == "transition"
    assert [each.order.kind for each in result.transitions] == ["first", "first"]
    for found, exact in zip(result.transitions, [0.3, 0.72], strict=True):
        assert abs(found.position.value - exact) < 3 * found.position.error < 0.02


def test_a_jump_between_two_points_does_not_bracket_the_transition():
    (found,) = judged(steps_scan([0.43], 1e-6, [16, 32], np.linspace(0, 1, 11))).transitions
    assert found.jump == pytest.approx((0.4, 0.5))
    assert (found.kind, found.interval) == ("candidate", (0, 1))


def test_starts_that_disagree_widen_the_interval():
    scan = steps_scan([0.43], 0.15, [32], np.linspace(0, 1, 11), starts=("low", "high"))
    (found,) = judged(scan).transitions
    assert (found.interval, found.order.kind) == (pytest.approx((0.2, 0.6)), "first")


def test_too_few_points_or_unsettled_runs_are_inconclusive():
    scan = FEATURELESS["linear drift, one size"](0)
    assert judged(replace(scan, runs=scan.runs[:4])).verdict == "inconclusive"
    for run in scan.runs[5:8]:
        run.samples["x"] += np.linspace(0, 1, len(run.samples))
    result = judged(scan)
    assert result.verdict == "inconclusive"
    assert re.fullmatch(r"Run longer at 3 of \d+ points, .* in x\.", advice(result)[0])


def marked_unthermalised(scan, size, temperature):
    def is_it(run):
        return run.parameters == {"L": size, "T": temperature}

    runs = [replace(r, is_thermalised=False) if is_it(r) else r for r in scan.runs]
    return replace(scan, runs=runs)


@pytest.fixture(scope="module")
def first_order():
    return potts_scan(3, 10, [8, 12, 18], np.arange(686, 760, 10) / 1000, 4000, spacing=25)


def test_a_run_marked_unthermalised_counts_if_it_visits_both_phases(first_order):
    size = judged(marked_unthermalised(first_order, 18, 0.706)).sizes[-1]
    assert size.equilibrated.all()


def test_a_peak_that_falls_in_a_gap_spoils_neither_the_value_nor_the_order(first_order):
    scan = marked_unthermalised(first_order, 18, 0.706)
    (run,) = [run for run in scan.runs if run.is_thermalised is False]
    metastable = replace(
        run, samples=run.samples[run.samples.m < 0.3].sample(frac=1, random_state=0)
    )
    result = judged(replace(scan, runs=[metastable if r is run else r for r in scan.runs]))
    (found,) = result.transitions
    assert not result.sizes[-1].equilibrated.all()
    assert abs(found.position.value - 1 / np.log(1 + np.sqrt(10))) < 2 * found.position.error
    assert found.order.kind == "first"


@pytest.mark.parametrize(
    ("coupling", "action"),
    [(np.log, "E/exp(g)"), (np.negative, "-E/g"), (lambda T: T - 0.5, "E/(g + 0.5)")],
)
def test_the_ising_chain_has_no_transition_in_any_coupling(coupling, action):
    scan = CROSSOVERS["Ising chain 16-256"](0)
    runs = [
        replace(
            run, parameters={"L": run.parameters["L"], "g": float(coupling(run.parameters["T"]))}
        )
        for run in scan.runs
    ]
    renamed = with_physics(replace(scan, runs=runs), couplings=["g"], action=action)
    assert judged(renamed).verdict == "crossover"


def test_independent_spins_whose_binder_cumulants_cross_have_no_transition():
    rng, runs = np.random.default_rng(0), []
    for size in (16, 32, 64):
        for field in np.linspace(-0.025, 0.2, 16).tolist():
            bulk = rng.binomial(size**2 - 4 * size, expit(2 * field), 3000)
            edge = rng.binomial(4 * size, expit(2 * field + 0.8), 3000)
            table = pd.DataFrame({"m": 2 * (bulk + edge) / size**2 - 1})
            runs.append(Run(f"{size} {field}", {"L": size, "h": field}, table))
    physics = Physics(["h"], "L", 2, "-h*m*L**2", order_parameters={"m": "m"})
    assert not judged(Scan(runs, physics)).transitions


@pytest.mark.parametrize("lowest", [0.57, 0.60, 0.66])
def test_a_grid_too_coarse_gives_neither_a_wrong_transition_nor_a_crossover(lowest):
    result = judged(potts_scan(4, 2, [24, 32, 48], lowest + 0.15 * np.arange(9), 1500))
    assert result.verdict in ("inconclusive", "candidate")


def test_a_start_that_is_still_decaying_belongs_to_the_hysteresis():
    scan = steps_scan([0.43], 0.15, [32], np.linspace(0, 1, 11), starts=("low", "high"))
    for run in scan.runs:
        if run.start == "high" and run.parameters["g"] == pytest.approx(0.3):
            run.samples["x"] -= np.linspace(0, 0.3, len(run.samples))
    assert judged(scan).transitions[0].interval == pytest.approx((0.2, 0.6))


def test_starts_that_are_all_still_relaxing_decide_no_order():
    scan = steps_scan([0.43], 0.15, [32], np.linspace(0, 1, 11), starts=("low", "high"))
    for run in scan.runs:
        if run.start == "high" and 0.25 < run.parameters["g"] < 0.55:
            run.samples["x"] -= np.linspace(0, 0.3, len(run.samples))
    result = judged(scan)
    (found,) = result.transitions
    assert (found.interval, found.order.kind) == (pytest.approx((0.2, 0.6)), "undecided")
    assert "have not converged" in headline(result)


def test_longer_runs_are_advised_only_where_they_help():
    def advised(change):
        scan = FEATURELESS["linear drift, one size"](0)
        runs = [each for run in scan.runs for each in change(run, len(run.samples))]
        return " ".join(advice(judged(replace(scan, runs=runs))))

    def shifted(run, by):
        return replace(run, samples=run.samples.assign(x=run.samples["x"] + by))

    stuck = advised(lambda run, rows: [run, replace(shifted(run, 5), replica=1)])
    assert "replicas disagree on x" in stuck and "longer" not in stuck
    endless = advised(lambda run, rows: [shifted(run, np.linspace(0, 9, rows))])
    assert "x settles at no point" in endless
