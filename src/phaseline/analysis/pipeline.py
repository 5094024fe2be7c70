"""From a scan to its result: split it, and analyse each size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from phaseline.action import Expression, parse
from phaseline.analysis import axes, cautions
from phaseline.analysis.assessment import assess
from phaseline.analysis.bands import with_bands
from phaseline.analysis.confusion import learn_by_confusion
from phaseline.analysis.dataset import Dataset
from phaseline.analysis.diagram.anchors import check_anchors
from phaseline.analysis.diagram.mapping import map_phases
from phaseline.analysis.ends import move_ends
from phaseline.analysis.ensemble import Ensemble
from phaseline.analysis.features import study_features
from phaseline.analysis.histograms import compare_histograms
from phaseline.analysis.inference import with_inferred_action
from phaseline.analysis.metastability import expose_metastable
from phaseline.analysis.observables import Array, column, evaluate, unfit_features
from phaseline.analysis.options import Options
from phaseline.analysis.paper import apply_detector
from phaseline.analysis.points import Point, curves, gather
from phaseline.analysis.result import DetectorResult, Result, Signal, SizeResult, Studies
from phaseline.analysis.signals import fisher_from_neighbours
from phaseline.analysis.transfer import apply_cnn
from phaseline.analysis.verdict import Verdict
from phaseline.cores import available_cores
from phaseline.detectors import CNN, load_detector
from phaseline.detectors.protocol import Detector
from phaseline.errors import PhaselineError
from phaseline.scan import Physics, Run, Scan, Value, split_couplings
from phaseline.stats.health import Series
from phaseline.stats.location import Curve, median, peak

_MAX_THREADS = 8


def analyze_scan(scan: Scan, options: Options) -> Result:
    scan = _without_empty_runs(scan)
    first = scan.runs[0]
    options.check(scan.physics, first.samples.columns, [*first.parameters, *first.tuned])
    coupling = axes.choose_coupling(scan, options.coupling)
    check_anchors(options.anchors, split_couplings(coupling), scan.runs)
    splitting = axes.splitting_parameters(scan, coupling)
    if not splitting:
        return _analyze_part(scan, coupling, options)
    parts = {
        ", ".join(map(axes.label, splitting, values)): _analyze_part(
            replace(scan, runs=runs, warnings=()), coupling, options
        )
        for values, runs in axes.group_by(scan.runs, splitting).items()
    }
    inherited = [f"{label}: {text}" for label, part in parts.items() for text in part.warnings]
    return replace(
        _outline(scan, coupling, options), parts=parts, warnings=[*scan.warnings, *inherited]
    )


def _without_empty_runs(scan: Scan) -> Scan:
    runs = [run for run in scan.runs if len(run.samples) >= 2]
    if not runs:
        raise PhaselineError("there is nothing to analyse: no run has two samples or more")
    empty = [run.name for run in scan.runs if len(run.samples) < 2]
    notes = [f"Left out, with fewer than two samples: {'; '.join(empty)}."] if empty else []
    return replace(scan, runs=runs, warnings=[*scan.warnings, *notes])


def _outline(scan: Scan, coupling: str, options: Options) -> Result:
    named = options.named_order_parameters(scan.physics)
    return Result(scan, coupling, axes.fixed_parameters(scan.runs), named)


def _analyze_part(scan: Scan, coupling: str, options: Options) -> Result:
    physics, wanted = scan.physics, options.wanted_features(scan)
    if not wanted:
        raise PhaselineError(f"run {scan.runs[0].name} has no numeric observable")
    unfit = unfit_features(scan.runs, wanted)
    features = [name for name in wanted if name not in unfit]
    warnings = [*scan.warnings, *cautions.about_conditions(scan)]
    warnings += [f"{name} is not used as a feature: it is {why}." for name, why in unfit.items()]
    if len(split_couplings(coupling)) > 1:
        return _map_part(replace(scan, warnings=warnings), features, options)

    sizes = []
    size_names = [physics.size] if physics.size else []
    for values, runs in axes.group_by(scan.runs, size_names).items():
        size = values[0] if values else None
        sizes.append(_analyze_size(replace(scan, runs=runs), size, coupling, features, options))
        place = "".join(f"{text}: " for text in map(axes.label, size_names, values))
        warnings += [place + text for text in cautions.about_size(sizes[-1], coupling)]
    outline = _outline(scan, coupling, options)
    expressions = {name: parse(text) for name, text in outline.order_parameters.items()}
    evidence = assess(sizes, coupling, expressions, physics)
    warnings = [*cautions.about_jumps(evidence, coupling), *warnings]
    return replace(outline, sizes=sizes, warnings=warnings, evidence=evidence)


def _map_part(scan: Scan, features: Sequence[str], options: Options) -> Result:
    def scan_along(runs: Sequence[Run], coupling: str) -> Verdict | None:
        row = replace(scan, runs=runs)
        return _analyze_part(row, coupling, options.for_verdict(coupling)).evidence

    first, second = options.couplings
    outline = _outline(scan, f"{first},{second}", options)
    expressions = {name: parse(text) for name, text in outline.order_parameters.items()}
    diagram, warnings = map_phases(
        scan, (first, second), features, expressions, options.anchors, scan_along
    )
    return replace(outline, diagram=diagram, warnings=[*scan.warnings, *warnings])


def _analyze_size(
    scan: Scan, size: Value | None, coupling: str, features: Sequence[str], options: Options
) -> SizeResult:
    physics = scan.physics
    named = options.named_order_parameters(physics)
    expressions = {name: parse(text) for name, text in named.items()}
    # What a symmetry moves may wander slowly, or never, without harm: copies average it away.
    invariant = [name for name in features if name not in physics.symmetry]
    watched = [*physics.histories, *invariant] or features
    points = gather(scan.runs, coupling, partial(_watch, watched, expressions), physics)
    reweight = options.reweighting != "none"

    def joined(points: Sequence[Point]) -> Ensemble:
        ensemble = Ensemble.of(points, coupling, physics, reweight)
        return with_inferred_action(ensemble, coupling, invariant) if reweight else ensemble

    ensemble = joined(points)
    if ensemble.path and (exposed := expose_metastable(points, ensemble.path)):
        points, ensemble = exposed, joined(exposed)
    trusted = [point.coupling for point in points if point.is_trusted]
    classifiers = {name: load_detector(each) for name, each in options.learners().items()}
    data = Dataset.of(points, features, physics) if features and len(trusted) > 1 else None
    detectors, studies = _detect(data, features, physics, classifiers, expressions)
    if CNN in options.detectors:
        detectors[CNN] = apply_cnn(points, coupling, physics, options)
    voters = [found for found in detectors.values() if found.in_median]
    found = SizeResult(
        size=size,
        points=points,
        features=features,
        ends=(trusted[0], trusted[-1]) if classifiers and len(trusted) > 1 else None,
        detectors=detectors,
        median_crossing=median([found.crossing for found in voters if found.crossing]),
        median_peak=median([found.peak for found in voters if found.peak]),
        order_parameters={name: _signal(points, each) for name, each in expressions.items()},
        profile=_profile(points, physics.profile),
        ensemble=ensemble,
        neighbours=fisher_from_neighbours(data) if data and len(trusted) > 3 else None,
        studies=studies,
    )
    return with_bands(found, expressions, classifiers, single=options.reweighting == "single")


def _watch(columns: Sequence[str], expressions: Mapping[str, Expression], run: Run) -> Series:
    series = {name: column(run, name) for name in columns}
    series |= {name: evaluate(run, expression) for name, expression in expressions.items()}
    return series or {"nothing": np.zeros(len(run.samples))}


def _detect(
    data: Dataset | None,
    features: Sequence[str],
    physics: Physics,
    detectors: Mapping[str, Detector],
    order_parameters: Mapping[str, Expression],
) -> tuple[dict[str, DetectorResult], Studies]:
    if not detectors or not features:
        failed = DetectorResult("no observable can serve as a feature")
        return dict.fromkeys(detectors, failed), Studies()
    if data is None:
        failed = DetectorResult("fewer than two points have a settled run")
        return dict.fromkeys(detectors, failed), Studies()
    # One thread inside each library call: the sums then do not depend on the number of cores.
    threads = min(available_cores(), _MAX_THREADS)
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(threads, initializer=threadpool_limits, initargs=(1,)) as pool,
    ):
        found = {name: apply_detector(each, data, pool) for name, each in detectors.items()}
        return found, _study(data, features, physics, order_parameters, pool)


def _study(
    data: Dataset,
    features: Sequence[str],
    physics: Physics,
    order_parameters: Mapping[str, Expression],
    pool: Executor,
) -> Studies:
    observables = {
        name: partial(evaluate, expression=each) for name, each in order_parameters.items()
    } or {name: partial(column, name=name) for name in features}
    return Studies(
        ends=move_ends(data, pool),
        confusion=learn_by_confusion(data),
        features=study_features(data, features, physics, pool) if len(features) > 1 else None,
        histograms=compare_histograms(data, observables, pool),
    )


def _signal(points: Sequence[Point], expression: Expression) -> Signal:
    quantity = partial(evaluate, expression=expression)
    mean, susceptibility = curves(points, [point.measure(quantity) for point in points])
    trusted = np.array([point.is_trusted for point in points])
    return Signal(mean, susceptibility, peak(mean.select(trusted), susceptibility.select(trusted)))


def _profile(points: Sequence[Point], slices: Sequence[str]) -> list[Curve]:
    if not slices:
        return []
    measured = [point.measure(partial(_centred_profile, slices)) for point in points]
    return [
        curves(points, [[chain[:, index] for chain in point] for point in measured])[0]
        for index in range(len(slices))
    ]


def _centred_profile(slices: Sequence[str], run: Run) -> Array:
    volumes = np.column_stack([column(run, name) for name in slices])
    shifted = volumes.argmax(axis=1)[:, None] + np.arange(len(slices)) - len(slices) // 2
    return np.take_along_axis(volumes, shifted % len(slices), axis=1)
