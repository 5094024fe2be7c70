"""The curves behind the verdict, at all sizes: Fisher information, variances, Binder cumulants."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes

from phaseline.curves import FISHER, NEIGHBOURS, PEAKED, Curves, Quantity, Signal
from phaseline.report.figures.plot import RED, draw_band, draw_points, styled
from phaseline.report.text.notes import signal_name
from phaseline.report.text.wording import sized
from phaseline.result import Result
from phaseline.result.verdict import Outcome
from phaseline.stats.location import Curve


@dataclass(frozen=True)
class DrawnCurve:
    """A signal at one size."""

    size: Curves
    curve: Curve
    label: str
    colour: str
    marker: str
    spans: Sequence[slice]
    """The reweighted stretches of the curve, and its lone points. Empty if none is reweighted."""

    def rescaled(self, factor: float) -> DrawnCurve:
        curve = self.curve
        return replace(
            self, curve=Curve(curve.couplings, curve.values * factor, curve.errors * factor)
        )

    def draw(self, axes: Axes) -> None:
        curve, lone = self.curve, np.ones(len(self.curve.values), dtype=np.bool_)
        bands = [span for span in self.spans if span.stop - span.start > 1]
        for span in bands:
            lone[span] = False
        draw_band(axes, curve, bands, self.colour, self.label)
        if lone.any():
            look = {"color": self.colour, "marker": self.marker, "markersize": 3.5}
            dashes, label = "none" if self.spans else ":", None if bands else self.label
            draw_points(axes, curve.select(lone), linestyle=dashes, label=label, **look)

    @property
    def columns(self) -> tuple[object, ...]:
        return self.size.size, self.curve.couplings, self.curve.values, self.curve.errors


def styled_sizes(result: Result) -> Iterator[tuple[Curves, str, str]]:
    """Each size with the colour and the marker that it has in every figure."""
    return styled(result.evidence.sizes if result.evidence else ())


def signal_names(result: Result) -> dict[str, Signal]:
    sizes = [size for size, _, _ in styled_sizes(result)][::-1]
    found = (
        key for size in sizes for kinds in (PEAKED, [Quantity.BINDER]) for key in size.of(*kinds)
    )
    return {signal_name(signal): signal for signal in found}


def curves_of(result: Result, signal: Signal) -> list[DrawnCurve]:
    return [
        DrawnCurve(
            size,
            Curve(trace.couplings, trace.values, trace.errors),
            sized(result, size.size),
            colour,
            marker,
            size.spans_of(signal),
        )
        for size, colour, marker in styled_sizes(result)
        if (trace := size.curves.get(signal))
    ]


def draw_signal(axes: Axes, result: Result, signal: Signal) -> list[DrawnCurve]:
    """With the answer as a vertical band. Returns the curves, as the y axis names them."""
    drawn_curves, quantity = _per_volume(result, signal)
    for each in drawn_curves:
        each.draw(axes)
    for finding in result.transitions:
        value, error = finding.position.value, finding.position.error
        low, high = finding.interval or (value - error, value + error)
        axes.axvspan(low, high, color=RED, alpha=0.12, linewidth=0, zorder=0)
        name = "infinite size" if finding.kind == Outcome.TRANSITION else "possible transition"
        label = f"{name}: {finding.position}"
        axes.axvline(value, color=RED, linestyle="--", linewidth=0.8, zorder=1, label=label)
    axes.set_xlabel(result.coupling, parse_math=False)
    axes.set_ylabel(quantity, parse_math=False)
    return drawn_curves


def _per_volume(result: Result, signal: Signal) -> tuple[list[DrawnCurve], str]:
    """Scaled so that the sizes agree away from a transition, and the name of what results."""
    drawn_curves, dimension = curves_of(result, signal), result.scan.physics.dimension
    volumes = [(each.size.size or 0) ** dimension for each in drawn_curves] if dimension else [0]
    squares = [
        each.size.curves[signal.as_(Quantity.MEAN_SQUARE)].values.max()
        for each in drawn_curves
        if signal.quantity is Quantity.VARIANCE
    ]
    is_fisher = signal in (FISHER, NEIGHBOURS)
    if not all(volumes) or not (is_fisher or len(squares) > 1):
        return drawn_curves, signal_name(signal)
    # A sum over the volume grows with it, and so does its variance. That of an average falls.
    if is_fisher or squares[-1] > squares[0] * math.sqrt(volumes[-1] / volumes[0]):
        power, name = -1, f"{signal_name(FISHER if is_fisher else signal)} per volume"
    else:
        power, name = 1, f"volume \N{MULTIPLICATION SIGN} {signal_name(signal)}"
    return [
        each.rescaled(volume**power) for each, volume in zip(drawn_curves, volumes, strict=True)
    ], name
