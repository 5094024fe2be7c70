"""The HTML page. It holds its images, and asks the network for nothing."""

from __future__ import annotations

import base64
import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from phaseline.report.summary import provenance
from phaseline.report.text import answer
from phaseline.report.text.cnn_table import cnn_table
from phaseline.report.text.notes import problem_text, state_text, warnings
from phaseline.report.text.wording import (
    CAVEAT,
    has_detectors,
    labelled_sizes,
    location_text,
    peak_name,
    percent_text,
    reweighted_crossing,
    reweighted_peak,
    size_label,
    systematic_text,
)
from phaseline.result import Result, SizeResult
from phaseline.result.learning import ACCURACY_GATE
from phaseline.scan import label
from phaseline.stats.location import Location


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    stem: str
    """Of its files in figures/."""
    png: bytes

    @property
    def source(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode("ascii")


@dataclass(frozen=True)
class Pictures:
    evidence: Sequence[Picture]
    overview: Sequence[Picture]
    """Of the paper's estimates, across the sizes."""
    cnn: Sequence[Picture]
    by_size: Sequence[Sequence[Picture]]


def render_answer(result: Result) -> str:
    """The opening of the page, for a notebook."""
    return template("answer.html").render(result=result, folders={})


def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("phaseline.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"location": location_text, "intervals": _intervals, "fact": _fact}
    environment.filters |= {"percent": percent_text, "systematic": systematic_text}
    environment.filters |= {"peak_name": peak_name, "superscripts": _superscripts}
    environment.filters |= {"warnings": warnings, "state": state_text, "problem": problem_text}
    environment.filters |= {
        "reweighted_crossing": lambda signal: reweighted_crossing(signal) or "",
        "reweighted_peak": lambda signal: reweighted_peak(signal) or "",
    }
    return environment.get_template(name, globals={"answer": answer, "provenance": provenance})


def render(result: Result, pictures: Pictures, folders: Mapping[str, str]) -> str:
    """`folders` names the subfolder of each part."""
    return template("report.html").render(
        result=result,
        caveat=CAVEAT,
        has_detectors=has_detectors(result),
        gate=f"{ACCURACY_GATE:.1%}",
        parameters=[label(*each) for each in result.parameters.items()],
        overview=labelled_sizes(result),
        evidence_pictures=pictures.evidence,
        overview_pictures=pictures.overview,
        cnn_table=cnn_table(result),
        cnn_pictures=pictures.cnn,
        folders=folders,
        sections=[
            (size_label(result, size), size, shown, _run_facts(size))
            for size, shown in zip(result.sizes, pictures.by_size, strict=True)
        ],
    )


def _superscripts(text: str) -> str:
    """As HTML. The sentences are shared with the terminal, which has `L^-y`."""
    power = r"\^-(y\b|\d+(?:\.\d+)?(?:\([\d.]+\))?)"
    return re.sub(power, r"<sup>&minus;\1</sup>", html.escape(text))


def _intervals(location: Location) -> list[str]:
    """Each interval, to the precision of the estimate."""
    decimals = len(str(location.estimate).partition("(")[0].partition(".")[2])
    return [f"{low:.{decimals}f} to {high:.{decimals}f}" for low, high in location.intervals]


def _fact(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {each}" for name, each in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_fact, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _run_facts(size: SizeResult) -> list[str]:
    """The names of the tuned parameters and the provenance of its runs."""
    runs = [chain.run for point in size.points for chain in point.chains]
    return list(dict.fromkeys(name for run in runs for name in [*run.tuned, *run.provenance]))
