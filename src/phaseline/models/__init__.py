"""The models by name. A model's kernels are imported only when a chain starts."""

from __future__ import annotations

from pkgutil import resolve_name

from phaseline.errors import PhaselineError
from phaseline.models.protocol import Chain, Model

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
    except (ImportError, AttributeError, ValueError) as error:
        raise PhaselineError(f"cannot load the model {name!r}: {error}") from error
    return model_class()
