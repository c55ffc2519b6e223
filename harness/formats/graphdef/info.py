"""Samsung ONE's `test.info`, which lists a graph's inputs and outputs."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness import limits
from harness.errors import InputError, suggest
from harness.files import read_text
from harness.formats.graphdef.node import KINDS, Port, quoted
from harness.ir import DataType, Shape

_EXAMPLE = "input, image:0, TF_FLOAT, [1, 224, 224, 3]"
_TYPES = {f"TF{name.removeprefix('DT')}": kind for name, kind in KINDS.items()}


@dataclass(frozen=True)
class InfoLine:
    place: str  # the file's name and the line
    is_input: bool
    port: Port
    kind: DataType
    shape: Shape  # with -1 for an unknown extent


def find_info(graph: Path) -> list[Path]:
    """The graph's own `.info` or else the folder's `test.info`, if there is either."""
    return [path for path in (graph.with_suffix(".info"), graph.with_name("test.info")) if path.is_file()][:1]


def model_name(graph: Path) -> str:
    """Samsung ONE calls each graph `test.pbtxt`, in a folder of its own."""
    return graph.absolute().parent.name if graph.name == "test.pbtxt" else graph.stem


def read_info(path: Path) -> list[InfoLine]:
    entries: dict[tuple[bool, Port], InfoLine] = {}
    for number, line in enumerate(read_text(path, limits.CONFIG_BYTES, "replace").split("\n"), 1):
        if not (content := line.partition("#")[0].strip()):
            continue
        entry = _entry(f"{path.name}:{number}", content)
        first = entries.setdefault((entry.is_input, entry.port), entry)
        if first is not entry:
            raise InputError(f"{entry.place}: {quoted(entry.port)} is listed twice, first at {first.place}")
    return list(entries.values())


def _entry(place: str, line: str) -> InfoLine:
    def refusal(problem: str) -> InputError:
        return InputError(f"{place}: {problem}; a line reads like `{_EXAMPLE}`")

    head, bracket, tail = line.partition("[")
    *fields, rest = (field.strip() for field in head.split(","))
    for words in map(str.split, (*fields, rest)):
        if len(words) > 1:
            raise refusal(f"a comma is missing after {quoted(words[0])}")
    if not bracket:
        raise refusal("the shape is missing")
    if rest:
        raise refusal(f"a comma is missing after {quoted(rest)}")
    if len(fields) != 3 or not all(fields):
        raise refusal("the shape must follow a role, a name and a type")
    role, name, type_name = fields
    if role.lower() not in ("input", "output"):
        raise refusal(f'{quoted(role)} is neither "input" nor "output"')
    if type_name.upper() not in _TYPES:
        raise refusal(f"the type {quoted(type_name)} is not supported{suggest(type_name, _TYPES)}")
    if (shape := _shape(tail)) is None:
        raise refusal(f"{quoted(bracket + tail)} is not a shape")
    return InfoLine(place, role.lower() == "input", Port.parse(name), _TYPES[type_name.upper()], shape)


def _shape(tail: str) -> Shape | None:
    inside, bracket, after = tail.partition("]")
    extents = [each.strip() for each in inside.split(",")] if inside.strip() else []
    if not bracket or after.strip(", \t") or not all(re.fullmatch("-1|[0-9]{1,18}", n) for n in extents):
        return None
    return tuple(map(int, extents))
