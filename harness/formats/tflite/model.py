"""A TFLite model as plain data. Operators, option tables and their fields have the schema's names."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.ir import Array, TensorType

#: Stands among an operator's inputs for an optional one that is left out.
ABSENT = -1
#: The `table` of a custom operator's options, which are a FlexBuffers map.
CUSTOM = "custom"


@dataclass(frozen=True)
class OptionTable:
    """An option table, such as `OptionTable("AddOptions", {"FusedActivationFunction": 1})`."""

    table: str
    fields: Mapping[str, float | tuple[int, ...]] = field(default_factory=dict)


@dataclass
class FlatTensor:
    """A tensor of a subgraph. A constant has `data`; a `variable` is state that an operator updates.

    An empty shape is a scalar's. Only a tensor that was read from a file has `element` and `foreign`.
    """

    type: TensorType
    data: Array | None = None
    name: str = ""
    variable: bool = False
    element: str = ""  # the file's type, such as INT64, of which `type` is the nearest in the IR
    foreign: str = ""  # what keeps NNAPI from holding it, such as "has the type STRING"
    dynamic: bool = False  # its shape is only a guess until the model runs


@dataclass(frozen=True)
class Node:
    """An operator. A `helper` only prepares or finishes the work of the operation that was lowered.

    A `stand_in` does that work, or some of it, where TFLite has no operator of the operation's own.
    """

    operator: str
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    options: OptionTable | None = None
    helper: bool = False
    stand_in: bool = False
    intermediates: tuple[int, ...] = ()  # slots that only state a quantisation inside the operator


@dataclass
class Subgraph:
    """Nodes are in execution order. Every index refers to `slots`."""

    slots: list[FlatTensor] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    inputs: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)


@dataclass
class FlatModel:
    """`subgraphs[0]` is the main one. Control flow names the others by their position."""

    subgraphs: list[Subgraph] = field(default_factory=list)

    @property
    def helper_operations(self) -> tuple[str, ...]:
        """The operators that the graphs did not ask for, each once."""
        nodes = (node for subgraph in self.subgraphs for node in subgraph.nodes)
        return tuple(dict.fromkeys(node.operator for node in nodes if node.helper or node.stand_in))
