"""What stands between the rows of a text file: parameters, and headers that name other columns."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

from phaseline.errors import PhaselineError
from phaseline.readers import hints
from phaseline.readers.dialect import NUMBER, TextLayout, decode, find_layout, without_comment
from phaseline.readers.source import Declarations
from phaseline.scan import Value

Text = bytes | mmap.mmap
"""A slice of either is bytes."""

_NAME = r"[^\W\d]\w*"
_VALUE = rf"(?:{NUMBER})(?:[dD][-+]?\d+)?(?![\w/*^+:-]|[.,]\d)"
_SIDES = r"\d+(?:(?: ?x ?| )\d+){1,3}(?![\w.])"
_KNOWN = "|".join([*hints.COUPLINGS, *hints.SIZES])
_ASSIGNMENT = re.compile(
    rf"(?<![\w./*^])({_NAME})\s*=\s*({_SIDES}|{_VALUE}|{_NAME}(?![\w./(-]|\s*=))"
    rf"|(?<![\w./*^])({_NAME})\s*:\s+({_SIDES}|{_VALUE})"
    rf"|^[\s#%!]+({_KNOWN})\s+({_VALUE})\s*$"
)
_PHRASE = re.compile(
    r"(?i)\b(?!(?:lattice|linear|system|at|the|with|and) )([a-z]+) "
    r"(?=(?:size|volume|temp\w*) *[=:])"
)
"""`step size` is no size, and `inverse temperature` no temperature."""
_WORDS = rb"(?:[ \t,;|\"]*+[A-Za-z_][^\s,;|]*+)++[ \t,;|\r]*+(?=\n)"
_INTERRUPTION = re.compile(
    rb"(?:\n[ \t]*+(?:(?:[#%!@]|//|[A-Za-z_]\w*+[ \t]*+[=:][ \t])[^\n]*+|"
    + _WORDS
    + rb")\s*?(?=\n))++"
)
"""Comments, assignments and lines of names, one after another."""
_PROBED_BYTES = 1 << 16


def remarks_in(lines: Iterable[str]) -> dict[str, Value]:
    """From `T = 2.3`, `L=16, start=hot` or `beta: 0.4`. A name with two values gives none."""
    found: dict[str, set[Value]] = {}
    for line in lines:
        for groups in _ASSIGNMENT.findall(_PHRASE.sub(r"\1_", line)):
            name, text = filter(None, groups)
            sides = re.findall(r"\d+", text) if re.fullmatch(_SIDES, text) else []
            if name in hints.SIZES and (len(set(sides)) == 1 or re.fullmatch(r"\d+ \d+", text)):
                text = sides[0]
            if re.fullmatch(_VALUE, text):
                number = int(text) if text.isdigit() else float(text.lower().replace("d", "e"))
                found.setdefault(name, set()).add(number)
            elif name not in (*hints.COUPLINGS, *hints.SIZES) or text[0].isdigit():
                found.setdefault(name, set()).add(text)
    return {name: values.pop() for name, values in found.items() if len(values) == 1}


def holds_rows(lines: Iterable[str]) -> bool:
    """Three lines in turn that are alike, and mostly numbers."""

    def width(line: str) -> int:
        cells = re.findall(r"[^\s,;|]+", without_comment(line))
        numbers = sum(bool(re.fullmatch(_VALUE, cell)) for cell in cells)
        return len(cells) if 2 * numbers > len(cells) else 0

    return any(cells and len(list(alike)) > 2 for cells, alike in groupby(lines, width))


def split_sections(content: Text, name: str, request: Declarations) -> list[tuple[int, bytes]]:
    """Each with the number of lines before it. One ends where columns or parameters change."""
    starts, harmless = [0], set()
    layout: TextLayout | None = None
    remarks: dict[str, Value] = {}
    for found in _INTERRUPTION.finditer(content):
        start = found.start() + 1
        if layout is None:
            above = _lines(content[starts[-1] : min(start, starts[-1] + _PROBED_BYTES)])
            if not holds_rows(above) or not (layout := find_layout(above, name, True)):
                continue
            remarks |= remarks_in(above[: layout.start])
        if found[0] in harmless:
            continue
        between = _lines(found[0][1:] + b"\n")
        if closing := _closing_lines(between, remarks):
            start = found.end() - len(found[0].split(b"\n", closing + 1)[-1])
            between = between[closing:]
        below = _lines(content[found.end() + 1 : found.end() + _PROBED_BYTES], 8)
        if not (
            holds_rows(below)
            or any(map(layout.dialect.is_number, layout.dialect.split(below[0])) if below else ())
        ):
            continue
        changed = [key for line in between for key in _changed(line, remarks)]
        new = find_layout([*between, *below], name, True) if holds_rows(below) else None
        if any(_is_parameter(key, remarks, layout, request) for key in changed) or (
            new and _names_other_columns(layout, new, request, name, content, start)
        ):
            starts.append(start)
            layout = None
        else:
            harmless.add(found[0])
    sections, skipped = [], 0
    for start, end in pairwise([*starts, len(content)]):
        sections.append((skipped, content[start:end]))
        skipped += sections[-1][1].count(b"\n")
    return sections


def _changed(line: str, remarks: dict[str, Value]) -> set[str]:
    return {key for key, value in remarks_in([line]).items() if remarks.get(key) != value}


def _closing_lines(lines: Sequence[str], remarks: dict[str, Value]) -> int:
    """How many belong to the rows above, as `finished L = 8` does before `L = 16`."""
    closing = 0
    stated: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        changed = _changed(line, remarks)
        closing = max([closing, *(stated[key] for key in changed if key in stated)])
        stated |= dict.fromkeys(remarks_in([line]).keys() - changed, number)
    return closing


def _lines(text: bytes, most: int = 2000) -> list[str]:
    """Those that are whole."""
    return [decode(line) for line in text.split(b"\n", most)[:-1]]


def _is_parameter(
    key: str, remarks: dict[str, Value], layout: TextLayout, request: Declarations
) -> bool:
    """Unlike a report on the job's progress."""
    if key in (*request.parameters, *request.replica, *hints.COUPLINGS, *hints.SIZES):
        return True
    return key in remarks and key not in (layout.header or ()) and not hints.SETTING.fullmatch(key)


def _names_other_columns(
    old: TextLayout, new: TextLayout, request: Declarations, name: str, content: Text, start: int
) -> bool:
    header: Sequence[str] = new.header or ()
    if not header or header == old.header:
        return False
    if new.width != old.width or set(header) & set(old.header or ()):
        return True
    text = " ".join(header)
    if old.header and not request.columns and not hints.PROGRESS.search(text):
        line = content[:start].count(b"\n") + new.start
        raise PhaselineError(
            f"{name}, line {line}: {text!r} may be a comment, or the names of other columns than "
            "those above; split the file there, or give --columns if it is a comment"
        )
    return False
