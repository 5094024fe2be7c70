"""What each label of a run is: the coupling, the size, a parameter, or what only follows them."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from phaseline.errors import PhaselineError
from phaseline.readers import hints
from phaseline.readers.chain import Rows, differ, grouped_by_labels, without_float32_noise
from phaseline.readers.grouping import refuse_two_readings
from phaseline.readers.source import Declarations, Findings
from phaseline.scan import LADDER, START, Value

THERMALISED = "thermalised"

Labels = Sequence[Mapping[str, Value]]


@dataclass(frozen=True)
class Roles:
    couplings: Sequence[str]
    size: str | None
    parameters: list[str]
    following: list[str]
    """Numbers that an action may use, and that split nothing."""
    replica: list[str]


def assign_roles(chains: Sequence[Rows], request: Declarations, findings: Findings) -> Roles:
    names = list(dict.fromkeys(name for chain in chains for name in chain.labels))
    for name in names:
        _tidy(chains, name)
    labels, declared = [chain.labels for chain in chains], request.parameters
    replica = [
        name
        for name in names
        if name in request.replica or (hints.REPLICA.fullmatch(name) and name not in declared)
    ]
    findings.left_out |= dict.fromkeys(replica, "it tells runs apart")
    free = [name for name in names if name not in (*replica, THERMALISED, LADDER)]
    sizes = [name for name in hints.SIZES if name in _numbers(labels, free)]
    size = request.size or next((name for name in sizes if name not in request.couplings), None)
    remarks = {name for chain in chains for name in chain.source.remarks}
    couplings = request.couplings or [
        _guess_coupling(labels, [name for name in free if name != size], declared, remarks)
    ]
    for name in filter(None, (*couplings, size)):
        for chain in chains:
            value = chain.labels.get(name)
            if not isinstance(value, int | float) or not math.isfinite(value):
                raise PhaselineError(
                    f"{chain.place()}: no number is given for {name}; it must be a column, a "
                    f"scalar, part of --pattern, or stand in a comment or header as {name}=1.5. "
                    f"Found there: {', '.join([*chain.labels, *chain.columns])}"
                )
    point = [name for name in free if name in (*couplings, size, *declared, *hints.PARAMETERS)]
    parameters, following = [*point], []
    for name in (name for name in free if name not in point):
        if hints.PHASE.fullmatch(name):
            findings.left_out[name] = "a phase label"
        elif _count(labels, name) == 1 or _is_scanned(chains, name, couplings, parameters):
            parameters.append(name)
        else:
            followed = " and ".join(couplings)
            findings.left_out[name] = f"constant within each run, and it follows {followed}"
            following += _numbers(labels, [name])
    return Roles(couplings, size, parameters + [START] * (START in replica), following, replica)


def _tidy(chains: Sequence[Rows], name: str) -> None:
    """One value for a number that some files hold in single precision; integers as such."""
    holders = [chain.labels for chain in chains if isinstance(chain.labels.get(name), float)]
    values = {each[name]: without_float32_noise(each[name]) for each in holders}
    finite = [value for value in values.values() if abs(value) < 1e30]
    images = {without_float32_noise(float(np.float32(value))): value for value in finite}
    for value in finite:
        if (image := without_float32_noise(float(np.float32(value)))) != value:
            images[image] = value
    are_whole = all(value.is_integer() for value in values.values())
    for each in holders:
        value = values[each[name]]
        each[name] = int(value) if are_whole else images.get(value, value)


def _count(labels: Labels, *names: str) -> int:
    return len({tuple(each.get(name) for name in names) for each in labels})


def _numbers(labels: Labels, names: Sequence[str]) -> list[str]:
    return [name for name in names if not any(isinstance(each.get(name), str) for each in labels)]


def _guess_coupling(
    labels: Labels, names: Sequence[str], declared: Collection[str], remarks: set[str]
) -> str:
    varying = [name for name in _numbers(labels, names) if _count(labels, name) > 1]
    # In a comment, delta is as likely the width of a Metropolis step.
    known = {*({*hints.COUPLINGS} - (remarks & {"delta"})), *declared} - {*hints.PARAMETERS}
    likely = [name for name in varying if name in known]
    most = max((_count(labels, name) for name in likely), default=0)
    choices = [name for name in likely if _count(labels, name) == most] or varying
    # Such as T and beta, which name the same points.
    if len(choices) == 1 or (likely and _count(labels, *choices) == most):
        return max(choices, key=lambda name: name in declared)
    if choices:
        raise PhaselineError(
            f"{' and '.join(choices)} all vary; name one with --coupling, or two for a diagram"
        )
    raise PhaselineError(
        "the analysis needs many samples at each of two or more values of a coupling, and none "
        "was found; name its column with --coupling, or take it from the paths with --pattern, "
        'such as "T{T}.dat"'
    )


def _is_scanned(
    chains: Sequence[Rows], name: str, couplings: Sequence[str], point: Sequence[str]
) -> bool:
    """Whether a label is a parameter, which has a scan for each of its values.

    A seed or beta has none. N_t with its own range of beta for each value has, but so has a label
    of the phases, or a charge that is frozen in every run.
    """
    labels = [chain.labels for chain in chains]
    held = [each for each in labels if name in each]
    scans: dict[Value, set[tuple[Value, ...]]] = {}
    for each in held:
        scans.setdefault(each[name], set()).add(tuple(each[key] for key in couplings))
    points, runs = _count(labels, *point), _count(labels, name, *point)
    is_remark = any(name in chain.source.remarks for chain in chains)
    is_setting = hints.SETTING.fullmatch(name) or (
        is_remark and not _numbers(labels, [name]) and runs == points
    )
    if is_setting and (runs == points or (is_remark and not _matters(chains, name, point))):
        return False
    others = [each for each in point if each not in couplings]
    may_be_charge = 0 in scans and all(isinstance(value, int) for value in scans)
    is_alias = any(_count(held, name, k) == _count(held, k) == len(scans) for k in couplings)
    if is_alias or _count(held, name, *others) == _count(held, *others):
        if runs == points or not _matters(chains, name, point):
            return False
    elif not _have_scans([len(found) for found in scans.values()]):
        return False
    elif runs > points:
        if not may_be_charge or runs >= 0.75 * points * len(scans) or len(scans) == 2:
            return True
    elif (turns := _turns(held, name, couplings)) > 2 * (len(scans) - 1):
        if not may_be_charge or (len(scans) == 2 and turns >= 0.8 * (len(held) - 1)):
            return True
    elif set(scans) <= {0, 1}:
        return False
    evidence = "differs between runs, and may or may not make them different ensembles"
    refuse_two_readings(next(c for c in chains if name in c.labels).source.name, name, evidence)


def _have_scans(couplings: Sequence[int]) -> bool:
    """From the couplings at each value of a label. A value can recur by chance."""
    return min(couplings) > 1 or 2 * sum(each for each in couplings if each > 2) > sum(couplings)


def _matters(chains: Sequence[Rows], name: str, point: Sequence[str]) -> bool:
    """Whether runs at one point differ if they have other values of a label, or lack it."""
    found = []
    for replicas in grouped_by_labels(chains, point):
        kinds = {chain.labels.get(name): chain.columns for chain in replicas}
        for one, other in pairwise(kinds.values()):
            found.append(any(differ(one[key], other[key]) for key in one.keys() & other.keys()))
    return 2 * sum(found) > len(found)


def _turns(labels: Labels, name: str, couplings: Sequence[str]) -> int:
    """How often it changes along the coupling: often, if each value has a grid over one range."""
    ordered = sorted(labels, key=lambda each: [each[key] for key in couplings])
    return sum(one[name] != other[name] for one, other in pairwise(ordered))


def mirrors_coupling(chains: Sequence[Rows], name: str, coupling: str) -> bool:
    """A measured temperature, say: the coupling or its inverse, with a little noise."""
    first = float(chains[0].labels[coupling]), chains[0].columns[name][:1000].mean()
    if not (math.isclose(*first, rel_tol=0.02) or math.isclose(math.prod(first), 1, rel_tol=0.02)):
        return False
    couplings = np.array([chain.labels[coupling] for chain in chains], dtype=np.float64)
    heads = [chain.columns[name][:1000] for chain in chains]
    means, spreads = np.transpose([(each.mean(), each.std()) for each in heads])
    is_close = np.allclose(means, couplings, rtol=0.01) or np.allclose(
        means * couplings, 1, rtol=0.01
    )
    return bool(is_close and np.ptp(couplings) > 0 and spreads.max() < np.ptp(means) / 10)
