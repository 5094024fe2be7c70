"""The example studies that come with the package."""

from __future__ import annotations

from importlib.resources import files

from phaseline.errors import PhaselineError


def example_studies() -> dict[str, str]:
    """Name to the text of the study."""
    entries = sorted((files("phaseline") / "examples").iterdir(), key=lambda entry: entry.name)
    return {
        entry.name.removesuffix(".toml"): entry.read_text(encoding="utf-8")
        for entry in entries
        if entry.name.endswith(".toml")
    }


def example_study(name: str) -> str:
    """Its text. `NAME.py` gives the module of an example that brings its own model."""
    for entry in (files("phaseline") / "examples").iterdir():
        if entry.name == name and name.endswith(".py"):
            return entry.read_text(encoding="utf-8")
    studies = example_studies()
    if (stem := name.removesuffix(".toml")) not in studies:
        raise PhaselineError(f"unknown example {name!r}; choose from {', '.join(studies)}")
    return studies[stem]
