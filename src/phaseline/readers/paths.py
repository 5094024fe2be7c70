"""Which files to read, and the parameters in their paths."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import filterfalse, islice
from pathlib import Path

from phaseline.errors import PhaselineError
from phaseline.outputs import own_files
from phaseline.readers.source import MAX_FILES, SKIP, Findings, listed, require_within
from phaseline.scan import Value

_NUMBER = r"[-+]?(?:\d+(?:[.p]\d+|\.)?|\.\d+)(?:[eE][-+]?\d+)?"
_DATA = re.compile(
    r"\.(csv|tsv|txt|dat|data|d|out|asc|parquet|pq|npy|npz|h5|hdf5|hdf|jsonl?|mat|xlsx?|ods|bin|raw|\d+)(\.gz)?$",
    re.IGNORECASE,
)
_PROSE = re.compile(r"(readme|licen[cs]e|source|notes?|slurm-\d+)(\.\w+)?", re.IGNORECASE)


class Pattern:
    """Such as `{L}/run_T{T}.dat`. `*` and `{_}` stand for anything within one name."""

    def __init__(self, text: str) -> None:
        self.text = text
        pieces = re.split(r"(\{[^{}]*\}|\*)", text.removeprefix("./"))
        self._fields = [piece.strip("{}") for piece in pieces[1::2]]
        self.names = [name for name in self._fields if name not in ("*", SKIP)]
        literals = pieces[::2]
        if not all(map(str.isidentifier, self.names)) or re.search("[{}]", "".join(literals)):
            raise PhaselineError(f"--pattern {text!r}: write each parameter as {{NAME}}")
        if any(
            not each and "*" not in self._fields[at : at + 2]
            for at, each in enumerate(literals[1:-1])
        ):
            raise PhaselineError(f"--pattern {text!r}: nothing separates two parameters")
        # A number is tried first, so that `T{T}.{_}` does not stop at the decimal point.
        groups = [
            f"({_NUMBER}|[^/]+?)" if each in self.names else "([^/]*?)" for each in self._fields
        ]
        body = "".join(re.escape(a) + b for a, b in zip(literals, [*groups, ""], strict=True))
        self._regex = re.compile(rf"(?:^|/){body}(?:\.gz)?$")

    def match(self, path: str) -> dict[str, Value] | None:
        found = self._regex.search(path)
        if found is None:
            return None
        values: dict[str, Value] = {}
        for name, text in zip(self._fields, found.groups(), strict=True):
            # A double would round a 64-bit seed.
            is_number = re.fullmatch(_NUMBER, text) and not re.fullmatch(r"\d{16,}", text)
            value = float(text.replace("p", ".")) if is_number else text
            if name in self.names and values.setdefault(name, value) != value:
                raise PhaselineError(f"{path}: its path gives two values of {name}")
        return values


def full_name(path: Path | str) -> str:
    return Path(path).absolute().as_posix()


def find_files(paths: Sequence[str], pattern: Pattern | None, findings: Findings) -> list[Path]:
    """Each file once. In a folder: those that match the pattern, or else that look like data."""
    files: dict[Path, Path] = {}
    skipped: list[Path] = []
    written_in = cache(own_files)
    is_store = cache(lambda folder: folder.name == "runs" and any(folder.glob("plan-*.json")))

    def is_output(file: Path) -> bool:
        """Of a report or a training, or in the runs/ of a study."""
        file = file.absolute()
        return any(file in written_in(each) or is_store(each) for each in file.parents[:2])

    for given in paths:
        matches = [given] if Path(given).exists() else glob.glob(given, recursive=True)  # noqa: PTH207
        if not matches:
            raise PhaselineError(f"{given}: there is no such file or folder")
        for match in map(Path, sorted(matches)):
            inside = list(islice(_walk(match), MAX_FILES + 1)) if match.is_dir() else [match]
            require_within(MAX_FILES, len(files) + len(inside), "files", given)
            for file in filterfalse(is_output, inside):
                if file == match or _is_wanted(file, pattern):
                    files.setdefault(file.resolve(), file)
                else:
                    skipped.append(file)
    reason = f"do not match the pattern {pattern.text!r}" if pattern else "are not named like data"
    if not files:
        found = f": {listed(skipped)} {reason}" if skipped else ""
        found = found or ", other than what phaseline wrote or hidden files"
        raise PhaselineError(f"there are no runs and no files to read in {listed(paths)}{found}")
    if skipped:
        doubtful = pattern and any(_is_wanted(file, None) for file in skipped)
        (findings.warnings if doubtful else findings.notes).append(
            f"Skipped files that {reason}: {listed(skipped)}."
        )
    return sorted(files.values())


def _is_wanted(file: Path, pattern: Pattern | None) -> bool:
    if pattern is None:
        return bool(_DATA.search(file.name)) and not _PROSE.fullmatch(file.name)
    # The end of a pattern may name the groups inside a file.
    inside = bool(file.suffix) and f"{file.suffix}/" in pattern.text
    return inside or pattern.match(full_name(file)) is not None


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    above |= {folder.resolve()}
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        if entry.is_file():
            yield entry
        elif entry.is_dir() and entry.resolve() not in above:
            yield from _walk(entry, above)
