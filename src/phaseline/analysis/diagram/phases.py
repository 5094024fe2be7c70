"""From regions to phases: which are the same, what they are called, and what tells them apart."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations, count

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from phaseline.analysis.diagram.ridges import Ridges
from phaseline.analysis.diagram.states import States
from phaseline.result.diagram import Phase, Trait
from phaseline.stats.arrays import Indices, Mask
from phaseline.stats.plane import unit_square

MOST_TRAITS = 3
_CLEAR_SEPARATION = 2.0
"""Of two phases' medians, over the scatter of their points and samples."""


def join_regions(
    labels: Indices,
    states: States,
    ridges: Ridges,
    anchored: Mapping[int, str],
    crossovers: Collection[tuple[int, int]],
) -> Indices:
    """The phase of each region. Those that look alike, or share an anchor's name, are one."""
    regions, features = range(labels.max() + 1), states.standardised
    sides = np.sort(labels[ridges.links], axis=1)
    steps = np.linalg.norm(np.diff(features[ridges.links], axis=1)[:, 0], axis=1)
    names = [
        {name for state, name in anchored.items() if labels[state] == each} for each in regions
    ]

    def are_alike(one: int, other: int) -> bool:
        """The states of one are as close to the other's as neighbours inside them are."""
        inner = np.isin(sides, (one, other)).all(axis=1)
        if (sides[inner, 0] != sides[inner, 1]).any():
            return False
        small, large = sorted((features[labels == one], features[labels == other]), key=len)
        return bool(np.median(KDTree(large).query(small)[0]) <= 1.5 * np.median(steps[inner]))

    is_same = np.zeros((len(regions), len(regions)), dtype=np.bool_)
    for one, other in combinations(regions, 2):
        are_named = names[one] and names[other]
        is_same[one, other] = (one, other) in crossovers or (
            bool(names[one] & names[other]) if are_named else are_alike(one, other)
        )
    return connected_components(is_same, directed=False)[1]


def describe_phases(
    labels: Indices,
    states: States,
    is_inner: Mask,
    anchored: Mapping[int, str],
    taken: Collection[str],
) -> list[Phase]:
    """In the order of their labels. `taken` are the names of all anchors."""
    members = [labels == each for each in range(labels.max() + 1)]
    typical = [each & is_inner if (each & is_inner).any() else each for each in members]
    anchors = [list(dict.fromkeys(n for s, n in anchored.items() if each[s])) for each in members]
    numbered = (f"{'unknown' if taken else 'phase'} {number}" for number in count(1))
    unused = (name for name in numbered if name not in taken)
    names = [" / ".join(each) or next(unused) for each in anchors]
    phases = []
    for index, name in enumerate(names):
        places = states.places[states.point_of[typical[index]]]
        scaled = unit_square(places, states.places)
        x, y = places[np.linalg.norm(scaled - scaled.mean(axis=0), axis=1).argmin()].tolist()
        phases.append(Phase(name, anchors[index], (x, y), _traits(index, typical, names, states)))
    return phases


def _traits(
    phase: int, members: Sequence[Mask], names: Sequence[str], states: States
) -> list[Trait]:
    """The best feature, and then those that tell it from the phases that are left."""
    others = [index for index in range(len(members)) if index != phase]
    if not others:
        return []
    lows, medians, highs = np.stack(
        [np.quantile(states.means[each], [0.1, 0.5, 0.9], axis=0) for each in members], axis=1
    )
    noise = np.array([np.median(states.spreads[each], axis=0) for each in members])
    scatter = np.hypot((highs - lows) / 2.56, noise) + 0.02 * np.ptp(medians, axis=0) + 1e-300
    separations = np.abs(medians[others] - medians[phase]) / (scatter[others] + scatter[phase])
    traits: list[Trait] = []
    reached = np.zeros((len(others), 1))
    for _ in range(min(MOST_TRAITS, len(states.names))):
        # The weakest separations count most.
        merits = -(1 / (1 + np.maximum(separations, reached))).sum(axis=0)
        best = int(np.argmax(merits + 1e-3 * np.log1p(separations).sum(axis=0)))
        found = separations[:, best].copy()
        is_apart = found >= min(_CLEAR_SEPARATION, 0.7 * found.max())
        if traits and found.max() < _CLEAR_SEPARATION / 2:
            break
        span = (float(lows[phase, best]), float(highs[phase, best]))
        apart = {names[each]: float(medians[each, best]) for each in np.array(others)[is_apart]}
        traits.append(Trait(states.names[best], float(medians[phase, best]), span, apart))
        reached, separations[:, best] = np.maximum(reached, found[:, None]), 0
        if len(traits) > 1 and reached.min() >= _CLEAR_SEPARATION:
            break
    return traits
