"""Files, groups and blocks at one coupling that are not one ensemble."""

import h5py
import numpy as np
import pandas as pd
import pytest

from phaseline import read_files
from phaseline.errors import PhaselineError

TEMPERATURES = [2.0, 2.1, 2.2, 2.3, 2.4]


def write_scan(folder, path, shifts):
    rng = np.random.default_rng(1)
    for word, shift in shifts.items():
        for T in TEMPERATURES:
            file = folder / path.format(T=T, word=word)
            file.parent.mkdir(exist_ok=True)
            energy = rng.normal(T - 4 + shift, 0.1, 100)
            pd.DataFrame({"T": T, "E": energy}).to_csv(file, index=False)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("ising_T{T}_h{word}.csv", (0.1, 0.2)),
        ("isingL{word}T{T}.csv", (16, 32)),
        ("J2={word}/T{T}.csv", (0.3, 0.5)),
    ],
)
def test_a_parameter_in_a_path_is_refused_even_if_the_samples_agree(tmp_path, path, words):
    write_scan(tmp_path, path, dict.fromkeys(words, 0))
    with pytest.raises(PhaselineError, match="its path says"):
        read_files(tmp_path)


@pytest.mark.parametrize("words", [("16", "32"), ("weak", "strong")])
def test_files_that_disagree_everywhere_are_replicas_only_if_declared(tmp_path, words):
    write_scan(tmp_path, "{word}/T{T}.csv", dict(zip(words, (0, 1), strict=True)))
    with pytest.raises(PhaselineError, match="differ in E at 5 of 5 points"):
        read_files(tmp_path)
    assert len(read_files(tmp_path, pattern="{replica}/*.csv").runs) == 10


@pytest.mark.parametrize("shifts", [{"alpha": 0, "omega": 0}, {"hot": 0, "cold": 1}])
def test_files_that_agree_or_are_named_as_starts_are_replicas(tmp_path, shifts):
    write_scan(tmp_path, "{word}/T{T}.csv", shifts)
    assert len(read_files(tmp_path).runs) == 10


def test_groups_of_two_observables_are_not_replicas(tmp_path):
    rng = np.random.default_rng(2)
    for number, T in enumerate(TEMPERATURES):
        with h5py.File(tmp_path / f"{number}.h5", "w") as file:
            file.attrs["T"] = T
            file["E/timeseries"] = rng.normal(-2, 0.1, 100)
            file["M/timeseries"] = rng.normal(0.5, 0.1, 100)
    with pytest.raises(PhaselineError, match="differ in timeseries"):
        read_files(tmp_path)


def test_a_closing_comment_belongs_to_the_block_above(tmp_path):
    rng = np.random.default_rng(3)
    written = {(L, T): rng.normal(size=50).round(5) for L in (8, 16, 32) for T in TEMPERATURES}
    for (L, T), energy in written.items():
        rows = "".join(f"{each:.5f} {rng.normal():.5f}\n" for each in energy)
        with (tmp_path / f"T{T}.dat").open("a") as file:
            file.write(f"# L = {L}\n# E M\n{rows}# finished L = {L}\n")
    runs = read_files(tmp_path, pattern="T{T}.dat").runs
    assert len(runs) == len(written)
    for run in runs:
        assert np.allclose(run.samples["E"], written[run.parameters["L"], run.parameters["T"]])
