"""How an operation's positional operands become named, validated attributes.

A signature is a frozen dataclass whose `read` takes the operands in order from a `Reader`. It is the
one place that knows an operation's forms, its rules and the types of its results.
"""

import math
from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import ClassVar, NoReturn, Self, TypeVar

import numpy as np

from harness.ir.graph import Graph, InvalidGraph, Operation
from harness.ir.record import Record
from harness.ir.types import DataType, Shape, Tensor, TensorType
from harness.ir.validate import check_limits

F32 = DataType.TENSOR_FLOAT32
F16 = DataType.TENSOR_FLOAT16
I32 = DataType.TENSOR_INT32
BOOL8 = DataType.TENSOR_BOOL8
U8 = DataType.TENSOR_QUANT8_ASYMM
I8 = DataType.TENSOR_QUANT8_ASYMM_SIGNED
SYMM8 = DataType.TENSOR_QUANT8_SYMM
PER_CHANNEL = DataType.TENSOR_QUANT8_SYMM_PER_CHANNEL
U16 = DataType.TENSOR_QUANT16_ASYMM
I16 = DataType.TENSOR_QUANT16_SYMM

Kinds = tuple[DataType, ...]
FLOAT: Kinds = (F32, F16)
QUANT8: Kinds = (U8, I8)
NUMERIC: Kinds = (*FLOAT, I32, *QUANT8)
UP_TO_4D = range(1, 5)

_INT32, _BOOL = DataType.INT32, DataType.BOOL

Choice = TypeVar("Choice", bound=IntEnum)
S = TypeVar("S", bound="Signature")

SIGNATURES: dict[str, type["Signature"]] = {}


class Signature(Record):
    """A decoded operation. Subclasses are dataclasses; `name=` binds one to an NNAPI operation."""

    name: ClassVar[str]
    kinds: ClassVar[Kinds]  # the types that the operation's data can have

    def __init_subclass__(cls, name: str | None = None) -> None:
        super().__init_subclass__()
        if name:
            cls.name = name
            SIGNATURES[name] = cls

    @classmethod
    def read(cls, r: "Reader") -> Self:
        """Reads every input in order, then declares every output in order."""
        raise NotImplementedError


