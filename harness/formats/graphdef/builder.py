"""Collects the NNAPI operands and operations that a graph's nodes become."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness import limits
from harness.formats.graphdef.node import BadNode, quoted
from harness.ir import Array, DataType, Job, Lifetime, Operand, Shape, TensorType
from harness.ir.builder import GraphBuilder, scalar_type
from harness.ir.signature import F16, F32, I32
from harness.ir.validate import check_limits
from harness.reference import Interpreter

MOST_AXES = 4  # that most of NNAPI's operations take, RESHAPE among them

_TENSORS = {kind.dtype: kind for kind in (F32, F16, I32, DataType.TENSOR_BOOL8)}


@dataclass(frozen=True, eq=False)
class View:
    """A tensor as TensorFlow sees it: a constant's elements, or the operand that will hold them.

    That operand can have another shape. It is reshaped when an operation needs it to be.
    """

    name: str
    kind: DataType
    shape: Shape
    source: Array | int

    @classmethod
    def constant(cls, name: str, array: Array) -> "View":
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

    def view(self, shape: Iterable[int]) -> "View":
        viewed = replace(self, shape=tuple(shape))
        check_limits(self.name, TensorType(self.kind, viewed.shape))
        return viewed

    def around(self, axis: int) -> "View":
        """The view with three axes, whose middle one is `axis`."""
        return self.view((math.prod(self.shape[:axis]), self.shape[axis], math.prod(self.shape[axis + 1 :])))

    def like(self, elements: Array | float) -> "View":
        """A constant of this type."""
        return View.constant(self.name, np.asarray(elements, self.kind.dtype))


# An operation's input. A list is an int32 tensor, and a plain number is a scalar.
Argument = View | Sequence[int] | Sequence[Sequence[int]] | bool | int | float | np.float16


def stored(shape: Shape) -> Shape:
    """The shape that holds a tensor on the device: never a scalar's, and with any further axes merged."""
    if len(shape) > MOST_AXES:
        return (math.prod(shape[: 1 - MOST_AXES]), *shape[1 - MOST_AXES :])
    return shape or (1,)


class NodeBuilder:
    """What TensorFlow needs beyond a `GraphBuilder`: views, constant folding, and limits on constants."""

    def __init__(self) -> None:
        self.name = ""  # of the node being converted
        self._first = 0  # the first operand of that node's own
        self.graph = GraphBuilder()
        self.data: set[int] = set()  # the constants that are computed on, rather than settings
        self._origins: dict[int, str] = {}  # for each operand that depends on an input, the name of one
        self._folded: dict[int, Array] = {}
        self._constant_bytes = 0

    def begin(self, name: str) -> None:
        """Starts on a node."""
        self.name, self._first = name, len(self.graph.operands)

    def input(self, name: str, kind: DataType, shape: Shape) -> View:
        check_limits(name, TensorType(kind, shape))
        index = self.graph.add(Operand(name, TensorType(kind, stored(shape)), Lifetime.INPUT))
        self._origins[index] = name
        return View(name, kind, shape, index)

    def emit(self, operation: str, *arguments: Argument, result: TensorType | None = None) -> View:
        """Adds an operation. Its result has the type of its first tensor unless `result` gives another."""
        first = next(each for each in arguments if isinstance(each, View))
        inputs = tuple(map(self._operand, arguments))
        name = f"{self.name}/{operation.lower()}"
        output = Operand(name, result or TensorType(first.kind), Lifetime.TEMPORARY)
        (declared,) = self.graph.check(operation, inputs, [output])
        (index,) = self.graph.emit(operation, inputs, [declared], name)
        if origins := [self._origins[i] for i in inputs if i in self._origins]:
            self._origins[index] = origins[0]
        return View(name, declared.kind, declared.shape, index)

    def reshape(self, x: View, shape: Shape) -> View:
        """Unlike a view, this is always an operation."""
        held = x if x.array is not None else x.view(self.graph.operands[int(x.source)].type.shape)
        return self.emit("RESHAPE", held, stored(shape)).view(shape)

    def settled(self, x: View) -> View:
        """The value in an operand of its own shape."""
        if isinstance(x.source, int) and self.graph.operands[x.source].type.shape != stored(x.shape):
            return self.reshape(x, x.shape)
        return x

    def named(self, x: View, name: str) -> View:
        """A node's result. If the node computed it, its operand takes the name too."""
        x = self.settled(x)
        if isinstance(x.source, int) and x.source >= self._first:
            self.graph.change(x.source, name=name)
        return replace(x, name=name)

    def is_constant(self, x: View) -> bool:
        """Whether no input has a part in a value."""
        return not isinstance(x.source, int) or x.source not in self._origins

    def fold(self, x: View, role: str) -> Array:
        """The elements of what a node needs as a shape or an attribute."""
        if not isinstance(x.source, int):
            return x.source.reshape(x.shape)
        if origin := self._origins.get(x.source):
            raise BadNode(f"its {role} must be constant, but depends on the input {quoted(origin)}")
        if x.source not in self._folded:
            graph, _ = self.graph.pruned([x.source])
            self._folded[x.source] = Interpreter().run(Job((graph,), ()))[0].values
        return self._folded[x.source].reshape(x.shape)

    def integers(self, x: View, role: str, count: int | None = None) -> list[int]:
        if x.kind is not I32:
            raise BadNode(f"its {role}, {quoted(x.name)}, must be of an integer type")
        if x.size > 2 * limits.RANK or count not in (None, x.size):
            wanted = "fewer" if count is None else count
            raise BadNode(f"its {role}, {quoted(x.name)}, has {x.size} values, but must have {wanted}")
        return [int(n) for n in self.fold(x, role).flat]

    def scalar(self, x: View, role: str) -> float:
        if x.size != 1:
            raise BadNode(f"its {role}, {quoted(x.name)}, has shape {list(x.shape)}, but must be a scalar")
        return float(self.fold(x, role).item())

    def reserve(self, size: int) -> None:
        """Counts the bytes of a constant."""
        self._constant_bytes += size
        if self._constant_bytes > limits.MODEL_BYTES:
            raise BadNode(f"with it, the constants are over the limit of {limits.in_mib(limits.MODEL_BYTES)}")

    def _operand(self, argument: Argument) -> int:
        if isinstance(argument, Sequence):
            return self._constant(f"{self.name}/setting", I32, np.array(argument, object))
        if not isinstance(argument, View):
            kind = scalar_type(argument, F16 if isinstance(argument, np.float16) else F32).kind
            return self._constant(f"{self.name}/setting", kind, np.array(argument, object))
        if not argument.size:
            raise BadNode(
                f"{quoted(argument.name)} has shape {list(argument.shape)}, with no element to compute on"
            )
        source = self.settled(argument).source
        if not isinstance(source, int):
            source = self._constant(argument.name, argument.kind, source.reshape(stored(argument.shape)))
            self.data.add(source)
        return source

    def _constant(self, name: str, kind: DataType, array: Array) -> int:
        if array.dtype == object and kind.dtype.kind == "i":
            low, high = kind.bounds
            if beyond := [n for n in array.flat if not low <= n <= high]:
                raise BadNode(f"it holds the number {beyond[0]}, which does not fit in 32 bits")
        self.reserve(array.size * kind.dtype.itemsize)
        return self.graph.tensor(name, TensorType(kind), array)
