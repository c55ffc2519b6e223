"""What whole cases are made of."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace
from numpy.typing import ArrayLike

from harness.generator.draw import Draw, holding
from harness.generator.typed import TypedDraw
from harness.ir import Case, DataType, Lifetime, Operand, Operation, TensorType, float32
from harness.ir.builder import scalar_type
from harness.ir.excerpts import graph_of

V = TypeVar("V")


def disputed(d: Draw, *classes: V) -> tuple[V, ...]:
    """Classes on which correct devices may differ, as where AOSP's runtime departs from its documentation.

    Only the tests draw them, to hold the reference to that runtime.
    """
    return () if d.is_extreme else classes


def tensor(
    kind: DataType,
    values: ArrayLike,
    scale: float = 0.0,
    zero_point: int = 0,
    lifetime: Lifetime = Lifetime.INPUT,
) -> Operand:
    """With these stored values."""
    return holding(TensorType(kind, (), float32(scale), zero_point), values, lifetime)


def absent(kind: DataType) -> Operand:
    """A quantised type needs a scale even where there is no value."""
    return Operand("", TensorType(kind, (), float(kind.is_quantized)), Lifetime.OMITTED)


def result(like: DataType | TensorType | Operand) -> Operand:
    """An output of unknown shape."""
    declared = like.type if isinstance(like, Operand) else like
    declared = TensorType(declared) if isinstance(declared, DataType) else declared.with_shape(())
    return Operand("", declared, Lifetime.OUTPUT)


def single(
    d: TypedDraw, operation: str, inputs: Sequence[Operand | float], outputs: Sequence[Operand]
) -> Case:
    """A plain number becomes a constant scalar."""
    given = [
        x if isinstance(x, Operand) else holding(scalar_type(x, d.form.kind), x, Lifetime.CONSTANT)
        for x in inputs
    ]
    operands = [replace(x, name=f"op{i}") for i, x in enumerate([*given, *outputs])]
    places = tuple(range(len(operands)))
    return Case("", (graph_of(operands, [Operation(operation, places[: len(given)], places[len(given) :])]),))
