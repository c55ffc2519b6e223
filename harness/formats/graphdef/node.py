"""A graph's node, with its attributes as Python values."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from harness.formats.graphdef import schema
from harness.ir import Array, DataType, Shape, TensorType
from harness.ir.validate import check_limits

# NNAPI has no int64, but shapes and indexes often come in it.
KINDS = {
    "DT_FLOAT": DataType.TENSOR_FLOAT32,
    "DT_HALF": DataType.TENSOR_FLOAT16,
    "DT_INT32": DataType.TENSOR_INT32,
    "DT_INT64": DataType.TENSOR_INT32,
}
# How `tensor_content` holds an element, and the field that lists elements otherwise, with its own type.
_ENCODINGS = {
    "DT_FLOAT": ("<f4", "float_val", "<f4"),
    "DT_HALF": ("<f2", "half_val", "<u2"),
    "DT_INT32": ("<i4", "int_val", "<i4"),
    "DT_INT64": ("<i8", "int64_val", "<i8"),
}
_LONGEST_NAME = 300


class BadNode(Exception):
    """What is wrong with a node. Whoever catches it adds the place."""


class Port(NamedTuple):
    """One output of a node."""

    node: str
    number: int = 0

    @classmethod
    def parse(cls, text: str) -> "Port":
        found = re.fullmatch(r"(.*):([0-9]{1,9})", text)
        return cls(found[1], int(found[2])) if found else cls(text)

    def __str__(self) -> str:
        return f"{self.node}:{self.number}" if self.number else self.node


class NodeDef:
    """An attribute's reader takes TensorFlow's default. Without one, the attribute is required."""

    def __init__(self, index: int, message: Any) -> None:
        self.index = index
        self.name = _text(message.name)
        self.op = _text(message.op)
        edges = [_text(each) for each in message.input]
        self.inputs = [Port.parse(edge) for edge in edges if not edge.startswith("^")]
        self.controls = [edge[1:] for edge in edges if edge.startswith("^")]
        self._attributes = {_text(entry.key): entry.value for entry in message.attr}

    def integer(self, key: str, default: int | None = None) -> int:
        return int(self._get(key, "i", default))

    def real(self, key: str, default: float | None = None) -> float:
        return float(self._get(key, "f", default))

    def flag(self, key: str, default: bool = False) -> bool:
        return bool(self._get(key, "b", default))

    def choice(self, key: str, options: Sequence[str], default: str = "") -> str:
        value = _text(self._get(key, "s", default.encode() or None))
        if value not in options:
            _refuse(key, f"is {quoted(value)}, but must be one of {', '.join(options)}")
        return value

    def integers(self, key: str, default: Sequence[int] | None = None) -> list[int]:
        if default is not None and key not in self._attributes:
            return list(default)
        return list(self._get(key, "list").i)

    def type(self, key: str) -> str:
        """The name of a type, such as DT_FLOAT, or nothing if the attribute is absent."""
        return schema.type_name(self._get(key, "type")) if key in self._attributes else ""

    def shape(self, key: str) -> Shape | None:
        """A shape with -1 for each unknown extent, or None if even its rank is unknown."""
        if key not in self._attributes or (shape := self._get(key, "shape")).unknown_rank:
            return None
        return tuple(dim.size for dim in shape.dim)

    def tensor(self, key: str) -> Array:
        tensor = self._get(key, "tensor")
        name = schema.type_name(tensor.dtype)
        kind, shape = kind_of(name), tuple(dim.size for dim in tensor.tensor_shape.dim)
        check_limits(self.name, TensorType(kind, shape))
        values = _elements(tensor, name, shape)
        if name == "DT_INT64":  # so that a slice which ends at the greatest int64 still runs to the end
            values = values.clip(*kind.bounds).astype(kind.dtype)
        if values.size == math.prod(shape):
            return values.reshape(shape)
        if values.size <= 1:
            return np.broadcast_to(values[0] if values.size else kind.dtype.type(0), shape)
        return np.pad(values, (0, math.prod(shape) - values.size), "edge").reshape(shape)

    def _get(self, key: str, field: str, default: object = None) -> Any:
        if key not in self._attributes:
            if default is None:
                _refuse(key, "is missing")
            return default
        value = self._attributes[key]
        if (held := value.WhichOneof("value")) != field:
            _refuse(key, f'must be given as "{field}", ' + (f'not as "{held}"' if held else "and is empty"))
        return getattr(value, field)


def kind_of(type_name: str) -> DataType:
    if type_name not in KINDS:
        raise BadNode(f"its type is {type_name}; use DT_FLOAT, DT_HALF or DT_INT32")
    return KINDS[type_name]


def printable(words: object, most: int = _LONGEST_NAME) -> str:
    """Words from a file, fit for one line of a terminal."""
    text = str(words)
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:most])
    return f"{shown}..." if len(text) > most else shown


def quoted(name: object) -> str:
    return f'"{printable(name)}"'


def _elements(tensor: Any, type_name: str, shape: Shape) -> Array:
    """The elements that a tensor spells out. If they are too few, the last one stands for the rest."""
    dtype, field, listed_as = _ENCODINGS[type_name]
    size = math.prod(shape)
    if content := tensor.tensor_content:
        if len(content) != (needed := size * np.dtype(dtype).itemsize):
            raise BadNode(
                f"its shape {list(shape)} needs {needed} bytes, but tensor_content has {len(content)}"
            )
        return np.frombuffer(content, dtype)
    for other, _ in tensor.ListFields():
        if other.name.endswith("_val") and other.name != field:
            raise BadNode(f"its values are in {other.name}, but those of {type_name} belong in {field}")
    listed = getattr(tensor, field)
    if len(listed) > size:
        raise BadNode(f"its shape {list(shape)} holds {size} values, but {len(listed)} are given")
    return np.array(listed).astype(listed_as).view(dtype)


def _refuse(key: str, problem: str) -> NoReturn:
    raise BadNode(f'attribute "{key}" {problem}')


def _text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")
