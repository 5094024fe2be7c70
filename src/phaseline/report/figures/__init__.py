"""The figures by name. Matplotlib is imported only when one is drawn.

A figure is a function that returns a `Plot`, or None where it has nothing to show, and a line here.
"""

from __future__ import annotations

import re
from enum import Enum, auto


class Section(Enum):
    """A place on the page. Its functions take the result, and what is named below."""

    EVIDENCE = auto()
    FINDING = auto()
    """And a `Finding` that is seen at several sizes."""
    REWEIGHTING = auto()
    NETWORK = auto()
    """And the CNN's readings at one size, as a `cnn.Series` for each part."""
    OVERVIEW = auto()
    """The paper's estimates, across the sizes."""
    ESTIMATES = auto()
    """And a `SizeResult`."""
    RUNS = auto()
    """And a `SizeResult`."""
    MAP = auto()
    """And a `Diagram`: the result's own, or a part's."""
    DIAGRAM = auto()
    """And its `Diagram`."""


FIGURES = {
    "parts": (Section.EVIDENCE, "comparison:answers"),
    "fisher": (Section.EVIDENCE, "signals:fisher_information"),
    "variances": (Section.EVIDENCE, "signals:variances"),
    "binder": (Section.EVIDENCE, "signals:binder_cumulants"),
    "scaling": (Section.FINDING, "scaling:extrapolation"),
    "collapse": (Section.FINDING, "scaling:collapse"),
    "order": (Section.FINDING, "scaling:peak_histograms"),
    "effective-samples": (Section.REWEIGHTING, "signals:effective_samples"),
    "cnn-images": (Section.NETWORK, "cnn:snapshots"),
    "cnn-output": (Section.NETWORK, "cnn:outputs"),
    "cnn-dependence": (Section.NETWORK, "cnn:dependence"),
    "cnn-components": (Section.NETWORK, "cnn:components"),
    "comparison": (Section.OVERVIEW, "comparison:estimates"),
    "ends": (Section.OVERVIEW, "training_range:retrainings"),
    "confusion": (Section.OVERVIEW, "training_range:confusion"),
    "outcomes": (Section.OVERVIEW, "comparison:outcomes"),
    "probability": (Section.ESTIMATES, "estimates:means"),
    "susceptibility": (Section.ESTIMATES, "estimates:susceptibilities"),
    "detectors": (Section.ESTIMATES, "estimates:all_detectors"),
    "intervals": (Section.ESTIMATES, "intervals:of_detectors"),
    "features": (Section.ESTIMATES, "intervals:of_features"),
    "histograms": (Section.ESTIMATES, "histograms:around_the_crossing"),
    "control": (Section.ESTIMATES, "histograms:with_control"),
    "histories": (Section.RUNS, "chains:histories"),
    "profiles": (Section.RUNS, "chains:profiles"),
    "swaps": (Section.RUNS, "chains:swaps"),
    "diagram": (Section.MAP, "diagram:phase_map"),
    "phase-features": (Section.DIAGRAM, "diagram:traits"),
    "feature-maps": (Section.DIAGRAM, "diagram:feature_maps"),
}
"""The stem of its files, to its section and its function. Each section keeps this order."""

FIGURE_FILE = re.compile(rf"({'|'.join(FIGURES)}|diagram-\d+)(_\d+|_.*=.*)?\.(pdf|png|csv)")
"""Every name that a figure may take, since only the result tells which are drawn."""
