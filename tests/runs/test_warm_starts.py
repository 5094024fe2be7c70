import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phaseline
from phaseline import PhaselineError
from phaseline.campaign.study import read_study
from phaseline.models.cdt.check import check_triangulation
from phaseline.runs import warm_starts
from phaseline.runs.planning import extend

BOTH = 'start = ["from-below", "from-above"]'
FAILING_POTTS = """
from phaseline import RunError
from phaseline.models.potts.model import Potts

def fail():
    raise RunError("it broke")

class Failing(Potts):
    def start_from(self, point, *arguments):
        chain = super().start_from(point, *arguments)
        if point.T == 1:
            chain.freeze = fail
        return chain
"""


def write_study(folder, parameters, sampling="samples = 20", model="potts"):
    path = folder / "study.toml"
    path.write_text(
        f'model = "{model}"\nseed = 1\n[parameters]\n{parameters}\n[sampling]\n{sampling}\n'
    )
    return path


@settings(max_examples=50, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.sampled_from(warm_starts.WARM_STARTS), st.integers(1, 3), st.integers(0, 5)),
        min_size=1,
        unique=True,
    )
)
def test_a_parent_is_the_neighbour_named_and_comes_first(grid):
    points = [{"start": start, "L": size, "T": value} for start, size, value in grid]
    parents = warm_starts.parents(points, "T", "L")
    for child, (start, size, value) in enumerate(grid):
        allowed = {
            "from-below": [
                (0, value - t) for s, n, t in grid if (s, n) == (start, size) and t < value
            ],
            "from-above": [
                (0, t - value) for s, n, t in grid if (s, n) == (start, size) and t > value
            ],
            "from-smaller": [
                (size - n, abs(t - value)) for s, n, t in grid if s == start and n < size
            ],
        }[start]
        assert (child in parents) == bool(allowed)
        if allowed:
            _, parent_size, parent_value = grid[parents[child]]
            assert (size - parent_size, abs(parent_value - value)) == min(allowed)
            assert parents[child] not in list(parents)[list(parents).index(child) :]


def test_starts_from_both_phases_give_the_hysteresis_interval(tmp_path):
    grid = 'q = 20\nL = 48\nalgorithm = "metropolis"\nT = { from = 0.5, to = 0.68, points = 13 }'
    sampling = (
        "samples = 400\nthermalisation = 3000\nsweeps_per_sample = 8\n[analysis]\ndetectors = []"
    )
    result, _ = phaseline.run(write_study(tmp_path, f"{grid}\n{BOTH}", sampling), tmp_path)
    (found,) = result.transitions
    low, high = found.interval
    assert low < 1 / np.log(1 + np.sqrt(20)) < high
    torn = [point.coupling for point in result.sizes[0].points if point.starts_disagree]
    assert low < min(torn) <= max(torn) < high
    assert found.order.kind == "first"


def test_the_samples_depend_on_neither_workers_nor_the_parent_s_progress(tmp_path):
    def scan(name, workers, *counts):
        for count in counts:
            study = write_study(
                tmp_path, f"q = 3\nL = 8\nT = [0.9, 1, 1.1]\n{BOTH}", f"samples = {count}"
            )
            phaseline.simulate(study, tmp_path / name, workers=workers)
        return phaseline.load_scan(tmp_path / name).runs

    for one, other in zip(scan("a", 1, 50), scan("b", 2, 5, 50), strict=True):
        pd.testing.assert_frame_equal(one.samples, other.samples)


def test_a_run_begins_where_its_parent_s_thermalisation_ended(tmp_path):
    # So cold that Metropolis changes nothing, while a start of its own would draw another colour.
    grid = 'q = 200\nL = [4, 12]\nT = 0.15\nalgorithm = "metropolis"\nstart = "from-smaller"'
    sampling = "samples = 1\nthermalisation = 40000\nsweeps_per_sample = 1"
    phaseline.simulate(write_study(tmp_path, grid, sampling), tmp_path)
    small, large = (phaseline.load_state(tmp_path, L=side)["configurations"][0] for side in (4, 12))
    np.testing.assert_array_equal(large, np.tile(small, (3, 3)))


