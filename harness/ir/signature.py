"""How an operation's positional operands become named, validated attributes.

A signature is a frozen dataclass whose `read` takes the operands in order from a `Reader`. It is the
one place that knows an operation's forms, its rules and the types of its results. It says what the operation
means; what NNAPI refuses beyond that is in `nnapi/restrictions.py`.
"""

import math
from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import ClassVar, NoReturn, Self, TypeVar

import numpy as np

from harness.ir.axes import from_start
from harness.ir.graph import Dialect, Graph, InvalidGraph, Operation
from harness.ir.nnapi import restrictions
from harness.ir.nnapi.codes import OPERATION_CODES
from harness.ir.ops import SIGNATURES, signatures
from harness.ir.record import Record
from harness.ir.traits import Traits
from harness.ir.types import DataType, Shape, Tensor, TensorType
from harness.ir.validate import check_limits

F32 = DataType.TENSOR_FLOAT32
F16 = DataType.TENSOR_FLOAT16
BF16 = DataType.TENSOR_BFLOAT16
I32 = DataType.TENSOR_INT32
I64 = DataType.TENSOR_INT64
BOOL8 = DataType.TENSOR_BOOL8
U8 = DataType.TENSOR_QUANT8_ASYMM
I8 = DataType.TENSOR_QUANT8_ASYMM_SIGNED
SYMM8 = DataType.TENSOR_QUANT8_SYMM
PER_CHANNEL = DataType.TENSOR_QUANT8_SYMM_PER_CHANNEL
U16 = DataType.TENSOR_QUANT16_ASYMM
I16 = DataType.TENSOR_QUANT16_SYMM
I4 = DataType.TENSOR_QUANT4_ASYMM_SIGNED

Kinds = tuple[DataType, ...]
FLOAT: Kinds = (F32, F16)
QUANT8: Kinds = (U8, I8)
NUMERIC: Kinds = (*FLOAT, I32, *QUANT8)
REAL: Kinds = (*FLOAT, BF16)
INTEGER: Kinds = (I32, I64)
QUANTIZED: Kinds = (*QUANT8, SYMM8, U16, I16, I4)
NUMBERS: Kinds = (*REAL, *INTEGER, *QUANTIZED)
MOVABLE: Kinds = (*NUMBERS, BOOL8)  # all but PER_CHANNEL, whose scales would have to move too

_INT32, _BOOL = DataType.INT32, DataType.BOOL

Choice = TypeVar("Choice", bound=IntEnum)
S = TypeVar("S", bound="Signature")


class Signature(Record):
    """A decoded operation. Subclasses are dataclasses; `name=` makes one an operation."""

    name: ClassVar[str]
    kinds: ClassVar[Kinds]  # the types that the operation's data can have
    traits: ClassVar[Traits]

    # Where the operands are that have a special part.
    data_input: ClassVar[int | None] = 0  # None if only its outputs have the type of its data
    domain_input: ClassVar[int] = 0  # the one that `traits.domain` is about
    weights_input: ClassVar[int | None] = None  # the one that may be quantised in a way of its own
    # Those in eighths of a pixel when quantised, with their types. Outputs count from the end.
    coordinates: ClassVar[tuple[tuple[int, DataType], ...]] = ()

    def __init_subclass__(cls, name: str | None = None) -> None:
        super().__init_subclass__()
        if name:
            cls.name = name
            SIGNATURES[name] = cls

    @classmethod
    def read(cls, r: "Reader") -> Self:
        """Reads every input in order, then declares every output in order."""
        raise NotImplementedError

    @classmethod
    def _output(cls, r: "Reader", x: Tensor, shape: Sequence[int] | None) -> TensorType:
        """For a family in which some only copy elements, and so keep their quantisation."""
        return r.output_like(x, shape) if cls.traits.is_exact else r.output_from(x, shape)

    @classmethod
    def has(cls, field: str) -> bool:
        return field in cls._names


