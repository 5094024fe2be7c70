from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest

import phaseline
from phaseline.scan import Scan, as_replicas
from planes import grid, plane


def diagram_of(scan):
    return phaseline.analyze(scan, coupling="a,b").diagram


@pytest.mark.parametrize("jump", [0, 8])
def test_a_geometric_axis_shows_a_jump_and_invents_none(tmp_path, jump):
    places = list(product(np.geomspace(1e-3, 1, 12), np.linspace(0, 1, 6)))
    scan = plane(lambda a, b: [3 * np.log(a) + jump * (a > 0.03), 10 * b], places)
    result = phaseline.analyze(scan, coupling="a,b")
    brackets = [each.jump for line in result.diagram.boundaries for each in line.crossings]
    assert len(brackets) == (6 if jump else 0)
    assert all(0.01 < low[0] < 0.03 < high[0] < 0.1 for low, high in brackets)
    if jump:
        phaseline.write_report(result, tmp_path)
        assert (tmp_path / "figures/diagram.png").exists()


@pytest.mark.parametrize(
    "places",
    [
        grid(14, 2),
        [(a, 0.5) for a in np.linspace(0, 1, 14)] + [(0.2, b) for b in np.linspace(0, 1, 14)],
    ],
)
def test_too_few_rows_cannot_rule_out_a_boundary(places):
    assert diagram_of(plane(lambda a, b: [50 * (a > 0.5), a + b], places)).verdict != "none"


def table(points, names):
    noise = np.random.default_rng(1).normal(size=(len(points), 100))
    rows = [
        pd.DataFrame(dict(zip(names, point, strict=True)) | {"E": 9 * sum(point) + each})
        for point, each in zip(points, noise, strict=True)
    ]
    return pd.concat(rows)


def test_a_third_parameter_with_a_grid_of_its_own_splits_the_plane():
    points = [(a + 0.05 * j, b, j) for a, b in grid(6) for j in (1, 2)]
    scan = phaseline.scan_from_table(table(points, ["a", "b", "J"]), coupling="a,b")
    parts = phaseline.analyze(scan, coupling="a,b").parts
    assert [len(part.diagram.phases) for part in parts.values()] == [1, 1]


def test_a_comma_in_brackets_is_part_of_a_coupling_s_name():
    points = [(value,) for value in np.linspace(0, 1, 6)]
    scan = phaseline.scan_from_table(table(points, ["J(1,2)"]), coupling="J(1,2)")
    result = phaseline.analyze(scan, coupling="J(1,2)", detectors=[])
    assert (result.coupling, result.diagram) == ("J(1,2)", None)


def test_a_bracket_covers_starts_that_are_far_apart_in_one_region():
    def means(a, b, share):
        return [50 * (share if 0.5 < a < 0.6 else a > 0.5), 20 * b]

    runs = [
        run
        for seed, (start, share) in enumerate({"left": 0.55, "right": 1.1}.items())
        for run in plane(partial(means, share=share), grid(10, 6), seed, start=start).runs
    ]
    (boundary,) = diagram_of(Scan(as_replicas(runs))).boundaries
    for each in boundary.crossings:
        assert each.has_hysteresis
        assert each.bracket[0][0] < 5 / 9 - 0.01 < 5 / 9 + 0.01 < each.bracket[1][0]


def test_a_boundary_does_not_run_along_the_hysteresis_of_another():
    def means(a, b, level):
        return [40, 30] if a > 0.7 else [50 * (b < level), 0]

    runs = [
        run
        for seed, (start, level) in enumerate({"above": 0.45, "below": 0.55}.items())
        for run in plane(partial(means, level=level), grid(12, 9), seed, start=start).runs
    ]
    brackets = [
        each.bracket
        for line in diagram_of(Scan(as_replicas(runs))).boundaries
        for each in line.crossings
    ]
    across = [low[0] for low, high in brackets if low[1] == high[1]]
    assert len(across) >= 9 and min(across) > 0.5
