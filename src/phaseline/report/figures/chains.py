"""Figures of the samples themselves: Monte Carlo histories and volume profiles."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.ticker import MaxNLocator

from phaseline.report.figures.plot import GREY, RED, Plot, evenly
from phaseline.result import Result, SizeResult
from phaseline.stats.arrays import Array

_HISTORIES = 4
_SAMPLES_DRAWN = 300
_RUNS_DRAWN = 120
_PROFILES_DRAWN = 60
_LADDERS_NAMED = 12
_TICKS = 12
_WIDTH = 0.88
"""Of a run's history, leaving a gap before the next."""


def histories(result: Result, size: SizeResult) -> Plot | None:
    if not (observables := result.scan.physics.histories or size.features[:_HISTORIES]):
        return None
    plot = Plot(
        "Monte Carlo histories",
        f"Each run from its first sample to its last, thinned to at most {_SAMPLES_DRAWN} samples. "
        "Grey samples were cut as thermalisation. Red runs are unsettled and enter no estimate.",
        ("run", "coupling", "sample", "cut", *observables),
        height=0.9 + 1.2 * len(observables),
    )
    panels = plot.figure.subplots(len(observables), sharex=True, squeeze=False)[:, 0]
    runs = [chain for point in size.points for chain in point.chains]
    if len(chains := evenly(runs, _RUNS_DRAWN)) < len(runs):
        plot.caption += f" Of the {len(runs)} runs, {len(chains)} are shown, evenly spaced."
    palette, colours = _palette(size), []
    lines: dict[Axes, list[Array]] = {panel: [] for panel in panels}
    couplings = [float(chain.run.parameters[result.coupling]) for chain in chains]
    for place, (coupling, chain) in enumerate(zip(couplings, chains, strict=True)):
        run, length = chain.run, len(chain.run.samples)
        samples = np.array(evenly(range(length), _SAMPLES_DRAWN))
        across = place + _WIDTH * (samples / length - 0.5)
        is_cut = samples < chain.convergence.burn_in
        series = [run.samples[name].to_numpy(np.float64)[samples] for name in observables]
        colour = RED if chain.convergence.problem else palette.to_rgba(np.array(coupling))
        for panel, values in zip(panels, series, strict=True):
            points = np.column_stack([across, values])
            lines[panel] += [points[is_cut], points[~is_cut]]
        colours += [GREY, colour]
        plot.tabulate(run.name, coupling, samples + 1, is_cut, *series)
    for panel, name in zip(panels, observables, strict=True):
        panel.add_collection(LineCollection(lines[panel], colors=colours, linewidths=0.5))
        panel.autoscale_view()
        panel.set_ylabel(name)
        panel.tick_params(axis="x", length=0)
        panel.yaxis.set_major_locator(MaxNLocator(4))
    ticks = evenly(range(len(chains)), _TICKS)
    panels[-1].set_xticks(ticks, [f"{couplings[place]:.5g}" for place in ticks], fontsize=9)
    panels[-1].set_xlabel(f"Monte Carlo time, for the run at each {result.coupling}")
    panels[-1].set_xlim(-0.6, len(chains) - 0.4)
    plot.figure.align_ylabels()
    return plot


def profiles(result: Result, size: SizeResult) -> Plot | None:
    if not size.profile:
        return None
    plot = Plot(
        "Volume profiles",
        "The mean volume of each slice, after shifting each sample's largest slice to 0. "
        "The shift alone raises slice 0 a little, even where the profile is flat.",
        ("coupling", "slice", "volume", "error"),
        height=3.6,
    )
    axes, palette, count = plot.figure.subplots(), _palette(size), len(size.profile)
    # Time is periodic, so an even number of slices has its farthest one on both sides.
    offsets = np.arange(-(count // 2), count // 2 + 1)
    slices = [size.profile[(offset + count // 2) % count] for offset in offsets.tolist()]
    values = np.transpose([each.values for each in slices])
    errors = np.transpose([each.errors for each in slices])
    rows = list(zip(size.points, values, errors, strict=True))
    for point, *columns in rows:
        plot.tabulate(point.coupling, offsets, *columns)
    for point, volumes, bars in evenly(rows, _PROFILES_DRAWN):
        colour = palette.to_rgba(np.array(point.coupling))
        face = colour if point.is_equilibrated else "white"
        axes.errorbar(offsets, volumes, bars, color=colour, marker="o", markerfacecolor=face)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="slice, counted from the largest", ylabel="mean volume")
    axes.set_ylim(bottom=0)
    plot.figure.colorbar(palette, ax=axes, label=result.coupling, pad=0.02)
    return plot


def swaps(result: Result, size: SizeResult) -> Plot | None:
    ladders: dict[str | None, list[tuple[float, Mapping[str, Any]]]] = {}
    for point in size.points:
        for run in (chain.run for chain in point.chains if "round_trips" in chain.run.provenance):
            ladders.setdefault(run.ladder, []).append((point.coupling, run.provenance))
    if not ladders:
        return None
    plot = Plot(
        "Parallel tempering",
        "The share of swaps accepted between neighbouring runs. In a round trip, a configuration "
        "goes from a ladder's first run to its last and back. Where the rate nears zero, "
        "tempering does not help: add a point there.",
        ("ladder", "coupling", "next coupling", "swap rate", "round trips"),
        height=2.8,
    )
    axes = plot.figure.subplots()
    for number, (name, ladder) in enumerate(ladders.items()):
        trips = ladder[0][1]["round_trips"]
        links = [
            (low, high, facts.get("swap_rate", math.nan))
            for (low, facts), (high, _) in pairwise(ladder)
        ]
        label = f"{len(ladder)} runs, {trips} round trip{'s' * (trips != 1)}"
        axes.plot(
            [(low + high) / 2 for low, high, _ in links],
            [rate for *_, rate in links],
            marker="o",
            label=label if number < _LADDERS_NAMED else "",
        )
        plot.rows += [(name, *link, trips) for link in links]
    axes.set(xlabel=result.coupling, ylabel="swap rate", ylim=(0, 1))
    return plot.with_legend()


def _palette(size: SizeResult) -> ScalarMappable:
    """A colour for each coupling, without viridis's yellow, which is faint on white."""
    span = Normalize(size.points[0].coupling, size.points[-1].coupling)
    return ScalarMappable(span, ListedColormap(colormaps["viridis"](np.linspace(0, 0.85, 256))))
