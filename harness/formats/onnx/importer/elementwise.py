"""Arithmetic, mathematical functions and logic."""

import math
from collections.abc import Callable
from functools import reduce

from harness.formats.onnx.importer.common import where
from harness.formats.onnx.importer.context import ImportContext, Value, require
from harness.formats.onnx.importer.registry import imports, imports_as
from harness.ir.attributes import Activation

_MOST_FACTORS = 64  # a greater power of 2 overflows every integer


def _upper(*operators: str) -> dict[str, str]:
    return {operator: operator.upper() for operator in operators}


@imports_as(
    _upper("Ceil", "Cos", "Erf", "Exp", "Floor", "Log", "Reciprocal", "Round", "Sin", "Sqrt"), quantized=True
)
def function(operation: str, s: ImportContext) -> Value:
    require(s.qdq or s.input(0).kind.is_float, "its input is no float")
    return s.emit(operation, s.input(0), out=s.out)


@imports_as(_upper("Abs", "Neg", "Sign"), quantized=True)
def signed(operation: str, s: ImportContext) -> Value:
    s.widen_integers()
    return s.emit(operation, s.input(0), out=s.result)


@imports_as(_upper("Add", "Sub", "Mul"), quantized=True)
def arithmetic(operation: str, s: ImportContext) -> Value:
    s.widen_integers()
    return s.emit(operation, s.input(0), s.input(1), Activation.NONE, out=s.result)


@imports("Div", quantized=True)
def div(s: ImportContext) -> Value:
    s.widen_integers()
    a, b = s.input(0), s.input(1)
    if a.kind.is_integer:  # ONNX rounds towards 0 and we round down, which agree where nothing remains
        a = a - _remainder(a, b)
    return s.emit("DIV", a, b, Activation.NONE, out=s.result)


@imports("Mod")
def mod(s: ImportContext) -> Value:
    s.widen_integers()
    a, b = s.input(0), s.input(1)
    return _remainder(a, b) if s.flag("fmod") else s.emit("FLOOR_MOD", a, b)


def _remainder(a: Value, b: Value) -> Value:
    """With the sign of `a`."""
    if a.kind.is_float:
        size = a.apply("ABS").apply("FLOOR_MOD", b.apply("ABS"))
        return where(a < 0, -size, size)
    rest = a.apply("FLOOR_MOD", b)
    overshoots = (a < 0).compare("NOT_EQUAL", b < 0).apply("LOGICAL_AND", rest.compare("NOT_EQUAL", 0))
    return where(overshoots, rest - b, rest)


@imports("Pow", quantized=True)
def power(s: ImportContext) -> Value:
    x, exponent = s.input(0), s.input(1)
    if x.kind.is_integer:
        count = s.real("exponent", at=1)
        require(count in range(1, _MOST_FACTORS), f"it raises integers to the power of {count:g}")
        return reduce(Value.__mul__, [x] * int(count))
    if x.kind is not exponent.kind:
        s.widen()
        x, exponent = s.input(0), s.input(1).cast(s.input(0).kind)
    return s.emit("POW", x, exponent, out=s.result)


@imports_as({"Max": "MAXIMUM", "Min": "MINIMUM"}, quantized=True)
def extremum(operation: str, s: ImportContext) -> Value:
    return reduce(lambda a, b: s.emit(operation, a, b, out=s.out), s.every_input())


@imports("Sum", quantized=True)
def add_all(s: ImportContext) -> Value:
    if len(s.inputs) == 2:
        return arithmetic("ADD", s)
    s.widen()
    return reduce(Value.__add__, s.every_input())


@imports("Mean")
def mean(s: ImportContext) -> Value:
    s.widen()
    return reduce(Value.__add__, s.every_input()) / len(s.inputs)


# These formulas keep their precision near 0, which the textbook ones lose.


def _cosh(x: Value) -> Value:
    return (x.apply("EXP") + (-x).apply("EXP")) / 2


def _log1p(x: Value) -> Value:
    """The quotient undoes the rounding of the sum."""
    rounded = x + 1
    is_own_answer = rounded.compare("EQUAL", 1).apply("LOGICAL_OR", x.compare("EQUAL", math.inf))
    return where(is_own_answer, x, rounded.apply("LOG") * (x / where(is_own_answer, 1, rounded - 1)))


_FORMULAS: dict[str, Callable[[Value], Value]] = {
    "Tan": lambda x: x.apply("SIN") / x.apply("COS"),
    "Cosh": _cosh,
    "Sinh": lambda x: x.apply("TANH") * _cosh(x),
    "Expm1": lambda x: where(x.apply("ABS") < 2**-24, x, (x / 2).apply("TANH") * (x.apply("EXP") + 1)),
    "Log1p": _log1p,
    "Atanh": lambda x: (_log1p(x) - _log1p(-x)) / 2,
}


@imports_as({operator: operator for operator in _FORMULAS})
def formula(operator: str, s: ImportContext) -> Value:
    s.widen()
    return _FORMULAS[operator](s.input(0))


@imports_as(
    {
        **_upper("Equal", "Less", "Greater"),
        "LessOrEqual": "LESS_EQUAL",
        "GreaterOrEqual": "GREATER_EQUAL",
        "And": "LOGICAL_AND",
        "Or": "LOGICAL_OR",
        "Xor": "NOT_EQUAL",
    }
)
def predicate(operation: str, s: ImportContext) -> Value:
    return s.emit(operation, s.input(0), s.input(1), out=s.out)


@imports("Not")
def logical_not(s: ImportContext) -> Value:
    return s.emit("LOGICAL_NOT", s.input(0))


@imports("BitwiseNot")
def bitwise_not(s: ImportContext) -> Value:
    s.widen_integers()
    return -1 - s.input(0)


@imports("IsNaN")
def is_nan(s: ImportContext) -> Value:
    return s.input(0).compare("NOT_EQUAL", s.input(0))


@imports("IsInf")
def is_inf(s: ImportContext) -> Value:
    x, above, below = s.input(0), s.flag("detect_positive", True), s.flag("detect_negative", True)
    sought = math.inf if above else -math.inf if below else math.nan  # which nothing equals
    return (x.apply("ABS") if above and below else x).compare("EQUAL", sought)


@imports("Where", quantized=True)
def select(s: ImportContext) -> Value:
    return s.emit("SELECT", s.input(0), s.input(1), s.input(2), out=s.out)


@imports("Cast", "CastLike")
def cast(s: ImportContext) -> Value:
    x, kind = s.input(0), s.out.kind
    require(
        kind.element.bits >= 8 or not x.kind.is_float, "runtimes round a float to 4 bits in different ways"
    )
    return s.emit("CAST", x, out=s.out) if x.data is not None and not kind.is_quantized else x.cast(kind)
