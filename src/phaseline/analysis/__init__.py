"""Scan -> Result. The numerical libraries are imported only when a scan is analysed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from phaseline.analysis.options import Options

if TYPE_CHECKING:
    from phaseline.result import Result
    from phaseline.scan import Scan

__all__ = ["Options", "analyze"]


def analyze(scan: Scan, options: Options | None = None) -> Result:
    """Seek transitions along a scan. The same scan gives the same result."""
    from phaseline.analysis.pipeline import analyze_scan
    from phaseline.analysis.prepare.scan import prepare

    return analyze_scan(*prepare(scan, options or Options()))
