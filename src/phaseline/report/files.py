"""A result as the contents of its files: figures with their numbers, result.json and the page."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

from phaseline import outputs
from phaseline.report import figures, page
from phaseline.report.figures import Section
from phaseline.report.figures.cnn import series_by_size
from phaseline.report.figures.plot import evenly, report_style
from phaseline.report.figures.saving import figure_files
from phaseline.report.figures.scaling import scaled_findings
from phaseline.report.folder import Report, file_names
from phaseline.report.schema import summarise
from phaseline.report.shown import shown_result
from phaseline.report.text.wording import size_label
from phaseline.result import Result

MOST_FULL_PARTS = 8
"""With more parts, their own pages leave out the figures of the paper's estimates."""
_PAPERS = (Section.OVERVIEW, Section.ESTIMATES)


class Subject(NamedTuple):
    """What the figures of a section are drawn of, once."""

    section: Section
    arguments: tuple[Any, ...] = ()
    suffix: str = ""
    """Of their files' stems."""
    qualifier: str = ""
    """Of their titles on the page."""
    label: str = ""
    """The size, which each figure states."""


def draw_report(result: Result, is_part: bool = False, is_brief: bool = False) -> Report:
    """Each part is drawn when it is stored, so that only one is in memory."""
    folders = dict(zip(result.parts, file_names(result.parts), strict=True))
    summary = json.dumps(summarise(result, folders), indent=2, allow_nan=False)
    files = {outputs.SUMMARY: f"{summary}\n".encode()}
    shown = shown_result(result)
    pictures: dict[tuple[Section, str], list[page.Picture]] = defaultdict(list)
    # The network's figures compare the parts, so they are on the page of the whole scan.
    left_out = [Section.NETWORK] * is_part + [*_PAPERS] * is_brief
    with report_style():
        for subject in _subjects(shown):
            if subject.section not in left_out:
                pictures[subject.section, subject.label] += _draw(shown, subject, files)
    files[outputs.PAGE] = page.render(shown, pictures, folders, is_brief).encode()
    draw_part = partial(draw_report, is_part=True, is_brief=len(folders) > MOST_FULL_PARTS)
    return Report(files, {folders[k]: partial(draw_part, v) for k, v in result.parts.items()})


def _subjects(result: Result) -> Iterator[Subject]:
    if result.is_diagram:
        for number, (label, part) in evenly([*enumerate(result.parts.items(), 1)], MOST_FULL_PARTS):
            if part.diagram:
                yield Subject(Section.MAP, (part.diagram,), f"-{number}", f", for {label}")
        if result.diagram:
            yield from (Subject(each, (result.diagram,)) for each in (Section.MAP, Section.DIAGRAM))
        return
    yield from map(Subject, [Section.EVIDENCE, Section.REWEIGHTING, Section.OVERVIEW])
    findings, networks = scaled_findings(result), series_by_size(result)
    for number, finding in enumerate(findings, start=1):
        names = f"_{number}", f", for {result.coupling} = {finding.position}"
        yield Subject(Section.FINDING, (finding,), *(names if findings[1:] else ()))
    for at, series in networks.items():
        yield Subject(Section.NETWORK, (series,), f"_{at}" * (len(networks) > 1), f", at size {at}")
    labels = [size_label(result, size) for size in result.sizes]
    for size, label, name in zip(result.sizes, labels, file_names(labels), strict=True):
        for section in (Section.ESTIMATES, Section.RUNS):
            yield Subject(section, (size,), name and f"_{name}", label=label)


def _draw(result: Result, subject: Subject, files: dict[str, bytes]) -> Iterator[page.Picture]:
    """Adds each figure's PNG, PDF and CSV to `files`."""
    for name, (section, function) in figures.FIGURES.items():
        draw = resolve_name(f"{figures.__name__}.{function}")
        if section is subject.section and (plot := draw(result, *subject.arguments)):
            if subject.label:
                plot.figure.suptitle(subject.label, x=0.01, ha="left", fontsize=10)
            stem, contents = name + subject.suffix, figure_files(plot)
            files |= {f"{outputs.FIGURES}/{stem}.{kind}": each for kind, each in contents.items()}
            yield page.Picture(plot.title + subject.qualifier, plot.caption, stem, contents["png"])
