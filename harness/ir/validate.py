"""The rules for a graph as a whole. Each operation's own rules are in its signature."""

import math
from collections.abc import Sequence
from functools import lru_cache

from harness import limits
from harness.errors import suggest
from harness.ir.graph import Case, Graph, InvalidGraph, Lifetime, Operand, is_foreign
from harness.ir.ops import is_operation, signatures
from harness.ir.types import Blocks, DataType, Number, TensorType

# Looking a member up in its enum is slow, and these are needed for every operand of every case.
_SUBGRAPH_KIND, _SUBGRAPH = DataType.SUBGRAPH, Lifetime.SUBGRAPH
_WRITTEN_BY_OPERATIONS = (Lifetime.TEMPORARY, Lifetime.OUTPUT)
_ENDS = (Lifetime.INPUT, Lifetime.OUTPUT)
_INT32_LIMIT = 1 << 31


def check_case(case: Case) -> None:
    """What every loader checks. A case that is invalid on purpose is held to the limits alone."""
    if not case.graphs:
        raise InvalidGraph("it has no graph")
    for graph in case.graphs:
        for operand in graph.operands:
            check_limits(operand.name, operand.type)
    _check_sets(case)
    for drift in (case.drift, *(each.drift for each in case.more_sets)):
        if drift and len(drift) != len(case.outputs):
            raise InvalidGraph(f"it gives a drift for {len(drift)} of its {len(case.outputs)} outputs")
    if case.expect_failure:
        _check_nesting(case.graphs)
        return
    check_graphs(case.graphs)
    for output in case.outputs:
        if not (output.data or output.ignored or 0 in output.type.shape or case.multinomial_tolerance):
            raise InvalidGraph(f'output "{output.name}" has no expected value, and is not marked as ignored')


def _check_sets(case: Case) -> None:
    if not case.more_sets:
        return
    main = case.graphs[0]
    _check_ends(main)
    for number, each in enumerate(case.more_sets, 2):
        for indexes, values in ((main.inputs, each.inputs), (main.outputs, each.outputs)):
            if len(indexes) != len(values):
                raise InvalidGraph(
                    f"input set {number} has {len(values)} buffers for {len(indexes)} operands"
                )
            for operand, data in zip((main.operands[i] for i in indexes), values, strict=True):
                if not operand.ignored and len(data or b"") != len(operand.data or b""):
                    raise InvalidGraph(
                        f'input set {number} gives "{operand.name}" another size than the first'
                    )


def check_limits(name: str, declared: TensorType) -> None:
    """Refuses an operand that is too large, or whose numbers do not fit NNAPI's 32-bit fields."""
    if shape := declared.shape:
        if len(shape) > limits.RANK:
            raise InvalidGraph(f'operand "{name}" has rank {len(shape)}; the limit is {limits.RANK}')
        if min(shape) < 0:
            raise InvalidGraph(f'operand "{name}" has shape {list(shape)}; no extent can be negative')
        # An unknown extent counts as 1, or it would hide the others.
        size = math.prod(shape) or math.prod(filter(None, shape))
        if size * declared.kind.itemsize > limits.TENSOR_BYTES:
            raise InvalidGraph(
                f'operand "{name}" has shape {list(shape)}, '
                f"which is over the limit of {limits.in_mib(limits.TENSOR_BYTES)} for one tensor"
            )
    if declared.zero_point or declared.channel_axis:
        numbers = declared.zero_point, declared.channel_axis or 0
        if min(numbers) < -_INT32_LIMIT or max(numbers) >= _INT32_LIMIT:
            raise InvalidGraph(f'operand "{name}" has a zero point or channel axis beyond 32 bits')


def check_graphs(graphs: Sequence[Graph]) -> None:
    """Checks types, buffers, indexes and the order in which operands are written and read."""
    _check_nesting(graphs)
    for number, graph in enumerate(graphs):
        try:
            for operand in graph.operands:
                _check_operand(operand, len(graphs))
            _check_ends(graph)
            _check_flow(graph)
        except InvalidGraph as error:
            raise InvalidGraph(f"graph {number}: {error}" if number else str(error)) from None


def check_type(name: str, declared: TensorType) -> None:
    """Checks that a type's shape, scale and zero point are ones that its kind can have."""
    if problem := (_type_problem if declared.channel_scales or declared.blocks else _known_problem)(declared):
        raise InvalidGraph(f'operand "{name}" is {declared.kind}, so {problem}')


def _type_problem(t: TensorType) -> str | None:
    if t.shape and not t.kind.is_tensor:
        return f"it has no shape, but {list(t.shape)} is given"
    if t.blocks:
        return _blocks_problem(t, t.blocks)
    if t.kind is DataType.TENSOR_QUANT8_SYMM_PER_CHANNEL:
        if t.channel_axis is None or not 0 <= t.channel_axis < len(t.shape):
            return f"it needs a channel axis within its rank, not {t.channel_axis}"
        if len(t.channel_scales) != t.shape[t.channel_axis]:
            return f"it needs {t.shape[t.channel_axis]} channel scales, not {len(t.channel_scales)}"
        if not _all_positive(t.channel_scales):
            return "its channel scales must be above 0"
    elif t.channel_scales:
        return "it has no channel scales"
    if t.kind.is_quantized and not t.channel_scales:
        if not 0 < t.scale < math.inf:
            return f"its scale must be above 0, not {t.scale:g}"
    elif t.scale and not (t.kind.is_tensor and t.kind.is_integer and 0 < t.scale < math.inf):
        return f"its scale must be 0, not {t.scale:g}"
    return _zero_point_problem(t.kind, [t.zero_point])


