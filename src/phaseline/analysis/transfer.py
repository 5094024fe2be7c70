"""The `cnn` detector: where an Ising-trained network reads its own critical temperature."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phaseline.action import parse
from phaseline.analysis.observables import Array
from phaseline.analysis.options import Options
from phaseline.analysis.points import Chain, Point, curves
from phaseline.analysis.result import DetectorResult
from phaseline.analysis.transfer_images import (
    Images,
    chain_images,
    image_count,
    magnetisation,
)
from phaseline.detectors import cnn
from phaseline.scan import Physics, Value
from phaseline.stats.boundaries import boundary_dimension
from phaseline.stats.estimate import Estimate
from phaseline.stats.location import Curve, Location, level_crossing

MIN_IMAGES = 16
"""Fewer cannot measure the error of their mean."""
_BOUNDARY_IMAGES = 512


@dataclass(frozen=True)
class Readings:
    """A row for each binarised image."""

    output: Array
    hidden: NDArray[Any]
    energy: Array
    magnetisation: Array

    @classmethod
    def joined(cls, parts: Sequence[Readings]) -> Readings:
        names = [each.name for each in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


@dataclass(frozen=True)
class Snapshot:
    coupling: float
    image: NDArray[np.uint8]


@dataclass(frozen=True)
class Transfer:
    """What the network made of the scan at one size."""

    critical_output: Estimate
    """Its mean output on Ising images at Ising's transition."""
    output: Curve
    trusted: NDArray[np.bool_]
    """For each point of `output`."""
    readings: Readings
    by_energy: Location | None
    """The crossing of the best estimator that sees only an image's energy."""
    energy: Estimate | None
    """This and the next two are those of the binarised images at the crossing."""
    magnetisation: Estimate | None
    """Of |M|."""
    boundary_dimension: Estimate | None
    snapshot: Snapshot | None
    """From the settled run nearest to the crossing."""
    exact_coupling: float | None
    exact_boundary_dimension: float | None
    card: Mapping[str, Any]
    """How the network was trained."""


def lattice_side(parameters: Mapping[str, Value], physics: Physics) -> int:
    return int(parameters[str(physics.size)])


def open_thermometer(side: int, weights: str | None, device: str = "cpu") -> cnn.Thermometer:
    return cnn.load_thermometer(side, None if weights is None else Path(weights), device)


def apply_cnn(
    points: Sequence[Point], coupling: str, physics: Physics, options: Options
) -> DetectorResult:
    points = [point for point in points if sum(map(image_count, point.usable)) >= MIN_IMAGES]
    trusted = np.array([point.is_trusted for point in points], dtype=np.bool_)
    if trusted.sum() < 2:
        return DetectorResult(
            f"fewer than two points have a settled run and {MIN_IMAGES} configurations; "
            "see `sampling.configurations`"
        )
    parameters = points[0].chains[0].run.parameters
    thermometer = open_thermometer(
        lattice_side(parameters, physics), options.cnn_weights, options.cnn_device
    )
    colours = round(_evaluate(str(physics.colours), parameters))
    read = [
        [_read(chain, colours, thermometer) for chain in point.usable if image_count(chain)]
        for point in points
    ]

    def mean(quantity: Callable[[Readings], Array]) -> Curve:
        return curves(points, [[quantity(chain) for chain in point] for point in read])[0]

    output, level = mean(lambda each: each.output), thermometer.critical_output
    from_energy = mean(lambda each: thermometer.read_energy(each.energy))
    crossed = _crossing(output, trusted, level)

    def at_crossing(quantity: Callable[[Readings], Array]) -> Estimate | None:
        return _at(crossed, mean(quantity).select(trusted)) if crossed else None

    settled = [point for point in points if point.is_trusted]
    exact = physics.exact_coupling if coupling in physics.couplings[:1] else None
    transfer = Transfer(
        critical_output=level,
        output=output,
        trusted=trusted,
        readings=Readings.joined([chain for point in read for chain in point]),
        by_energy=_crossing(from_energy, trusted, thermometer.critical_energy_output),
        energy=at_crossing(lambda each: each.energy),
        magnetisation=at_crossing(lambda each: np.abs(each.magnetisation)),
        boundary_dimension=_boundary_dimension(crossed, settled, colours) if crossed else None,
        snapshot=_snapshot(crossed, settled, colours) if crossed else None,
        exact_coupling=_evaluate(exact, parameters) if exact else None,
        exact_boundary_dimension=physics.boundary_dimensions.get(colours),
        card=thermometer.card,
    )
    failure = None if crossed else f"its mean output does not cross {level}; widen the scan"
    return DetectorResult(failure, crossing=crossed, transfer=transfer)


def _evaluate(expression: str, parameters: Mapping[str, Value]) -> float:
    return float(parse(expression).evaluate(parameters))


def _read(chain: Chain, colours: int, thermometer: cnn.Thermometer) -> Readings:
    parts = []
    for images in chain_images(chain, colours):
        output, hidden = thermometer.read(images)
        parts.append(Readings(output, hidden, cnn.energy_per_site(images), magnetisation(images)))
    return Readings.joined(parts)


def _crossing(curve: Curve, trusted: NDArray[np.bool_], level: Estimate) -> Location | None:
    """Unsettled runs at the crossing may be metastable, so only their neighbours bound it."""
    found = level_crossing(curve.select(trusted), level)
    if found is None:
        return None
    settled, unsettled = curve.couplings[trusted], curve.couplings[~trusted]
    low, high = settled[_around(settled, *found.intervals[0])][[0, -1]]
    if not np.any((low < unsettled) & (unsettled < high)):
        return found
    return Location.in_jump(*settled[_around(settled, *found.intervals[-1])][[0, -1]])


def _around(couplings: Array, low: float, high: float) -> slice:
    """The fewest points that enclose an interval."""
    first = int(np.searchsorted(couplings, low, side="right")) - 1
    return slice(max(first, 0), int(np.searchsorted(couplings, high)) + 1)


def _at(location: Location, curve: Curve) -> Estimate:
    """A curve's value at a location, with an error that spans the location's own."""
    places = [location.value, *location.intervals[0]]
    value, *bounds = np.interp(places, curve.couplings, curve.values).tolist()
    noise = float(np.interp(location.value, curve.couplings, curve.errors))
    return Estimate(value, math.hypot(noise, max(abs(bound - value) for bound in bounds)))


def _boundary_dimension(
    location: Location, points: Sequence[Point], colours: int
) -> Estimate | None:
    """None at a jump, where no sample is critical."""
    if location.jump:
        return None
    near = points[_around(np.array([each.coupling for each in points]), *location.intervals[0])]
    rng = np.random.default_rng(0)
    measured = [boundary_dimension(_some_images(point, colours), rng) for point in near]
    found = [each for each in measured if each]
    if len(found) < len(near):
        return None
    return _at(location, Curve.through([point.coupling for point in near], found))


def _snapshot(location: Location, points: Sequence[Point], colours: int) -> Snapshot:
    """The image of median |M| is a typical one."""
    nearest = min(points, key=lambda point: abs(point.coupling - location.value))
    images = _some_images(nearest, colours)
    typical = np.argsort(np.abs(magnetisation(images)), kind="stable")[len(images) // 2]
    return Snapshot(nearest.coupling, images[typical].copy())


def _some_images(point: Point, colours: int) -> Images:
    stride = math.ceil(sum(map(image_count, point.usable)) / _BOUNDARY_IMAGES)
    chunks = (images for chain in point.usable for images in chain_images(chain, colours))
    return np.concatenate([images[::stride].copy() for images in chunks])
