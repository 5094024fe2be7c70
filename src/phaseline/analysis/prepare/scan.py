"""A scan as the pipeline sees it: with the options' physics, and without spontaneous signs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phaseline.action import parse
from phaseline.analysis.options import Options
from phaseline.analysis.prepare import axes
from phaseline.analysis.prepare.observables import column
from phaseline.analysis.prepare.signs import is_spontaneous
from phaseline.scan import Run, Scan


def prepare(scan: Scan, options: Options) -> tuple[Scan, Options]:
    """The options that come back leave nothing more to prepare."""
    if not any(len(run.samples) > 1 for run in scan.runs):
        return scan, options
    scan = replace(scan, runs=[_with_axes(run, options) for run in scan.runs])
    scan = scan.with_physics(lambda run, physics: options.override(physics))
    first = scan.runs[0]
    options.check_physics(first.samples.columns, [*first.parameters, *first.tuned])
    scan = _without_incomplete_action(scan)
    return _fold_signs(scan, options)


def _with_axes(run: Run, options: Options) -> Run:
    """What only followed the coupling may be asked for in its place."""
    asked = {
        name: run.tuned[name] for name in run.tuned if name in (*options.couplings, options.size)
    }
    tuned = {name: value for name, value in run.tuned.items() if name not in asked}
    return replace(run, parameters={**run.parameters, **asked}, tuned=tuned)


def _without_incomplete_action(scan: Scan) -> Scan:
    missing = dict.fromkeys(
        name
        for run in scan.runs
        if (action := (run.physics or scan.physics).action)
        for name in parse(action).names
        if name not in {*run.samples, *run.parameters, *run.tuned}
    )
    if not missing:
        return scan
    warning = (
        f"There is no reweighting: the action needs {', '.join(missing)}, which the data lack."
    )
    scan = scan.with_physics(lambda run, physics: replace(physics, action=None, constraints={}))
    return replace(scan, warnings=[*scan.warnings, warning])


def _fold_signs(scan: Scan, options: Options) -> tuple[Scan, Options]:
    physics, numeric, features = scan.physics, scan.numeric_columns, options.wanted_features(scan)
    named = options.named_order_parameters(physics)
    stated = re.findall(
        r"abs\(([^\W\d]\w*)\)", re.sub(r"\s", "", " ".join([*named.values(), *features]))
    )
    shared = [name for name in numeric if all(name in run.samples for run in scan.runs)]
    signed = [
        name for name in shared if name in (*features, *stated) and _has_both_signs(scan.runs, name)
    ]
    folded = [
        name
        for name in shared
        if (name in stated and (name in signed or f"abs({name})" in features))
        or (name in signed and not physics.symmetry and _is_spontaneous(scan, name, options))
    ]
    if not folded:
        return scan, options

    def unsigned(names: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(f"abs({name})" if name in folded else name for name in names))

    orders = {}
    for name, text in (named or {each: each for each in folded if each in features}).items():
        even = f"abs({text})" if _is_odd(text, folded) else text
        orders[even if name == text else name] = even
    # The signed column stays, for expressions and for the action.
    runs = [
        replace(
            run, samples=run.samples.assign(**{f"abs({n})": abs(run.values_of(n)) for n in folded})
        )
        for run in scan.runs
    ]
    notes = [
        f"The sign of {name} is spontaneous, so abs({name}) takes its place."
        for name in folded
        if name in features
    ]
    scan = replace(scan, runs=runs, warnings=[*scan.warnings, *notes]).with_physics(
        lambda run, held: replace(
            held,
            features=unsigned(held.features or numeric),
            feature_sets={key: unsigned(names) for key, names in held.feature_sets.items()},
            histories=unsigned(held.histories),
        )
    )
    chosen = options.features and unsigned(options.features)
    return scan, options.model_copy(update={"features": chosen, "order_parameters": orders})


def _has_both_signs(runs: Sequence[Run], name: str) -> bool:
    columns = [column(run, name) for run in runs]
    return any((each < 0).any() for each in columns) and any((each > 0).any() for each in columns)


def _is_spontaneous(scan: Scan, name: str, options: Options) -> bool:
    if not set(options.couplings) <= set(axes.parameter_names(scan.runs)):
        return False
    return is_spontaneous(scan, axes.choose_couplings(scan, options.couplings), name)


def _is_odd(text: str, flipped: Sequence[str]) -> bool:
    expression, rng = parse(text), np.random.default_rng(0)
    values = {name: rng.uniform(1, 2, 4) for name in expression.names}
    mirrored = {name: -each if name in flipped else each for name, each in values.items()}
    here, there = expression.evaluate(values), expression.evaluate(mirrored)
    return bool(here.any() and np.allclose(here, -there, atol=0))
