"""Brings a model to a local worker: a new interpreter, which must not run the user's script."""

from __future__ import annotations

import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import cloudpickle

from phaseline.errors import PhaselineError
from phaseline.models import Model, get_model


@dataclass(frozen=True)
class PackedModel:
    name: str
    arguments: list[str]
    """The command line, which a model may read."""
    definition: bytes | None
    """The class and all that it uses of its module, unless a worker can import that."""

    @classmethod
    def pack(cls, name: str) -> PackedModel:
        module_name, attribute = _split(name)
        module = sys.modules.get(module_name) if attribute else None
        if module is None or _is_importable(module):
            return cls(name, sys.argv, None)
        cloudpickle.register_pickle_by_value(module)
        try:
            return cls(name, sys.argv, cloudpickle.dumps(getattr(module, attribute)))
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
        return get_model(self.name)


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
