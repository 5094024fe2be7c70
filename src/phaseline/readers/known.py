"""A user's samples of a built-in model get what the model knows, as far as their columns allow."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from phaseline.action import parse
from phaseline.errors import PhaselineError
from phaseline.models import Model, built_in
from phaseline.readers import cdt
from phaseline.readers.source import listed
from phaseline.scan import Physics, Run, Scan

_ADOPTERS = {"cdt": cdt.adopt}


def given_parameters(name: str) -> list[str]:
    """Those of a model that no sampler tunes."""
    fields = built_in(name).parameters.model_fields
    return [key for key, field in fields.items() if field.default is not None]


def with_model(scan: Scan, name: str | None) -> Scan:
    if name is None or not any(len(run.samples) > 1 for run in scan.runs):
        return scan
    model = built_in(name)
    runs = list(map(_ADOPTERS[name], scan.runs)) if name in _ADOPTERS else scan.runs
    scan = replace(scan, runs=runs, provenance={**scan.provenance, "model": name})
    return scan.with_physics(partial(_physics, name, model))


def _physics(name: str, model: Model, run: Run, held: Physics) -> Physics:
    assumed = {"dimension": int(held.dimension)} if held.dimension else {}
    point = model.parameters.model_construct(None, **{**assumed, **run.parameters})
    physics, columns = model.physics(point), set(run.samples)
    known = {*columns, *run.parameters, *run.tuned}
    features = [each for each in physics.features if each in columns]
    if not features:
        raise PhaselineError(
            f"run {run.name} has none of the observables of {name}: {listed(physics.features)}; "
            "name its columns with --columns"
        )

    def is_known(text: str | None) -> bool:
        return text is not None and set(parse(text).names) <= known

    symmetry = {key: text for key, text in physics.symmetry.items() if key in columns}
    is_symmetric = bool(symmetry) and all(map(is_known, symmetry.values()))
    return replace(
        physics,
        couplings=[each for each in physics.couplings if each in run.parameters] or held.couplings,
        size=physics.size if physics.size in run.parameters else held.size,
        features=features,
        feature_sets={k: each for k, each in physics.feature_sets.items() if set(each) <= columns},
        order_parameters={
            k: text for k, text in physics.order_parameters.items() if is_known(text)
        },
        symmetry=symmetry if is_symmetric else {},
        symmetry_order=physics.symmetry_order if is_symmetric else 1,
        histories=[each for each in physics.histories if each in columns],
        profile=physics.profile if set(physics.profile) <= columns else (),
        colours=physics.colours if is_known(physics.colours) else held.colours,
        exact_coupling=physics.exact_coupling if is_known(physics.exact_coupling) else None,
    )
