"""What a case is about, apart from the scaffolding that variations add."""

from harness.ir.graph import Case, Dialect, Graph, Lifetime, Operation
from harness.ir.ops import signatures
from harness.ir.types import DataType, TensorType

_LABELS = tuple(kind.label for kind in DataType if kind.is_tensor)
_ACTIVATIONS = (
    *(kind.label for kind in DataType if kind.label and (kind.is_float or kind.is_quantized)),
    "relaxed",
)
_WEIGHTS = [f"-w{bits}{scales}" for bits in (4, 8, 16) for scales in ("", "-per-channel", "-blocks")]
TYPE_LABELS = (
    *_LABELS,
    "relaxed",
    *(x + weights for x in _ACTIVATIONS for weights in ("-per-channel", *_WEIGHTS)),
)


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
    """A short name for the type that the last subject operation works on, such as `uint8`.

    Weights of another type than their activations are named wherever they are, as in `float32-w4-blocks`.
    """
    main = case.graphs[0]
    try:
        if mixed := _mixed_weights(main):
            return _label(case, mixed[0]) + mixed[1]
        op = _worker(main) if case.operator else subject(main)[-1]
        kind = _data_kind(main, op)
        if case.operator and op.type == "QUANTIZE" and len(main.operations) > 1:
            kind = main.operands[op.outputs[0]].type.kind  # the layer only passes through floats here
        filters = [main.operands[i].type for i in op.inputs[1:2]]
    except IndexError:
        return "other"
    if any(each.channel_scales for each in filters):
        return f"{kind.label or 'other'}-per-channel"
    return _label(case, kind)


def _worker(layer: Graph) -> Operation:
    """Of the operations that stand for one operator, the one with weights, or else the last."""
    known = (op for op in layer.operations if op.type in signatures())
    return next((op for op in known if signatures()[op.type].weights_input is not None), layer.operations[-1])


def _label(case: Case, kind: DataType) -> str:
    return "relaxed" if case.relaxed and kind is DataType.TENSOR_FLOAT32 else kind.label or "other"


def _mixed_weights(graph: Graph) -> tuple[DataType, str] | None:
    """The activations' type and the label of the weights, for the narrowest that NNAPI has no form of."""
    types = [x.type for x in graph.operands]
    if graph.dialect is Dialect.NNAPI and not any(each.blocks or each.kind.code is None for each in types):
        return None
    stored = {op.outputs[0]: op.inputs[0] for op in graph.operations if op.type == "DEQUANTIZE"}
    found = []
    for op in reversed(graph.operations):
        signature = signatures().get(op.type)
        if signature is None or signature.weights_input is None:
            continue
        index = op.inputs[signature.weights_input]
        if index in stored and graph.operands[stored[index]].lifetime.is_constant:
            index = stored[index]
        kind = types[op.outputs[0] if signature.traits.moves_data else op.inputs[0]].kind
        if label := _weights_label(kind, types[index]):
            found.append((types[index].kind.element.bits, kind, label))
    return min(found, key=lambda each: each[0])[1:] if found else None


def _weights_label(activations: DataType, weights: TensorType) -> str:
    bits, axes = weights.kind.element.bits, weights.scaled_axes
    is_usual = weights.kind is activations or (weights.channel_scales and activations.element.bits == 8)
    if not weights.kind.is_quantized or (is_usual and not weights.blocks):
        return ""
    return f"-w{bits}{'-blocks' if weights.is_blockwise else '-per-channel' if axes else ''}"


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
