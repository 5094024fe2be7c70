"""The first thing that a Dask worker runs of a task. It is sent as text, and needs no phaseline."""

from __future__ import annotations

from socket import gethostname
from typing import Any

from distributed.versions import get_versions


def task(dask_versions: dict[str, Any], version: str, errand: bytes) -> tuple[str, Any]:
    """The worker's host, and its reply or a text that says what is wrong with it."""
    if fault := mismatch(get_versions(), dask_versions):
        return gethostname(), fault
    try:
        from phaseline.runs.remote import work
    except ImportError as error:
        return gethostname(), f"needs phaseline {version} installed ({error})"
    return gethostname(), work(version, errand)


def mismatch(theirs: dict[str, Any], ours: dict[str, Any]) -> str | None:
    """Compare the results of `get_versions` in a process of the cluster and in the command."""
    for found, wanted in zip(_essentials(theirs), _essentials(ours), strict=True):
        if found != wanted:
            return (
                f"has {found}, and this command has {wanted}; "
                "start the cluster from the same environment as the command"
            )
    return None


def _essentials(versions: dict[str, Any]) -> list[str]:
    packages = versions["packages"]
    python = ".".join(packages["python"].split(".")[:2])
    return [f"Python {python}", f"distributed {packages['distributed']}"]
