"""Spin and field configurations: observables that respect their symmetry, and images."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phaseline.errors import PhaselineError
from phaseline.readers.source import Source
from phaseline.scan import Configurations

SYMMETRIES = ("sign", "colour", "none")
_BLOCK_SITES = 1 << 22
_MOST_COLOURS = 255


@dataclass(frozen=True)
class Field:
    symmetry: str | None
    palette: NDArray[Any] | None
    """The values that a site takes, if they are few."""
    dimension: int | None

    @property
    def colours(self) -> int | None:
        if self.palette is not None and (self.symmetry == "colour" or len(self.palette) == 2):
            return len(self.palette)
        return 2 if self.symmetry == "sign" else None

    def images(self, array: NDArray[Any], rows: NDArray[Any]) -> Configurations:
        return Configurations(np.arange(len(rows)), partial(self._coloured, array, rows))

    def _coloured(self, array: NDArray[Any], rows: NDArray[Any]) -> Iterator[NDArray[np.uint8]]:
        for block in _blocks(array, rows):
            if self.palette is not None and self.colours == len(self.palette):
                yield np.searchsorted(self.palette, block).astype(np.uint8)
            else:
                yield (block > 0).astype(np.uint8)


def measure_configurations(sources: Sequence[Source], symmetry: str | None) -> Field | None:
    """Add each configuration's observables to its table, and the side `L` to its scalars."""
    held = [(each, each.configurations) for each in sources if each.configurations is not None]
    if not held:
        return None
    for source, array in held:
        has_components = array.ndim > 2 and array.shape[-1] <= 4 < array.shape[1]
        if array.dtype.kind not in "biuf" or has_components or array.ndim > 5:
            raise PhaselineError(
                f"{source.name}: configurations of shape {array.shape} and type {array.dtype} are "
                "not (samples, *lattice) with one real number on each site"
            )
    palette = _palette([array for _, array in held])
    if symmetry == "colour" and palette is None:
        raise PhaselineError(f"{held[0][0].name}: the sites hold more than {_MOST_COLOURS} colours")
    if symmetry is None and palette is not None and len(palette) > 2:
        raise PhaselineError(
            f"{held[0][0].name}: the sites take {len(palette)} values, which may be colours or "
            "numbers; give --symmetry colour, sign or none"
        )
    for source, array in held:
        colours = source.scalars.get("q", 0 if palette is None else len(palette))
        blocks = _blocks(array, np.arange(len(array)))
        found = pd.concat([_observe(each, symmetry, palette, int(colours)) for each in blocks])
        for name, values in found.items():
            source.table[f"field_{name}" if name in source.table else name] = values.to_numpy()
        sides = array.shape[1:]
        if len(set(sides)) > 1:
            source.scalars.setdefault("lattice", "x".join(map(str, sides)))
        elif len(sides) > 1 and "L" not in source.table:
            source.scalars.setdefault("L", sides[0])
    dimensions = {array.ndim - 1 if len(set(array.shape[1:])) == 1 else 1 for _, array in held}
    is_cubic = len(dimensions) == 1 and dimensions != {1}
    return Field(symmetry, palette, dimensions.pop() if is_cubic else None)


def _blocks(array: NDArray[Any], rows: NDArray[Any]) -> Iterator[NDArray[Any]]:
    step = max(1, _BLOCK_SITES // array[0].size)
    return (array[rows[start : start + step]] for start in range(0, len(rows), step))


def _palette(arrays: Sequence[NDArray[Any]]) -> NDArray[Any] | None:
    palette = np.empty(0)
    for array in arrays:
        for block in _blocks(array, np.arange(len(array))):
            palette = np.union1d(palette, pd.unique(block[np.isfinite(block)]))
            if len(palette) > _MOST_COLOURS:
                return None
    return palette


def _observe(
    block: NDArray[Any], symmetry: str | None, palette: NDArray[Any] | None, colours: int
) -> pd.DataFrame:
    sites = tuple(range(1, block.ndim))
    if symmetry == "colour" and palette is not None:
        share = np.max([(block == colour).mean(sites) for colour in palette], axis=0)
        links = [(block == np.roll(block, 1, axis)).mean(sites) for axis in sites]
        found = {"m": (colours * share - 1) / max(1, colours - 1), "link": np.mean(links, axis=0)}
    else:
        field = block.astype(np.float64)
        is_binary = palette is not None and len(palette) == 2
        if palette is not None and is_binary:
            field = 2 * (field - palette.mean()) / np.ptp(palette)
        mean = field.mean(sites)
        links = [(field * np.roll(field, 1, axis)).mean(sites) for axis in sites]
        found = {"m": np.abs(mean) if symmetry == "sign" else mean, "link": np.mean(links, axis=0)}
        found |= {} if is_binary else {"square": (field**2).mean(sites)}
    return pd.DataFrame(found).where(pd.Series(np.isfinite(block).all(sites)), axis="index")
