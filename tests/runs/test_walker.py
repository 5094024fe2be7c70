import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phaseline.campaign.study import read_study
from phaseline.runs import equilibration
from phaseline.runs.checkpoint import RunRecord
from phaseline.runs.planning import extend
from phaseline.runs.walker import Walker
from toy_model import Toy, ToyChain, write_study


def walk(study, call_sweeps=None):
    """The record and the samples of a run. With `call_sweeps`, it is restored after each call."""
    plan = extend(None, read_study(study))

    def open_walker(record, arrays):
        return Walker(Toy(), plan.groups[0].runs, plan.layouts[0], plan.seed, [record], arrays)

    walker, samples = open_walker(RunRecord(), {}), []
    sizes = itertools.cycle(call_sweeps or ())
    while not walker.is_over:
        if call_sweeps:
            samples += walker.samples
            saved = RunRecord.model_validate_json(walker.record.model_dump_json())
            walker = open_walker(saved, walker.arrays())
            walker._call_sweeps = next(sizes)
        walker.step()
    return walker.record.model_copy(update={"cpu_seconds": 0}), samples + walker.samples


@settings(max_examples=20, deadline=None)
@given(
    call_sweeps=st.lists(st.integers(2, 300), min_size=1, max_size=5),
    given_keys=st.sampled_from(["", "thermalisation = 77", "sweeps_per_sample = 13"]),
)
def test_the_path_depends_on_neither_calls_nor_restores(tmp_path_factory, call_sweeps, given_keys):
    folder = tmp_path_factory.mktemp("walk")
    study = write_study(folder, "g = 1\nmemory = 0.93", f"samples = 20\n{given_keys}")
    record, samples = walk(study)
    split_record, split_samples = walk(study, call_sweeps)
    assert split_record == record
    np.testing.assert_array_equal(np.concatenate(split_samples), np.concatenate(samples))


def test_given_thermalisation_and_spacing_are_kept_exactly(tmp_path):
    sampling = "samples = 3\nthermalisation = 100\nsweeps_per_sample = 7"
    record, samples = walk(write_study(tmp_path, "g = 1", sampling))
    assert np.concatenate(samples)[:, 0, 2].tolist() == [107, 114, 121]
    assert (record.thermalisation, record.spacing, record.thermalised) == (100, 7, True)


@pytest.mark.parametrize("seed", range(3))
def test_a_distant_start_is_forgotten_and_the_spacing_follows_the_memory(tmp_path, seed):
    study = write_study(tmp_path, "g = 0\nmemory = 0.95\nstart = 1e6", head=f"seed = {seed}")
    record, samples = walk(study)
    assert record.thermalised
    assert np.abs(np.concatenate(samples)[:, 0, 0]).max() < 5
    assert 8 <= record.spacing <= 45  # tau = 19.5


@pytest.mark.parametrize("memory", [1, 0.99999])
def test_a_frozen_or_very_slow_chain_ends_and_says_so(tmp_path, memory):
    record, _ = walk(write_study(tmp_path, f"g = 0\nmemory = {memory}"))
    assert record.thermalised is False
    assert record.samples == 50
    assert record.thermalisation <= equilibration.MAX_THERMALISATION + equilibration.MAX_PILOT
    assert record.spacing <= equilibration.MAX_SPACING


def test_tuning_is_not_frozen_before_the_chain_is_ready(tmp_path, monkeypatch):
    monkeypatch.setattr("toy_model.TUNING_SWEEPS", 5000)
    record, _ = walk(write_study(tmp_path, "g = 0"))
    assert record.thermalised
    assert record.thermalisation > 5000


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        (lambda self, count, spacing: np.full((count, 3), np.nan), "x is not finite"),
        (lambda self, count, spacing: np.zeros((count, 2)), "shape (1, 2), not (1, 3)"),
    ],
)
def test_unusable_measurements_end_the_run(tmp_path, monkeypatch, sample, cause):
    monkeypatch.setattr(ToyChain, "sample", sample)
    record, _ = walk(write_study(tmp_path, "g = 0"))
    assert cause in record.failure


def test_one_lucky_look_does_not_end_thermalisation(tmp_path, monkeypatch):
    looks = []

    def has_settled(history):
        looks.append(len(history))
        return len(history) == 256 or len(looks) > 4

    monkeypatch.setattr(equilibration, "has_settled", has_settled)
    record, _ = walk(write_study(tmp_path, "g = 0", "samples = 1\nsweeps_per_sample = 1"))
    assert looks[:5] == [128, 256, 512, 640, 768]
    assert (record.thermalised, record.thermalisation) == (True, 2 * 768)
