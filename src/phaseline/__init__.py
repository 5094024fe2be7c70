"""Find phase transitions in Monte Carlo samples. Each name is imported on first use."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phaseline.analysis import Options as Options
    from phaseline.analysis.measure.arrays import reweight as reweight
    from phaseline.campaign.reporting import analyze as analyze
    from phaseline.campaign.reporting import analyze_files as analyze_files
    from phaseline.campaign.reporting import analyze_folder as analyze_folder
    from phaseline.campaign.reporting import run as run
    from phaseline.campaign.simulation import simulate as simulate
    from phaseline.campaign.training import train_cnn as train_cnn
    from phaseline.errors import PhaselineError as PhaselineError
    from phaseline.errors import RunError as RunError
    from phaseline.models.cdt.triangulation import Triangulation as Triangulation
    from phaseline.models.protocol import Chain as Chain
    from phaseline.models.protocol import Model as Model
    from phaseline.models.simple import Parameters as Parameters
    from phaseline.models.simple import SimpleModel as SimpleModel
    from phaseline.readers.scans import read_files as read_files
    from phaseline.readers.scans import scan_from_arrays as scan_from_arrays
    from phaseline.readers.scans import scan_from_table as scan_from_table
    from phaseline.readers.summary import describe_scan as describe_scan
    from phaseline.report import write_report as write_report
    from phaseline.runs.export import export as export
    from phaseline.runs.load import load_scan as load_scan
    from phaseline.runs.states import load_state as load_state
    from phaseline.runs.states import load_triangulation as load_triangulation
    from phaseline.runs.status import read_status as read_status
    from phaseline.scan import Physics as Physics
    from phaseline.scan import Run as Run
    from phaseline.scan import Scan as Scan
    from phaseline.stats.estimate import Estimate as Estimate
    from phaseline.stats.jackknife import jackknife as jackknife

__version__ = "0.3.0"

_MODULES = {
    "Options": "analysis",
    "PhaselineError": "errors",
    "Physics": "scan",
    "Run": "scan",
    "RunError": "errors",
    "Scan": "scan",
    "analyze": "campaign.reporting",
    "analyze_folder": "campaign.reporting",
    "export": "runs.export",
    "load_scan": "runs.load",
    "read_status": "runs.status",
    "run": "campaign.reporting",
    "simulate": "campaign.simulation",
    "train_cnn": "campaign.training",
    "analyze_files": "campaign.reporting",
    "read_files": "readers.scans",
    "scan_from_table": "readers.scans",
    "scan_from_arrays": "readers.scans",
    "describe_scan": "readers.summary",
    "write_report": "report",
    "Estimate": "stats.estimate",
    "jackknife": "stats.jackknife",
    "reweight": "analysis.measure.arrays",
    "Triangulation": "models.cdt.triangulation",
    "load_triangulation": "runs.states",
    "load_state": "runs.states",
    "SimpleModel": "models.simple",
    "Parameters": "models.simple",
    "Model": "models.protocol",
    "Chain": "models.protocol",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
