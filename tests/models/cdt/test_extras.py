"""The observables on request, from the chain to an export that is read back."""

import numpy as np
import pandas as pd
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phaseline
from phaseline.models import get_model
from phaseline.models.cdt.features import feature_names
from phaseline.models.cdt.slices import autocovariance, contrasts

MODEL = get_model("cdt")
POINT = {"topology": "sphere", "volume": 300, "kappa0": 2.2, "delta": 0.6}
STUDY = """model = "cdt"
seed = 1
[parameters]
topology = "sphere"
volume = 300
kappa0 = 2.2
delta = [0.2, 0.6, 1.0]
{}
[sampling]
samples = 100
thermalisation = 600
sweeps_per_sample = 30
"""
quick = settings(max_examples=10, deadline=None, derandomize=True, database=None)


def start(**parameters):
    return MODEL.start(MODEL.parameters(**POINT | parameters), np.random.SeedSequence(3), None)


def table(chain, count, spacing):
    return pd.DataFrame(chain.sample(count, spacing), columns=MODEL.observables(chain.point))


def simulate(folder, line):
    (study := folder / "study.toml").write_text(STUDY.format(line))
    phaseline.simulate(study, folder, workers=1)


def read_back(folder, name="all.csv"):
    phaseline.export(folder, folder / name)
    return phaseline.read_files([folder / name], model="cdt")


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("Spectral, orders orders", "orders+spectral"),
        ("all", "orders+covariance+contrasts+hausdorff+spectral"),
        ("", None),
    ],
)
def test_a_request_has_one_spelling(text, spelt):
    assert start(extras=text).point.extras == spelt == start(extras=spelt).point.extras


def test_an_unknown_request_is_refused():
    with pytest.raises(pydantic.ValidationError, match=r"'hausdorf'.*hausdorff"):
        start(extras="orders, hausdorf")


def test_without_a_request_a_point_and_its_samples_hold_nothing_more():
    chain = start()
    assert chain.point.model_dump(exclude_none=True) == POINT | {"slices": 4}
    assert chain.sample(1, 1).dtype == np.int32
    assert MODEL.physics(chain.point).features == feature_names(4)


@pytest.mark.parametrize("slices", [3, 4, 7])
def test_the_columns_are_those_of_the_triangulation(slices):
    chain = start(extras="all", slices=slices, volume=2000, delta=-0.6)
    row = table(chain, 1, 500).iloc[0]
    orders = np.bincount(chain.triangulation().simplices.ravel())
    for least in 2 ** np.arange(3, 13):
        assert row[f"orders({least})"] == np.sum((least <= orders) & (orders < 2 * least))
    assert row.filter(like="orders").sum() == row["N0"]
    volumes, highest = (row.filter(like=name).to_numpy() for name in ("N41(", "MO("))
    for distance in range(slices // 2 + 1):
        expected = np.cov(volumes, np.roll(volumes, distance), bias=True)[0, 1]
        assert row[f"cov({distance})"] == pytest.approx(expected)
    times = range(slices)
    steps = sum((volumes[t] - volumes[t - 1]) ** 2 for t in times)
    jumps = sum(abs(highest[t] - highest[t - 1]) for t in times)
    assert [row["OP3"], row["OP4"]] == pytest.approx([steps / row["N41"] ** 2, jumps / row["N41"]])


@quick
@given(st.lists(st.integers(5, 2_000_000), min_size=3, max_size=40), st.integers(1, 39))
def test_a_shift_in_time_changes_nothing(profile, shift):
    volumes, shifted = np.array(profile), np.roll(profile, shift)
    assert np.array_equal(autocovariance(volumes), autocovariance(shifted))
    assert np.array_equal(contrasts(volumes, volumes // 3), contrasts(shifted, shifted // 3))


@quick
@given(st.lists(st.integers(1, 400), min_size=1, max_size=4))
def test_samples_ignore_splitting_restoring_and_other_requests(pieces):
    plain, alone, broken = start(), start(extras="spectral"), start(extras="all")
    whole = table(start(extras="all"), 1, sum(pieces))
    for sweeps in pieces:
        broken.sample(1, sweeps)
        broken = MODEL.restore(broken.point, broken.state())
    assert table(broken, 1, 0).equals(whole)
    for chain in (plain, alone):
        part = table(chain, 1, sum(pieces))
        assert np.array_equal(part, whole[part.columns])
        assert np.array_equal(chain.stream, broken.stream)


def test_each_sweep_draws_other_origins():
    chain = start(extras="hausdorff, spectral")
    first = table(chain, 1, 200)
    chain.tuning.sweeps += 1
    changed = (table(chain, 1, 0) != first).iloc[0]
    assert changed["dH"]
    assert changed["DS(50)"]


@pytest.mark.parametrize(("topology", "volume"), [("sphere", 100), ("torus", 1296)])
def test_the_smallest_triangulations_give_finite_numbers(topology, volume):
    chain = start(extras="all", topology=topology, volume=volume, slices=3)
    assert np.isfinite(np.vstack([chain.sample(1, 0), chain.sample(30, 5)])).all()


@pytest.mark.parametrize("name", ["all.csv", "all.parquet"])
def test_an_export_is_analysed_as_its_folder_is(tmp_path, name):
    simulate(tmp_path, 'extras = "all"\nmix = "1:1:1:1"')
    options = {"detectors": ["logistic-regression"], "order_parameters": ["OP3", "OP4"]}
    stored = phaseline.analyze(phaseline.load_scan(tmp_path), **options)
    read = phaseline.analyze(read_back(tmp_path, name), model="cdt", **options)
    assert read.scan.physics.feature_sets == stored.scan.physics.feature_sets
    assert {"orders(8)", "cov(2)", "OP4", "dH", "DS(50)"} <= set(read.sizes[0].features)
    assert read.sizes[0].features == stored.sizes[0].features
    assert {"paper", "covariance", "spectral"} <= set(read.scan.physics.feature_sets)
    for ours, theirs in zip(stored.scan.runs, read.scan.runs, strict=True):
        assert ours.parameters == theirs.parameters
        assert np.array_equal(ours.samples, theirs.samples[ours.samples.columns])


def test_runs_with_and_without_a_request_are_analysed_apart(tmp_path):
    simulate(tmp_path, "")
    simulate(tmp_path, 'extras = "orders, hausdorff"')
    for scan, model in [(phaseline.load_scan(tmp_path), None), (read_back(tmp_path), "cdt")]:
        parts = phaseline.analyze(scan, model=model, detectors=[]).parts
        assert {label: "dH" in part.sizes[0].features for label, part in parts.items()} == {
            "extras = not given": False,
            "extras = orders+hausdorff": True,
        }


def test_samples_without_a_request_offer_the_contrasts_by_name(tmp_path):
    simulate(tmp_path, "")
    scan = phaseline.load_scan(tmp_path)
    usual = phaseline.analyze(scan, model="cdt", detectors=[])
    assert list(usual.order_parameters) == ["OP1", "OP2"]
    assert usual.sizes[0].features == feature_names(4)
    asked = phaseline.analyze(scan, model="cdt", detectors=[], order_parameters=["OP3", "OP4"])
    samples = asked.scan.runs[0].samples
    jumps = sum(abs(samples[f"MO({t})"] - samples[f"MO({t % 4 + 1})"]) for t in range(1, 5))
    assert np.allclose(samples["OP4"], jumps / samples["N41"])
    assert list(asked.sizes[0].order_parameters) == ["OP3", "OP4"]
