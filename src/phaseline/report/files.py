"""A result as the contents of its files: figures with their numbers, result.json and the page."""

from __future__ import annotations

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from phaseline.outputs import FIGURE_FILE, FIGURES, PAGE, SUMMARY
from phaseline.report import diagram_page
from phaseline.report.figures.chains import chain_plots
from phaseline.report.figures.cnn import cnn_plots
from phaseline.report.figures.diagram import diagram_plots
from phaseline.report.figures.estimates import comparison_plot, estimate_plots, parts_plot
from phaseline.report.figures.histograms import histogram_plots
from phaseline.report.figures.intervals import interval_plots, outcome_plot
from phaseline.report.figures.plot import Plot
from phaseline.report.figures.saving import report_style, save_figure
from phaseline.report.figures.scaling import scaling_plots
from phaseline.report.figures.signals import signal_plots, weights_plot
from phaseline.report.figures.training_range import training_range_plots
from phaseline.report.folder import Report, file_names
from phaseline.report.page import Picture, Pictures, render
from phaseline.report.summary import summarise
from phaseline.report.text.wording import size_label
from phaseline.result import Result
from phaseline.text import spreadsheet_cell

_SIZE_PLOTS = (estimate_plots, interval_plots, histogram_plots, chain_plots)


def draw_report(result: Result, is_part: bool = False) -> Report:
    folders = dict(zip(result.parts, file_names(result.parts), strict=True))
    summary = json.dumps(_plain(summarise(result, folders)), indent=2, allow_nan=False)
    files = {SUMMARY: f"{summary}\n".encode()}
    with report_style():
        if result.is_diagram:
            page = diagram_page.render(result, _save(diagram_plots(result), files), folders)
        else:
            page = render(result, _pictures(result, files, is_part), folders)
    files[PAGE] = page.encode()
    parts = {folders[label]: draw_report(part, True) for label, part in result.parts.items()}
    return Report(files, parts)


def _pictures(result: Result, files: dict[str, bytes], is_part: bool) -> Pictures:
    shown = [
        parts_plot(result),
        *signal_plots(result),
        *scaling_plots(result),
        weights_plot(result),
    ]
    evidence = _save(shown, files)
    suffixes = file_names(size_label(result, size) for size in result.sizes)
    by_size = [
        _save([plot for draw in _SIZE_PLOTS for plot in draw(result, size)], files, suffix)
        for size, suffix in zip(result.sizes, suffixes, strict=True)
    ]
    overall = [comparison_plot(result), *training_range_plots(result), outcome_plot(result)]
    cnn = [] if is_part else cnn_plots(result)
    return Pictures(evidence, _save(overall, files), _save(cnn, files), by_size)


def _save(plots: Iterable[Plot | None], files: dict[str, bytes], suffix: str = "") -> list[Picture]:
    """Adds each plot's PNG, PDF and CSV to `files`."""
    pictures = []
    for plot in filter(None, plots):
        assert FIGURE_FILE.fullmatch(f"{plot.name}.pdf"), f"add {plot.name} to FIGURE_FILE"
        stem = f"{plot.name}_{suffix}" if suffix else plot.name
        png, pdf, table = io.BytesIO(), io.BytesIO(), io.StringIO()
        save_figure(plot.figure, png, pdf)
        rows = [plot.columns, *plot.rows]
        csv.writer(table).writerows(map(spreadsheet_cell, row) for row in rows)
        files[f"{FIGURES}/{stem}.png"] = png.getvalue()
        files[f"{FIGURES}/{stem}.pdf"] = pdf.getvalue()
        files[f"{FIGURES}/{stem}.csv"] = table.getvalue().encode()
        pictures.append(Picture(plot.title, plot.caption, stem, png.getvalue()))
    return pictures


def _plain(value: Any) -> Any:
    """Strict JSON from whatever a user's parameters and provenance hold."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
