"""A jump on a plane has a narrow bracket only where the data show that it is the transition."""

import numpy as np
import pytest

import phaseline
from phaseline.result.notes import Advice
from phaseline.scan import Scan, as_replicas
from planes import grid, plane

TRANSITION = 0.7
"""In a. The phase of low a gives way elsewhere."""


def mapped(runs):
    result = phaseline.analyze(Scan(as_replicas(runs)), coupling="a,b")
    (boundary,) = result.diagram.boundaries
    return boundary.crossings, " ".join(result.warnings)


def giving_way(spinodal, places, seed=0, **start):
    return plane(lambda a, b: [30 + 20 * (a > spinodal(b)), 3 * b], places, seed, **start).runs


def holds(bracket):
    return min(end[0] for end in bracket) < TRANSITION < max(end[0] for end in bracket)


@pytest.mark.parametrize("start", [{}, {"start": "cold"}])
@pytest.mark.parametrize("columns", [10, 40])
@pytest.mark.parametrize("spinodal", [lambda b: 0.3, lambda b: 0.15 + 0.1 * b])
def test_from_one_start_a_bracket_reaches_the_ends(start, columns, spinodal):
    crossings, warnings = mapped(giving_way(spinodal, grid(columns, 8), **start))
    assert len(crossings) == 8 and "At 8 of 8 crossings" in warnings
    assert all((each.bracket[0][0], each.bracket[1][0]) == (0, 1) for each in crossings)
    assert not any(holds(each.jump) for each in crossings)
    assert all(abs(each.place[0] - spinodal(each.place[1])) < 0.1 for each in crossings)


def test_scattered_points_are_widened_too():
    places = np.random.default_rng(0).random((170, 2))
    crossings, _ = mapped(giving_way(lambda b: 0.4, places))
    assert all(each.jump and not holds(each.jump) for each in crossings)
    assert np.mean([holds(each.bracket) for each in crossings]) > 0.7


def test_a_bracket_ends_at_the_nearest_points_with_both_starts():
    sure = [(a, b) for a, b in grid(10, 6) if a < 0.12 or a > 0.85]
    runs = giving_way(lambda b: 0.3, grid(10, 6), start="high")
    crossings, _ = mapped([*runs, *giving_way(lambda b: 0.8, sure, 1, start="low")])
    for each in crossings:
        assert np.allclose(np.transpose(each.bracket)[0], [1 / 9, 8 / 9])


@pytest.mark.parametrize("starts", [["both"], ["low", "high"]])
def test_a_jump_on_which_both_phases_agree_stays_narrow(starts):
    runs = [
        run
        for seed, start in enumerate(starts)
        for run in giving_way(lambda b: TRANSITION, grid(10, 6), seed, start=start)
    ]
    crossings, warnings = mapped(runs)
    assert not warnings and not any(each.jump for each in crossings)
    assert all(np.allclose(np.transpose(each.bracket)[0], [6 / 9, 7 / 9]) for each in crossings)


@pytest.mark.parametrize("passages", [0, 1, 40])
def test_only_a_chain_that_passes_to_and_fro_proves_a_jump(passages):
    runs = giving_way(lambda b: 0.5, grid(11, 6))
    for run in (run for run in runs if run.parameters["a"] == 0.5):
        run.samples["f0"] += 20 * (np.arange(200) * (passages + 1) // 200 % 2)
    crossings, _ = mapped(runs)
    assert {each.jump is None for each in crossings} == {passages > 1}


def test_neighbours_that_overlap_keep_a_narrow_bracket():
    crossings, warnings = mapped(plane(lambda a, b: [30 + 3 * (a > 0.5)], grid(10, 6)).runs)
    assert not warnings
    assert all(each.bracket[1][0] - each.bracket[0][0] < 0.4 for each in crossings)


@pytest.mark.parametrize("start", ["cold", "both"])
def test_only_wide_brackets_call_for_both_starts(start):
    result = phaseline.analyze(
        Scan(giving_way(lambda b: 0.5, grid(8), start=start)), coupling="a,b"
    )
    expected = [Advice.CROSS_BRACKETS] * (start == "cold") + [Advice.SECOND_SIZE]
    assert [each.kind for each in result.advice] == expected