def _blocks_problem(t: TensorType, blocks: Blocks) -> str | None:
    if not t.kind.is_quantized or t.kind is DataType.TENSOR_QUANT8_SYMM_PER_CHANNEL:
        return "it has no blocks"
    if t.scale or t.zero_point or t.channel_scales:
        return "it has either blocks or a scale and zero point of its own, not both"
    if not t.is_complete or len(blocks.shape) != len(t.shape) or min(blocks.shape, default=1) < 1:
        return f"its blocks need a known shape, and an extent above 0 for each axis, not {list(blocks.shape)}"
    count = math.prod(blocks.counts(t.shape))
    if not len(blocks.scales) == len(blocks.zero_points) == count:
        return (
            f"it needs {count} scales and zero points, not {len(blocks.scales)} and {len(blocks.zero_points)}"
        )
    if not _all_positive(blocks.scales):
        return "the scales of its blocks must be above 0"
    return _zero_point_problem(t.kind, blocks.zero_points)


def _zero_point_problem(kind: DataType, zero_points: Sequence[int]) -> str | None:
    low, high = kind.bounds if kind.element.number is Number.ASYMMETRIC else (0, 0)
    for zero_point in zero_points:
        if not low <= zero_point <= high:
            return f"its zero point must be {f'from {low} to {high}' if high else 0}, not {zero_point}"
    return None


# Most operands have one of a few types. Those with a scale per channel or block are too large to keep.
_known_problem = lru_cache(4096)(_type_problem)


def _all_positive(scales: Sequence[float]) -> bool:
    return math.isfinite(sum(scales)) and min(scales, default=1) > 0  # no sum of float32 values overflows


def _check_operand(operand: Operand, graph_count: int) -> None:
    declared, data = operand.type, operand.data
    check_type(operand.name, declared)
    if operand.lifetime is _SUBGRAPH or declared.kind is _SUBGRAPH_KIND:
        _check_reference(operand, graph_count)
    if not data or operand.ignored:
        return
    if not (declared.shape or declared.has_rank):
        fits = operand.lifetime is Lifetime.OUTPUT and len(data) % declared.kind.itemsize == 0
    else:
        fits = len(data) == declared.nbytes
    if not fits:
        needs = f"{declared.nbytes} bytes" if declared.has_rank else "a shape"
        raise InvalidGraph(
            f'operand "{operand.name}" is {declared} and needs {needs}, but its buffer has {len(data)} bytes'
        )


def _check_reference(operand: Operand, graph_count: int) -> None:
    if operand.lifetime is not _SUBGRAPH or operand.type.kind is not _SUBGRAPH_KIND:
        raise InvalidGraph(f'operand "{operand.name}" must be a subgraph in both type and lifetime')
    if not 0 < (operand.graph or 0) < graph_count:
        raise InvalidGraph(f'operand "{operand.name}" refers to graph {operand.graph}, which is no subgraph')


def _check_ends(graph: Graph) -> None:
    for lifetime, listed in zip(_ENDS, (graph.inputs, graph.outputs), strict=True):
        marked = [i for i, operand in enumerate(graph.operands) if operand.lifetime is lifetime]
        if sorted(listed) != marked:
            raise InvalidGraph(
                f"the {lifetime}s are listed as {list(listed)}, but operands {marked} have that lifetime"
            )
    if not graph.operations or not graph.outputs:
        raise InvalidGraph("a graph needs at least one operation and one output")


def _check_flow(graph: Graph) -> None:
    count = len(graph.operands)
    unwritten = {i for i, operand in enumerate(graph.operands) if operand.lifetime in _WRITTEN_BY_OPERATIONS}
    for op in graph.operations:
        if not (is_operation(op.type) or is_foreign(op.type)):
            raise InvalidGraph(f'unknown operation "{op.type}"{suggest(op.type, signatures())}')
        for i in op.inputs + op.outputs:
            if not 0 <= i < count:
                raise InvalidGraph(f"{op.type} uses operand {i}, but there are {count}")
        for i in op.inputs:
            if i in unwritten:
                raise InvalidGraph(f'{op.type} reads "{graph.operands[i].name}" before anything writes it')
        for i in op.outputs:
            if i not in unwritten:
                raise InvalidGraph(f'{op.type} writes "{graph.operands[i].name}", which already has a value')
            unwritten.remove(i)
    if unwritten:
        raise InvalidGraph(f'no operation writes "{graph.operands[min(unwritten)].name}"')


def _check_nesting(graphs: Sequence[Graph]) -> None:
    level = {0}
    for _ in range(limits.SUBGRAPH_DEPTH + 1):
        referred = {operand.graph for number in level for operand in graphs[number].operands}
        level = {number for number in referred if number is not None and 0 <= number < len(graphs)}
        if not level:
            return
    raise InvalidGraph(
        f"its subgraphs form a cycle, or nest deeper than the limit of {limits.SUBGRAPH_DEPTH}"
    )