def test_cdt_grows_from_a_smaller_volume(tmp_path):
    grid = 'topology = "sphere"\nvolume = [400, 1600]\nkappa0 = 2.2\ndelta = 0.6'
    grid += '\nstart = "from-smaller"'
    sampling = "samples = 200\nthermalisation = 1000\nsweeps_per_sample = 2"
    phaseline.simulate(write_study(tmp_path, grid, sampling, "cdt"), tmp_path)
    check_triangulation(phaseline.load_triangulation(tmp_path, volume=1600), "sphere")
    for run in phaseline.load_scan(tmp_path).runs:
        assert run.samples["N41"].mean() == pytest.approx(run.parameters["volume"], rel=0.05)


def test_a_failed_run_does_not_take_those_after_it_along(tmp_path):
    (tmp_path / "failing.py").write_text(FAILING_POTTS)
    study = write_study(tmp_path, 'q = 2\nL = 4\nT = [0.9, 1, 1.1]\nstart = "from-below"')
    study.write_text(study.read_text().replace('"potts"', '"failing:Failing"'))
    status = phaseline.simulate(study, tmp_path, workers=1)
    states = {run.plan.parameters["T"]: run.state for run in status.runs}
    assert states == {0.9: "finished", 1: "failed", 1.1: "finished"}


def test_a_run_keeps_its_parent_when_points_are_added(tmp_path):
    def planned(held, temperatures):
        grid = f'q = 2\nL = 4\nT = {temperatures}\nstart = "from-below"'
        return extend(held, read_study(write_study(tmp_path, grid)))

    first = planned(None, [1, 3])
    later = planned(first, [2, 3])
    assert later.groups[:2] == first.groups
    assert len(later.requested) == 3


def test_replicas_are_independent_and_the_first_is_the_usual_run(tmp_path):
    grid = "q = 2\nL = 8\nT = 1.2"
    phaseline.simulate(write_study(tmp_path, grid), tmp_path)
    (usual,) = phaseline.load_scan(tmp_path).runs
    phaseline.simulate(write_study(tmp_path, grid, "samples = 20\nreplicas = 3"), tmp_path)
    runs = phaseline.load_scan(tmp_path).runs
    assert sorted(run.replica for run in runs) == [0, 1, 2]
    assert len({tuple(run.samples["E"]) for run in runs}) == 3
    assert usual.name in {run.name for run in runs}


def test_a_potts_run_starts_from_another_folder_s_state(tmp_path):
    phaseline.simulate(write_study(tmp_path, "q = 9\nL = 6\nT = 0.05"), tmp_path / "first")
    state = phaseline.load_state(tmp_path / "first")
    study = write_study(
        tmp_path,
        'q = 9\nL = 6\nT = 0.06\nalgorithm = "metropolis"',
        "samples = 1\nthermalisation = 9",
    )
    phaseline.simulate(study, tmp_path / "second", start=state)
    found = phaseline.load_state(tmp_path / "second")
    np.testing.assert_array_equal(found["configurations"], state["configurations"])
    with pytest.raises(PhaselineError, match="colours from 0 to 8"):
        phaseline.simulate(study, tmp_path, start={"configurations": state["configurations"] + 9})


@pytest.mark.parametrize(
    ("model", "grid", "sampling", "cause"),
    [
        ("toy_model:Toy", 'g = 1\nstart = "from-below"', "", "line 5.*cannot start from another"),
        ("toy_model:Toy", "g = [1, 2]", "tempering = true", "line 6.*needs a model with an action"),
        ("potts", f"q = 2\nL = 4\nT = [1, 2]\n{BOTH}", "tempering = true", "cannot also start"),
        ("potts", "q = 2\nL = 4\nT = [1, 2]", 'along = "L"', "none of the model's couplings: T"),
    ],
)
def test_what_cannot_be_done_is_refused(tmp_path, model, grid, sampling, cause):
    with pytest.raises(PhaselineError, match=cause):
        read_study(write_study(tmp_path, grid, sampling, model))
