"""The one estimate of each peak and crossing that the page, the figures and the terminal show."""

from __future__ import annotations

from dataclasses import replace

from phaseline.result import Result, SizeResult
from phaseline.result.learning import DetectorResult, Response
from phaseline.stats.estimate import Estimate
from phaseline.stats.location import SIGMAS, Location, median


def reweighted_crossing(signal: Response | None) -> Estimate | None:
    return next((band.crossing for band in signal.bands if band.crossing), None) if signal else None


def reweighted_peak(signal: Response | None) -> Estimate | None:
    """The highest, where gaps in the reweighting leave several."""
    peaked = [band for band in signal.bands if band.peak] if signal else []
    return max(peaked, key=lambda band: band.susceptibility.values.max()).peak if peaked else None


def shown_result(result: Result) -> Result:
    parts = {label: shown_result(part) for label, part in result.parts.items()}
    return replace(result, sizes=[shown_size(size) for size in result.sizes], parts=parts)


def shown_size(size: SizeResult) -> SizeResult:
    """Reweighted estimates replace those from the points, and the medians follow."""
    detectors = {name: _detector(found) for name, found in size.detectors.items()}
    voters = [found for found in detectors.values() if found.in_median]
    return replace(
        size,
        detectors=detectors,
        median_crossing=median([found.crossing for found in voters if found.crossing]),
        median_peak=median([found.peak for found in voters if found.peak]),
        order_parameters={name: _response(each) for name, each in size.order_parameters.items()},
    )


def _detector(found: DetectorResult) -> DetectorResult:
    crossing = _location(reweighted_crossing(found.response)) or found.crossing
    return replace(found, crossing=crossing, response=found.response and _response(found.response))


def _response(signal: Response) -> Response:
    return replace(signal, peak=_location(reweighted_peak(signal)) or signal.peak)


def _location(estimate: Estimate | None) -> Location | None:
    if estimate is None:
        return None
    value, error = estimate.value, estimate.error
    return Location(value, tuple((value - n * error, value + n * error) for n in SIGMAS))
