import runpy
from pathlib import Path

import numpy as np
import pytest

import phaseline

PHI4 = Path(__file__).parents[2] / "examples" / "phi4.py"
WALK = """
import numpy as np, phaseline
from phaseline.models.simple import SimpleChain

class Point(phaseline.Parameters):
    g: float

class Lacking(phaseline.SimpleModel):
    parameters = Point
    def physics(self, point): return phaseline.Physics(couplings=["g"])
    def initial(self, point, rng): return np.zeros(3)

class Walk(Lacking):
    def sweep(self, point, field, rng): field += rng.random(3, np.float32)
    def measure(self, point, field): return {"x": field[0]}

class Bare: pass

class Copying(Walk):
    def sweep(self, point, field, rng): return field + 1

class Unnamed(Walk):
    def measure(self, point, field): return [1.0]

class Misspelt(Walk):
    def physics(self, point): return phaseline.Physics(action="g * xx")

class Chainless(Walk):
    def observables(self, point): return ["x"]
    def start(self, point, seed, thermalisation): return object()
"""


def simulate(folder, name, samples, model="Walk", **options):
    (folder / "walk.py").write_text(WALK)
    (folder / "study.toml").write_text(
        f'model = "walk:{model}"\nseed = 1\n[parameters]\ng = [0, 1]\n'
        f"[sampling]\nsamples = {samples}\nthermalisation = 0\nsweeps_per_sample = 1\n"
    )
    phaseline.simulate(folder / "study.toml", folder / name, **options)
    return [run.samples["x"].tolist() for run in phaseline.load_scan(folder / name).runs]


def test_a_resumed_run_equals_an_undisturbed_one(tmp_path):
    simulate(tmp_path, "resumed", 3, workers=1)  # This leaves half a random word unused.
    whole = simulate(tmp_path, "whole", 8, workers=2)
    assert simulate(tmp_path, "resumed", 8, workers=1) == whole
    assert whole[0] != whole[1]


def test_a_run_starts_from_a_field(tmp_path):
    first, _ = simulate(tmp_path, "out", 2, start={"field": [100, 0, 0]}, workers=1)
    assert 100 < first[0] < 101
    assert phaseline.load_state(tmp_path / "out", g=0)["field"][0] == first[-1]
    for field, message in (([1, 2], "shape"), ([np.nan, 0, 0], "no finite")):
        with pytest.raises(phaseline.PhaselineError, match=message):
            simulate(tmp_path, "out", 2, start={"field": field})


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("Lacking", "lacks measure, sweep"),
        ("Bare", "lacks parameters, sampler_version, observables, physics, start, restore"),
        ("np", "not a class"),
        ("Copying", "in place"),
        ("Unnamed", "dict of name to number"),
        ("Misspelt", "did you mean 'x'"),
        ("Chainless", "chain.* lacks advance, sample"),
    ],
)
def test_a_faulty_class_is_explained(tmp_path, model, message):
    with pytest.raises(phaseline.PhaselineError, match=message):
        simulate(tmp_path, "out", 2, model)


def exact_means(mu2):
    """On 2 x 2 periodic sites, each pair of neighbours has two links."""
    a, b, c, d = sites = np.meshgrid(*[np.linspace(-3.5, 3.5, 25)] * 4)
    gradient = ((a - b) ** 2 + (b - c) ** 2 + (c - d) ** 2 + (d - a) ** 2) / 4
    phi2, phi4 = np.mean(np.square(sites), axis=0), np.mean(np.power(sites, 4), axis=0)
    weights = np.exp(-4 * (gradient + mu2 * phi2 / 2 + phi4 / 4))
    return [np.average(each, weights=weights) for each in (gradient, phi2, phi4)]


def test_the_phi4_example_samples_its_action():
    example = runpy.run_path(str(PHI4))
    chain = example["Phi4"]().start(example["Point"](L=2, mu2=-1.3), np.random.SeedSequence(0), 0)
    chain.advance(100)
    found = [phaseline.jackknife(float, column) for column in chain.sample(15_000, 2).T[1:]]

    def worst_pull(mu2):
        pairs = zip(found, exact_means(mu2), strict=True)
        return max(abs(each.value - exact) / each.error for each, exact in pairs)

    assert worst_pull(-1.3) < 3
    assert worst_pull(-1.2) > 5
