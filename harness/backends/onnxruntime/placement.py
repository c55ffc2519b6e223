"""Where ONNX Runtime computes a model, and in which type."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.backends.partitions import at_indexes, describe_partitions
from harness.ir import Job

_CONVERSIONS = ("QuantizeLinear", "DequantizeLinear")


class Node(NamedTuple):
    name: str
    op_type: str


class Partition(NamedTuple):
    provider: str
    nodes: Sequence[Node]


def nodes_elsewhere(parts: Sequence[Partition], provider: str) -> list[str]:
    """The operators that another provider runs."""
    others = [node.op_type for part in parts if part.provider != provider for node in part.nodes]
    # Where an operator is refused, its Q and DQ go with it.
    named = [each for each in others if each not in _CONVERSIONS] or others
    return list(dict.fromkeys(named))


def describe_split(parts: Sequence[Partition], provider: str, content: bytes) -> str:
    """For a user's own file, where an index finds the node. One that ONNX Runtime made has none."""
    import onnx

    nodes = onnx.load_model_from_string(content).graph.node
    indexes = {node.name: at for at, node in enumerate(nodes) if node.name}
    left: dict[str, list[int]] = {}
    partitions = []
    for part in parts:
        if part.provider == provider:
            own = (indexes[node.name] for node in part.nodes if node.name in indexes)
            partitions.append(list(own))
            continue
        for node in part.nodes:
            left.setdefault(node.op_type, []).extend([indexes[node.name]] if node.name in indexes else [])
    named = {name: at for name, at in left.items() if name not in _CONVERSIONS} or left
    words = "; ".join(at_indexes(name, at) for name, at in named.items())
    return words and f"the provider leaves {words} to the CPU{describe_partitions(partitions)}"


def has_constant_output(content: bytes) -> bool:
    """ONNX Runtime computes such an output on the CPU as it loads the model, and no placement shows that."""
    import onnx

    graph = onnx.load_model_from_string(content).graph
    varying = {each.name for each in graph.input}
    for node in graph.node:
        if not varying.isdisjoint(node.input):
            varying.update(node.output)
    return not varying.issuperset(each.name for each in graph.output)


def has_narrow_types(job: Job) -> bool:
    kinds = {x.type.kind for graph in job.graphs for x in graph.operands}
    return any(kind.is_quantized or (kind.is_float and kind.itemsize < 4) for kind in kinds)


def substitute_type(job: Job, optimized: bytes) -> str:
    """`float32` if the CPU provider, in the graph that it saved, computes narrower operations in that."""
    import onnx

    nodes = onnx.load_model_from_string(optimized).graph.node
    dequantized = {name for node in nodes if node.op_type == "DequantizeLinear" for name in node.output}
    is_widened = any(node.name.startswith("InsertedPrecisionFreeCast") for node in nodes)
    is_unfused = any(not dequantized.isdisjoint(node.input) for node in nodes)
    return "float32" if is_widened or (is_unfused and _computes_on_quantized(job)) else ""


def _computes_on_quantized(job: Job) -> bool:
    """Float that follows the case's own DEQUANTIZE is no substitute."""
    return any(
        graph.operands[op.inputs[0]].type.kind.is_quantized
        and not graph.operands[op.outputs[0]].type.kind.is_float
        for graph in job.graphs
        for op in graph.operations
        if op.inputs and op.outputs
    )
