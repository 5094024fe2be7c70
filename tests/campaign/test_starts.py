import numpy as np
import pytest

import phaseline
from phaseline import PhaselineError, Triangulation
from phaseline.campaign.study import read_study
from phaseline.models.cdt.chain import CdtChain
from phaseline.models.cdt.check import check_triangulation
from phaseline.models.cdt.parameters import CdtParameters
from phaseline.models.cdt.triangulation import starting_triangulation

SPHERE = vars(starting_triangulation("sphere", 4))
SIMPLICES, TIMES = SPHERE.values()


def study(folder, extra="", thermalisation=300, volume=600):
    path = folder / "study.toml"
    path.write_text(
        f'model = "cdt"\nseed = 1\n[parameters]\n{extra}\ntopology = "sphere"\nvolume = {volume}\n'
        f"kappa0 = 2.2\ndelta = 0.6\n[sampling]\nsamples = 5\nsweeps_per_sample = 1\n"
        f"thermalisation = {thermalisation}\n"
    )
    return path


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parent")
    phaseline.simulate(study(folder, volume=[600, 800]), folder, workers=1)
    return folder


def test_the_loaded_triangulation_is_that_of_the_last_sample(parent):
    run = phaseline.load_scan(parent).runs[0]
    found, last = phaseline.load_triangulation(parent, run.name), run.samples.iloc[-1]
    assert (len(found.simplices), found.n41) == (last["N4"], last["N41"])
    assert np.bincount(found.simplices.ravel()).max() == last["MO"]
    for choice, count in (({}, 2), ({"volume": 700}, 0)):
        with pytest.raises(PhaselineError, match=f"{count} runs .* match.*volume=600"):
            phaseline.load_triangulation(parent, **choice)


def test_a_start_is_known_by_its_content(parent, tmp_path):
    given = phaseline.load_triangulation(parent, volume=600)
    # A user's corners come in any order.
    corners = np.random.default_rng(0).permuted(given.simplices, axis=1).astype(np.uint64)
    given = Triangulation(corners, given.vertex_slices)
    np.savez(tmp_path / "a.npz", **vars(given), note=1)
    np.savez(tmp_path / "b.npz", **SPHERE)
    phaseline.simulate(study(tmp_path), tmp_path / "python", start=given, workers=1)
    phaseline.simulate(study(tmp_path, "start = ['a.npz', 'b.npz']"), tmp_path / "file", workers=1)
    (run,) = phaseline.load_scan(tmp_path / "python").runs
    replicas = {each.name: each for each in phaseline.load_scan(tmp_path / "file").runs}
    assert {each.replica for each in replicas.values()} == {0, 1}
    assert replicas[run.name].samples.equals(run.samples)
    check_triangulation(phaseline.load_triangulation(tmp_path / "python"), "sphere")


def test_a_run_begins_at_its_starts_size(parent, tmp_path):
    given = phaseline.load_triangulation(parent, volume=800)
    point = CdtParameters(topology="sphere", volume=1500, kappa0=2.2, delta=0.6)
    chain = CdtChain.start(point, np.random.SeedSequence(0), None, given)
    restored = CdtChain.restore(point, chain.state())
    assert restored.tuning.volume_fixing(point)[1] == pytest.approx(given.n41, abs=10)
    # Without thermalisation, only a run that begins at its volume has reached it.
    path = study(tmp_path, thermalisation=0, volume=800)
    assert not phaseline.simulate(path, tmp_path / "given", start=given, workers=1).failed
    assert phaseline.simulate(path, tmp_path / "usual", workers=1).failed


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"simplices": SIMPLICES}, "no array called 'vertex_slices'"),
        (SPHERE | {"simplices": SIMPLICES.T}, r"shape \(N4, 5\)"),
        (SPHERE | {"simplices": 1.0 * SIMPLICES}, "must be integers"),
        (SPHERE | {"simplices": SIMPLICES + 1}, "is 20, but there are 20 vertices"),
        (SPHERE | {"simplices": SIMPLICES[1:]}, "not in two simplices"),
        (SPHERE | {"vertex_slices": TIMES - 1}, r"vertex_slices\[0\] is -1"),
        (SPHERE | {"vertex_slices": np.r_[TIMES, 0]}, "in none of its tetrahedra"),
        (SPHERE | {"vertex_slices": np.roll(TIMES, 1)}, "neighbouring slices"),
        (SPHERE | {"simplices": np.array([{}])}, "not an .npz file of numbers"),
        (vars(starting_triangulation("sphere", 3)), "3 slices, and the study has 4"),
        (vars(starting_triangulation("torus", 4)), "slice 0 is not a sphere"),
        (SPHERE | {"simplices": np.tile(SIMPLICES, (40, 1))}, "too large"),
    ],
)
def test_bad_arrays_are_refused_before_any_work(tmp_path, arrays, message):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(PhaselineError, match=f"line 4: parameters.start: .*bad.npz.*{message}"):
        phaseline.simulate(study(tmp_path, "start = 'bad.npz'", volume=700), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_missing_damaged_or_second_start_is_refused(tmp_path):
    path = study(tmp_path, "start = 'a.npz'")
    with pytest.raises(PhaselineError, match="cannot read"):
        read_study(path)
    (tmp_path / "a.npz").write_text("1 2 3")
    with pytest.raises(PhaselineError, match=r"not an \.npz"):
        read_study(path)
    with pytest.raises(PhaselineError, match="both here and from Python"):
        read_study(path, SPHERE)
