import numpy as np
import pytest

import phaseline
from phaseline import PhaselineError
from phaseline.runs import runner
from toy_model import write_study

FIXED = "thermalisation = 20\nsweeps_per_sample = 1"


def simulate(folder, sampling, workers=1):
    folder.mkdir(exist_ok=True)
    study = write_study(folder, "g = [-1, 1]\nsize = 64", f"{FIXED}\n{sampling}")
    phaseline.simulate(study, folder, workers=workers)
    return phaseline.load_scan(folder).runs[0]


def test_configurations_belong_to_evenly_spread_samples_and_change_none(tmp_path):
    run = simulate(tmp_path / "kept", "samples = 50\nconfigurations = 5")
    assert run.configurations.samples.tolist() == [9, 19, 29, 39, 49]
    (block,) = run.configurations.blocks()
    assert (block.shape, block.dtype) == ((5, 64, 64), np.uint8)
    assert block[:, 0, 0].tolist() == (run.samples["sweep"][9::10] % 251).tolist()
    assert all(path.stat().st_size < block.nbytes / 4 for path in tmp_path.rglob("samples-*"))
    plain = simulate(tmp_path / "plain", "samples = 50")
    assert plain.configurations is None and plain.samples.equals(run.samples)


def test_a_run_in_many_pieces_and_extended_keeps_the_same_ones(tmp_path, monkeypatch):
    whole = simulate(tmp_path / "whole", "samples = 40\nconfigurations = 8").configurations
    monkeypatch.setattr(runner._Job, "piece_seconds", lambda _: 0.0)
    simulate(tmp_path / "cut", "samples = 22\nconfigurations = 4", workers=2)
    cut = simulate(tmp_path / "cut", "samples = 40\nconfigurations = 4").configurations
    assert cut.samples.tolist() == whole.samples.tolist()
    assert len(list(cut.blocks())) == 8
    assert np.array_equal(np.concatenate(list(cut.blocks())), next(whole.blocks()))


def test_configurations_that_were_not_kept_cannot_be_asked_for_later(tmp_path):
    simulate(tmp_path, "samples = 20")
    with pytest.raises(PhaselineError, match="keeps 0 configurations, and the study needs 4"):
        simulate(tmp_path, "samples = 20\nconfigurations = 4")


def test_configurations_are_read_only_on_demand_and_damage_is_named(tmp_path):
    kept = simulate(tmp_path, "samples = 20\nconfigurations = 99").configurations
    assert len(kept.samples) == 20
    for path in tmp_path.rglob("samples-*"):
        path.write_bytes(b"")
    with pytest.raises(PhaselineError, match="is damaged"):
        next(kept.blocks())
