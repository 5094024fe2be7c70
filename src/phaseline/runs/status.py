"""How far the runs of a folder have come. It imports no model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from statistics import fmean

from phaseline.runs.checkpoint import RunRecord
from phaseline.runs.damage import Damage, Harm, listed
from phaseline.runs.equilibration import MAX_THERMALISATION, guess_spacing
from phaseline.runs.plan import RunPlan
from phaseline.runs.store import Store
from phaseline.runs.survey import Survey, survey


@dataclass(frozen=True)
class RunStatus:
    plan: RunPlan
    record: RunRecord
    damage: Sequence[Damage] = ()

    @property
    def state(self) -> str:
        """waiting, thermalising, pilot, sampling, finished, failed or damaged."""
        if self.damage:
            return "damaged"
        if self.record.failure is not None:
            return "failed"
        if self.record.is_over(self.plan):
            return "finished"
        return self.record.stage if self.record.sweeps else "waiting"

    @property
    def problem(self) -> str | None:
        if self.damage:
            return ", ".join(each.path.name for each in self.damage)
        if self.record.failure is None and self.record.thermalised is False:
            return "not thermalised"
        return self.record.failure

    def cpu_seconds_left(self) -> float:
        """A guess, until the run is sampling."""
        record, sampling = self.record, self.plan.sampling
        if record.is_over(self.plan) or not record.sweeps:
            return 0.0
        before, spacing = record.sweeps, record.spacing
        if record.stage == "thermalising":
            before = sampling.thermalisation or min(2 * record.sweeps, MAX_THERMALISATION)
        if record.stage != "sampling":
            spacing = sampling.sweeps_per_sample or guess_spacing(before)
        sweeps = before - record.sweeps + (sampling.samples - record.samples) * spacing
        return sweeps * record.cpu_seconds / record.sweeps


@dataclass(frozen=True)
class Status:
    runs: Sequence[RunStatus]
    damage: Sequence[Damage] = ()
    """Every file that is missing or corrupt, whether or not one of the runs needs it."""

    @property
    def is_damaged(self) -> bool:
        """Whether samples are lost, or the study cannot go on."""
        return any(each.harm is not Harm.NONE for each in self.damage)

    @property
    def failed(self) -> list[RunStatus]:
        return [run for run in self.runs if run.state == "failed"]

    @property
    def unfinished(self) -> list[RunStatus]:
        """The runs that simulating again would advance, once any damage is mended."""
        return [run for run in self.runs if run.damage or not run.record.is_over(run.plan)]

    @property
    def cpu_seconds(self) -> float:
        return sum(run.record.cpu_seconds for run in self.runs)

    def cpu_seconds_left(self) -> float | None:
        """Runs that have not begun are taken to cost as much as the others."""
        begun = [run for run in self.runs if run.state not in ("waiting", "damaged")]
        if not begun:
            return None
        cost = fmean(run.record.cpu_seconds + run.cpu_seconds_left() for run in begun)
        return max(0.0, cost * len(self.runs) - self.cpu_seconds)

    def summary(self) -> str:
        states = Counter(run.state for run in self.runs)
        parts = [f"{states.pop('finished', 0)} of {len(self.runs)} runs finished"]
        parts += [f"{count} {state}" for state, count in sorted(states.items())]
        taken = sum(run.record.samples for run in self.runs if not run.damage)
        wanted = sum(run.plan.sampling.samples for run in self.runs)
        return f"{', '.join(parts)}; {taken} of {wanted} samples"

    def warnings(self) -> list[str]:
        """For a reader of the samples. A run whose folder is gone counts as waiting."""
        return [*listed(self.damage), *([self.summary()] if self.unfinished else [])]

    def __str__(self) -> str:
        varying = self._varying_parameters()
        rows = [("run", *varying, "state", "samples", "sweeps", "spacing", "CPU time", "")]
        rows += [
            (
                run.plan.name,
                *(str(run.plan.parameters.get(name, "")) for name in varying),
                run.state,
                f"{run.record.samples}/{run.plan.sampling.samples}",
                str(run.record.sweeps),
                str(run.record.spacing) if run.record.stage == "sampling" else "",
                format_duration(run.record.cpu_seconds),
                run.problem or "",
            )
            for run in self.runs
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines.append(self.summary())
        if self.unfinished and (left := self.cpu_seconds_left()):
            lines[-1] += f"; about {format_duration(left)} of CPU time left"
        lines += [f"{'warning' if d.harm is Harm.NONE else 'error'}: {d}" for d in self.damage]
        return "\n".join(lines)

    def _varying_parameters(self) -> list[str]:
        points = [run.plan.parameters for run in self.runs]
        names = dict.fromkeys(name for point in points for name in point)
        return [name for name in names if len({point.get(name) for point in points}) > 1]


def read_status(folder: str | PathLike[str]) -> Status:
    """The state of every run in a folder, as of its last checkpoint, and any damage."""
    store = Store(Path(folder))
    plan = store.plan()
    return describe(survey(store, plan, plan.groups))


def describe(found: Survey) -> Status:
    runs = [
        RunStatus(run, record, each.damage)
        for each in found.groups
        for run, record in zip(each.store.group.runs, each.checkpoint.runs, strict=True)
    ]
    return Status(runs, found.damage)


def format_duration(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} s"
