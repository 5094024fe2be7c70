"""A missing or corrupt file is named by every command, and costs no sample that survives."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import phaseline
from phaseline import PhaselineError
from phaseline.campaign.refinement import with_endings
from phaseline.campaign.study import read_study
from phaseline.runs import runner
from phaseline.runs.decisions import Decision, Decisions
from phaseline.runs.piece import Piece, run_piece
from phaseline.runs.store import Store
from processes import Processes, exported, output_of
from toy_model import write_study

QUICK = "thermalisation = 3\nsweeps_per_sample = 1"
POTTS = 'model = "potts"\nseed = 1\n[parameters]\nq = 2\nL = 4\n{}\n[sampling]\n{}\nsamples = {}\n'
WARM = 'T = [1, 2]\nstart = "from-below"'


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


HARMS = {
    "missing": Path.unlink,
    "empty": lambda path: os.truncate(path, 0),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "flipped": flip,
}


def toy_study(folder, samples=3, grid="g = [-1, 0, 1]", head="seed = 1"):
    return write_study(folder, grid, f"samples = {samples}\nconfigurations = 3\n{QUICK}", head)


def potts_study(folder, grid, samples=3):
    (folder / "study.toml").write_text(POTTS.format(grid, QUICK, samples))
    return folder / "study.toml"


def simulate_in_steps(study, folder):
    """In this process, with a checkpoint after each step of a chain."""
    store = Store(folder)
    plan = store.register(read_study(study))
    for group in map(store.group, plan.groups):
        while not group.checkpoint().is_over(group.group):
            piece = Piece(group, plan.model, plan.seed, plan.layouts, 0)
            assert not run_piece(piece, lambda: True).damage
    return [store.group(group).folder for group in plan.groups]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def states(folder):
    return [run.state for run in phaseline.read_status(folder).runs]


@pytest.fixture
def groups(tmp_path):
    return simulate_in_steps(toy_study(tmp_path), tmp_path)


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(("pattern", "index"), [("check*", -1), ("samples*", 0), ("samples*", -1)])
def test_every_function_names_the_file_and_changes_nothing(tmp_path, groups, pattern, index, harm):
    path = sorted(groups[0].glob(pattern))[index]
    HARMS[harm](path)
    before = contents(tmp_path)
    status = phaseline.read_status(tmp_path)
    assert status.is_damaged and path.name in str(status)
    assert states(tmp_path) == ["damaged", "finished", "finished"]
    for call in (
        lambda: phaseline.simulate(tmp_path / "study.toml", tmp_path),
        lambda: phaseline.run(tmp_path / "study.toml", tmp_path),
        lambda: phaseline.export(tmp_path, tmp_path / "samples.csv"),
        lambda: phaseline.analyze_files([tmp_path], tmp_path / "report"),
        lambda: phaseline.load_scan(tmp_path),
        lambda: phaseline.load_state(tmp_path, g=-1.0),
    ):
        with pytest.raises(PhaselineError, match=path.name):
            call()
    assert contents(tmp_path) == before
    assert phaseline.load_state(tmp_path, g=1.0)


@pytest.mark.parametrize("name", ["format-1", "format-2/warm", "format-2/ladder"])
def test_a_stored_folder_is_whole_until_its_only_checkpoint_is_lost(tmp_path, name):
    folder = shutil.copytree(Path(__file__).parent / name, tmp_path / "old")
    assert not phaseline.read_status(folder).damage
    next(folder.rglob("checkpoint-*")).unlink()
    with pytest.raises(PhaselineError, match=r"checkpoint-000001\.npz is missing"):
        exported(folder)


def test_the_other_runs_go_on_and_the_remedy_gives_the_same_samples(tmp_path, groups):
    for path in groups[0].glob("checkpoint-*"):
        path.unlink()
    before, study = contents(groups[0]), toy_study(tmp_path, samples=6)
    with pytest.raises(PhaselineError, match="2 of 3 runs finished, 1 damaged"):
        phaseline.simulate(study, tmp_path, workers=1)
    assert contents(groups[0]) == before

    groups[0].rename(tmp_path / "moved")
    assert len(phaseline.load_scan(tmp_path).runs) == 2
    assert "1 waiting" in phaseline.read_status(tmp_path).warnings()[0]
    phaseline.simulate(study, tmp_path, workers=1)
    simulate_in_steps(toy_study(tmp_path), tmp_path / "whole")
    simulate_in_steps(toy_study(tmp_path, samples=6), tmp_path / "whole")
    assert exported(tmp_path) == exported(tmp_path / "whole")


def test_a_group_that_has_lost_every_file_is_named_and_simulated_again(tmp_path, groups):
    whole = exported(tmp_path)
    for path in groups[0].iterdir():
        path.unlink()
    with pytest.raises(PhaselineError, match="has lost its checkpoints and samples"):
        exported(tmp_path)
    phaseline.simulate(tmp_path / "study.toml", tmp_path, workers=1)
    assert exported(tmp_path) == whole


def test_a_purge_of_empty_files_is_no_damage_and_lets_no_late_writer_in(tmp_path, groups):
    whole, store = exported(tmp_path), Store(tmp_path)
    for path in groups[0].iterdir():
        if not path.stat().st_size:
            path.unlink()
    group = store.group(store.plan().groups[0])
    late = group.unstarted()
    assert group.publish(late, late.runs, {}, {"0": np.ones((1, 3))}).number > 1
    assert exported(tmp_path) == whole


def test_a_segment_that_is_lost_while_a_command_runs_is_named(tmp_path, groups, monkeypatch):
    path = next(groups[0].glob("samples-*"))
    monkeypatch.setattr(runner, "warm_up", lambda *_: path.unlink())
    with pytest.raises(PhaselineError, match=f"{path.name} is missing"):
        phaseline.simulate(toy_study(tmp_path, samples=6), tmp_path, workers=1)


@pytest.mark.parametrize("pattern", ["plan-*", "*/checkpoint-*", "*/samples-*"])
def test_no_flipped_bit_changes_the_answer_unnoticed(tmp_path, pattern):
    def answer():
        scan = phaseline.load_scan(tmp_path)
        (run,) = scan.runs
        kept = [block.tolist() for block in run.configurations.blocks()]
        state = {name: each.tolist() for name, each in phaseline.load_state(tmp_path).items()}
        return scan.physics, scan.provenance, run.parameters, run.samples.to_dict(), kept, state

    simulate_in_steps(toy_study(tmp_path, grid="g = 1"), tmp_path)
    path, right = max((tmp_path / "runs").glob(pattern)), answer()
    whole = path.read_bytes()
    for place in range(0, len(whole), 3):
        content = bytearray(whole)
        content[place] ^= 1 << place % 8
        path.write_bytes(content)
        try:
            assert answer() == right
        except PhaselineError as error:
            assert path.name in str(error)


def test_a_plan_without_a_checksum_is_compared_with_its_identities(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "old")
    path = next(folder.rglob("plan-*"))
    plan = json.loads(path.read_text())
    plan["groups"][0]["runs"][0]["parameters"]["g"] = 3.0
    path.write_text(json.dumps(plan))
    with pytest.raises(PhaselineError, match=f"{path.name} is damaged"):
        phaseline.load_scan(folder)


def test_a_missing_plan_is_named_and_only_the_same_study_takes_its_runs_up(tmp_path, groups):
    whole = exported(tmp_path)
    (tmp_path / "runs/plan-000001.json").unlink()
    for call in (
        lambda: phaseline.read_status(tmp_path),
        lambda: exported(tmp_path),
        lambda: phaseline.analyze_files([tmp_path], tmp_path / "report"),
        lambda: phaseline.simulate(toy_study(tmp_path, head="seed = 2"), tmp_path),
    ):
        with pytest.raises(PhaselineError, match=r"plan-000001\.json is missing"):
            call()
    before = contents(groups[0])
    phaseline.simulate(toy_study(tmp_path), tmp_path)
    assert (exported(tmp_path), contents(groups[0])) == (whole, before)


def test_an_earlier_plan_does_not_hide_the_runs_of_a_missing_one(tmp_path, groups):
    simulate_in_steps(toy_study(tmp_path, grid="g = 2"), tmp_path)
    (tmp_path / "runs/plan-000002.json").unlink()
    assert phaseline.read_status(tmp_path).is_damaged
    with pytest.raises(PhaselineError, match=r"plan-000002\.json is missing"):
        exported(tmp_path)


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_decision_is_named_and_the_samples_can_be_read(tmp_path, groups, harm):
    decisions = Decisions(tmp_path)
    for number in (1, 2):
        decisions.publish(number, Decision(goal="0" * 64, readings={}, orders=[]))
    HARMS[harm](path := decisions.path(1))
    study = tmp_path / "study.toml"
    study.write_text(study.read_text() + "[refine]\nerror = 0.1\n")
    simulate_in_steps(study, tmp_path)
    assert phaseline.read_status(tmp_path).is_damaged
    assert path.name in with_endings(phaseline.load_scan(tmp_path), tmp_path).warnings[0]
    with pytest.raises(PhaselineError, match=path.name):
        phaseline.simulate(study, tmp_path)


@pytest.mark.parametrize("harm", ["missing", "cut"])
def test_a_damaged_warm_start_stops_only_a_run_that_has_not_begun(tmp_path, harm):
    parent, child = simulate_in_steps(potts_study(tmp_path, WARM), tmp_path)
    HARMS[harm](parent / "thermalised.npz")
    assert "thermalised.npz" in phaseline.load_scan(tmp_path).warnings[0]
    study = potts_study(tmp_path, WARM, samples=6)
    assert not phaseline.simulate(study, tmp_path, workers=2).unfinished
    assert not phaseline.read_status(tmp_path).is_damaged

    shutil.rmtree(child)
    with pytest.raises(PhaselineError, match=r"thermalised\.npz"):
        phaseline.simulate(study, tmp_path, workers=1)
    assert states(tmp_path) == ["finished", "damaged"]


def test_a_damaged_copy_of_a_user_s_start_is_written_again(tmp_path):
    np.savez(tmp_path / "start.npz", configurations=np.zeros((1, 4, 4), np.uint8))
    study = potts_study(tmp_path, 'T = 1\nstart = "start.npz"')
    Store(tmp_path).register(read_study(study))
    flip(path := next(tmp_path.glob("runs/start-*")))
    assert path.name in str(phaseline.read_status(tmp_path))
    phaseline.simulate(study, tmp_path, workers=1)
    assert not phaseline.read_status(tmp_path).damage


@pytest.mark.parametrize("kind", ["in steps", "in one piece", "warm"])
def test_what_a_kill_leaves_at_any_moment_is_no_damage_and_resumes(tmp_path, monkeypatch, kind):
    study = potts_study(tmp_path, WARM, 1) if kind == "warm" else toy_study(tmp_path, 3, "g = 1")
    store, moments = Store(tmp_path / "out"), []
    plan = store.register(read_study(study))

    def copying_first(call):
        def copy_and_call(*arguments, **options):
            moments.append((list(store.folder.glob("runs/*/")), contents(store.folder)))
            return call(*arguments, **options)

        return copy_and_call

    with monkeypatch.context() as patch:
        for name in ("fsync", "link", "replace", "unlink", "mkdir"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        patch.setattr(Path, "write_bytes", copying_first(Path.write_bytes))
        if kind == "in steps":
            simulate_in_steps(study, store.folder)
        for group in map(store.group, plan.groups):
            run_piece(Piece(group, plan.model, plan.seed, plan.layouts, 1e9), lambda: False)
    whole = exported(store.folder)
    assert len(moments) > 10
    for number, (folders, files) in enumerate(moments):
        left = tmp_path / str(number)
        for folder in [store.folder / "runs", *folders]:
            (left / folder.relative_to(store.folder)).mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            (left / path.relative_to(store.folder)).write_bytes(content)
        assert not phaseline.read_status(left).damage
        simulate_in_steps(study, left)
        assert exported(left) == whole


def test_the_mark_of_a_first_checkpoint_does_not_outlast_the_next_command(tmp_path, groups):
    (mark := groups[0].with_name(f"{groups[0].name}.starting")).touch()
    phaseline.simulate(tmp_path / "study.toml", tmp_path)
    assert not mark.exists()


def test_each_command_fails_with_the_name_of_the_file(tmp_path, groups):
    flip(path := next(groups[0].glob("samples-*")))
    with Processes() as processes:
        for arguments in (
            ["status", tmp_path],
            ["export", tmp_path, tmp_path / "samples.csv"],
            ["simulate", tmp_path / "study.toml", "-o", tmp_path],
        ):
            command = processes.command(*arguments)
            assert output_of(command).count(f"{path} is damaged") == 1
            assert command.returncode == 1


def test_export_warns_of_a_run_whose_folder_is_gone(tmp_path, groups):
    shutil.rmtree(groups[0])
    with Processes() as processes:
        command = processes.command("export", tmp_path, tmp_path / "samples.csv")
        assert "warning: 2 of 3 runs finished, 1 waiting" in output_of(command)
        assert command.returncode == 0
