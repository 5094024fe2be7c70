"""A group's own table of the CDT paper's features."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from phaseline.action import parse
from phaseline.errors import PhaselineError
from phaseline.models.cdt.features import CONTRASTS, SLICE_FEATURES, extra_names
from phaseline.models.cdt.slices import contrasts
from phaseline.scan import Run

_BY_SLICE = re.compile(rf"({'|'.join(SLICE_FEATURES)})(?:[_(\[]t?=?)(\d+)[)\]]?")


def adopt(run: Run) -> Run:
    """With our names, its number of slices, OP3 and OP4. Refused if it breaks an identity."""
    found = {name: match for name in run.samples if (match := _BY_SLICE.fullmatch(name))}
    if not found:
        return run
    first = min(1, *(int(match[2]) for match in found.values()))
    times = {name: int(match[2]) + 1 - first for name, match in found.items()}
    samples = run.samples.rename(columns={n: f"{found[n][1]}({t})" for n, t in times.items()})
    slices = int(run.parameters.get("slices", max(times.values())))
    if slices != max(times.values()):
        raise PhaselineError(
            f"run {run.name}: slices = {slices}, but its columns count {max(times.values())}"
        )
    for name, text in _identities(slices):
        expression = parse(text)
        if {name, *expression.names} <= set(samples):
            expected, values = expression.evaluate(samples), samples[name].to_numpy()
            if len(wrong := np.flatnonzero(np.abs(expected - values) > 0.25)):
                raise PhaselineError(
                    f"run {run.name}, sample {wrong[0] + 1}: {name} is {values[wrong[0]]:g}, but "
                    f"{text} is {expected[wrong[0]]:g}. {len(wrong)} of {len(values)} samples "
                    "break this identity; check the order and the meaning of the columns"
                )
    run = replace(run, samples=samples, parameters={**run.parameters, "slices": slices})
    run = _with_constant_extras(run, slices)
    return replace(run, samples=_with_contrasts(run.samples, slices))


def _with_constant_extras(run: Run, slices: int) -> Run:
    """A column that never changes, such as an empty bin, was taken for a label of the run."""
    try:
        extras = set(chain(*extra_names(slices, str(run.parameters.get("extras", ""))).values()))
    except ValueError as error:
        raise PhaselineError(f"run {run.name}: {error}") from None
    labels = {**run.parameters, **run.tuned}
    return replace(
        run,
        samples=run.samples.assign(**{name: labels[name] for name in labels if name in extras}),
        parameters={name: value for name, value in run.parameters.items() if name not in extras},
        tuned={name: value for name, value in run.tuned.items() if name not in extras},
    )


def _with_contrasts(samples: pd.DataFrame, slices: int) -> pd.DataFrame:
    """Columns that can be asked for by name. A table's own are kept."""
    needed = [[f"{name}({time + 1})" for time in range(slices)] for name in ("N41", "MO")]
    if not set(chain(*needed)) <= set(samples):
        return samples
    found = contrasts(*(samples[names].to_numpy(np.float64).T for names in needed))
    pairs = zip(CONTRASTS, found, strict=True)
    return samples.assign(**{name: values for name, values in pairs if name not in samples})


def _identities(slices: int) -> Iterator[tuple[str, str]]:
    """Ten, for the paper's four slices."""
    times = range(1, slices + 1)

    def total(*names: str) -> str:
        return " + ".join(f"{name}({time})" for name in names for time in times)

    def largest(low: int, high: int) -> str:
        middle = (low + high) // 2
        return (
            f"MO({low})"
            if low == high
            else f"max({largest(low, middle)}, {largest(middle + 1, high)})"
        )

    yield "N0", total("N0")
    yield "N41", total("N41", "N14")
    yield "N4", total("N41", "N14", "N32", "N23")
    yield "N1", "3*N0 + N4/2"
    yield "N2", "2*N0 + 2*N4"
    yield "MO", largest(1, slices)
    for time in times:
        yield f"N14({time})", f"N41({time % slices + 1})"
