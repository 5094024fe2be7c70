"""The `cnn` detector: where an Ising-trained network reads its own critical temperature.

After arXiv:2104.03632.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from phaseline.action import parse
from phaseline.analysis.chains.points import mean_and_variance
from phaseline.analysis.learning.cnn_images import Images, chain_images, image_count, magnetisation
from phaseline.analysis.options import Options
from phaseline.detectors import cnn
from phaseline.result.chains import CheckedRun, Point
from phaseline.result.cnn import CnnReading, Readings, Snapshot
from phaseline.result.learning import DetectorResult
from phaseline.scan import Physics, Value
from phaseline.stats.arrays import Array
from phaseline.stats.boundaries import boundary_dimension
from phaseline.stats.estimate import Estimate
from phaseline.stats.location import Curve, Location, level_crossing

MIN_IMAGES = 16
"""Fewer cannot measure the error of their mean."""
_BOUNDARY_IMAGES = 512


def lattice_side(parameters: Mapping[str, Value], physics: Physics) -> int:
    return int(parameters[str(physics.size)])


def open_thermometer(side: int, weights: str | None, device: str = "cpu") -> cnn.Thermometer:
    return cnn.load_thermometer(side, None if weights is None else Path(weights), device)


def apply_cnn(
    points: Sequence[Point], coupling: str, physics: Physics, options: Options
) -> DetectorResult:
    points = [
        point
        for point in points
        if sum(map(image_count, point.equilibrated or point.chains)) >= MIN_IMAGES
    ]
    equilibrated = np.array([point.is_equilibrated for point in points], dtype=np.bool_)
    if equilibrated.sum() < 2:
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
        [
            _read(chain, colours, thermometer)
            for chain in point.equilibrated or point.chains
            if image_count(chain)
        ]
        for point in points
    ]

    def mean(quantity: Callable[[Readings], Array]) -> Curve:
        return mean_and_variance(points, [[quantity(chain) for chain in point] for point in read])[
            0
        ]

    output, level = mean(lambda each: each.output), thermometer.critical_output
    from_energy = mean(lambda each: thermometer.read_energy(each.energy))
    crossed = _crossing(output, equilibrated, level)

    def at_crossing(quantity: Callable[[Readings], Array]) -> Estimate | None:
        return _at(crossed, mean(quantity).select(equilibrated)) if crossed else None

    settled = [point for point in points if point.is_equilibrated]
    exact = physics.exact_coupling if coupling in physics.couplings[:1] else None
    reading = CnnReading(
        critical_output=level,
        output=output,
        equilibrated=equilibrated,
        readings=Readings.joined([chain for point in read for chain in point]),
        by_energy=_crossing(from_energy, equilibrated, thermometer.critical_energy_output),
        energy=at_crossing(lambda each: each.energy),
        magnetisation=at_crossing(lambda each: np.abs(each.magnetisation)),
        boundary_dimension=_boundary_dimension(crossed, settled, colours) if crossed else None,
        snapshot=_snapshot(crossed, settled, colours) if crossed else None,
        exact_coupling=_evaluate(exact, parameters) if exact else None,
        exact_boundary_dimension=physics.boundary_dimensions.get(colours),
        card=thermometer.card,
    )
    failure = None if crossed else f"its mean output does not cross {level}; widen the scan"
    return DetectorResult(failure, crossing=crossed, cnn=reading)


def _evaluate(expression: str, parameters: Mapping[str, Value]) -> float:
    return float(parse(expression).evaluate(parameters))


def _read(chain: CheckedRun, colours: int, thermometer: cnn.Thermometer) -> Readings:
    parts = []
    for images in chain_images(chain, colours):
        output, hidden = thermometer.read(images)
        parts.append(Readings(output, hidden, cnn.energy_per_site(images), magnetisation(images)))
    return Readings.joined(parts)


def _crossing(curve: Curve, equilibrated: NDArray[np.bool_], level: Estimate) -> Location | None:
    """Unsettled runs at the crossing may be metastable, so only their neighbours bound it."""
    found = level_crossing(curve.select(equilibrated), level)
    if found is None:
        return None
    settled, unsettled = curve.couplings[equilibrated], curve.couplings[~equilibrated]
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
    stride = math.ceil(sum(map(image_count, point.equilibrated or point.chains)) / _BOUNDARY_IMAGES)
    chunks = (
        images
        for chain in point.equilibrated or point.chains
        for images in chain_images(chain, colours)
    )
    return np.concatenate([images[::stride].copy() for images in chunks])
