import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phaseline
from phaseline import PhaselineError
from phaseline.campaign.study import read_study
from phaseline.runs.shards import Shard
from phaseline.runs.store import Store
from processes import exported
from toy_model import write_study


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plan")
    (folder / "study.toml").write_text(
        'model = "potts"\n[parameters]\nq = 2\nT = { from = 1, to = 2, points = 6 }\nL = [8, 32]'
    )
    return Store(folder).register(read_study(folder / "study.toml"))


def deal(plan, count):
    return [Shard(index, count).select(plan, plan.groups) for index in range(count)]


def volume(groups):
    return sum(run.parameters["L"] ** 2 for group in groups for run in group.runs)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(1, 14), st.data())
def test_each_group_is_in_one_shard_with_its_parent(plan, count, data):
    names = data.draw(st.permutations(plan.requested))
    parents = {
        name: data.draw(st.none() | st.sampled_from([None, *names[:place]]))
        for place, name in enumerate(names)
    }
    groups = [group.model_copy(update={"parent": parents[group.name]}) for group in plan.groups]
    shards = deal(plan.model_copy(update={"groups": groups}), count)
    assert sorted(group.name for shard in shards for group in shard) == sorted(names)
    for shard in shards:
        assert {group.parent for group in shard} <= {None, *(group.name for group in shard)}


def test_shards_cost_alike_where_dealing_in_turn_would_not(plan):
    assert volume(plan.groups[0::2]) != volume(plan.groups[1::2])
    for count in (2, 3, 6):
        assert len(set(map(volume, deal(plan, count)))) == 1


@pytest.mark.parametrize("first", [0, 1])
def test_shards_make_up_the_whole_study(tmp_path, first):
    study = write_study(tmp_path, "g = [-1, 0, 1]")
    phaseline.simulate(study, tmp_path / "whole", workers=1)
    finished = 0
    for index in range(first, first + 4):
        status = phaseline.simulate(study, tmp_path, workers=1, shard=(index, 4))
        finished += len(status.runs)
        assert len(status.runs) <= 1
        assert len(phaseline.read_status(tmp_path).unfinished) == 3 - finished
    assert exported(tmp_path) == exported(tmp_path / "whole")


@pytest.mark.parametrize("shard", ["3/2", "0/0", "-1/2", "1", "", "/8", "a/b", (1.5, 2), (1, 2, 3)])
def test_an_impossible_shard_is_refused_before_any_work(tmp_path, shard):
    with pytest.raises(PhaselineError, match="is not I/N"):
        phaseline.simulate(write_study(tmp_path), tmp_path / "out", shard=shard)
    assert not (tmp_path / "out").exists()
