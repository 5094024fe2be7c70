"""What follows from the slices' volumes and highest orders. No shift in time changes it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def autocovariance(volumes: NDArray[np.int64]) -> NDArray[np.float64]:
    """Of one cyclic profile about its own mean, at the distances 0 to half its length."""
    slices = len(volumes)
    products = np.correlate(np.append(volumes, volumes[: slices // 2]), volumes)
    return (slices * products - volumes.sum() ** 2) / slices**2


def contrasts(volumes: NDArray[Any], highest_orders: NDArray[Any]) -> NDArray[np.float64]:
    """OP3 and OP4, from N41(t) and MO(t). Time is the first axis."""
    n41 = 2 * volumes.sum(axis=0)
    steps, jumps = (each - np.roll(each, 1, axis=0) for each in (volumes, highest_orders))
    return np.array([np.square(steps).sum(axis=0) / n41**2, np.abs(jumps).sum(axis=0) / n41])
