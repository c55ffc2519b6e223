"""Turns the bytes of a `.tflite` file into a plain subgraph. It trusts no offset, count or index in them."""

import math
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np

from harness import limits
from harness.errors import InputError
from harness.formats.tflite.elements import Quantization, element_of, nearest_type, to_ir
from harness.formats.tflite.flatbuffer import IDENTIFIER, SCHEMA_VERSION, is_builtin, schema
from harness.formats.tflite.memory_budget import MemoryBudget
from harness.formats.tflite.model import ABSENT, CUSTOM, FlatTensor, Node, OptionTable, Subgraph
from harness.formats.tflite.sparsity import Dimension, Sparsity, densified
from harness.ir import Array, InvalidGraph, Shape
from harness.ir.validate import check_limits

#: An object of the schema's generated code, which has no annotations.
Table = Any

# What that code raises when an offset leads out of the file.
OUT_OF_BOUNDS = (struct.error, IndexError, TypeError, ValueError, OverflowError)
_PYTHON_NUMBER = 32  # bytes
_LONGEST_NAME = 1000
_MOST_SIGNATURES = 256
_MOST_CUSTOM_OPTIONS = 64
_LONGEST_CUSTOM_OPTIONS = 1024  # longer ones are a vendor's compiled program


def parse(content: bytes, budget: MemoryBudget | None = None, subgraph: int = 0) -> Subgraph:
    """Its constants are views of `content` where they can be. Raises `InputError`."""
    _check_header(content)
    return _Parser(content, budget or MemoryBudget(len(content))).subgraph(subgraph)


def signatures(content: bytes) -> dict[str, int]:
    """Each signature's subgraph. Raises `InputError`."""
    _check_header(content)
    return _Parser(content, MemoryBudget(len(content))).signatures()


def _check_header(content: bytes) -> None:
    if len(content) > limits.MODEL_BYTES:
        raise InputError(f"it is over the limit of {limits.in_mib(limits.MODEL_BYTES)} for a model")
    if content.startswith(b"version https://git-lfs"):
        raise InputError("it is a Git LFS pointer and not the model itself; run `git lfs pull`")
    if len(content) < 8:
        raise InputError(f"it has {len(content)} bytes, so it is empty or truncated")
    if content[4:8] != IDENTIFIER:
        raise InputError(f'it is corrupt, or not a TFLite model: it lacks the mark "{IDENTIFIER.decode()}"')


@cache
def _names(enum: str) -> dict[int, str]:
    return {code: name for name, code in vars(getattr(schema(), enum)).items() if isinstance(code, int)}


@cache
def _fields(table: str) -> tuple[str, ...]:
    derived = ("BufferHasIdentifier", "AsNumpy", "Length", "IsNone")
    names = (name for name in vars(getattr(schema(), table)) if not name.endswith(derived))
    return tuple(name for name in names if not name.startswith(("_", "GetRootAs", "Init")))


def _member(table: Table, field: str, union: str) -> tuple[str, Table]:
    """The name of the table that a union holds, and that table. Both are empty if it holds none."""
    name, held = _names(union).get(getattr(table, f"{field}Type")(), ""), getattr(table, field)()
    if held is None or not hasattr(schema(), name):
        return "", None
    member = getattr(schema(), name)()
    member.Init(held.Bytes, held.Pos)
    return name, member


