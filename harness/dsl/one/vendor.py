"""ONE's `*_EX` operations as the standard ones that mean the same, where NNAPI has that form."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from harness.ir import Case, DataType, Graph, InvalidGraph, Lifetime, Operand, Operation, TensorType, float32
from harness.ir.attributes import Activation, Layout
from harness.ir.excerpts import graph_of, renumbered
from harness.ir.graph import foreign_operations, is_foreign
from harness.ir.names import Names
from harness.reference import Interpreter, LoopLimit
from harness.reference.answers import with_main

# Old names, which ONE's runtime takes for the standard operation that has since replaced each.
_SUPERSEDED = """
    ABS ARGMAX CAST EXP GATHER NEG PRELU REDUCE_MAX REDUCE_MIN REDUCE_SUM RSQRT SPLIT SQRT TOPK_V2
"""
_RENAMED = {
    **{f"{name}_EX": name for name in _SUPERSEDED.split()},
    "ADDV2_EX": "ADD",
    "BATCH_MATMUL_EX": "BATCH_MATMUL",
    "REVERSE_EX": "REVERSE",
    "SELECT_V2_EX": "SELECT",
}
_SCALARS = {
    DataType.TENSOR_FLOAT32: DataType.FLOAT32,
    DataType.TENSOR_FLOAT16: DataType.FLOAT16,
    DataType.TENSOR_INT32: DataType.INT32,
}


def standardized(case: Case) -> Case:
    """The case in standard operations if all of it is then valid NNAPI, and otherwise as it was.

    The expected values have no say, so a wrong one fails as in any other case.
    """
    try:
        # The folder's version is that of ONE's runtime, and may be older than the standard operation.
        mapped = replace(with_main(case, _Rewriter(case.graphs[0]).graph()), version=None)
        if foreign_operations(mapped.graphs):
            return case
        Interpreter().run(mapped.job())  # only a run settles the shapes that the signatures must check
    except (InvalidGraph, LoopLimit):
        return case
    return mapped


class _Rewriter:
    """Each rule gives the standard operation's inputs, or raises `InvalidGraph`."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._operands = list(graph.operands)
        self._names = Names(operand.name for operand in graph.operands)
        self._rules: dict[str, tuple[str, Callable[[Sequence[int]], Sequence[int]]]] = {
            "FILL_EX": ("FILL", self._fill),
            "PACK_EX": ("PACK", self._pack),
            "TRANSPOSE_CONV_EX": ("TRANSPOSE_CONV_2D", self._transpose_conv),
        }

    def graph(self) -> Graph:
        """Without the constants that no operation reads any more."""
        main = self._graph
        operations = [self._standard(op) if is_foreign(op.type) else op for op in main.operations]
        used = {i for op in operations for i in op.inputs + op.outputs}.union(main.inputs)
        places = {old: new for new, old in enumerate(sorted(used))}
        return graph_of([self._operands[i] for i in places], [renumbered(op, places) for op in operations])

    def _standard(self, op: Operation) -> Operation:
        if op.type in _RENAMED:
            return replace(op, type=_RENAMED[op.type])
        _require(op.type in self._rules)
        name, rule = self._rules[op.type]
        return Operation(name, tuple(rule(op.inputs)), op.outputs)

    def _fill(self, inputs: Sequence[int]) -> Sequence[int]:
        """The value is a tensor of one element, where NNAPI has a scalar."""
        _require(len(inputs) == 2)
        value = self._operands[inputs[1]]
        _require(value.type.kind in _SCALARS and value.type.shape == (1,))
        self._operands[inputs[1]] = replace(value, type=TensorType(_SCALARS[value.type.kind]))
        return inputs

    def _pack(self, inputs: Sequence[int]) -> Sequence[int]:
        _require(len(inputs) > 2)
        *tensors, count, axis = inputs
        given = self._operands[count]
        _require(given.lifetime.is_constant and given.array().ravel().tolist() == [len(tensors)])
        return axis, *tensors

    def _transpose_conv(self, inputs: Sequence[int]) -> Sequence[int]:
        """It has no bias, no activation and no choice of layout."""
        _require(len(inputs) == 6)
        shape, weights, image, *padding_and_strides = inputs
        x, kernel = self._operands[image].type, self._operands[weights].type
        _require(kernel.is_complete)
        kind = DataType.TENSOR_INT32 if x.kind.is_quantized else x.kind
        bias = self._constant("bias", TensorType(kind, kernel.shape[:1], float32(x.scale * kernel.scale)), 0)
        activation = self._constant("activation", TensorType(DataType.INT32), Activation.NONE)
        layout = self._constant("layout", TensorType(DataType.BOOL), Layout.NHWC.value)
        return image, weights, bias, shape, *padding_and_strides, activation, layout

    def _constant(self, name: str, declared: TensorType, value: int) -> int:
        data = declared.kind.dtype.type(value).tobytes() * declared.size
        self._operands.append(Operand(self._names.unique(name), declared, Lifetime.CONSTANT, data))
        return len(self._operands) - 1


def _require(condition: bool) -> None:
    if not condition:
        raise InvalidGraph("NNAPI has no such form")
