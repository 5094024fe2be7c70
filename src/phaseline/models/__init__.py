"""The models by name. A model's kernels are imported only when a chain starts."""

from __future__ import annotations

from pkgutil import resolve_name

from pydantic import BaseModel

from phaseline.errors import PhaselineError
from phaseline.models.protocol import Chain, Model, require_members

__all__ = ["MODELS", "Chain", "Model", "get_model"]

MODELS = {"cdt": "phaseline.models.cdt.model:Cdt", "potts": "phaseline.models.potts.model:Potts"}


def get_model(name: str) -> Model:
    """A built-in model, or a user's "module:Class"."""
    if name not in MODELS and ":" not in name:
        raise PhaselineError(
            f'unknown model {name!r}; choose from {", ".join(MODELS)}, or give "module:Class"'
        )
    try:
        model_class = resolve_name(MODELS.get(name, name))
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise PhaselineError(f"cannot load the model {name!r}: {error}") from error
    if not isinstance(model_class, type):
        raise PhaselineError(f"the model {name!r} is not a class")
    require_members(model_class, Model, f"the model {name!r}")
    try:
        model = model_class()
    except TypeError as error:
        raise PhaselineError(
            f"cannot make the model {name!r} without arguments: {error}"
        ) from error
    if not (isinstance(model.parameters, type) and issubclass(model.parameters, BaseModel)):
        raise PhaselineError(
            f"`parameters` of the model {name!r} must be a subclass of phaseline.Parameters"
        )
    return model


def built_in(name: str) -> Model:
    """Never a user's "module:Class": only simulating imports code."""
    if name not in MODELS:
        raise PhaselineError(f"unknown model {name!r}; choose from {', '.join(MODELS)}")
    return get_model(name)
