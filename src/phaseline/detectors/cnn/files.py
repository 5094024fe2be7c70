"""Weights and checkpoints: tensors and one JSON record in a safetensors file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import safetensors.torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from torch import Tensor

from phaseline.errors import PhaselineError

FORMAT = "1"
Record = TypeVar("Record", bound=BaseModel)


def encode(tensors: Mapping[str, Tensor], record: BaseModel) -> bytes:
    metadata = {"format": FORMAT, _key(type(record)): record.model_dump_json()}
    return safetensors.torch.save(
        {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, metadata
    )


def read(path: Path, kind: type[Record], what: str) -> tuple[dict[str, Tensor], Record]:
    """`what` names the kind of file in messages."""
    if not path.is_file():
        cause = "it is a folder" if path.is_dir() else "there is no such file"
        raise PhaselineError(f"cannot read {what} from {path}: {cause}")
    with explain_damage(path, what), safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
        if _key(kind) not in metadata:
            raise ValueError(f"`phaseline train-cnn` did not write it as {what}")
        if (version := metadata.get("format")) != FORMAT:
            raise ValueError(f"it has format {version}, and this phaseline reads format {FORMAT}")
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        for name, tensor in tensors.items():
            if not tensor.isfinite().all():
                raise ValueError(f"{name} holds numbers that are not finite")
        return tensors, kind.model_validate_json(metadata[_key(kind)])


@contextmanager
def explain_damage(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError, ValueError) as error:
        raise PhaselineError(f"cannot read {what} from {path}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, SafetensorError):
        return f"it is damaged, or not a safetensors file ({error})"
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc'])) or 'its record'}: {first['msg']}"
    return str(error)


def check_shapes(found: Mapping[str, Tensor], expected: Mapping[str, Tensor]) -> None:
    for name in sorted({*found, *expected}):
        if name not in found or name not in expected or found[name].shape != expected[name].shape:
            raise ValueError(f"it holds another network, which differs at {name}")


def _key(kind: type[BaseModel]) -> str:
    return f"phaseline.{kind.__name__.lower()}"
