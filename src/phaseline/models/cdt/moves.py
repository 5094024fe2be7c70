"""The seven moves: each replaces sigma * boundary(tau) * poles by boundary(sigma) * tau * poles.

A face of a simplex suggests at most one move. Call the vertex across it the apex. Then tau is
the apex, with the simplex's vertices whose opposite faces have the same apex.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Move(NamedTuple):
    name: str
    faces: int
    """How many pairs of a simplex and its face suggest one legal move of this kind."""
    n0: int
    """The change in N0; likewise below."""
    n41: int
    n4: int


MOVES = (
    Move("2-4", faces=2, n0=0, n41=0, n4=2),
    Move("4-2", faces=12, n0=0, n41=0, n4=-2),
    Move("3-3", faces=6, n0=0, n41=0, n4=0),
    Move("2-8", faces=2, n0=1, n41=6, n4=6),
    Move("8-2", faces=24, n0=-1, n41=-6, n4=-6),
    Move("4-6", faces=4, n0=0, n41=2, n4=2),
    Move("6-4", faces=12, n0=0, n41=-2, n4=-2),
)
MOVE_24, MOVE_42, MOVE_33, MOVE_28, MOVE_82, MOVE_46, MOVE_64, NO_MOVE = range(8)
PAIRS = ((MOVE_24, MOVE_42), (MOVE_33, MOVE_33), (MOVE_28, MOVE_82), (MOVE_46, MOVE_64))
"""Each move with its inverse. A mix gives a weight to each pair."""

ALL_CORNERS = 0b11111


def _suggested_move(in_tau: int, in_apex_slice: int) -> int:
    """Both arguments are masks over the five corners of a simplex."""
    if in_apex_slice == 0:
        return MOVE_28 if in_tau.bit_count() == 1 else NO_MOVE
    in_sigma = ALL_CORNERS & ~in_tau
    if in_tau & ~in_apex_slice:
        sigma_is_timelike = in_sigma & in_apex_slice and in_sigma & ~in_apex_slice
        by_size = {1: MOVE_24, 2: MOVE_33, 3: MOVE_42} if sigma_is_timelike else {}
    else:
        by_size = {1: MOVE_46, 2: MOVE_64, 3: MOVE_82} if in_apex_slice.bit_count() == 4 else {}
    return by_size.get(in_tau.bit_count(), NO_MOVE)


SUGGESTED_MOVE = np.array(
    [_suggested_move(pattern >> 5, pattern & ALL_CORNERS) for pattern in range(1 << 10)], np.uint8
)
"""Indexed by `in_tau << 5 | in_apex_slice`."""


def chances(
    kappa0: float, delta: float, kappa4: float, mix: Sequence[float]
) -> NDArray[np.float64]:
    """The chance that a suggested move is tried, for each move and for `NO_MOVE`.

    Inverse moves balance in the action without its volume-fixing term. The likelier of a pair
    has the chance that `mix` gives to the pair, relative to the largest.
    """
    table = np.zeros(NO_MOVE + 1)
    for weight, (forward, backward) in zip(mix, PAIRS, strict=True):
        move = MOVES[forward]
        action = -(kappa0 + 6 * delta) * move.n0 + kappa4 * move.n4 + delta * move.n41
        log_ratio = math.log(MOVES[backward].faces / move.faces) - action
        table[forward] = weight * math.exp(min(log_ratio, 0.0))
        table[backward] = weight * math.exp(min(-log_ratio, 0.0))
    return table / max(mix)
