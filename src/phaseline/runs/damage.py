"""A file of a folder that is missing or corrupt: what that costs, and what the user can do."""

from __future__ import annotations

import errno
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from pydantic import ValidationError

from phaseline.errors import PhaselineError

MISSING = "is missing"
_FILES_LISTED = 10
_ERRORS_OF_CONTENT = (None, errno.EINVAL, errno.EIO)
"""From a decompressor, from seeking to a corrupt offset, and from a bad sector."""


class Harm(Enum):
    SAMPLES = auto()
    """Saved samples cannot be read. What survives of them must be left untouched."""
    ERASED = auto()
    """Nothing is left of a group, so it can be simulated again at once."""
    PROGRESS = auto()
    """The saved samples are whole, but the study cannot go on."""
    NONE = auto()
    """No run needs the file now."""


@dataclass(frozen=True)
class Damage:
    path: Path
    fault: str
    """Follows the path in a sentence."""
    remedy: str
    harm: Harm = Harm.SAMPLES

    def __str__(self) -> str:
        return f"{self.path} {self.fault}; {self.remedy}"

    @property
    def loses_samples(self) -> bool:
        return self.harm in (Harm.SAMPLES, Harm.ERASED)


class DamageError(PhaselineError):
    def __init__(self, damage: Sequence[Damage], outcome: str = "") -> None:
        super().__init__(damage, outcome)
        self.damage, self.outcome = damage, outcome

    def __str__(self) -> str:
        return "\n".join(filter(None, [*listed(self.damage), self.outcome]))


def listed(damage: Iterable[Damage]) -> list[str]:
    """A line for each file, but not the thousands that a purge can leave."""
    lines = list(dict.fromkeys(map(str, damage)))
    if (more := len(lines) - _FILES_LISTED) > 0:
        lines[_FILES_LISTED:] = [f"and {more} more"]
    return lines


@contextmanager
def reading(path: Path, remedy: str, harm: Harm = Harm.SAMPLES) -> Iterator[None]:
    """Turn a failure to read a file that must be there into a `DamageError`."""
    try:
        yield
    except (PhaselineError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise DamageError([Damage(path, MISSING, remedy, harm)]) from error
    except Exception as error:  # For corrupt bytes, zipfile and NumPy raise a dozen kinds.
        if isinstance(error, OSError) and error.errno not in _ERRORS_OF_CONTENT:
            raise PhaselineError(f"cannot read {path}: {error.strerror}") from error
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
        fault = f"is damaged ({cause[:120] or 'it ends too soon'})"
        raise DamageError([Damage(path, fault, remedy, harm)]) from error


@contextmanager
def noting(found: list[Damage]) -> Iterator[None]:
    """Add any damage to `found`, and carry on after the block."""
    try:
        yield
    except DamageError as error:
        found.extend(error.damage)
