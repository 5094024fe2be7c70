"""Results of many runs, couplings or parts, made by repeating those of a small one."""

from dataclasses import fields, replace

import numpy as np

from phaseline.stats.bootstrap import BootstrapCurve
from phaseline.stats.location import Curve


def with_parts(result, count):
    parts = {f"q = {number}": result for number in range(count)}
    return replace(result, sizes=(), evidence=None, diagram=None, parts=parts)


def with_replicas(result, count):
    """Each run, `count` times."""
    sizes = [
        replace(size, points=[replace(at, chains=[*at.chains] * count) for at in size.points])
        for size in result.sizes
    ]
    return replace(result, sizes=sizes)


def with_couplings(result, count):
    """`count` points, and as many nodes in each curve. It must have no reweighted curve."""

    def refined(couplings):
        return np.linspace(couplings[0], couplings[-1], count)

    def denser(value):
        if isinstance(value, Curve | BootstrapCurve):
            grid = refined(value.couplings)
            nearest = np.searchsorted(value.couplings, grid)
            _, *columns = (getattr(value, each.name) for each in fields(value) if each.init)
            return type(value)(grid, *(column[..., nearest] for column in columns))
        if isinstance(value, dict):
            return {key: denser(each) for key, each in value.items()}
        names = {"response", "mean", "susceptibility"} & set(vars(value))
        return replace(value, **{k: denser(getattr(value, k)) for k in names if getattr(value, k)})

    def size_with(size):
        given = [point.coupling for point in size.points]
        points = [
            replace(size.points[np.searchsorted(given, at)], coupling=at) for at in refined(given)
        ]
        return replace(
            size,
            points=points,
            detectors=denser(size.detectors),
            order_parameters=denser(size.order_parameters),
            profile=[denser(each) for each in size.profile],
        )

    curves = [replace(each, curves=denser(each.curves)) for each in result.evidence.sizes]
    evidence = replace(result.evidence, sizes=curves)
    return replace(result, sizes=[size_with(size) for size in result.sizes], evidence=evidence)
