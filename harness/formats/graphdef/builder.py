"""Collects the NNAPI operands and operations that a graph's nodes become."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from harness import limits
from harness.formats.graphdef.node import BadNode, quoted
from harness.ir import Array, DataType, Graph, Job, Lifetime, Operand, Operation, Shape, Tensor, TensorType
from harness.ir.excerpts import renumbered
from harness.ir.ops import signatures
from harness.ir.signature import F16, F32, I32, Reader
from harness.ir.validate import check_limits
from harness.reference import Interpreter

MOST_AXES = 4  # that most of NNAPI's operations take, RESHAPE among them

_SCALARS = {bool: DataType.BOOL, int: DataType.INT32, float: DataType.FLOAT32, np.float16: DataType.FLOAT16}
_TENSORS = {kind.dtype: kind for kind in (F32, F16, I32, DataType.TENSOR_BOOL8)}


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor as TensorFlow sees it: a constant's elements, or the operand that will hold them.

    That operand can have another shape. It is reshaped when an operation needs it to be.
    """

    name: str
    kind: DataType
    shape: Shape
    source: Array | int

    @classmethod
    def constant(cls, name: str, array: Array) -> "Value":
        return cls(name, _TENSORS[array.dtype], array.shape, array)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def array(self) -> Array | None:
        return None if isinstance(self.source, int) else self.source.reshape(self.shape)

    def view(self, shape: Iterable[int]) -> "Value":
        viewed = replace(self, shape=tuple(shape))
        check_limits(self.name, TensorType(self.kind, viewed.shape))
        return viewed

    def around(self, axis: int) -> "Value":
        """The view with three axes, whose middle one is `axis`."""
        return self.view((math.prod(self.shape[:axis]), self.shape[axis], math.prod(self.shape[axis + 1 :])))

    def like(self, elements: Array | float) -> "Value":
        """A constant of this type."""
        return Value.constant(self.name, np.asarray(elements, self.kind.dtype))


# An operation's input. A list is an int32 tensor, and a plain number is a scalar.
Argument = Value | Sequence[int] | Sequence[Sequence[int]] | bool | int | float | np.float16


def stored(shape: Shape) -> Shape:
    """The shape that holds a tensor on the device: never a scalar's, and with any further axes merged."""
    if len(shape) > MOST_AXES:
        return (math.prod(shape[: 1 - MOST_AXES]), *shape[1 - MOST_AXES :])
    return shape or (1,)


