"""A result as the plain data of result.json."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from phaseline import __version__
from phaseline.report.summary_diagram import summarise_diagram
from phaseline.report.summary_verdict import plain_estimate, summarise_verdict
from phaseline.report.text.cnn_table import summarise_cnn
from phaseline.report.text.diagram_answer import headline
from phaseline.report.text.notes import in_words, problem_text, warnings
from phaseline.report.text.wording import reweighted_crossing, reweighted_peak
from phaseline.result import Result, SizeResult
from phaseline.result.chains import Point
from phaseline.result.learning import (
    Confusion,
    DetectorResult,
    FeatureStudy,
    TrainingRangeDependence,
)
from phaseline.stats.location import SIGMAS, Location

FORMAT = 1


def summarise(result: Result, folders: Mapping[str, str]) -> dict[str, Any]:
    """`folders` names the subfolder of each part."""
    return {
        "format": FORMAT,
        "coupling": result.coupling,
        **summarise_verdict(result),
        **(_diagram(result) if result.diagram else {}),
        "parameters": dict(result.parameters),
        "sizes": [_size(result, size) for size in result.sizes],
        "parts": [
            {"folder": folders[label], "parameters": dict(part.parameters)}
            | summarise_verdict(part)
            | (_diagram(part) if part.diagram else {})
            for label, part in result.parts.items()
        ],
        "warnings": warnings(result),
        "provenance": provenance(result),
    }


def provenance(result: Result) -> dict[str, Any]:
    """The scan's own, with the version of phaseline among its `versions`."""
    given = result.scan.provenance.get("versions", {})
    versions = given if isinstance(given, Mapping) else {"data": given}
    return {**result.scan.provenance, "versions": {**versions, "phaseline": __version__}}


def _diagram(result: Result) -> dict[str, Any]:
    assert result.diagram is not None
    return {"reason": headline(result), "diagram": summarise_diagram(result.diagram, result)}


def _size(result: Result, size: SizeResult) -> dict[str, Any]:
    studies = size.studies
    return {
        "size": size.size,
        "ends": size.ends,
        "features": list(size.features),
        "reweighting": _reweighting(result, size),
        "detectors": {name: _detector(found) for name, found in size.detectors.items()},
        "median": {
            "detectors": [name for name, found in size.detectors.items() if found.in_median],
            "crossing": _location(size.median_crossing),
            "peak": _location(size.median_peak),
            "systematic_error": studies.systematic_error,
        },
        "end_dependence": _ends(studies.ends) if studies.ends else None,
        "confusion": _confusion(studies.confusion) if studies.confusion else None,
        "feature_study": _features(studies.features) if studies.features else None,
        "order_parameters": {
            name: {
                "expression": result.order_parameters[name],
                "peak": _location(signal.peak),
                "reweighted_peak": plain_estimate(reweighted_peak(signal)),
            }
            for name, signal in size.order_parameters.items()
        },
        "runs": [run for point in size.points for run in _runs(point)],
    }


def _reweighting(result: Result, size: SizeResult) -> dict[str, Any]:
    check = size.reweighting
    curves = (
        [each for each in result.evidence.sizes if each.size == size.size]
        if result.evidence
        else []
    )
    counts = [
        n
        for each in curves
        if each.effective_samples is not None
        for n in each.effective_samples
        if n > 0
    ]
    return {
        "status": check.status,
        "reason": check.obstacle and in_words(check.obstacle, result),
        "factor": plain_estimate(check.factor),
        "gaps": list(check.gaps),
        "least_effective_samples": min(counts, default=None),
    }


def _detector(found: DetectorResult) -> dict[str, Any]:
    return {
        "status": "failed" if found.failure else "ok",
        "reason": found.failure,
        "accuracy": found.accuracy,
        "crossing": _location(found.crossing),
        "peak": _location(found.peak),
        "reweighted_crossing": plain_estimate(reweighted_crossing(found.response)),
        "reweighted_peak": plain_estimate(reweighted_peak(found.response)),
        "training_error": found.training_error,
        **(summarise_cnn(found.cnn, _location) if found.cnn else {}),
    }


def _ends(moved: TrainingRangeDependence) -> dict[str, Any]:
    return {
        "systematic_error": moved.systematic_error,
        "retrainings": [vars(each) for each in moved.retrainings],
    }


def _confusion(found: Confusion) -> dict[str, Any]:
    return {
        "boundaries": found.accuracy.couplings.tolist(),
        "accuracy": found.accuracy.values.tolist(),
        "error": found.accuracy.errors.tolist(),
        "baseline": found.baseline.tolist(),
        "peak": _location(found.peak),
    }


def _features(study: FeatureStudy) -> dict[str, Any]:
    return {
        "sets": {
            name: {"features": list(each.features), **_detector(each.found)}
            for name, each in study.sets.items()
        },
        "ranking": [
            {"feature": each.name, "equivalents": each.equivalents, "separation": each.separation}
            | (_detector(each.found) if each.found else {})
            for each in study.ranking
        ],
        "constraints": [{"equation": str(each), **vars(each)} for each in study.constraints],
    }


def _location(location: Location | None) -> dict[str, Any] | None:
    if location is None:
        return None
    return {
        "value": location.value,
        "error": location.estimate.error,
        "intervals": dict(zip(map(str, SIGMAS), location.intervals, strict=True)),
        "interval": location.jump,
    }


def _runs(point: Point) -> list[dict[str, Any]]:
    return [
        {
            "name": chain.run.name,
            "coupling": point.coupling,
            "samples": len(chain.run.samples),
            "cut": chain.convergence.burn_in,
            "tau": chain.convergence.tau,
            "problem": problem_text(chain.convergence.problem),
        }
        for chain in point.chains
    ]
