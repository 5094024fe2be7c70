from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phaseline
from phaseline.analysis.diagram.plane import CENTRE, Plane
from phaseline.errors import PhaselineError
from phaseline.scan import Run, Scan, as_replicas
from planes import (
    ISING_ANCHORS,
    grid,
    ising_miss,
    ising_phase,
    ising_plane,
    misplaced,
    plane,
    smooth_means,
    three_phase_means,
    three_phases,
)
from synthetic import RING, SLICES, chain


def diagram_of(scan, **options):
    return phaseline.analyze(scan, **{"coupling": "a,b"} | options).diagram


def crossings(diagram):
    return [each for boundary in diagram.boundaries for each in boundary.crossings]


def ridge(crossing):
    """Where the runs change phase, whether or not its bracket allows for hysteresis."""
    return crossing.jump or crossing.bracket


def layout(kind, rng):
    if kind == "scattered":
        return rng.random((170, 2))
    if kind == "uneven":
        return [(a**1.5, b) for a, b in grid(12, 9)]
    return [place for place in grid(11) if kind == "grid" or rng.random() > 0.12]


@pytest.fixture(scope="module")
def ising():
    return ising_plane(grid(10, low=-0.82, high=0.86), sizes=[24], seed=5, samples=150)


def test_ising_has_five_phases_and_the_exact_boundaries(ising):
    diagram = diagram_of(ising, coupling=["Kx", "Ky"])
    assert (len(diagram.phases), len(diagram.boundaries), diagram.verdict) == (5, 4, "candidate")
    assert misplaced(diagram, ising_phase) <= 1
    misses = [ising_miss(each) for each in crossings(diagram)]
    assert not any(each.jump for each in crossings(diagram))
    assert len(misses) > 28 and misses.count(None) <= 2
    assert np.mean([each for each in misses if each is not None]) < 0.05
    best = {ising_phase(*phase.centre): phase.traits[0] for phase in diagram.phases}
    assert best["ferro"].feature == "uniform" and best["ferro"].value > 0.9
    assert best["antiferro"].feature == "checkerboard"


def test_a_phase_without_an_anchor_is_like_none(ising):
    anchors = {name: place for name, place in ISING_ANCHORS.items() if name != "stripes y"}
    diagram = diagram_of(ising, coupling="Kx,Ky", anchors=anchors)
    names = {ising_phase(*phase.centre): (phase.name, phase.anchors) for phase in diagram.phases}
    assert names == {name: (name, [name]) for name in anchors} | {"stripes y": ("unknown 1", [])}


def test_two_anchors_in_one_phase_make_no_boundary():
    inside = ising_plane(grid(7, low=-0.3, high=0.3), sizes=[12], samples=200)
    anchors = ["x: Kx=-0.3, Ky=-0.3", "y: Kx=0.3, Ky=0.3"]
    result = phaseline.analyze(inside, coupling="Kx,Ky", anchors=anchors)
    assert [phase.name for phase in result.diagram.phases] == ["x / y"]
    assert not result.diagram.boundaries and "No boundary separates" in result.warnings[0]


@pytest.mark.parametrize(
    ("seed", "kind"), list(enumerate(["grid", "holes", "uneven", "scattered"]))
)
def test_any_layout_shows_jumps_and_no_gradient(seed, kind):
    rng = np.random.default_rng(seed)
    places = layout(kind, rng)
    smooth = diagram_of(plane(smooth_means(rng, 4), places, seed))
    assert (len(smooth.phases), smooth.boundaries, smooth.verdict) == (1, [], "none")
    found = diagram_of(plane(three_phase_means, places, seed))
    assert len(found.phases) == len(found.boundaries) == 3
    assert misplaced(found, three_phases) == 0
    ends = [[three_phases(*end) for end in ridge(each)] for each in crossings(found)]
    assert np.mean([one != other for one, other in ends]) > 0.9


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 999), st.sampled_from(["grid", "holes", "uneven", "scattered"]))
def test_lines_reproduce_a_constant_gradient(seed, kind):
    rng = np.random.default_rng(seed)
    places = np.unique(np.array(layout(kind, rng)) * 10.0 ** rng.integers(-4, 4, 2), axis=0)
    lines = Plane.of(places)
    values = lines.along(lines.scaled(places) @ rng.normal(size=2))
    slopes = np.diff(values) / np.diff(lines.stops)
    assert np.nanmax(np.abs(slopes - slopes[:, [CENTRE]])) < 1e-6
    assert set(lines.edges.ravel()) == set(range(len(places)))


def test_slow_chains_and_offsets_that_no_chain_sees_make_no_boundary():
    rng = np.random.default_rng(3)
    slow = diagram_of(plane(lambda a, b: [a, b, 0, 0], grid(10), tau=40))
    assert not slow.boundaries and slow.verdict == "inconclusive"
    assert sum(site.state == "unsettled" for site in slow.sites) > 80
    assert not diagram_of(plane(lambda a, b: 3 * rng.normal(size=6), grid(10))).boundaries


def test_a_boundary_between_unsettled_runs_is_inconclusive():
    diagram = diagram_of(plane(lambda a, b: [40 * (a > 0.5)], grid(8), tau=60, samples=100))
    assert [each.kind for each in diagram.boundaries] == ["inconclusive"] == [diagram.verdict]


@pytest.mark.parametrize("end", [0.35, 0.7])
def test_a_first_order_line_ends_inside_the_plane(end):
    def means(a, b):
        """The mean-field magnet, whose critical point is at (0.5, end)."""
        m = np.sign(a - 0.5)
        for _ in range(300):
            m = np.tanh((m + 0.2 * (a - 0.5)) / (1 + 1.5 * (b - end) / (1 + end)))
        return [30 * m]

    (boundary,) = diagram_of(plane(means, grid(12))).boundaries
    (tip,) = boundary.ends
    assert abs(tip[1] - end) < 0.15
    assert max(each.place[1] for each in boundary.crossings) < end + 0.15
    assert all(ridge(each)[0][0] < 0.5 < ridge(each)[1][0] for each in boundary.crossings)


