"""A look at every file that some groups depend on, before a command trusts or changes them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from phaseline.runs.checkpoint import Checkpoint
from phaseline.runs.damage import Damage, Harm, noting
from phaseline.runs.decisions import Decisions
from phaseline.runs.plan import Group, Plan
from phaseline.runs.store import GroupStore, Store
from phaseline.runs.warm_starts import WARM_STARTS
from phaseline.scan import START


@dataclass(frozen=True)
class GroupSurvey:
    store: GroupStore
    checkpoint: Checkpoint
    """That of a group that has not started, if none can be read."""
    damage: Sequence[Damage] = ()
    """What spoils this group's samples, or keeps it from starting."""


@dataclass(frozen=True)
class Survey:
    groups: Sequence[GroupSurvey]
    other_damage: Sequence[Damage]
    """What touches none of those groups."""

    @property
    def damage(self) -> list[Damage]:
        own = [each for finding in self.groups for each in finding.damage]
        return list(dict.fromkeys([*own, *self.other_damage]))


def survey(store: Store, plan: Plan, groups: Iterable[Group]) -> Survey:
    """It reads each file whole, since nothing less shows a flipped bit, and changes none."""
    findings = [_examine(store.group(group)) for group in groups]
    starts = _damaged_starts(store, findings)
    findings = [_with_start(finding, starts) for finding in findings]
    needed = {each.path for finding in findings for each in finding.damage}
    other = [replace(each, harm=Harm.NONE) for path, each in starts.items() if path not in needed]
    with noting(other):
        Decisions(store.folder).read()
    return Survey(findings, [*store.unlisted(plan), *other])


def _examine(store: GroupStore) -> GroupSurvey:
    checkpoint = store.unstarted()
    damage: list[Damage] = []
    with noting(damage):
        checkpoint = store.checkpoint(verify=True)
        if not checkpoint.number:
            store.require_not_erased()
        store.verify_segments(checkpoint)
    return GroupSurvey(store, checkpoint, damage)


def _damaged_starts(store: Store, findings: Sequence[GroupSurvey]) -> dict[Path, Damage]:
    damage: list[Damage] = []
    labels = {run.start_arrays for finding in findings for run in finding.store.group.runs}
    for label in sorted(filter(None, labels)):
        with noting(damage):
            store.verify_start(label)
    for finding in filter(_has_left_a_start, findings):
        with noting(damage):
            finding.store.verify_bequest()
    return {each.path: each for each in damage}


def _has_left_a_start(finding: GroupSurvey) -> bool:
    if finding.store.group.runs[0].parameters.get(START) not in WARM_STARTS:
        return False
    record = finding.checkpoint.runs[0]
    is_due = record.stage != "thermalising" or record.failure is not None
    return is_due or finding.store.bequest_path.exists()


def _with_start(finding: GroupSurvey, damaged: Mapping[Path, Damage]) -> GroupSurvey:
    """A start matters only until the group's first checkpoint."""
    path = finding.store.start_path(finding.store.group.runs[0]) if damaged else None
    if path is None or path not in damaged or finding.checkpoint.number:
        return finding
    return replace(finding, damage=[*finding.damage, damaged[path]])
