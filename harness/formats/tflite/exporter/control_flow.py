"""IF and WHILE. Each call gets a subgraph of its own, written for the shapes that it is passed."""

from collections.abc import Sequence

from harness.formats.tflite.builder import Builder, Inexpressible, NotInTFLite
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.model import OptionTable, Subgraph
from harness.ir import Shape, Tensor, TensorType
from harness.ir.ops.control_flow import If, While

_PASSED = ("arguments", "outputs")

# Lowerings to these operators write no shape into the model, so they hold for whatever shape arrives.
_SHAPE_FREE = """
    ABS ADD CAST CONCATENATION DEQUANTIZE DIV EQUAL EXP EXPAND_DIMS FLOOR FLOOR_DIV FULLY_CONNECTED GATHER
    GREATER GREATER_EQUAL HARD_SWISH LESS LESS_EQUAL LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC MAXIMUM
    MEAN MINIMUM MUL NEG NOT_EQUAL PAD PADV2 POW QUANTIZE REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN
    REDUCE_PROD RELU RELU6 RELU_N1_TO_1 RESHAPE RSQRT SELECT SIN SLICE SOFTMAX SQRT STRIDED_SLICE SUB SUM TANH
    TILE TRANSPOSE
"""
_SHAPE_FREE_HELPERS = ("CAST", "CONCATENATION", "MUL", "QUANTIZE", "SUB")


@lowering(If, keep=_PASSED)
def if_(op: If, g: Builder) -> list[Tensor]:
    branches = [g.call(graph, _fresh(op.arguments)) for graph in (op.then_graph, op.else_graph)]
    for branch, results in branches:
        for result in results:
            branch.output(result)
    (then, first), (otherwise, second) = branches
    shapes = [_common(_shape(then, a), _shape(otherwise, b)) for a, b in zip(first, second, strict=True)]
    options = OptionTable(
        "IfOptions", {"ThenSubgraphIndex": then.number, "ElseSubgraphIndex": otherwise.number}
    )
    return _emit(g, op, [op.condition, *_given(op.arguments)], op.outputs, shapes, options)


@lowering(While, keep=_PASSED)
def while_(op: While, g: Builder) -> list[Tensor]:
    """TFLite's body gives back every argument, so those that NNAPI's only reads are handed through."""
    written = op.arguments[: len(g.graphs[op.body_graph].outputs)]
    if None in written:
        raise NotInTFLite("TFLite's WHILE cannot start with a state that is omitted")
    passed = [Tensor(x.type) for x in _given(written)] + _fresh(op.arguments[len(written) :])
    condition, (holds,) = g.call(op.condition_graph, passed)
    condition.output(holds)
    body, results = g.call(op.body_graph, passed)
    inputs = _given(passed)
    results += inputs[len(results) :]
    for result in results:
        body.output(result)

    shapes = [_common(x.shape, _shape(body, result)) for x, result in zip(inputs, results, strict=True)]
    changing = [position for position, shape in enumerate(shapes) if shape is None]
    for callee in (condition, body):
        _check_shape_free(callee.subgraph, changing)
    outs = [*op.outputs, *(x.type for x in inputs[len(op.outputs) :])]
    options = OptionTable(
        "WhileOptions", {"CondSubgraphIndex": condition.number, "BodySubgraphIndex": body.number}
    )
    return _emit(g, op, _given(op.arguments), outs, shapes, options)[: len(op.outputs)]


def _given(arguments: Sequence[Tensor | None]) -> list[Tensor]:
    return [x for x in arguments if x is not None]


def _fresh(arguments: Sequence[Tensor | None]) -> list[Tensor | None]:
    """A tensor of its own for each argument, even one that is passed twice. Known values stay known."""
    return [None if x is None else Tensor(x.type, x.data) for x in arguments]


def _shape(g: Builder, x: Tensor) -> Shape | None:
    return None if x in g.unsized else x.shape


def _common(a: Shape | None, b: Shape | None) -> Shape | None:
    return a if a == b else None


def _emit(
    g: Builder,
    op: If | While,
    inputs: Sequence[Tensor],
    declared: Sequence[TensorType],
    shapes: Sequence[Shape | None],
    options: OptionTable,
) -> list[Tensor]:
    """`shapes` has None for each output whose shape depends on the path that the run takes."""
    outs = [
        out if shape is None else out.with_shape(shape) for out, shape in zip(declared, shapes, strict=True)
    ]
    results = g.emit_many(op.name, inputs, outs, options)
    g.unsized.update(
        x for x, shape in zip(results, shapes, strict=True) if shape is None and not x.type.is_complete
    )
    return results


def _check_shape_free(subgraph: Subgraph, changing: Sequence[int]) -> None:
    """Requires that a subgraph, written for the first iteration, holds as these inputs change shape."""
    affected = {subgraph.inputs[position] for position in changing}
    if any(0 in subgraph.slots[index].type.shape for index in affected):
        raise Inexpressible("a state of WHILE starts empty, and then changes its shape")
    shape_free = _SHAPE_FREE.split()
    for node in subgraph.nodes:
        if affected.isdisjoint(node.inputs):
            continue
        if node.operator not in (_SHAPE_FREE_HELPERS if node.helper or node.stand_in else shape_free):
            raise Inexpressible(f"it writes {node.operator} for one shape, which WHILE changes as it loops")
        affected.update(node.outputs)
