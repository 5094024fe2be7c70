"""Figures of the samples themselves: Monte Carlo histories and volume profiles."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from phaseline.report.figures.plot import GREY, RED, Plot, add_legend
from phaseline.report.text.wording import size_label
from phaseline.result import Result, SizeResult
from phaseline.scan import Run
from phaseline.stats.arrays import Array

_HISTORIES = 4
_SAMPLES_DRAWN = 300
_TICKS = 14
_WIDTH = 0.88
"""Of a run's history, leaving a gap before the next."""


def chain_plots(result: Result, size: SizeResult) -> Iterator[Plot]:
    if observables := result.scan.physics.histories or size.features[:_HISTORIES]:
        yield _histories(result, size, observables)
    if size.profile:
        yield _profiles(result, size)
    runs = [(point.coupling, chain.run) for point in size.points for chain in point.chains]
    if rungs := [each for each in runs if "round_trips" in each[1].provenance]:
        yield _swaps(result, size, rungs)


def _histories(result: Result, size: SizeResult, observables: Sequence[str]) -> Plot:
    plot = Plot(
        "histories",
        "Monte Carlo histories",
        f"Each run from its first sample to its last, thinned to at most {_SAMPLES_DRAWN} samples. "
        "Grey samples were cut as thermalisation. Red runs are unsettled and enter no estimate.",
        Figure(figsize=(8.6, 0.9 + 1.2 * len(observables))),
        ("run", "coupling", "sample", "cut", *observables),
    )
    panels = plot.figure.subplots(len(observables), sharex=True, squeeze=False)[:, 0]
    chains = [(point.coupling, chain) for point in size.points for chain in point.chains]
    palette, colours = _palette(size), []
    lines: dict[Axes, list[Array]] = {panel: [] for panel in panels}
    for place, (coupling, chain) in enumerate(chains):
        run, length = chain.run, len(chain.run.samples)
        samples = np.arange(0, length, math.ceil(length / _SAMPLES_DRAWN))
        across, is_cut = (
            place + _WIDTH * (samples / length - 0.5),
            samples < chain.convergence.burn_in,
        )
        histories = [run.samples[name].to_numpy(np.float64)[samples] for name in observables]
        colour = RED if chain.convergence.problem else palette.to_rgba(np.array(coupling))
        for panel, values in zip(panels, histories, strict=True):
            points = np.column_stack([across, values])
            lines[panel] += [points[is_cut], points[~is_cut]]
        colours += [GREY, colour]
        table = zip(samples + 1, is_cut, *histories, strict=True)
        plot.rows += [(run.name, coupling, *row) for row in table]
    for panel, name in zip(panels, observables, strict=True):
        panel.add_collection(LineCollection(lines[panel], colors=colours, linewidths=0.5))
        panel.autoscale_view()
        panel.set_ylabel(name)
        panel.tick_params(axis="x", length=0)
        panel.yaxis.set_major_locator(MaxNLocator(4))
    ticks = range(0, len(chains), math.ceil(len(chains) / _TICKS))
    panels[-1].set_xticks(ticks, [f"{chains[place][0]:.5g}" for place in ticks], fontsize=9)
    panels[-1].set_xlabel(f"Monte Carlo time, for the run at each {result.coupling}")
    panels[-1].set_xlim(-0.6, len(chains) - 0.4)
    panels[0].set_title(size_label(result, size), loc="left", fontsize=10)
    plot.figure.align_ylabels()
    return plot


def _profiles(result: Result, size: SizeResult) -> Plot:
    plot = Plot(
        "profiles",
        "Volume profiles",
        "The mean volume of each slice, after shifting each sample's largest slice to 0. "
        "The shift alone raises slice 0 a little, even where the profile is flat.",
        Figure(figsize=(8.6, 3.6)),
        ("coupling", "slice", "volume", "error"),
    )
    axes, palette, count = plot.figure.subplots(), _palette(size), len(size.profile)
    # Time is periodic, so an even number of slices has its farthest one on both sides.
    offsets = np.arange(-(count // 2), count // 2 + 1)
    slices = [size.profile[(offset + count // 2) % count] for offset in offsets.tolist()]
    for index, point in enumerate(size.points):
        values = [each.values[index] for each in slices]
        errors = [each.errors[index] for each in slices]
        colour = palette.to_rgba(np.array(point.coupling))
        face = colour if point.is_equilibrated else "white"
        axes.errorbar(offsets, values, errors, color=colour, marker="o", markerfacecolor=face)
        plot.rows += [(point.coupling, *row) for row in zip(offsets, values, errors, strict=True)]
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="slice, counted from the largest", ylabel="mean volume")
    axes.set_ylim(bottom=0)
    axes.set_title(size_label(result, size), loc="left", fontsize=10)
    plot.figure.colorbar(palette, ax=axes, label=result.coupling, pad=0.02)
    return plot


def _swaps(result: Result, size: SizeResult, rungs: Sequence[tuple[float, Run]]) -> Plot:
    plot = Plot(
        "swaps",
        "Parallel tempering",
        "The share of swaps accepted between neighbouring runs. In a round trip, a configuration "
        "goes from a ladder's first run to its last and back. Where the rate nears zero, "
        "tempering does not help: add a point there.",
        Figure(figsize=(8.6, 2.8)),
        ("ladder", "coupling", "next coupling", "swap rate", "round trips"),
    )
    axes = plot.figure.subplots()
    for name in dict.fromkeys(run.ladder for _, run in rungs):
        ladder = [(coupling, run.provenance) for coupling, run in rungs if run.ladder == name]
        trips = ladder[0][1]["round_trips"]
        links = [
            (low, high, facts.get("swap_rate", math.nan))
            for (low, facts), (high, _) in pairwise(ladder)
        ]
        axes.plot(
            [(low + high) / 2 for low, high, _ in links],
            [rate for *_, rate in links],
            marker="o",
            label=f"{len(ladder)} runs, {trips} round trip{'s' * (trips != 1)}",
        )
        plot.rows += [(name, *link, trips) for link in links]
    axes.set(xlabel=result.coupling, ylabel="swap rate", ylim=(0, 1))
    axes.set_title(size_label(result, size), loc="left", fontsize=10)
    add_legend(plot.figure)
    return plot


def _palette(size: SizeResult) -> ScalarMappable:
    """A colour for each coupling, without viridis's yellow, which is faint on white."""
    span = Normalize(size.points[0].coupling, size.points[-1].coupling)
    return ScalarMappable(span, ListedColormap(colormaps["viridis"](np.linspace(0, 0.85, 256))))
