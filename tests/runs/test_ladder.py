import itertools
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phaseline
from phaseline import PhaselineError
from phaseline.campaign.study import read_study
from phaseline.models import get_model
from phaseline.runs.checkpoint import RunRecord
from phaseline.runs.ladder import Ladder
from phaseline.runs.planning import extend
from phaseline.runs.walker import Walker
from phaseline.stats.autocorrelation import error_of_mean

FORMAT_2 = Path(__file__).with_name("format-2")
SMALL = "q = 3\nL = 8\nT = [0.9, 1.0, 1.1]"
TEMPERED = "tempering = true\nthermalisation = 300\nsweeps_per_sample = 100\nsamples = 30"


def write_study(folder, parameters=SMALL, sampling=TEMPERED, model="potts"):
    path = folder / "study.toml"
    path.write_text(
        f'model = "{model}"\nseed = 1\n[parameters]\n{parameters}\n[sampling]\n{sampling}\n'
    )
    return path


def ladder_of(study, action=None, prepare=lambda chains: None):
    plan = extend(None, read_study(study))
    model, (group,), (layout,) = get_model(plan.model), plan.groups, plan.layouts
    if action:
        layout = layout.model_copy(update={"physics": replace(layout.physics, action=action)})
    chains = [
        model.start(model.parameters(**run.parameters), run.stream(1), 0) for run in group.runs
    ]
    prepare(chains)
    return Ladder(chains, group.runs, layout, 1, {})


def exact_energy(q, side, temperature):
    spins = np.array(list(itertools.product(range(q), repeat=side**2))).reshape(-1, side, side)
    energies = -sum((spins == np.roll(spins, 1, axis)).sum(axis=(1, 2)) for axis in (1, 2))
    return np.average(energies, weights=np.exp(-energies / temperature))


@pytest.mark.parametrize(("action", "is_right"), [(None, True), ("0.7*E/T", False)])
def test_every_rung_has_the_exact_energy(tmp_path, monkeypatch, action, is_right):
    monkeypatch.setattr("phaseline.models.potts.chain._UPDATES_PER_SWAP", 0)
    temperatures = [0.9, 1.2, 1.8]
    parameters = f'q = 3\nL = 3\nT = {temperatures}\nalgorithm = "metropolis"\nstart = "random"'
    ladder = ladder_of(write_study(tmp_path, parameters), action)
    energies = ladder.sample(12_000, 1)[200:, :, 0].T
    misses = [
        abs(series.mean() - exact_energy(3, 3, temperature)) / error_of_mean(series)
        for series, temperature in zip(energies, temperatures, strict=True)
    ]
    assert (max(misses) < 3.5) == is_right
    assert ladder.swaps()[0].round_trips > 300


@pytest.mark.parametrize(
    ("action", "is_right"), [(None, True), ("-(kappa0 + 6*delta)*N0 + delta*N41", False)]
)
def test_cdt_swaps_with_each_rung_s_own_kappa4(tmp_path, monkeypatch, action, is_right):
    monkeypatch.setattr("phaseline.models.cdt.chain._MOVES_PER_SWAP", 300)

    def freeze(chains):
        for chain, kappa4 in zip(chains, (0.89, 0.96), strict=True):
            chain.advance(50)
            chain.tuning.kappa4, chain.tuning.frozen = kappa4, True

    point = 'topology = "sphere"\nslices = 3\nvolume = 100\nepsilon = 0.005\ndelta = 0.6'
    study = write_study(tmp_path, f"{point}\nkappa0 = [2.2, 2.6]", model="cdt")
    ladder = ladder_of(study, action, freeze)
    rows = ladder.sample(5000, 4)[100:, 0]
    n32 = rows[:, 3] - rows[:, 4]
    # From an independent textbook chain at (2.2, 0.6, 0.89).
    assert (abs(n32.mean() - 125.4) < 3.5 * np.hypot(error_of_mean(n32), 0.4)) == is_right
    assert ladder.swaps()[0].accepted > 100


def walk(study, call_sweeps=()):
    """With `call_sweeps`, the ladder is restored after each call."""
    plan = extend(None, read_study(study))
    (group,), sizes, samples = plan.groups, itertools.cycle(call_sweeps), []

    def open_walker(records, arrays):
        return Walker(get_model("potts"), group.runs, plan.layouts[0], 1, records, arrays)

    walker = open_walker([RunRecord() for _ in group.runs], {})
    while not walker.is_over:
        if call_sweeps:
            samples += walker.samples
            walker = open_walker(walker.records(), walker.arrays())
            walker._call_sweeps = next(sizes)
        walker.step()
    records = [record.model_copy(update={"cpu_seconds": 0}) for record in walker.records()]
    return records, np.concatenate(samples + walker.samples)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(
    call_sweeps=st.lists(st.integers(40, 900), min_size=1, max_size=4),
    sampling=st.sampled_from([TEMPERED, "tempering = true\nsamples = 600"]),
)
def test_the_path_depends_on_neither_calls_nor_restores(tmp_path_factory, call_sweeps, sampling):
    study = write_study(tmp_path_factory.mktemp("walk"), sampling=sampling)
    records, samples = walk(study)
    split_records, split_samples = walk(study, call_sweeps)
    assert split_records == records
    assert records[0].swaps.attempts > 0
    np.testing.assert_array_equal(split_samples, samples)


