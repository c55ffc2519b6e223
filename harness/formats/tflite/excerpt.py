"""Cuts some operators out of a file, with their own types, ranks, options and weights."""

import contextlib
import copy
from functools import lru_cache
from typing import Any

import numpy as np

from harness.formats.tflite.elements import element_of, from_ir
from harness.formats.tflite.flatbuffer import BUFFER_ALIGNMENT, IDENTIFIER, SCHEMA_VERSION, schema
from harness.formats.tflite.import_context import Value
from harness.formats.tflite.model import ABSENT
from harness.formats.tflite.parser import OUT_OF_BOUNDS, Table
from harness.formats.tflite.reader import ImportedFile, read
from harness.ir import Array
from harness.ir.network import Excerpt, Network

# What only unpacks stored weights stays in front of them, since delegates look for it there.
_UNPACKING = ("DEQUANTIZE", "DENSIFY")

#: Layers are cut from one file after another, so only the last is remembered.
last_reading = lru_cache(maxsize=1)(read)


class _Uncuttable(Exception):
    pass


def cut(content: bytes, _network: Network, excerpt: Excerpt) -> bytes | None:
    """None where the layers' ends are not the operators' own, as for a recurrent one whose state is read."""
    with contextlib.suppress(_Uncuttable, *OUT_OF_BOUNDS):  # the parser has not read every table
        return _Cutter(content, last_reading(content)).model(excerpt)
    return None


