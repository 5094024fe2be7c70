"""Defaults for a model whose state is one array, and whose sampler tunes nothing."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import SFC64, Generator, SeedSequence
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from phaseline.errors import PhaselineError
from phaseline.scan import Physics

if TYPE_CHECKING:
    from phaseline.models.protocol import State

FIELD = "field"


class Parameters(BaseModel):
    """One point of a grid. It refuses unknown keys, and numbers that are not finite."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class SimpleModel(ABC):
    """A `Model` from `parameters` and four methods.

    Only the field and `rng` are checkpointed, so a sweep must depend on nothing else that changes.
    """

    parameters: type[BaseModel]
    sampler_version = 1
    tempers = True

    @abstractmethod
    def physics(self, point: Any) -> Physics: ...

    @abstractmethod
    def initial(self, point: Any, rng: Generator) -> NDArray[Any]:
        """The field that a chain starts from."""

    @abstractmethod
    def sweep(self, point: Any, field: NDArray[Any], rng: Generator) -> None:
        """Update `field` in place."""

    @abstractmethod
    def measure(self, point: Any, field: NDArray[Any]) -> Mapping[str, float]:
        """The observables by name. `field` is read-only here."""

    def observables(self, point: Any) -> list[str]:
        return list(self.start(point, SeedSequence(0), None).measure())

    def start(self, point: Any, seed: SeedSequence, thermalisation: int | None) -> SimpleChain:
        rng = Generator(SFC64(seed))
        field = np.array(self.initial(point, rng), order="C")
        if field.dtype.kind not in "biufc":
            raise PhaselineError(f"{type(self).__name__}.initial must return an array of numbers")
        return SimpleChain(self, point, field, rng)

    def restore(self, point: Any, state: State) -> SimpleChain:
        bits = SFC64(0)
        has_half, half = state["half_word"].tolist()
        stream = {"state": {"state": state["stream"]}, "has_uint32": has_half, "uinteger": half}
        bits.state = bits.state | stream  # type: ignore[assignment]
        return SimpleChain(self, point, np.array(state[FIELD], order="C"), Generator(bits))

    def checked_start(self, point: Any, arrays: State) -> State:
        if FIELD not in arrays:
            raise PhaselineError(f"there is no array called {FIELD!r}")
        given, usual = arrays[FIELD], self.start(point, SeedSequence(0), None).field
        if given.shape != usual.shape or not np.can_cast(given.dtype, usual.dtype, "same_kind"):
            raise PhaselineError(
                f"{FIELD} is {given.dtype} of shape {given.shape}, "
                f"and the model needs {usual.dtype} of shape {usual.shape}"
            )
        field = given.astype(usual.dtype)
        if not np.isfinite(field).all() or not np.allclose(field, given):
            raise PhaselineError(f"{FIELD} has a value that is no finite {usual.dtype}")
        return {FIELD: field}

    def start_from(
        self, point: Any, seed: SeedSequence, thermalisation: int | None, arrays: State
    ) -> SimpleChain:
        chain = self.start(point, seed, thermalisation)
        chain.field[...] = arrays[FIELD]
        return chain


@dataclass
class SimpleChain:
    model: SimpleModel
    point: Any
    field: NDArray[Any]
    rng: Generator
    sweeps_per_swap = 4

    def advance(self, sweeps: int) -> None:
        for _ in range(sweeps):
            returned = self.model.sweep(self.point, self.field, self.rng)
            # A new field would be dropped, and the chain would never move.
            if isinstance(returned, np.ndarray) and returned is not self.field:
                raise PhaselineError(
                    f"{type(self.model).__name__}.sweep must change the field in place, "
                    "not return a new one"
                )

    def measure(self) -> Mapping[str, float]:
        view = self.field.view()
        view.flags.writeable = False
        values = self.model.measure(self.point, view)
        if not isinstance(values, Mapping) or not all(map(np.isscalar, values.values())):
            raise PhaselineError(
                f"{type(self.model).__name__}.measure must return a dict of name to number"
            )
        return values

    def sample(self, count: int, spacing: int) -> NDArray[np.float64]:
        rows = []
        for _ in range(count):
            self.advance(spacing)
            rows.append(list(self.measure().values()))
        return np.array(rows, dtype=np.float64)

    def configuration(self) -> NDArray[np.uint8]:
        """Unsigned integers are colours as they are. Any other field gives its signs."""
        return (self.field if self.field.dtype.kind == "u" else self.field > 0).astype(np.uint8)

    def ready(self) -> bool:
        return True

    def freeze(self) -> Mapping[str, float]:
        return {}

    def tuned(self) -> Mapping[str, float]:
        return {}

    def exchange(self, other: SimpleChain) -> bool:
        self.field, other.field = other.field, self.field
        return True

    def state(self) -> State:
        bits: Any = self.rng.bit_generator.state
        return {
            FIELD: self.field.copy(),
            "stream": bits["state"]["state"],
            "half_word": np.array([bits["has_uint32"], bits["uinteger"]]),
        }
