"""Why a self-refining scan stops, and what to do about it."""

from __future__ import annotations

import math

from phaseline.planning.advice import advise
from phaseline.result import Result
from phaseline.result.notes import Ending, Note, note
from phaseline.result.verdict import Finding, Outcome

_MOST_DOUBLINGS = 3


def reached(finding: Finding) -> list[Note]:
    is_alone = finding.kind == Outcome.CANDIDATE and not finding.interval
    return [note(Ending.REACHED_AT_ONE_SIZE if is_alone else Ending.REACHED)]


def no_estimate(result: Result) -> list[Note]:
    assert result.evidence
    if not result.transitions:
        kind = Ending.UNDECIDED if result.verdict == Outcome.INCONCLUSIVE else Ending.NO_TRANSITION
        return [note(kind, reason=result.evidence.reason), *advise(result)]
    has_two_starts = len(result.sizes[-1].starts) > 1
    return [note(Ending.NO_PASSAGE if has_two_starts else Ending.NO_PASSAGE_FROM_ONE_START)]


def limited_by_sizes(result: Result, finding: Finding, floor: float, target: float) -> list[Note]:
    """`floor` is the error that endless samples would leave."""
    largest = float(result.sizes[-1].size or 0)
    if finding.exponent is None:
        kind, sizes = Ending.PEAKS_APART, [largest / 2, 2 * largest]
    else:
        shrink = max(finding.position.error / target, 2) if target else 2
        doublings = min(math.ceil(math.log2(shrink) / finding.exponent.value), _MOST_DOUBLINGS)
        kind, sizes = Ending.EXTRAPOLATION, [largest * 2 ** (k + 1) for k in range(doublings)]
    return [note(kind, floor=floor), *[note(Ending.ADD_SIZES, sizes=sizes)] * bool(largest)]