class Builder:
    def __init__(self) -> None:
        self.name = ""  # of the node being converted
        self._first = 0  # the first operand of that node's own
        self.operands: list[Operand] = []
        self.operations: list[Operation] = []
        self.data: set[int] = set()  # the constants that are computed on, rather than settings
        self._writers: dict[int, int] = {}
        self._origins: dict[int, str] = {}  # for each operand that depends on an input, the name of one
        self._folded: dict[int, Array] = {}
        self._constant_bytes = 0

    def begin(self, name: str) -> None:
        """Starts on a node."""
        self.name, self._first = name, len(self.operands)

    def input(self, name: str, kind: DataType, shape: Shape) -> Value:
        check_limits(name, TensorType(kind, shape))
        index = self._add(Operand(name, TensorType(kind, stored(shape)), Lifetime.INPUT))
        self._origins[index] = name
        return Value(name, kind, shape, index)

    def emit(self, operation: str, *arguments: Argument, result: TensorType | None = None) -> Value:
        """Adds an operation. Its result has the type of its first tensor unless `result` gives another."""
        first = next(each for each in arguments if isinstance(each, Value))
        inputs = tuple(map(self._operand, arguments))
        name = f"{self.name}/{operation.lower()}"
        output = Operand(name, result or TensorType(first.kind), Lifetime.TEMPORARY)
        declared = _result(operation, [self.operands[i] for i in inputs], output)
        index = self._add(msgspec.structs.replace(output, type=declared))
        if origins := [self._origins[i] for i in inputs if i in self._origins]:
            self._origins[index] = origins[0]
        self._writers[index] = len(self.operations)
        self.operations.append(Operation(operation, inputs, (index,)))
        return Value(name, declared.kind, declared.shape, index)

    def reshape(self, x: Value, shape: Shape) -> Value:
        """Unlike a view, this is always an operation."""
        held = x if x.array is not None else x.view(self.operands[int(x.source)].type.shape)
        return self.emit("RESHAPE", held, stored(shape)).view(shape)

    def settled(self, x: Value) -> Value:
        """The value in an operand of its own shape."""
        if isinstance(x.source, int) and self.operands[x.source].type.shape != stored(x.shape):
            return self.reshape(x, x.shape)
        return x

    def named(self, x: Value, name: str) -> Value:
        """A node's result. If the node computed it, its operand takes the name too."""
        x = self.settled(x)
        if isinstance(x.source, int) and x.source >= self._first:
            self.operands[x.source] = msgspec.structs.replace(self.operands[x.source], name=name)
        return replace(x, name=name)

    def is_constant(self, x: Value) -> bool:
        """Whether no input has a part in a value."""
        return not isinstance(x.source, int) or x.source not in self._origins

    def fold(self, x: Value, role: str) -> Array:
        """The elements of what a node needs as a shape or an attribute."""
        if not isinstance(x.source, int):
            return x.source.reshape(x.shape)
        if origin := self._origins.get(x.source):
            raise BadNode(f"its {role} must be constant, but depends on the input {quoted(origin)}")
        if x.source not in self._folded:
            self._folded[x.source] = self._evaluate(x.source)
        return self._folded[x.source].reshape(x.shape)

    def integers(self, x: Value, role: str, count: int | None = None) -> list[int]:
        if x.kind is not I32:
            raise BadNode(f"its {role}, {quoted(x.name)}, must be of an integer type")
        if x.size > 2 * limits.RANK or count not in (None, x.size):
            wanted = "fewer" if count is None else count
            raise BadNode(f"its {role}, {quoted(x.name)}, has {x.size} values, but must have {wanted}")
        return [int(n) for n in self.fold(x, role).flat]

    def scalar(self, x: Value, role: str) -> float:
        if x.size != 1:
            raise BadNode(f"its {role}, {quoted(x.name)}, has shape {list(x.shape)}, but must be a scalar")
        return float(self.fold(x, role).item())

    def needed(self, operands: Iterable[int]) -> list[int]:
        """The positions of the operations that these operands come from, in order."""
        found: set[int] = set()
        waiting = list(operands)
        while waiting:
            position = self._writers.get(waiting.pop())
            if position is not None and position not in found:
                found.add(position)
                waiting += self.operations[position].inputs
        return sorted(found)

    def reserve(self, size: int) -> None:
        """Counts the bytes of a constant."""
        self._constant_bytes += size
        if self._constant_bytes > limits.MODEL_BYTES:
            raise BadNode(f"with it, the constants are over the limit of {limits.in_mib(limits.MODEL_BYTES)}")

    def _evaluate(self, index: int) -> Array:
        operations = [self.operations[position] for position in self.needed([index])]
        used = sorted({index, *(i for op in operations for i in op.inputs + op.outputs)})
        operands = [self.operands[i] for i in used]
        # The result is the last operand, since each is added after those that it comes from.
        operands[-1] = msgspec.structs.replace(operands[-1], lifetime=Lifetime.OUTPUT)
        places = {old: new for new, old in enumerate(used)}
        graph = Graph(
            tuple(operands), tuple(renumbered(op, places) for op in operations), (), (places[index],)
        )
        return Interpreter().run(Job((graph,), (operands[-1].type.nbytes,)))[0].values

    def _operand(self, argument: Argument) -> int:
        if isinstance(argument, Sequence):
            array = np.array(argument, object)
            return self._constant(f"{self.name}/setting", I32, array.shape, array)
        if not isinstance(argument, Value):
            kind = _SCALARS[type(argument) if type(argument) in _SCALARS else int]
            return self._constant(f"{self.name}/setting", kind, (), np.array(argument, object))
        if not argument.size:
            raise BadNode(
                f"{quoted(argument.name)} has shape {list(argument.shape)}, with no element to compute on"
            )
        source = self.settled(argument).source
        if not isinstance(source, int):
            source = self._constant(argument.name, argument.kind, stored(argument.shape), source)
            self.data.add(source)
        return source

    def _constant(self, name: str, kind: DataType, shape: Shape, array: Array) -> int:
        if array.dtype == object and kind.dtype.kind == "i":
            low, high = kind.bounds
            if beyond := [n for n in array.flat if not low <= n <= high]:
                raise BadNode(f"it holds the number {beyond[0]}, which does not fit in 32 bits")
        declared = TensorType(kind, shape)
        self.reserve(declared.nbytes)
        return self._add(Operand(name, declared, Lifetime.CONSTANT, np.asarray(array, kind.dtype).tobytes()))

    def _add(self, operand: Operand) -> int:
        self.operands.append(operand)
        return len(self.operands) - 1


def _result(name: str, inputs: list[Operand], output: Operand) -> TensorType:
    """Checks an operation against its signature, which gives the result's shape."""
    operation = Operation(name, tuple(range(len(inputs))), (len(inputs),))
    graph = Graph((*inputs, output), (operation,), (), ())
    reader = Reader(graph, operation, [Tensor(x.type, x.array() if x.data else None) for x in inputs])
    reader.decode(signatures()[name])
    return reader.results[0]
