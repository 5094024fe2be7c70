"""The verdict as users meet it: in words, in result.json, in figures and in Python."""

import io
import json
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from rich.console import Console

import phaseline
from known_answers import CROSSOVERS, FEATURELESS, TRANSITIONS, potts_scan
from phaseline.analysis import Options
from phaseline.curves import unbroken
from phaseline.report.figures.comparison import answers
from phaseline.report.schema import summarise
from phaseline.report.terminal import show
from phaseline.report.text.notes import advice, signal_name
from phaseline.result.notes import OrderReason, note
from phaseline.result.verdict import Order, OrderKind
from synthetic import ring_scan, scan_of

VERDICT_ONLY = Options(detectors=[])
ODD = r"<b>$\oops$"


def verdict_of(scan):
    return phaseline.analyze(scan, VERDICT_ONLY)


def with_findings(result, *findings):
    return replace(result, evidence=replace(result.evidence, findings=findings))


def screen(result):
    console = Console(file=io.StringIO(), width=100)
    show(result, console)
    return console.file.getvalue().splitlines()


@pytest.fixture(scope="module")
def ising():
    return verdict_of(TRANSITIONS["Ising 8-32"].scan(0))


@pytest.fixture(scope="module")
def jump():
    temperatures = [0.6, 0.63, 0.66, 0.68, 0.72, 0.75, 0.78, 0.81]
    return verdict_of(potts_scan(0, 10, (32,), temperatures, 1000, 2))


@pytest.fixture(scope="module")
def folder(ising, tmp_path_factory):
    return phaseline.write_report(ising, tmp_path_factory.mktemp("report")).parent


def test_a_transition_opens_the_page_the_terminal_and_the_notebook(ising, folder):
    sentence = str(ising)
    assert f"continuous transition at T = {ising.transitions[0].position}" in sentence
    assert screen(ising)[0] == sentence
    for page in ((folder / "report.html").read_text(), ising._repr_html_()):
        assert page.index(sentence) < page.index("<table") < page.index(advice(ising)[0])


@pytest.mark.parametrize(
    ("scan", "words"),
    [
        (ring_scan, "There may be a transition near g = 0.4"),
        (lambda: CROSSOVERS["smooth step with a bump"](0), "only a crossover near g = 0."),
        (lambda: CROSSOVERS["Ising chain 16-256"](0), "keeps moving as the size grows"),
        (lambda: FEATURELESS["linear drift"](0), "no sign of a transition between g = 0.5 and 1.5"),
        (lambda: ring_scan(points=2), "cannot tell whether there is a transition: fewer than"),
    ],
)
def test_each_verdict_has_its_sentence(scan, words):
    result = verdict_of(scan())
    assert words in str(result) and words in result._repr_html_()


def test_several_transitions_share_the_sentence(ising):
    (one,) = ising.transitions
    other = replace(
        one, order=Order(OrderKind.FIRST, ""), position=replace(one.position, value=1.3)
    )
    both = f"at T = {one.position} and a first-order transition at T = {other.position}"
    assert both in str(with_findings(ising, one, other))


def test_a_jump_is_an_interval(jump):
    assert "between T = 0.68 and 0.72, where the samples jump" in str(jump)
    torn = replace(
        jump.transitions[0], order=Order(OrderKind.FIRST, note(OrderReason.STARTS_STAY_APART))
    )
    span = "between T = {:g} and {:g}".format(*torn.interval)
    assert f"first-order transition {span}" in str(with_findings(jump, torn))


def test_a_split_scan_answers_for_each_part(ising, jump):
    split = replace(ising, sizes=(), evidence=None, parts={"q = 2": ising, "q = 10": jump})
    first, *others = str(split).splitlines()
    assert "a transition for q = 2; a possible transition for q = 10" in first
    assert others == [f"q = 2: {ising}", f"q = 10: {jump}"]
    verdicts = split.to_dataframe().query("source == 'verdict'")
    assert verdicts[["part", "size"]].values.tolist() == [["q = 2", np.inf], ["q = 10", 32]]
    with pytest.raises(phaseline.PhaselineError, match=r"parts\['q = 2'\]"):
        split.plot()


