"""Text tables. Libraries parse them, and only the lines that they stumble on are looked at."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from phaseline.errors import PhaselineError
from phaseline.readers import regular
from phaseline.readers.dialect import MISSING, TextLayout, decode, find_layout, without_comment
from phaseline.readers.sections import Text, holds_rows, remarks_in, split_sections
from phaseline.readers.source import Declarations, Findings, Source, default_name, listed, named
from phaseline.scan import Value

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_HEAD_BYTES = 4 << 20
_HEAD_LINES = 2000
_FEW_LINES = 120
_TAIL_LINES = 50
_TAIL_BYTES = 1 << 14
_SUMMARY = re.compile(rb"(?i)\n[#%!][^\n]*(?:mean|average|error|result|summary).*(?:\n.*){,3}\s*\Z")
"""A closing comment with a few rows below it."""
_SPACED_COMPLEX = re.compile(
    rb"(?<=\d) ([-+]) (?=[\d.eE+-]+im\b)|(?<=\() +(?=[-\d.eE+]+, *[-\d])"
    rb"|(?<=\d)(,) +(?=[-\d.eE+]+\))"
)
_FORTRAN_EXPONENT = re.compile(rb"[dD](?<=\d.)[-+](?=\d)")
_COMMENT_LINE = re.compile(rb"#(?<![^\n]#)(?!N/A|NUM!|DIV/0!|VALUE!)[^\n]*")


def read_text(content: Text, name: str, request: Declarations, findings: Findings) -> list[Source]:
    """A source for each set of parameters that its comments give."""
    content = _with_plain_signs(content, name)
    bodies = [_Body(content, name, 0, request)]
    if not bodies[0].is_plain and len(sections := split_sections(content, name, request)) > 1:
        bodies = [_Body(text, name, skipped, request) for skipped, text in sections]
    tables: dict[tuple[tuple[str, Value], ...], list[pd.DataFrame]] = {}
    remarks: dict[str, Value] = {}
    header: Sequence[str] | None = None
    for body in bodies:
        if (layout := body.layout) is not None:
            remarks = remarks | body.remarks
            header = layout.header or (header if len(header or ()) == layout.width else None)
            tables.setdefault(tuple(remarks.items()), []).append(body.table(header, findings))
    names = list(dict.fromkeys(n for parts in tables.values() for part in parts for n in part))
    sources = []
    for values, parts in tables.items():
        table = parts[0] if len(bodies) == 1 else pd.concat(parts).reindex(columns=names)
        table = named(table, request.columns or list(table), name)
        sources.append(Source(name, table, unit="line", remarks=dict(values)))
    return sources


def _with_plain_signs(content: Text, name: str) -> Text:
    if content[-1:] in b"\0\x1a" or content[:3] == _BYTE_ORDER_MARK:
        content = content[:].rstrip(b"\0\x1a").removeprefix(_BYTE_ORDER_MARK)
    if (at := content.find(b"\0")) >= 0:
        line = content[:at].count(b"\n") + 1
        raise PhaselineError(
            f"{name}, line {line}: this is not UTF-8 text; save it as UTF-8, or give "
            "--dtype for raw binary numbers"
        )
    head = content[:_HEAD_BYTES]
    if b"\n" not in head:
        content = content[:].replace(b"\r", b"\n")
    if _SPACED_COMPLEX.search(head[-200:]):  # As Julia and Fortran print them.
        content = _SPACED_COMPLEX.sub(rb"\1\2", content[:])
    if not head.isascii():
        content = content[:].replace("\N{MINUS SIGN}".encode(), b"-")
        content = content[:].replace("\N{NO-BREAK SPACE}".encode(), b" ")
    return content


class _Body:
    """One table, with its preamble and footer. Each row is numbered by its line."""

    def __init__(self, content: Text, name: str, skipped: int, request: Declarations) -> None:
        self.name, self.skipped, self.columns = name, skipped, request.columns
        self.findings = Findings()
        head = _head(content)
        lines = list(map(decode, head))
        self.layout = find_layout(lines, name, request.columns is not None)
        self.is_plain, self.clean = False, None
        if self.layout is None:
            if len(content) > _HEAD_BYTES or len(head) >= _HEAD_LINES:
                raise PhaselineError(f"{name}: no table of numbers begins in its first lines")
            return
        layout = self.layout
        self.titles = lines[: layout.start - bool(layout.header)]
        above = takewhile(lambda line: not without_comment(line).strip(), lines[layout.start :])
        self.remarks = remarks_in([*self.titles, *above])
        self.start = sum(len(line) + 1 for line in head[: layout.start])
        self.first = skipped + layout.start + 1
        self.content = self._without_half_line(self._without_footer(content, layout), layout)
        if self.content.find(b"#", self.start) < 0:
            self.clean = self._parse(self._with_exponents(self.content), self.start, layout)
            is_whole = self.clean is not None and not _suspects(self.clean, layout)
            self.is_plain = is_whole and not holds_rows(self.titles)

    def table(self, header: Sequence[str] | None, findings: Findings) -> pd.DataFrame:
        assert self.layout is not None
        layout, columns = self.layout, self.columns
        if holds_rows(self.titles):
            raise PhaselineError(
                f"{self.name}, line {self.first}: a table of {layout.width} columns begins, after "
                "rows with other columns; give each part a header"
            )
        titles = [at for at, line in enumerate(self.titles, 1) if without_comment(line).strip()]
        if titles := [self.skipped + at for at in titles]:
            findings.notes.append(f"{self.name}: skipped as a title: line {listed(titles)}.")
        table = self.clean if self.is_plain and self.clean is not None else self._mended(layout)
        findings.notes += self.findings.notes
        findings.warnings += self.findings.warnings
        names = list(header or map(default_name, range(layout.width)))
        for position, each in enumerate(() if self.skipped else columns or ()):
            if header and each in header and header.index(each) != position:
                raise PhaselineError(
                    f"{self.name}, line {layout.start}: the header has {each!r} as column "
                    f"{header.index(each) + 1}, and --columns as column {position + 1}"
                )
        # A separator at the end of each line makes no column.
        while len(names) > len(columns or ()) and table.iloc[:, -1].isna().all():
            if not columns and names[-1] != default_name(len(names) - 1):
                break
            table, names = table.iloc[:, :-1], names[:-1]
        return table.set_axis(names, axis="columns")

    def _with_exponents(self, content: Text) -> Text:
        head = content[self.start : self.start + (1 << 16)]
        for exponent in set(_FORTRAN_EXPONENT.findall(head) if b"d" in head.lower() else ()):
            content = content[:].replace(exponent, b"E" + exponent[1:])
        return content

    def _mended(self, layout: TextLayout) -> pd.DataFrame:
        body = _COMMENT_LINE.sub(b"", self._with_exponents(self.content)[self.start :])
        table = self._parse(body, 0, layout) if self.clean is None else self.clean
        suspects = None if table is None else _suspects(table, layout)
        if table is not None and not suspects:
            return table
        lines = body.removesuffix(b"\n").split(b"\n")
        if table is None or suspects is None or len(table) != len(lines):
            suspects = list(range(len(lines)))
        prose: list[int] = []
        for index in suspects:
            lines[index] = self._mend(lines[index], self.first + index, layout, prose)
        if prose:
            self.findings.warnings.append(
                f"{self.name}: left out, as it is no row of the table: line {listed(prose)}."
            )
        kept = np.flatnonzero([bool(line) for line in lines])
        table = self._parse(b"\n".join(filter(None, lines)), 0, layout)
        if table is None or len(table) != len(kept):
            raise PhaselineError(f"{self.name}: a quotation mark or a line end is out of place")
        return table.set_axis(kept + self.first)

    def _parse(self, content: Text, start: int, layout: TextLayout) -> pd.DataFrame | None:
        """From the byte `start`, with blank lines too. It may be huge, and is not copied."""
        body = pa.py_buffer(content).slice(min(start, len(content)))
        table = regular.delimited(body, layout)
        table = _parse_irregular(body, layout) if table is None else table
        # pandas takes the surplus cells of a long first line for an index.
        if table is None or not table.index.equals(pd.RangeIndex(len(table))):
            return None
        for position, column in table.items():
            # A double would round a 64-bit seed, and so merge its run with the next.
            ends = column.to_numpy()[:: 1 + len(column) // 4096] if column.dtype.kind == "f" else ()
            if np.any(np.abs(ends) >= 2.0**53):
                digits = _read_csv(body, layout, dtype=str, usecols=[position])[position]
                if digits.str.fullmatch(r"[-+]?\d+").all():
                    table[position] = digits
        return table.set_axis(pd.RangeIndex(self.first, self.first + len(table)))

    def _mend(self, raw: bytes, number: int, layout: TextLayout, prose: list[int]) -> bytes:
        """The line as pandas can read it: empty if it holds no sample."""
        dialect, header = layout.dialect, list(layout.header or ())
        cells = dialect.split(without_comment(decode(raw)))
        while len(cells) > layout.width and not cells[-1]:
            cells.pop()
        if cells != header and sorted(cells) == sorted(header):
            raise PhaselineError(f"{self.name}, line {number}: the columns change their order")
        if _is_prose(cells, layout, is_last=False):
            prose += [number] * (cells != header and any(each.strip("-=_ ") for each in cells))
            return b""
        if len(cells) != layout.width:
            raise PhaselineError(
                f"{self.name}, line {number}: {len(cells)} values, where the other lines have "
                f"{layout.width}; mend the line, or put # before it"
            )
        for position in layout.numeric:
            cell = cells[position]
            if dialect.is_number(cell):
                cells[position] = cell.lower().replace("d", "e")
            elif cell and not cell.strip("*"):  # Fortran's overflow
                cells[position] = "nan"
            elif cell not in MISSING:
                raise PhaselineError(
                    f"{self.name}, line {number}, column {position + 1}: {cell!r} is not a number "
                    f"like those above it, with {dialect.decimal!r} for decimals and no grouping"
                )
        quoted = ('"' + cell.replace('"', '""') + '"' for cell in cells)
        return (dialect.separator or " ").join(quoted).encode()

    def _without_footer(self, content: Text, layout: TextLayout) -> Text:
        summary = _SUMMARY.search(content, max(self.start, len(content) - _TAIL_BYTES))
        end, has_words = (summary.start() + 1, True) if summary else (len(content), False)
        while end > self.start:
            begin = max(content.rfind(b"\n", 0, end - 1) + 1, self.start)
            cells = layout.dialect.split(without_comment(decode(content[begin:end])))
            if not _is_prose(cells, layout, is_last=True):
                break
            end, has_words = begin, has_words or any(cells)
        if has_words:
            number = self.skipped + content[:end].count(b"\n") + 1
            self.findings.notes.append(f"{self.name}: skipped as a footer: from line {number}.")
        return content[:end] if end < len(content) else content

    def _without_half_line(self, body: Text, layout: TextLayout) -> Text:
        """A spreadsheet ends without a line end too, so the last line is judged by the others."""
        end = body.rfind(b"\n") + 1
        last = without_comment(decode(body[end:]))
        if not last.strip() or body[-1:] == b"\r":
            return body
        dialect = layout.dialect
        tail = body[max(0, end - _HEAD_BYTES) : end].rsplit(b"\n", _TAIL_LINES)[1:]
        rows = [dialect.split(decode(line)) for line in tail]
        cells = dialect.split(last)
        whole = len(cells) >= layout.width
        if whole and (final := layout.width - 1) in layout.numeric:
            others = [row[-1] for row in rows if len(row) == layout.width]
            whole = dialect.is_number(cells[final]) and _is_as_long(cells[final], others)
        if whole:
            return body
        body = body[:end]
        number = self.skipped + body.count(b"\n") + 1
        self.findings.warnings.append(
            f"{self.name}, line {number}: left out, because it looks half-written."
        )
        return body


def _head(content: Text) -> list[bytes]:
    """The whole lines that show the layout: few, if rows of plain numbers begin early."""
    lines = content[:_HEAD_BYTES].split(b"\n", _HEAD_LINES)
    lines = lines[:-1] if len(lines) > 2 else lines
    is_plain = not b"".join(lines[_FEW_LINES // 4 : _FEW_LINES]).translate(
        None, b"0123456789+-.eE,; \t\r"
    )
    return (
        lines[:_FEW_LINES] if is_plain and all(map(bytes.strip, lines[:_FEW_LINES][-9:])) else lines
    )


def _read_csv(body: pa.Buffer, layout: TextLayout, **options: Any) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        return pd.read_csv(
            pa.BufferReader(body),
            sep=layout.dialect.separator or r"\s+",
            decimal=layout.dialect.decimal,
            names=range(layout.width),
            skip_blank_lines=False,
            skipinitialspace=True,
            encoding_errors="replace",
            **options,
        )


def _parse_irregular(body: pa.Buffer, layout: TextLayout) -> pd.DataFrame | None:
    # To look for missing values costs a third of the time, and most files have none.
    if len(layout.numeric) == layout.width:
        with suppress(ValueError):
            return _read_csv(body, layout, na_filter=False, dtype=np.float64)
    try:
        return _read_csv(body, layout, na_values=MISSING, keep_default_na=False)
    except pd.errors.ParserError:
        return None


def _suspects(table: pd.DataFrame, layout: TextLayout) -> list[int]:
    """The rows that lack a number."""
    doubtful = np.zeros(len(table), dtype=np.bool_)
    for position in layout.numeric or [0]:
        column = table[position]
        is_parsed = column.dtype.kind in "if" or not layout.numeric
        doubtful |= pd.isna((column if is_parsed else pd.to_numeric(column, "coerce")).to_numpy())
    return np.flatnonzero(doubtful).tolist()


def _is_prose(cells: Sequence[str], layout: TextLayout, is_last: bool) -> bool:
    """Such as `Loop time of 0.5 on 1 procs`. Amid the rows, one of their width is a broken row."""
    numbers = layout.dialect.count_numbers(cells)
    words = [cell[:1].isalpha() and cell not in MISSING for cell in cells]
    if not numbers:
        return len(cells) != layout.width or not any(
            cells[at][:1].isdigit() for at in layout.numeric
        )
    begins_wrong = words[0] and 0 in layout.numeric and not layout.dialect.is_number(cells[0])
    if len(cells) == layout.width:
        return begins_wrong and (is_last or sum(words) > numbers)
    return begins_wrong or sum(words) > numbers + layout.width - len(layout.numeric)


def _is_as_long(cell: str, others: Iterable[str]) -> bool:
    lengths = [len(each.lstrip("+-")) for each in others if each not in MISSING]
    return len(cell.lstrip("+-")) >= min(lengths, default=0)
