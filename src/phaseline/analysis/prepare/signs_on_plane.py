"""Whether the sign of a quantity is spontaneous on a plane, where neighbours can be compared."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from phaseline.analysis.diagram.plane import neighbours, spans_a_plane
from phaseline.analysis.prepare.axes import group_by
from phaseline.analysis.prepare.observables import column
from phaseline.analysis.prepare.signs import sign_of
from phaseline.scan import Run

_OPPOSED_SHARE = 0.25
"""Of neighbouring runs. Random signs give a half; a sign that the couplings set, a few percent."""
_MISMATCH = 0.2
"""Between the sizes of opposed neighbours. What passes through zero has 0.5; a flip, nearly 0."""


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
    signed = [[sign_of(chain) * np.abs(chain).mean() for chain in point] for point in chains]
    pairs = [(a, b) for i, j in neighbours(places) for a in signed[i] for b in signed[j] if a and b]
    mismatches = [abs(a + b) / abs(a - b) for a, b in pairs if (a < 0) != (b < 0)]
    if len(mismatches) < _OPPOSED_SHARE * len(pairs):
        return False if mismatches else None
    if mismatches:
        return bool(np.median(mismatches) < _MISMATCH)
    sizes = [np.abs(chain).mean() for point in chains for chain in point]
    return True if max(sizes) > 2 * min(sizes) else None
