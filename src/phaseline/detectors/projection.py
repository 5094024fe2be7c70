"""The direction along which unlabelled rows fall most clearly into two equal groups.

Distances among many features are mostly noise, and the largest variance need not be the signal.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_RIDGE = 0.05
"""Added to each variance before whitening. Otherwise a combination that happens to be quiet at
the ends would dominate, and samples between them could land anywhere."""
_MOST_STARTS = 16
"""Of each kind: principal components, and single features."""
_STEPS = 12


def bimodal_direction(centred: NDArray[Any]) -> NDArray[np.float64]:
    """Weights for standardised rows (rows, features). The projection has unit variance.

    It maximises mean |y| / std y, which is 0.8 for a Gaussian and 1 for two equal spikes.
    """
    variances, components = np.linalg.eigh(centred.T @ centred / len(centred))
    if not variances[-1] > 0:
        raise ValueError("the ends do not vary")
    whitening = components[:, ::-1] / np.sqrt(variances[::-1] + _RIDGE)
    whitened = centred @ whitening
    single = centred[:, np.argsort(-_bimodality(centred))[:_MOST_STARTS]]
    projected = np.hstack([whitened[:, :_MOST_STARTS], single])
    for _ in range(_STEPS):
        directions = whitened.T @ np.sign(projected)
        projected = whitened @ directions
    best = int(np.argmax(_bimodality(projected)))
    return whitening @ directions[:, best] / projected[:, best].std()


def _bimodality(columns: NDArray[Any]) -> NDArray[np.float64]:
    spread = columns.std(axis=0)
    return np.abs(columns).mean(axis=0) / np.where(spread > 1e-9, spread, np.inf)
