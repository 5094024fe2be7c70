"""A study as a scan without samples, so that the analysis can judge its axes before any work."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from phaseline.analysis import Options
from phaseline.runs.plan import Point
from phaseline.scan import Run, Scan


def empty_scan(points: Sequence[Point], options: Options) -> Scan:
    no_samples = pd.DataFrame()
    runs = [
        Run(f"number {number}", point.parameters, no_samples, physics=point.layout.physics)
        for number, point in enumerate(points, start=1)
    ]
    scan = Scan(runs, points[0].layout.physics)
    return scan.with_physics(lambda run, physics: options.override(physics))