class _Cutter:
    """It works on the schema's object API, so it copies what the parser does not know as well."""

    def __init__(self, content: bytes, reading: ImportedFile) -> None:
        self._content, self._reading = content, reading
        self._source = schema().Model.GetRootAs(content, 0)
        self._subgraphs: list[Table] = [schema().SubGraphT()]
        self._called: dict[int, int] = {}
        self._codes: dict[int, int] = {}
        self._buffers = [AlignedBuffer()]
        self._tensors: dict[int, int] = {}

    def model(self, excerpt: Excerpt) -> bytes:
        self._fill_main(excerpt)
        model = schema().ModelT()
        model.version, model.subgraphs, model.buffers = SCHEMA_VERSION, self._subgraphs, self._buffers
        model.operatorCodes = [_unpacked(self._source.OperatorCodes(code)) for code in self._codes]
        return packed(model)

    def _fill_main(self, excerpt: Excerpt) -> None:
        reading, main = self._reading, self._subgraphs[0]
        main.name, main.tensors, main.operators = b"main", [], []
        ends: dict[int, tuple[int, Value]] = {}  # by operand: the tensor, and its actual shape
        for layer in excerpt.layers:
            if (wiring := reading.wirings.get(layer.index)) is None:
                raise _Uncuttable
            tensors = [*wiring.inputs.items(), *wiring.outputs.items()]
            ends.update(zip(layer.inputs + layer.outputs, tensors, strict=True))
        written = {i for layer in excerpt.layers for i in layer.outputs}
        if not ends.keys() >= {*excerpt.inputs, *excerpt.outputs} or ends.keys() - written - {
            *excerpt.inputs
        }:
            raise _Uncuttable
        for index, value in ends.values():
            if reading.graph.slots[index].variable:
                raise _Uncuttable
            if reading.graph.slots[index].type.shape != value.shape:
                main.tensors[self._tensor(index)].shape = list(value.shape)
        for layer in excerpt.layers:
            for index, value in reading.wirings[layer.index].folded.items():
                if index not in self._tensors:
                    self._add_folded(index, value)
            self._add_operator(layer.index)
        main.inputs, main.outputs = (
            [self._tensor(ends[operand][0]) for operand in side] for side in (excerpt.inputs, excerpt.outputs)
        )

    def _add_folded(self, index: int, value: Value) -> None:
        if (chain := self._unpacking(index)) is not None:
            for position in chain:
                self._add_operator(position)
            return
        element = self._reading.graph.slots[index].element
        if not (dtype := element_of(element).dtype) or element == "INT4":
            raise _Uncuttable
        tensor = self._subgraphs[0].tensors[self._tensor(index)]
        tensor.shape, tensor.shapeSignature = list(value.shape), None
        tensor.buffer = self._add_buffer(np.frombuffer(from_ir(value.values, dtype).tobytes(), "u1"))

    def _unpacking(self, index: int) -> list[int] | None:
        """The operators that make this tensor of stored weights, if they do nothing else."""
        graph = self._reading.graph
        if graph.slots[index].data is not None or index in self._tensors:
            return []
        node = graph.nodes[position] if (position := self._reading.writers.get(index)) is not None else None
        if position is None or not node or node.operator not in _UNPACKING:
            return None
        before = self._unpacking(node.inputs[0])
        return None if before is None else [*before, position]

    def _add_operator(self, position: int) -> None:
        operator = self._operator(self._source.Subgraphs(0).Operators(position))
        for side in ("inputs", "outputs", "intermediates"):
            if (indexes := getattr(operator, side)) is not None:
                setattr(operator, side, [i if i == ABSENT else self._tensor(int(i)) for i in indexes])
        self._subgraphs[0].operators.append(operator)

    def _tensor(self, index: int) -> int:
        """Its place in the new main subgraph, to which it is added at its first use."""
        if index not in self._tensors:
            if not 0 <= index < len(self._reading.graph.slots):
                raise _Uncuttable
            tensor = self._with_buffer(self._source.Subgraphs(0).Tensors(index))
            self._tensors[index] = len(self._tensors)
            self._subgraphs[0].tensors.append(tensor)
            details = tensor.quantization and tensor.quantization.details
            for field in ("scales", "zeroPoints"):  # a blockwise tensor keeps them in other tensors
                if getattr(details, field, ABSENT) != ABSENT:
                    setattr(details, field, self._tensor(getattr(details, field)))
        return self._tensors[index]

    def _operator(self, table: Table) -> Table:
        operator = _unpacked(table)
        if operator.opcodeIndex >= self._source.OperatorCodesLength():
            raise _Uncuttable
        operator.opcodeIndex = self._codes.setdefault(operator.opcodeIndex, len(self._codes))
        operator.debugMetadataIndex = ABSENT
        if operator.largeCustomOptionsOffset > 1:
            size, offset = operator.largeCustomOptionsSize, operator.largeCustomOptionsOffset
            operator.customOptions = np.frombuffer(self._content, "u1", size, offset)
            operator.largeCustomOptionsOffset = operator.largeCustomOptionsSize = 0
        for options in filter(None, (operator.builtinOptions, operator.builtinOptions2)):
            for field, value in vars(options).items():
                if "subgraph" in field.lower() and value is not None:
                    called = [self._subgraph(int(each)) for each in np.ravel(value)]
                    setattr(options, field, called if np.ndim(value) else called[0])
        return operator

    def _subgraph(self, number: int) -> int:
        """One that an operator calls, which comes whole."""
        if not 0 < number < self._source.SubgraphsLength():
            raise _Uncuttable
        if number not in self._called:
            source, subgraph = self._source.Subgraphs(number), copy.copy(self._subgraphs[0])
            self._called[number] = len(self._subgraphs)
            self._subgraphs.append(subgraph)
            subgraph.name = source.Name() or f"subgraph_{number}"
            subgraph.inputs = [source.Inputs(i) for i in range(source.InputsLength())]
            subgraph.outputs = [source.Outputs(i) for i in range(source.OutputsLength())]
            subgraph.tensors = [self._with_buffer(source.Tensors(i)) for i in range(source.TensorsLength())]
            subgraph.operators = [
                self._operator(source.Operators(i)) for i in range(source.OperatorsLength())
            ]
        return self._called[number]

    def _with_buffer(self, table: Table) -> Table:
        tensor = _unpacked(table)
        if getattr(tensor, "externalBuffer", 0) or tensor.buffer >= max(self._source.BuffersLength(), 1):
            raise _Uncuttable
        if tensor.buffer:
            stored = _unpacked(self._source.Buffers(tensor.buffer))
            follows = stored.offset > 1
            data = np.frombuffer(self._content, "u1", stored.size, stored.offset) if follows else stored.data
            tensor.buffer = self._add_buffer(data)
        return tensor

    def _add_buffer(self, data: Array | None) -> int:
        if data is None or not data.size:
            return 0
        self._buffers.append(AlignedBuffer(data))
        return len(self._buffers) - 1


class AlignedBuffer:
    """The schema's own `BufferT` does not align its data."""

    def __init__(self, data: Array | None = None) -> None:
        self._data = data

    def Pack(self, out: Any) -> int:
        if self._data is not None:
            out.Prep(BUFFER_ALIGNMENT, self._data.size)
            vector = out.CreateByteVector(self._data.tobytes())
        schema().BufferStart(out)
        if self._data is not None:
            schema().BufferAddData(out, vector)
        return int(out.EndObject())


def packed(model: Table) -> bytes:
    import flatbuffers

    out = flatbuffers.Builder(2048)
    out.Finish(model.Pack(out), file_identifier=IDENTIFIER)
    return bytes(out.Output())


def _unpacked(table: Table) -> Table:
    return getattr(schema(), f"{type(table).__name__}T").InitFromObj(table)
