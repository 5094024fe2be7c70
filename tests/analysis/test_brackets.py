"""What a jump says of the transition. Here that is at g = 0.43, and the grid's step is 0.1."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import phaseline
from phaseline.report.text.notes import advice
from phaseline.result.notes import Reason
from phaseline.scan import Physics, Run, Scan
from phaseline.stats.convergence import Cause
from synthetic import chain

EXACT = 0.43


def runs_of(share, start=None, size=32, seed=0):
    """`share` gives, for a coupling, the part of its samples that lie in the upper phase."""
    rng, runs = np.random.default_rng([seed, size]), []
    for g in np.linspace(0, 1, 11).round(1).tolist():
        x = 1 + (rng.random(1500) < share(g)) + 0.2 * g + chain(rng, 1500, 2) / size
        name, table = f"{size} {g} {start}", pd.DataFrame({"x": x})
        runs.append(Run(name, {"L": size, "g": g}, table, start=start))
    return runs


def from_both(size, shares, only=None):
    """`shares` has one for each start. `only` are the couplings to keep."""
    return [
        replace(run, replica=index)
        for index, (start, share) in enumerate(zip(("low", "high"), shares, strict=True))
        for run in runs_of(share, start, size, seed=index)
        if only is None or run.parameters["g"] in only
    ]


def judged(runs):
    result = phaseline.analyze(Scan(runs, Physics(["g"], "L", 1)), detectors=[])
    (found,) = result.transitions
    return result, found


@pytest.mark.parametrize("known", [{"start": "low"}, {}])
@pytest.mark.parametrize("spinodal", [0.15, 0.55, 0.75])
def test_where_one_start_gives_way_is_no_bracket(known, spinodal):
    result, found = judged(runs_of(lambda g: g > spinodal, **known))
    assert found.jump == pytest.approx((spinodal - 0.05, spinodal + 0.05))
    assert not found.jump[0] < EXACT < found.jump[1]
    assert found.interval == (0, 1)
    assert found.position.value == pytest.approx(spinodal)
    assert abs(found.position.value - EXACT) < found.position.error
    assert "from both phases" in " ".join(advice(result))


def test_files_that_name_no_start_allow_for_hysteresis():
    _, found = judged(runs_of(lambda g: g > EXACT))
    assert (found.jump, found.interval) == ((0.4, 0.5), (0, 1))


@pytest.mark.parametrize("starts", [["both"], ["low", "high"]])
def test_a_jump_on_which_both_phases_agree_is_the_bracket(starts):
    runs = [
        replace(run, replica=index)
        for index, start in enumerate(starts)
        for run in runs_of(lambda g: g > EXACT, start, seed=index)
    ]
    result, found = judged(runs)
    assert (found.interval, found.jump, result.warnings) == ((0.4, 0.5), None, [])


def test_one_chain_that_passes_between_the_phases_proves_the_jump():
    _, found = judged(runs_of(lambda g: 0.4 if g == 0.4 else g > EXACT, "low"))
    assert (found.interval, found.jump) == ((0.3, 0.5), None)


def test_a_smaller_size_that_mixes_bounds_the_transition():
    small = runs_of(lambda g: 1 / (1 + np.exp((EXACT - g) / 0.08)), "low", size=8)
    _, found = judged(small + runs_of(lambda g: g > 0.55, "low"))
    assert found.jump == (0.5, 0.6)
    assert 0.1 < found.interval[0] < EXACT < found.interval[1] < 0.8


def test_a_loop_that_leaves_the_largest_size_two_points_still_counts():
    def both_ways(size, low, high):
        return from_both(size, [lambda g: g > high, lambda g: g > low])

    small = both_ways(32, 0.15, 0.25)
    assert judged(small)[1].interval == (0.1, 0.3)
    assert judged(small + both_ways(64, 0.05, 0.95))[1].interval == (0, 1)


@pytest.mark.parametrize("stuck", [(0.35, 0.55), (0.05, 0.95)])
def test_chains_that_stick_where_a_smaller_size_sees_nothing_are_no_transition(stuck):
    """As stripes do in the ordered phase of a large Ising lattice."""
    runs = from_both(16, [lambda g: 0, lambda g: 0])
    runs += from_both(64, [lambda g: 0, lambda g: stuck[0] < g < stuck[1]])
    result = phaseline.analyze(Scan(runs, Physics(["g"], "L", 1)), detectors=[])
    assert result.verdict == "none"
    left_out = [
        c for point in result.sizes[-1].points for c in point.chains if c.convergence.problem
    ]
    assert {(each.run.start, each.convergence.problem.cause) for each in left_out} == {
        ("high", Cause.DEFECT)
    }


def test_chains_that_stick_up_to_an_end_of_the_scan_leave_it_open():
    runs = from_both(16, [lambda g: 0, lambda g: 0]) + from_both(
        64, [lambda g: 0, lambda g: g < 0.35]
    )
    result = phaseline.analyze(Scan(runs, Physics(["g"], "L", 1)), detectors=[])
    assert (result.verdict, result.evidence.reason.kind) == ("inconclusive", Reason.STARTS_STICK)


@pytest.mark.parametrize("only", [[0.5], [0.5, 0.6]])
def test_a_loop_does_not_end_where_a_size_has_its_last_point(only):
    small = from_both(8, [lambda g: 1 / (1 + np.exp((0.49 - g) / 0.08))] * 2)
    _, found = judged(small + from_both(64, [lambda g: 0, lambda g: 1], only))
    assert found.interval[0] < EXACT < found.interval[1]


def test_a_few_points_at_a_larger_size_hide_no_loop():
    small = from_both(32, [lambda g: g > 0.55, lambda g: g > 0.25])
    large = from_both(64, [lambda g: 1, lambda g: g < 0.95], only=[0.9, 1.0])
    result = phaseline.analyze(Scan(small + large, Physics(["g"], "L", 1)), detectors=[])
    assert (result.transitions[0].interval, result.transitions[0].is_loop) == ((0.2, 0.6), True)
