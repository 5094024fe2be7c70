"""Ridges: edges across which a feature changes much faster than on both sides of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phaseline.analysis.diagram.mesh import CENTRE, Mesh
from phaseline.analysis.diagram.profiles import Lines, Mask
from phaseline.analysis.diagram.states import States
from phaseline.analysis.observables import Array
from phaseline.stats.resampling import Indices

_NOISE_SHARE = 0.2
"""The spread of a logarithm: the amplitude of mere noise has more, that of order far less."""


@dataclass(frozen=True)
class Channel:
    """A feature, or its logarithm. The arrays have a value for each state."""

    feature: str
    means: Array
    errors: Array
    spreads: Array
    is_logarithm: bool = False


@dataclass(frozen=True)
class Ridges:
    """A link is an edge of the mesh, between the states that one start reached at its ends."""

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
    def of(cls, states: States, mesh: Mesh) -> Ridges:
        channels = list(_channels(states))
        signs = np.concatenate([_all_signs(channels, layer, mesh) for layer in states.layers])
        every = states.layers[:, mesh.edges].reshape(-1, 2)
        links, first, link_of = np.unique(every, axis=0, return_index=True, return_inverse=True)
        summed = np.zeros((len(links), len(channels)), dtype=np.int8)
        np.add.at(summed, link_of.ravel(), signs)
        layers, edges = np.divmod(first, len(mesh.edges))
        is_testable = ~np.isnan(mesh.stops[edges, CENTRE - 1] + mesh.stops[edges, CENTRE + 2])
        return cls(channels, links, edges, layers, np.sign(summed), is_testable)


def _channels(states: States) -> Iterator[Channel]:
    columns = list(
        zip(states.names, states.means.T, states.errors.T, states.spreads.T, strict=True)
    )
    yield from (Channel(*each) for each in columns)
    # An order parameter that grows steadily from its noise has a kink, and its logarithm a step.
    for name, means, errors, spreads in columns:
        is_noise = (means > spreads) & (means < 2.5 * spreads)
        if means.min() >= 0 and is_noise.any():
            shifted = means + np.median(means[is_noise])
            yield Channel(name, np.log(shifted), errors / shifted, spreads / shifted, True)


def _all_signs(channels: list[Channel], layer: Indices, mesh: Mesh) -> NDArray[np.int8]:
    """Shape (edges, channels)."""
    found = [_signs(each, layer, mesh) for each in channels]
    plain = {c.feature: each for c, each in zip(channels, found, strict=True) if not c.is_logarithm}
    for channel, signs in zip(channels, found, strict=True):
        # A logarithm has its step at the foot of the feature's own, which is no second boundary.
        if channel.is_logarithm:
            on_ridge = np.isin(np.arange(len(layer)), mesh.edges[plain[channel.feature] != 0])
            signs[
                (mesh.along(on_ridge.astype(float))[:, CENTRE - 2 : CENTRE + 4] > 0).any(axis=1)
            ] = 0
    return np.transpose(found)


def _signs(channel: Channel, layer: Indices, mesh: Mesh) -> NDArray[np.int8]:
    values, errors, spreads = (
        mesh.along(each[layer]) for each in (channel.means, channel.errors, channel.spreads)
    )
    lines = Lines(mesh.stops, values, errors, spreads)
    with np.errstate(all="ignore"):
        steps = lines.steps()
        if not channel.is_logarithm:
            return np.where(steps, steps, lines.peaks()).astype(np.int8)
        near = slice(CENTRE - 2, CENTRE + 4)
        is_noise = (spreads[:, near] > _NOISE_SHARE).any(axis=1)
        is_ordered = (spreads[:, near] < _NOISE_SHARE / 1.5).any(axis=1)
    return (steps * is_noise * is_ordered).astype(np.int8)
