"""The typed models of result.json, which docs/formats.md describes.

`python -m phaseline.report.schema > docs/result.schema.json` publishes them as a JSON schema.
A number that is not finite is written as null, so its field must allow None.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, JsonValue

from phaseline import __version__
from phaseline.report.shown import reweighted_crossing, reweighted_peak, shown_size
from phaseline.report.text.diagram_answer import description, headline
from phaseline.report.text.notes import advice, in_words, problem_text, signal_name, warnings
from phaseline.result import Result, SizeResult, chains, diagram, learning, verdict
from phaseline.result.diagram import Place, SiteState
from phaseline.result.verdict import Behaviour, OrderKind, Outcome
from phaseline.scan import Value
from phaseline.stats import fits, location
from phaseline.stats.arrays import Interval
from phaseline.stats.estimate import Estimate


class Model(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Location(Model):
    """A crossing or a peak of the classifier protocol."""

    value: float
    error: float
    intervals: dict[str, Interval]
    """By the number of sigmas."""
    interval: Interval | None
    """The two points around a jump."""

    @classmethod
    def of(cls, found: location.Location | None) -> Self | None:
        if found is None:
            return None
        intervals = dict(zip(map(str, location.SIGMAS), found.intervals, strict=True))
        return cls(**vars(found.estimate), intervals=intervals, interval=found.jump)


class PseudoCritical(Model):
    """A signal's low side, centre and high side at one size. One outside the scan is null."""

    size: Value | None
    values: list[float | None]
    errors: list[float | None]


class Extrapolation(Model):
    value: float
    error: float
    shift_exponent: Estimate
    amplitudes: list[float | None]

    @classmethod
    def of(cls, fit: fits.Extrapolation) -> Self:
        amplitudes = fit.amplitudes.tolist()
        return cls(**vars(fit.coupling), shift_exponent=fit.exponent, amplitudes=amplitudes)


class ScalingSeries(Model):
    """One signal through the sizes."""

    signal: str
    behaviour: Behaviour
    width_exponent: Estimate | None
    marks: list[PseudoCritical]
    extrapolation: Extrapolation | None

    @classmethod
    def of(cls, series: verdict.ScalingSeries) -> Self:
        return cls(
            signal=signal_name(series.signal),
            behaviour=series.behaviour,
            width_exponent=series.effective_exponent,
            marks=[
                PseudoCritical(
                    size=_plain(size),
                    values=each.values.tolist(),
                    errors=np.where(each.known, each.errors, np.nan).tolist(),
                )
                for size, each in zip(series.sizes, series.pseudocritical, strict=True)
            ],
            extrapolation=Extrapolation.of(series.extrapolation) if series.extrapolation else None,
        )


class Finding(Model):
    """One place on the scan where something happens."""

    value: float
    error: float
    infinite_volume: bool
    order: OrderKind
    interval: Interval | None
    jump: Interval | None
    kind: Outcome
    order_reason: str
    shift_exponent: Estimate | None
    tracks: list[ScalingSeries]

    @classmethod
    def of(cls, finding: verdict.Finding, result: Result) -> Self:
        return cls(
            **vars(finding.position),
            infinite_volume=finding.kind == Outcome.TRANSITION,
            order=finding.order.kind,
            interval=finding.interval,
            jump=finding.jump,
            kind=finding.kind,
            order_reason=in_words(finding.order.reason, result),
            shift_exponent=finding.exponent,
            tracks=[ScalingSeries.of(series) for series in finding.signals],
        )


class Run(Model):
    name: str
    samples: int
    cut: int
    """The burn-in, in samples."""
    tau: float | None
    """The integrated autocorrelation time of the slowest observable, in samples."""
    effective_samples: float | None
    """(samples - cut) / (2 tau)."""
    r_hat: float | None
    """Rank-normalised split R-hat over the runs at its point, of the worst observable."""
    problem: str | None

    @classmethod
    def of(cls, point: chains.Point, chain: chains.CheckedRun, **own_fields: Any) -> Self:
        return cls(
            name=chain.run.name,
            samples=len(chain.run.samples),
            cut=chain.convergence.burn_in,
            tau=chain.convergence.tau,
            effective_samples=chain.convergence.effective_samples,
            r_hat=point.r_hat,
            problem=problem_text(chain.convergence.problem),
            **own_fields,
        )


