"""The part of a checkpoint that can be read without the model: how far each run has come."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel

from phaseline.runs.plan import FORMAT, FileName, Group, RunPlan


class Swaps(BaseModel):
    """Of a rung with the next one up, since tuning was frozen."""

    attempts: int
    accepted: int
    round_trips: int
    """Of the whole ladder: from its lowest rung to its highest, and back."""


class RunRecord(BaseModel):
    stage: Literal["thermalising", "pilot", "sampling"] = "thermalising"
    sweeps: int = 0
    samples: int = 0
    spacing: int = 1
    """The sweeps between two measurements in this stage."""
    unmeasured: int = 0
    """The sweeps since the last measurement."""
    settled_at: int | None = None
    """The sweeps at which the history looked settled. It must do so again at twice as many."""
    thermalisation: int | None = None
    """The sweeps before sampling began, the pilot's included."""
    thermalised: bool | None = None
    tuned: dict[str, float] = {}
    failure: str | None = None
    cpu_seconds: float = 0.0
    sampler_versions: list[int] = []
    swaps: Swaps | None = None

    def is_over(self, run: RunPlan) -> bool:
        return self.failure is not None or self.samples >= run.sampling.samples


class Checkpoint(BaseModel):
    format: int = FORMAT
    number: int = 0
    """0 for a group that has not started."""
    segments: list[FileName] = []
    runs: list[RunRecord]
    """In the order of the group's runs."""

    @property
    def cpu_seconds(self) -> float:
        return sum(record.cpu_seconds for record in self.runs)

    def is_over(self, group: Group) -> bool:
        return all(map(RunRecord.is_over, self.runs, group.runs))
