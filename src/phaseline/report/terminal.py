"""A result as a short table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich import box
from rich.table import Table
from rich.text import Text

from phaseline.report.wording import (
    CAVEAT,
    labelled_sizes,
    location_text,
    percent_text,
    systematic_text,
)

if TYPE_CHECKING:
    from rich.console import Console

    from phaseline.analysis.result import Result, SizeResult

_WARNINGS_SHOWN = 5


def show(result: Result, console: Console) -> None:
    for label, size in labelled_sizes(result):
        title = f"The paper's estimates of {result.coupling}" + (f" at {label}" if label else "")
        console.print(_plain(title, "bold"))
        console.print(_table(size))
        for failure in dict.fromkeys(found.failure for found in size.detectors.values()):
            if failure:
                console.print(_plain(f"Failed: {failure}.", "dim"))
    console.print(_plain(f"Verdict: {result.verdict}. {CAVEAT}"))
    for warning in result.warnings[:_WARNINGS_SHOWN]:
        console.print(_plain(f"Warning: {warning}", "yellow"))
    if (more := len(result.warnings) - _WARNINGS_SHOWN) > 0:
        console.print(_plain(f"More warnings in the report: {more}.", "yellow"))


def _table(size: SizeResult) -> Table:
    table = Table("", "accuracy", "crossing", "susceptibility peak", box=box.SIMPLE_HEAD)
    for name, found in size.detectors.items():
        accuracy = percent_text(found.accuracy)
        located = ["failed"] if found.failure else map(location_text, [found.crossing, found.peak])
        table.add_row(_plain(name), accuracy, *located)
        if found.transfer:
            table.add_row("  from the energy alone", "", location_text(found.transfer.by_energy))
    medians = map(location_text, [size.median_crossing, size.median_peak])
    if size.ends:
        table.add_row("median", "", *medians, style="bold")
        table.add_row("  movement with the ends", "", systematic_text(size))
    for name, signal in size.order_parameters.items():
        table.add_row(_plain(name), "", "", location_text(signal.peak))
    return table


def _plain(text: str, style: str = "") -> Text:
    """Neither rich's markup nor the terminal's escape codes act in a user's names."""
    return Text("".join(each if each.isprintable() else " " for each in text), style)
