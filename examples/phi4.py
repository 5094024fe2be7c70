"""Two-dimensional phi^4 theory on a periodic L x L lattice, as a model of your own.

S = sum over links of (phi_i - phi_j)^2 / 2 + sum over sites of (mu2 phi^2 / 2 + lam phi^4 / 4)
"""

import numba
import numpy as np
from pydantic import Field

import phaseline


class Point(phaseline.Parameters):
    L: int = Field(ge=2)
    mu2: float
    lam: float = Field(default=1.0, gt=0)


class Phi4(phaseline.SimpleModel):
    parameters = Point

    def physics(self, point):
        return phaseline.Physics(
            couplings=["mu2"],
            size="L",
            dimension=2,
            action="L**2 * (gradient + mu2 * phi2 / 2 + lam * phi4 / 4)",
            order_parameters={"m": "m"},
        )

    def initial(self, point, rng):
        return rng.normal(size=(point.L, point.L))

    def sweep(self, point, field, rng):
        update(field, point.mu2, point.lam, rng)

    def measure(self, point, field):
        return dict(zip(("m", "gradient", "phi2", "phi4"), averages(field), strict=True))


@numba.njit
def neighbours(x, y, side):
    return ((x + 1) % side, y), (x, (y + 1) % side), ((x - 1) % side, y), (x, (y - 1) % side)


@numba.njit
def update(phi, mu2, lam, rng):
    """A Metropolis step at each site, and then a Wolff cluster of signs."""
    side = len(phi)
    for x, y in np.ndindex(phi.shape):
        around = 0.0
        for site in neighbours(x, y, side):
            around += phi[site]
        old = phi[x, y]
        new = old + 3 * (rng.random() - 0.5)
        rise = (2 + mu2 / 2) * (new**2 - old**2) + lam / 4 * (new**4 - old**4)
        if rng.standard_exponential() > rise - around * (new - old):
            phi[x, y] = new

    cluster = [(int(side * rng.random()), int(side * rng.random()))]
    phi[cluster[0]] *= -1
    while cluster:
        x, y = cluster.pop()
        for site in neighbours(x, y, side):
            # (x, y) has been flipped already, so this is positive for a neighbour that was aligned.
            bond = -2 * phi[x, y] * phi[site]
            if bond > 0 and rng.standard_exponential() < bond:
                phi[site] *= -1
                cluster.append(site)


@numba.njit
def averages(phi):
    """For each site: the absolute mean field, the gradient term, phi^2 and phi^4."""
    gradient = 0.0
    for x, y in np.ndindex(phi.shape):
        for site in neighbours(x, y, len(phi))[:2]:
            gradient += (phi[x, y] - phi[site]) ** 2 / 2
    return abs(phi.mean()), gradient / phi.size, (phi**2).mean(), (phi**4).mean()
