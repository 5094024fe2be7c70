"""Named scalars and arrays, in nested groups, as tables: npz, HDF5, JSON and Python's own."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phaseline.errors import PhaselineError
from phaseline.readers import hints
from phaseline.readers.source import (
    MAX_COLUMNS,
    Declarations,
    Findings,
    Source,
    default_name,
    named,
    require_within,
)
from phaseline.scan import Value

Tree = Mapping[str, Any]
UNNAMED = ""
"""The key of an array that is all that its file holds."""
_LONGEST_DESCRIPTION = 7
_SHORTEST_SERIES = 50
_SCALARS = {int, float, str, bool, type(None)}


def read_tree(
    tree: Tree,
    name: str,
    request: Declarations,
    findings: Findings,
    inherited: Mapping[str, Value] | None = None,
) -> list[Source]:
    """A source for each group that holds arrays. A group inherits the scalars above it."""
    scalars, arrays, groups = _sort(tree, name)
    scalars = {**(inherited or {}), **scalars}
    if by_coupling := _by_coupling(arrays, request):
        taken = next(iter(by_coupling.values()))
        findings.left_out |= {
            key: "no series for each coupling" for key in arrays if key not in taken
        }
        arrays, groups = {}, groups | by_coupling
    sources = [
        source
        for key, group in groups.items()
        for source in read_tree(group, f"{name}/{key}".rstrip("/"), request, findings, scalars)
    ]
    rows = max((len(np.atleast_1d(array)) for array in arrays.values()), default=0)
    if len(sources) > 1 and rows <= max(len(source.table) for source in sources):
        findings.left_out |= dict.fromkeys(arrays, "beside the groups that hold the samples")
    elif arrays:
        sources.append(_source(arrays, name, request, findings))
        sources[-1].scalars = dict(scalars)
    return _without_descriptions(sources, findings)


def _without_descriptions(sources: list[Source], findings: Findings) -> list[Source]:
    """A group with a few short arrays, such as a lattice's sides, describes the others."""
    series = [source for source in sources if len(source.table) > _LONGEST_DESCRIPTION]
    names = {name for source in series for name in source.table}
    short = [each for each in sources if each not in series and names.isdisjoint(each.table)]
    if not series or any(source.configurations is not None for source in short):
        return sources
    for source in short:
        findings.left_out |= dict.fromkeys(source.table, f"a few values only, in {source.name}")
        for each in series if len(short) == 1 else ():
            each.scalars = source.scalars | each.scalars
    return [source for source in sources if source not in short]


def _by_coupling(arrays: Mapping[str, NDArray[Any]], request: Declarations) -> dict[str, Tree]:
    """A group for each value of a coupling, where 2D arrays hold a series for each."""
    coupling = next((k for k in request.couplings or hints.COUPLINGS if k in arrays), None)
    if coupling is None or (values := arrays[coupling]).ndim != 1 or request.symmetry:
        return {}
    series = {
        key: array if len(array) == len(values) else array.T
        for key, array in arrays.items()
        if array.ndim == 2
        and len(values) == min(array.shape) < max(array.shape) >= _SHORTEST_SERIES
    }
    labels = [
        coupling,
        *(k for k in hints.PARAMETERS if np.shape(arrays.get(k, 0)) == values.shape),
    ]
    if not series or len(np.unique(values)) < len(values):
        return {}
    return {
        f"{coupling}={value}": {key: arrays[key][at] for key in labels}
        | {key: each[at] for key, each in series.items()}
        for at, value in enumerate(values)
    }


def columns_of(records: pd.DataFrame) -> Tree:
    return {str(key): records[key].to_numpy() for key in records}


def _sort(
    tree: Tree, name: str
) -> tuple[dict[str, Value], dict[str, NDArray[Any]], dict[str, Tree]]:
    scalars: dict[str, Value] = {}
    arrays: dict[str, NDArray[Any]] = {}
    groups: dict[str, Tree] = {}
    for key, item in tree.items():
        if isinstance(item, list) and item and all(isinstance(each, Mapping) for each in item):
            item = _records(item)
        if isinstance(item, Mapping):
            groups[key] = item
        elif item is not None:
            array = _array(item, f"{name}: {key}")
            if array.size == 1 and not array.dtype.names and key != UNNAMED:
                scalars[key] = _scalar(array)
            elif _are_sides(key, array):
                scalars[key] = "x".join(map(str, array.astype(int).ravel()))
            else:
                arrays[key] = array
    # A group of scalars only, such as `parameters`, describes its neighbours.
    for key in [key for key, group in groups.items() if _holds_only_scalars(group)]:
        for inner, value in _sort(groups.pop(key), name)[0].items():
            scalars[f"{key}_{inner}" if scalars.get(inner, value) != value else inner] = value
    return scalars, arrays, groups


def _are_sides(key: str, item: Any) -> bool:
    """Of a lattice. As a label they keep the sizes apart."""
    if not (hints.SIDES.fullmatch(key) and isinstance(item, list | tuple | np.ndarray)):
        return False
    sides = np.ravel(item) if isinstance(item, np.ndarray) else item
    return 1 < len(sides) <= 4 and all(isinstance(each, Real) and each % 1 == 0 for each in sides)


