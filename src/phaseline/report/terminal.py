"""A result on one screen."""

from __future__ import annotations

from collections.abc import Iterator

import rich.table
from rich.console import Console, Group, RenderableType
from rich.text import Text

from phaseline.report.shown import shown_result
from phaseline.report.text import answer, diagram_answer
from phaseline.report.text.notes import advice, warnings
from phaseline.report.text.wording import (
    CAVEAT,
    has_detectors,
    labelled_sizes,
    location_text,
    systematic_text,
)
from phaseline.result import Result
from phaseline.text import printable

_WARNINGS_SHOWN = 3
_SCREEN_LINES = 25


def show(result: Result, console: Console) -> None:
    """The answer comes first, and again last if it would have scrolled away."""
    result = shown_result(result)
    words = diagram_answer if result.is_diagram else answer
    opening = [_plain(words.headline(result), "bold"), *map(_plain, words.part_headlines(result))]
    body = _diagram(result) if result.is_diagram else [*_evidence(result), *_estimates(result)]
    whole = Group(*opening, *body, *_warnings(result))
    console.print(whole)
    if len(console.render_lines(whole)) > _SCREEN_LINES:
        console.print(Group("", *opening))


def _diagram(result: Result) -> Iterator[RenderableType]:
    if diagram := result.diagram:
        yield from map(_plain, diagram_answer.explanation(result))
        yield from _table(diagram_answer.phase_table(diagram, most_traits=1))
        yield from _table(diagram_answer.boundary_table(diagram).without("marked by", "notes"))


def _evidence(result: Result) -> Iterator[RenderableType]:
    yield from map(_plain, answer.explanation(result))
    table = answer.evidence_table(result, answer.main_findings(result))
    yield from _table(table.without(answer.WIDTH_EXPONENT))
    if result.advice:
        yield ""
        yield _plain("Next: " + " ".join(advice(result)))
    yield from map(_plain, answer.plane_hint(result))


def _estimates(result: Result) -> Iterator[RenderableType]:
    rows, failures = [], []
    for label, size in labelled_sizes(result):
        found = size.detectors.values()
        failed = [each.failure for each in found if each.failure]
        passed = f"{len(found) - len(failed)} of {len(found)}" if has_detectors(result) else ""
        if size.median_crossing:
            crossing, peak = map(location_text, [size.median_crossing, size.median_peak])
            rows.append([label, passed, crossing, systematic_text(size), peak, "", ""])
        elif found:
            rows.append([label, passed, "", "", "", "", ""])
        for each in found:
            if each.cnn:
                rows[-1][-2:] = map(location_text, [each.crossing, each.cnn.by_energy])
        if failed and len(failed) == len(found):
            failures.append(f"No detector passed{f' at {label}' if label else ''}: {failed[0]}.")
    columns = ["", "detectors passed", "median crossing", "moves with ends", "median peak"]
    table = answer.Table([*columns, "cnn", "energy alone"], rows).without()
    yield from _table(table) if len(failures) < len(rows) else [""] * bool(rows)
    if failures:
        yield _plain(failures[0], "dim")
    if any(size.median_crossing for _, size in labelled_sizes(result)):
        yield _plain(CAVEAT, "dim")


def _warnings(result: Result) -> Iterator[RenderableType]:
    for warning in warnings(result)[:_WARNINGS_SHOWN]:
        yield _plain(f"Warning: {warning}", "yellow")
    if (more := len(warnings(result)) - _WARNINGS_SHOWN) > 0:
        yield _plain(f"More warnings in the report: {more}.", "yellow")


def _table(table: answer.Table) -> Iterator[RenderableType]:
    if table.rows:
        drawn = rich.table.Table(box=None, pad_edge=False, header_style="italic")
        for name in table.columns:
            drawn.add_column(_plain(name), overflow="fold")
        for row in table.rows:
            drawn.add_row(*map(_plain, row))
        yield ""
        yield drawn


def _plain(text: str, style: str = "") -> Text:
    """Rich's markup does not act in a user's names."""
    return Text(printable(text), style)
