"""NNAPI has no float operation with 8-bit weights. TFLite's NNAPI delegate widens them, and so does this."""

from msgspec.structs import replace

from harness.ir import Dialect, Graph, Job, Operand, Tensor, TensorType
from harness.ir.ops import signatures
from harness.reference import Machine


def widened(job: Job) -> Job | None:
    """The job with such weights as floats, or None if it has none."""
    graphs = tuple(_widened(graph) if graph.dialect is Dialect.GENERAL else graph for graph in job.graphs)
    return (
        None
        if all(new is old for new, old in zip(graphs, job.graphs, strict=True))
        else replace(job, graphs=graphs)
    )


def _widened(graph: Graph) -> Graph:
    wanted, kept = {}, set()
    for op in graph.operations:
        position = signatures()[op.type].weights_input if op.type in signatures() else None
        for place, index in enumerate(op.inputs):
            if place == position and (out := graph.operands[op.outputs[0]].type).kind.is_float:
                wanted[index] = out.kind
            else:
                kept.add(index)
    changed = {i: kind for i, kind in wanted.items() if i not in kept and _has_8_bits(graph.operands[i])}
    if not changed:
        return graph
    operands = list(graph.operands)
    for index, kind in changed.items():
        x = operands[index]
        real = Machine().real(Tensor(x.type, x.array())).astype(kind.dtype)
        operands[index] = replace(x, type=TensorType(kind, x.type.shape), data=real.tobytes())
    return replace(graph, operands=tuple(operands))


def _has_8_bits(x: Operand) -> bool:
    is_narrow = x.type.kind.is_quantized and x.type.kind.element.bits == 8 and not x.type.is_blockwise
    return is_narrow and x.lifetime.is_constant and bool(x.data)
