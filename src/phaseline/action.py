"""Arithmetic on observables and parameters. An expression is parsed, and never executed."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phaseline.errors import PhaselineError

FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    "abs": np.abs,
    "real": np.real,
    "imag": np.imag,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "min": np.minimum,
    "max": np.maximum,
}
MAX_NESTING = 50

_SUMS: Mapping[str, np.ufunc] = {"+": np.add, "-": np.subtract}
_PRODUCTS: Mapping[str, np.ufunc] = {"*": np.multiply, "/": np.divide}
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_NAME = re.compile(rf"(?!(?:{'|'.join(FUNCTIONS)})\s*\()[^\W\d]\w*(?:\([0-9]+\))?")
_TOKEN = re.compile(rf"{_NUMBER.pattern}|{_NAME.pattern}|\w+|\*\*|\S")

Step = float | str | Callable[..., Any]


@dataclass(frozen=True)
class Expression:
    """A formula such as `N4/N41 - 1` or `abs(m)`. `N41(2)` is a name, not a call."""

    text: str
    steps: tuple[Step, ...]
    """Numbers, names and operations, in postfix order."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(step for step in self.steps if isinstance(step, str)))

    def evaluate(self, values: Mapping[str, ArrayLike]) -> NDArray[np.float64]:
        """The value for each sample. Where the formula is undefined, it is not finite."""
        stack: list[Any] = []
        for step in self.steps:
            if callable(step):
                with np.errstate(all="ignore"):
                    stack[-_arity(step) :] = [step(*stack[-_arity(step) :])]
            else:
                stack.append(self._look_up(step, values) if isinstance(step, str) else step)
        if np.iscomplexobj(stack[-1]):
            raise PhaselineError(f"{self.text!r} is complex; take its abs, real or imag")
        return np.asarray(stack.pop())

    def _look_up(self, name: str, values: Mapping[str, ArrayLike]) -> NDArray[Any]:
        try:
            found = np.asarray(values[name])
            return found if found.dtype.kind == "c" else np.asarray(found, dtype=np.float64)
        except (KeyError, ValueError):
            raise PhaselineError(
                f"in the expression {self.text!r}: {name!r} is no numeric observable or parameter"
            ) from None


def _arity(function: Callable[..., Any]) -> int:
    return function.nin if isinstance(function, np.ufunc) else 1


def parse(text: str) -> Expression:
    """Read numbers, names, `+ - * / **`, brackets and `FUNCTIONS`, with Python's precedence."""
    parser = _Parser(text)
    parser.read_sum(depth=0)
    parser.expect("")
    return Expression(text, tuple(parser.steps))


class _Parser:
    """Recursive descent. Python's own parser would refuse a coupling named `lambda`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.unread = ["", *reversed(_TOKEN.findall(text))]
        self.steps: list[Step] = []

    def read_sum(self, depth: int) -> None:
        self.read_product(depth)
        while self.unread[-1] in _SUMS:
            operation = _SUMS[self.unread.pop()]
            self.read_product(depth)
            self.steps.append(operation)

    def read_product(self, depth: int) -> None:
        self.read_factor(depth)
        while self.unread[-1] in _PRODUCTS:
            operation = _PRODUCTS[self.unread.pop()]
            self.read_factor(depth)
            self.steps.append(operation)

    def read_factor(self, depth: int) -> None:
        if depth > MAX_NESTING:
            self.refuse(f"at most {MAX_NESTING} levels of nesting")
        if self.accept("-"):
            self.read_factor(depth + 1)
            self.steps.append(np.negative)
        elif self.accept("+"):
            self.read_factor(depth + 1)
        else:
            self.read_operand(depth)
            if self.accept("**"):
                self.read_factor(depth + 1)
                self.steps.append(np.power)

    def read_operand(self, depth: int) -> None:
        token = self.unread[-1]
        if token == "(":
            self.read_brackets(1, depth)
        elif token in FUNCTIONS and self.unread[-2] == "(":
            function = FUNCTIONS[self.unread.pop()]
            self.read_brackets(_arity(function), depth)
            self.steps.append(function)
        elif _NUMBER.fullmatch(token):
            self.steps.append(float(self.unread.pop()))
        elif not _NAME.fullmatch(token):
            self.refuse("a number, a name or '('")
        elif self.unread[-2] == "(":
            self.refuse(f"one of the functions {', '.join(FUNCTIONS)}")
        else:
            self.steps.append(self.unread.pop())

    def read_brackets(self, arguments: int, depth: int) -> None:
        for opening in "(" + "," * (arguments - 1):
            self.expect(opening)
            self.read_sum(depth + 1)
        self.expect(")")

    def accept(self, token: str) -> bool:
        found = self.unread[-1] == token
        if found:
            self.unread.pop()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.refuse(repr(token) if token else "one of + - * / **")

    def refuse(self, expected: str) -> NoReturn:
        found = repr(self.unread[-1]) if self.unread[-1] else "the end"
        raise PhaselineError(f"in the expression {self.text!r}: expected {expected}, found {found}")
