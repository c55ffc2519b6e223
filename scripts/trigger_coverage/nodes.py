"""A case's operations as a trigger sees them: decoded, with their values and their neighbours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harness.ir import Case, Graph, InvalidGraph, Lifetime, Operation, Tensor
from harness.ir.signature import Signature
from harness.ir.subject import subject
from harness.reference import Interpreter, LoopLimit
from harness.reference.machine import Machine, Step
from harness.reference.ops import Kernel

CONVOLUTIONS = "CONV_2D DEPTHWISE_CONV_2D GROUPED_CONV_2D"
POOLS = "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D"
ARITHMETIC = "ADD SUB MUL DIV MAXIMUM MINIMUM POW SQUARED_DIFFERENCE"
REDUCTIONS = "MEAN REDUCE_SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN"


@dataclass(eq=False)
class Node:
    graph: Graph
    operation: Operation
    op: Any  # its signature's fields
    inputs: Sequence[Tensor | None]
    y: Tensor  # its first result
    producers: list["Node"] = field(default_factory=list)
    consumers: list["Node"] = field(default_factory=list)

    @property
    def x(self) -> Tensor:
        return self.operand(0)

    def operand(self, position: int) -> Tensor:
        """An input as it was written, before decoding."""
        if (tensor := self.inputs[position]) is None:
            raise ValueError(f"input {position} of {self.operation.type} is omitted")
        return tensor

    def lifetime(self, position: int) -> Lifetime:
        return self.graph.operands[self.operation.inputs[position]].lifetime

    @property
    def is_float(self) -> bool:
        return self.y.kind.is_float

    @property
    def is_8_bit(self) -> bool:
        return self.y.kind.is_quantized and self.y.kind.element.bits == 8

    @property
    def label(self) -> str:
        return self.y.kind.label or ""

    @property
    def image(self) -> "Image":
        return Image(*self.op.layout.split(self.x.shape))

    @property
    def result(self) -> "Image":
        return Image(*self.op.layout.split(self.y.shape))

    @property
    def axes(self) -> set[int]:
        """A reduction's, counted from the front."""
        return {int(axis) % max(self.x.rank, 1) for axis in self.op.axes.values.flat}

    @property
    def is_output(self) -> bool:
        return self.operation.outputs[0] in self.graph.outputs

    def feeds(self, names: str) -> list["Node"]:
        return [other for other in self.consumers if other.operation.type in names.split()]

    def follows(self, names: str) -> list["Node"]:
        return [other for other in self.producers if other.operation.type in names.split()]


class Image(NamedTuple):
    batch: int
    height: int
    width: int
    channels: int


class Trigger(NamedTuple):
    """`holds` is asked about each operation that is one of `operations`."""

    report: str
    condition: str
    operations: str
    holds: Callable[[Node], object]

    def among(self, nodes: Sequence[Node]) -> list[Node]:
        names = self.operations.split()
        return [node for node in nodes if node.operation.type in names and self.holds(node)]


class _Recorder(Machine):
    def __init__(self) -> None:
        super().__init__()
        self.nodes: list[Node] = []

    def run(self, kernel: Kernel, op: Signature, step: Step) -> Sequence[Tensor]:
        results = super().run(kernel, op, step)
        if step.in_main_graph:
            self.nodes.append(Node(step.graph, step.operation, op, step.inputs, results[0]))
        return results


def nodes_of(case: Case) -> list[Node]:
    """Those of a valid case's first set of inputs. One with an empty result cannot show a wrong value."""
    if case.expect_failure:
        return []
    recorder = _Recorder()
    try:
        Interpreter(recorder).run(case.job())
    except (InvalidGraph, LoopLimit):
        return []
    real = subject(case.graphs[0])
    nodes = [node for node in recorder.nodes if node.operation in real and node.y.values.size]
    for node in nodes:
        for other in nodes:
            if not set(node.operation.outputs).isdisjoint(other.operation.inputs):
                node.consumers.append(other)
                other.producers.append(node)
    return nodes
