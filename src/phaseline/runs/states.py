"""A run's chain as arrays, at its last checkpoint."""

from __future__ import annotations

import math
from os import PathLike
from pathlib import Path

from phaseline.errors import PhaselineError
from phaseline.models.cdt.triangulation import Triangulation
from phaseline.runs.archives import Arrays
from phaseline.runs.damage import DamageError
from phaseline.runs.store import Store
from phaseline.runs.survey import survey
from phaseline.runs.walker import CHAIN, under
from phaseline.scan import Value

_NAMES_LISTED = 5


def load_state(folder: str | PathLike[str], run: str | None = None, **parameters: Value) -> Arrays:
    """What the chain's `state()` gave, for the one run with this name or these parameters."""
    store = Store(Path(folder))
    plan = store.plan()
    held = [(group, each) for group in plan.groups for each in group.runs]
    matching = [
        (group, each)
        for group, each in held
        if run in (None, each.name)
        and all(_is_same(each.parameters.get(name), value) for name, value in parameters.items())
    ]
    if not matching and (unlisted := store.unlisted(plan)):
        raise DamageError(unlisted, f"No other run in {folder} matches.")
    if len(matching) != 1:
        names = [each.name for _, each in matching or held]
        raise PhaselineError(
            f"{len(matching)} runs in {folder} match; choose one by its parameters or its name: "
            + ", ".join(names[:_NAMES_LISTED] + ["..."] * (len(names) > _NAMES_LISTED))
        )
    group, chosen = matching[0]
    if damage := survey(store, plan, [group]).groups[0].damage:
        raise DamageError(damage)
    index = group.runs.index(chosen)
    checkpoint, arrays = store.group(group).restore()
    if state := under(f"{index}/{CHAIN}", arrays):
        return state
    failure = checkpoint.runs[index].failure
    why = f"it failed: {failure}" if failure else "it has not been saved yet"
    raise PhaselineError(f"run {chosen.name} in {folder} has no state, because {why}")


def load_triangulation(
    folder: str | PathLike[str], run: str | None = None, **parameters: Value
) -> Triangulation:
    """The latest triangulation of the one CDT run with this name or these parameters."""
    if (model := Store(Path(folder)).plan().model) != "cdt":
        raise PhaselineError(f"{folder} holds runs of the model {model!r}; use load_state")
    return Triangulation.of(load_state(folder, run, **parameters))


def _is_same(held: Value | None, asked: Value) -> bool:
    """A study's numbers are rounded."""
    if isinstance(held, int | float) and isinstance(asked, float):
        return math.isclose(held, asked, rel_tol=1e-11, abs_tol=1e-14)
    return held == asked
