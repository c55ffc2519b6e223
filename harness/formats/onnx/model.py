"""An ONNX graph as plain data. Its values are the IR's own tensors, told apart by identity."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from harness.formats.registry import Unwritable
from harness.ir import Tensor


class NotExported(Unwritable):
    """The exporter cannot convert a graph. This says nothing about ONNX or any provider."""

    @property
    def reason(self) -> str:
        return f"a limit of the harness's converter, not of ONNX: {self}"


class NotInOnnx(NotExported):
    """ONNX has no such operator, type or form."""

    @property
    def reason(self) -> str:
        return f"a limit of the target: {self}"


@dataclass(frozen=True)
class Node:
    """A parameter is written as an attribute, or as a constant input in the opsets that take it so."""

    operator: str
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor, ...]
    parameters: Mapping[str, object]
    helper: bool = False
    since: int = 0  # the first opset with this meaning, where the schemas do not tell


@dataclass
class Body:
    """The main graph, or one that a node holds. A tensor that nothing feeds or computes is a constant."""

    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)

    def all_nodes(self) -> Iterator[Node]:
        """With those of the graphs within."""
        for node in self.nodes:
            yield node
            for value in node.parameters.values():
                if isinstance(value, Body):
                    yield from value.all_nodes()