class _Parser:
    def __init__(self, content: bytes, budget: MemoryBudget) -> None:
        self._content = content
        self._budget = budget
        self._model = schema().Model.GetRootAs(content, 0)
        self._buffers: list[Array] = []
        self._main: Table = None

    def signatures(self) -> dict[str, int]:
        with self._reading("the model"):
            every = map(self._model.SignatureDefs, _count(self._model, "SignatureDefs", _MOST_SIGNATURES))
            return {self._text(each.SignatureKey()): each.SubgraphIndex() for each in every}

    def subgraph(self, number: int) -> Subgraph:
        with self._reading("the model"):
            if (version := self._model.Version()) != SCHEMA_VERSION:
                raise InputError(f"has schema version {version}, not {SCHEMA_VERSION}, so it may be corrupt")
            if not 0 <= number < self._model.SubgraphsLength():
                raise InputError(f"has no subgraph {number}" if number else "has no subgraph")
            main = self._main = self._model.Subgraphs(number)
            buffers = _count(self._model, "Buffers", 2 * limits.MODEL_TENSORS)
            codes = [self._code(self._model.OperatorCodes(i)) for i in _count(self._model, "OperatorCodes")]
            tensors, operators = _count(main, "Tensors"), _count(main, "Operators")
            graph = Subgraph(
                [], [], *(list(self._indexes(main, end, tensors)) for end in ("Inputs", "Outputs"))
            )
        for index in buffers:  # all of them, so that no truncation goes unseen
            with self._reading(f"buffer {index}"):
                self._buffers.append(self._stored(self._model.Buffers(index)))
        for index in tensors:
            with self._reading(f"tensor {index}"):
                tensor = main.Tensors(index)
                name = self._text(tensor.Name()) or f"tensor_{index}"
            with self._reading(f'tensor {index} ("{name}")'):
                graph.slots.append(self._slot(tensor, name))
        for index in operators:
            with self._reading(f"operator {index}"):
                graph.nodes.append(self._node(main.Operators(index), codes, tensors))
        return graph

    @contextmanager
    def _reading(self, place: str) -> Iterator[None]:
        """Errors inside are worded to follow the name of the place."""
        try:
            yield
        except OUT_OF_BOUNDS:
            size = len(self._content)
            raise InputError(
                f"it is truncated or corrupt: {place} reaches beyond its {size:,} bytes"
            ) from None
        except InputError as error:
            if self._budget.is_spent:
                raise
            raise InputError(f"{place} {error}") from None

    def _code(self, code: Table) -> str:
        code.Version()  # of no use here, but converters put it in the last bytes of a file
        number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
        name = _names("BuiltinOperator").get(number, f"BUILTIN_{number}")
        if name != "CUSTOM":
            return name
        custom = self._text(code.CustomCode()) or "unnamed"
        # A custom operator may borrow a built-in one's name, without its meaning.
        return f"{custom} (custom)" if is_builtin(custom) else custom

    def _node(self, operator: Table, codes: list[str], tensors: range) -> Node:
        if (code := operator.OpcodeIndex()) >= len(codes):
            raise InputError(f"has operator code {code}, but the model lists {len(codes)}")
        inputs = self._indexes(operator, "Inputs", range(ABSENT, len(tensors)))
        return Node(codes[code], inputs, self._indexes(operator, "Outputs", tensors), self._options(operator))

    def _options(self, operator: Table) -> OptionTable | None:
        if 0 < operator.CustomOptionsLength() <= _LONGEST_CUSTOM_OPTIONS:
            return OptionTable(CUSTOM, _flexible_numbers(operator.CustomOptionsAsNumpy().tobytes()))
        name, table = _member(operator, "BuiltinOptions", "BuiltinOptions")
        if table is None:
            name, table = _member(operator, "BuiltinOptions2", "BuiltinOptions2")
        if table is None:
            return None
        fields: dict[str, float | tuple[int, ...]] = {}
        for field in _fields(name):
            if hasattr(table, f"{field}AsNumpy"):
                fields[field] = self._numbers(table, field)
            elif isinstance(value := getattr(table, field)(), int | float):
                fields[field] = value
        return OptionTable(name, fields)

    def _slot(self, tensor: Table, name: str) -> FlatTensor:
        element = _names("TensorType").get(tensor.Type(), f"number {tensor.Type()}")
        shape = self._numbers(tensor, "Shape")
        if len(shape) > limits.RANK:
            raise InputError(f"has rank {len(shape):,}; the limit is {limits.RANK}")
        dynamic = -1 in shape + self._numbers(tensor, "ShapeSignature")
        shape = tuple(1 if extent == -1 else extent for extent in shape)
        declared, foreign = nearest_type(element, shape, self._quantization(tensor.Quantization(), shape))
        try:
            check_limits("", declared)
        except InvalidGraph as error:
            raise InputError(str(error).removeprefix('operand "" ')) from None
        slot = FlatTensor(declared, None, name, bool(tensor.IsVariable()), element, foreign, dynamic)
        if (stored := self._buffer(tensor.Buffer())).size:
            self._fill(slot, stored, shape, tensor.Sparsity())
        return slot

    def _fill(self, slot: FlatTensor, stored: Array, shape: Shape, sparsity: Table) -> None:
        self._budget.spend(slot.type.nbytes)
        dtype, size = element_of(slot.element).dtype, math.prod(shape)
        if not dtype:  # only TFLite will look at it
            slot.data = np.zeros(slot.type.shape, slot.type.kind.dtype)
            return
        needed = (size + 1) // 2 if slot.element == "INT4" else size * np.dtype(dtype).itemsize
        if len(stored) % np.dtype(dtype).itemsize if sparsity else len(stored) != needed:
            raise InputError(
                f"is {slot.element}{list(shape)} and needs {needed:,} bytes, "
                f"but its buffer has {len(stored):,}"
            )
        if slot.element == "INT4":  # the low half of each byte comes first
            values = (np.stack([stored << 4, stored], -1).view("i1") >> 4).ravel()[:size]
        else:
            values = stored != 0 if slot.element == "BOOL" else stored.view(dtype)
        if sparsity:
            self._budget.spend(size * 8)
            values = densified(values, shape, self._sparsity(sparsity))
        slot.data = to_ir(values.reshape(shape), slot.type.kind)
        if slot.element == "INT64" and (slot.data.ravel() != values).any():
            slot.foreign = "holds integers beyond 32 bits"

    def _buffer(self, index: int) -> Array:
        if not index:  # by convention the empty one
            return np.empty(0, "u1")
        if index >= len(self._buffers):
            raise InputError(f"uses buffer {index}, but the model has {len(self._buffers)}")
        return self._buffers[index]

    def _stored(self, buffer: Table) -> Array:
        if buffer.Offset() > 1:  # it follows the flatbuffer
            return np.frombuffer(self._content, "u1", buffer.Size(), buffer.Offset())
        return _vector(buffer, "Data")

    def _quantization(self, table: Table, shape: Shape) -> Quantization:
        if table is None:
            return Quantization()
        name, details = _member(table, "Details", "QuantizationDetails")
        if name == "BlockwiseQuantization" and shape:
            given = self._numbers(details, "BlockShape") if hasattr(details, "BlockShape") else ()
            block = given or (*[1] * (len(shape) - 1), details.BlockSize())
            return Quantization(
                self._listed(details.Scales()), self._listed(details.ZeroPoints()), block=block
            )
        scales, zero_points = self._numbers(table, "Scale"), self._numbers(table, "ZeroPoint")
        return Quantization(scales, zero_points, table.QuantizedDimension(), bool(table.DetailsType()))

    def _listed(self, index: int) -> tuple[Any, ...]:
        """The numbers in another tensor, as which a blockwise one keeps its scales and zero points."""
        if index == ABSENT:
            return ()
        if not 0 <= index < self._main.TensorsLength():
            raise InputError(f"has its scales or zero points in tensor {index}, which does not exist")
        tensor = self._main.Tensors(index)
        element, stored = _names("TensorType").get(tensor.Type(), ""), self._buffer(tensor.Buffer())
        self._budget.spend(len(stored) * _PYTHON_NUMBER // 2)
        if element == "BFLOAT16":
            return tuple((stored.view("<u2").astype("<u4") << 16).view("<f4").tolist())
        if element not in ("FLOAT32", "FLOAT16", "INT8", "UINT8", "INT32", "INT64"):
            raise InputError(f"has scales or zero points of the type {element or tensor.Type()}")
        return tuple(stored.view(element_of(element).dtype).tolist())

    def _sparsity(self, table: Table) -> Sparsity:
        levels = []
        for axis in map(table.DimMetadata, _count(table, "DimMetadata", 2 * limits.RANK)):
            parts = (
                _member(axis, part, "SparseIndexVector")[1] for part in ("ArraySegments", "ArrayIndices")
            )
            lists = [_vector(part, "Values") for part in parts if part is not None and axis.Format()]
            self._budget.spend(sum(8 * len(each) for each in lists))
            levels.append(Dimension(axis.DenseSize(), *lists))
        return Sparsity(self._numbers(table, "TraversalOrder"), self._numbers(table, "BlockMap"), levels)

    def _indexes(self, table: Table, field: str, allowed: range) -> tuple[int, ...]:
        indexes = self._numbers(table, field)
        if wrong := [index for index in indexes if index not in allowed]:
            raise InputError(
                f"has tensor {wrong[0]} among its {field.lower()}, which is out of range: "
                f"there are {allowed.stop} tensors"
            )
        return indexes

    def _numbers(self, table: Table, field: str) -> tuple[Any, ...]:
        vector = _vector(table, field)
        self._budget.spend(len(vector) * _PYTHON_NUMBER)
        return tuple(vector.tolist())

    def _text(self, raw: bytes | None) -> str:
        """Fit for a message or a case's name."""
        self._budget.spend(len(raw or b""))
        text = (raw or b"")[:_LONGEST_NAME].decode(errors="replace")
        return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def _vector(table: Table, field: str) -> Array:
    found = getattr(table, f"{field}AsNumpy")()
    return found if isinstance(found, np.ndarray) else np.empty(0, "u1")


def _count(table: Table, field: str, most: int = limits.MODEL_TENSORS) -> range:
    if (count := getattr(table, f"{field}Length")()) > most:
        raise InputError(f"is corrupt or absurdly large: it lists {count:,} {field}; the limit is {most:,}")
    return range(count)


def _flexible_numbers(raw: bytes) -> Mapping[str, float]:
    """The numbers in a FlexBuffers map. A custom operator's options can also be any other bytes."""
    from flatbuffers import flexbuffers

    with suppress(*OUT_OF_BOUNDS, KeyError, AssertionError):
        entries = flexbuffers.GetRoot(raw).AsMap
        if len(entries) <= _MOST_CUSTOM_OPTIONS:
            pairs = ((entries.Keys[i].AsKey, entries.Values[i]) for i in range(len(entries)))
            return {key: value.Value for key, value in pairs if value.IsNumeric or value.IsBool}
    return {}
