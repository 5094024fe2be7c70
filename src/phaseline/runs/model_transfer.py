"""Brings a model to a local worker: a new interpreter, which must not run the user's script."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType, NoneType
from typing import Any

import cloudpickle
import numpy as np

from phaseline.errors import PhaselineError
from phaseline.models import Model, get_model

_SCALARS = (NoneType, bool, int, float, complex, str)


@dataclass(frozen=True)
class PackedModel:
    name: str
    arguments: list[str]
    """The command line, which a model may read."""
    definition: bytes | None
    """The class and all that it uses of its module, unless a worker can import that."""
    values: dict[str, dict[str, bytes]]
    """The plain data of the user's modules and classes, which a script may have changed."""

    @classmethod
    def pack(cls, name: str) -> PackedModel:
        module_name, attribute = _split(name)
        module = sys.modules.get(module_name) if attribute else None
        if module is None:
            return cls(name, sys.argv, None, {})
        values = {label: _plain_data(owner) for label, owner in _owners(_modules_beside(module))}
        if _is_importable(module):
            return cls(name, sys.argv, None, values)
        cloudpickle.register_pickle_by_value(module)
        try:
            return cls(name, sys.argv, cloudpickle.dumps(getattr(module, attribute)), values)
        except Exception as error:  # Each object refuses in its own way.
            raise _refusal(name, error) from None
        finally:
            cloudpickle.unregister_pickle_by_value(module)

    def unpack(self) -> Model:
        """Afterwards, `get_model` finds it in this process too."""
        sys.argv[:] = self.arguments
        if self.definition is not None:
            module_name, attribute = _split(self.name)
            module = sys.modules.setdefault(module_name, ModuleType(module_name))
            try:
                setattr(module, attribute, pickle.loads(self.definition))
            except Exception as error:
                raise _refusal(self.name, error) from None
        get_model(self.name)  # Imports the modules.
        self._restore_values()
        return get_model(self.name)

    def _restore_values(self) -> None:
        """An unchanged array stays the same object, since others may refer to it."""
        for label, owner in _owners([name for name in self.values if name in sys.modules]):
            for name, value in self.values.get(label, {}).items() - _plain_data(owner).items():
                setattr(owner, name, pickle.loads(value))


def _modules_beside(module: ModuleType) -> Iterator[str]:
    """The loaded ones in its folder, or for a notebook in the working directory."""
    file = getattr(module, "__file__", None)
    folder = Path(file).absolute().parent if file else Path.cwd()
    for name, each in list(sys.modules.items()):
        # Asking a lazy module for an attribute would load it.
        other = vars(each).get("__file__") if type(each) is ModuleType else None
        if other and Path(other).absolute().parent == folder and _is_importable(each):
            yield name


def _owners(modules: Iterable[str]) -> Iterator[tuple[str, object]]:
    """The modules and the classes that they define, each with a label."""
    for name in modules:
        yield name, sys.modules[name]
        for key, value in list(vars(sys.modules[name]).items()):
            if isinstance(value, type) and value.__module__ == name:
                yield f"{name}:{key}", value


def _plain_data(owner: object) -> dict[str, bytes]:
    return {
        name: pickle.dumps(value)
        for name, value in vars(owner).items()
        if not (name.startswith("_") and name.endswith("_")) and _is_plain(value)
    }


def _is_plain(value: Any, depth: int = 8) -> bool:
    """Numbers, texts, arrays and containers of them. The depth ends a list that holds itself."""
    if type(value) in (list, tuple, set, dict):
        items = value.items() if isinstance(value, dict) else value
        return depth > 0 and all(_is_plain(each, depth - 1) for each in items)
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return not value.dtype.hasobject
    return type(value) in _SCALARS


def _split(name: str) -> tuple[str, str]:
    module_name, _, path = name.partition(":")
    return module_name, path.partition(".")[0]


def _is_importable(module: ModuleType) -> bool:
    """Not so for a notebook, the running script under any name, or a module from off the path."""
    file = getattr(module, "__file__", None)
    script = getattr(sys.modules["__main__"], "__file__", None)
    if module.__name__ == "__main__" or _is_same_file(file, script):
        return False
    package = sys.modules.get(module.__name__.rpartition(".")[0])
    path = getattr(package, "__path__", None)
    specs = (finder.find_spec(module.__name__, path) for finder in sys.meta_path)
    return any(spec and _is_same_file(spec.origin, file) for spec in specs)


def _is_same_file(one: str | None, other: str | None) -> bool:
    return bool(one and other and Path(one).resolve() == Path(other).resolve())


def _refusal(name: str, error: Exception) -> PhaselineError:
    return PhaselineError(
        f"cannot send the model {name!r} to the workers ({error}); "
        "define it in a module beside the study"
    )
