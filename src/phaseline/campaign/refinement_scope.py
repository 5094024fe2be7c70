"""What a self-refining study may add: its parts, its lines along the coupling, and their ranges."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from dataclasses import replace

from pydantic import ValidationError

from phaseline.analysis import Options
from phaseline.analysis.prepare import axes
from phaseline.campaign.outline import empty_scan
from phaseline.errors import PhaselineError
from phaseline.models import Model, get_model
from phaseline.models.protocol import StartsFromArrays
from phaseline.runs.decisions import Addition
from phaseline.runs.plan import Point, Request
from phaseline.runs.warm_starts import FROM_ABOVE, FROM_BELOW, Parameters, key, model_point
from phaseline.scan import START, Scan


class Scope:
    """A line is the points that differ only in the coupling and the start.

    Raises `PhaselineError` if no point can be put between those of the study.
    """

    def __init__(self, request: Request) -> None:
        self.request, options = request, Options.of(request.analysis)
        if len(options.couplings) > 1:
            raise PhaselineError("a phase diagram has two couplings, and only one can be refined")
        scan = empty_scan(request.points, options)
        (self.coupling,) = axes.choose_couplings(scan, options.couplings)
        self.options = options.for_verdict(self.coupling)
        self._splitting = axes.splitting_parameters(scan, [self.coupling])
        self._lines: dict[str, list[Point]] = {}
        for point in request.points:
            self._lines.setdefault(self._line(point.parameters), []).append(point)
        self._require_lines(scan)
        self._require_any_value(model := get_model(request.model))
        can_cross = request.along == self.coupling and self._can_start_warm(model)
        self.crossing_starts = [FROM_BELOW, FROM_ABOVE] if can_cross else []
        self.parts = list(dict.fromkeys(self.part(point.parameters) for point in request.points))

    @property
    def goal(self) -> str:
        """A digest of all that a decision depends on, but for the samples."""
        request = self.request
        asked = [
            sorted(key(point.parameters) for point in request.points),
            request.sampling.model_dump(exclude_defaults=True),
            self.options.model_dump(exclude_defaults=True),
            request.refine,
        ]
        return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()[:16]

    def part(self, parameters: Parameters) -> str:
        """Such as `q = 3`; empty where nothing splits the scan."""
        given = [name for name in self._splitting if name in parameters]
        return ", ".join(axes.label(name, parameters[name]) for name in given)

    def with_orders(self, orders: Iterable[Addition]) -> Request:
        """The study and what was ordered, unless it has since lost that line or range."""
        points = {key(point.parameters): point for point in self.request.points}
        for order in orders:
            line = self._lines.get(self._line(order.parameters), [])
            starts = [*self.crossing_starts, *(point.parameters.get(START) for point in line)]
            if order.parameters.get(START) not in starts:
                continue
            couplings = [float(point.parameters[self.coupling]) for point in line]
            if line and min(couplings) <= float(order.parameters[self.coupling]) <= max(couplings):
                held = points.get(name := key(order.parameters))
                samples = max(order.samples, self.samples(held) if held else 0)
                points[name] = Point(dict(order.parameters), line[0].layout, samples)
        return replace(self.request, points=list(points.values()))

    def samples(self, point: Point) -> int:
        return point.samples or self.request.sampling.samples

    def _line(self, parameters: Parameters) -> str:
        return key(parameters, without=(self.coupling, START))

    def _require_lines(self, scan: Scan) -> None:
        known = (self.coupling, scan.physics.size, START, *self._splitting)
        for runs in axes.group_by(scan.runs, self._splitting).values():
            known_here = (*known, *axes.fixed_parameters(runs))
            if others := [name for name in axes.parameter_names(runs) if name not in known_here]:
                raise PhaselineError(
                    f"{others[0]} changes with {self.coupling}, so its value at a new point is "
                    "unknown; give it one value, or leave it to be tuned"
                )

    def _require_any_value(self, model: Model) -> None:
        points = self.request.points
        low, high = sorted({float(point.parameters[self.coupling]) for point in points})[:2]
        between = low + (high - low) / 3.14159
        try:
            model_point(model, points[0].parameters | {self.coupling: between}, self.request.starts)
        except ValidationError as error:
            raise PhaselineError(
                f"the model takes no {self.coupling} between {low:g} and {high:g}: "
                f"{error.errors()[0]['msg']}"
            ) from None

    def _can_start_warm(self, model: Model) -> bool:
        """A warm start takes the place of the model's own `start`, so that must have a default."""
        try:
            model_point(model, self.request.points[0].parameters | {START: FROM_BELOW}, ())
        except ValidationError:
            return False
        return isinstance(model, StartsFromArrays)
