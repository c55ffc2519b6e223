"""From a file's bytes to its nodes, and from a node back to its place in the file."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from harness import limits
from harness.errors import InputError, suggest
from harness.files import decode_text, read_bytes
from harness.formats.graphdef import schema
from harness.formats.graphdef.node import NodeDef, printable, quoted

# Every binary node has a field whose tag is one of these, and no text does.
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_SNIFFED_BYTES = 4096
_UNKNOWN_FIELD = re.compile(rf'Message type "{schema.PACKAGE}\.(\w+)" has no field named "(\w+)"\.$')
_CONTENT = re.compile(r'tensor_content\s*:\s*"(?:[^"\\\n]++|\\.)*+"')
_ESCAPES = re.compile(r'(?:\\.[^\\"]*+){1,1000}+')
_LONGEST_PROBLEM = 1000


@dataclass(frozen=True)
class GraphFile:
    path: Path
    nodes: list[NodeDef]
    text: str  # empty for a binary file

    def error(self, node: NodeDef, problem: object) -> InputError:
        operation = f" ({printable(node.op)})" if node.op else ""
        place = f"{self.path}{self._line(node)}: node {quoted(node.name)}{operation}"
        return InputError(f"{place}: {printable(problem, _LONGEST_PROBLEM)}")

    def _line(self, node: NodeDef) -> str:
        """The parser keeps no positions, so this looks for the name."""
        earlier = sum(other.name == node.name for other in self.nodes[: node.index])
        naming = re.compile(rf"""\bname\s*:\s*["']{re.escape(node.name)}["']""")
        lines = enumerate(self.text.split("\n"), 1)
        found = (f":{number}" for number, line in lines for _ in naming.finditer(line.partition("#")[0]))
        return next(islice(found, earlier, None), "")


def read_graph(path: Path) -> GraphFile:
    data = read_bytes(path, limits.MODEL_BYTES)
    is_binary = _CONTROL.search(decode_text(path, data[:_SNIFFED_BYTES], errors="replace"))
    text = "" if is_binary else decode_text(path, data, errors="replace")
    graph = _parse_text(path, text) if text else _parse_binary(path, data)
    if not graph.node:
        raise InputError(f"{path}: this is not a TensorFlow GraphDef, or an empty one: it has no node")
    if len(graph.node) > limits.MODEL_TENSORS:
        raise InputError(f"{path}: it has {len(graph.node):,} nodes; the limit is {limits.MODEL_TENSORS:,}")
    return GraphFile(path, [NodeDef(*each) for each in enumerate(graph.node)], text)


def _parse_binary(path: Path, data: bytes) -> Any:
    graph = _decoded("GraphDef", data)
    if graph is not None and len(graph.node) > 1:
        return graph
    # Read as a GraphDef, a MetaGraph's header can pass for one node.
    saved, meta = _decoded("SavedModel", data), _decoded("MetaGraphDef", data)
    if saved is not None and saved.saved_model_schema_version and saved.meta_graphs:
        raise _not_frozen(path, "SavedModel")
    if meta is not None and any(node.op for node in meta.graph_def.node):
        raise _not_frozen(path, "MetaGraph")
    if graph is None:
        raise InputError(f"{path}: this binary file is truncated or corrupt, or is not a TensorFlow GraphDef")
    return graph


def _decoded(message: str, data: bytes) -> Any:
    parsed = schema.new(message)
    try:
        parsed.ParseFromString(data)
    except DecodeError:
        return None
    return parsed


def _parse_text(path: Path, text: str) -> Any:
    """Skips fields that we do not know, unless the first looks like a slip for one that we do."""
    # The parser takes 250 bytes of memory for each byte of one string, but joins neighbouring strings.
    text = _CONTENT.sub(lambda content: _ESCAPES.sub(r'\g<0>" "', content[0]), text)
    graph, line, problem = _attempt(text, tolerant=False)
    if unknown := _UNKNOWN_FIELD.match(problem):
        message, field = unknown.groups()
        for wrapper in ("SavedModel", "MetaGraphDef"):
            if message == "GraphDef" and field in schema.field_names(wrapper):
                raise _not_frozen(path, wrapper.removesuffix("Def"))
        hint = suggest(field, schema.field_names(message))
        problem = f"{message} has no field {quoted(field)}{hint}"
        if not hint:
            graph, later_line, later_problem = _attempt(text, tolerant=True)
            if later_line != line:
                line, problem = later_line, later_problem
    if graph is None:
        raise InputError(f"{path}{line}: not a valid text GraphDef: {printable(problem)}")
    return graph


def _attempt(text: str, tolerant: bool) -> tuple[Any, str, str]:
    """The graph, or None with the line and the problem."""
    try:
        return text_format.Parse(text, schema.new("GraphDef"), allow_unknown_field=tolerant), "", ""
    except RecursionError:
        return None, "", "its braces are nested too deeply"
    except (text_format.ParseError, ValueError) as error:
        return None, *_explain(error, text)


def _explain(error: Exception, text: str) -> tuple[str, str]:
    """The line, and the parser's words without the position and the copy of the line that it adds."""
    found = re.match(r"(\d+):\d+ : ", str(error))
    if not found:
        return "", str(error)
    number, lines = int(found[1]), text.split("\n")
    problem = str(error)[found.end() :].removeprefix(f"'{lines[number - 1]}': ")
    at_the_end = not "".join(lines[number:]).strip()
    if at_the_end and text.count("{") > text.count("}") and not _UNKNOWN_FIELD.match(problem):
        problem = f"it ends inside a node, so it is truncated or lacks a brace ({problem})"
    return f":{number}", problem


def _not_frozen(path: Path, kind: str) -> InputError:
    return InputError(
        f"{path}: this is a {kind}, not a GraphDef; freeze it (convert_variables_to_constants_v2) "
        "and write the graph, or convert it to .tflite"
    )
