import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phaseline
from phaseline import PhaselineError
from phaseline.campaign.study import read_study
from phaseline.runs.checkpoint import RunRecord
from phaseline.runs.store import Store
from toy_model import write_study

FORMAT_1 = Path(__file__).with_name("format-1")


def new_group(folder):
    store = Store(folder / "out")
    return store.group(store.register(read_study(write_study(folder))).groups[0])


def append(group, parent, value):
    record = RunRecord(samples=parent.runs[0].samples + 1)
    rows = np.full((1, 3), value)
    return group.publish(parent, [record], {"0/state": rows}, {"0": rows})


def stored_values(group):
    return [int(block[0, 0]) for block in group.samples(group.checkpoint())[0]]


@settings(max_examples=25, deadline=None)
@given(st.lists(st.integers(0, 2), min_size=1, max_size=12))
def test_of_several_writers_only_those_at_the_latest_checkpoint_succeed(tmp_path_factory, turns):
    group = new_group(tmp_path_factory.mktemp("writers"))
    known = [group.checkpoint()] * 3
    expected = []
    for value, writer in enumerate(turns):
        if known[writer].number == len(expected):
            expected.append(value)
        known[writer] = append(group, known[writer], value)
        assert known[writer].number == len(expected)
    assert stored_values(group) == expected
    assert group.restore()[1]["0/state"][0, 0] == expected[-1]
    holding_data = [path for path in group.folder.iterdir() if path.stat().st_size]
    assert len(holding_data) == len(expected) + 1


@pytest.mark.parametrize("successful_syncs", range(4))
def test_a_full_disk_leaves_a_whole_checkpoint(tmp_path, monkeypatch, successful_syncs):
    group = new_group(tmp_path)
    first = append(group, group.checkpoint(), 1)
    syncs = iter(range(successful_syncs))

    def sync(_):
        if next(syncs, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(PhaselineError, match="No space left"):
        patch.setattr(os, "fsync", sync)
        append(group, first, 2)
    append(group, first, 2)
    assert stored_values(group) == [1, 2]
    assert len(list(group.folder.iterdir())) == 4


def test_a_reader_follows_a_checkpoint_that_is_superseded_under_it(tmp_path):
    group = new_group(tmp_path)
    first = append(group, group.checkpoint(), 1)

    def read_slowly(path):
        append(group, first, 2)
        return np.load(path)["0/state"][0, 0]

    assert group._read_latest(read_slowly) == 2


@pytest.mark.parametrize("pattern", ["plan-*", "*/checkpoint-*", "*/samples-*"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_file_is_named(tmp_path, pattern, kept):
    phaseline.simulate(write_study(tmp_path), tmp_path, workers=1)
    path = next((tmp_path / "runs").glob(pattern))
    os.truncate(path, int(kept * path.stat().st_size))
    with pytest.raises(PhaselineError, match=f"{path.name} is damaged"):
        phaseline.load_scan(tmp_path)


def test_a_flipped_bit_in_the_samples_is_found(tmp_path):
    phaseline.simulate(write_study(tmp_path), tmp_path, workers=1)
    path = next(tmp_path.glob("runs/*/samples-*"))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(PhaselineError, match="damaged"):
        phaseline.load_scan(tmp_path)


def test_objects_are_never_unpickled(tmp_path):
    phaseline.simulate(write_study(tmp_path), tmp_path, workers=1)
    np.savez(next(tmp_path.glob("runs/*/samples-*")), **{"0": np.array([{}], dtype=object)})
    with pytest.raises(PhaselineError, match="allow_pickle"):
        phaseline.load_scan(tmp_path)


def test_a_later_format_is_refused(tmp_path):
    new_group(tmp_path)
    path = next(tmp_path.glob("out/runs/plan-*"))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 3}))
    with pytest.raises(PhaselineError, match="has format 3"):
        phaseline.read_status(tmp_path / "out")


def test_a_stored_folder_of_format_1_opens_and_carries_on(tmp_path):
    old = shutil.copytree(FORMAT_1, tmp_path / "old")
    stored = phaseline.load_scan(old)
    assert stored.physics.couplings == ["g"]
    assert stored.runs[0].samples["sweep"].tolist() == [32, 34, 36, 38, 40]

    study = tmp_path / "longer.toml"
    study.write_text(stored.provenance["study"].replace("samples = 5", "samples = 9"))
    for folder in (old, tmp_path / "fresh"):
        phaseline.simulate(study, folder, workers=1)
    (continued,) = phaseline.load_scan(old).runs
    (fresh,) = phaseline.load_scan(tmp_path / "fresh").runs
    assert continued.name == fresh.name
    pd.testing.assert_frame_equal(continued.samples, fresh.samples)
