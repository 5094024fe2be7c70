"""Reasons, advice and warnings as data. `report/text/notes.py` words them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any


class Reason(Enum):
    """For a verdict."""

    SHARPENS = auto()
    ONE_SIZE = auto()
    UNCLEAR = auto()
    DOES_NOT_SHARPEN = auto()
    SMOOTH = auto()
    STARTS_STICK = auto()
    FEW_POINTS = auto()
    NOTHING_VARIES = auto()
    NOT_EQUILIBRATED = auto()
    WEAK_PEAK = auto()
    NOISY = auto()
    SPARSE_PLANE = auto()
    PLANE_NOT_EQUILIBRATED = auto()


class OrderReason(Enum):
    """For the order of a transition."""

    NEEDS_SIZES = auto()
    NEEDS_DIMENSION = auto()
    OPEN = auto()
    DIP_DEEPENS = auto()
    SLOW_SHARPENING = auto()
    UNRESOLVED_JUMP = auto()
    NO_PASSAGE = auto()
    STARTS_STAY_APART = auto()
    STARTS_RELAX = auto()


class Obstacle(Enum):
    """To reweighting."""

    SWITCHED_OFF = auto()
    NO_ACTION = auto()
    FEW_POINTS = auto()
    CONSTANT_ACTION = auto()
    POOLED = auto()
    MANY_POINTS = auto()
    NO_OVERLAP = auto()
    WRONG_ACTION = auto()


class Advice(Enum):
    """What to simulate next."""

    MORE_SAMPLES_AT = auto()
    LONGER_RUNS = auto()
    NEVER_STATIONARY = auto()
    UNSTICK = auto()
    RETUNE = auto()
    BOTH_STARTS = auto()
    MORE_OF_ALL = auto()
    DECLARE_ACTION = auto()
    DECLARE_INFERRED_ACTION = auto()
    GIVE_DIMENSION = auto()
    CROSS_JUMP = auto()
    FILL_INTERVAL = auto()
    RUNAWAY_PEAK = auto()
    BROAD_PEAK = auto()
    ADD_SIZES = auto()
    ADD_POINTS = auto()
    SHRINK_ERROR = auto()
    EXTEND_TO_LIMIT = auto()
    EXTEND_AT_EDGE = auto()
    WIDEN = auto()
    CROSS_BRACKETS = auto()
    FILL_BRACKETS = auto()
    SECOND_SIZE = auto()
    DENSER_PLANE = auto()


class Ending(Enum):
    """Why a self-refining scan stops."""

    REACHED = auto()
    REACHED_AT_ONE_SIZE = auto()
    UNDECIDED = auto()
    NO_TRANSITION = auto()
    NO_PASSAGE = auto()
    NO_PASSAGE_FROM_ONE_START = auto()
    PEAKS_APART = auto()
    EXTRAPOLATION = auto()
    ADD_SIZES = auto()


class Caution(Enum):
    """What a reader of a result must know."""

    EMPTY_RUNS = auto()
    UNFIT_FEATURE = auto()
    LEFT_OUT = auto()
    EXPLICIT = auto()
    ERRATIC = auto()
    SCATTER = auto()
    POOLED = auto()
    NO_REWEIGHTING = auto()
    INNER_TRAINING = auto()
    OFF_TARGET = auto()
    ONE_SIDED_PLANE = auto()
    UNUSED_ANCHOR = auto()
    JOINED_ANCHORS = auto()
    ANCHOR_ON_BOUNDARY = auto()


@dataclass(frozen=True)
class Note:
    kind: Enum
    facts: Mapping[str, Any] = field(default_factory=dict)
    """The numbers and names that go with it."""
    where: tuple[str, ...] = ()
    """The labels of the part and the size that it is about."""

    def at(self, label: str) -> Note:
        return replace(self, where=(label, *self.where)) if label else self


def note(kind: Enum, **facts: Any) -> Note:
    return Note(kind, facts)
