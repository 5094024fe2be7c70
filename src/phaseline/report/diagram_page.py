"""The HTML page of a phase diagram."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from phaseline.report.page import Picture, template
from phaseline.report.text import diagram_answer
from phaseline.result import Result
from phaseline.scan import label


def render_answer(result: Result) -> str:
    """The opening of the page, for a notebook."""
    return template("diagram_answer.html").render(
        result=result, words=diagram_answer, pictures=[], folders={}
    )


def render(result: Result, pictures: Sequence[Picture], folders: Mapping[str, str]) -> str:
    """`pictures` begin with the map. `folders` names the subfolder of each part."""
    return template("diagram.html").render(
        result=result,
        words=diagram_answer,
        parameters=[label(*each) for each in result.parameters.items()],
        pictures=pictures,
        folders=folders,
    )
