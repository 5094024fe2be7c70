"""What a report leaves out, so that it stays small for many runs, couplings and parts."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from phaseline import analyze, write_report
from phaseline.report.figures import chains, comparison
from phaseline.report.files import MOST_FULL_PARTS, draw_report
from phaseline.report.folder import file_names
from phaseline.report.text.notes import warnings
from phaseline.result.notes import Caution, note
from replicated import with_couplings, with_parts, with_replicas
from synthetic import ring_scan


@pytest.fixture(scope="module")
def result():
    return analyze(ring_scan(samples=200), detectors=["logistic-regression"])


def figures_of(report):
    return {name[8:-4].partition("_")[0] for name in report.files if name.endswith(".pdf")}


def test_histories_show_some_of_many_runs_and_the_tables_hold_all(result, tmp_path):
    page = write_report(with_replicas(result, 100), tmp_path).read_text()
    assert "Of the 1100 runs, 110 are shown" in page and page.count('<th title="g=') == 1100
    assert len(pd.read_csv(tmp_path / "figures" / "histories_L=8.csv")) == 110 * 200
    assert len(json.loads((tmp_path / "result.json").read_text())["sizes"][0]["runs"]) == 1100


def test_a_pooled_run_keeps_its_own_coupling(result, tmp_path):
    (size,) = result.sizes
    runs = [chain for point in size.points for chain in point.chains]
    pool = replace(size.points[5], chains=runs, is_pooled=True)
    size = replace(size, points=[pool], detectors={}, order_parameters={}, profile=())
    pooled = replace(result, sizes=[size], order_parameters={}, evidence=None)
    page = write_report(pooled, tmp_path).read_text()
    own = [chain.run.parameters["g"] for chain in runs]
    (written,) = json.loads((tmp_path / "result.json").read_text())["sizes"]
    assert [run["coupling"] for run in written["runs"]] == own and '"g=0.1">0.1<' in page


def test_profiles_show_some_of_many_couplings_and_tabulate_all(result):
    dense = with_couplings(result, 600)
    plot = chains.profiles(dense, dense.sizes[0])
    assert len(plot.figure.axes[0].containers) == 60 and len({row[0] for row in plot.rows}) == 600


@pytest.mark.parametrize("draw", [comparison.answers, comparison.estimates, comparison.outcomes])
def test_a_figure_of_many_parts_fits_a_page_and_tabulates_all(result, draw):
    plot = draw(with_parts(result, 1000))
    assert plot.figure.get_figheight() < 11 and len({row[0] for row in plot.rows}) == 1000


def test_many_parts_leave_out_the_papers_figures(result):
    full, brief = (
        draw_report(with_parts(result, MOST_FULL_PARTS + more)).parts["q=0"]() for more in (0, 1)
    )
    assert figures_of(brief) == {"fisher", "variances", "histories", "profiles"}
    assert figures_of(full) > figures_of(brief) | {"probability", "confusion"}
    assert brief.files["result.json"] == full.files["result.json"]
    assert [b"many parts" in each.files["report.html"] for each in (full, brief)] == [False, True]


def test_a_warning_names_only_the_first_of_many_runs(result):
    empty = note(Caution.EMPTY_RUNS, names=[f"run {number}" for number in range(5000)])
    assert warnings(replace(result, cautions=[empty]))[0].endswith("run 18, run 19, 4980 more.")


def test_names_that_collide_stay_short_and_distinct():
    names = file_names(["a_", "A", "a", "a_2", "a", *(f"{'x' * 80}{n}" for n in range(5000))])
    assert len({name.lower() for name in names}) == 5005 and max(map(len, names)) < 90
