"""A case's main graph, with each operand under the name that its operation gives it."""

import contextlib
from collections.abc import Sequence

from harness.ir import Case, Graph, InvalidGraph, Lifetime, Operand, Operation, Tensor
from harness.ir.ops import signatures
from harness.ir.signature import Choice, Reader
from harness.ir.subject import subject
from harness.ir.types import ValueUnknown
from harness.report.text import listed, printable, shortened

_OPERATIONS_SHOWN = 24
_VALUES_SHOWN = 8


class _Namer(Reader):
    """Keeps what it learnt, even of an operation that cannot be decoded to its end."""

    def __init__(self, case: Case, operation: Operation) -> None:
        graph = case.graphs[0]
        super().__init__(
            graph, operation, [_tensor(graph.operands[i]) for i in operation.inputs], case.graphs
        )
        self.choices: dict[str, str] = {}
        if signature := signatures().get(operation.type):
            with contextlib.suppress(InvalidGraph, ValueUnknown, LookupError, ValueError, TypeError):
                self.decode(signature)

    def choice(self, role: str, options: type[Choice]) -> Choice:
        chosen = super().choice(role, options)
        self.choices[role] = chosen.name
        return chosen

    def flag(self, role: str) -> bool:
        value = super().flag(role)
        self.choices[role] = ("NHWC", "NCHW")[value] if role == "layout" else str(value).lower()
        return value

    def role(self, position: int) -> str:
        return self._roles[position] if position < len(self._roles) else f"input {position}"


def describe_graph(case: Case) -> tuple[dict[str, object] | None, bool]:
    """The description, and whether the outputs have their channels first."""
    graph = case.graphs[0] if case.graphs else Graph((), (), (), ())
    used = [i for operation in graph.operations for i in operation.inputs + operation.outputs]
    if not used or max(used) >= len(graph.operands):  # as in a case that is invalid on purpose
        return None, False
    subjects = subject(graph)
    shown = [(operation, _Namer(case, operation)) for operation in graph.operations[:_OPERATIONS_SHOWN]]
    operations = [_operation(graph, each, namer) | {"isSubject": each in subjects} for each, namer in shown]
    layouts = [namer.choices["layout"] for _, namer in shown if "layout" in namer.choices]
    facts = {"leftOut": len(graph.operations) - len(shown), "relaxed": case.relaxed}
    return {"operations": operations, **facts}, layouts[-1:] == ["NCHW"]


def _operation(graph: Graph, operation: Operation, namer: _Namer) -> dict[str, object]:
    inputs, attributes = [], []
    for position, index in enumerate(operation.inputs):
        operand, role = graph.operands[index], namer.role(position)
        if operand.data and not operand.type.kind.is_tensor:
            attributes.append((role, namer.choices.get(role) or _values(operand)))
        else:
            inputs.append(_operand(operand, role))
    outputs = [_operand(graph.operands[index], "") for index in operation.outputs]
    return {"type": printable(operation.type), "inputs": inputs, "attributes": attributes, "outputs": outputs}


def _operand(operand: Operand, role: str) -> Sequence[str]:
    declared = operand.type
    quantization = f"scale {declared.scale:g}, zero point {declared.zero_point}" if declared.scale else ""
    if declared.channel_scales:
        scales = listed([f"{scale:g}" for scale in declared.channel_scales], 4)
        quantization = f"scales {scales} along axis {declared.channel_axis}"
    is_small = operand.lifetime is not Lifetime.OUTPUT and operand.data and declared.size <= _VALUES_SHOWN
    return (
        role,
        printable(shortened(operand.name, 200)),
        f"{declared.kind.removeprefix('TENSOR_')} {list(declared.shape)}",
        operand.lifetime.replace("_", " "),
        quantization,
        _values(operand) if is_small else "",
    )


def _values(operand: Operand) -> str:
    tensor = _tensor(operand)
    return ", ".join(map(str, tensor.values.flat[:_VALUES_SHOWN])) if tensor and tensor.known else ""


def _tensor(operand: Operand) -> Tensor | None:
    if operand.data and not len(operand.data) % operand.type.kind.dtype.itemsize:
        return Tensor(operand.type, operand.array())
    return Tensor(operand.type) if operand.lifetime in (Lifetime.TEMPORARY, Lifetime.OUTPUT) else None
