"""What a detector gives the analysis. The analysis owns splitting, symmetry and errors."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Scorer = Callable[[NDArray[Any]], NDArray[Any]]
    """Rows of shape (rows, features) to scores of shape (rows,)."""


class Detector(Protocol):
    """Something that learns from the ends of a scan, and then gives each sample a score."""

    @property
    def transition_score(self) -> float:
        """The mean score at the transition. The low end scores above it, the high end below."""

    @property
    def in_median(self) -> bool:
        """Whether its estimates count in the median over detectors."""

    @property
    def needs_invariants(self) -> bool:
        """Whether it sees one row of symmetry invariants for a sample, in place of its copies."""

    def train(self, low: NDArray[Any], high: NDArray[Any], seed: int) -> Scorer:
        """Learn from rows (rows, features) at the lowest and the highest coupling.

        Features are standardised. Samples come in random order, each followed by its symmetry
        copies. Rows are correlated, so a detector must not validate itself on a random part of
        them. The same arguments give the same scorer.
        """
