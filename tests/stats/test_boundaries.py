import numpy as np
import pytest

from phaseline.stats.boundaries import boundary_dimension, boundary_loops

RNG = np.random.default_rng


def square(side, corner, size=64):
    image = np.zeros((size, size), dtype=np.uint8)
    image[:side, :side] = 1
    return np.roll(image, corner, axis=(0, 1))


@pytest.mark.parametrize("corner", [(5, 9), (60, 57)])
def test_a_square_has_its_perimeter_and_radius_also_across_the_edge(corner):
    lengths, radii = boundary_loops(square(10, corner), RNG(0))
    assert lengths.tolist() == [40]
    assert radii == pytest.approx([np.sqrt(5**2 + (10**2 - 1) / 12)])


def test_a_stripe_or_a_blank_has_no_closed_boundary():
    images = np.zeros((4, 32, 32), dtype=np.uint8)
    images[0, 3:9] = images[1, :, 3:9] = 1
    assert [len(boundary_loops(image, RNG(0))[0]) for image in images] == [0] * 4
    assert boundary_dimension(images, RNG(0)) is None


def test_smooth_shapes_have_dimension_one():
    images = np.stack([square(side, (side, 50)) for side in [*range(4, 30)] * 2])
    assert boundary_dimension(images, RNG(0)).value == pytest.approx(1, abs=0.01)


def test_percolation_hulls_have_dimension_seven_quarters():
    # With a coin at each crossing, the square lattice is self-matching and critical at 1/2.
    rng = RNG(0)
    found = boundary_dimension(rng.integers(2, size=(128, 128, 128), dtype=np.uint8), rng)
    assert abs(found.value - 7 / 4) < 2 * found.error < 0.12