def _holds_only_scalars(item: Any) -> bool:
    if isinstance(item, Mapping):
        return all(_are_sides(k, v) or _holds_only_scalars(v) for k, v in item.items())
    if isinstance(item, list):
        return len(item) == 1 and not isinstance(item[0], Mapping | list)
    return np.size(item) == 1


def _records(records: list[Tree]) -> Tree:
    """Records of scalars are the rows of a table. Other records are groups."""
    first, *others = records
    if len(others) > 1 and first.keys().isdisjoint(others[0]) and _holds_only_scalars(first):
        return {**first, **_records(others)}  # The parameters, and then the samples.
    if {type(value) for record in records for value in record.values()} <= _SCALARS:
        return columns_of(pd.DataFrame(records))
    if all(map(_holds_only_scalars, records)):
        # A nested key, such as `parameters.T`, keeps its last part where that tells it apart.
        table = pd.json_normalize(records)
        ends = pd.Index([str(key).rpartition(".")[2] for key in table])
        names = ends.where(~ends.duplicated(keep=False), table.columns.str.replace(".", "_"))
        return columns_of(table.set_axis(names, axis="columns"))
    return {str(number): record for number, record in enumerate(records, start=1)}


def _array(item: Any, place: str) -> NDArray[Any]:
    try:
        array = np.asarray(item)
    except ValueError:
        raise PhaselineError(f"{place}: its rows differ in length") from None
    if array.dtype.kind == "S":
        array = np.char.decode(array, errors="replace")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _scalar(array: NDArray[Any]) -> Value:
    value = array.item()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, int | float) else str(value)


def _source(
    arrays: Mapping[str, NDArray[Any]], name: str, request: Declarations, findings: Findings
) -> Source:
    arrays = {key: _upright(array, request.columns) for key, array in arrays.items()}
    # A histogram or a last configuration may be longer than the series beside it.
    series = [
        each
        for key, each in arrays.items()
        if not hints.SUMMARY.fullmatch(key) and (each.ndim == 1 or len(set(each.shape)) > 1)
    ]
    lengths = [len(array) for array in series or arrays.values()]
    long = [length for length in lengths if 2 * length >= max(lengths)]
    rows = max(long, key=lambda length: (long.count(length), length))
    tables = [key for key, each in arrays.items() if len(each) == rows and each.ndim == 2]
    found: dict[str, Any] = {}
    configurations = None
    for key, array in arrays.items():
        is_flat = array.ndim == 2 and request.symmetry and not request.columns
        if len(array) != rows:
            findings.left_out[key] = f"{len(array)} values for {rows} samples, in {name}"
            if (
                len(array) >= _LONGEST_DESCRIPTION
                and 20 * len(array) >= rows
                and any(array is each for each in series)
            ):
                findings.warnings.append(
                    f"{name}: {key} is left out, as its {len(array)} values cannot be paired "
                    f"with the {rows} samples."
                )
        elif array.ndim > 2 or is_flat:
            if configurations is not None:
                raise PhaselineError(f"{name}: more than one array holds configurations")
            configurations = array
        else:
            names = request.columns if key == UNNAMED or tables == [key] else None
            for column, values in _columns(array, key, names, name).items():
                found[f"{key}_{column}" if column in found else column] = values
    table = pd.DataFrame(found, index=pd.RangeIndex(1, rows + 1), copy=False)
    return Source(name, table, configurations=configurations)


def _upright(array: NDArray[Any], columns: Sequence[str] | None) -> NDArray[Any]:
    """With the samples along its first axis, and no axis of length 1 after it."""
    array = np.atleast_1d(array)
    if array.ndim == 2 and len(array) in (1, len(columns or ())) and array.shape[1] > len(array):
        array = array.T
    return array.reshape(len(array), *(side for side in array.shape[1:] if side != 1))


def _columns(
    array: NDArray[Any], key: str, names: Sequence[str] | None, place: str
) -> dict[str, NDArray[Any]]:
    require_within(MAX_COLUMNS, array[:1].size, "columns (a row is a sample)", place)
    found: dict[str, NDArray[Any]] = {}
    if array.dtype.names in (("real", "imag"), ("re", "im")):
        real, imaginary = (array[field] for field in array.dtype.names)
        found = _columns(real + 1j * imaginary, key, None, place)
    elif array.dtype.names:
        for field in array.dtype.names:
            found |= _columns(_array(array[field], place), field, None, place)
    elif array.ndim == 1:
        found[key or default_name(0)] = array
    else:
        for at, values in enumerate(array.reshape(len(array), math.prod(array.shape[1:])).T):
            found[f"{key}({at + 1})" if key else default_name(at)] = values
    if names is None:
        return found
    positions = named(pd.DataFrame([range(len(found))]), names, place).iloc[0]
    return {name: [*found.values()][position] for name, position in positions.items()}
