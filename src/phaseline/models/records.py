"""A dataclass of numbers as part of a chain's state."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray


def to_arrays(record: Any) -> dict[str, NDArray[Any]]:
    return {name: np.array(value) for name, value in asdict(record).items()}


def from_arrays(kind: type[Any], state: Mapping[str, NDArray[Any]]) -> Any:
    return kind(**{field.name: state[field.name].item() for field in fields(kind)})
