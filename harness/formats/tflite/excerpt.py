"""Cuts a file down to one of its operators, whatever that operator's types and options are."""

import struct
from collections.abc import Sequence

from harness.formats.tflite.flatbuffer import schema

# Where a SubGraph's vtable has these fields.
_INPUTS, _OUTPUTS, _OPERATORS = 6, 8, 10


def one_operator(
    content: bytes, position: int, inputs: Sequence[int], outputs: Sequence[int]
) -> bytes | None:
    """A copy whose main subgraph runs that operator alone, between these tensors. None if it cannot be.

    The file must have been parsed. Nothing in it moves, so buffers that follow the flatbuffer stay valid.
    """
    main = schema().Model.GetRootAs(content, 0).Subgraphs(0)
    table, patched = main._tab, bytearray(content)
    if not table.Offset(_INPUTS):
        return None
    first = table.Vector(table.Offset(_OPERATORS))
    struct.pack_into("<II", patched, first - 4, 1, main.Operators(position)._tab.Pos - first)
    for field, indexes in ((_INPUTS, inputs), (_OUTPUTS, outputs)):
        patched += bytes(-len(patched) % 4)
        pointer = table.Pos + table.Offset(field)
        struct.pack_into("<I", patched, pointer, len(patched) - pointer)
        patched += struct.pack(f"<I{len(indexes)}i", len(indexes), *indexes)
    return bytes(patched)
