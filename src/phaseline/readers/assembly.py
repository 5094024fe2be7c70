"""Tables -> Scan: the steps of reading, in their order."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from phaseline.errors import PhaselineError
from phaseline.models import built_in
from phaseline.readers import exports, hints
from phaseline.readers.bookkeeping import leave_out_accumulated, take_counter
from phaseline.readers.chain import (
    Rows,
    as_chain,
    column_names,
    grouped_by_labels,
    leave_out,
)
from phaseline.readers.configurations import Field, measure_configurations
from phaseline.readers.grouping import split_runs
from phaseline.readers.history import gaps, in_order, without_missing, without_unwritten
from phaseline.readers.joining import join_files
from phaseline.readers.means import without_means
from phaseline.readers.repeats import without_repeats
from phaseline.readers.roles import THERMALISED, Roles, assign_roles, mirrors_coupling
from phaseline.readers.source import Declarations, Findings, Source, condensed, listed
from phaseline.readers.wide import as_long
from phaseline.scan import LADDER, Physics, Run, Scan, as_replicas


def assemble(sources: Sequence[Source], request: Declarations, findings: Findings) -> Scan:
    if scan := exports.read_exports(sources, request, findings):
        return scan
    sources = [each for source in sources for each in as_long(source, request) if len(each.table)]
    for source in filter(exports.is_export, sources):
        source.table = source.table.drop(columns=exports.FACTS)
    field = measure_configurations(sources, request.symmetry)
    chains, roles = _runs_and_roles(sources, request, findings)
    _keep_features(chains, roles, request, findings)
    tunable = set(built_in(request.model).parameters.model_fields) if request.model else set()
    tunable -= set(request.parameters)
    for name in tunable.intersection(roles.parameters):
        if len({chain.labels.get(name) for chain in chains}) == 1:
            roles.following.append(name)
    left_out = {name: why for name, why in findings.left_out.items() if name not in tunable}
    # The modulus does not depend on the phase that a run has chosen.
    parts = _complex_parts(column_names(chains))
    moduli = {name: f"abs({stem})" for stem, pair in parts.items() for name in pair}
    features = dict.fromkeys(moduli.get(name, name) for name in column_names(chains))
    orders = ["m"] if field and request.symmetry in ("sign", "colour") else moduli.values()
    physics = Physics(
        couplings=tuple(roles.couplings),
        size=roles.size,
        dimension=field.dimension if field and roles.size == "L" else None,
        colours=str(field.colours) if field and field.colours else None,
        order_parameters={name: name for name in orders},
        features=list(features) if moduli else (),
    )
    names = _names(chains, roles)
    runs = [_run(name, chain, roles, field) for name, chain in zip(names, chains, strict=True)]
    provenance = {"left_out": left_out, "notes": condensed(findings.notes)}
    return Scan(as_replicas(runs), physics, provenance, condensed(findings.warnings))


def _runs_and_roles(
    sources: Sequence[Source], request: Declarations, findings: Findings
) -> tuple[list[Rows], Roles]:
    def require_some(chains: list[Rows]) -> list[Rows]:
        if not chains:
            raise PhaselineError("\n".join(["there are no samples to analyse", *findings.warnings]))
        return chains

    # Means and unwritten rows are sought in whole tables, where they would hide the labels, and
    # again in each run.
    chains = [as_chain(source, findings) for source in sources]
    _require_named_columns(chains, request)
    for source in sources:  # What the user has named is more than a remark.
        source.remarks = {k: v for k, v in source.remarks.items() if k not in request.replica}
    chains = without_unwritten(without_means(chains, request, findings), findings)
    chains = without_means(split_runs(require_some(chains), request, findings), request, findings)
    take_counter(chains, request, findings)
    chains = require_some(without_unwritten(chains, findings))
    chains = [each for chain in chains for each in in_order(chain, findings)]
    roles = assign_roles(chains, request, findings)
    position = {chain.source.name: number for number, chain in enumerate(chains)}

    point = [name for name in roles.parameters if name not in roles.replica]
    chains = join_files(grouped_by_labels(chains, point), roles.replica, findings)
    findings.warnings += [
        f"{chain.place(rows)}: a gap in {chain.counter}; the samples on either side are taken as "
        "consecutive."
        for chain in chains
        if len(rows := gaps(chain))
    ]
    leave_out_accumulated(chains, request, findings)
    chains = require_some(without_missing(chains, findings))
    chains = without_repeats(grouped_by_labels(chains, point), findings)
    return sorted(chains, key=lambda chain: (position[chain.source.name], chain.rows[0])), roles


def _require_named_columns(chains: Sequence[Rows], request: Declarations) -> None:
    known = [*column_names(chains), *{name for chain in chains for name in chain.labels}]
    for name in (*request.replica, *request.observables):
        if chains and name not in known and f"real({name})" not in known:
            raise PhaselineError(f"{chains[0].source.name} has no {name}, but {listed(known)}")


def _keep_features(
    chains: list[Rows], roles: Roles, request: Declarations, findings: Findings
) -> None:
    reasons = {}
    for name in column_names(chains):
        lacking = [chain.source.name for chain in chains if name not in chain.columns]
        if lacking and not request.model:
            reasons[name] = f"absent from {listed(list(dict.fromkeys(lacking)))}"
            findings.warnings.append(f"{name} is left out: it is {reasons[name]}.")
        for coupling in () if lacking or name in request.observables else roles.couplings:
            if mirrors_coupling(chains, name, coupling):
                reasons[name] = f"the coupling {coupling} under another name"
    leave_out(reasons, chains, findings)
    if empty := [chain for chain in chains if not chain.columns]:
        causes = "".join(f"; {name} is left out: {why}" for name, why in findings.left_out.items())
        raise PhaselineError(f"{empty[0].source.name}: no observable varies within a run{causes}")


def _complex_parts(names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """By its name, the two columns of each complex observable, such as ReP and ImP."""
    found = {}
    for name in names:
        for real, imaginary in hints.COMPLEX_PARTS:
            stem = re.fullmatch(re.escape(real).replace("z", r"([^\W\d_].*)"), name)
            if stem and stem[1] not in names and imaginary.replace("z", stem[1]) in names:
                found[stem[1]] = name, imaginary.replace("z", stem[1])
    return found


def _names(chains: Sequence[Rows], roles: Roles) -> list[str]:
    shared = Counter(chain.source.name for chain in chains)
    taken: Counter[str] = Counter()
    names = []
    for chain in chains:
        name = chain.source.name
        if isinstance(chain.labels.get("run"), str):
            name = str(chain.labels["run"])
        elif shared[name] > 1:
            name = "_".join(f"{k}={chain.labels[k]}" for k in (roles.size, *roles.couplings) if k)
        taken[name] += 1
        names.append(name if taken[name] == 1 else f"{name} ({taken[name]})")
    return names


def _run(name: str, chain: Rows, roles: Roles, field: Field | None) -> Run:
    labels, columns, array = chain.labels, dict(chain.columns), chain.source.configurations
    for stem, (real, imaginary) in _complex_parts(list(columns)).items():
        columns[stem] = columns[real] + 1j * columns[imaginary]
        columns[f"abs({stem})"] = np.abs(columns[stem])
    given = [key for key in roles.parameters if key not in roles.following]
    return Run(
        name,
        {key: labels[key] for key in given if key in labels},
        pd.DataFrame(columns, copy=False),
        {key: float(labels[key]) for key in roles.following if key in labels},
        is_thermalised=False if labels.get(THERMALISED) in (False, "False") else None,
        ladder=str(labels[LADDER]) if LADDER in labels else None,
        configurations=field.images(array, chain.rows - 1)
        if field and field.colours and array is not None
        else None,
    )
