"""One node while it is imported: what it reads, and how to add its operations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from harness.ir import Array, DataType, InvalidGraph, Lifetime, Operand, Shape, TensorType
from harness.ir.attributes import Activation
from harness.ir.builder import GraphBuilder, scalar_type
from harness.ir.signature import BOOL8, F32, I32
from harness.ir.types import ValueUnknown
from harness.ir.validate import check_limits, check_type

if TYPE_CHECKING:
    from onnx import NodeProto


_MOST_OPERATIONS = 20_000  # for one node, since a recurrence is unrolled


class NoCounterpart(Exception):
    """Our operations cannot express the node in this form. The message is a clause that says why."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise NoCounterpart(reason)


def axis_of(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"it names axis {axis} of a tensor of rank {rank}")
    return axis % rank


def plain(kind: DataType) -> TensorType:
    """The type of ordinary numbers. Narrow integers are the quantised kinds, in steps of 1."""
    return TensorType(kind, scale=1.0 if kind.is_quantized else 0.0)


def is_plain(declared: TensorType) -> bool:
    return not declared.kind.is_quantized or (declared.scale, declared.zero_point) == (1, 0)


def _wide(kind: DataType) -> DataType:
    return F32 if kind.is_float else I32 if kind.is_quantized else kind


@dataclass(eq=False)
class Value:
    """A tensor. Arithmetic on it adds operations, and a number there becomes a constant of its type."""

    context: "ImportContext"
    type: TensorType
    data: Array | None = None  # a constant's
    index: int | None = None  # a new constant gets one at its first use
    name: str = ""

    @property
    def kind(self) -> DataType:
        return self.type.kind

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def rank(self) -> int:
        return len(self.type.shape)

    @property
    def size(self) -> int:
        return self.type.size

    @property
    def values(self) -> Array:
        if self.data is None:
            raise NoCounterpart(f'"{self.name}" is only known when the model runs')
        return self.data

    def like(self, values: "Value | ArrayLike") -> "Value":
        """Numbers as a constant of this type."""
        return values if isinstance(values, Value) else self.context.constant(plain(self.kind), values)

    def apply(self, operation: str, *others: "Value | ArrayLike") -> "Value":
        """An element-wise operation whose result has this type."""
        return self.context.helper(operation, self, *map(self.like, others))

    def compare(self, operation: str, other: "Value | ArrayLike") -> "Value":
        return self.context.helper(operation, self, self.like(other), out=plain(BOOL8))

    def cast(self, kind: DataType) -> "Value":
        """As ONNX's Cast, so an integer that does not fit wraps. Our CAST would saturate."""
        x = self
        if x.kind is kind:
            return x
        if x.data is not None and np.can_cast(x.data.dtype, kind.dtype):
            return x.context.constant(plain(kind), x.data, x.name)
        if kind.is_quantized and not x.kind.is_float and not np.can_cast(x.kind.dtype, kind.dtype):
            x, (low, high) = x if x.kind.is_integer else x.cast(I32), kind.bounds
            x = (x - low if low else x).apply("FLOOR_MOD", high - low + 1)
            x = x + low if low else x
        return x.context.helper("CAST", x, out=plain(kind))

    def _fused(self, operation: str, other: "Value | ArrayLike") -> "Value":
        return self.context.helper(operation, self, self.like(other), Activation.NONE)

    def __add__(self, other: "Value | ArrayLike") -> "Value":
        return self._fused("ADD", other)

    def __sub__(self, other: "Value | ArrayLike") -> "Value":
        return self._fused("SUB", other)

    def __mul__(self, other: "Value | ArrayLike") -> "Value":
        return self._fused("MUL", other)

    def __truediv__(self, other: "Value | ArrayLike") -> "Value":
        return self._fused("DIV", other)

    def __rsub__(self, other: float) -> "Value":
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> "Value":
        return self.like(other) / self

    def __neg__(self) -> "Value":
        return self.apply("NEG")

    def __lt__(self, other: "Value | ArrayLike") -> "Value":
        return self.compare("LESS", other)

    def __gt__(self, other: "Value | ArrayLike") -> "Value":
        return self.compare("GREATER", other)


#: An operation's input. A number becomes a scalar, a sequence an int32 tensor, and None an omitted input.
Argument = Value | float | Sequence[Any] | None
Results = Value | Sequence[Value | None]


