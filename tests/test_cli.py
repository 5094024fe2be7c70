import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import phaseline
from phaseline.cli import main
from toy_model import write_study

SCAN = "g = { from = -1, to = 0.8, points = 7 }\nmemory = 0\nshift = 0"


@pytest.fixture
def command(monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["phaseline", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, "".join(capsys.readouterr())

    return command


def detectors_in(folder):
    return list(json.loads((folder / "result.json").read_text())["sizes"][0]["detectors"])


def test_run_reports_and_analyze_overrides_the_studys_options(command, tmp_path):
    analysis = "detectors = ['logistic-regression']"
    study = write_study(tmp_path, SCAN, "samples = 300", analysis=analysis)
    code, output = command("run", study, "-o", tmp_path / "out")
    assert code == 0, output
    assert (tmp_path / "out" / "report.html").is_file()
    assert detectors_in(tmp_path / "out") == ["logistic-regression"]

    options = ["--detectors", "decision-tree", "--features", "x, y", "--order-parameter", "abs(x)"]
    code, output = command("analyze", tmp_path / "out", "-o", tmp_path / "again", *options)
    assert code == 0, output
    assert detectors_in(tmp_path / "again") == ["decision-tree"]
    assert "abs(x)" in (tmp_path / "again" / "result.json").read_text()


def test_a_failed_run_is_named_and_leaves_the_others_going(command, tmp_path):
    study = write_study(tmp_path, "g = [-1, 0, 1]\nfails_above = 0.5")
    code, output = command("simulate", study, "-o", tmp_path)
    assert code == 1
    assert "2 of 3 runs finished, 1 failed" in output
    assert "x ran away" in output
    assert "x ran away" in command("status", tmp_path)[1]
    scan = phaseline.load_scan(tmp_path)
    assert [run.parameters["g"] for run in scan.runs] == [-1, 0]
    assert "x ran away" in scan.warnings[0]
    assert "Wrote 100 samples" in command("export", tmp_path, tmp_path / "all.csv")[1]


def test_the_time_limit_is_no_failure(command, tmp_path):
    study = write_study(tmp_path, "g = 1\npause = 0.1")
    code, output = command("simulate", study, "-o", tmp_path, "--time-limit", "1s")
    assert code == 0
    assert "time limit" in output


def test_run_with_nothing_to_analyse_yet_is_no_failure(command, tmp_path):
    study = write_study(tmp_path, "g = [0, 1]\npause = 0.1")
    code, output = command("run", study, "-o", tmp_path, "--time-limit", "0.2s")
    assert code == 0
    assert "The same command carries on" in output
    assert not (tmp_path / "report.html").exists()


def test_bad_input_gets_a_message(command, tmp_path):
    study = write_study(tmp_path)
    for arguments, message in [
        (["status", tmp_path / "absent"], "absent holds no runs"),
        (["analyze", study, "-o", tmp_path], "does not read samples from .toml"),
        (["simulate", study, "-o", study], "cannot write to"),
        (["simulate", tmp_path, "-o", tmp_path], "cannot read"),
        (["run", write_study(tmp_path, "g = 1"), "-o", tmp_path / "out"], "two or more values"),
        (["run", study, "-o", tmp_path / "out", "--shard", "1/2"], "a report needs all the runs"),
        (["simulate", study, "-o", tmp_path / "out", "--shard", "3/2"], "is not I/N"),
        (["example", "absent"], "unknown example"),
    ]:
        code, output = command(*arguments)
        assert code == 1
        assert message in output
    assert not (tmp_path / "out").exists()


def test_replica_and_observables_give_columns_their_roles(command, tmp_path):
    rng = np.random.default_rng(0)
    keys = [(T, node, job) for T in (1.0, 2.0) for node in (3, 7) for job in (1, 5)]
    table = pd.DataFrame(np.repeat(keys, 50, axis=0), columns=["T", "node", "job"])
    table[["x", "y", "z"]] = rng.normal(size=(len(table), 3))
    table["count"] = (table.pop("y") > 0).cumsum()
    table.to_csv(tmp_path / "all.csv", index=False)
    options = ["--replica", "node,job", "--observables", "x, count", "--detectors", ""]
    code, output = command("analyze", tmp_path / "all.csv", "-o", tmp_path, *options)
    assert code == 0, output
    (size,) = json.loads((tmp_path / "result.json").read_text())["sizes"]
    assert size["features"] == ["x", "z", "count"]
    assert [run["samples"] for run in size["runs"]] == [50] * 8


def test_a_simulated_folder_takes_no_options_for_reading_files(command, tmp_path):
    command("simulate", write_study(tmp_path), "-o", tmp_path)
    code, output = command("analyze", tmp_path, "-o", tmp_path, "--replica", "g")
    assert code == 1 and "written by simulate" in output and "--replica" in output


def test_examples_are_listed_and_printed(command):
    assert "demo" in command("example")[1]
    assert "[parameters]" in command("example", "demo")[1]


def test_starting_imports_no_numerical_library():
    started = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "phaseline", "--version"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert started.stdout == f"phaseline {phaseline.__version__}\n"
    assert "numpy" not in started.stderr


def test_every_public_name_resolves():
    assert [getattr(phaseline, name).__name__ for name in phaseline.__all__] == phaseline.__all__


def test_analyze_reads_an_export_as_it_reads_the_folder(command, tmp_path):
    study = write_study(tmp_path, SCAN, "samples = 300")
    command("simulate", study, "-o", tmp_path)
    command("export", tmp_path, tmp_path / "all.csv")
    options = ["--detectors", "logistic-regression", "--coupling", "g", "--features", "x"]
    options += ["--order-parameter", "x"]
    found = []
    for source in (tmp_path, tmp_path / "all.csv"):
        code, output = command("analyze", source, "-o", tmp_path / "out", *options)
        assert code == 0, output
        found.append(json.loads((tmp_path / "out" / "result.json").read_text())["sizes"])
    assert found[0][0]["detectors"] == found[1][0]["detectors"]
