"""Run the benchmarks, each in a process of its own and with one thread for linear algebra.

It fails if one crashes or misses its target. One that lacks its peer is skipped.
"""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, NamedTuple

import typer
from timing import ROOT, run, scratch, timed

REFERENCE, FOLDER = "REFERENCE", "FOLDER"
THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Part(NamedTuple):
    words: str
    """A script's name, and its arguments."""
    quick: str | None = "--quick"
    """More arguments, for a short run that only shows that it works. None if there is none."""
    needs: str | None = None
    """A module."""


FEATURES = [
    Part("startup"),
    Part("samplers"),
    Part("store"),
    Part("readers"),
    Part("detectors peers"),
    Part("detectors analyses"),
    Part("reweighting reweight"),
    Part("reweighting errors"),
    Part("analysis"),
    Part("many_runs"),
    Part("report", ""),
]
PARTS = [
    *FEATURES,
    Part("potts kernels", needs="mcising"),
    Part("potts commands", needs="mcising"),
    Part(f"cdt samples {REFERENCE}", None),
    Part(f"cdt moves {REFERENCE}", None),
    Part(f"cdt wander {REFERENCE}", "--volume 4000 --effort 0.05"),
    Part("cdt published", "--sweeps 400"),
    Part("cdt extras", None),
    Part("cdt memory", "--volume 4000"),
    Part("paper", None),
    Part("cnn speed", "--size 32 --steps 4", "torch"),
    Part("cnn accuracy", needs="torch"),
    Part("campaign throughput", "--seconds 0.5", "distributed"),
    Part("campaign status", "--runs 20", "distributed"),
    Part("campaign faults", "--kills 3", "distributed"),
    Part("chains tempering"),
    Part("chains starts"),
    *(
        Part(f"refinement {way} {case}", quick if case == "ising" else None)
        for way, quick in {"refined": "--repeats 1 --quick", "uniform": "--quick"}.items()
        for case in ("ising", "potts", "potts-finer")
    ),
    Part("diagrams ising", "--repeats 1"),
    Part("diagrams controls"),
    Part("diagrams speed", ""),
    Part("validation coverage", "--repeats 1"),
    Part("validation nulls", "--repeats 1"),
    Part(f"validation precise {FOLDER}", None),
]


def select(names):
    """In the order of `PARTS`. A name is `features`, or the first words of some parts."""
    chosen = set() if names else set(PARTS)
    for name in names:
        found = [part for part in PARTS if f"{part.words} ".startswith(f"{name} ")]
        if not (found := FEATURES if name == "features" else found):
            scripts = dict.fromkeys(part.words.split()[0] for part in PARTS)
            raise typer.BadParameter(f"no {name!r}; choose from features, {', '.join(scripts)}")
        chosen.update(found)
    return [part for part in PARTS if part in chosen]


def obstacle(part, quick, reference):
    if part.needs and not find_spec(part.needs):
        return f"{part.needs} is not installed"
    if REFERENCE in part.words and not (reference and reference.is_file()):
        return "it needs the C++ reference: give --reference FILE"
    if REFERENCE in part.words and not shutil.which("g++"):
        return "it needs g++"
    return "it has no quick form" if quick and part.quick is None else None


def succeeds(part, quick, reference):
    script, *words = f"{part.words} {part.quick if quick else ''}".split()
    with scratch() as folder:
        arguments = [{REFERENCE: reference, FOLDER: folder}.get(word, word) for word in words]
        program = [sys.executable, ROOT / "benchmarks" / f"{script}.py", *arguments]
        return not subprocess.run(program, env=os.environ | dict.fromkeys(THREADS, "1")).returncode


def main(
    parts: Annotated[
        list[str] | None, typer.Argument(help='Such as features, store or "cdt moves".')
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Only check that they work.")] = False,
    reference: Annotated[Path | None, typer.Option(help="The C++ source of a CDT chain.")] = None,
):
    outcomes = {}
    for part in select(parts or []):
        if why := obstacle(part, quick, reference):
            outcomes[part] = f"skipped: {why}"
            continue
        print(f"\n## {part.words}", flush=True)
        is_good, seconds = timed(succeeds, part, quick, reference)
        outcomes[part] = f"{'ok' if is_good else 'FAILED'}, {seconds:.0f} CPU s"
    print("", *(f"{part.words:32}{text}" for part, text in outcomes.items()), sep="\n")
    raise typer.Exit(any(text.startswith("FAILED") for text in outcomes.values()))


if __name__ == "__main__":
    run(main)