class ImportContext:
    def __init__(
        self,
        builder: GraphBuilder,
        node: "NodeProto",
        opset: int,
        inputs: Sequence[int | None],
        outputs: Sequence[TensorType | None],
        qdq: bool,
    ) -> None:
        self.builder, self.opset, self.outputs = builder, opset, outputs
        self.inputs = [None if index is None else self._value(index) for index in inputs]
        types = [*(x.type for x in self.inputs if x), *filter(None, outputs)]
        self.qdq = qdq or not all(map(is_plain, types))
        self.main: int | None = None  # a position among the builder's operations
        self._attributes = {each.name: each for each in node.attribute}
        self._first_operand, self._first_operation = builder.checkpoint()
        self._widened = False
        require(any(outputs), "none of its results is used")

    # What the node reads and writes.

    def input(self, position: int) -> Value:
        if (value := self.optional(position)) is None:
            raise NoCounterpart(f"it lacks its input {position}")
        return value

    def optional(self, position: int) -> Value | None:
        return self.inputs[position] if position < len(self.inputs) else None

    def every_input(self) -> list[Value]:
        return [self.input(position) for position in range(max(len(self.inputs), 1))]

    def output(self, position: int) -> TensorType | None:
        return self.outputs[position] if position < len(self.outputs) else None

    @property
    def out(self) -> TensorType:
        if (declared := self.output(0)) is None:
            raise NoCounterpart("its first result is not used")
        return declared

    def widen(self) -> None:
        """For a formula of several steps: its inputs become 32 bits wide, and `finish` narrows again."""
        require(not self.qdq, "it has no quantised form")
        self.inputs = [x and x.cast(_wide(x.kind)) for x in self.inputs]
        self._widened = True

    def widen_integers(self) -> None:
        """For arithmetic, since narrow integers wrap in ONNX, and saturate in our operations."""
        if not self.qdq and self.input(0).kind.is_quantized:
            self.widen()

    @property
    def result(self) -> TensorType:
        """The type in which to compute the first result."""
        return plain(_wide(self.out.kind)) if self._widened else self.out

    # Its attributes. Many became inputs in later opsets, and `at` is their position there.

    def has(self, name: str) -> bool:
        return name in self._attributes

    def attribute(self, name: str, *kinds: str) -> Any:
        """Its value, or None. `kinds` are the names of the attribute types that it may have."""
        from onnx import AttributeProto, helper

        if (found := self._attributes.get(name)) is None:
            return None
        allowed = [getattr(AttributeProto, kind) for kind in kinds]
        require(found.type in allowed and not found.ref_attr_name, f"its attribute {name} is no {kinds[0]}")
        return helper.get_attribute_value(found)

    def integers(self, name: str, default: Sequence[int] = (), at: int | None = None) -> list[int]:
        if at is not None and (x := self.optional(at)):
            require(x.kind.is_integer, f"its input {name} is {x.kind.label}")
            return list(x.values.ravel().tolist())
        found = self.attribute(name, "INTS", "INT")
        return [found] if isinstance(found, int) else list(default if found is None else found)

    def reals(self, name: str, default: Sequence[float] = (), at: int | None = None) -> list[float]:
        if at is not None and (x := self.optional(at)):
            require(not (x.type.blocks or x.type.channel_scales), f"its input {name} has several scales")
            values = (x.values.astype(np.float64) - x.type.zero_point) * (x.type.scale or 1)
            return list(np.ravel(values).tolist())
        found = self.attribute(name, "FLOATS", "FLOAT")
        return [found] if isinstance(found, float) else list(map(float, default if found is None else found))

    def integer(self, name: str, default: int = 0, at: int | None = None) -> int:
        found = self.integers(name, [default], at)
        require(len(found) == 1, f"it has {len(found)} values of {name}")
        return found[0]

    def real(self, name: str, default: float = 0.0, at: int | None = None) -> float:
        found = self.reals(name, [default], at)
        require(len(found) == 1, f"it has {len(found)} values of {name}")
        return found[0]

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.integer(name, default))

    def axis(self, rank: int, default: int = 0, name: str = "axis", at: int | None = None) -> int:
        return axis_of(self.integer(name, default, at), rank)

    def axes(self, rank: int, at: int | None = None) -> list[int]:
        """Counted from the start. It is empty if the node names none."""
        found = [axis_of(axis, rank) for axis in self.integers("axes", at=at)]
        require(len(set(found)) == len(found), "it names an axis twice")
        return found

    def text(self, name: str, default: str = "") -> str:
        found = self.attribute(name, "STRING")
        return default if found is None else str(found.decode(errors="replace"))

    def choice(self, name: str, *options: str) -> str:
        """One of the options that we can import. The first is the default."""
        found = self.text(name, options[0])
        require(found in options, f'its {name} is "{found}"')
        return found

    # What it becomes.

    def constant(self, declared: TensorType, values: ArrayLike, name: str = "") -> Value:
        """A constant with these stored values, and with their shape."""
        with np.errstate(over="ignore", invalid="ignore"):
            array = np.asarray(values).astype(declared.kind.dtype, copy=False)
        return Value(self, declared.with_shape(array.shape, static=True), array, name=name)

    def single(self, value: float) -> Value:
        """A float32 scalar, for a parameter that would lose too much as a float16."""
        return self.constant(TensorType(DataType.FLOAT32), value)

    def reserve(self, *shape: int) -> None:
        """Call it before making a table of this shape, which a file can make absurd."""
        self._checked(Operand("table", TensorType(DataType.TENSOR_INT64, shape), Lifetime.CONSTANT))

    def emit(self, operation: str, *arguments: Argument, out: TensorType | None = None) -> Value:
        """Adds an operation that does the node's own work. The first of these is the main one.

        The result has the type of `out`, or else that of the first tensor. The signature gives its shape.
        """
        return self.emit_many(operation, arguments, [out])[0]

    def emit_many(
        self, operation: str, arguments: Sequence[Argument], outs: Sequence[TensorType | None]
    ) -> list[Value]:
        if self.main is None:
            self.main = len(self.builder.operations)
        return self._add(operation, arguments, outs)

    def helper(self, operation: str, *arguments: Argument, out: TensorType | None = None) -> Value:
        """Adds an operation that only prepares or finishes that work."""
        return self._add(operation, arguments, [out])[0]

    def finish(self, results: Results) -> list[int | None]:
        """Holds the results to the declared types, and gives each an operand of its own."""
        values = [results] if isinstance(results, Value) else list(results)
        indexes: list[int | None] = []
        for position, declared in enumerate(self.outputs):
            x = values[position] if position < len(values) else None
            if declared is None:
                indexes.append(None)
                continue
            if x is None:
                raise NoCounterpart(f"no operation gives its output {position}")
            x = x.cast(declared.kind) if self._widened else x
            same = x.type == declared.with_shape(declared.shape, static=True)
            require(same, f"its output {position} is {declared}, but our operations give {x.type}")
            if x.data is not None or (x.index or 0) < self._first_operand or x.index in indexes:
                x = self.helper("RESHAPE", x, x.shape)
            indexes.append(x.index)
        return indexes

    def _value(self, index: int) -> Value:
        operand = self.builder.operands[index]
        data = operand.array() if operand.lifetime.is_constant else None
        declared = operand.type.with_shape(operand.type.shape, static=True)
        return Value(self, declared, data, index, operand.name)

    def _add(
        self, operation: str, arguments: Sequence[Argument], outs: Sequence[TensorType | None]
    ) -> list[Value]:
        count = len(self.builder.operations) - self._first_operation
        require(count < _MOST_OPERATIONS, f"it would take more than {_MOST_OPERATIONS:,} operations")
        first = next(x for x in arguments if isinstance(x, Value))
        inputs = [self._place(x, first.kind) for x in arguments]
        unshaped = [replace(out or first.type, shape=(), static=False) for out in outs]
        outputs = [self._checked(Operand("result", each, Lifetime.TEMPORARY)) for each in unshaped]
        try:
            types = self.builder.check(operation, inputs, outputs)
        except (InvalidGraph, ValueUnknown) as error:
            raise NoCounterpart(str(error)) from None
        return [self._value(index) for index in self.builder.emit(operation, inputs, types)]

    def _place(self, x: Argument, like: DataType) -> int:
        if x is None:
            return self.builder.add(Operand("", plain(like), Lifetime.OMITTED))
        if not isinstance(x, Value):
            declared = TensorType(I32) if isinstance(x, Sequence) else scalar_type(x, like)
            fits = declared.kind.is_float or all(abs(each) < 1 << 31 for each in np.ravel(x).tolist())
            require(fits, "it has a parameter beyond 32 bits")
            x = self.constant(declared, x)
        if x.index is None:
            operand = Operand(x.name, x.type, Lifetime.CONSTANT, x.values.tobytes() or None)
            x.index = self.builder.add(self._checked(operand))
        return x.index

    @staticmethod
    def _checked(operand: Operand) -> Operand:
        try:
            check_limits(operand.name, operand.type)
            check_type(operand.name, operand.type)
        except InvalidGraph as error:
            raise NoCounterpart(str(error)) from None
        return operand
