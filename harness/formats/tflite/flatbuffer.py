"""Turns a model into the bytes of a `.tflite` file, through the official schema's generated code."""

import importlib
from collections.abc import Mapping, Sequence
from functools import cache
from types import ModuleType

import numpy as np

from harness.formats.tflite.elements import element_of, from_ir
from harness.formats.tflite.model import ABSENT, CUSTOM, FlatModel, FlatTensor, Node, Subgraph
from harness.formats.tflite.versions import version_of
from harness.ir import Array, Blocks, Shape, TensorType
from harness.ir.signature import F16, I4

IDENTIFIER = b"TFL3"
SCHEMA_VERSION = 3
BUFFER_ALIGNMENT = 16  # kernels read constants in place, with vector loads
_LAST_ONE_BYTE_CODE = 127


@cache
def schema() -> ModuleType:
    """The generated code. `tflite-runtime` has none, so the `tflite` package goes with it."""
    try:
        return importlib.import_module("ai_edge_litert.schema_py_generated")
    except ImportError:
        return importlib.import_module("tflite")


def is_builtin(operator: str) -> bool:
    return operator.isupper() and hasattr(schema().BuiltinOperator, operator)


def serialize(model: FlatModel) -> bytes:
    return _Packer().model(model)


def _packed(values: Array) -> Array:
    """Two int4 values in each byte, the first in the low half."""
    halves = np.append(values.astype(np.int8).ravel(), [0] * (values.size % 2)).astype(np.uint8) & 15
    return np.asarray(halves[::2] | halves[1::2] << 4)