class RunOfScan(Run):
    coupling: float


class Detector(Model):
    status: Literal["ok", "failed"]
    reason: str | None
    accuracy: float | None
    crossing: Location | None
    peak: Location | None
    reweighted_crossing: Estimate | None
    reweighted_peak: Estimate | None
    training_error: float | None

    @classmethod
    def of(cls, found: learning.DetectorResult, **own_fields: Any) -> Self:
        return cls(
            status="failed" if found.failure else "ok",
            reason=found.failure,
            accuracy=found.accuracy,
            crossing=Location.of(found.crossing),
            peak=Location.of(found.peak),
            reweighted_crossing=reweighted_crossing(found.response),
            reweighted_peak=reweighted_peak(found.response),
            training_error=found.training_error,
            **own_fields,
        )


class Exact(Model):
    """For comparison. It enters no estimate."""

    coupling: float | None
    boundary_dimension: float | None


class Cnn(Detector):
    energy_only_crossing: Location | None
    critical_output: Estimate
    energy: Estimate | None
    magnetisation: Estimate | None
    boundary_dimension: Estimate | None
    exact: Exact
    network: dict[str, JsonValue]


def _detector(found: learning.DetectorResult) -> Detector:
    if not (cnn := found.cnn):
        return Detector.of(found)
    return Cnn.of(
        found,
        energy_only_crossing=Location.of(cnn.by_energy),
        critical_output=cnn.critical_output,
        energy=cnn.energy,
        magnetisation=cnn.magnetisation,
        boundary_dimension=cnn.boundary_dimension,
        exact=Exact(coupling=cnn.exact_coupling, boundary_dimension=cnn.exact_boundary_dimension),
        network=_plain(cnn.card),
    )


class Median(Model):
    detectors: list[str]
    crossing: Location | None
    peak: Location | None
    reweighted_crossing: Estimate | None
    """This and the next take each detector's reweighted estimate, where it has one."""
    reweighted_peak: Estimate | None
    systematic_error: float | None

    @classmethod
    def of(cls, size: SizeResult) -> Self:
        shown = shown_size(size)
        crossing, peak = shown.median_crossing, shown.median_peak
        return cls(
            detectors=[name for name, found in size.detectors.items() if found.in_median],
            crossing=Location.of(size.median_crossing),
            peak=Location.of(size.median_peak),
            reweighted_crossing=(
                crossing.estimate if crossing and crossing != size.median_crossing else None
            ),
            reweighted_peak=peak.estimate if peak and peak != size.median_peak else None,
            systematic_error=size.studies.systematic_error,
        )


class Retraining(Model):
    ends: Interval
    accuracy: float
    crossing: float | None


class TrainingRangeDependence(Model):
    systematic_error: float | None
    retrainings: list[Retraining]


class Confusion(Model):
    boundaries: list[float]
    accuracy: list[float | None]
    error: list[float | None]
    baseline: list[float]
    peak: Location | None

    @classmethod
    def of(cls, found: learning.Confusion) -> Self:
        return cls(
            boundaries=found.accuracy.couplings.tolist(),
            accuracy=found.accuracy.values.tolist(),
            error=found.accuracy.errors.tolist(),
            baseline=found.baseline.tolist(),
            peak=Location.of(found.peak),
        )


class FeatureSet(Detector):
    features: list[str]


class RankedFeature(Model):
    feature: str
    equivalents: Sequence[str]
    separation: float | None


class TriedFeature(Detector, RankedFeature):
    pass


def _ranked(single: learning.SingleFeature) -> RankedFeature:
    ranked = RankedFeature(
        feature=single.name, equivalents=single.equivalents, separation=single.separation
    )
    return TriedFeature.of(single.found, **dict(ranked)) if single.found else ranked


class Constraint(Model):
    equation: str
    coefficients: dict[str, float]
    constant: float


