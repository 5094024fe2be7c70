"""A user's arrays as the start of a chain. The kernels check no bounds, so all is checked here."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from phaseline.errors import PhaselineError
from phaseline.models.cdt.check import check_triangulation
from phaseline.models.cdt.parameters import CdtParameters
from phaseline.models.cdt.triangulation import Triangulation

if TYPE_CHECKING:
    from phaseline.models.protocol import State

_MOST_VOLUMES = 2
"""The census is sized for the study's volume. A start far above it would hardly move."""


def checked_start(point: CdtParameters, arrays: State) -> Triangulation:
    simplices = _integers(arrays, "simplices", (5,), "(N4, 5)")
    times = _integers(arrays, "vertex_slices", (), "(N0,)")
    _require_below(simplices, len(times), "simplices", f"there are {len(times)} vertices")
    _require_below(times, point.slices, "vertex_slices", f"the study has {point.slices} slices")
    found = Triangulation(simplices.astype(np.int32), times.astype(np.int32))
    if found.slices != point.slices:
        raise PhaselineError(f"it has {found.slices} slices, and the study has {point.slices}")
    if found.n41 > _MOST_VOLUMES * point.volume or len(simplices) > point.most_simplices:
        raise PhaselineError(
            f"with N41 = {found.n41} and N4 = {len(simplices)}, it is too large for the volume "
            f"{point.volume}, which allows {_MOST_VOLUMES * point.volume} and "
            f"{point.most_simplices}"
        )
    _check_once(found.simplices.tobytes(), found.vertex_slices.tobytes(), point.topology)
    return found


@functools.lru_cache(maxsize=16)
def _check_once(simplices: bytes, times: bytes, topology: str) -> None:
    """The check takes seconds, and all points of a grid ask for it."""
    rows = np.frombuffer(simplices, np.int32).reshape(-1, 5)
    check_triangulation(Triangulation(rows, np.frombuffer(times, np.int32)), topology)


def _integers(arrays: State, name: str, row: tuple[int, ...], shape: str) -> NDArray[Any]:
    if name not in arrays:
        raise PhaselineError(f"there is no array called {name!r}")
    array = arrays[name]
    if array.dtype.kind not in "iu" or not (array.ndim and array.size) or array.shape[1:] != row:
        raise PhaselineError(
            f"{name} must be integers of shape {shape}, and is {array.dtype} of shape {array.shape}"
        )
    return array


def _require_below(array: NDArray[Any], limit: int, name: str, why: str) -> None:
    if len(outside := np.argwhere((array < 0) | (array >= limit))):
        place = outside[0].tolist()
        raise PhaselineError(f"{name}{place} is {array[tuple(place)]}, but {why}, numbered from 0")
