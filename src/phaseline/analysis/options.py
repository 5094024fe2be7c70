"""The `[analysis]` table of a study, and the options of `analyze`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from phaseline.analysis.prepare.anchors import Anchors, read_anchors
from phaseline.detectors import CNN, DETECTORS
from phaseline.errors import PhaselineError, suggest
from phaseline.scan import Physics, Scan, split_couplings


class Options(BaseModel):
    """How to analyse a scan. Whatever is left out comes from the scan's `Physics`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    coupling: str | None = None
    """The parameter along which a transition is sought. Two, as "a,b" or a list, give a diagram."""
    anchors: Anchors = {}
    """The names of a diagram's phases, each with a place or a list of places inside it."""
    features: list[str] | None = Field(default=None, min_length=1)
    """The observables that detectors see."""
    detectors: list[Any] = Field(default=list(DETECTORS))
    """Names, scikit-learn estimators, or pairs of a label and an estimator.
    With none, only the verdict is worked out."""
    order_parameters: list[str] | dict[str, str] | None = None
    """Expressions or names of the model's order parameters; or a table of name to expression."""
    reweighting: Literal["multi", "single", "none"] = "multi"
    cnn_weights: str | None = None
    """What `phaseline train-cnn` wrote, in place of the weights that come with the package."""
    cnn_device: str = "cpu"
    """Where the CNN reads: `cpu`, `cuda`, `cuda:1`, `mps`, or `auto` for a GPU if there is one."""

    size: str | None = None
    """The parameter that gives the size of the system."""
    dimension: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """volume = size ** dimension."""
    action: str | None = None
    """S in the weight exp(-S)."""
    model: str | None = None
    """The built-in model that the samples come from. It gives their `Physics`."""

    @field_validator("coupling", mode="before")
    @classmethod
    def _join_couplings(cls, given: Any) -> Any:
        is_names = isinstance(given, list | tuple) and all(isinstance(each, str) for each in given)
        if not is_names and not (isinstance(given, str) and "," in given):
            return given
        names = [name.strip() for name in (given if is_names else split_couplings(given))]
        if len(names) not in (1, 2) or len(set(filter(None, names))) < len(names):
            raise ValueError("expected one name, or two different names for a phase diagram")
        return ",".join(names)

    @field_validator("anchors", mode="before")
    @classmethod
    def _read_anchors(cls, given: Any) -> Anchors:
        return read_anchors(given)

    @field_validator("detectors", mode="before")
    @classmethod
    def _check_detectors(cls, detectors: Any) -> Any:
        # Otherwise a lone pipeline would be taken for the list of its steps.
        if not isinstance(detectors, list | tuple):
            raise ValueError("expected a list")
        for each in detectors:
            if not isinstance(each, str):
                _check_estimator(*_labelled(each))
        return detectors

    @classmethod
    def of(cls, given: dict[str, Any]) -> Options:
        """As `Options(**given)`, but a fault raises `PhaselineError`."""
        for name in given:
            _require_known("option", name, list(cls.model_fields))
        try:
            return cls(**given)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ")
            raise PhaselineError(f"the option {fault['loc'][0]}: {cause}") from None

    @property
    def couplings(self) -> list[str]:
        return [] if self.coupling is None else split_couplings(self.coupling)

    def learners(self) -> dict[str, Any]:
        """Label to name or estimator, for the detectors that are trained on the scan."""
        found: dict[str, Any] = {}
        for each in self.detectors:
            if not isinstance(each, str):
                stem, estimator = _labelled(each)
                labels = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
                found[next(label for label in labels if label not in found)] = estimator
            elif each != CNN:
                found[each] = each
        return found

    def for_verdict(self, coupling: str) -> Options:
        """They give the verdict along this coupling, and nothing else."""
        return self.model_copy(update={"coupling": coupling, "detectors": []})

    def override(self, physics: Physics) -> Physics:
        return replace(
            physics, **self.model_dump(include={"size", "dimension", "action"}, exclude_none=True)
        )

    def check_physics(self, observables: Iterable[str], parameter_names: Iterable[str]) -> None:
        """Raise `PhaselineError` if the size or the action names what a scan lacks."""
        from phaseline.action import parse

        parameters = list(parameter_names)
        if self.size is not None:
            _require_known("size", self.size, parameters)
        known = [*observables, *parameters]
        for name in parse(self.action).names if self.action is not None else ():
            _require_known(f"name in the action {self.action!r}:", name, known)

    def wanted_features(self, scan: Scan) -> list[str]:
        """Those asked for, or else the model's, or else every column of numbers."""
        return list(dict.fromkeys(self.features or scan.physics.features or scan.numeric_columns))

    def named_order_parameters(self, physics: Physics) -> dict[str, str]:
        """Name to expression."""
        if self.order_parameters is None:
            return dict(physics.order_parameters)
        if isinstance(self.order_parameters, dict):
            return dict(self.order_parameters)
        return {text: physics.order_parameters.get(text, text) for text in self.order_parameters}

    def check(
        self, physics: Physics, observables: Iterable[str], parameter_names: Iterable[str]
    ) -> None:
        """Raise `PhaselineError` for the first name that such a scan would not have."""
        from phaseline.action import parse  # NumPy is too slow to import for `--help`

        columns, parameters = list(observables), list(parameter_names)
        self.check_physics(columns, parameters)
        for coupling in self.couplings:
            if coupling == physics.size:
                raise PhaselineError(f"{coupling!r} is the size, so it cannot be the coupling")
            _require_known("coupling", coupling, parameters)
        for name, places in self.anchors.items():
            for coupling in (coupling for place in places for coupling in place):
                _require_known(f"coupling in the anchor {name!r}:", coupling, parameters)
        for detector in self.detectors:
            if isinstance(detector, str):
                _require_known("detector", detector, [*DETECTORS, CNN])
        if CNN in self.detectors and not (
            physics.colours and physics.size and physics.dimension == 2
        ):
            raise PhaselineError(
                f"the detector {CNN!r} reads the configurations of a two-dimensional lattice, "
                "and these runs are not on one"
            )
        for feature in self.features or ():
            if feature in parameters:
                raise PhaselineError(f"{feature!r} is a parameter, so it cannot be a feature")
            _require_known("feature", feature, columns)
        for text in self.named_order_parameters(physics).values():
            for name in parse(text).names:
                _require_known(f"name in the order parameter {text!r}:", name, columns + parameters)


def _labelled(given: Any) -> tuple[str, Any]:
    if isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str):
        return given
    steps = getattr(given, "steps", None)
    return type(steps[-1][1] if isinstance(steps, list) else given).__name__, given


def _check_estimator(label: str, estimator: Any) -> None:
    if isinstance(estimator, type):
        raise ValueError(f"give an instance, {estimator.__name__}(), not the class")
    if not (hasattr(estimator, "fit") and hasattr(estimator, "__sklearn_tags__")):
        raise ValueError(f"{estimator!r} is neither a name nor a scikit-learn estimator")
    if not (hasattr(estimator, "predict") or hasattr(estimator, "fit_predict")):
        raise ValueError(f"{label} predicts nothing; follow it with a classifier in a pipeline")
    if label in (*DETECTORS, CNN):
        raise ValueError(f"the label {label!r} is that of a built-in detector")


def _require_known(kind: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise PhaselineError(f"unknown {kind} {name!r}; {suggest(name, known)}")
