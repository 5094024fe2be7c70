import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phaseline
from phaseline import PhaselineError
from phaseline.campaign.study import read_study
from phaseline.runs.export import _as_text
from phaseline.runs.store import Store
from toy_model import write_study


def test_both_formats_hold_the_samples_exactly(tmp_path):
    phaseline.simulate(write_study(tmp_path, "g = [1, -1]"), tmp_path)
    assert phaseline.export(tmp_path, tmp_path / "all.csv") == 100
    phaseline.export(tmp_path, tmp_path / "new" / "all.parquet")
    table = pd.read_parquet(tmp_path / "new" / "all.parquet")
    text = pd.read_csv(tmp_path / "all.csv", engine="pyarrow")
    pd.testing.assert_frame_equal(text, table, check_exact=True)
    assert list(table.columns[-6:]) == ["shift", "run", "phaseline", "x", "y", "sweep"]
    assert table.equals(table.sort_values(["run", "sweep"]))
    for run in phaseline.load_scan(tmp_path).runs:
        rows = table[table["run"] == run.name]
        assert rows["x"].tolist() == run.samples["x"].tolist()
        assert set(rows["g"]) == {run.parameters["g"]}
        assert set(rows["shift"]) == {run.tuned["shift"]}


def test_text_is_no_formula_in_a_spreadsheet(tmp_path):
    phaseline.simulate(write_study(tmp_path, "g = -1\nlabel = '=1+1'"), tmp_path)
    phaseline.export(tmp_path, tmp_path / "all.csv")
    phaseline.export(tmp_path, tmp_path / "all.parquet")
    assert pd.read_csv(tmp_path / "all.csv").loc[0, ["g", "label"]].tolist() == [-1, "'=1+1"]
    assert pd.read_parquet(tmp_path / "all.parquet").loc[0, "label"] == "=1+1"


def test_runs_without_samples_give_a_header(tmp_path):
    Store(tmp_path).register(read_study(write_study(tmp_path)))
    assert phaseline.export(tmp_path, tmp_path / "all.csv") == 0
    assert (tmp_path / "all.csv").read_text().endswith("run,phaseline,x,y,sweep\n")
    with pytest.raises(PhaselineError, match="no samples to analyse"):
        phaseline.load_scan(tmp_path)


def test_other_kinds_of_file_are_refused(tmp_path):
    with pytest.raises(PhaselineError, match=r"must end in \.csv or \.parquet"):
        phaseline.export(tmp_path, tmp_path / "all.xlsx")


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.floats() | st.integers(-(10**17), 10**17).map(float), min_size=1))
def test_a_float_is_written_as_itself_and_never_as_an_integer(values):
    for value, text in zip(values, _as_text(np.array(values)).to_pylist(), strict=True):
        assert text is None if np.isnan(value) else float(text) == value
        assert not (text or "").lstrip("-").isdigit()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_export_gives_the_answer_of_its_folder(tmp_path, suffix):
    """A double well from one start: the jump is only where the start gives way."""
    study = tmp_path / "study.toml"
    study.write_text(
        'model = "sticky_model:Sticky"\nseed = 1\n[parameters]\nsize = 8\n'
        "g = { from = -1.1, to = 1.3, points = 13 }\n[sampling]\nsamples = 200\n"
        '[analysis]\ndetectors = ["logistic-regression"]\n'
    )
    phaseline.simulate(study, tmp_path / "out", workers=1)
    phaseline.export(tmp_path / "out", tmp_path / f"all.{suffix}")
    found = []
    for source in (tmp_path / "out", tmp_path / f"all.{suffix}"):
        phaseline.analyze_files(source, tmp_path / "report")
        found.append(json.loads((tmp_path / "report" / "result.json").read_text()))
    for key in ("verdict", "transitions", "other_findings", "advice", "warnings"):
        assert found[0][key] == found[1][key]
    assert found[0]["transitions"] or found[0]["other_findings"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_only_an_export_is_replaced(tmp_path, suffix):
    phaseline.simulate(write_study(tmp_path, "g = [1, -1]"), tmp_path)
    path = tmp_path / f"all.{suffix}"
    for _ in range(2):
        phaseline.export(tmp_path, path)
    table = getattr(pd, f"read_{suffix}")(path)
    save = lambda frame: getattr(frame, f"to_{suffix}")(path, index=False)  # noqa: E731
    save(table.drop(columns="phaseline"))
    assert phaseline.export(tmp_path, path) == 100
    for foreign in (table.assign(mine=1), table[["g", "x"]], table[["x"]].assign(run="a")):
        save(foreign)
        content = path.read_bytes()
        with pytest.raises(PhaselineError, match="cannot replace"):
            phaseline.export(tmp_path, path)
        assert path.read_bytes() == content


def test_an_edited_coupling_is_read_as_edited(tmp_path):
    phaseline.simulate(write_study(tmp_path, "g = [1, -1]"), tmp_path)
    phaseline.export(tmp_path, tmp_path / "all.csv")
    table = pd.read_csv(tmp_path / "all.csv")
    table.assign(g=2 * table["g"]).to_csv(tmp_path / "all.csv", index=False)
    runs = phaseline.read_files(tmp_path / "all.csv", coupling="g").runs
    assert {run.parameters["g"] for run in runs} == {-2, 2}


def test_stored_exports_open():
    folder = Path(__file__).parent / "export-1"
    new, old = (phaseline.read_files(folder / f) for f in ("samples.csv", "without-facts.csv"))
    assert new.physics.action and new.provenance["analysis"] == {"detectors": []}
    for one, other in zip(new.runs, old.runs, strict=True):
        pd.testing.assert_frame_equal(one.samples, other.samples)
        assert one.parameters == other.parameters