class Reader:
    """Hands a signature an operation's operands one by one, and words the errors."""

    def __init__(
        self,
        graph: Graph,
        operation: Operation,
        inputs: Sequence[Tensor | None],
        graphs: Sequence[Graph] = (),
    ) -> None:
        """`inputs` has None for each operand that is passed as `(NULL, 0)`. IF and WHILE need `graphs`."""
        self._graphs = graphs
        self._graph = graph
        self._operation = operation
        self._inputs = inputs
        self._roles: list[str] = []
        self._taken: list[Tensor | None] = []
        self.results: list[TensorType] = []

    def decode(self, signature: type[S]) -> S:
        """Decodes the whole operation. `results` then holds the outputs' types, with their shapes."""
        decoded = signature.read(self)
        if len(self._roles) != len(self._inputs):
            self.fail(f"has {self.count} inputs, but this form takes {len(self._roles)}")
        if len(self.results) != len(self._operation.outputs):
            self.fail(f"has {self.output_count} outputs, but this form gives {len(self.results)}")
        return decoded

    def confirm(self, shapes: Sequence[Shape]) -> None:
        """Checks the shapes that were computed, since some depend on values and cannot be inferred."""
        if shapes == [result.shape for result in self.results]:
            return
        for position, (result, shape) in enumerate(zip(self.results, shapes, strict=True)):
            if not result.admits(shape):
                problem = f"has shape {list(result.shape)}, but the result has {list(shape)}"
                self._fail_output(problem, position)

    @property
    def count(self) -> int:
        return len(self._inputs)

    @property
    def remaining(self) -> int:
        return len(self._inputs) - len(self._roles)

    @property
    def output_count(self) -> int:
        return len(self._operation.outputs)

    def kind_at(self, position: int) -> DataType | None:
        """The type of an input, without taking it. Some forms differ by nothing else."""
        return self.declared_input(position).kind if position < len(self._inputs) else None

    def declared_input(self, position: int) -> TensorType:
        return self._graph.operands[self._operation.inputs[position]].type

    def arity(self, *counts: int) -> None:
        if self.count not in counts:
            self.fail(f"has {self.count} inputs, but takes {_either(counts)}")

    def tensor(self, role: str, kinds: Kinds | DataType, rank: int | Collection[int] | None = None) -> Tensor:
        """The next input. One without data is empty if its shape has a 0, and an error otherwise."""
        tensor = self._take(role, kinds)
        if tensor is None:
            declared = self.declared_input(len(self._roles) - 1)
            if declared.size:
                self.fail("is omitted, but is required", role)
            tensor = self._taken[-1] = Tensor(declared, np.empty(declared.shape, declared.kind.dtype))
        if rank is not None:
            self._check_rank(tensor, rank)
        return tensor

    def optional(
        self, role: str, kinds: Kinds | DataType, rank: int | Collection[int] | None = None
    ) -> Tensor | None:
        """The next input, or None if it is omitted."""
        tensor = self._take(role, kinds)
        if tensor is not None and rank is not None:
            self._check_rank(tensor, rank)
        return tensor

    def subgraph(self, role: str) -> tuple[int, Graph]:
        """The next input, which refers to another graph: its index, and the graph."""
        self._take(role, DataType.SUBGRAPH)
        number = self._graph.operands[self._operation.inputs[len(self._roles) - 1]].graph or 0
        return number, self._graphs[number]

    def integer(self, role: str, least: int | None = None) -> int:
        value = int(self.tensor(role, _INT32).values)
        if least is not None and value < least:
            self.fail(f"is {value}, but must be at least {least}", role)
        return value

    def flag(self, role: str) -> bool:
        return bool(self.tensor(role, _BOOL).values)

    def real(self, role: str, like: Tensor | None = None) -> float:
        """A float scalar: FLOAT16 where `like` is a float16 tensor, and otherwise FLOAT32."""
        kind = DataType.FLOAT16 if like is not None and like.kind is F16 else DataType.FLOAT32
        return float(self.tensor(role, kind).values)

    def choice(self, role: str, options: type[Choice]) -> Choice:
        value = self.integer(role)
        try:
            return options(value)
        except ValueError:
            self.fail(f"is {value}, but must be {_either([f'{o:d} ({o.name})' for o in options])}", role)

    def axis(self, role: str, rank: int) -> int:
        """An axis that may count from the end, as one that counts from the start."""
        value = self.integer(role)
        if not -rank <= value < rank:
            self.fail(f"is {value}, but must be from {-rank} to {rank - 1}", role)
        return value % rank

    def shaped(self, tensor: Tensor | None, *shape: int) -> None:
        """Requires that an input, unless it is omitted, has exactly this shape."""
        if tensor is not None and tensor.type.shape != shape:
            self.fail(f"has shape {list(tensor.shape)}, but must have {list(shape)}", tensor)

    def broadcast(self, a: Tensor, b: Tensor) -> Shape:
        first, second = a.type.shape, b.type.shape
        if first == second or (first and second == (1,)):
            return first
        try:
            return np.broadcast_shapes(first, second)
        except ValueError:
            self.fail(f"has shape {list(b.shape)}, which does not broadcast with {list(a.shape)}", b)

    def declared_output(self) -> TensorType:
        """The next output as the graph declares it, without taking it."""
        try:
            index = self._operation.outputs[len(self.results)]
        except IndexError:
            self.fail(f"has {self.output_count} outputs, but this form gives more")
        return self._graph.operands[index].type

    def output(self, kinds: Kinds | DataType, shape: Sequence[int] | None) -> TensorType:
        """The next output, with its inferred shape. None says that it depends on values not yet known."""
        declared = self.declared_output()
        if declared.kind is not kinds and declared.kind not in _as_kinds(kinds):
            self._fail_output(f"is {declared.kind}, but must be {_either(_as_kinds(kinds))}")
        if shape is not None and tuple(shape) != declared.shape:
            inferred = tuple(map(int, shape))
            if not declared.admits(inferred):
                self._fail_output(f"has shape {list(declared.shape)}, but the result has {list(inferred)}")
            if inferred != declared.shape:
                declared = declared.with_shape(inferred)
                check_limits(f"{self._operation.type}'s output {len(self.results)}", declared)
        self.results.append(declared)
        return declared

    def output_like(self, source: Tensor, shape: Sequence[int] | None) -> TensorType:
        """The next output, which must have the type and the quantisation of `source`."""
        if source.kind.is_quantized:
            return self.output_quantized(source.kind, shape, source.scale, source.zero_point)
        return self.output(source.kind, shape)

    def output_quantized(
        self, kind: DataType, shape: Sequence[int] | None, scale: float, zero_point: int
    ) -> TensorType:
        """The next output, whose quantisation the operation fixes."""
        declared = self.declared_output()
        if declared.kind is kind and (problem := _quantization_problem(declared, scale, zero_point)):
            self._fail_output(problem)
        return self.output(kind, shape)

    def quantized(self, tensor: Tensor, scale: float, zero_point: int) -> None:
        """Requires that an input has this scale and zero point."""
        if problem := _quantization_problem(tensor.type, scale, zero_point):
            self.fail(problem, tensor)

    def require(self, condition: object, problem: str, culprit: Tensor | str | None = None) -> None:
        if not condition:
            self.fail(problem, culprit)

    def fail(self, problem: str, culprit: Tensor | str | None = None) -> NoReturn:
        """Raises an error that names the operation and, by its tensor or its role, the input at fault."""
        if culprit is None:
            raise InvalidGraph(f"{self._operation.type} {problem}")
        candidates: Sequence[object] = self._roles if isinstance(culprit, str) else self._taken
        position = max(i for i, candidate in enumerate(candidates) if candidate == culprit)
        name = self._graph.operands[self._operation.inputs[position]].name
        raise InvalidGraph(
            f'{self._operation.type}: input {position} ({self._roles[position]}, "{name}") {problem}'
        )

    def _take(self, role: str, kinds: Kinds | DataType) -> Tensor | None:
        position = len(self._roles)
        try:
            tensor = self._inputs[position]
        except IndexError:
            self.fail(f"has {self.count} inputs, and lacks input {position} ({role})")
        self._roles.append(role)
        self._taken.append(tensor)
        kind = self._graph.operands[self._operation.inputs[position]].type.kind
        if kind is not kinds and kind not in _as_kinds(kinds):
            self.fail(f"is {kind}, but must be {_either(_as_kinds(kinds))}", role)
        return tensor

    def _check_rank(self, tensor: Tensor, rank: int | Collection[int]) -> None:
        allowed = (rank,) if isinstance(rank, int) else rank
        if len(tensor.type.shape) not in allowed:
            self.fail(f"has rank {tensor.rank}, but must have rank {_either(list(allowed))}", tensor)

    def _fail_output(self, problem: str, position: int | None = None) -> NoReturn:
        position = len(self.results) if position is None else position
        name = self._graph.operands[self._operation.outputs[position]].name
        raise InvalidGraph(f'{self._operation.type}: output {position} ("{name}") {problem}')


def _quantization_problem(declared: TensorType, scale: float, zero_point: int) -> str | None:
    # NNAPI allows a millionth, since a bias scale is a product that was rounded to float32.
    if math.isclose(declared.scale, scale, rel_tol=1e-6) and declared.zero_point == zero_point:
        return None
    return (
        f"has scale {declared.scale:g} and zero point {declared.zero_point}, "
        f"but must have {scale:g} and {zero_point}"
    )


def _as_kinds(kinds: Kinds | DataType) -> Kinds:
    return (kinds,) if isinstance(kinds, DataType) else kinds


def _either(options: Sequence[object]) -> str:
    *rest, last = map(str, options)
    return f"{', '.join(rest)} or {last}" if rest else last
