"""Tables -> Scan: the chains, what labels them, and the columns that may be features."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from phaseline.errors import PhaselineError
from phaseline.readers.configurations import Field, measure_configurations
from phaseline.readers.grouping import PHASE, REPLICA, Chain, lift_constants, split_chains
from phaseline.readers.history import COUNTER, in_order, is_counter, without_missing
from phaseline.readers.known import built_in, given_parameters
from phaseline.readers.roles import THERMALISED, Roles, assign_roles, mirrors_coupling
from phaseline.readers.source import Findings, Source, listed
from phaseline.scan import LADDER, Physics, Run, Scan, as_replicas, split_couplings


def assemble(
    sources: Sequence[Source],
    findings: Findings,
    *,
    coupling: str | Sequence[str] | None,
    size: str | None,
    model: str | None,
    symmetry: str | None,
    declared: Collection[str] = (),
) -> Scan:
    if not (sources := [source for source in sources if len(source.table)]):
        raise PhaselineError("\n".join(["there are no samples to analyse", *findings.warnings]))
    field = measure_configurations(sources, symmetry)
    named = split_couplings(coupling) if isinstance(coupling, str) else coupling or ()
    couplings = [name.strip() for name in named if name.strip()]
    declared = [
        *declared,
        *filter(None, (*couplings, size)),
        *(given_parameters(model) if model else ()),
    ]
    for source in sources:
        _number_columns(source)
    chains = [chain for source in sources for chain in split_chains(source, declared)]
    lift_constants(chains)
    roles = assign_roles(chains, couplings, size, declared, findings)
    chains = _without_bookkeeping(chains, findings)
    without_missing(chains, findings)
    chains = _distinct([chain for chain in chains if chain.samples.size], findings)
    if not chains:
        raise PhaselineError(f"{sources[0].name}: no column of numbers varies within a run")
    _keep_features(chains, roles, findings, may_differ=model is not None)
    tunable = set(built_in(model).parameters.model_fields) - set(declared) if model else set()
    for name in tunable.intersection(roles.parameters):
        if len({chain.labels.get(name) for chain in chains}) == 1:
            roles.following.append(name)
    left_out = {name: why for name, why in findings.left_out.items() if name not in tunable}
    physics = Physics(
        couplings=tuple(roles.couplings),
        size=roles.size,
        dimension=field.dimension if field and roles.size == "L" else None,
        colours=str(field.colours) if field and field.colours else None,
        order_parameters={"m": "m"} if field and symmetry in ("sign", "colour") else {},
    )
    names = _names(chains, roles)
    runs = [_run(name, chain, roles, field) for name, chain in zip(names, chains, strict=True)]
    provenance = {"left_out": left_out, "notes": findings.notes}
    return Scan(as_replicas(runs), physics, provenance, findings.warnings)


def _number_columns(source: Source) -> None:
    """Numbers held as objects or text become numbers. A stray word among them is refused."""
    for name, column in source.table.items():
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufcmM":
            continue
        if REPLICA.fullmatch(name):
            continue
        head = column.iloc[:100].dropna().astype("string")
        if column.dtype != "boolean" and 2 * pd.to_numeric(head, errors="coerce").count() <= len(
            head
        ):
            source.table[name] = column.astype("string")
            continue
        numbers = pd.to_numeric(column, errors="coerce").astype(np.float64)
        if (stray := numbers.isna() & column.notna()).any():
            row = stray.idxmax()
            raise PhaselineError(f"{source.place([row])}: {name} is {column[row]!r}, no number")
        source.table[name] = numbers


def _without_bookkeeping(chains: list[Chain], findings: Findings) -> list[Chain]:
    reasons, counters = {}, []
    for name in dict.fromkeys(name for chain in chains for name in chain.samples):
        columns = [chain.samples[name] for chain in chains if name in chain.samples]
        if any(column.dtype.kind not in "biuf" for column in columns):
            reasons[name] = "not real numbers"
        elif PHASE.fullmatch(name) or REPLICA.fullmatch(name):
            reasons[name] = "a label"
        elif name.lower() == "phase" and max(column.nunique() for column in columns) < 8:
            reasons[name] = "a phase label"
        elif COUNTER.fullmatch(name) or 2 * sum(map(is_counter, columns)) > len(columns):
            reasons[name] = "a counter"
            counters.append(name)
    findings.left_out |= reasons
    counters.sort(key=lambda name: (not COUNTER.fullmatch(name), "index" in name.lower()))
    ordered = []
    for chain in chains:
        counter = next((name for name in counters if name in chain.samples), None)
        # Only a name can tell sweeps from a clock, which also starts over at a restart.
        steps = chain.samples[counter].iloc[:4096].diff() if counter else None
        is_even = steps is not None and np.isclose(steps, steps.median()).mean() > 0.8
        orders = counter and (COUNTER.fullmatch(counter) or is_even)
        ordered += in_order(chain, counter, findings) if counter and orders else [chain]
    for chain in ordered:
        chain.samples = chain.samples.drop(columns=list(reasons), errors="ignore")
    return ordered


def _distinct(chains: list[Chain], findings: Findings) -> list[Chain]:
    """A copy of a file is no replica: it would shrink the errors."""
    seen: dict[bytes, list[Chain]] = {}
    kept = []
    for chain in chains:
        head = chain.samples.iloc[:64].to_numpy(dtype=np.float64)
        alike = seen.setdefault(head.tobytes(), [])
        twins = [each for each in alike if np.array_equal(each.samples, chain.samples)]
        if twins and len(np.unique(head, axis=0)) > 16:
            findings.warnings.append(
                f"{chain.source.place([chain.samples.index[0]])}: this run is left out, as a copy "
                f"of that at {twins[0].source.place([twins[0].samples.index[0]])}."
            )
        else:
            alike.append(chain)
            kept.append(chain)
    return kept


def _keep_features(chains: list[Chain], roles: Roles, findings: Findings, may_differ: bool) -> None:
    reasons = {}
    for name in dict.fromkeys(name for chain in chains for name in chain.samples):
        lacking = [chain.source.name for chain in chains if name not in chain.samples]
        if lacking and not may_differ:
            reasons[name] = f"absent from {listed(list(dict.fromkeys(lacking)))}"
            findings.warnings.append(f"{name} is left out: it is {reasons[name]}.")
        for coupling in () if lacking else roles.couplings:
            if mirrors_coupling(chains, name, coupling):
                reasons[name] = f"the coupling {coupling} under another name"
    findings.left_out |= reasons
    for chain in chains:
        chain.samples = chain.samples.drop(columns=list(reasons), errors="ignore")
        if chain.samples.empty:
            causes = "; ".join(f"{name} is {why}" for name, why in reasons.items())
            raise PhaselineError(f"{chain.source.name}: no feature is left: {causes}")


def _names(chains: Sequence[Chain], roles: Roles) -> list[str]:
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


def _run(name: str, chain: Chain, roles: Roles, field: Field | None) -> Run:
    labels, array = chain.labels, chain.source.configurations
    given = [key for key in roles.parameters if key not in roles.following]
    rows = chain.samples.index
    has_images = field is not None and field.colours
    return Run(
        name,
        {key: labels[key] for key in given if key in labels},
        chain.samples.reset_index(drop=True),
        {key: float(labels[key]) for key in roles.following if key in labels},
        provenance={THERMALISED: False} if labels.get(THERMALISED) in (False, "False") else {},
        ladder=str(labels[LADDER]) if LADDER in labels else None,
        configurations=field.images(array, rows.to_numpy() - 1)
        if field and has_images and array is not None
        else None,
    )
