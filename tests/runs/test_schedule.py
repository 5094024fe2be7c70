"""The order of pieces, seen through an executor that runs them in this process."""

import contextlib
import dataclasses
import math

import pytest

from phaseline import PhaselineError
from phaseline.campaign.study import read_study
from phaseline.runs import runner
from phaseline.runs.claims import Claims
from phaseline.runs.executor import Lost, attempt
from phaseline.runs.store import GroupStore, Store
from toy_model import write_study

THERMALISED_AT = 3


class Inline:
    """A piece is one step of the chain. `fate` may give another reply in its place."""

    workers = 1

    def __init__(self, fate=lambda name: None):
        self.fate, self.order, self.pieces = fate, [], []

    has_room = property(lambda self: not self.pieces)
    is_busy = property(lambda self: bool(self.pieces))

    def submit(self, piece, urgent):
        self.order.append(piece.store.group.name)
        self.pieces.append(piece)

    def collect(self, timeout):
        pieces, self.pieces = self.pieces, []
        return [self.fate(each.store.group.name) or attempt(each, lambda: True) for each in pieces]

    def stop(self):
        pass


@pytest.fixture
def folder(tmp_path):
    sampling = "samples = 6\nthermalisation = 3\nsweeps_per_sample = 1"
    store = Store(tmp_path)
    return store, store.register(read_study(write_study(tmp_path, "g = [1, 2, 3, 4]", sampling)))


def advance(store, plan, executor, watch=lambda *_: None):
    return runner.advance_runs(
        store, plan, plan.groups, lambda _: contextlib.nullcontext(executor), math.inf, watch
    )


def make_wait(monkeypatch, store, plan, parents, pieces=THERMALISED_AT):
    """Only the schedule sees this kinship: a group can start after its parent's first pieces."""
    groups = {group.name: group for group in plan.groups}
    kin = [group.model_copy(update={"parent": parents.get(name)}) for name, group in groups.items()]

    def can_start(self):
        parent = self.group.parent
        return parent is None or store.group(groups[parent]).checkpoint().number >= pieces

    def run_as_orphan(piece, should_stop, run=attempt):
        orphan = store.group(groups[piece.store.group.name])
        return run(dataclasses.replace(piece, store=orphan), should_stop)

    monkeypatch.setattr(GroupStore, "can_start", can_start)
    monkeypatch.setitem(globals(), "attempt", run_as_orphan)
    return plan.model_copy(update={"groups": kin})


def test_parents_go_first_and_children_start_in_the_middle_of_their_run(folder, monkeypatch):
    store, plan = folder
    grandchild, child, other, parent = plan.requested
    plan = make_wait(monkeypatch, store, plan, {grandchild: child, child: parent})
    warmed = []
    monkeypatch.setattr(runner, "warm_up", lambda model, run, *_: warmed.append(run.name))
    executor = Inline()
    assert not advance(store, plan, executor).unfinished
    assert executor.order[:6] == [parent] * THERMALISED_AT + [child] * THERMALISED_AT
    assert parent in executor.order[6:]
    assert warmed == [other]


def test_a_parent_that_leaves_nothing_is_reported(folder, monkeypatch):
    store, plan = folder
    child, parent, *_ = plan.requested
    plan = make_wait(monkeypatch, store, plan, {child: parent}, pieces=math.inf)
    with pytest.raises(PhaselineError, match=f"{child} starts from {parent}"):
        advance(store, plan, Inline())


def test_a_claimed_parent_is_left_to_its_command_and_frees_its_child(folder, monkeypatch):
    store, plan = folder
    child, parent, *_ = plan.requested
    alone = plan.model_copy(update={"groups": plan.groups[1:2]})
    plan = make_wait(monkeypatch, store, plan, {child: parent})
    monkeypatch.setattr(runner, "_POLL_SECONDS", 0)
    monkeypatch.setattr(runner, "_RETRY_SECONDS", 0.01)
    executor = Inline()
    with Claims(store.folder) as other:

        def finish_parent(status, activity):
            if len(status.unfinished) == 2 and activity.elsewhere:
                other.release(parent)
                advance(store, alone, Inline())

        assert other.take(parent)
        assert not advance(store, plan, executor, finish_parent).unfinished
    assert child in executor.order
    assert parent not in executor.order


def test_lost_pieces_are_repeated_unless_they_never_get_through(folder):
    store, plan = folder
    fatal, unlucky, *_ = plan.requested
    executor = Inline(lambda name: Lost(name, deaths=4) if name == fatal else None)
    with pytest.raises(PhaselineError, match=f"12 workers in a row died on {fatal}"):
        advance(store, plan, executor)

    def two_in_three(name):
        return Lost(name, deaths=4) if name == unlucky and executor.order.count(name) % 3 else None

    executor = Inline(two_in_three)
    assert not advance(store, plan, executor).unfinished
