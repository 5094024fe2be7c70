"""Ridges: edges across which a feature changes much faster than on both sides of them.

A change in units of the spread bounds the Fisher distance, whose metric peaks at a transition
(Prokopenko, Lizier, Obst and Wang, Phys. Rev. E 84 (2011) 041116).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phaseline.analysis.diagram.plane import CENTRE, Plane
from phaseline.analysis.diagram.profiles import Profiles
from phaseline.analysis.diagram.states import States
from phaseline.stats.arrays import Array, Indices, Mask

PLAIN, LOGARITHMIC, LOCAL = "plain", "logarithmic", "in units of the local spread"
_LOGARITHMIC_RANGE, _LOCAL_RANGE = 5.0, 3.0
"""The factor that the means, or the spreads, must span for another scale to show more."""


@dataclass(frozen=True)
class Channel:
    """A feature on some scale. The arrays have a value for each state."""

    feature: str
    means: Array
    errors: Array
    spreads: Array
    scale: str = PLAIN

    def profiles(self, layer: Indices, plane: Plane) -> Profiles:
        along = (plane.along(each[layer]) for each in (self.means, self.errors, self.spreads))
        profiles = Profiles(plane.stops, *along)
        return profiles.in_local_units() if self.scale == LOCAL else profiles


@dataclass(frozen=True)
class Ridges:
    """A link is an edge of the plane, between the states that one start reached at its ends."""

    channels: list[Channel]
    links: Indices
    """Their states. Shape (links, 2)."""
    edges: Indices
    layers: Indices
    signs: NDArray[np.int8]
    """1 or -1 where a channel rises or falls over a ridge. Shape (links, channels)."""
    is_testable: Mask
    """Whether the map goes on beyond both ends."""

    @classmethod
    def of(cls, states: States, plane: Plane) -> Ridges:
        channels = list(_channels(states))
        signs = np.concatenate([_all_signs(channels, layer, plane) for layer in states.layers])
        every = states.layers[:, plane.edges].reshape(-1, 2)
        links, first, link_of = np.unique(every, axis=0, return_index=True, return_inverse=True)
        summed = np.zeros((len(links), len(channels)), dtype=np.int8)
        np.add.at(summed, link_of.ravel(), signs)
        layers, edges = np.divmod(first, len(plane.edges))
        is_testable = ~np.isnan(plane.stops[edges, CENTRE - 1] + plane.stops[edges, CENTRE + 2])
        return cls(channels, links, edges, layers, np.sign(summed), is_testable)


def _channels(states: States) -> Iterator[Channel]:
    columns = list(
        zip(states.names, states.means.T, states.errors.T, states.spreads.T, strict=True)
    )
    yield from (Channel(*each) for each in columns)
    # What grows steadily from nearly nothing has a kink there, and its logarithm a step.
    for name, means, errors, spreads in columns:
        floor = np.median(spreads[means <= np.quantile(means, 0.1)]) + 1e-3 * means.max()
        if means.min() >= 0 and means.max() > _LOGARITHMIC_RANGE * (means.min() + floor):
            shifted = means + floor
            yield Channel(name, np.log(shifted), errors / shifted, spreads / shifted, LOGARITHMIC)
    # A step out of a quiet phase into a noisy one stands out only in units of the local spread.
    yield from (
        Channel(*each, LOCAL) for each in columns if each[3].max() > _LOCAL_RANGE * each[3].min()
    )


def _all_signs(channels: list[Channel], layer: Indices, plane: Plane) -> NDArray[np.int8]:
    """Shape (edges, channels)."""
    found = [_signs(each, layer, plane) for each in channels]
    plain = {c.feature: each for c, each in zip(channels, found, strict=True) if c.scale == PLAIN}
    for channel, signs in zip(channels, found, strict=True):
        # Another scale moves a step towards its foot, which is no second boundary.
        if channel.scale != PLAIN:
            on_ridge = np.isin(np.arange(len(layer)), plane.edges[plain[channel.feature] != 0])
            signs[
                (plane.along(on_ridge.astype(float))[:, CENTRE - 2 : CENTRE + 4] > 0).any(axis=1)
            ] = 0
    return np.transpose(found)


def _signs(channel: Channel, layer: Indices, plane: Plane) -> NDArray[np.int8]:
    profiles = channel.profiles(layer, plane)
    with np.errstate(all="ignore"):
        signs = profiles.steps()
        if channel.scale == PLAIN:
            signs = np.where(signs, signs, profiles.peaks())
    return signs.astype(np.int8)
