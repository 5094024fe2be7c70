"""The samples in examples/paper: their studies make them, and they give the paper's A-C point."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import phaseline

FOLDER = Path(__file__).parents[1] / "examples" / "paper"


@pytest.fixture(scope="module")
def a_c():
    scan = phaseline.read_files(FOLDER / "a-c.parquet", model="cdt")
    runs = [run for run in scan.runs if run.parameters["volume"] == 100_000]
    return phaseline.analyze(
        replace(scan, runs=runs), model="cdt", detectors=["logistic-regression"]
    )


def test_the_crossing_at_a_c_is_the_papers(a_c):
    crossing = a_c.sizes[0].median_crossing.estimate
    assert 4.774 - 0.018 < crossing.value < 4.774 + 0.010
    assert crossing.error < 0.018


def test_n4_tells_a_from_c_and_n0_does_not(a_c):
    found = {each.name: each.found for each in a_c.sizes[0].studies.features.ranking if each.found}
    assert next(iter(found)) == "N4"
    assert found["N4"].crossing
    assert not found["N0"].crossing


def test_a_study_gives_the_samples_beside_it(tmp_path):
    text = (FOLDER / "a-b.toml").read_text(encoding="utf-8")
    first_point = (
        '[parameters]\nvolume = 10000\nkappa0 = 4.8\ndelta = -0.23\nstart = "from-below"\n'
    )
    head, sampling = text[: text.index("[[parameters]]")], text[text.index("[sampling]") :]
    study = tmp_path / "study.toml"
    study.write_text(head + first_point + sampling.replace("samples = 1500", "samples = 20"))
    phaseline.simulate(study, tmp_path, workers=1)
    phaseline.export(tmp_path, tmp_path / "fresh.parquet")
    fresh, shipped = (
        pd.read_parquet(path) for path in (tmp_path / "fresh.parquet", FOLDER / "a-b.parquet")
    )
    same_run = shipped[shipped["run"] == fresh["run"][0]]
    pd.testing.assert_frame_equal(fresh[list(shipped)], same_run[:20].reset_index(drop=True))