def test_parts_with_one_answer_share_its_sentence(ising, jump):
    parts = {"q = 2": ising, "q = 3": jump, "q = 4": ising}
    first, *others = str(replace(ising, sizes=(), evidence=None, parts=parts)).splitlines()
    assert "a transition for q = 2 and 4; a possible transition for q = 3" in first
    assert others == [f"q = 2 and 4: {ising}", f"q = 3: {jump}"]


def test_the_figure_of_a_split_scan_holds_each_answer(ising, jump):
    plot = answers(replace(ising, sizes=(), evidence=None, parts={"a": ising, "b": jump}))
    assert plot.rows == [
        (label, part.verdict, *vars(part.transitions[0].position).values())
        for label, part in [("a", ising), ("b", jump)]
    ]


@pytest.mark.parametrize(("name", "is_offered"), [("h", True), ("q", False)])
def test_lines_of_a_second_coupling_point_to_the_diagram(ising, name, is_offered):
    scan = replace(ising.scan, physics=replace(ising.scan.physics, couplings=["T", "h"]))
    parts = {f"{name} = {at}": replace(ising, parameters={name: at}) for at in range(5)}
    split = replace(ising, scan=scan, sizes=(), evidence=None, parts=parts)
    for text in ("".join(screen(split)), split._repr_html_()):
        assert ("--coupling h,T" in text) == is_offered


def test_the_answer_stays_on_the_screen(ising):
    assert len(screen(ising)) <= 25
    assert screen(replace(ising, scan=replace(ising.scan, warnings=["long " * 200] * 9)))[
        -1
    ] == str(ising)


def test_result_json_holds_the_evidence(ising, folder):
    summary = json.loads((folder / "result.json").read_text(), parse_constant=pytest.fail)
    (found,), (finding,) = summary["transitions"], ising.transitions
    expected = {"infinite_volume": True, "order": "continuous", "interval": None}
    assert found.items() >= (vars(finding.position) | expected).items()
    assert found["shift_exponent"] == vars(finding.exponent)
    assert [pseudocritical["size"] for pseudocritical in found["tracks"][0]["marks"]] == [8, 16, 32]
    assert summary["advice"] == list(advice(ising))
    size = summary["sizes"][-1]
    assert size["reweighting"]["status"] == "ok"
    assert size["reweighting"]["factor"]["value"] == pytest.approx(1, abs=0.05)
    weights = pd.read_csv(folder / "figures" / "effective-samples.csv").query("size == 32")
    least = size["reweighting"]["least_effective_samples"]
    assert least == pytest.approx(weights.effective_samples.min())
    peak = size["order_parameters"]["m"]
    assert peak["reweighted_peak"]["error"] < peak["peak"]["error"]


def test_a_peak_is_shown_once_and_reweighted(ising, folder):
    size = json.loads((folder / "result.json").read_text())["sizes"][-1]
    peak, page = size["order_parameters"]["m"], (folder / "report.html").read_text()
    assert f"<td>{phaseline.Estimate(**peak['reweighted_peak'])}</td>" in page
    assert str(ising.sizes[-1].order_parameters["m"].peak.estimate) not in page
    drawn = pd.read_csv(folder / "figures" / "susceptibility_L=32.csv").set_index("series")
    assert drawn.coupling["peak of var(m)"] == pytest.approx(peak["reweighted_peak"]["value"])


def test_the_median_is_that_of_the_estimates_shown():
    result = phaseline.analyze(TRANSITIONS["Ising 8-16"].scan(2), detectors=["logistic-regression"])
    size = summarise(result, {})["sizes"][-1]
    crossing = size["detectors"]["logistic-regression"]["reweighted_crossing"]
    assert size["median"]["reweighted_crossing"] == pytest.approx(crossing)
    assert size["median"]["crossing"]["value"] != crossing["value"]
    assert str(phaseline.Estimate(**crossing)) in "".join(screen(result))


