"""Damages `.tflite` files, at the level of bytes or of their structure."""

import copy
import dataclasses
import struct

import numpy as np
from msgspec.structs import replace

from harness.formats.tflite.folding import FOLDED
from harness.formats.tflite.importer import importers
from harness.formats.tflite.model import ABSENT, OptionTable
from harness.ir.signature import BOOL8, F16, F32, I8, I32, U8
from tests.support.tflite_files import to_bytes

NUMBERS = (
    0,
    0,
    1,
    1,
    2,
    3,
    4,
    5,
    7,
    32,
    33,
    255,
    4096,
    1 << 16,
    1 << 24,
    (1 << 31) - 1,
    -1,
    -1,
    -2,
    -5,
    -(1 << 31),
)
_FLOAT_BITS = (0x7FC00000, 0x7F800000, 0x7F7FFFFF)


def damaged_bytes(content, rng):
    damaged = bytearray(content)
    for _ in range(rng.choice((1, 1, 2, 4))):
        at, how = rng.randrange(len(damaged) - 3), rng.random()
        if how < 0.05:
            return bytes(damaged[:at])
        if how < 0.45:
            damaged[at] = rng.choice((rng.randrange(256), damaged[at] ^ 1 << rng.randrange(8)))
        else:  # offsets, counts, indexes and scales are all aligned words
            struct.pack_into("<i", damaged, at & ~3, rng.choice(NUMBERS + _FLOAT_BITS))
    return bytes(damaged)


def damaged_structure(graph, rng):
    """A sound flatbuffer that describes nonsense."""
    graph = copy.deepcopy(graph)
    for _ in range(rng.choice((1, 1, 2, 3))):
        if rng.random() < 0.5:
            _damage_slot(graph, rng.randrange(len(graph.slots)), rng)
        else:
            position = rng.randrange(len(graph.nodes))
            graph.nodes[position] = _damaged_node(graph.nodes[position], graph, rng)
    return to_bytes(graph)


def _edited(items, rng, fresh):
    items, at = list(items), rng.randrange(len(items) + 1)
    items[at : at + rng.randrange(2)] = [fresh] * rng.randrange(2)
    return tuple(items)


def _damaged_node(node, graph, rng):
    tensor = rng.randrange(ABSENT, len(graph.slots))
    changes = [
        {"operator": rng.choice(sorted({*importers(), *FOLDED}))},
        {"inputs": _edited(node.inputs, rng, tensor)},
        {"outputs": _edited(node.outputs, rng, tensor)},
        {"options": rng.choice(graph.nodes).options if rng.random() < 0.7 else None},
    ]
    if node.options and node.options.fields:
        name, old = rng.choice(sorted(node.options.fields.items()))
        number = rng.choice(NUMBERS)
        new = _edited(old, rng, number) if isinstance(old, tuple) else number
        if name in ("FusedActivationFunction", "Padding", "Mode") or name.endswith("Type"):  # one byte
            new = rng.randrange(8)
        new = not old if isinstance(old, bool) else new
        changes += [{"options": OptionTable(node.options.table, {**node.options.fields, name: new})}] * 2
    return dataclasses.replace(node, **rng.choice(changes + changes[:1]))


def _damage_slot(graph, index, rng):
    slot, how = graph.slots[index], rng.randrange(5)
    if how == 0:
        kind = rng.choice((F32, F16, I32, I8, U8, BOOL8))
        slot.type, slot.element = (
            replace(slot.type, kind=kind, scale=rng.choice((0.0, 1e-38, 0.5, 1e38))),
            "",
        )
    elif how == 1:
        extent = rng.choice(NUMBERS if slot.data is None else (0, 1, 2, 3))
        slot.type = slot.type.with_shape(_edited(slot.type.shape, rng, extent))
    elif how == 2 and index in graph.inputs:  # what reads it may then be folded
        graph.inputs.remove(index)
        slot.data = np.ones(1)
    elif how == 3:
        slot.variable = not slot.variable
    if slot.data is not None and 0 <= slot.type.size < 4096 and min(slot.type.shape, default=0) >= 0:
        values = np.resize(slot.data, slot.type.size).astype(float)
        if values.size and how >= 3:
            values[rng.randrange(values.size)] = rng.choice(NUMBERS)
        with np.errstate(all="ignore"):
            slot.data = values.astype(slot.type.kind.dtype)
