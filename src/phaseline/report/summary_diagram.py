"""A phase diagram as the plain data of result.json."""

from __future__ import annotations

from typing import Any

from phaseline.report.summary_verdict import plain_estimate
from phaseline.report.text.diagram_answer import description
from phaseline.report.text.notes import in_words, problem_text
from phaseline.result import Result
from phaseline.result.diagram import Boundary, Diagram, Site


def summarise_diagram(diagram: Diagram, result: Result) -> dict[str, Any]:
    """A place is a list of the two couplings' values."""
    return {
        "couplings": diagram.couplings,
        "size": diagram.size,
        "sizes": diagram.sizes,
        "doubt": diagram.doubt and in_words(diagram.doubt, result),
        "anchors": [{"name": name, "place": place} for name, place in diagram.anchors],
        "phases": [
            {
                "name": phase.name,
                "anchors": phase.anchors,
                "like_no_anchor": bool(diagram.anchors) and not phase.anchors,
                "centre": phase.centre,
                "description": description(phase, diagram),
                "traits": [vars(trait) for trait in phase.traits],
            }
            for phase in diagram.phases
        ],
        "boundaries": [_boundary(each) for each in diagram.boundaries],
        "points": [_point(each) for each in diagram.sites],
    }


def _boundary(boundary: Boundary) -> dict[str, Any]:
    return {
        "phases": boundary.phases,
        "verdict": boundary.kind,
        "feature": boundary.feature,
        "ends": boundary.ends,
        "crossings": [
            {
                "place": each.place,
                "bracket": each.bracket,
                "settled": each.is_equilibrated,
                "hysteresis": each.has_hysteresis,
                "verdict": each.verdict,
                "infinite_volume": each.limit
                and {"coupling": each.limit[0], **(plain_estimate(each.limit[1]) or {})},
            }
            for each in boundary.crossings
        ],
    }


def _point(site: Site) -> dict[str, Any]:
    return {
        "place": site.place,
        "phases": site.phases,
        "state": site.state,
        "on_boundary": site.is_on_boundary,
        "runs": [
            {
                "name": chain.run.name,
                "samples": len(chain.run.samples),
                "cut": chain.convergence.burn_in,
                "tau": chain.convergence.tau,
                "problem": problem_text(chain.convergence.problem),
            }
            for chain in site.point.chains
        ],
    }
