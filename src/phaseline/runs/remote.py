"""What a Dask worker does with a piece."""

from __future__ import annotations

import functools
import hashlib
import importlib
import pickle
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from distributed import get_worker

import phaseline
from phaseline.errors import PhaselineError
from phaseline.models import get_model
from phaseline.runs.executor import Lost, Reply, attempt
from phaseline.runs.piece import Piece

_LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class Errand:
    piece: Piece
    command: Path
    """A file that only this command has: a worker that finds it shares the folder."""
    permit: Path
    """The piece ends once this file is gone."""
    model_folder: str | None
    fingerprint: str


def work(version: str, message: bytes) -> Reply | str:
    """A text says what is wrong with this worker. Other versions call this: keep its signature."""
    if version != phaseline.__version__:
        return f"has phaseline {phaseline.__version__}, and this command has {version}"
    errand: Errand = pickle.loads(message)
    if not _can_open(errand.command):
        return (
            f"does not see {errand.piece.store.folder.parent}; "
            "workers must share that folder with this command, under the same path"
        )
    if not _can_open(errand.permit):
        return Lost(errand.piece.store.group.name)
    return _fault_in_model(errand) or attempt(errand.piece, _stop_test(errand.permit))


def fingerprint(model: str) -> str:
    """Of the model's module, as it now is on disk."""
    found = get_model(model)
    file = _module_file(type(found).__module__)
    digest = hashlib.sha256(file.read_bytes() if file else b"").hexdigest()
    return f"{found.sampler_version} {digest}"


_fingerprint_at_import = functools.cache(fingerprint)
"""Workers outlive edits to a module."""


def import_folder(model: str) -> str | None:
    """Where this process found a user's module, which may lie beside the study."""
    package = model.partition(":")[0].partition(".")[0]
    if ":" not in model or (module := sys.modules.get(package)) is None:
        return None
    place = next(iter(getattr(module, "__path__", ())), None) or _module_file(package)
    return str(Path(place).absolute().parent) if place else None


def _module_file(name: str) -> Path | None:
    file = getattr(sys.modules.get(name), "__file__", None)
    return Path(file) if file and Path(file).is_file() else None


def _fault_in_model(errand: Errand) -> str | None:
    model = errand.piece.model
    if errand.model_folder and errand.model_folder not in sys.path:
        sys.path.append(errand.model_folder)
    try:
        if _fingerprint_at_import(model) == errand.fingerprint:
            return None
    except PhaselineError as error:
        importlib.invalidate_caches()
        return f"{error}; its module must be a file that workers see, or be installed for them"
    return (
        f"has another version of the model {model!r} than this command; "
        "restart the workers after changing a model"
    )


def _stop_test(permit: Path) -> Callable[[], bool]:
    worker = get_worker()
    key = worker.get_current_task()
    due = time.monotonic() + _LOOK_SECONDS

    def should_stop() -> bool:
        nonlocal due
        if time.monotonic() < due:
            return False
        due = time.monotonic() + _LOOK_SECONDS
        # Dask cannot interrupt a thread. It marks the task, as it does when the command is killed.
        task = worker.state.tasks.get(key)
        is_wanted = task is not None and task.state != "cancelled"
        is_leaving = worker.status.name not in ("running", "paused")
        return is_leaving or not is_wanted or not _can_open(permit)

    return should_stop


def _can_open(path: Path) -> bool:
    """Opening, unlike `exists`, makes NFS ask the server."""
    try:
        path.open("rb").close()
    except OSError:
        return False
    return True
