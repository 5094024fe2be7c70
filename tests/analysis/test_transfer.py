"""The cnn detector, with a thermometer that reads the share of unequal links."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import phaseline
from phaseline import Options, PhaselineError, Physics, Run, Scan
from phaseline.analysis.learning.cnn_images import binarise
from phaseline.detectors import cnn
from phaseline.report.figures.cnn_probes import principal_components
from phaseline.scan import Configurations
from phaseline.stats.estimate import Estimate
from phaseline.stats.location import Curve, level_crossing

CNN = Options(detectors=["cnn"])
LATTICE = Physics(couplings=["T"], size="L", dimension=2, colours="2")
GRID = np.linspace(0.1, 0.4, 7)


class Roughness:
    def __init__(self, level, error=0.0):
        self.critical_output = self.critical_energy_output = Estimate(level, error)
        self.card = {"kind": "roughness"}

    def read_energy(self, energy):
        return 1 + energy / 2

    def read(self, images):
        output = self.read_energy(cnn.energy_per_site(images))
        return output, np.column_stack([output, images.mean((1, 2)), *images[:, 0, :2].T])


def use(monkeypatch, thermometer):
    monkeypatch.setattr(cnn, "load_thermometer", lambda size, weights, device: thermometer)


def noise_scan(share=lambda coupling: coupling, unsettled=()):
    """Independent sites, of which a share p is 1, so that 2 p (1 - p) of the links are unequal."""
    rng, runs = np.random.default_rng(0), []
    for index, coupling in enumerate(GRID):
        images = (rng.random((64, 32, 32)) < share(coupling)).astype(np.uint8)
        runs.append(
            Run(
                f"T={coupling}",
                {"T": coupling, "L": 32},
                pd.DataFrame({"x": rng.normal(size=640)}),
                is_thermalised=index not in unsettled,
                configurations=Configurations(np.arange(9, 640, 10), partial(iter, [images])),
            )
        )
    return Scan(runs, LATTICE)


def detect(scan):
    return phaseline.analyze(scan, CNN).sizes[0].detectors["cnn"]


@pytest.mark.parametrize("colours", [2, 3, 10])
def test_binarising_splits_the_colours_as_the_paper_does_in_a_random_order(colours):
    palette = np.tile(np.arange(colours, dtype=np.uint8), (3000, 2, 1))
    images = binarise(palette, colours, np.random.default_rng(0))
    assert np.array_equal(images[:, 0], images[:, 1])
    assert set(np.sum(images[:, 0] == 0, axis=1)) == {colours // 2}
    assert np.mean(images[:, 0] == 0, axis=0) == pytest.approx(colours // 2 / colours, abs=0.04)


def test_the_crossing_is_where_the_output_has_its_critical_value(monkeypatch):
    use(monkeypatch, Roughness(2 * 0.23 * 0.77))
    found = detect(noise_scan())
    sharp = found.crossing.estimate
    assert abs(sharp.value - 0.23) < 2 * sharp.error < 0.02
    assert found.cnn.by_energy == found.crossing
    assert found.cnn.energy.value == pytest.approx(-2 * (1 - 2 * 0.23 * 0.77))
    assert found.cnn.magnetisation.value == pytest.approx(1 - 2 * 0.23, abs=0.01)
    use(monkeypatch, Roughness(2 * 0.23 * 0.77, error=0.01))
    assert detect(noise_scan()).crossing.estimate.error > max(sharp.error, 0.01 / 1.08)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_interval_of_a_level_crossing_covers(sign):
    rng, couplings, covered = np.random.default_rng(0), np.linspace(0, 1, 9), []
    for truth in rng.uniform(0.3, 0.7, 400):
        values = sign * np.tanh(2 * (couplings - truth)) + rng.normal(0, 0.02, 9)
        level = Estimate(rng.normal(0, 0.03), 0.03)
        found = level_crossing(Curve(couplings, values, np.full(9, 0.02)), level)
        covered.append([low <= truth <= high for low, high in found.intervals])
    one, two, _ = np.mean(covered, axis=0)
    assert 0.63 < one < 0.9 and two > 0.93


@pytest.mark.parametrize(
    ("scan", "interval"),
    [
        (partial(noise_scan, lambda coupling: coupling / 9 + 0.3 * (coupling > 0.22)), (0.2, 0.25)),
        (partial(noise_scan, unsettled=[2, 3]), (0.15, 0.3)),
    ],
)
def test_a_jump_or_hysteresis_gives_an_interval(monkeypatch, scan, interval):
    use(monkeypatch, Roughness(2 * 0.23 * 0.77))
    found = detect(scan())
    assert found.crossing.jump == pytest.approx(interval)
    assert found.cnn.boundary_dimension is None


def test_a_scan_that_misses_the_level_or_has_no_configurations_says_so(monkeypatch, tmp_path):
    use(monkeypatch, Roughness(0.9))
    scan = noise_scan()
    result = phaseline.analyze(scan, CNN)
    assert "does not cross" in phaseline.write_report(result, tmp_path).read_text()
    bare = replace(scan, runs=[replace(run, configurations=None) for run in scan.runs])
    assert "sampling.configurations" in detect(bare).failure


def test_principal_components_find_the_widest_direction_of_all_scans():
    rng = np.random.default_rng(0)
    along = rng.normal(size=500)
    hidden = np.outer(along, [0.6, 0, 0.8, 0]) + 7 + rng.normal(0, 0.01, (500, 4))
    scores, shares = principal_components([hidden[:100], hidden[100:]])
    assert np.concatenate(scores)[:, 0] == pytest.approx(along - along.mean(), abs=0.05)
    assert shares[0] > 0.99


def potts_study(folder, extra=""):
    tables = [
        f"[[parameters]]\nq = {q}\nL = 16\nT = {{ from = {low}, to = {high}, points = 5 }}\n{extra}"
        for q, low, high in [(2, 1.0, 1.3), (3, 0.9, 1.1)]
    ]
    rest = "[sampling]\nsamples = 400\n[analysis]\ndetectors = ['cnn']\n"
    (folder / "study.toml").write_text("\n".join(["model = 'potts'\nseed = 1", *tables, rest]))
    return folder / "study.toml"


def test_a_potts_study_gives_the_table_and_the_figures(monkeypatch, tmp_path):
    use(monkeypatch, Roughness((1 - 2**-0.5) / 2))  # Ising's critical share of unequal links
    phaseline.run(potts_study(tmp_path), tmp_path, workers=1)
    found = json.loads((tmp_path / "q=2" / "result.json").read_text())["sizes"][0]["detectors"]
    exact = 1 / np.log(1 + np.sqrt(2))
    assert found["cnn"]["crossing"]["value"] == pytest.approx(exact, rel=0.03)
    assert found["cnn"]["exact"] == pytest.approx({"coupling": exact, "boundary_dimension": 11 / 8})
    page = (tmp_path / "report.html").read_text()
    assert "0.99497" in page and f"{exact:.5f}" in page
    tables = re.findall(r'href="(figures/cnn-.*?csv)"', page)
    assert [set(pd.read_csv(tmp_path / each).series) for each in tables] == [{"q = 2", "q = 3"}] * 4


@pytest.mark.parametrize(
    ("extra", "message"), [("", "train-cnn --size 16"), ("dimension = 3", "two-dimensional")]
)
def test_what_the_network_cannot_read_is_refused_before_any_work(tmp_path, extra, message):
    with pytest.raises(PhaselineError, match=message):
        phaseline.run(potts_study(tmp_path, extra), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_simulating_imports_no_library_of_the_analysis(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text("model = 'potts'\n[parameters]\nq = 2\nL = 8\nT = 1.0")
    code = "import phaseline, sys; phaseline.simulate(*sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, study, tmp_path]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "numba" in loaded and not {"pandas", "sklearn", "matplotlib", "torch"} & set(loaded)