def test_hysteresis_widens_the_boundary():
    runs = [
        run
        for seed, (start, edge) in enumerate({"left": 0.7, "right": 0.3}.items())
        for run in plane(
            lambda a, b, edge=edge: [9 * a + 25 * (a > edge), 20 * b],
            grid(10, 6),
            seed,
            start=start,
        ).runs
    ]
    diagram = diagram_of(Scan(as_replicas(runs)))
    assert len(diagram.phases) == 2
    for site in diagram.sites:
        assert (
            (site.state == "hysteresis") == (len(site.phases) == 2) == (0.3 < site.place[0] < 0.7)
        )
    assert len(crossings(diagram)) == 6
    for each in crossings(diagram):
        assert each.has_hysteresis and np.allclose(np.transpose(each.bracket)[0], [2 / 9, 7 / 9])


def test_a_broken_symmetry_is_one_phase_whichever_way_it_breaks():
    rng = np.random.default_rng(0)
    runs = []
    for a, b in grid(9):
        volumes = 20 + rng.normal(size=(4, 150))
        volumes[rng.integers(4)] += 30 * (a < 0.3)
        volumes[rng.integers(2) :: 2] += 8 * (a > 0.7)
        table = pd.DataFrame(dict(zip(SLICES, volumes, strict=True), x=b + chain(rng, 150)))
        runs.append(Run(f"{a} {b}", {"a": a, "b": b, "L": 1}, table))
    diagram = diagram_of(Scan(runs, RING))
    assert len(diagram.phases) == 3
    assert misplaced(diagram, lambda a, b: int(a > 0.3) + int(a > 0.7)) == 0


def test_a_random_sign_is_folded_and_one_that_a_field_sets_is_not():
    rng = np.random.default_rng(1)
    random = phaseline.analyze(
        plane(lambda a, b: [rng.choice([-20, 20]) * (a > 0.5)], grid(8)), coupling="a,b"
    )
    assert len(random.diagram.phases) == 2 and "spontaneous" in random.warnings[0]
    field = phaseline.analyze(plane(lambda a, b: [20 * np.sign(a - 0.5)], grid(8)), coupling="a,b")
    assert len(field.diagram.phases) == 2 and "spontaneous" not in " ".join(field.warnings)
    wave = plane(lambda a, b: [20 * np.sin(5 * a + 4 * b)], grid(6))
    assert not phaseline.analyze(wave, coupling="a,b").warnings


def test_a_feature_that_grows_from_nothing_marks_a_boundary_and_a_gradient_does_not():
    onset = diagram_of(plane(lambda a, b: [6 + 600 * max(0, a - 0.5), 30 * b], grid(10, 6)))
    assert len(onset.phases) == 2
    assert all(ridge(each)[0][0] < 0.5 < ridge(each)[1][0] for each in crossings(onset))
    assert not diagram_of(plane(lambda a, b: [6 + 600 * a, 30 * b], grid(10, 6))).boundaries


def test_a_phase_that_comes_back_is_the_same_phase():
    diagram = diagram_of(plane(lambda a, b: [20 * (0.3 < a < 0.7) + 30, 5 * b], grid(12, 7)))
    assert len(diagram.phases) == len(diagram.boundaries) == 2


@pytest.mark.parametrize(("power", "kind"), [(1, "transition"), (0, "crossover")])
def test_sizes_tell_a_transition_from_a_crossover(power, kind):
    runs = []
    for size in (8, 16, 32):
        width = 0.05 * (32 / size) ** power

        def spread(a, b, width=width):
            return np.sqrt(0.05 + np.cosh((a - 0.5) / width) ** -2)

        def means(a, b, width=width):
            return [4 + 2 * np.tanh((a - 0.5) / width)]

        runs += plane(means, grid(31, 4), size, 2000, 0.5, spread, L=size).runs
    scan = plane(means, [(0, 0)], L=1)
    diagram = diagram_of(replace(scan, runs=runs))
    assert [each.kind for each in diagram.boundaries] == [kind] == [diagram.verdict]
    assert len(diagram.phases) == 1 + power and diagram.size == 32


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coupling": "a,a"}, "two different names"),
        ({"coupling": "a,b,c"}, "two different names"),
        ({"coupling": "a,c"}, "unknown coupling 'c'"),
        ({"anchors": ["x a=1"]}, "is not like"),
        ({"anchors": ["x: a=1"]}, "each of the two couplings"),
        ({"anchors": ["x: a=1, b=nan"]}, "no number"),
        ({"anchors": {"x": {"a": 0, "c": 0}}}, "in the anchor 'x'"),
        ({"anchors": ["x: a=22, b=0"]}, "outside the runs"),
        ({"anchors": ["x: a=0, b=0", "y: a=0.01, b=0"]}, "same nearest point"),
        ({"anchors": ["x: a=0, b=0"], "coupling": "a"}, "needs two couplings"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(PhaselineError, match=message):
        diagram_of(plane(lambda a, b: [a], grid(3), samples=30), **options)


def test_too_few_points():
    with pytest.raises(PhaselineError, match="not on one line"):
        diagram_of(plane(lambda a, b: [a], [(x, 2 * x) for x in range(6)]))
    for places in (grid(2), grid(3), grid(2, 9)):
        assert diagram_of(plane(lambda a, b: [30 * (a > 0.4)], places)).verdict == "inconclusive"
