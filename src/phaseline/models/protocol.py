"""What a model gives the runner. The runner owns time and files; a model does no I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from pydantic import BaseModel

from phaseline.errors import PhaselineError
from phaseline.scan import Physics

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    State = Mapping[str, NDArray[Any]]


class Chain(Protocol):
    """A Markov chain between two sweeps.

    Its path must not depend on how sweeps are split among calls, on measurements, or on
    a `state()` and `restore()` in between. A chain that cannot go on raises `RunError`.
    """

    def advance(self, sweeps: int) -> None:
        """Make `sweeps` sweeps. Until `freeze()`, the chain may tune itself as it goes."""

    def sample(self, count: int, spacing: int) -> NDArray[Any]:
        """Make `spacing` sweeps and measure, `count` times. Shape (count, observables)."""

    def ready(self) -> bool:
        """Whether the chain's own tuning has settled, so that `freeze()` would be sound."""

    def freeze(self) -> Mapping[str, float]:
        """End all tuning, and return the parameters of the action that were tuned."""

    def state(self) -> State:
        """The configuration, random stream and tuning, as arrays of numbers."""


@runtime_checkable
class ShowsConfiguration(Protocol):
    """Optional for a chain. Its model announces it with `Physics.colours`."""

    def configuration(self) -> NDArray[np.uint8]:
        """The colour of each site, in the lattice's shape. It leaves the path unchanged."""


@runtime_checkable
class StartsFromArrays(Protocol):
    """Optional for a model. It lets runs start from a user's arrays, or from another run.

    A model whose runs can also start from a smaller size says so with `grows = True`.
    """

    def checked_start(self, point: Any, arrays: State) -> State:
        """The arrays that a start needs, in fixed types. Raises `PhaselineError` with the cause."""

    def start_from(
        self, point: Any, seed: np.random.SeedSequence, thermalisation: int | None, arrays: State
    ) -> Chain:
        """As `Model.start`, from what `checked_start` gave or from another chain's `state()`."""


class Exchanges(Protocol):
    """A chain that can be a rung of a tempering ladder. Its model says so: `tempers = True`."""

    @property
    def sweeps_per_swap(self) -> int:
        """A power of two: enough sweeps that a swap costs little beside them."""

    def tuned(self) -> Mapping[str, float]:
        """The tuned parameters of the action, as they stand."""

    def exchange(self, other: Any) -> bool:
        """Trade configurations. Before `freeze()` it may decline, by returning False."""


class Model(Protocol):
    """A statistical system with a sampler. Importing one must not import its kernels."""

    @property
    def parameters(self) -> type[BaseModel]:
        """One point of the grid. It refuses unknown keys and impossible values.

        A field that is None is tuned. `point` below is an instance of this class.
        """

    @property
    def sampler_version(self) -> int:
        """Raised whenever the same state would lead to another path."""

    def observables(self, point: Any) -> Sequence[str]:
        """The names of the columns that `Chain.sample` returns."""

    def physics(self, point: Any) -> Physics: ...

    def start(self, point: Any, seed: np.random.SeedSequence, thermalisation: int | None) -> Chain:
        """A new chain. `thermalisation` is the sweeps before `freeze()`, where a user gave it."""

    def restore(self, point: Any, state: State) -> Chain: ...


def require_members(kind: type, protocol: type, name: str) -> None:
    """Raise `PhaselineError` unless the class has all that `protocol` lists, and can be made."""
    wanted = [member for member in vars(protocol) if not member.startswith("_")]
    missing = [member for member in wanted if not hasattr(kind, member)]
    if missing := missing + sorted(getattr(kind, "__abstractmethods__", ())):
        raise PhaselineError(f"{name} lacks {', '.join(missing)}; see docs/own-model.md")
