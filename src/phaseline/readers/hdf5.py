"""An HDF5 file as nested arrays. A job may still be writing it."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.readers import hints
from phaseline.readers.arrays import Tree
from phaseline.readers.source import MAX_BYTES, Findings, require_within

_LAG = 0.02
"""The share of its rows by which a growing dataset may lag behind its neighbours."""


def read_hdf5(path: Path, findings: Findings) -> Tree:
    import h5py

    size = 0

    def read(group: Any, above: tuple[Any, ...]) -> Tree:
        nonlocal size
        tree, datasets = _attributes(group, "biufSUO"), {}
        for key in (key for key in group if key != "#refs#"):
            is_external = isinstance(group.get(key, getlink=True), h5py.ExternalLink)
            item = None if is_external else group.get(key)
            if isinstance(item, h5py.Group) and item not in above:
                tree[key] = read(item, (*above, item))
            elif isinstance(item, h5py.Dataset) and item.shape is not None and not item.external:
                size += math.prod(item.shape) * item.dtype.itemsize
                require_within(MAX_BYTES, size, "bytes", str(path))
                datasets[key] = item
            else:
                findings.left_out[key] = f"a link that is not followed, in {path}"
        arrays = {key: _values(item, path, findings) for key, item in datasets.items()}
        arrays = _written(arrays, datasets, f"{path}{group.name.rstrip('/')}", findings)
        return _with_attributes(arrays, datasets) | tree

    with _open(path) as file:
        return read(file, (file,))


def _open(path: Path) -> Any:
    """A writer holds the lock, and NFS has none. In one process, all must open a file alike."""
    import h5py

    for locking in (False, None):
        for swmr in (False, True):
            with suppress(OSError):
                return h5py.File(path, "r", locking=locking, swmr=swmr)
    return h5py.File(path, "r", locking=False)


def _attributes(item: Any, kinds: str) -> dict[str, Any]:
    found = ((key, value) for key, value in item.attrs.items() if not key.startswith("MATLAB_"))
    return {
        k: v
        for k, v in found
        if (np.size(v) == 1 or hints.SIDES.fullmatch(k)) and np.asarray(v).dtype.kind in kinds
    }


def _with_attributes(arrays: dict[str, NDArray[Any]], datasets: dict[str, Any]) -> dict[str, Any]:
    """Datasets whose attributes give different couplings or sizes are different runs."""
    own = {key: _attributes(dataset, "iuf") for key, dataset in datasets.items()}
    merged = {name: value for each in own.values() for name, value in each.items()}
    varying = {k for each in own.values() for k, v in each.items() if np.any(v != merged[k])}
    if varying.isdisjoint((*hints.COUPLINGS, *hints.PARAMETERS)):
        return {name: value for name, value in merged.items() if name not in varying} | arrays
    known = "|".join(map(re.escape, varying))
    value = rf"(?:^|_)(?:{known})?[_=]?\d[\d.]*|(?:{known})=?\d[\d.]*"
    return {
        key: own[key] | {re.sub(value, "", key).strip("_") or "value": arrays[key]} for key in own
    }


def _values(dataset: Any, path: Path, findings: Findings) -> NDArray[Any]:
    import h5py

    is_text = h5py.check_string_dtype(dataset.dtype)
    values = np.asarray((dataset.asstr(errors="replace") if is_text else dataset)[()])
    for part in dataset.virtual_sources() if dataset.is_virtual else ():
        source = path if part.file_name == "." else path.parent / part.file_name
        with suppress(OSError), _open(source) as file:
            if part.dset_name in file:
                continue
        # The library gives the fill value for what it cannot find.
        findings.warnings.append(f"{path}: {dataset.name} lacks its part in {part.file_name}.")
        values = values.astype(np.result_type(values, np.float32))
        first, last = part.vspace.get_select_bounds()
        values[tuple(map(slice, first, np.add(last, 1)))] = np.nan
    return values.T if "MATLAB_class" in dataset.attrs else values


def _written(
    arrays: dict[str, NDArray[Any]], datasets: dict[str, Any], place: str, findings: Findings
) -> dict[str, NDArray[Any]]:
    """Less the last rows, if only some datasets have reached them, or all hold their fill value."""
    longest = max((len(each) for each in arrays.values() if each.ndim), default=0)
    series = [
        key
        for key, each in arrays.items()
        if each.ndim and longest > 1
        if longest - len(each)
        <= (max(1, _LAG * longest) if datasets[key].maxshape[0] is None else 0)
    ]
    rows = min((len(arrays[key]) for key in series), default=0)
    filled = [k for k in series if arrays[k].dtype.kind in "iuf" and datasets[k].fillvalue != 0]
    if filled:
        differs = [(arrays[key][:rows] != datasets[key].fillvalue) for key in filled]
        is_written = np.any([each.reshape(rows, -1).any(axis=1) for each in differs], axis=0)
        rows = len(np.trim_zeros(is_written, "b"))
    if series and rows < longest:
        findings.warnings.append(
            f"{place}: the last {longest - rows} of {longest} rows are left out, as not all of "
            "their values were written."
        )
    return arrays | {key: arrays[key][:rows] for key in series}
