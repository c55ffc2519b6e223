"""Whether graphs can be given to NNAPI, or to a converter that was written for NNAPI's forms."""

from collections.abc import Sequence

from msgspec.structs import replace

from harness.ir.graph import Dialect, Graph, InvalidGraph
from harness.ir.nnapi.codes import OPERATION_CODES
from harness.ir.nnapi.restrictions import KINDS, missing_type
from harness.ir.ops import signatures
from harness.ir.signature import Kinds, decode
from harness.ir.types import ValueUnknown


def nnapi_kinds(operation: str) -> Kinds:
    """The types of an operation's data that NNAPI has, and allows for it."""
    return KINDS.get(operation) or tuple(
        kind for kind in signatures()[operation].kinds if kind.code is not None
    )


def operation_beyond_nnapi(graphs: Sequence[Graph]) -> str:
    """The first operation that NNAPI lacks, if any, worded to follow "NNAPI has no"."""
    names = (op.type for graph in graphs for op in graph.operations)
    return next((f"operation {name}" for name in names if name not in OPERATION_CODES), "")


def form_beyond_nnapi(graphs: Sequence[Graph]) -> str:
    """The same for the first type, or form of an operation, that NNAPI lacks."""
    for graph in graphs:
        for operand in graph.operands:
            if missing := missing_type(operand.type):
                return f'{missing}, as in operand "{operand.name}"'
    general = (graph for graph in graphs if graph.dialect is not Dialect.NNAPI)
    return next(filter(None, (_broken_restriction(graph, graphs) for graph in general)), "")


def _broken_restriction(graph: Graph, graphs: Sequence[Graph]) -> str:
    operands = list(graph.operands)
    for operation in graph.operations:
        try:
            _, results = decode(Graph(tuple(operands), (), (), ()), operation, graphs)
        except InvalidGraph as error:
            return f"such form of {operation.type} ({error})"
        except ValueUnknown:
            return f"way to check {operation.type} while a parameter is computed at run time"
        for index, result in zip(operation.outputs, results, strict=True):
            operands[index] = replace(operands[index], type=result)
    return ""