class _Packer:
    """Each method writes one table, after all that the table refers to, and returns its offset."""

    def __init__(self) -> None:
        import flatbuffers

        self._schema = schema()
        self._out = flatbuffers.Builder(2048)
        self._buffers = [self._table("Buffer", {})]  # by convention, for every tensor without data
        self._codes: dict[tuple[str, int], int] = {}

    def model(self, model: FlatModel) -> bytes:
        subgraphs = [self._subgraph(subgraph, i) for i, subgraph in enumerate(model.subgraphs)]
        fields = {
            "Version": SCHEMA_VERSION,
            "Subgraphs": self._tables(subgraphs),
            "OperatorCodes": self._tables([self._operator_code(*code) for code in self._codes]),
            "Buffers": self._tables(self._buffers),
        }
        self._out.Finish(self._table("Model", fields), file_identifier=IDENTIFIER)
        return bytes(self._out.Output())

    def _subgraph(self, subgraph: Subgraph, index: int) -> int:
        slots = list(subgraph.slots)  # the scales of blocks are tensors too, and join these on the way
        fields = {
            "Tensors": self._tables([self._tensor(slot, i, slots) for i, slot in enumerate(slots)]),
            "Operators": self._tables([self._operator(node, subgraph.slots) for node in subgraph.nodes]),
            "Inputs": self._vector(subgraph.inputs),
            "Outputs": self._vector(subgraph.outputs),
            "Name": self._out.CreateString(f"subgraph_{index}" if index else "main"),  # MLIR calls it by name
        }
        return self._table("SubGraph", fields)

    def _tensor(self, slot: FlatTensor, index: int, slots: list[FlatTensor]) -> int:
        fields = {
            "Shape": self._vector(slot.type.shape),
            "Type": getattr(self._schema.TensorType, slot.element or slot.type.kind.dtype.name.upper()),
        }
        # LiteRT's CompiledModel throws on a tensor that has no name.
        fields["Name"] = self._out.CreateString(slot.name or f"tensor_{index}", errors="replace")
        if slot.data is not None and slot.data.size:
            values = (
                from_ir(slot.data, element_of(slot.element).dtype or slot.data.dtype.str)
                if slot.type.kind is not I4
                else _packed(slot.data)
            )
            fields["Buffer"] = self._buffer(values)
        if slot.type.blocks and slot.type.is_blockwise:
            fields["Quantization"] = self._blockwise(slot.type.blocks, slot.type.shape, slots)
        elif slot.type.scale or slot.type.each_scale:
            fields["Quantization"] = self._quantization(slot.type)
        if not slot.type.shape and not slot.dynamic:  # or MLIR would take its rank to be unknown
            fields["HasRank"] = True
        if slot.variable:
            fields["IsVariable"] = True
        return self._table("Tensor", fields)

    def _buffer(self, data: Array) -> int:
        """The buffer's position in the model, not its offset."""
        self._out.Prep(BUFFER_ALIGNMENT, data.nbytes)
        self._buffers.append(self._table("Buffer", {"Data": self._out.CreateByteVector(data.tobytes())}))
        return len(self._buffers) - 1

    def _quantization(self, declared: TensorType) -> int:
        scales, blocks = declared.each_scale or (declared.scale,), declared.blocks
        fields = {
            "Scale": self._vector(scales, "<f4"),
            "ZeroPoint": self._vector(
                blocks.zero_points if blocks else [declared.zero_point] * len(scales), "<i8"
            ),
            "QuantizedDimension": (*declared.scaled_axes, 0)[0],
        }
        return self._table("QuantizationParameters", fields)

    def _blockwise(self, blocks: Blocks, shape: Shape, slots: list[FlatTensor]) -> int:
        scales = np.reshape(blocks.scales, blocks.counts(shape)).astype(np.float16)
        slots.append(FlatTensor(TensorType(F16, scales.shape), scales))
        details = {"Scales": len(slots) - 1, "ZeroPoints": ABSENT, "BlockSize": blocks.shape[-1]}
        fields = {
            "Details": self._table("BlockwiseQuantization", details),
            "DetailsType": self._schema.QuantizationDetails.BlockwiseQuantization,
        }
        return self._table("QuantizationParameters", fields)

    def _operator(self, node: Node, slots: Sequence[FlatTensor]) -> int:
        code = node.operator, version_of(node, slots)
        fields = {
            "OpcodeIndex": self._codes.setdefault(code, len(self._codes)),
            "Inputs": self._vector(node.inputs),
            "Outputs": self._vector(node.outputs),
        }
        if node.intermediates:
            fields["Intermediates"] = self._vector(node.intermediates)
        if (options := node.options) and options.table == CUSTOM:
            from flatbuffers import flexbuffers

            fields["CustomOptions"] = self._out.CreateByteVector(flexbuffers.Dumps(dict(options.fields)))
        elif options:
            values = {k: self._vector(v) if isinstance(v, tuple) else v for k, v in options.fields.items()}
            fields["BuiltinOptions"] = self._table(options.table, values)
            fields["BuiltinOptionsType"] = getattr(self._schema.BuiltinOptions, options.table)
        return self._table("Operator", fields)

    def _operator_code(self, operator: str, version: int) -> int:
        builtins = self._schema.BuiltinOperator
        code = getattr(builtins, operator, builtins.CUSTOM)
        fields = {
            "BuiltinCode": code,
            "DeprecatedBuiltinCode": min(code, _LAST_ONE_BYTE_CODE),  # all that older runtimes read
            "Version": version,
        }
        if code == builtins.CUSTOM:
            fields["CustomCode"] = self._out.CreateString(operator)
        return self._table("OperatorCode", fields)

    def _table(self, table: str, fields: Mapping[str, float]) -> int:
        getattr(self._schema, f"{table}Start")(self._out)
        for name, value in fields.items():
            getattr(self._schema, f"{table}Add{name}")(self._out, value)
        return int(self._out.EndObject())

    def _vector(self, values: Sequence[float], dtype: str = "<i4") -> int:
        return int(self._out.CreateNumpyVector(np.array(values, dtype)))

    def _tables(self, offsets: Sequence[int]) -> int:
        self._out.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self._out.PrependUOffsetTRelative(offset)
        return int(self._out.EndVector())