def decode(
    graph: Graph, operation: Operation, graphs: Sequence[Graph] = ()
) -> tuple[Signature, list[TensorType]]:
    """Checks one operation alone, on the values that its operands hold. Also gives its outputs' types.

    Raises `InvalidGraph`, or `ValueUnknown` if it needs a value that is only known when the graph runs.
    """
    if operation.type not in signatures():
        raise InvalidGraph(f"{operation.type} has no signature")
    reader = Reader(graph, operation, [graph.operands[i].tensor() for i in operation.inputs], graphs)
    return reader.decode(signatures()[operation.type]), reader.results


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
        try:
            decoded = signature.read(self)
        except InvalidGraph:
            self._check_nnapi_kind(signature)  # which is the likelier cause
            raise
        if len(self._roles) != len(self._inputs):
            self.fail(f"has {self.count} inputs, but this form takes {len(self._roles)}")
        if len(self.results) != len(self._operation.outputs):
            self.fail(f"has {self.output_count} outputs, but this form gives {len(self.results)}")
        if signature.data_input is not None and (data := self._taken[signature.data_input]) is not None:
            operands = [x for x in self._taken[:2] if x is not None and x.type.kind is data.type.kind]
            try:
                restrictions.check(self, decoded, data, operands)
            except InvalidGraph:
                if self.is_nnapi:  # asked last, since that takes longer and nearly every operation passes
                    raise
        return decoded

    @property
    def is_nnapi(self) -> bool:
        """Whether NNAPI's restrictions hold. It has none for an operation or a type that it lacks."""
        graph, op = self._graph, self._operation
        if graph.dialect is not Dialect.NNAPI or op.type not in OPERATION_CODES:
            return False
        return not any(restrictions.missing_type(graph.operands[i].type) for i in op.inputs + op.outputs)

    def collapsed(self, shape: Shape) -> Shape:
        """The shape of a result that may have lost every axis. NNAPI has no tensor of rank 0.

        Any other graph may do without one too, by declaring a vector.
        """
        if shape:
            return shape
        return (1,) if self.is_nnapi or self.declared_output().shape in ((1,), (0,)) else ()

    def declares(self, kinds: Kinds) -> bool:
        """Whether the graph declares the next output as one of these types."""
        return self.declared_output().kind in kinds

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
            self.ranked(tensor, rank)
        return tensor

    def optional(
        self, role: str, kinds: Kinds | DataType, rank: int | Collection[int] | None = None
    ) -> Tensor | None:
        """The next input, or None if it is omitted."""
        tensor = self._take(role, kinds)
        if tensor is not None and rank is not None:
            self.ranked(tensor, rank)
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
        return self.within(self.integer(role), rank, role)

    def within(self, value: int, rank: int, role: str) -> int:
        """As `axis`, for one that was read before its tensor."""
        self.require(rank, f"is {value}, but a scalar has no axis", role)
        if not -rank <= value < rank:
            self.fail(f"is {value}, but must be from {-rank} to {rank - 1}", role)
        return from_start(value, rank)

    def taken(self, role: str) -> Tensor:
        """An input that was read before, as it was given."""
        return next(x for name, x in zip(self._roles, self._taken, strict=True) if name == role and x)

    def typed(self, tensor: Tensor, kinds: Kinds) -> None:
        if tensor.type.kind not in kinds:
            self.fail(f"is {tensor.kind}, but must be {_either(kinds)}", tensor)

    def ranked(self, tensor: Tensor, rank: int | Collection[int]) -> None:
        allowed = (rank,) if isinstance(rank, int) else rank
        if len(tensor.type.shape) not in allowed:
            self.fail(f"has rank {tensor.rank}, but must have rank {_either(list(allowed))}", tensor)

    def filled(self, tensor: Tensor) -> Tensor:
        if 0 in tensor.type.shape:
            self.fail(f"has shape {list(tensor.shape)}, but must not be empty", tensor)
        return tensor

    def shaped(self, tensor: Tensor | None, *shape: int) -> None:
        """Requires that an input, unless it is omitted, has exactly this shape."""
        if tensor is not None and tensor.type.shape != shape:
            self.fail(f"has shape {list(tensor.shape)}, but must have {list(shape)}", tensor)

    def broadcast(self, a: Tensor, b: Tensor, kept: int = 0) -> Shape:
        """The shape to which two inputs broadcast, apart from the last `kept` axes of each."""
        first, second = a.type.shape[: -kept or None], b.type.shape[: -kept or None]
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
        if shape is not None and (tuple(shape) != declared.shape or not declared.is_complete):
            inferred = tuple(map(int, shape))
            if not declared.admits(inferred):
                self._fail_output(f"has shape {list(declared.shape)}, but the result has {list(inferred)}")
            declared = self._with_shape(declared, inferred)
            check_limits(f"{self._operation.type}'s output {len(self.results)}", declared)
        self.results.append(declared)
        return declared

    def output_like(self, source: Tensor, shape: Sequence[int] | None) -> TensorType:
        """The next output, which must have the type and the quantisation of `source`."""
        if source.kind.is_quantized:
            return self.output_quantized(source.kind, shape, source.scale, source.zero_point)
        return self.output(source.kind, shape)

    def output_from(self, source: Tensor, shape: Sequence[int] | None, kinds: Kinds = ()) -> TensorType:
        """The next output, of the type of `source` or else one of `kinds`. The dialect may narrow that."""
        name = self._operation.type
        fixed = source.kind.is_quantized and restrictions.output_quantization(name, source)
        if fixed and self.is_nnapi:
            return self.output_quantized(source.kind, shape, *fixed)
        if kinds and self.is_nnapi:
            kinds = restrictions.output_kinds(name, source)
        return self.output(kinds or source.kind, shape)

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

    def _check_nnapi_kind(self, signature: type[Signature]) -> None:
        position, kinds = signature.data_input, restrictions.KINDS.get(signature.name)
        data = self._taken[position] if position is not None and position < len(self._taken) else None
        if data is not None and kinds and self.is_nnapi:
            self.typed(data, kinds)

    def _with_shape(self, declared: TensorType, shape: Shape) -> TensorType:
        return declared.with_shape(shape, static=(not shape or 0 in shape) and not self.is_nnapi)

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
