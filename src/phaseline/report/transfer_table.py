"""The CNN paper's Table 1, for the page and for result.json."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from phaseline.analysis.result import Result
from phaseline.analysis.transfer import Transfer
from phaseline.report.wording import labelled_sizes, location_text
from phaseline.stats.estimate import Estimate
from phaseline.stats.location import Location


def transfer_table(result: Result) -> list[list[str]]:
    """A row for each part and size that the network read. transfer.html names the columns."""
    return [
        [label, *_cells(found.crossing, found.transfer)]
        for label, size in labelled_sizes(result)
        for found in size.detectors.values()
        if found.transfer
    ]


def summarise_transfer(
    transfer: Transfer, plain: Callable[[Location | None], Any]
) -> dict[str, Any]:
    measured = {
        "critical_output": transfer.critical_output,
        "energy": transfer.energy,
        "magnetisation": transfer.magnetisation,
        "boundary_dimension": transfer.boundary_dimension,
    }
    return {
        "energy_only_crossing": plain(transfer.by_energy),
        **{name: each and asdict(each) for name, each in measured.items()},
        "exact": {
            "coupling": transfer.exact_coupling,
            "boundary_dimension": transfer.exact_boundary_dimension,
        },
        "network": transfer.card,
    }


def _cells(crossing: Location | None, transfer: Transfer) -> list[str]:
    exact = transfer.exact_coupling
    return [
        _number(exact, 5),
        location_text(crossing),
        _deviation(crossing, exact),
        location_text(transfer.by_energy),
        _deviation(transfer.by_energy, exact),
        *map(_measured, [transfer.energy, transfer.magnetisation, transfer.boundary_dimension]),
        _number(transfer.exact_boundary_dimension, 3),
    ]


def _deviation(location: Location | None, exact: float | None) -> str:
    return f"{location.value / exact - 1:+.2%}" if location and exact else ""


def _measured(estimate: Estimate | None) -> str:
    return str(estimate) if estimate else ""


def _number(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"
