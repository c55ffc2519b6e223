"""What a case is about, apart from the scaffolding that variations add."""

from harness.ir.graph import Case, Graph, Lifetime, Operation
from harness.ir.ops import signatures
from harness.ir.types import DataType

_LABELS = tuple(kind.label for kind in DataType if kind.is_tensor)
TYPE_LABELS = (*_LABELS, "relaxed", "uint8-per-channel", "int8-per-channel")


def subject(graph: Graph) -> tuple[Operation, ...]:
    """The graph's operations, less those that only make an operand internal, empty or of unknown shape."""
    if len(graph.operations) == 1:
        return graph.operations
    real = tuple(op for op in graph.operations if not any(is_one(graph, op) for is_one in _SCAFFOLDS))
    return real or graph.operations


def subject_operations(case: Case) -> tuple[str, ...]:
    """The names of a case's subject operations, each once, in execution order."""
    return tuple(dict.fromkeys(op.type for op in subject(case.graphs[0])))


def subject_type(case: Case) -> str:
    """A short name for the type that the last subject operation works on, such as `uint8`."""
    main = case.graphs[0]
    try:
        op = subject(main)[-1]
        kind = _data_kind(main, op)
        filters = [main.operands[i].type for i in op.inputs[1:2]]
    except IndexError:
        return "other"
    label = kind.label or "other"
    if any(each.channel_scales for each in filters):
        return f"{label}-per-channel"
    return "relaxed" if case.relaxed and kind is DataType.TENSOR_FLOAT32 else label


def _data_kind(graph: Graph, op: Operation) -> DataType:
    ends = [graph.operands[i].type.kind for i in op.inputs[:1] + op.outputs[:1]]
    # Most operations keep the type of their first input. Not asking them spares a short run every import.
    if (len(ends) == 2 and ends[0] is ends[1]) or op.type not in signatures():
        return graph.operands[op.inputs[0]].type.kind
    position = signatures()[op.type].data_input
    return graph.operands[op.outputs[0] if position is None else op.inputs[position]].type.kind


def _is_placeholder(graph: Graph, op: Operation) -> bool:
    if op.type != "ADD" or len(op.inputs) != 3 or len(op.outputs) != 1:
        return False
    try:
        source, zero, activation, result = (graph.operands[i] for i in op.inputs + op.outputs)
    except IndexError:
        return False
    return (
        source.type == result.type
        and (source.lifetime is Lifetime.INPUT or result.lifetime is Lifetime.OUTPUT)
        and zero.lifetime.is_constant
        and len(zero.data or b"") == zero.type.kind.itemsize
        and zero.array().item() == zero.type.zero_point
        and activation.data == bytes(4)
    )


def _empties(graph: Graph, op: Operation) -> bool:
    """An empty tensor cannot be an input, so specs get one from a detection that finds no box."""
    if op.type not in ("BOX_WITH_NMS_LIMIT", "ROI_ALIGN"):
        return False
    read = {i for other in graph.operations for i in other.inputs if i < len(graph.operands)}
    return any(i in read and graph.operands[i].type.shape[:1] == (0,) for i in op.outputs)


def _hides_shape(graph: Graph, op: Operation) -> bool:
    """Samsung ONE's specs get a tensor of unknown rank from a RESHAPE whose new shape is an input."""
    if op.type != "RESHAPE" or len(op.inputs) != 2 or len(op.outputs) != 1:
        return False
    try:
        shape, result = graph.operands[op.inputs[1]], graph.operands[op.outputs[0]]
    except IndexError:
        return False
    return (
        shape.lifetime is Lifetime.INPUT
        and result.lifetime is Lifetime.TEMPORARY
        and not result.type.has_rank
    )


_SCAFFOLDS = _is_placeholder, _empties, _hides_shape
