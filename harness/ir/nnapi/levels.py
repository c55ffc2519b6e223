"""The NNAPI feature level that a graph needs, worked out from its types and operations."""

from collections.abc import Iterator, Sequence

from harness.ir.graph import Graph, Operand, Operation
from harness.ir.nnapi.codes import OPERATION_CODES, TYPE_CODES
from harness.ir.types import DataType

EXPERIMENTAL = 1 << 62
#: The level that a case's `version` asks of the runtime.
VERSION_LEVELS = {
    "V1_0": 27,
    "V1_1": 28,
    "V1_2": 29,
    "V1_3": 30,
    "AIDL_V1": 31,
    "AIDL_V2": 1000006,
    "AIDL_V3": 1000007,
}

# The highest code that each level added. Levels run 27 to 31, then from 1000006.
_OPERATIONS_UP_TO = ((28, 27), (37, 28), (94, 29), (101, 30), (103, 1000006), (105, 1000007))
_TYPES_UP_TO = ((5, 27), (13, 29), (15, 30))

# Types that an older operation gained later: (operation, type of its first output).
_LATE_TYPES = {
    **{(name, DataType.TENSOR_INT32): 30 for name in ("ADD", "SUB", "MUL", "DIV", "ABS")},
    ("EMBEDDING_LOOKUP", DataType.TENSOR_FLOAT16): 30,
    ("CAST", DataType.TENSOR_BOOL8): 30,
    ("CAST", DataType.TENSOR_QUANT8_SYMM): 30,
    ("CAST", DataType.TENSOR_QUANT16_ASYMM): 30,
    ("CAST", DataType.TENSOR_QUANT16_SYMM): 30,
    ("RESHAPE", DataType.TENSOR_INT32): 1000006,
    ("RSQRT", DataType.TENSOR_QUANT8_ASYMM): 1000007,
    ("RSQRT", DataType.TENSOR_QUANT8_ASYMM_SIGNED): 1000007,
}
# The most inputs and outputs that an operation had at level 29; level 30 added to these.
_ARITY_AT_29 = {
    "RESIZE_BILINEAR": (4, 1),
    "RESIZE_NEAREST_NEIGHBOR": (4, 1),
    "BIDIRECTIONAL_SEQUENCE_LSTM": (61, 2),
    "BIDIRECTIONAL_SEQUENCE_RNN": (15, 2),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": (28, 1),
    "UNIDIRECTIONAL_SEQUENCE_RNN": (7, 1),
}
# Level 30 allows an auxiliary input without its weights: (that input, its last weights).
_PARALLEL_LINKING = {"BIDIRECTIONAL_SEQUENCE_LSTM": (39, 47), "BIDIRECTIONAL_SEQUENCE_RNN": (9, 11)}


def required_level(graphs: Sequence[Graph]) -> tuple[int, str]:
    """The level needed, and the type, operation or form that needs it.

    Forms are told apart from level 29 up only, since older runtimes cannot name a driver at all.
    """
    return max((need for graph in graphs for need in _needs(graph)), key=lambda n: n[0], default=(27, ""))


def has_unsized_control_flow(graphs: Sequence[Graph]) -> bool:
    """Whether IF or WHILE passes an operand of unknown size. NNAPI runs those itself, never on a driver."""
    inner = [(graph, graph.inputs + graph.outputs) for graph in graphs[1:]]
    outer = [
        (graph, op.inputs + op.outputs)
        for graph in graphs
        for op in graph.operations
        if op.type in ("IF", "WHILE")
    ]
    return any(
        not graph.operands[i].type.is_complete
        for graph, indexes in inner + outer
        for i in indexes
        if i < len(graph.operands)
    )


def _needs(graph: Graph) -> Iterator[tuple[int, str]]:
    for kind in dict.fromkeys(operand.type.kind for operand in graph.operands):
        yield _level(TYPE_CODES.get(kind, EXPERIMENTAL), _TYPES_UP_TO), str(kind)
    for op in graph.operations:
        yield _level(OPERATION_CODES.get(op.type, EXPERIMENTAL), _OPERATIONS_UP_TO), op.type
        if op.outputs and all(0 <= i < len(graph.operands) for i in op.inputs + op.outputs):
            yield from _late_forms(op, graph.operands)


def _late_forms(op: Operation, operands: Sequence[Operand]) -> Iterator[tuple[int, str]]:
    kind = operands[op.outputs[0]].type.kind
    if level := _LATE_TYPES.get((op.type, kind)):
        yield level, f"{op.type} on {kind}"
    if (arity := _ARITY_AT_29.get(op.type)) and (len(op.inputs) > arity[0] or len(op.outputs) > arity[1]):
        yield 30, f"{op.type} with {len(op.inputs)} inputs and {len(op.outputs)} outputs"
    if (linking := _PARALLEL_LINKING.get(op.type)) and len(op.inputs) > linking[1]:
        auxiliary, weights = (operands[op.inputs[i]] for i in linking)
        if auxiliary.data and not weights.data:
            yield 30, f"{op.type} with parallel linking"
    # Before level 30 nothing had to refuse these invalid forms, so CTS does not try them there.
    first, result = (operands[ends[0]].type if ends else None for ends in (op.inputs, op.outputs))
    if op.type == "CAST" and first and result and first.is_complete and not result.admits(first.shape):
        yield 30, "the rule that CAST keeps its input's shape"
    if op.type == "CONV_2D" and first and first.has_rank and len(first.shape) != 4:
        yield 30, "the rule that CONV_2D takes rank 4"


def _level(code: int, table: Sequence[tuple[int, int]]) -> int:
    return next((level for highest, level in table if code <= highest), EXPERIMENTAL)
