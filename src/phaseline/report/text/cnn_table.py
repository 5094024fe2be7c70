"""The CNN paper's Table 1."""

from __future__ import annotations

from phaseline.report.text.wording import labelled_sizes, location_text
from phaseline.result import Result
from phaseline.result.cnn import CnnReading
from phaseline.stats.estimate import Estimate
from phaseline.stats.location import Location


def cnn_table(result: Result) -> list[list[str]]:
    """A row for each part and size that the network read. cnn.html names the columns."""
    return [
        [label, *_cells(found.crossing, found.cnn)]
        for label, size in labelled_sizes(result)
        for found in size.detectors.values()
        if found.cnn
    ]


def _cells(crossing: Location | None, cnn: CnnReading) -> list[str]:
    exact = cnn.exact_coupling
    return [
        _number(exact, 5),
        location_text(crossing),
        _deviation(crossing, exact),
        location_text(cnn.by_energy),
        _deviation(cnn.by_energy, exact),
        *map(_measured, [cnn.energy, cnn.magnetisation, cnn.boundary_dimension]),
        _number(cnn.exact_boundary_dimension, 3),
    ]


def _deviation(location: Location | None, exact: float | None) -> str:
    return f"{location.value / exact - 1:+.2%}" if location and exact else ""


def _measured(estimate: Estimate | None) -> str:
    return str(estimate) if estimate else ""


def _number(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"
