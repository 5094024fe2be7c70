"""The Ising model on a periodic L x L lattice, with a coupling of either sign along each axis.

S = -Kx * (sum of s s' over links along x) - Ky * (the same along y). There are four ordered phases
and a disordered one. At infinite size they meet where |sinh(2 Kx) sinh(2 Ky)| = 1.
"""

import numba
import numpy as np
from pydantic import Field

import phaseline

OBSERVABLES = ("links_x", "links_y", "uniform", "stripes_x", "stripes_y", "checkerboard")


class Point(phaseline.Parameters):
    L: int = Field(ge=4, multiple_of=2)
    Kx: float
    Ky: float


class IsingXY(phaseline.SimpleModel):
    parameters = Point

    def physics(self, point):
        return phaseline.Physics(
            couplings=["Kx", "Ky"],
            size="L",
            dimension=2,
            action="-L**2 * (Kx * links_x + Ky * links_y)",
        )

    def initial(self, point, rng):
        return rng.choice(np.array([-1, 1], np.int8), size=(point.L, point.L))

    def sweep(self, point, field, rng):
        flip_clusters(field, point.Kx, point.Ky, rng)

    def measure(self, point, field):
        return dict(zip(OBSERVABLES, averages(field), strict=True))


@numba.njit
def flip_clusters(spins, kx, ky, rng):
    """Swendsen and Wang's update. Links that have the sign of their coupling may bind."""
    side = len(spins)
    binds_x, binds_y = -np.expm1(-2 * abs(kx)), -np.expm1(-2 * abs(ky))
    links = ((1, 0, kx, binds_x), (-1, 0, kx, binds_x), (0, 1, ky, binds_y), (0, -1, ky, binds_y))
    old, is_free = spins.copy(), np.ones(spins.shape, np.bool_)
    growing = [(0, 0)][:0]
    for seed in np.ndindex(spins.shape):
        if not is_free[seed]:
            continue
        sign = 1 if rng.random() < 0.5 else -1
        is_free[seed] = False
        growing.append(seed)
        while growing:
            x, y = growing.pop()
            spins[x, y] *= sign
            for dx, dy, coupling, binds in links:
                site = (x + dx) % side, (y + dy) % side
                if is_free[site] and coupling * old[x, y] * old[site] > 0 and rng.random() < binds:
                    is_free[site] = False
                    growing.append(site)


@numba.njit
def averages(spins):
    """For each site: the links along each axis, and the amplitude of each of four patterns."""
    side, sums = len(spins), np.zeros(6)
    for x, y in np.ndindex(spins.shape):
        spin, along_x, along_y = spins[x, y], 1 - 2 * (x % 2), 1 - 2 * (y % 2)
        sums[0] += spin * spins[(x + 1) % side, y]
        sums[1] += spin * spins[x, (y + 1) % side]
        sums[2] += spin
        sums[3] += spin * along_x
        sums[4] += spin * along_y
        sums[5] += spin * along_x * along_y
    sums[2:] = np.abs(sums[2:])
    return sums / spins.size
