"""What a graph's edges must satisfy, and the order in which its nodes can run."""

import heapq
from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter

from harness.errors import suggest
from harness.formats.graphdef.file import GraphFile
from harness.formats.graphdef.node import NodeDef, Port, printable, quoted
from harness.formats.graphdef.ops import converters

_VARIABLES = {"Variable", "VariableV2", "VarHandleOp", "ReadVariableOp"}
_CALLS = {"PartitionedCall", "StatefulPartitionedCall"}
_WITHOUT_OUTPUTS = {"NoOp", "Assert"}
_MOST_LISTED = 8


class Structure:
    """A graph whose names are unique, and whose every edge starts at a node."""

    def __init__(self, file: GraphFile) -> None:
        self.file = file
        self.nodes: dict[str, NodeDef] = {}
        for node in file.nodes:
            if not node.name or not node.op:
                raise file.error(node, f"it has no {'op' if node.name else 'name'}")
            if self.nodes.setdefault(node.name, node) is not node:
                raise file.error(node, "an earlier node has the same name, and names must be unique")
        for node in file.nodes:
            self._check_edges(node)

    def absence(self, port: Port) -> str:
        """Why the graph has no such tensor, or nothing if it may have."""
        if port.node not in self.nodes:
            hint = suggest(printable(port.node), map(printable, self.nodes))
            return f"the graph has no node {quoted(port.node)}{hint}"
        op = self.nodes[port.node].op
        count = converters()[op].outputs if op in converters() else 0 if op in _WITHOUT_OUTPUTS else None
        if count is not None and port.number >= count:
            outputs = "1 output" if count == 1 else f"{count} outputs"
            return f"{quoted(port.node)} has {outputs}, so no output {port.number}"
        return ""

    def sinks(self) -> list[Port]:
        """The first output of each node that nothing reads."""
        read = {port.node for node in self.file.nodes for port in node.inputs}
        unread = [n for n in self.file.nodes if n.name not in read and n.op not in _WITHOUT_OUTPUTS]
        # Every node of a cycle is read, so it would go unnoticed. A loop's cycle is legal.
        if not any(node.op == "NextIteration" for node in self.file.nodes):
            self._sorted(self.file.nodes, ())
        # A stray Const or Placeholder need not even be of a type that we read.
        computing = [node for node in unread if node.op not in ("Const", "Placeholder")]
        return [Port(node.name) for node in computing or unread]

    def schedule(self, outputs: Iterable[Port], fed: Collection[Port]) -> list[NodeDef]:
        """The nodes between what is fed and the outputs: in the file's order, as far as the edges allow."""
        found: dict[str, NodeDef] = {}
        waiting = list(outputs)
        while waiting:
            if (port := waiting.pop()) not in fed and port.node not in found:
                found[port.node] = self.nodes[port.node]
                waiting += found[port.node].inputs
        nodes = sorted(found.values(), key=lambda node: node.index)
        self._check_known(nodes)
        return self._sorted(nodes, fed)

    def _check_edges(self, node: NodeDef) -> None:
        for port in node.inputs:
            if problem := self.absence(port):
                raise self.file.error(node, f"it reads {quoted(port)}, but {problem}")
        for name in node.controls:
            if name not in self.nodes:
                raise self.file.error(node, f"it waits for {quoted(name)}, but {self.absence(Port(name))}")
        if (converter := converters().get(node.op)) and (problem := converter.miscount(len(node.inputs))):
            raise self.file.error(node, problem)

    def _check_known(self, nodes: list[NodeDef]) -> None:
        unknown = [node for node in nodes if node.op not in converters()]
        if not unknown:
            return
        first, *others = dict.fromkeys(node.op for node in unknown)
        if first in _VARIABLES | _CALLS:
            advice = "freeze the graph first (convert_variables_to_constants_v2)"
        else:
            advice = "to test the part before it, name an earlier node with --output-node"
        more = f" (nor {'is' if len(others) == 1 else 'are'} {_listed(others, ', ')})" if others else ""
        problem = f"{quoted(first)} is a custom operation, or one that is not supported{more}; {advice}"
        raise self.file.error(unknown[0], problem)

    def _sorted(self, nodes: list[NodeDef], fed: Collection[Port]) -> list[NodeDef]:
        names = {node.name for node in nodes}
        sorter: TopologicalSorter[str] = TopologicalSorter()
        for node in nodes:
            before = [*(port.node for port in node.inputs if port not in fed), *node.controls]
            sorter.add(node.name, *(name for name in before if name in names))
        try:
            sorter.prepare()
        except CycleError as error:
            cycle = error.args[1]
            raise self.file.error(
                self.nodes[cycle[0]], f"it is in a cycle: {_listed(cycle, ' -> ')}"
            ) from None
        ready: list[int] = []
        order = []
        while sorter.is_active():
            for name in sorter.get_ready():
                heapq.heappush(ready, self.nodes[name].index)
            order.append(self.file.nodes[heapq.heappop(ready)])
            sorter.done(order[-1].name)
        return order


def _listed(names: list[str], separator: str) -> str:
    listed = separator.join(map(quoted, names[:_MOST_LISTED]))
    return f"{listed}{separator}..." if len(names) > _MOST_LISTED else listed
