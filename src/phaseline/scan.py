"""Scan: all that the analysis sees of the samples, wherever they came from."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

Value = int | float | str

START = "start"
"""The parameter that says how a chain began. Runs that differ only in it are replicas."""
BOTH_PHASES = "both"
"""A `start` whose sampler compares chains from both phases by itself."""
LADDER = "tempering_ladder"
"""The column of a table that holds `Run.ladder`."""


@dataclass(frozen=True)
class Physics:
    """What a model knows about its samples. Plain data, so that it is stored beside them.

    Expressions may name observables, such as `N41(2)`, and parameters, tuned or given.
    """

    couplings: Sequence[str] = ()
    """The parameters along which a transition may be sought."""
    size: str | None = None
    """The parameter that gives the size of the system."""
    dimension: float | None = None
    """volume = size ** dimension."""
    action: str | None = None
    """S in the weight exp(-S)."""
    constraints: Mapping[str, str] = field(default_factory=dict)
    """A parameter of the action to the expression whose mean it is tuned to make zero."""
    order_parameters: Mapping[str, str] = field(default_factory=dict)
    """Name to expression."""
    features: Sequence[str] = ()
    """The observables that detectors see by default."""
    feature_sets: Mapping[str, Sequence[str]] = field(default_factory=dict)
    symmetry: Mapping[str, str] = field(default_factory=dict)
    """One step of a cyclic symmetry: the expression that replaces each observable it changes."""
    symmetry_order: int = 1
    """The number of steps that give the identity."""
    histories: Sequence[str] = ()
    """The observables that relax most slowly: watched while thermalising, drawn in the report."""
    profile: Sequence[str] = ()
    """The observables that make up a volume profile, in cyclic order."""
    colours: str | None = None
    """An expression: a site of a configuration holds 0 to colours - 1, and no colour is special.
    None for a model that has no configurations to keep."""
    exact_coupling: str | None = None
    """An expression for the known transition in the first coupling. It enters no estimate."""
    boundary_dimensions: Mapping[int, float] = field(default_factory=dict)
    """By the number of colours: the known fractal dimension of the boundaries in binarised
    configurations at the transition. It enters no estimate."""


@dataclass(frozen=True)
class Configurations:
    """Those that a run kept. They stay on disk until they are asked for."""

    samples: NDArray[np.int64]
    """For each, the row of `Run.samples` that was measured on it. Increasing."""
    blocks: Callable[[], Iterator[NDArray[np.uint8]]]
    """Reads them in that order, as arrays of the shape (configurations, *lattice)."""


@dataclass(frozen=True)
class Run:
    """One Markov chain at one point of the grid."""

    name: str
    parameters: Mapping[str, Value]
    """What was asked for."""
    samples: pd.DataFrame
    """A row for each sample, in chain order, and a column for each observable."""
    tuned: Mapping[str, float] = field(default_factory=dict)
    """Parameters of the action that the sampler chose, frozen before the first sample."""
    replica: int = 0
    start: str | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """Plain facts for the report, such as `thermalisation` and `sweeps_per_sample`."""
    configurations: Configurations | None = None
    physics: Physics | None = None
    """Its own, in a scan whose runs do not share one, such as CDT with 3 and with 4 slices."""
    ladder: str | None = None
    """Runs with the same name swapped configurations, and their samples are simultaneous."""
    is_thermalised: bool | None = None
    """Whether its sampler saw it reach equilibrium before the first sample, if that is known."""

    def values_of(self, name: str) -> Any:
        """A column of `samples`, not copied. Asking pandas takes longer than most uses of it."""
        if name not in self._columns:
            self._columns[name] = self.samples[name].values
        return self._columns[name]

    @cached_property
    def _columns(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class Scan:
    """Runs of one model.

    Where all the runs carry the same `physics`, it moves to the scan. So each part of a mixed
    scan, made with `replace(scan, runs=...)`, has the physics of its own runs.
    """

    runs: Sequence[Run]
    physics: Physics = field(default_factory=Physics)
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """Plain facts for the report, such as `model`, `seed` and the text of the `study`."""
    warnings: Sequence[str] = ()
    """What the reader of a result must know of its source, such as a run that failed."""

    def __post_init__(self) -> None:
        shared = self.runs[0].physics if self.runs else None
        if shared is not None and all(run.physics == shared for run in self.runs):
            object.__setattr__(self, "physics", shared)
            object.__setattr__(self, "runs", [replace(run, physics=None) for run in self.runs])

    @property
    def numeric_columns(self) -> list[str]:
        """The real ones of the first run."""
        types = self.runs[0].samples.dtypes
        return [name for name, dtype in types.items() if dtype.kind in "biuf"]

    def with_physics(self, change: Callable[[Run, Physics], Physics]) -> Scan:
        """The scan in which each run has what `change` makes of its physics."""
        runs = [replace(run, physics=change(run, run.physics or self.physics)) for run in self.runs]
        return replace(self, runs=runs, physics=runs[0].physics or self.physics) if runs else self


def split_couplings(text: str) -> list[str]:
    """The two of a diagram go by one name, "a,b". A comma in brackets is part of a name."""
    return re.split(r",(?![^(\[]*[)\]])", text)


def as_replicas(runs: Sequence[Run]) -> list[Run]:
    """The runs with their `start`, and numbered among those at the same point."""
    counts: Counter[frozenset[tuple[str, Value]]] = Counter()
    numbered = []
    for run in runs:
        point = frozenset(item for item in run.parameters.items() if item[0] != START)
        start = str(run.parameters[START]) if START in run.parameters else None
        numbered.append(replace(run, replica=counts[point], start=start))
        counts[point] += 1
    return numbered


def label(name: str, value: Value) -> str:
    return f"{name} = {value:.10g}" if isinstance(value, float) else f"{name} = {value}"
