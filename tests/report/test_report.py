import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from phaseline import Options, analyze
from phaseline.errors import PhaselineError
from phaseline.report import write_report
from phaseline.report.terminal import show
from synthetic import ring_scan, scan_of

LOGISTIC = "logistic-regression"
ONE = Options(detectors=[LOGISTIC])
ODD = r"=<b>[/red]$\oops$"


def read_json(folder):
    return json.loads((folder / "result.json").read_text(), parse_constant=pytest.fail)


def shown(result):
    console = Console(file=io.StringIO(), width=120)
    show(result, console)
    return console.file.getvalue()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    scan = ring_scan()
    scan = replace(
        scan,
        runs=[replace(run, name=ODD + run.name) for run in scan.runs],
        provenance={"study": f"{ODD}\nseed = 1", "seed": np.int64(1), "missing": np.nan},
        warnings=[ODD],
    )
    result = analyze(scan, Options(detectors=[LOGISTIC], order_parameters={ODD: "x"}))
    return result, write_report(result, tmp_path_factory.mktemp("report")).parent


def test_result_json_has_the_agreed_shape(report):
    result, folder = report
    summary = read_json(folder)
    expected = {"format": 1, "coupling": "g", "verdict": "candidate"}
    assert summary.items() >= expected.items()
    (transition,), (size,) = summary["transitions"], summary["sizes"]
    assert transition["value"] == result.transitions[0].position.value
    assert (transition["infinite_volume"], transition["order"]) == (False, "undecided")
    assert (size["size"], size["reweighting"]["status"]) == (8, "unavailable")
    found, estimate = size["detectors"][LOGISTIC], result.sizes[0].median_crossing.estimate
    assert (found["status"], found["reason"], found["accuracy"]) == ("ok", None, 1.0)
    assert found["crossing"].items() >= vars(estimate).items()
    assert list(found["peak"]["intervals"]) == ["1", "2", "3"]


def test_the_page_is_offline_and_its_links_lead_to_files(report):
    _, folder = report
    page = (folder / "report.html").read_text()
    assert [source[:14] for source in re.findall('src="(.*?)"', page)] == ["data:image/png"] * 14
    links = re.findall('href="(.*?)"', page)
    assert len(links) == 43 and all((folder / link).stat().st_size for link in links)


def test_the_page_and_the_terminal_give_the_estimate_with_its_caveat(report):
    result, folder = report
    for text in ((folder / "report.html").read_text(), shown(result)):
        assert str(result.sizes[0].median_crossing.estimate) in text
        assert "no proof of a transition" in " ".join(text.split())


def test_a_figures_numbers_are_the_results(report):
    result, folder = report
    table = pd.read_csv(folder / "figures" / "probability_L=8.csv").set_index("series")
    found = result.sizes[0].detectors[LOGISTIC]
    assert table.value[LOGISTIC].tolist() == pytest.approx(found.response.mean.values)
    assert table.error[LOGISTIC].tolist() == pytest.approx(found.response.mean.errors)
    assert (table.low["crossing"], table.high["crossing"]) == pytest.approx(
        found.crossing.intervals[0]
    )


def test_a_users_text_stays_text(report):
    result, folder = report
    page = (folder / "report.html").read_text()
    assert ODD not in page and ODD.replace("<b>", "&lt;b&gt;") in page
    assert f"variance of {ODD}" in shown(result) and f"Warning: {ODD}" in shown(result)
    assert pd.read_csv(folder / "figures" / "histories_L=8.csv").run[0].startswith("'" + ODD)


def test_a_split_scan_has_a_folder_for_each_part_and_a_comparison(tmp_path):
    scans = [ring_scan(samples=100, points=3, kind=kind) for kind in ("a/b", "a_b")]
    write_report(analyze(replace(scans[0], runs=[*scans[0].runs, *scans[1].runs]), ONE), tmp_path)
    parts = read_json(tmp_path)["parts"]
    assert [part["folder"] for part in parts] == ["kind=a_b", "kind=a_b_"]
    kinds = [read_json(tmp_path / part["folder"])["parameters"]["kind"] for part in parts]
    assert kinds == ["a/b", "a_b"]
    assert pd.read_csv(tmp_path / "figures" / "comparison.csv").scan[0] == "kind = a/b, L = 8"


@pytest.mark.parametrize("values", [[1.0] * 40, [1.0, 3.0, 2.0]])
def test_a_scan_without_any_estimate_is_reported_the_same_each_time(tmp_path, values):
    scan = scan_of(lambda g: {"x": values}, [0, 1, 2])
    for name in "ab":
        write_report(analyze(scan, Options(order_parameters=["x"])), tmp_path / name)
    (size,) = read_json(tmp_path / "a")["sizes"]
    assert size["size"] is None
    assert all(each["status"] == "failed" and each["reason"] for each in size["detectors"].values())
    for path in (tmp_path / "a").rglob("*.*"):
        assert path.read_bytes() == (tmp_path / "b" / path.relative_to(tmp_path / "a")).read_bytes()


def test_the_studies_are_in_result_json_and_on_the_page(report):
    result, folder = report
    studies, (size,) = result.sizes[0].studies, read_json(folder)["sizes"]
    assert size["median"]["systematic_error"] == studies.systematic_error > 0
    assert size["end_dependence"]["retrainings"][0]["ends"] == [0, 1]
    assert size["confusion"]["peak"]["value"] == studies.confusion.peak.value
    assert size["feature_study"]["ranking"][0]["feature"] == "x"
    page = (folder / "report.html").read_text()
    assert f"± {studies.systematic_error:.2g}" in page
    assert str(studies.confusion.peak.estimate) in page


def test_a_new_report_removes_the_old_ones_files_and_no_others(tmp_path):
    scans = [scan_of(lambda g: {"x": [1.0, 3.0, 2.0]}, [0, 1], q=q) for q in (2, 3)]
    write_report(analyze(replace(scans[0], runs=[*scans[0].runs, *scans[1].runs])), tmp_path)
    kept = [tmp_path / "figures" / "mine.png", tmp_path / "q=3" / "figures" / "mine.csv"]
    for path in kept:
        path.touch()
    assert (tmp_path / "q=3" / "figures" / "histories.png").exists()
    write_report(analyze(scans[0]), tmp_path)
    assert {path.stem for path in tmp_path.glob("figures/*")} == {"histories", "mine"}
    assert list(tmp_path.glob("q=*/**/*.*")) == kept[1:]
    assert not (tmp_path / "q=2").exists()


def test_a_folder_that_cannot_be_made_is_named(report, tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(PhaselineError, match=r"cannot write the report into .*taken"):
        write_report(report[0], tmp_path / "taken")