def test_a_kept_configuration_is_the_one_that_was_measured(tmp_path):
    sampling = "tempering = true\nthermalisation = 512\nsweeps_per_sample = 512\nsamples = 40"
    phaseline.simulate(write_study(tmp_path, sampling=f"{sampling}\nconfigurations = 40"), tmp_path)
    for run in phaseline.load_scan(tmp_path).runs:
        spins = np.concatenate(list(run.configurations.blocks()))
        bonds = sum((spins == np.roll(spins, 1, axis)).sum(axis=(1, 2)) for axis in (1, 2))
        assert (-bonds).tolist() == run.samples["E"].tolist()


def rungs(plan):
    return [[run.parameters["T"] for run in group.runs] for group in plan.groups]


def test_runs_keep_their_ladder_when_points_are_added(tmp_path):
    def planned(held, temperatures, sampling="tempering = true"):
        parameters = f"q = 10\nL = 32\nT = {temperatures}"
        return extend(held, read_study(write_study(tmp_path, parameters, sampling)))

    tempered, alone = planned(None, [0.72, 0.7]), planned(None, [0.7, 0.72], "")
    assert rungs(planned(tempered, [0.7, 0.71, 0.72, 0.73])) == [[0.7, 0.72], [0.71, 0.73]]
    assert {run.identity for run in tempered.groups[0].runs}.isdisjoint(
        group.runs[0].identity for group in alone.groups
    )
    with pytest.raises(PhaselineError, match="made without tempering"):
        planned(alone, [0.7, 0.72])
    with pytest.raises(PhaselineError, match="made with tempering"):
        planned(tempered, [0.7, 0.72], "")


def test_a_ladder_inside_the_hysteresis_loop_gives_no_transition(tmp_path):
    grid = "q = 20\nL = 32\nT = { from = 0.586, to = 0.5925, points = 7 }"
    sampling = "tempering = true\nthermalisation = 6000\nsweeps_per_sample = 32\nsamples = 500"
    phaseline.simulate(write_study(tmp_path, grid, sampling), tmp_path)
    assert phaseline.analyze(phaseline.load_scan(tmp_path), detectors=[]).verdict == "inconclusive"


def test_the_report_and_an_export_know_the_ladder(tmp_path):
    sampling = (
        "tempering = true\nsamples = 400\nsweeps_per_sample = 128\n[analysis]\ndetectors = []"
    )
    phaseline.run(write_study(tmp_path, sampling=sampling), tmp_path, workers=1)
    (table,) = (pd.read_csv(path) for path in tmp_path.glob("figures/*swaps*.csv"))
    assert table["swap rate"].between(0.1, 0.9).all()
    assert table["round trips"].min() > 0
    phaseline.export(tmp_path, tmp_path / "all.csv")
    stored, read = phaseline.load_scan(tmp_path), phaseline.read_files(tmp_path / "all.csv")
    assert [run.ladder for run in read.runs] == [run.ladder for run in stored.runs]
    assert stored.runs[0].ladder is not None


@pytest.mark.parametrize(
    ("name", "longer", "runs"), [("ladder", "L = 4", 2), ("warm", "L = [4, 6, 8]", 3)]
)
def test_a_stored_folder_of_format_2_opens_and_carries_on(tmp_path, name, longer, runs):
    old = shutil.copytree(FORMAT_2 / name, tmp_path / "old")
    stored = phaseline.load_scan(old)
    assert [len(run.samples) for run in stored.runs] == [3, 3]
    assert (stored.runs[0].ladder is not None) == (name == "ladder")

    study = tmp_path / "longer.toml"
    text = stored.provenance["study"].replace("samples = 3", "samples = 9")
    study.write_text(text.replace("L = [4, 6]", longer))
    for folder in (old, tmp_path / "fresh"):
        phaseline.simulate(study, folder, workers=1)
    scans = [phaseline.load_scan(folder).runs for folder in (old, tmp_path / "fresh")]
    assert len(scans[0]) == runs
    for continued, fresh in zip(*scans, strict=True):
        pd.testing.assert_frame_equal(continued.samples, fresh.samples)
