"""One group in memory: its chains, led through thermalisation, a pilot and sampling."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.errors import PhaselineError, RunError
from phaseline.models import Chain, Model
from phaseline.models.protocol import ShowsConfiguration, StartsFromArrays, require_members
from phaseline.runs import equilibration
from phaseline.runs.archives import Arrays
from phaseline.runs.checkpoint import RunRecord
from phaseline.runs.ladder import Ladder, LoneWalker
from phaseline.runs.plan import Layout, RunPlan
from phaseline.runs.warm_starts import WARM_STARTS, model_point
from phaseline.scan import START

CALL_SECONDS = 0.25
"""Compiled code defers signals, so each call of a chain is sized to take about this long."""
CHAIN = "chain/"
_HISTORY, _LADDER = "0/history", "ladder/"


class Walker:
    """How sweeps are split among calls depends on the clock. Nothing else does."""

    def __init__(
        self,
        model: Model,
        runs: Sequence[RunPlan],
        layout: Layout,
        seed: int,
        records: Sequence[RunRecord],
        arrays: Arrays,
        start: Arrays | None = None,
    ) -> None:
        """Continue from `records` and what `arrays()` gave, or begin from `start`, if any."""
        self._records = [record.model_copy(deep=True) for record in records]
        # The runs of a group advance together, so the first speaks for all.
        self.run, self.record = runs[0], self._records[0]
        self.samples: list[NDArray[Any]] = []
        """Blocks of the shape (samples, runs, observables)."""
        self.configurations: dict[int, NDArray[np.uint8]] = {}
        """Of every run, by the index of their sample."""
        self.bequest: Arrays | None = None
        """For a run that others may start from, once it is thermalised. Empty if it never is."""
        self.unsaved_bytes = 0
        self._observables = layout.observables
        watched = layout.physics.histories or layout.observables
        self._watched = [layout.observables.index(name) for name in watched]
        self._history = arrays.get(_HISTORY, np.empty((0, len(watched))))
        self._call_sweeps = 1
        if model.sampler_version not in self.record.sampler_versions:
            self.record.sampler_versions.append(model.sampler_version)
        try:
            self._chains = [
                _open_chain(model, run, seed, under(f"{index}/{CHAIN}", arrays), start)
                for index, run in enumerate(runs)
            ]
        except RunError as error:
            self._fail(error)
            return
        self._mover = (
            Ladder(self._chains, runs, layout, seed, under(_LADDER, arrays))
            if len(runs) > 1
            else LoneWalker(self._chains[0], layout)
        )

    @property
    def is_over(self) -> bool:
        return self.record.is_over(self.run)

    def step(self) -> None:
        """Make one short call of each chain."""
        began, cpu_began, sweeps = time.monotonic(), time.thread_time(), self.record.sweeps
        try:
            if self.record.stage == "sampling":
                self._sample()
            elif self.record.stage == "pilot":
                self._pilot()
            elif self.run.sampling.thermalisation is None:
                self._thermalise_until_settled()
            else:
                self._thermalise_for(self.run.sampling.thermalisation)
        except RunError as error:
            self._fail(error)
        self.record.cpu_seconds += (time.thread_time() - cpu_began) / len(self._records)
        if made := self.record.sweeps - sweeps:
            affordable = int(made * CALL_SECONDS / (time.monotonic() - began + 1e-9))
            self._call_sweeps = max(1, min(affordable, 8 * self._call_sweeps))

    def arrays(self) -> Arrays:
        if self.record.failure is not None:
            return {}
        states = {f"{index}/{CHAIN}": chain.state() for index, chain in enumerate(self._chains)}
        states[_LADDER] = self._mover.state()
        return {_HISTORY: self._history} | {
            prefix + name: array
            for prefix, state in states.items()
            for name, array in state.items()
        }

    def records(self) -> list[RunRecord]:
        shared = self.record.model_dump(exclude={"tuned", "thermalised", "swaps"})
        records = [record.model_copy(update=shared) for record in self._records]
        if self.record.failure is None:
            for record, swaps in zip(records, self._mover.swaps(), strict=True):
                record.swaps = swaps
        return records

    def _fail(self, error: RunError) -> None:
        where = "in one rung of its tempering ladder, " * (len(self._records) > 1)
        self.record.failure = f"{where}{error}"
        if self.record.stage == "thermalising" and self.run.parameters.get(START) in WARM_STARTS:
            self.bequest = {}

    def _thermalise_for(self, sweeps: int) -> None:
        if self.record.sweeps < sweeps:
            self._advance(min(self._call_sweeps, sweeps - self.record.sweeps))
        else:
            self._freeze(has_settled=True)

    def _thermalise_until_settled(self) -> None:
        if not self._watch():
            return
        record = self.record
        # One look among many passes by luck, so it only fixes the time of the look that counts.
        if record.sweeps >= 2 * (record.settled_at or 0):
            settled = equilibration.has_settled(self._history)
            confirmed = settled and record.settled_at is not None
            is_ready = confirmed and all(chain.ready() for chain in self._chains)
            record.settled_at = (record.settled_at or record.sweeps) if settled else None
            if is_ready or record.sweeps >= equilibration.MAX_THERMALISATION:
                # One slow rung must not mark a whole ladder: the analysis judges each.
                self._freeze(has_settled=confirmed or len(self._chains) > 1)
        if len(self._history) == equilibration.LONGEST_HISTORY:
            self._history = self._history[1::2]
            self.record.spacing *= 2

    def _freeze(self, has_settled: bool) -> None:
        for record, chain in zip(self._records, self._chains, strict=True):
            is_ready = bool(chain.ready())
            record.tuned = {name: float(value) for name, value in chain.freeze().items()}
            record.thermalised = has_settled and is_ready
        self._mover.restart_counts()
        if self.run.parameters.get(START) in WARM_STARTS:
            self.bequest = {name: np.array(each) for name, each in self._chains[0].state().items()}
        self.record.stage, self.record.spacing = "pilot", 1
        self._history = self._history[:0]
        if self.run.sampling.sweeps_per_sample is not None:
            self._begin_sampling(self.run.sampling.sweeps_per_sample)

    def _pilot(self) -> None:
        if self._watch() and (spacing := equilibration.choose_spacing(self._history)):
            self._begin_sampling(self._mover.aligned(spacing))

    def _begin_sampling(self, spacing: int) -> None:
        self.record.stage, self.record.spacing = "sampling", spacing
        self.record.thermalisation = self.record.sweeps
        self._history = self._history[:0]

    def _sample(self) -> None:
        record, stride = self.record, self.run.configuration_stride
        due = self.run.sampling.samples - record.samples
        rows = self._measure(min(due, stride - record.samples % stride) if stride else due)
        if not len(rows):
            return
        self.samples.append(rows)
        self.unsaved_bytes += rows.nbytes
        record.samples += len(rows)
        if stride and record.samples % stride == 0:
            self._keep_configuration()

    def _keep_configuration(self) -> None:
        showing = [chain for chain in self._chains if isinstance(chain, ShowsConfiguration)]
        if not showing:
            raise RunError("the model has `colours`, but its chain has no `configuration()`")
        kept = np.array([chain.configuration() for chain in showing], dtype=np.uint8)
        self.configurations[self.record.samples - 1] = kept
        self.unsaved_bytes += kept.nbytes

    def _watch(self) -> bool:
        """Add to the history, and say whether it is time to judge it."""
        due = equilibration.LOOK_EVERY - len(self._history) % equilibration.LOOK_EVERY
        # A ladder's sum changes by sweeps alone, so swaps cannot make it look settled.
        rows = self._measure(due)[:, :, self._watched].sum(axis=1)
        if not np.isfinite(rows).all():
            column = self._watched[int(np.argwhere(~np.isfinite(rows))[0, 1])]
            raise RunError(f"the observable {self._observables[column]} is not finite")
        self._history = np.concatenate([self._history, rows])
        return len(rows) == due

    def _measure(self, most: int) -> NDArray[Any]:
        """As many measurements as fit in one call: none, where the next is too far off."""
        record = self.record
        gap = record.spacing - record.unmeasured
        if gap > self._call_sweeps:
            record.unmeasured += self._call_sweeps
            self._advance(self._call_sweeps)
            return np.empty((0, len(self._chains), len(self._observables)))
        count = 1 if record.unmeasured else min(most, self._call_sweeps // gap)
        rows = self._mover.sample(count, gap)
        record.sweeps += count * gap
        record.unmeasured = 0
        return rows

    def _advance(self, sweeps: int) -> None:
        self._mover.advance(sweeps)
        self.record.sweeps += sweeps


def warm_up(model: Model, run: RunPlan, seed: int, start: Arrays) -> None:
    """Have a model's kernels compiled, on a chain that is thrown away."""
    try:
        chain = _open_chain(model, run, seed, {}, start)
        require_members(type(chain), Chain, f"the model's chain, a {type(chain).__name__},")
        chain.advance(1)
        chain.sample(1, 1)
        model.restore(_point(model, run), chain.state())
    except RunError:
        return  # The run itself will meet this, and record it.


def _open_chain(
    model: Model, run: RunPlan, seed: int, state: Arrays, start: Arrays | None
) -> Chain:
    point, thermalisation = _point(model, run), run.sampling.thermalisation
    if state:
        return model.restore(point, state)
    if not start:
        return model.start(point, run.stream(seed), thermalisation)
    if not isinstance(model, StartsFromArrays):
        raise PhaselineError(f"the model can no longer start run {run.name} from arrays")
    return model.start_from(point, run.stream(seed), thermalisation, start)


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays whose names begin with `prefix`, by the rest of their names."""
    return {
        name.removeprefix(prefix): array
        for name, array in arrays.items()
        if name.startswith(prefix)
    }


def _point(model: Model, run: RunPlan) -> Any:
    return model_point(model, run.parameters, [run.start_arrays])