class FeatureStudy(Model):
    sets: dict[str, FeatureSet]
    ranking: list[TriedFeature | RankedFeature]
    constraints: list[Constraint]

    @classmethod
    def of(cls, study: learning.FeatureStudy) -> Self:
        return cls(
            sets={
                name: FeatureSet.of(each.found, features=each.features)
                for name, each in study.sets.items()
            },
            ranking=[_ranked(each) for each in study.ranking],
            constraints=[Constraint(equation=str(one), **vars(one)) for one in study.constraints],
        )


class OrderParameter(Model):
    expression: str
    peak: Location | None
    reweighted_peak: Estimate | None


class Reweighting(Model):
    status: Literal["ok", "refused", "unavailable"]
    reason: str | None
    factor: Estimate | None
    """The measured action over the declared one."""
    gaps: Sequence[Interval]
    least_effective_samples: float | None

    @classmethod
    def of(cls, size: SizeResult, result: Result) -> Self:
        check = size.reweighting
        sizes = result.evidence.sizes if result.evidence else ()
        counts = next((each.effective_samples for each in sizes if each.size == size.size), None)
        return cls(
            status=check.status,
            reason=in_words(check.obstacle, result) if check.obstacle else None,
            factor=check.factor,
            gaps=check.gaps,
            least_effective_samples=(
                None if counts is None else min(counts[counts > 0], default=None)
            ),
        )


class Size(Model):
    size: Value | None
    ends: Interval | None
    """The couplings at which the detectors were trained."""
    features: Sequence[str]
    reweighting: Reweighting
    detectors: dict[str, Cnn | Detector]
    median: Median
    end_dependence: TrainingRangeDependence | None
    confusion: Confusion | None
    feature_study: FeatureStudy | None
    order_parameters: dict[str, OrderParameter]
    runs: list[RunOfScan]

    @classmethod
    def of(cls, size: SizeResult, result: Result) -> Self:
        ends, confusion, study = size.studies.ends, size.studies.confusion, size.studies.features
        return cls(
            size=_plain(size.size),
            ends=size.ends,
            features=size.features,
            reweighting=Reweighting.of(size, result),
            detectors={name: _detector(found) for name, found in size.detectors.items()},
            median=Median.of(size),
            end_dependence=TrainingRangeDependence.model_validate(ends) if ends else None,
            confusion=Confusion.of(confusion) if confusion else None,
            feature_study=FeatureStudy.of(study) if study else None,
            order_parameters={
                name: OrderParameter(
                    expression=result.order_parameters[name],
                    peak=Location.of(response.peak),
                    reweighted_peak=reweighted_peak(response),
                )
                for name, response in size.order_parameters.items()
            },
            runs=[
                RunOfScan.of(point, chain, coupling=chain.run.parameters[result.coupling])
                for point in size.points
                for chain in point.chains
            ],
        )


class Anchor(Model):
    name: str
    place: Place


class Trait(Model):
    feature: str
    value: float
    span: Interval
    apart_from: dict[str, float]


class Phase(Model):
    name: str
    anchors: Sequence[str]
    like_no_anchor: bool
    centre: Place
    description: str
    traits: list[Trait]

    @classmethod
    def of(cls, phase: diagram.Phase, whole: diagram.Diagram) -> Self:
        return cls(
            name=phase.name,
            anchors=phase.anchors,
            like_no_anchor=bool(whole.anchors) and not phase.anchors,
            centre=phase.centre,
            description=description(phase, whole),
            traits=[Trait.model_validate(trait) for trait in phase.traits],
        )


class Limit(Model):
    coupling: str
    value: float
    error: float


class Crossing(Model):
    place: Place
    bracket: tuple[Place, Place]
    jump: tuple[Place, Place] | None
    settled: bool
    hysteresis: bool
    verdict: Outcome | None
    infinite_volume: Limit | None

    @classmethod
    def of(cls, crossing: diagram.Crossing) -> Self:
        limit = crossing.limit
        return cls(
            place=crossing.place,
            bracket=crossing.bracket,
            jump=crossing.jump,
            settled=crossing.is_equilibrated,
            hysteresis=crossing.has_hysteresis,
            verdict=crossing.verdict,
            infinite_volume=Limit(coupling=limit[0], **vars(limit[1])) if limit else None,
        )


