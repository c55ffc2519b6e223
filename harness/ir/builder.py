"""Builds a graph one operation at a time. Each operation's signature gives the shapes of its outputs."""

from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from harness.ir.excerpts import graph_of, renumbered
from harness.ir.graph import Dialect, Graph, Lifetime, Operand, Operation
from harness.ir.ops import signatures
from harness.ir.signature import F16, Kinds, Reader, decode
from harness.ir.types import DataType, TensorType, float32

#: Gives an output its type, from its position and the kinds that the signature allows.
ChooseType = Callable[[int, Kinds], TensorType]


def scalar_type(value: object, like: DataType) -> TensorType:
    """The type of a plain number that is a parameter of an operation on tensors of the kind `like`."""
    if isinstance(value, bool | np.bool_):
        return TensorType(DataType.BOOL)
    if isinstance(value, int | np.integer):
        return TensorType(DataType.INT32)
    return TensorType(DataType.FLOAT16 if like is F16 else DataType.FLOAT32)


class GraphBuilder:
    """An operand is known by its index. `places` is for a caller that has its own name or object for one."""

    def __init__(self, dialect: Dialect = Dialect.NNAPI) -> None:
        self.dialect = dialect
        self.operands: list[Operand] = []
        self.operations: list[Operation] = []
        self.places: dict[Hashable, int] = {}
        self._writers: dict[int, int] = {}

    def add(self, operand: Operand, key: Hashable = None) -> int:
        if key is not None:
            self.places[key] = len(self.operands)
        self.operands.append(operand)
        return len(self.operands) - 1

    def tensor(
        self, name: str, declared: TensorType, values: ArrayLike, lifetime: Lifetime = Lifetime.CONSTANT
    ) -> int:
        """A constant or an input with these stored values, and with their shape."""
        array = np.asarray(values).astype(declared.kind.dtype, copy=False)
        declared = declared.with_shape(array.shape, static=self.dialect is Dialect.GENERAL)
        return self.add(Operand(name, declared, lifetime, array.tobytes() or None))

    def scalar(self, name: str, value: float, like: DataType) -> int:
        return self.tensor(name, scalar_type(value, like), value)

    def change(self, index: int, **fields: object) -> None:
        """Replaces some fields of an operand, such as its name or its lifetime."""
        self.operands[index] = replace(self.operands[index], **fields)

    def check(self, operation: str, inputs: Sequence[int], outputs: Sequence[Operand]) -> list[TensorType]:
        """Holds an operation to its signature, and adds nothing. Raises `InvalidGraph`.

        Returns the outputs' types with their shapes. One that depends on unknown values stays as declared.
        """
        return decode(*self._alone(operation, inputs, outputs))[1]

    def infer(
        self, operation: str, inputs: Sequence[int], count: int, choose: ChooseType
    ) -> list[TensorType]:
        """As `check`, for `count` outputs with no declared type. The signature may give more or fewer."""
        undeclared = [Operand("result", TensorType(DataType.TENSOR_FLOAT32), Lifetime.TEMPORARY)] * count
        reader = _Inference(
            *self._alone(operation, inputs, undeclared), [self.operands[i].tensor() for i in inputs]
        )
        reader.choose = choose
        signatures()[operation].read(reader)
        return reader.results

    def emit(
        self, operation: str, inputs: Sequence[int], types: Sequence[TensorType], name: str = ""
    ) -> tuple[int, ...]:
        """Adds an operation with a new output of each type, which `check` or `infer` gave."""
        outputs = tuple(self.add(Operand(name, each, Lifetime.TEMPORARY)) for each in types)
        self._writers.update(dict.fromkeys(outputs, len(self.operations)))
        self.operations.append(Operation(operation, tuple(inputs), outputs))
        return outputs

    def checkpoint(self) -> tuple[int, int]:
        return len(self.operands), len(self.operations)

    def roll_back(self, checkpoint: tuple[int, int]) -> None:
        """Removes the operands and operations that were added since."""
        operands, operations = checkpoint
        del self.operands[operands:], self.operations[operations:]
        # Both are in the order in which they were added.
        while self.places and next(reversed(self.places.values())) >= operands:
            self.places.popitem()
        while self._writers and next(reversed(self._writers)) >= operands:
            self._writers.popitem()

    def graph(self, outputs: Sequence[int]) -> Graph:
        """Everything that was added, with these operands as its outputs, in this order."""
        operands = list(self.operands)
        for index in outputs:
            operands[index] = replace(operands[index], lifetime=Lifetime.OUTPUT)
        return replace(graph_of(operands, self.operations, self.dialect), outputs=tuple(outputs))

    def needed(self, outputs: Iterable[int]) -> list[int]:
        """The positions of the operations that these operands come from, in order."""
        found: set[int] = set()
        waiting = list(outputs)
        while waiting:
            position = self._writers.get(waiting.pop())
            if position is not None and position not in found:
                found.add(position)
                waiting += self.operations[position].inputs
        return sorted(found)

    def pruned(self, outputs: Sequence[int]) -> tuple[Graph, dict[int, int]]:
        """As `graph`, with only what the outputs need. Also each remaining operand's new index."""
        operations = [self.operations[position] for position in self.needed(outputs)]
        used = sorted({i for op in operations for i in op.inputs + op.outputs})
        places = {old: new for new, old in enumerate(used)}
        kept = GraphBuilder(self.dialect)
        kept.operands = [self.operands[i] for i in used]
        kept.operations = [renumbered(op, places) for op in operations]
        return kept.graph([places[i] for i in outputs]), places

    def _alone(self, name: str, inputs: Sequence[int], outputs: Sequence[Operand]) -> tuple[Graph, Operation]:
        """A graph of one operation, so that the cost of a check does not grow with the whole."""
        given = [self.operands[i] for i in inputs]
        indexes = tuple(range(len(given) + len(outputs)))
        operation = Operation(name, indexes[: len(given)], indexes[len(given) :])
        return Graph((*given, *outputs), (operation,), (), (), self.dialect), operation


class _Inference(Reader):
    """Records the outputs that a signature asks for, where a `Reader` would check declared ones."""

    choose: ChooseType

    def declares(self, kinds: Kinds) -> bool:
        return False

    def output(self, kinds: Kinds | DataType, shape: Sequence[int] | None) -> TensorType:
        options, position = (kinds,) if isinstance(kinds, DataType) else kinds, len(self.results)
        is_extra = position >= self.output_count
        return self._record(TensorType(options[0]) if is_extra else self.choose(position, options), shape)

    def output_quantized(
        self, kind: DataType, shape: Sequence[int] | None, scale: float, zero_point: int
    ) -> TensorType:
        return self._record(TensorType(kind, (), float32(scale), zero_point), shape)

    def _record(self, declared: TensorType, shape: Sequence[int] | None) -> TensorType:
        sized = (
            declared.with_shape(()) if shape is None else self._with_shape(declared, tuple(map(int, shape)))
        )
        self.results.append(sized)
        return self.results[-1]
