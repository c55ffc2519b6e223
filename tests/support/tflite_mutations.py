"""Damages `.tflite` files, at the level of bytes or of their structure."""

import copy
import dataclasses
import struct

import numpy as np
from msgspec.structs import replace

from harness.formats.tflite.folding import FOLDED
from harness.formats.tflite.model import ABSENT, Options
from harness.formats.tflite.raising import raisings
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


def damaged_bytes(content, dice):
    damaged = bytearray(content)
    for _ in range(dice.choice((1, 1, 2, 4))):
        at, how = dice.randrange(len(damaged) - 3), dice.random()
        if how < 0.05:
            return bytes(damaged[:at])
        if how < 0.45:
            damaged[at] = dice.choice((dice.randrange(256), damaged[at] ^ 1 << dice.randrange(8)))
        else:  # offsets, counts, indexes and scales are all aligned words
            struct.pack_into("<i", damaged, at & ~3, dice.choice(NUMBERS + _FLOAT_BITS))
    return bytes(damaged)


def damaged_structure(graph, dice):
    """A sound flatbuffer that describes nonsense."""
    graph = copy.deepcopy(graph)
    for _ in range(dice.choice((1, 1, 2, 3))):
        if dice.random() < 0.5:
            _damage_slot(graph, dice.randrange(len(graph.slots)), dice)
        else:
            position = dice.randrange(len(graph.nodes))
            graph.nodes[position] = _damaged_node(graph.nodes[position], graph, dice)
    return to_bytes(graph)


def _edited(items, dice, fresh):
    items, at = list(items), dice.randrange(len(items) + 1)
    items[at : at + dice.randrange(2)] = [fresh] * dice.randrange(2)
    return tuple(items)


def _damaged_node(node, graph, dice):
    tensor = dice.randrange(ABSENT, len(graph.slots))
    changes = [
        {"operator": dice.choice(sorted({*raisings(), *FOLDED}))},
        {"inputs": _edited(node.inputs, dice, tensor)},
        {"outputs": _edited(node.outputs, dice, tensor)},
        {"options": dice.choice(graph.nodes).options if dice.random() < 0.7 else None},
    ]
    if node.options and node.options.fields:
        name, old = dice.choice(sorted(node.options.fields.items()))
        number = dice.choice(NUMBERS)
        new = _edited(old, dice, number) if isinstance(old, tuple) else number
        if name in ("FusedActivationFunction", "Padding", "Mode") or name.endswith("Type"):  # one byte
            new = dice.randrange(8)
        new = not old if isinstance(old, bool) else new
        changes += [{"options": Options(node.options.table, {**node.options.fields, name: new})}] * 2
    return dataclasses.replace(node, **dice.choice(changes + changes[:1]))


def _damage_slot(graph, index, dice):
    slot, how = graph.slots[index], dice.randrange(5)
    if how == 0:
        kind = dice.choice((F32, F16, I32, I8, U8, BOOL8))
        slot.type, slot.element = (
            replace(slot.type, kind=kind, scale=dice.choice((0.0, 1e-38, 0.5, 1e38))),
            "",
        )
    elif how == 1:
        extent = dice.choice(NUMBERS if slot.data is None else (0, 1, 2, 3))
        slot.type = slot.type.with_shape(_edited(slot.type.shape, dice, extent))
    elif how == 2 and index in graph.inputs:  # what reads it may then be folded
        graph.inputs.remove(index)
        slot.data = np.ones(1)
    elif how == 3:
        slot.variable = not slot.variable
    if slot.data is not None and 0 <= slot.type.size < 4096 and min(slot.type.shape, default=0) >= 0:
        values = np.resize(slot.data, slot.type.size).astype(float)
        if values.size and how >= 3:
            values[dice.randrange(values.size)] = dice.choice(NUMBERS)
        with np.errstate(all="ignore"):
            slot.data = values.astype(slot.type.kind.dtype)
