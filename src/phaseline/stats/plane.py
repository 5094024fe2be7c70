"""The plane of two couplings as a unit square."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from phaseline.stats.arrays import Array


def unit_square(places: Array, frame: Array) -> Array:
    """Along a geometric axis, by the logarithm."""
    places, frame = (_evened(each, geometric_axes(frame)) for each in (places, frame))
    return (places - frame.min(axis=0)) / np.ptp(frame, axis=0)


def from_unit_square(scaled: Array, frame: Array) -> Array:
    is_geometric = geometric_axes(frame)
    even = _evened(frame, is_geometric)
    places = even.min(axis=0) + scaled * np.ptp(even, axis=0)
    return np.exp(places, out=places, where=is_geometric)


def geometric_axes(places: Array) -> NDArray[np.bool_]:
    """Those that span a decade or more, in steps that are far more even in the logarithm."""

    def unevenness(values: Array) -> float:
        return float(np.diff(values).std() / np.diff(values).mean())

    return np.array(
        [
            len(values) > 2
            and 0 < 10 * values[0] <= values[-1]
            and 2 * unevenness(np.log(values)) < unevenness(values)
            for values in map(np.unique, places.T)
        ]
    )


def _evened(places: Array, is_geometric: NDArray[np.bool_]) -> Array:
    return np.where(is_geometric, np.log(np.maximum(places, np.finfo(np.float64).tiny)), places)
