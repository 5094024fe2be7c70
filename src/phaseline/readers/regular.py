"""Regular text through Arrow, which parses it in place and on all cores.

Each function gives None for anything that it might read otherwise than the careful readers.
"""

from __future__ import annotations

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json

from phaseline.readers.dialect import MISSING, TextLayout

_WORDS = (pa.string(), pa.bool_())


def delimited(body: pa.Buffer, layout: TextLayout) -> pd.DataFrame | None:
    """A row for each line, with one separator between its cells. Columns count from 0."""
    names, dialect = list(map(str, range(layout.width))), layout.dialect
    try:
        table = pa.csv.read_csv(
            body,
            pa.csv.ReadOptions(column_names=names),
            pa.csv.ParseOptions(delimiter=dialect.separator or " ", ignore_empty_lines=False),
            pa.csv.ConvertOptions(
                # Left to guess, Arrow would read 0x10 as an integer.
                column_types={names[at]: pa.float64() for at in layout.numeric},
                null_values=MISSING,
                strings_can_be_null=True,
                true_values=["True", "true", "TRUE"],
                false_values=["False", "false", "FALSE"],
                decimal_point=dialect.decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    others = set(range(layout.width)) - set(layout.numeric)
    if not all(_is_words(table.column(position)) for position in others):
        return None
    return table.to_pandas(split_blocks=True).set_axis(range(layout.width), axis="columns")


def json_lines(content: bytes) -> pd.DataFrame | None:
    """Whole records that hold only scalars."""
    try:
        table = pa.json.read_json(pa.py_buffer(content))
    except pa.ArrowInvalid:
        return None
    is_flat = all(_is_numbers(each) or _is_words(each) for each in table.columns)
    return table.to_pandas() if is_flat and table.num_columns else None


def _is_numbers(column: pa.ChunkedArray) -> bool:
    """Arrow rounds integers beyond int64, which would merge the runs of two 64-bit seeds."""
    if column.type != pa.float64():
        return bool(column.type == pa.int64())
    return (pc.max(column).as_py() or 0) < 2**63


def _is_words(column: pa.ChunkedArray) -> bool:
    if column.type not in _WORDS or column.null_count:
        return False
    is_padded = pc.match_substring_regex(column.unique().cast(pa.string()), r"^\s|[\t\r\n]")
    return not pc.any(is_padded).as_py()
