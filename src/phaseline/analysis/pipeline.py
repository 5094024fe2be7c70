"""From a prepared scan to its result: the steps of the analysis, in their order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from phaseline.action import Expression, parse
from phaseline.analysis.chains.cautions import about_conditions, about_size
from phaseline.analysis.chains.defects import without_excursions
from phaseline.analysis.chains.metastability import expose_metastable
from phaseline.analysis.chains.points import gather, with_error_scale
from phaseline.analysis.chains.pooling import pooled
from phaseline.analysis.diagram.mapping import map_phases
from phaseline.analysis.learning.bands import with_bands
from phaseline.analysis.learning.cnn import apply_cnn
from phaseline.analysis.learning.studies import detect
from phaseline.analysis.measure.consistency import (
    Residuals,
    erratic_observables,
    error_scale,
    explicit_observables,
)
from phaseline.analysis.measure.dataset import Dataset
from phaseline.analysis.measure.fisher import fisher_from_neighbours
from phaseline.analysis.measure.inferred_action import with_inferred_action
from phaseline.analysis.measure.responses import response_of, volume_profile
from phaseline.analysis.measure.reweighter import MOST_REWEIGHTED, Reweighter
from phaseline.analysis.measure.signals import choose_observables, measure_curves, observables_of
from phaseline.analysis.options import Options
from phaseline.analysis.prepare import axes
from phaseline.analysis.prepare.anchors import check_anchors
from phaseline.analysis.prepare.observables import Observable, unfit_features
from phaseline.analysis.scaling.verdict import judge
from phaseline.detectors import CNN, load_detector
from phaseline.errors import PhaselineError
from phaseline.result import Result, SizeResult
from phaseline.result.chains import Point
from phaseline.result.notes import Caution, note
from phaseline.result.verdict import Verdict
from phaseline.scan import Physics, Run, Scan, Value, label
from phaseline.stats.convergence import Series
from phaseline.stats.location import median


def analyze_scan(scan: Scan, options: Options) -> Result:
    empty = [run.name for run in scan.runs if len(run.samples) < 2]
    scan = replace(scan, runs=[run for run in scan.runs if len(run.samples) >= 2])
    if not scan.runs:
        raise PhaselineError("there is nothing to analyse: no run has two samples or more")
    first = scan.runs[0]
    options.check(scan.physics, first.samples.columns, [*first.parameters, *first.tuned])
    couplings = axes.choose_couplings(scan, options.couplings)
    check_anchors(options.anchors, couplings, scan.runs)
    parts = {
        name: _analyze_part(replace(scan, runs=runs, warnings=()), couplings, options)
        for name, runs in axes.parts_of(scan, couplings).items()
    }
    cautions = [note(Caution.EMPTY_RUNS, names="; ".join(empty))] * bool(empty)
    cautions += [each.at(name) for name, part in parts.items() for each in part.cautions]
    whole = parts.get("") or replace(_outline(scan, couplings, options), parts=parts)
    return replace(whole, scan=scan, cautions=cautions)


def _outline(scan: Scan, couplings: tuple[str, ...], options: Options) -> Result:
    named = options.named_order_parameters(scan.physics)
    return Result(scan, couplings, axes.fixed_parameters(scan.runs), named)


def _analyze_part(scan: Scan, couplings: tuple[str, ...], options: Options) -> Result:
    if not (wanted := options.wanted_features(scan)):
        raise PhaselineError(f"run {scan.runs[0].name} has no numeric observable")
    unfit = unfit_features(scan.runs, wanted)
    features = [name for name in wanted if name not in unfit]
    cautions = list(about_conditions(scan))
    cautions += [note(Caution.UNFIT_FEATURE, name=name, why=why) for name, why in unfit.items()]
    outline = _outline(scan, couplings, options)
    found = (_map if outline.is_diagram else _scan)(outline, features, options)
    return replace(found, cautions=[*cautions, *found.cautions])


def _map(outline: Result, features: Sequence[str], options: Options) -> Result:
    def scan_along(runs: Sequence[Run], coupling: str) -> Verdict | None:
        row = replace(outline.scan, runs=runs)
        return _analyze_part(row, (coupling,), options.for_verdict(coupling)).evidence

    first, second = outline.couplings
    diagram, cautions = map_phases(
        outline.scan, (first, second), features, _expressions(outline), options.anchors, scan_along
    )
    return replace(outline, diagram=diagram, cautions=cautions)


def _scan(outline: Result, features: Sequence[str], options: Options) -> Result:
    physics, expressions = outline.scan.physics, _expressions(outline)
    # What a symmetry moves may wander slowly, or never, without harm: copies average it away.
    invariant = [name for name in features if name not in physics.symmetry]
    watched = observables_of([*physics.histories, *invariant] or features, expressions)
    watch = partial(_series, watched)
    gathered = {
        size: gather(runs, outline.coupling, watch, physics)
        for size, runs in axes.sizes_of(outline.scan.runs, physics.size).items()
    }
    sizes = {
        size: _joined(outline, pooled(points, watch), invariant, options)
        for size, points in zip(
            gathered, without_excursions([*gathered.values()], watch), strict=True
        )
    }
    residuals = [Residuals.of(reweighter, watched) for _, reweighter in sizes.values()]
    explicit = explicit_observables(residuals, watched)
    erratic = erratic_observables(residuals, [name for name in watched if name not in explicit])
    erratic = [name for name in erratic if name not in expressions]
    cautions = [note(Caution.EXPLICIT, name=name) for name in explicit]
    cautions += [note(Caution.ERRATIC, name=name) for name in erratic]
    features = [name for name in features if name not in (*explicit, *erratic)]
    for own, (size, (points, reweighter)) in zip(residuals, sizes.items(), strict=True):
        scale = error_scale(own, residuals, watched.keys() - {*explicit, *erratic})
        sizes[size] = with_error_scale(points, scale), reweighter.with_error_scale(scale)

    largest = [each.points for _, each in sizes.values() if len(each.points) > 2][-1:]
    runs = [point.counted[0].run for points in largest for point in points]
    observables = choose_observables(expressions, [n for n in invariant if n in features], runs)
    results, curves = [], []
    for size, (points, reweighter) in sizes.items():
        data = (
            Dataset.of(points, features, physics)
            if features and len(reweighter.points) > 1
            else None
        )
        found = _size_result(outline, size, points, data, features, reweighter, options)
        reweighted = {name: each for name, each in expressions.items() if name not in explicit}
        results.append(with_bands(found, reweighter, reweighted, options))
        neighbours = fisher_from_neighbours(data) if data and len(reweighter.points) > 3 else None
        curves.append(
            measure_curves(
                _number(size, physics),
                points,
                reweighter,
                observables,
                expressions,
                explicit,
                neighbours,
            )
        )
        where = "" if size is None else label(str(physics.size), size)
        cautions += [each.at(where) for each in about_size(found)]
    verdict = judge(curves, physics.dimension)
    plain = replace(verdict, sizes=[replace(each, distributions=None) for each in verdict.sizes])
    return replace(outline, sizes=results, cautions=cautions, evidence=plain)


def _series(observables: Mapping[str, Observable], run: Run) -> Series:
    found = {name: observable(run) for name, observable in observables.items()}
    return found or {"": np.zeros(len(run.samples))}


def _joined(
    outline: Result, points: Sequence[Point], features: Sequence[str], options: Options
) -> tuple[Sequence[Point], Reweighter]:
    """The points at one size, and those of them that are in equilibrium, joined."""
    reweight = options.reweighting != "none"

    def join(points: Sequence[Point]) -> tuple[Sequence[Point], Reweighter]:
        found = Reweighter.of(points, outline.coupling, outline.scan.physics, reweight)
        may_infer = reweight and len(points) <= MOST_REWEIGHTED
        return points, with_inferred_action(
            found, outline.coupling, features
        ) if may_infer else found

    points, reweighter = join(points)
    exposed = expose_metastable(points, reweighter.path) if reweighter.path else None
    return join(exposed) if exposed else (points, reweighter)


def _size_result(
    outline: Result,
    size: Value | None,
    points: Sequence[Point],
    data: Dataset | None,
    features: Sequence[str],
    reweighter: Reweighter,
    options: Options,
) -> SizeResult:
    physics, expressions = outline.scan.physics, _expressions(outline)
    couplings = [point.coupling for point in reweighter.points]
    classifiers = {name: load_detector(each) for name, each in options.learners().items()}
    detectors, studies = detect(data, features, physics, classifiers, expressions)
    if CNN in options.detectors:
        detectors[CNN] = apply_cnn(points, outline.coupling, physics, options)
    voters = [found for found in detectors.values() if found.in_median]
    return SizeResult(
        size=size,
        points=points,
        features=features,
        ends=(couplings[0], couplings[-1]) if classifiers and len(couplings) > 1 else None,
        detectors=detectors,
        median_crossing=median([found.crossing for found in voters if found.crossing]),
        median_peak=median([found.peak for found in voters if found.peak]),
        order_parameters={name: response_of(points, each) for name, each in expressions.items()},
        profile=volume_profile(points, physics.profile),
        reweighting=reweighter.reweighting,
        studies=studies,
    )


def _expressions(outline: Result) -> dict[str, Expression]:
    return {name: parse(text) for name, text in outline.order_parameters.items()}


def _number(size: Value | None, physics: Physics) -> float | None:
    if isinstance(size, str) or (size is not None and not size > 0):
        raise PhaselineError(f"the size {physics.size} is {size!r}, and not a positive number")
    return None if size is None else float(size)
