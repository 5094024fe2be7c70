import json
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

import phaseline
from phaseline import PhaselineError, write_report
from phaseline.campaign import reporting
from phaseline.outputs import MANIFEST, own_files
from phaseline.report import folder as storing
from phaseline.report.folder import Report, store_report
from synthetic import scan_of
from toy_model import write_study

HERE = Path(__file__).parent
TAKEN = ["result.json", "report.html", "figures/histories.csv", "figures/binder.png", MANIFEST]
TAKEN += ["figures/histograms_L=8.pdf", "q=3/result.json", "q=3/figures/histories.png"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def scan(*parts):
    scans = [scan_of(lambda g: {"x": [1.0, 3.0, 2.0]}, [0, 1], q=q) for q in parts]
    return replace(scans[0], runs=[run for each in scans for run in each.runs])


@pytest.fixture(scope="module")
def whole():
    return phaseline.analyze(scan(2), detectors=[])


@pytest.fixture(scope="module")
def split():
    return phaseline.analyze(scan(2, 3), detectors=[])


@pytest.fixture
def old(tmp_path):
    """The report that release 0.3.0 wrote of `split`."""
    shutil.unpack_archive(HERE / "release-0.3.0.zip", tmp_path)
    return tmp_path


@pytest.fixture
def no_work(monkeypatch):
    for name in ("analyze", "simulate"):
        monkeypatch.setattr(reporting, name, lambda *_, **__: pytest.fail("the work began"))


@pytest.mark.parametrize("name", TAKEN)
def test_a_users_file_in_the_way_is_refused_before_the_analysis(tmp_path, name, no_work):
    for run in scan(2, 3).runs:
        put(tmp_path / "in" / "{q}_{g}.csv".format(**run.parameters), "x\n0.3\n0.1\n0.7\n")
    options = {"pattern": "{q}_{g}.csv", "coupling": "g"}
    mine = put(tmp_path / "out" / name)
    with pytest.raises(PhaselineError, match=f"cannot replace {mine}: not written by"):
        phaseline.analyze_files(tmp_path / "in", tmp_path / "out", **options)
    assert contents(tmp_path / "out") == {mine: b"mine"}


@pytest.mark.parametrize("name", ["report.html", "label=y/result.json"])
def test_run_refuses_before_it_simulates(tmp_path, name, no_work):
    study = write_study(tmp_path, "g = [-1, 0, 1]\nlabel = ['x', 'y']")
    with pytest.raises(PhaselineError, match=f"cannot replace {put(tmp_path / name)}"):
        phaseline.run(study, tmp_path)


def test_samples_named_result_json_are_not_replaced_by_their_result(tmp_path):
    samples = put(tmp_path / "result.json", json.dumps({"T": [1, 1, 2, 2], "E": [3, 4, 6, 5]}))
    before = contents(tmp_path)
    with pytest.raises(PhaselineError, match=f"cannot replace {samples}"):
        phaseline.analyze_files(samples, tmp_path)
    assert contents(tmp_path) == before


def test_a_link_that_leads_nowhere_is_not_replaced(tmp_path, whole):
    (tmp_path / "result.json").symlink_to(tmp_path / "unmounted")
    with pytest.raises(PhaselineError, match="cannot replace"):
        write_report(whole, tmp_path)


def test_a_file_in_place_of_a_folder_is_named(tmp_path, split):
    with pytest.raises(PhaselineError, match=f"{put(tmp_path / 'q=3')} is not a folder"):
        write_report(split, tmp_path)
    assert list(contents(tmp_path)) == [tmp_path / "q=3"]


@pytest.mark.parametrize("name", ["result.json", "q=2/result.json"])
def test_a_file_that_appears_during_the_work_is_not_replaced(tmp_path, name):
    mine, files = put(tmp_path / name), {"result.json": b"ours"}
    with pytest.raises(PhaselineError, match=f"cannot replace {mine}"):
        store_report(Report(files, {"q=2": lambda: Report(files, {})}), tmp_path)
    assert contents(tmp_path).keys() - {tmp_path / MANIFEST} == {mine}
    assert mine.read_text() == "mine"


def test_an_edited_file_is_the_users(tmp_path, split, whole):
    write_report(split, tmp_path)
    edited = put(tmp_path / "q=3" / "figures" / "histories.pdf")
    others = {put(tmp_path / name) for name in ("figures/order_of_mine.png", "T=1/result.json")}
    assert own_files(tmp_path) == set(contents(tmp_path)) - {edited, *others}
    with pytest.raises(PhaselineError, match=f"cannot replace {edited}"):
        write_report(split, tmp_path)
    write_report(whole, tmp_path)
    assert set(contents(tmp_path)) - own_files(tmp_path) == {edited, *others}
    assert list(contents(tmp_path / "q=3")) == [edited] and not (tmp_path / "q=2").exists()


@pytest.mark.parametrize("release", ["0.3.0", "this"])
def test_a_kill_at_any_step_leaves_only_files_that_are_known(tmp_path, monkeypatch, release):
    def report(text, figure, *parts):
        files = dict.fromkeys(["result.json", f"figures/{figure}.csv", "report.html"], text)
        return Report(files, dict.fromkeys(parts, lambda: Report(files, {})))

    def mortal(action):
        def act(path, *content):
            if next(steps) == last:
                if content:
                    put(path.with_name(f"{path.name}.0123abcd.tmp"), "half")
                raise KeyboardInterrupt
            action(path, *content)

        return act

    new = report(b"new", "order", "q=3", "q=4")
    for last in count():
        folder, steps = tmp_path / str(last), count()
        if release == "this":
            store_report(report(b"old", "ends", "q=2", "q=3"), folder)
        else:
            shutil.unpack_archive(HERE / "release-0.3.0.zip", folder)
        with monkeypatch.context() as patch:
            for name in ("_write", "remove"):
                patch.setattr(storing, name, mortal(getattr(storing, name)))
            try:
                store_report(new, folder)
                break
            except KeyboardInterrupt:
                assert own_files(folder) == set(contents(folder))
        store_report(new, folder)
        found = contents(folder)
        assert len(found) == 12 and list(found.values()).count(b"new") == 9
    assert last > 20


@pytest.mark.parametrize("lost", [[], ["report.html", "q=3/report.html"]])
def test_a_report_of_release_0_3_0_is_known_and_replaced(old, whole, lost):
    for name in lost:
        (old / name).unlink()
    mine = put(old / "q=3" / "figures" / "mine.csv", "a,b\r\n")
    assert own_files(old) == set(contents(old)) - {mine}
    write_report(whole, old)
    assert list(old.glob("q=*/**/*.*")) == [mine]


@pytest.mark.parametrize(
    "name", ["result.json", *(f"figures/histories.{x}" for x in ("pdf", "png", "csv"))]
)
def test_a_users_file_in_a_report_of_release_0_3_0_is_not_replaced(old, split, name):
    with pytest.raises(PhaselineError, match=f"cannot replace {put(old / 'q=2' / name)}:"):
        write_report(split, old)


def test_a_copy_without_the_hidden_manifests_is_known(tmp_path, split):
    write_report(split, tmp_path)
    for path in list(tmp_path.rglob(MANIFEST)):
        path.unlink()
    assert own_files(tmp_path) == set(contents(tmp_path))


def test_a_manifest_of_format_1_is_read():
    assert own_files(HERE / "manifest-1") == set(contents(HERE / "manifest-1"))


def test_a_report_on_a_users_samples_states_the_version(tmp_path, whole):
    assert f"phaseline {phaseline.__version__}" in write_report(whole, tmp_path).read_text()
    summary = json.loads((tmp_path / "result.json").read_text())
    assert summary["provenance"]["versions"] == {"phaseline": phaseline.__version__}
