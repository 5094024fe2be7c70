"""The paper's logistic regression, applied to some of the features or between other ends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from phaseline.analysis.measure.dataset import centre_and_scale
from phaseline.detectors import LOGISTIC, load_detector

if TYPE_CHECKING:
    from phaseline.detectors.protocol import Scorer


@dataclass(frozen=True)
class Linear:
    """A `Detector` that standardises anew, on the rows that it is trained on."""

    columns: Sequence[int] | None = None
    """The features that it sees; all, if None."""
    transition_score: float = 0.5
    in_median: bool = False
    needs_invariants: bool = False

    def train(self, low: NDArray[Any], high: NDArray[Any], seed: int) -> Scorer:
        seen: Any = slice(None) if self.columns is None else list(self.columns)
        centre, scale = centre_and_scale(np.concatenate([low, high])[:, seen])

        def standardised(rows: NDArray[Any]) -> NDArray[Any]:
            return (rows[:, seen] - centre) / scale

        scorer = load_detector(LOGISTIC).train(standardised(low), standardised(high), seed)
        return lambda rows: scorer(standardised(rows))
