"""The `phaseline` command. Each subcommand imports what it needs, so `--help` answers at once."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import phaseline
from phaseline.errors import Interrupted, PhaselineError

if TYPE_CHECKING:
    from rich.console import Console

    from phaseline.result import Result
    from phaseline.runs.status import Status

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Study = Annotated[Path, typer.Argument(metavar="STUDY", help="A study file (TOML).")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that simulate wrote.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Worker processes. Default: all cores.")
]
TimeLimit = Annotated[
    str | None, typer.Option(metavar="TIME", help="Stop simulating after, say, 30s, 10m or 2h.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Simulate on this Dask cluster.")
]


def main() -> None:
    # On a shared machine, threads that spin while they wait make the CNN many times slower.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        app(prog_name="phaseline")
    except PhaselineError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(1)
    finally:
        # Otherwise Python searches all the libraries' objects for cycles as it exits.
        gc.freeze()


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"phaseline {phaseline.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find phase transitions in Monte Carlo samples."""


@app.command()
def run(
    study: Study,
    output: Output,
    workers: Workers = None,
    time_limit: TimeLimit = None,
    scheduler: Scheduler = None,
    shard: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Simulate a study (or resume it), analyse it and write the report."""
    if shard is not None:
        raise PhaselineError(
            "a report needs all the runs: give --shard to `phaseline simulate` in each job, "
            "and call `phaseline run` without it afterwards"
        )
    options = _given(workers=workers, time_limit=time_limit, scheduler=scheduler)
    with _explaining_interruptions():
        result, reached = phaseline.run(study, output, console=_console(stderr=True), **options)
    if result is None:
        typer.echo(f"{reached.summary()}: too few to analyse yet.")
    else:
        _show(result, output)
    _conclude(reached)


@app.command()
def simulate(
    study: Study,
    output: Output,
    workers: Workers = None,
    time_limit: TimeLimit = None,
    scheduler: Scheduler = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Take only the I-th of N shares of the runs.")
    ] = None,
) -> None:
    """Start, resume or extend the runs of a study."""
    with _explaining_interruptions():
        reached = phaseline.simulate(
            study,
            output,
            workers=workers,
            time_limit=time_limit,
            scheduler=scheduler,
            shard=shard,
            console=_console(stderr=True),
        )
    typer.echo(reached.summary())
    if unsettled := sum(each.record.thermalised is False for each in reached.runs):
        typer.echo(
            f"warning: {unsettled} runs did not thermalise; see `phaseline status`", err=True
        )
    _conclude(reached)


@app.command()
def status(folder: Folder) -> None:
    """Show how far each run has come, and any damage."""
    typer.echo(reached := phaseline.read_status(folder))
    raise typer.Exit(int(reached.is_damaged))


@app.command()
def export(
    folder: Folder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .csv or .parquet file.")],
) -> None:
    """Write the samples as a table, with a row for each."""
    typer.echo(f"Wrote {phaseline.export(folder, file)} samples to {file}")
    for warning in phaseline.read_status(folder).warnings():
        typer.echo(f"warning: {warning}", err=True)


@app.command()
def analyze(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="A simulate folder, or files, folders and globs."),
    ],
    output: Output,
    coupling: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The parameter to scan along. A,B gives a phase diagram."
        ),
    ] = None,
    anchor: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help='Names a phase, as "C: a=2.2, b=0.6". May be repeated.'),
    ] = None,
    features: Annotated[
        str | None, typer.Option(metavar="A,B", help="The observables that detectors see.")
    ] = None,
    detectors: Annotated[
        str | None, typer.Option(metavar="A,B", help="The detectors to use.")
    ] = None,
    order_parameter: Annotated[
        list[str] | None, typer.Option(metavar="EXPR", help='Such as "N0/N41". May be repeated.')
    ] = None,
    cnn_weights: Annotated[
        str | None, typer.Option(metavar="PATH", help="Weights that train-cnn wrote.")
    ] = None,
    cnn_device: Annotated[
        str | None, typer.Option(metavar="NAME", help="cpu (default), cuda, cuda:N, mps or auto.")
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="NAME", help="The parameter that gives the size.")
    ] = None,
    dimension: Annotated[float | None, typer.Option(metavar="D", help="volume = size^D.")] = None,
    action: Annotated[
        str | None, typer.Option(metavar="EXPR", help='S in exp(-S), such as "e*L**3/T".')
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The data are from cdt or potts.")
    ] = None,
    reweighting: Annotated[
        str | None, typer.Option(metavar="KIND", help="multi (default), single or none.")
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help='Parameters in paths, such as "{L}/T{T}.dat".'),
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B,_", help="Names of the columns. _ skips one.")
    ] = None,
    dtype: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Of raw binary files, such as float64.")
    ] = None,
    symmetry: Annotated[
        str | None, typer.Option(metavar="KIND", help="Of configurations: sign, colour or none.")
    ] = None,
    parameters: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Columns that were set. Each value is analysed by itself."
        ),
    ] = None,
    replica: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="The columns or path fields that tell replicas apart."),
    ] = None,
    observables: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Columns that were measured, whatever they look like."),
    ] = None,
) -> None:
    """Analyse runs or your own files, and write the report."""
    options: dict[str, Any] = {
        "coupling": coupling,
        "anchors": anchor or None,
        "features": _split(features),
        "detectors": _split(detectors),
        "order_parameters": order_parameter or None,
        "cnn_weights": cnn_weights,
        "cnn_device": cnn_device,
        "columns": _split(columns),
        "size": size,
        "dimension": dimension,
        "action": action,
        "model": model,
        "reweighting": reweighting,
        "pattern": pattern,
        "dtype": dtype,
        "symmetry": symmetry,
        "parameters": _split(parameters),
        "replica": _split(replica),
        "observables": _split(observables),
    }
    _show(phaseline.analyze_files(paths, output, console=_console(), **_given(**options)), output)


@app.command()
def train_cnn(
    size: Annotated[int, typer.Option(metavar="L", help="The side of the lattice.")],
    output: Output,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Training steps.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The random seed.")] = None,
    time_limit: Annotated[
        str | None, typer.Option(metavar="TIME", help="Stop training after, say, 10m or 2h.")
    ] = None,
    device: Annotated[
        str, typer.Option(metavar="NAME", help="cpu, cuda, cuda:N, mps, or auto: any GPU.")
    ] = "auto",
) -> None:
    """Train the network of the cnn detector on Ising images, or resume its training."""
    with _explaining_interruptions():
        written = phaseline.train_cnn(
            size,
            output,
            steps=steps,
            seed=seed,
            time_limit=time_limit,
            device=device,
            console=_console(stderr=True),
        )
    typer.echo(f"Wrote {written}")


@app.command()
def example(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The one to print.")] = None,
) -> None:
    """List the example studies, or print one."""
    from phaseline.campaign.examples import example_studies, example_study

    if name is not None:
        typer.echo(example_study(name), nl=False)
        return
    for title, text in example_studies().items():
        first_line = text.partition("\n")[0]
        typer.echo(f"{title:20}  {first_line[1:].strip() if first_line.startswith('#') else ''}")


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _split(names: str | None) -> list[str] | None:
    return None if names is None else [name.strip() for name in names.split(",") if name.strip()]


def _console(stderr: bool = False) -> Console:
    from rich.console import Console

    return Console(stderr=stderr)


def _show(result: Result, output: Path) -> None:
    from phaseline.report.terminal import show

    show(result, _console())
    typer.echo(f"Report: {output / 'report.html'}")


def _conclude(reached: Status) -> None:
    if reached.unfinished:
        typer.echo("Stopped at the time limit. The same command carries on.")
    causes = [f"run {each.plan.name} failed: {each.record.failure}" for each in reached.failed]
    if causes:
        raise PhaselineError("\n".join(causes))


@contextmanager
def _explaining_interruptions() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as stop:
        typer.echo("Interrupted. The same command carries on.", err=True)
        number = stop.number if isinstance(stop, Interrupted) else signal.SIGINT
        raise typer.Exit(128 + number) from None
