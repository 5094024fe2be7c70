"""A model whose samples cost next to nothing, for timing all that comes after a sampler.

It draws exactly from the weight exp(-g a), which has a first-order transition at g = 0.43. Its
features are laid out as CDT's: 6 totals, and 6 on each slice of a ring. In one phase a blob sits on
one slice. With no slices there are two plain features.
"""

import numpy as np
from timing import write_study

from phaseline import Parameters, Physics, SimpleModel
from phaseline.models.simple import SimpleChain

KINDS = "abcdef"


class Point(Parameters):
    L: int
    g: float
    slices: int


class Resamples(SimpleChain):
    def sample(self, count, spacing):
        size, tilt, slices = self.point.L, self.point.g - 0.43, self.point.slices
        noise = self.rng.normal(size=(count, 3 + len(KINDS) * max(slices, 1)))
        # From one call, so that the path does not depend on `count`: the angle is uniform.
        uniform = np.arctan2(noise[:, 0], noise[:, 1]) / (2 * np.pi) + 0.5
        is_low = uniform < 1 / (1 + np.exp(tilt * size))
        total = size * (is_low - 0.5 - tilt / 2) + np.sqrt(size / 2) * noise[:, 2]
        local = noise[:, 3:].reshape(count, len(KINDS), -1)
        local[:, 0] += (total / local.shape[2] - local[:, 0].mean(axis=1))[:, None]
        local[:, 1] += (5 if slices else 10) * is_low[:, None]
        if not slices:
            return local[:, :2, 0]
        local[:, 2:4, int(self.field[0])] += 12 * ~is_low[:, None]
        return np.hstack([local.sum(axis=2), local.reshape(count, -1)])


class Ring(SimpleModel):
    parameters = Point
    tempers = False

    def physics(self, point):
        step = {
            f"{kind}({t})": f"{kind}({(t + 1) % point.slices})"
            for kind in KINDS
            for t in range(point.slices)
        }
        sets = {"local": list(step), "totals": list(KINDS), "totals without a": list(KINDS[1:])}
        return Physics(
            couplings=["g"],
            size="L",
            dimension=1,
            action="g*a",
            order_parameters={"a": "a"},
            features=[*KINDS, *step] if step else ["a", "b"],
            feature_sets=sets if step else {},
            symmetry=step,
            symmetry_order=point.slices or 1,
        )

    def initial(self, point, rng):
        """The blob's slice."""
        return rng.integers(point.slices or 1, size=1)

    def sweep(self, point, field, rng):
        pass

    def measure(self, point, field):
        return dict.fromkeys(self.physics(point).features, 0.0)

    def start(self, point, seed, thermalisation):
        return Resamples(**vars(super().start(point, seed, thermalisation)))

    def restore(self, point, state):
        return Resamples(**vars(super().restore(point, state)))


def ring_study(folder, samples, couplings, sizes=1, slices=4):
    parameters = (
        f"L = {list(range(32, 32 + 8 * sizes, 8))}\nslices = {slices}\n"
        f"g = {{ from = 0, to = 0.9, points = {couplings} }}"
    )
    sampling = {"samples": samples, "thermalisation": 1, "sweeps_per_sample": 1}
    return write_study(folder, "ring:Ring", parameters, **sampling)
