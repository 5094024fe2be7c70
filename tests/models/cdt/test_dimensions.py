"""Hausdorff and spectral dimensions, against SciPy and on lattices of known dimension."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from phaseline.models.cdt.chain import CdtChain
from phaseline.models.cdt.dual import dual_graph
from phaseline.models.cdt.hausdorff import ball_volumes, hausdorff_dimensions
from phaseline.models.cdt.parameters import CdtParameters
from phaseline.models.cdt.spectral import PROBES, return_chances, spectral_dimensions
from phaseline.models.stream import new_stream


def stream(seed=1):
    return new_stream(np.random.SeedSequence(seed))


def lattice(dimension, side):
    nodes = np.arange(side**dimension, dtype=np.uint32).reshape((side,) * dimension)
    steps = [np.roll(nodes, step, axis).ravel() for axis in range(dimension) for step in (1, -1)]
    return np.column_stack(steps)


def shuffled(dimension, side):
    """As many nodes and links as the lattice, joined at random."""
    rng = np.random.default_rng(1)
    forward = [rng.permutation(side**dimension) for _ in range(dimension)]
    return np.column_stack([*forward, *map(np.argsort, forward)]).astype(np.uint32)


def one_step(graph):
    degree = graph.shape[1]
    starts = np.arange(0, graph.size + 1, degree)
    return sparse.csr_array((np.full(graph.size, 1 / degree), graph.ravel().astype(int), starts))


@pytest.fixture(scope="module", params=[(5.5, 0.6), (2.2, -0.6), (2.2, 0.6)], ids="ABC")
def chain(request):
    kappa0, delta = request.param
    point = CdtParameters(topology="sphere", volume=600, kappa0=kappa0, delta=delta)
    chain = CdtChain.start(point, np.random.SeedSequence(1), None)
    chain.advance(400)
    return chain


def test_the_dual_graph_links_simplices_that_share_four_vertices(chain):
    simplices = chain.triangulation().simplices
    holds = np.eye(simplices.max() + 1)[simplices].sum(axis=1)
    expected = np.nonzero(holds @ holds.T == 4)[1].reshape(-1, 5)
    assert np.array_equal(np.sort(dual_graph(chain.mesh)), expected)


def test_balls_are_those_of_shortest_paths(chain):
    graph, origins = dual_graph(chain.mesh), np.r_[3, 3, 10:72]
    distances = shortest_path(one_step(graph), unweighted=True, indices=origins).astype(int)
    expected = np.bincount(distances.ravel()).cumsum() / len(origins)
    assert np.array_equal(ball_volumes(graph, origins, 0, len(graph)), expected)


def test_origins_are_drawn_from_the_whole_graph(chain):
    graph = dual_graph(chain.mesh)
    distances = shortest_path(one_step(graph), unweighted=True)
    exact = np.log(np.mean(distances <= 5) / np.mean(distances <= 3)) / np.log(5.5 / 3.5)
    found = [hausdorff_dimensions(graph, [4], stream(seed))[1] for seed in range(100)]
    assert np.mean(found) == pytest.approx(exact, abs=4 * np.std(found) / 10)


def test_return_chances_are_those_of_plain_diffusion(chain):
    graph, steps = dual_graph(chain.mesh), [0, 2, 48, 52, 398, 402]
    signs = np.random.default_rng(1).choice([-1.0, 1.0], (len(graph), PROBES))
    walk, spread, expected = one_step(graph), signs - signs.mean(axis=0), []
    for _ in range(max(steps) // 2 + 1):
        expected.append(np.mean(spread**2) + 1 / len(graph))
        spread = walk @ spread
    found = return_chances(graph, signs.astype(np.float32), steps)
    assert found == pytest.approx(np.array(expected)[np.array(steps) // 2], rel=2e-4)


def test_spectral_dimensions_scatter_about_those_of_the_exact_spectrum(chain):
    graph, steps = dual_graph(chain.mesh), np.array([50, 100, 200, 400])
    eigenvalues = np.linalg.eigvalsh(one_step(graph).toarray())[:, None]
    before, after = (np.mean(eigenvalues ** (steps + shift), axis=0) for shift in (-2, 2))
    exact = -2 * np.log(after / before) / np.log((steps + 2) / (steps - 2))
    found = np.array([spectral_dimensions(graph, steps.tolist(), stream(n)) for n in range(100)])
    assert (np.abs(found.mean(axis=0) - exact) < found.std(axis=0) / 2 + 1e-3).all()


@pytest.mark.parametrize(("dimension", "side"), [(1, 20_000), (2, 200), (3, 50), (4, 24)])
def test_a_lattice_has_its_dimension(dimension, side):
    graph = lattice(dimension, side)
    across, local, _ = hausdorff_dimensions(graph, [8], stream())
    assert [across, local] == pytest.approx([dimension] * 2, rel=0.04)
    assert spectral_dimensions(graph, [50], stream()) == pytest.approx([dimension], rel=0.04)


def test_half_of_a_ring_is_within_a_quarter_of_its_length():
    assert hausdorff_dimensions(lattice(1, 1000), [8], stream())[-1] == pytest.approx(250)


def test_the_same_links_at_random_do_not_have_that_dimension():
    graph = shuffled(2, 200)
    assert hausdorff_dimensions(graph, [4], stream())[:2].min() > 4
    assert spectral_dimensions(graph, [20], stream())[0] > 4
