"""The result as Python users get it: it prints, shows itself in a notebook, and plots."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from phaseline.errors import PhaselineError
from phaseline.report.shown import reweighted_crossing, reweighted_peak
from phaseline.report.text import answer, diagram_answer
from phaseline.report.text.notes import signal_name, warnings
from phaseline.result import Result, SizeResult
from phaseline.result.verdict import Outcome
from phaseline.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from phaseline.stats.estimate import Estimate

_COLUMNS = ["part", "source", "quantity", "size", "value", "error", "order"]


class ReadableResult(Result):
    """A `Result` with the ways to look at it."""

    parts: Mapping[str, ReadableResult]

    @classmethod
    def of(cls, result: Result) -> ReadableResult:
        parts = {label: cls.of(part) for label, part in result.parts.items()}
        fields: dict[str, Any] = vars(result) | {"parts": parts}
        return cls(**fields)

    @property
    def warnings(self) -> list[str]:
        return warnings(self)

    def __repr__(self) -> str:
        words = diagram_answer if self.is_diagram else answer
        return "\n".join(map(printable, [words.headline(self), *words.part_headlines(self)]))

    def _repr_html_(self) -> str:
        from phaseline.report import page

        return page.render_answer(self)

    def to_dataframe(self) -> pd.DataFrame:
        """A row for each estimate. Those whose `source` is `verdict` come first in each part.

        `size` is infinite for an extrapolation. `part` is left out unless the scan is split.
        A phase diagram has a row for each point instead: its couplings, phase and state.
        Where a coupling has the name of another column, that column ends in `_`.
        """
        parts = self.parts or {"": self}
        if self.is_diagram:
            rows = [
                (label, *diagram_answer.site_row(site))
                for label, part in parts.items()
                for site in (part.diagram.sites if part.diagram else ())
            ]
            couplings = self.couplings
            own = [
                name + "_" * (name in couplings) for name in ("part", *diagram_answer.SITE_COLUMNS)
            ]
            table = pd.DataFrame(rows, columns=[own[0], *couplings, *own[1:]])
        else:
            rows = [(label, *row) for label, part in parts.items() for row in _rows(part)]
            table = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[3:6], float))
        return table if self.parts else table.iloc[:, 1:]

    def plot(self, ax: Axes | None = None, signal: str | None = None) -> Axes:
        """Draw a signal at all sizes, in the caller's style, with each transition as a red band.

        `signal` is `Fisher information` by default; others are like `variance of m` and
        `Binder cumulant of m`. Without `ax`, it draws on a new pyplot figure.
        A phase diagram draws its map.
        """
        from phaseline.report.figures.curves import draw_signal, signal_names
        from phaseline.report.figures.diagram_map import draw_diagram

        if self.parts:
            first = next(iter(self.parts))
            raise PhaselineError(f"the scan is split: plot a part, such as result.parts[{first!r}]")
        if self.diagram:
            if signal is not None:
                raise PhaselineError("a phase diagram has no signals; leave `signal` out")
            return draw_diagram(ax or _new_axes(), self.diagram)
        if not (names := signal_names(self)):
            raise PhaselineError(f"there is nothing to plot. {self}")
        if signal is not None and signal not in names:
            raise PhaselineError(f"unknown signal {signal!r}; choose from {', '.join(names)}")
        ax = ax or _new_axes()
        draw_signal(ax, self, names[signal or next(iter(names))])
        if ax.get_legend_handles_labels()[1]:
            for text in ax.legend().get_texts():
                text.set_parse_math(False)
        return ax


def _new_axes() -> Axes:
    from matplotlib import pyplot

    return pyplot.subplots()[1]


def _rows(result: Result) -> Iterator[tuple[Any, ...]]:
    for finding in answer.main_findings(result):
        largest = max((series.sizes[-1] or 0 for series in finding.signals), default=0) or None
        where = float("inf") if finding.kind == Outcome.TRANSITION else largest
        yield _row("verdict", finding.kind, where, finding.position, finding.order.kind)
    for finding in answer.all_findings(result):
        for series in finding.signals:
            name = signal_name(series.signal)
            for at, found in zip(series.sizes, series.pseudocritical, strict=True):
                yield name, "position", at, found.values[1], found.errors[1], None
            if fit := series.extrapolation:
                yield _row(name, "position", float("inf"), fit.coupling)
    for size in result.sizes:
        for (source, quantity), estimate in _papers_estimates(size).items():
            if estimate:
                yield _row(source, quantity, size.size, estimate)


def _row(
    source: str, quantity: str, size: object, estimate: Estimate, order: str | None = None
) -> tuple[Any, ...]:
    return source, str(quantity), size, estimate.value, estimate.error, order and str(order)


def _papers_estimates(size: SizeResult) -> dict[tuple[str, str], Estimate | None]:
    located = {("median", "crossing"): size.median_crossing, ("median", "peak"): size.median_peak}
    located |= {(name, "crossing"): found.crossing for name, found in size.detectors.items()}
    signals = {name: found.response for name, found in size.detectors.items() if found.response}
    reweighted = {}
    for name, signal in {**signals, **size.order_parameters}.items():
        located[name, "peak"] = signal.peak
        reweighted[name, "reweighted crossing"] = reweighted_crossing(signal)
        reweighted[name, "reweighted peak"] = reweighted_peak(signal)
    return {key: each.estimate for key, each in located.items() if each} | reweighted
