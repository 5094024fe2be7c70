"""How a text table is written: its separator, decimal mark, header and first row."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from phaseline.errors import PhaselineError
from phaseline.readers import hints
from phaseline.readers.source import MAX_COLUMNS, default_name, require_within

MISSING = [
    *("", "nan", "NaN", "NAN", "-nan", "-NaN", "+nan", "nan(ind)", "-nan(ind)", "NA", "N/A", "n/a"),
    *("#N/A", "#NUM!", "#DIV/0!", "#VALUE!", "null", "NULL", "None", "missing", "-", "--"),
]
COMMENT = re.compile(r"""\s*"?(?:#(?!N/A|NUM!|DIV/0!|VALUE!)|[%!@]|//)+""")

_EXPONENT = r"(?:[eEdD][-+]?\d+)?"
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
COMPLEX = re.compile(rf"\(?(?:{NUMBER} ?[-+] ?)?{NUMBER}(?:j|im?)\)?|\({NUMBER}, *{NUMBER}\)")
"""As Python, Julia, C++ and Fortran print them."""
_NUMBERS = {
    ".": re.compile(rf"[-+]?(?:(?:\d+\.?\d*|\.\d+){_EXPONENT}|(?i:inf|infinity))"),
    ",": re.compile(rf"[-+]?(?:\d+(?:,\d+)?{_EXPONENT}|(?i:inf|infinity))"),
}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:[,.'\s]\d{3})+(?:[.,]\d+)?")
_ACCOUNTING = re.compile(r"\([\d.,]+\)|[\d.,]+-")
_NAME = re.compile(r"""[|<]?[^\W\d][^=]*""")
_DECORATION = re.compile(r"^(?:\d+[:.]|[(\[]\d+[)\]])\s*|\s*\[[^\d\]][^\]]*\]$|\s+\(\D.*\)$")
_PROBED = 40


@dataclass(frozen=True)
class Dialect:
    separator: str | None
    """None for any run of blanks."""
    decimal: str

    def split(self, line: str) -> list[str]:
        if '"' not in line:
            return [cell.strip() for cell in line.split(self.separator)]
        line = line if self.separator else " ".join(line.split())
        cells = next(csv.reader([line], delimiter=self.separator or " ", skipinitialspace=True))
        return [cell.strip() for cell in cells]

    def is_number(self, cell: str) -> bool:
        return _NUMBERS[self.decimal].fullmatch(cell) is not None

    def count_numbers(self, cells: Sequence[str]) -> int:
        """Real or complex."""
        return sum(self.is_number(cell) or bool(COMPLEX.fullmatch(cell)) for cell in cells)


_DIALECTS = [Dialect(separator, mark) for mark in ".," for separator in ("\t", ";", ",", None, "|")]


@dataclass(frozen=True)
class TextLayout:
    dialect: Dialect
    width: int
    numeric: Sequence[int]
    """The positions of the columns that hold numbers."""
    header: Sequence[str] | None
    start: int
    """The number of lines before the table's body."""


def decode(line: bytes) -> str:
    return line.decode(errors="replace").removeprefix("\ufeff").rstrip("\r")


def without_comment(line: str) -> str:
    if COMMENT.match(line):
        return ""
    is_marked = ("#" in line or "!" in line) and '"' not in line
    return re.split(r"\s[#!](?:\s|$)|\s#(?=[a-z])", line)[0] if is_marked else line


def find_layout(head: Sequence[str], name: str, is_named: bool) -> TextLayout | None:
    """From the first lines of a file. None if they hold no numbers."""
    lines = [without_comment(line) for line in head]
    probe = list(filter(re.compile(r"\d").search, lines))
    probe = probe[:: max(1, len(probe) // _PROBED)]
    marks = {None, ".", "\t", *"".join(probe)}
    possible = [each for each in _DIALECTS if {each.separator, each.decimal} <= marks]
    dialect = max(possible, key=lambda each: _fitness(each, probe))
    rows = _typical_rows(dialect, probe)
    if not rows:
        return None
    width = len(rows[0])
    require_within(MAX_COLUMNS, width, "columns", name)
    columns = [[cell for cell in cells if cell not in MISSING] for cells in zip(*rows, strict=True)]
    numeric = [
        position
        for position, cells in enumerate(columns)
        if cells and 2 * sum(map(_is_meant_as_number, cells)) >= len(cells)
    ]

    def is_row(line: str) -> bool:
        cells = dialect.split(line)
        if len(cells) != width:
            return False
        if not numeric:
            return 2 * dialect.count_numbers(cells) > width
        found = [cells[at] for at in numeric if cells[at] not in MISSING]
        return bool(found) and 2 * sum(map(_is_meant_as_number, found)) > len(found)

    def begins_table(index: int) -> bool:
        """Unlike a line of a preamble, such as `region 0 10`, or lone values above the header."""
        for below in map(dialect.split, lines[index + 1 : index + 2]):
            is_names = len(below) == width > 1 and all(
                cell[:1].isalpha() and cell not in MISSING for cell in below
            )
            if is_names and _share_of_symbols(below) == 1:
                return False
        cells = dialect.split(lines[index])
        has_words = any(cells[at][:1].isalpha() and cells[at] not in MISSING for at in numeric)
        return not has_words or all(map(is_row, lines[index + 1 : index + 3]))

    first = next((at for at, line in enumerate(lines) if is_row(line) and begins_table(at)), None)
    if first is None:
        return None
    _refuse_ambiguous_commas(dialect, lines, first, name)
    filled = [any(cells) for cells in zip(*rows, strict=True)]
    above = [
        index
        for index in reversed(range(first))
        if head[index].strip(" \t,;") and not re.match('@.*"', head[index])
    ]
    # R writes no name for its column of row names.
    lead = f"index{dialect.separator or ' '}" * lines[first].startswith('"')
    headers = {
        index: header
        for index in above
        if (
            header := _header(head[index], dialect, filled)
            or _header(lead + lines[index], dialect, filled)
        )
    }
    if headers:
        index = max(
            headers,
            key=lambda at: (
                bool(lines[at]),
                any(map(hints.COUNTER.fullmatch, headers[at])),
                _share_of_symbols(headers[at]) > 0,
            ),
        )
        header = headers[index]
        # Two full rows of words are names and units. Between blanks, the first may be a title.
        if index and dialect.separator and dialect.separator in lines[index - 1]:
            header = _header(lines[index - 1], dialect, filled) or header
        return TextLayout(dialect, width, numeric, header, index + 1)
    wrapped = _header(head[above[0]], dialect, filled * 2) if above and width > 1 else None
    if wrapped and _share_of_symbols(wrapped) == 1 and not is_named:
        raise PhaselineError(
            f"{name}, line {above[0] + 1}: {2 * width} names stand above {width} columns, as if "
            "each row were wrapped; write each on one line, or give --columns"
        )
    first += _is_no_sample([dialect.split(line) for line in lines[first : first + _PROBED]])
    plain = [index for index in above if lines[index]]
    if plain and dialect.separator and dialect.separator in lines[plain[0]] and not is_named:
        raise PhaselineError(
            f"{name}, line {plain[0] + 1}: this does not name the {width} columns below it; "
            "mend it, or give --columns"
        )
    while first and lines[first - 1].strip() and set(dialect.split(lines[first - 1])) <= {*MISSING}:
        first -= 1
    return TextLayout(dialect, width, numeric, None, first)


def _share_of_symbols(names: Sequence[str]) -> float:
    return sum(bool(hints.SYMBOL.fullmatch(name)) for name in names) / len(names)


def _is_no_sample(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row is pandas' header 0, 1, 2, or has a count above fractions."""
    first, *others = rows
    given = [cell for cell in first if cell]
    if len(given) > 1 and given == list(map(str, range(len(given)))):
        return True
    columns = zip(first, *(row for row in others if len(row) == len(first)), strict=True)
    return len(others) > 8 and any(
        top.isdigit() and all("." in cell for cell in below) for top, *below in columns
    )


def _is_meant_as_number(cell: str) -> bool:
    """One in another notation must be refused, and not make its column text."""
    return any(form.fullmatch(cell) for form in (*_NUMBERS.values(), _GROUPED, _ACCOUNTING))


def _typical_rows(dialect: Dialect, lines: Sequence[str]) -> list[list[str]]:
    rows = [cells for cells in map(dialect.split, lines) if dialect.count_numbers(cells)]
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda each: (widths[each], each), default=0)
    return [cells for cells in rows if len(cells) == width]


def _fitness(dialect: Dialect, lines: Sequence[str]) -> tuple[int, float]:
    """Most rows first; then most numbers, and fewest cells that a wrong cut would leave."""
    rows = _typical_rows(dialect, lines)
    cells = [cell for row in rows for cell in row if cell not in MISSING]
    miscut = sum(bool(re.search(r"[\t;]|\d,? +[-+]?\d|,$", cell)) for cell in cells)
    return 2 * len(rows) > len(lines), dialect.count_numbers(cells) - 1.5 * miscut


def _header(line: str, dialect: Dialect, filled: Sequence[bool]) -> list[str] | None:
    comment = COMMENT.match(line)
    text = re.sub(r"(?<![^\s,;])#+", "", line[comment.end() :]) if comment else line
    text = re.sub(r"^\s*(?:(?i:columns?|fields|format)\s*[:=]|FIELDS\s)", "", text)
    loose = re.findall(r"[^\s,;]+", re.sub(r"\s+(\[[^\]]*\]|\(\D[^)]*\))", "", text))
    for cells in (dialect.split(text), loose):
        names = [_DECORATION.sub("", cell) for cell in cells]
        given = [name for name in names if name]
        # `T=2.1 T=2.2` names columns, and `L=16 T=2.1` gives parameters.
        keys = re.findall(r"(\w+)\s*=", text)
        named = [name.replace("=", "") for name in given] if len(set(keys)) < len(keys) else given
        if not given or not all(map(_NAME.fullmatch, named)) or set(given) <= {*MISSING}:
            continue
        if len(given) == sum(filled) and len(names) != len(filled):
            remaining = iter(given)
            names = [next(remaining) if is_filled else "" for is_filled in filled]
        # Only the first column may lack a name, as an index does. More gaps make a title.
        is_title = any(has and not name for name, has in list(zip(names, filled, strict=False))[1:])
        if len(names) == len(filled) and not is_title:
            return [name or default_name(position) for position, name in enumerate(names)]
    return None


def _refuse_ambiguous_commas(dialect: Dialect, lines: Sequence[str], first: int, name: str) -> None:
    if dialect.decimal != "," or dialect.separator == ";":
        return
    found = [
        (number, cell)
        for number, line in enumerate(lines[first:], start=first + 1)
        for cell in dialect.split(line)
        if "," in cell and dialect.is_number(cell)
    ]
    if found and all(_GROUPED.fullmatch(cell) for _, cell in found):
        raise PhaselineError(
            f"{name}, line {found[0][0]}: the comma in {found[0][1]!r} may mark decimals or "
            "thousands; write numbers with a decimal point and without grouping"
        )
