"""Whether the sign of a quantity is spontaneous on a plane, where neighbours can be compared."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from phaseline.analysis.axes import group_by
from phaseline.analysis.diagram.mesh import neighbours, spans_a_plane
from phaseline.analysis.observables import column
from phaseline.analysis.signs import _sign
from phaseline.scan import Run

_OPPOSED_SHARE = 0.25
"""Of neighbouring runs. Random signs give a half; a sign that the couplings set, a few percent."""


def is_spontaneous_on_plane(
    runs: Sequence[Run], couplings: Sequence[str], name: str
) -> bool | None:
    """From runs at one size. None where they cannot tell."""
    groups = group_by([run for run in runs if len(run.samples) > 3], couplings)
    places = np.array(list(groups), dtype=np.float64)
    if not spans_a_plane(places):
        return None
    chains = [
        [column(run, name)[len(run.samples) // 4 :] for run in each] for each in groups.values()
    ]
    signs = [[_sign(chain) for chain in point] for point in chains]
    products = [
        a * b for one, other in neighbours(places) for a in signs[one] for b in signs[other]
    ]
    opposed, alike = products.count(-1), products.count(1)
    if alike and opposed < _OPPOSED_SHARE * (opposed + alike):
        return False if opposed else None
    sizes = [np.abs(chain).mean() for point in chains for chain in point]
    return True if opposed > 2 or max(sizes) > 2 * min(sizes) else None
