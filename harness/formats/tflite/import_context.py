"""One operator of a file while it is imported: what it reads, and how to add its operations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from harness.errors import InputError
from harness.formats.tflite.memory_budget import MemoryBudget
from harness.ir import (
    Array,
    DataType,
    Dialect,
    InvalidGraph,
    Lifetime,
    Operand,
    Shape,
    TensorType,
)
from harness.ir.builder import GraphBuilder, scalar_type
from harness.ir.signature import I32
from harness.ir.validate import check_limits, check_type

_OPERAND_BYTES = 512  # about what its objects take


class NoCounterpart(Exception):
    """Our operations cannot express the operator in this form. The message is a clause that says why."""


@dataclass(eq=False)
class Value:
    """A tensor, told from others by identity. As in TFLite, an empty shape is a scalar's."""

    type: TensorType
    data: Array | None = None
    name: str = ""
    omitted: bool = False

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
    def values(self) -> Array:
        if self.data is None:
            raise NoCounterpart(f'"{self.name}" is only known when the model runs')
        return self.data

    @property
    def nnapi_type(self) -> TensorType:
        if self.kind.is_tensor and not self.shape and not self.omitted:
            return self.type.with_shape((1,))
        return self.type


#: An operation's input. A number becomes a scalar operand, and None an omitted one.
Argument = Value | int | float | None


def constant(declared: TensorType, values: ArrayLike, name: str = "") -> Value:
    """A constant with these stored values, and with their shape."""
    array = np.asarray(values).astype(declared.kind.dtype, copy=False)
    return Value(declared.with_shape(array.shape), array, name)


def integers(values: ArrayLike) -> Value:
    return constant(TensorType(I32), values)


@dataclass
class ImportContext:
    """`outputs` are as the file declares them. As in TFLite, their shapes are worked out anew."""

    inputs: Sequence[Value | None]
    outputs: Sequence[TensorType]
    options: Mapping[str, float | tuple[int, ...]]
    budget: MemoryBudget
    builder: GraphBuilder
    dynamic: bool = False  # the declared shapes are no more than a guess
    main: int | None = None  # a position among the builder's operations
    hybrid: bool = False  # its weights were quantised, and its activations are not

    @property
    def out(self) -> TensorType:
        return self.outputs[0]

    @property
    def is_general(self) -> bool:
        """Whether NNAPI's forms have been tried already, and could not say it."""
        return self.builder.dialect is Dialect.GENERAL

    def input(self, position: int) -> Value:
        if (value := self.optional(position)) is None:
            raise InputError(f"lacks its input {position}")
        return value

    def optional(self, position: int) -> Value | None:
        return self.inputs[position] if position < len(self.inputs) else None

    def every_input(self) -> list[Value]:
        return [self.input(position) for position in range(max(len(self.inputs), 1))]

    def numbers(self, position: int, count: int | None = None) -> list[int]:
        """The values of an input that is a constant list of integers."""
        value = self.input(position)
        if value.kind is not I32 or count not in (None, value.type.size):
            raise NoCounterpart(f"its input {position} is {value.type}, not {count or 'some'} integers")
        self.budget.spend(value.type.nbytes * 8)
        return list(value.values.ravel().tolist())

    def real(self, option: str, default: float = 0.0) -> float:
        value = self.options.get(option, default)
        return default if isinstance(value, tuple) else float(value)

    def integer(self, option: str, default: int = 0) -> int:
        value = self.real(option, default)
        if not -(1 << 31) <= value < 1 << 31:
            raise InputError(f"has {value:g} as its option {option}")
        return int(value)

    def flag(self, option: str) -> bool:
        return bool(self.real(option))

    def listed(self, option: str) -> tuple[int, ...]:
        value = self.options.get(option)
        return value if isinstance(value, tuple) else ()

    def filled(self, declared: TensorType, value: float) -> Value:
        """A constant that holds one stored value throughout."""
        self.budget.spend(declared.nbytes)
        return Value(declared, np.full(declared.shape, value, declared.kind.dtype))

    def emit(self, operation: str, inputs: Sequence[Argument], out: TensorType | None = None) -> Value:
        """Adds an operation that does the operator's own work. The first of these is the main one."""
        return self.emit_many(operation, inputs, [out or self.out])[0]

    def helper(self, operation: str, inputs: Sequence[Argument], out: TensorType) -> Value:
        """Adds an operation that only prepares or finishes that work."""
        return self._add(operation, inputs, [out])[0]

    def emit_many(
        self, operation: str, inputs: Sequence[Argument], outs: Sequence[TensorType]
    ) -> list[Value]:
        if self.main is None:
            self.main = len(self.builder.operations)
        return self._add(operation, inputs, outs)

    def _add(self, operation: str, arguments: Sequence[Argument], outs: Sequence[TensorType]) -> list[Value]:
        like = next((x.kind for x in arguments if isinstance(x, Value)), outs[0].kind)
        values = [_as_value(x, like) for x in arguments]
        self.budget.spend(sum(_OPERAND_BYTES + len(x.type.channel_scales) for x in values))
        inputs = [place(x, self.builder, self.budget) for x in values]
        outputs = [Operand("result", out.with_shape(()), Lifetime.TEMPORARY) for out in outs]
        try:
            for operand in [*(self.builder.operands[i] for i in inputs), *outputs]:
                check_type(operand.name, operand.type)
                check_limits(operand.name, operand.type)
            inferred = self.builder.check(operation, inputs, outputs)
        except InvalidGraph as error:
            raise NoCounterpart(str(error)) from None
        results = []
        for out, shape in zip(
            outs, ((1,) if x.static and x.size else x.shape for x in inferred), strict=True
        ):
            if not shape and self.dynamic:
                raise NoCounterpart("the shape of its result is only known when the model runs")
            if 0 in (shape or out.shape):
                raise NoCounterpart("its result is empty")
            results.append(Value(out.with_shape(shape or out.shape)))
        indexes = self.builder.emit(operation, inputs, [x.nnapi_type for x in results])
        self.builder.places.update(zip(results, indexes, strict=True))
        return results


def place(value: Value, builder: GraphBuilder, budget: MemoryBudget) -> int:
    """The index of a value's operand, which is added at its first use. So none is left unused."""
    if value in builder.places:
        if value.name:  # a result is named after it was added
            builder.change(builder.places[value], name=value.name)
        return builder.places[value]
    if value.data is None:
        lifetime = Lifetime.OMITTED if value.omitted else Lifetime.TEMPORARY
        return builder.add(Operand(value.name, value.nnapi_type, lifetime), value)
    budget.spend(value.data.nbytes)
    data = value.data.tobytes() or None
    return builder.add(Operand(value.name, value.nnapi_type, Lifetime.CONSTANT, data), value)


def _as_value(argument: Argument, like: DataType) -> Value:
    if isinstance(argument, Value):
        return argument
    if argument is None:
        return Value(TensorType(like), omitted=True)
    return constant(scalar_type(argument, like), argument)
