"""Names and sentences that the page, the figures and the terminal share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from phaseline.detectors import CNN
from phaseline.scan import label

if TYPE_CHECKING:
    from phaseline.result import Result, SizeResult
    from phaseline.scan import Value
    from phaseline.stats.location import Location

CAVEAT = "Such a crossing depends on where the scan ends, and is no proof of a transition."
_MOST_LISTED = 20


def location_text(location: Location | None) -> str:
    if location is None:
        return "none"
    if location.jump:
        return "between {:.8g} and {:.8g}".format(*location.jump)
    return str(location.estimate)


def peak_name(order_parameter: str) -> str:
    return f"peak of var({order_parameter})"


def abridged(items: Sequence[str]) -> Sequence[str]:
    """A long list ends in the number of those that it leaves out."""
    more = len(items) - _MOST_LISTED
    return [*items[:_MOST_LISTED], f"{more} more"] if more > 1 else items


def listed(items: Sequence[str]) -> str:
    items = abridged(items)
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def percent_text(accuracy: float | None) -> str:
    return "" if accuracy is None else f"{accuracy:.2%}"


def systematic_text(size: SizeResult) -> str:
    error = size.studies.systematic_error
    return "unknown" if error is None else f"± {error:.2g}"


def size_name(result: Result) -> str:
    return result.scan.physics.size or "size"


def sized(result: Result, size: Value | None) -> str:
    """`volume = 8000`; or nothing, where the data have no size."""
    return "" if size is None else label(size_name(result), size)


def size_label(result: Result, size: SizeResult) -> str:
    return sized(result, size.size)


def has_detectors(result: Result) -> bool:
    """Whether any learnt the ends of the scan, which the cnn does not."""
    return any(set(size.detectors) - {CNN} for _, size in labelled_sizes(result))


def labelled_sizes(result: Result) -> list[tuple[str, SizeResult]]:
    """Each size of a result or of its parts, with a label such as `q = 3, L = 16`."""
    return [
        (", ".join(filter(None, [prefix, size_label(part, size)])), size)
        for prefix, part in (result.parts or {"": result}).items()
        for size in part.sizes
    ]