def test_the_figures_numbers_are_the_evidence(ising, folder):
    def table(name):
        return pd.read_csv(folder / "figures" / f"{name}.csv")

    peaked = {signal_name(key): each for key, each in ising.evidence.sizes[-1].curves.items()}
    variances = table("variances").query("size == 32").groupby("quantity", sort=False).value
    average, total = (values.to_numpy() for _, values in variances)
    assert average == pytest.approx(peaked["variance of m"].values * 32**2)
    assert total == pytest.approx(peaked["variance of E"].values / 32**2)
    assert table("scaling").coupling.iloc[-1] == pytest.approx(ising.transitions[0].position.value)
    curves = table("collapse").query("signal == 'Binder cumulant of m'").groupby("size")
    levels = [np.interp(0.5, each.rescaled_coupling, each.value) for _, each in curves]
    assert len(levels) == 3 and np.ptp(levels) < 0.02
    assert "variance of m, reweighted" in set(table("susceptibility_L=32").series)


def test_no_curve_crosses_a_gap_in_the_reweighting(jump):
    assert (0.68, 0.72) in jump.sizes[0].reweighting.gaps
    across = max((line.get_xdata() for line in jump.plot(Figure().subplots()).lines), key=len)
    assert np.nanmin(across) < 0.68 and np.nanmax(across) > 0.72
    assert not any((across[:-1] < 0.7) & (across[1:] > 0.7))


def test_a_curve_breaks_where_couplings_were_dropped(ising):
    curves = ising.evidence.sizes[0]
    couplings = np.delete(curves.couplings, 7)
    assert unbroken(couplings, curves.simulated) == [slice(0, 7), slice(7, len(couplings))]


def test_plot_draws_on_the_callers_axes_and_leaves_the_style(ising):
    before, axes = matplotlib.rcParams.copy(), Figure().subplots()
    assert ising.plot(axes, "Binder cumulant of m") is axes
    labels = ["L = 8", "L = 16", "L = 32", f"infinite size: {ising.transitions[0].position}"]
    assert [text.get_text() for text in axes.get_legend().texts] == labels
    assert dict.items(matplotlib.rcParams) == dict.items(before)
    with pytest.raises(phaseline.PhaselineError, match="choose from Fisher information"):
        ising.plot(axes, "entropy")


def test_a_users_names_stay_text_in_a_notebook_and_on_their_axes():
    result = phaseline.analyze(ring_scan(), Options(detectors=[], order_parameters={ODD: "x"}))
    assert ODD not in result._repr_html_() and "&lt;b&gt;" in result._repr_html_()
    axes = result.plot(Figure().subplots(), f"variance of {ODD}")
    axes.figure.savefig(io.BytesIO())
    assert ODD in axes.get_ylabel()


def test_a_table_in_place_of_a_scan_is_told_how_to_become_one():
    with pytest.raises(phaseline.PhaselineError, match=r"not a DataFrame.*scan_from_table"):
        phaseline.analyze(pd.DataFrame())


def test_the_dataframe_starts_with_the_answer(ising):
    table, position = ising.to_dataframe(), ising.transitions[0].position
    first = ["verdict", "transition", np.inf, position.value, position.error, "continuous"]
    assert table.iloc[0].tolist() == first
    assert table.query("source == 'm' and quantity == 'reweighted peak'")["size"].max() == 32


def test_a_scan_without_sizes_or_detectors_is_reported(tmp_path):
    runs = iter(ring_scan().runs)
    result = verdict_of(scan_of(lambda g: next(runs).samples[["x"]], np.linspace(0, 1, 11)))
    page = phaseline.write_report(result, tmp_path).read_text()
    assert result.verdict == "candidate" and str(result) in page
    assert "None" not in "".join(screen(result)) and "median crossing" not in page
    assert result.to_dataframe()["size"].isna().all()
