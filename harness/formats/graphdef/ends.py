"""Settles a graph's inputs and outputs. Flags win over `test.info`, which wins over the graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.errors import InputError
from harness.formats.graphdef.info import InfoLine, find_info, read_info
from harness.formats.graphdef.node import BadNode, NodeDef, Port, kind_of, quoted
from harness.formats.graphdef.structure import Structure
from harness.ir import DataType, Shape

_UNKNOWN = -1


@dataclass(frozen=True)
class Ends:
    """`inputs` has whatever may be fed, with the type and the shape that were given for it, if any."""

    inputs: dict[Port, tuple[DataType | None, Shape | None]]
    outputs: list[Port]
    promised: list[InfoLine]  # what `test.info` says that the outputs will be


def settle(graph: Structure, shapes: Mapping[str, Shape], outputs: Sequence[str]) -> Ends:
    entries = _entries(graph, with_outputs=not outputs)
    inputs: dict[Port, tuple[DataType | None, Shape | None]]
    inputs = {entry.port: (entry.kind, entry.shape) for entry in entries if entry.is_input}
    for node in graph.file.nodes:
        if node.op == "Placeholder":
            inputs.setdefault(Port(node.name), (None, None))
    for name, shape in shapes.items():
        if name:
            inputs[_named(graph, name, "--input-shape")] = None, tuple(shape)
    listed = [entry for entry in entries if not entry.is_input]
    ports = [_named(graph, name, "--output-node") for name in outputs] or [entry.port for entry in listed]
    ports = list(dict.fromkeys(ports or graph.sinks()))
    if "" in shapes:
        inputs[_only_input(graph, list(inputs), ports)] = None, tuple(shapes[""])
    return Ends(inputs, ports, [] if shapes else listed)


def declared(node: NodeDef, kind: DataType | None, given: Shape | None) -> tuple[DataType, Shape]:
    """The type and the whole shape of an input."""
    own = node.type("dtype") or node.type("T")
    if own == "DT_INT64":
        raise BadNode("it is an input of DT_INT64, which NNAPI lacks; use DT_INT32")
    if own and kind not in (None, kind_of(own)):
        raise BadNode(f"its type is {own}, but the .info file gives another")
    own_shape = node.shape("shape") if node.op.startswith("Placeholder") else None
    shape = own_shape if given is None else given
    if shape and own_shape and len(shape) == len(own_shape):
        shape = tuple(other if n == _UNKNOWN else n for n, other in zip(shape, own_shape, strict=True))
    if shape is None or _UNKNOWN in shape[1:] or shape == (_UNKNOWN,):
        found = "its shape is unknown" if shape is None else f"its shape {list(shape)} has an unknown extent"
        raise BadNode(f"{found}; give it with --input-shape NAME=1,224,224,3 or in a test.info")
    if 0 in shape:
        raise BadNode(f"its shape {list(shape)} has no element")
    return kind or kind_of(own or "DT_FLOAT"), ((1, *shape[1:]) if shape[:1] == (_UNKNOWN,) else shape)


def _entries(graph: Structure, with_outputs: bool) -> list[InfoLine]:
    if not (found := find_info(graph.file.path)):
        return []
    (path,) = found
    entries = read_info(path)
    if path.stem != graph.file.path.stem and not any(each.port.node in graph.nodes for each in entries):
        return []  # it is about another graph of this folder
    entries = [entry for entry in entries if entry.is_input or with_outputs]
    for entry in entries:
        if problem := graph.absence(entry.port):
            role = "input" if entry.is_input else "output"
            raise InputError(f"{entry.place}: it lists the {role} {quoted(entry.port)}, but {problem}")
    if with_outputs and all(entry.is_input for entry in entries):
        raise InputError(f"{path.name}: it lists no output; add a line for one, or use --output-node")
    return entries


def _named(graph: Structure, name: str, flag: str) -> Port:
    port = Port.parse(name)
    if problem := graph.absence(port):
        raise InputError(f"{flag}: {problem}")
    return port


def _only_input(graph: Structure, inputs: list[Port], outputs: list[Port]) -> Port:
    read = {port for node in graph.schedule(outputs, set(inputs)) for port in node.inputs}
    used = [port for port in inputs if port in read] or inputs
    if len(used) != 1:
        names = ", ".join(map(quoted, used)) or "none"
        raise InputError(
            f"--input-shape needs a name, as NAME=SHAPE, unless there is one input; there are {names}"
        )
    return used[0]
