"""Samples that two chains share: a copied file, one seed used twice, or an overlapping restart.

Counted twice, they would shrink the errors. A shared stretch holds the first or the last rows of
the shorter chain, so those are sought in the others by a rolling hash.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from phaseline.readers.chain import HEAD, Rows
from phaseline.readers.source import Findings

_WINDOW = 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ROUNDING = 1e-2
"""Of the mean step between samples: a copy may have been saved with fewer digits."""


def without_repeats(points: Sequence[Sequence[Rows]], findings: Findings) -> list[Rows]:
    """Each of `points` holds the replicas of one. Elsewhere, only a whole copy counts."""
    chains = [chain for point in points for chain in point]
    ranks = {chain: (-len(chain), number) for number, chain in enumerate(chains)}
    places = {chain: number for number, point in enumerate(points) for chain in point}
    repeated: dict[Rows, NDArray[np.bool_]] = {}
    for host, guest, at_host, at_guest in sorted(_candidates(points), key=lambda c: ranks[c[0]]):
        known = repeated.get(guest)
        if ranks[host] >= ranks[guest] or (known is not None and known[at_guest]):
            continue
        rows = _shared_rows(host, guest, at_host, at_guest)
        is_whole = rows.stop - rows.start == len(guest)
        if (is_whole or places[host] == places[guest]) and _is_telling(guest.take(rows)):
            repeated.setdefault(guest, np.zeros(len(guest), dtype=np.bool_))[rows] = True
            what = "this run is" if is_whole else f"{rows.stop - rows.start} samples are"
            findings.warnings.append(
                f"{guest.place([rows.start])}: {what} left out, as a copy of the samples at "
                f"{host.place([rows.start + at_host - at_guest])}."
            )
    kept = [chain.take(~repeated[chain]) if chain in repeated else chain for chain in chains]
    return [
        new for new, old in zip(kept, chains, strict=True) if len(new) >= min(len(old), _WINDOW)
    ]


def _candidates(points: Sequence[Sequence[Rows]]) -> Iterator[tuple[Rows, Rows, int, int]]:
    """Two chains, and a row of each from which they may agree."""
    hashes, probes = {}, defaultdict(list)
    for point in points:
        for chain in (chain for chain in point if len(chain) >= _WINDOW):
            hashes[chain] = _window_hashes(chain, len(chain) if len(point) > 1 else _WINDOW)
            for row in {0, len(hashes[chain]) - 1}:
                window = [values[row : row + _WINDOW] for values in chain.columns.values()]
                if any(len(set(each.tolist())) > 2 for each in window):
                    probes[hashes[chain][row]].append((chain, row))
        by_head = sorted(point, key=lambda c: [each[:_WINDOW].sum() for each in c.columns.values()])
        for one, other in pairwise(by_head):
            yield from ((one, other, 0, 0), (other, one, 0, 0))
    # A table of the hashes' first bits rules out nearly every window at one glance.
    is_sought, shift = np.zeros(1 << 22, dtype=np.bool_), np.uint64(42)
    is_sought[np.array(list(probes), dtype=np.uint64) >> shift] = True
    for host, windows in hashes.items():
        for row in np.flatnonzero(is_sought[windows >> shift]).tolist():
            yield from ((host, guest, row, at) for guest, at in probes.get(windows[row], ()))


def _window_hashes(chain: Rows, rows: int) -> NDArray[np.uint64]:
    """One for each stretch of `_WINDOW` rows, from a few columns."""
    hashes = np.zeros(rows, dtype=np.uint64)
    for name in sorted(chain.columns)[:3]:
        hashes = (hashes + chain.columns[name][:rows].astype(np.float32).view(np.uint32)) * _MIXER
    for span in (1, 2, 4, 8):
        hashes = ((hashes ^ (hashes >> np.uint64(29 + span)))[:-span] + hashes[span:]) * _MIXER
    return hashes


def _shared_rows(host: Rows, guest: Rows, at_host: int, at_guest: int) -> slice:
    """The guest's rows around `at_guest` that equal the host's around `at_host`."""
    before = min(at_host, at_guest)
    after = min(len(host) - at_host, len(guest) - at_guest)
    for name in guest.columns.keys() & host.columns.keys():
        ours = guest.columns[name][at_guest - before : at_guest + after].astype(np.float64)
        theirs = host.columns[name][at_host - before : at_host + after]
        tolerance = _ROUNDING * np.abs(np.diff(ours[:HEAD])).mean() if len(ours) > 1 else 0
        unequal = np.flatnonzero(np.abs(ours - theirs) > tolerance) - before
        after = unequal[unequal >= 0].min(initial=after)
        before = -1 - unequal[unequal < 0].max(initial=-1 - before)
        if after == 0:
            break
    has_columns = guest.columns.keys() & host.columns.keys()
    return slice(at_guest - before, at_guest + after) if has_columns else slice(0, 0)


def _is_telling(shared: Rows) -> bool:
    """Nearly frozen chains can agree by chance."""
    if len(shared) <= _WINDOW:
        return False
    head = np.transpose([values[:HEAD] for values in shared.columns.values()])
    patterns = _window_hashes(shared, len(head))
    return len(np.unique(head, axis=0)) > _WINDOW or len(np.unique(patterns)) > _WINDOW**2
