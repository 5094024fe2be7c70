"""What the network responds to, compared across scans that it has read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.result.cnn import CnnReading
from phaseline.stats.arrays import Array

COMPONENTS = 3
WINDOW = (0.01, 0.05)
"""The half-widths in E and |M| within which they count as fixed."""
_CANDIDATES = 200
_AMPLE_IMAGES = 50


def principal_components(hidden: Sequence[NDArray[Any]]) -> tuple[list[Array], Array]:
    """Each scan's scores (images, components) on common axes, and the axes' shares of variance."""
    pooled = np.concatenate(hidden, dtype=np.float64)
    centre = pooled.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(pooled.T))
    leading = axes[:, ::-1][:, :COMPONENTS]
    # An axis has no sign of its own, and libraries differ in the one they give.
    leading *= np.sign(leading[np.abs(leading).argmax(axis=0), np.arange(leading.shape[1])])
    shares = variances[::-1][:COMPONENTS] / (variances.sum() or 1.0)
    return [(each - centre) @ leading for each in hidden], shares


def shared_window(readings_by_scan: Sequence[CnnReading]) -> tuple[Array, list[NDArray[np.bool_]]]:
    """The (E, |M|) near the transition with images of most scans, and each scan's images there."""
    places = [
        np.column_stack([each.readings.energy, np.abs(each.readings.magnetisation)])
        for each in readings_by_scan
    ]
    distances = [
        abs(each.readings.output - each.critical_output.value) for each in readings_by_scan
    ]
    candidates = np.concatenate(places)[np.argsort(np.concatenate(distances))[:_CANDIDATES]]

    def inside(centre: Array) -> list[NDArray[np.bool_]]:
        return [np.all(np.abs(each - centre) <= WINDOW, axis=1) for each in places]

    def sharing(centre: Array) -> float:
        return sum(np.sqrt(min(chosen.sum(), _AMPLE_IMAGES)) for chosen in inside(centre))

    best = max(candidates, key=sharing)
    return best, inside(best)