class Boundary(Model):
    phases: tuple[str, str]
    verdict: Outcome
    feature: str
    ends: Sequence[Place]
    crossings: list[Crossing]

    @classmethod
    def of(cls, boundary: diagram.Boundary) -> Self:
        return cls(
            phases=boundary.phases,
            verdict=boundary.kind,
            feature=boundary.feature,
            ends=boundary.ends,
            crossings=[Crossing.of(each) for each in boundary.crossings],
        )


class Site(Model):
    place: Place
    phases: Sequence[str]
    state: SiteState
    on_boundary: bool
    runs: list[Run]

    @classmethod
    def of(cls, site: diagram.Site) -> Self:
        return cls(
            place=site.place,
            phases=site.phases,
            state=site.state,
            on_boundary=site.is_on_boundary,
            runs=[Run.of(site.point, chain) for chain in site.point.chains],
        )


class Diagram(Model):
    """A place is a list of the two couplings' values."""

    couplings: tuple[str, str]
    size: Value | None
    sizes: list[Value]
    doubt: str | None
    anchors: list[Anchor]
    phases: list[Phase]
    boundaries: list[Boundary]
    points: list[Site]

    @classmethod
    def of(cls, found: diagram.Diagram, result: Result) -> Self:
        return cls(
            couplings=found.couplings,
            size=_plain(found.size),
            sizes=_plain(found.sizes),
            doubt=in_words(found.doubt, result) if found.doubt else None,
            anchors=[Anchor(name=name, place=place) for name, place in found.anchors],
            phases=[Phase.of(phase, found) for phase in found.phases],
            boundaries=[Boundary.of(each) for each in found.boundaries],
            points=[Site.of(each) for each in found.sites],
        )


class Answer(Model):
    """What a whole result and each of its parts have."""

    verdict: Outcome
    transitions: list[Finding]
    reason: str
    advice: list[str]
    other_findings: list[Finding]
    diagram: Diagram | None = None
    """Only for two couplings."""
    parameters: dict[str, JsonValue]

    @classmethod
    def of(cls, result: Result, **own_fields: Any) -> Self:
        evidence, reason = result.evidence, "each part has a verdict of its own"
        if result.diagram:
            reason, own_fields["diagram"] = headline(result), Diagram.of(result.diagram, result)
        return cls(
            verdict=result.verdict,
            transitions=[Finding.of(each, result) for each in result.transitions],
            reason=in_words(evidence.reason, result) if evidence else reason,
            advice=advice(result),
            other_findings=[
                Finding.of(each, result)
                for each in (evidence.findings if evidence else ())
                if not any(each is transition for transition in result.transitions)
            ],
            parameters=_plain(result.parameters),
            **own_fields,
        )


class Part(Answer):
    folder: str


class Opening(Model):
    """The first keys, by which `outputs` knows a result.json that has no manifest."""

    format: Literal[1]
    coupling: str


class Summary(Answer, Opening):
    """phaseline's result.json."""

    sizes: list[Size]
    parts: list[Part]
    warnings: list[str]
    provenance: dict[str, JsonValue]


def summarise(result: Result, folders: Mapping[str, str]) -> dict[str, Any]:
    """The content of result.json. `folders` names the subfolder of each part."""
    summary = Summary.of(
        result,
        format=1,
        coupling=result.coupling,
        sizes=[Size.of(size, result) for size in result.sizes],
        parts=[Part.of(part, folder=folders[label]) for label, part in result.parts.items()],
        warnings=warnings(result),
        provenance=_plain(provenance(result)),
    )
    return _plain(summary.model_dump(exclude_unset=True))


def provenance(result: Result) -> dict[str, Any]:
    """The scan's own, with the version of phaseline among its `versions`."""
    given = result.scan.provenance.get("versions", {})
    versions = given if isinstance(given, Mapping) else {"data": given}
    return {**result.scan.provenance, "versions": {**versions, "phaseline": __version__}}


def json_schema() -> dict[str, Any]:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **Summary.model_json_schema(mode="serialization")}


def _plain(value: Any) -> Any:
    """Strict JSON from whatever a user's parameters and provenance hold."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
