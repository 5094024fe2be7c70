"""A user's arrays as the start of runs: read, checked by the model, and named by their content."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, is_dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from phaseline.errors import PhaselineError
from phaseline.models import Model
from phaseline.models.protocol import StartsFromArrays
from phaseline.runs.archives import Arrays, read_arrays
from phaseline.runs.files import explain_os_errors

if TYPE_CHECKING:
    from phaseline.models.cdt.triangulation import Triangulation

Start: TypeAlias = "Triangulation | Mapping[str, ArrayLike] | str | PathLike[str]"


def names_a_file(value: object) -> bool:
    """Any other value of `start` is the model's own, such as "hot"."""
    return isinstance(value, str) and value.lower().endswith(".npz")


@dataclass
class Starts:
    """Those that the points of one study have asked for."""

    model: Model
    by_label: dict[str, Arrays] = field(default_factory=dict)
    _files: dict[Path, Arrays] = field(default_factory=dict)

    def add(self, start: Start, point: Any) -> str:
        """Check it for this point, and return the value that the parameter `start` takes."""
        if not isinstance(self.model, StartsFromArrays):
            raise PhaselineError("this model cannot start from arrays")
        is_file = isinstance(start, str | PathLike)
        given = self._read(Path(start)) if isinstance(start, str | PathLike) else _as_arrays(start)
        try:
            arrays = self.model.checked_start(point, given)
        except PhaselineError as error:
            raise PhaselineError(f"{start if is_file else 'the arrays given'}: {error}") from None
        label = f"arrays-{_digest(arrays)}"
        self.by_label.setdefault(label, arrays)
        return label

    def _read(self, path: Path) -> Arrays:
        if path not in self._files:
            try:
                with explain_os_errors("read", path):
                    self._files[path] = _as_arrays(read_arrays(path))
            except PhaselineError:
                raise
            except Exception as error:  # For corrupt bytes, zipfile and NumPy raise a dozen kinds.
                raise PhaselineError(f"{path} is not an .npz file of numbers: {error}") from None
        return self._files[path]


def _as_arrays(start: Any) -> Arrays:
    named = vars(start) if is_dataclass(start) else start
    if not isinstance(named, Mapping):
        raise PhaselineError("expected a Triangulation, a dict of arrays or an .npz file")
    return {name: np.asarray(array) for name, array in named.items()}


def _digest(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(repr((name, array.dtype.str, array.shape)).encode() + array.tobytes())
    return digest.hexdigest()[:16]
