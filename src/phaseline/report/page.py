"""The HTML page. It holds its images, and asks the network for nothing."""

from __future__ import annotations

import base64
import functools
import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from phaseline.report.figures import Section
from phaseline.report.schema import provenance
from phaseline.report.text import answer, diagram_answer
from phaseline.report.text.cnn_table import cnn_table
from phaseline.report.text.notes import problem_text, state_text, warnings
from phaseline.report.text.wording import (
    CAVEAT,
    has_detectors,
    labelled_sizes,
    location_text,
    peak_name,
    percent_text,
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


def render(
    result: Result,
    pictures: Mapping[tuple[Section, str], Sequence[Picture]],
    folders: Mapping[str, str],
    is_brief: bool,
) -> str:
    """`pictures` are by section and the size's label. `folders` names each part's subfolder."""

    def pictures_of(*sections: str, size: str = "") -> list[Picture]:
        return [each for name in sections for each in pictures.get((Section[name], size), ())]

    template = _environment().get_template("diagram.html" if result.is_diagram else "report.html")
    return template.render(
        result=result,
        pictures=pictures_of,
        folders=folders,
        is_brief=is_brief,
        parameters=[label(*each) for each in result.parameters.items()],
    )


def render_answer(result: Result) -> str:
    """The opening of the page, for a notebook."""
    name = "diagram_answer.html" if result.is_diagram else "answer.html"
    template = _environment().get_template(name)
    return template.render(result=result, pictures=lambda _: [], folders={})


@functools.cache
def _environment() -> Environment:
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
    environment.filters |= {"size_label": size_label, "labelled_sizes": labelled_sizes}
    environment.filters |= {"has_detectors": has_detectors, "cnn_table": cnn_table}
    environment.filters |= {"run_facts": _run_facts, "provenance": provenance}
    environment.globals |= {"answer": answer, "words": diagram_answer}
    environment.globals |= {"caveat": CAVEAT, "gate": f"{ACCURACY_GATE:.1%}"}
    return environment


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
