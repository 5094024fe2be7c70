import numpy as np
import pandas as pd
import pytest

import phaseline
from phaseline import Options, PhaselineError
from phaseline.analysis.prepare.scan import prepare
from phaseline.readers.known import with_model
from synthetic import chain, scan_of

GRID = np.linspace(0.1, 1, 10)
SAMPLES = 600


def magnet(rng, sign):
    def columns(g):
        if g < 0.45:
            return {"m": sign() * (1 - g + 0.03 * chain(rng, SAMPLES, 2))}
        return {"m": 0.1 / g**2 * chain(rng, SAMPLES, 2)}

    return scan_of(columns, GRID)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("kind", ["stuck", "cold start", "cluster flips"])
def test_a_spontaneous_sign_is_removed(seed, kind):
    rng = np.random.default_rng(seed)
    sign = {
        "stuck": lambda: rng.choice([-1, 1]),
        "cold start": lambda: 1,
        "cluster flips": lambda: rng.choice([-1, 1], SAMPLES),
    }[kind]
    scan, options = prepare(magnet(rng, sign), Options())
    assert scan.physics.features == ["abs(m)"]
    assert options.order_parameters == {"abs(m)": "abs(m)"}
    assert "abs(m) takes its place" in scan.warnings[0]


@pytest.mark.parametrize("noise", [0.01, 0.2, 2])
@pytest.mark.parametrize(
    "mean", [lambda g: g - 0.5, lambda g: np.sign(g - 0.55), lambda g: g - 0.1, lambda g: 0 * g]
)
def test_a_sign_that_the_coupling_decides_is_kept(mean, noise):
    rng = np.random.default_rng(0)
    scan = scan_of(lambda g: {"m": mean(g) + noise * chain(rng, SAMPLES, 2)}, GRID)
    assert not prepare(scan, Options())[0].warnings
    assert prepare(scan, Options(order_parameters=["abs(m)"]))[0].physics.features == ["abs(m)"]


def test_health_is_not_judged_on_the_signed_series():
    scan = magnet(np.random.default_rng(0), lambda: np.where(np.arange(SAMPLES) < 400, 1, -1))
    options = Options(detectors=["logistic-regression"], order_parameters=["m"])
    (size,) = phaseline.analyze(scan, options).sizes
    assert all(point.is_equilibrated for point in size.points)
    assert list(size.order_parameters) == ["abs(m)"]


def exported(folder, model, grid, suffix):
    sampling = "samples = 30\nthermalisation = 200\nsweeps_per_sample = 1"
    study = folder / "study.toml"
    study.write_text(f"model = '{model}'\nseed = 1\n[parameters]\n{grid}\n[sampling]\n{sampling}")
    phaseline.simulate(study, folder, workers=1)
    phaseline.export(folder, folder / f"all.{suffix}")
    return folder / f"all.{suffix}"


CDT = "volume = [1400, 1600]\nkappa0 = 2.2\ndelta = [0.5, 0.6]\nslices = [3, 4]"
POTTS = "q = 3\nL = 4\nT = [1, 1.5]\ndimension = [2, 3]\nstart = ['ordered', 'random']"


@pytest.mark.parametrize(
    ("model", "grid", "suffix"), [("cdt", CDT, "csv"), ("potts", POTTS, "parquet")]
)
def test_an_export_gives_the_scan_that_its_folder_gives(tmp_path, model, grid, suffix):
    file = exported(tmp_path, model, grid, suffix)
    folder = phaseline.load_scan(tmp_path)
    table, _ = prepare(with_model(phaseline.read_files(file, model=model), model), Options())
    assert len({repr(run.physics) for run in table.runs}) == 2
    derived = ["OP3", "OP4"] if model == "cdt" else []
    for ours, theirs in zip(folder.runs, table.runs, strict=True):
        for field in ("name", "parameters", "replica", "start"):
            assert getattr(ours, field) == getattr(theirs, field)
        assert theirs.tuned == pytest.approx(ours.tuned, rel=1e-7)
        pd.testing.assert_frame_equal(
            ours.samples, theirs.samples.drop(columns=derived), check_dtype=False, check_like=True
        )
        for field in ("action", "dimension", "symmetry", "order_parameters", "constraints"):
            assert getattr(ours.physics, field) == getattr(theirs.physics, field)
        assert ours.provenance["thermalised"] == theirs.provenance.get("thermalised", True)


def test_a_groups_own_cdt_table_is_checked_and_loses_only_its_action(tmp_path):
    file = exported(tmp_path, "cdt", "volume = 1400\nkappa0 = 2.2\ndelta = [0.5, 0.6]", "csv")
    table = pd.read_csv(file).drop(columns=["kappa4", "epsilon", "slices", "run"])
    scan, _ = prepare(with_model(phaseline.scan_from_table(table), "cdt"), Options())
    assert (scan.physics.action, scan.physics.symmetry_order) == (None, 4)
    assert "needs kappa4, epsilon" in scan.warnings[-1]
    table.loc[4, "N2"] += 2
    with pytest.raises(PhaselineError, match="sample 5: N2 is"):
        prepare(with_model(phaseline.scan_from_table(table), "cdt"), Options())
