"""Cuts a file down to one of its operators, whatever that operator's types and options are."""

import struct
from functools import lru_cache

from harness.formats.tflite.flatbuffer import schema
from harness.formats.tflite.reader import read
from harness.ir.network import Layer

# Where a SubGraph's vtable has these fields.
_INPUTS, _OUTPUTS, _OPERATORS = 6, 8, 10

#: Layers are cut from one file after another, so only the last is remembered.
last_reading = lru_cache(maxsize=1)(read)


def cut_layer(content: bytes, layer: Layer) -> bytes | None:
    """A copy whose main subgraph runs the layer's operator alone. None if it cannot be.

    Its inputs are the layer's, and then the constants that the file computes for it.
    Nothing in the file moves, so buffers that follow the flatbuffer stay valid.
    """
    if (wiring := last_reading(content).wirings.get(layer.index)) is None:
        return None
    inputs, outputs = [*wiring.inputs, *wiring.folded], [*wiring.outputs]
    main = schema().Model.GetRootAs(content, 0).Subgraphs(0)
    table, patched = main._tab, bytearray(content)
    if not table.Offset(_INPUTS):
        return None
    first = table.Vector(table.Offset(_OPERATORS))
    struct.pack_into("<II", patched, first - 4, 1, main.Operators(layer.index)._tab.Pos - first)
    for field, indexes in ((_INPUTS, inputs), (_OUTPUTS, outputs)):
        patched += bytes(-len(patched) % 4)
        pointer = table.Pos + table.Offset(field)
        struct.pack_into("<I", patched, pointer, len(patched) - pointer)
        patched += struct.pack(f"<I{len(indexes)}i", len(indexes), *indexes)
    return bytes(patched)
