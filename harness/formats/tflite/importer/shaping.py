"""Operators that give a tensor another shape, join tensors, or pad and repeat them."""

import math

from harness.errors import InputError
from harness.formats.tflite.import_context import ImportContext, NoCounterpart, Value, integers
from harness.formats.tflite.importer import imports, imports_as
from harness.formats.tflite.importer.common import activation, axis_of, moved, relabelled, reshaped
from harness.ir import Shape
from harness.ir.signature import I32, U8


def new_shape(s: ImportContext) -> Shape:
    """What a RESHAPE asks for. Old files have it as an option, where [0] stands for a scalar."""
    given = s.optional(1)
    if given is not None and given.rank == 1:
        asked = s.numbers(1)
    elif (asked := list(s.listed("NewShape"))) == [0]:
        asked = []
    size, rest = s.input(0).type.size, math.prod(extent for extent in asked[:64] if extent != -1)
    shape = tuple(size // rest if extent == -1 and rest else extent for extent in asked[:64])
    if asked.count(-1) > 1 or min(shape, default=0) < 0 or math.prod(shape) != size:
        raise NoCounterpart(f"the shape {asked[:64]} does not fit its input's {size:,} elements")
    return shape


def squeezed_shape(s: ImportContext) -> Shape:
    x = s.input(0)
    axes = {axis_of(axis, x.rank) for axis in s.listed("SqueezeDims")} or set(range(x.rank))
    return tuple(extent for axis, extent in enumerate(x.shape) if extent != 1 or axis not in axes)


def expanded_shape(s: ImportContext) -> Shape:
    x = s.input(0)
    axis = axis_of(s.numbers(1, 1)[0], x.rank + 1)
    return (*x.shape[:axis], 1, *x.shape[axis:])


def _reshape(s: ImportContext, shape: Shape) -> Value:
    s.outputs = [s.out.with_shape(shape), *s.outputs[1:]]  # for later layers, should NNAPI refuse the rank
    return moved(s, "RESHAPE", s.input(0), integers(shape or (1,)))


@imports("RESHAPE")
def reshape(s: ImportContext) -> Value:
    if (shape := s.optional(1)) is not None and shape.data is None:
        return moved(s, "RESHAPE", s.input(0), shape)
    return _reshape(s, new_shape(s))


@imports("SQUEEZE")
def squeeze(s: ImportContext) -> Value:
    x = s.input(0)
    if x.kind is I32 or 1 not in x.shape:
        return _reshape(s, squeezed_shape(s))
    axes = s.listed("SqueezeDims") or [axis for axis, extent in enumerate(x.shape) if extent == 1]
    return moved(s, "SQUEEZE", x, integers(axes))


@imports("EXPAND_DIMS")
def expand_dims(s: ImportContext) -> Value:
    x = s.input(0)
    return moved(s, "EXPAND_DIMS", x, *s.numbers(1, 1)) if x.rank else _reshape(s, expanded_shape(s))


@imports("TRANSPOSE")
def transpose(s: ImportContext) -> Value:
    x, order = s.input(0), s.input(1)
    if order.data is not None:
        order = integers([axis_of(axis, x.rank) for axis in s.numbers(1, x.rank)])
    return moved(s, "TRANSPOSE", x, order)


@imports("REVERSE_V2")
def reverse(s: ImportContext) -> Value:
    x = s.input(0)
    if s.input(1).data is None:
        return moved(s, "REVERSE", x, s.input(1))
    if not (axes := sorted({axis_of(axis, x.rank) for axis in s.numbers(1)})):
        return s.emit("CAST", [x])
    for axis in axes:
        x = moved(s, "REVERSE", x, integers([axis]))
    return x


@imports("CONCATENATION")
def concatenation(s: ImportContext) -> Value:
    if activation(s):
        raise NoCounterpart("it has a fused activation, which TFLite's own kernel refuses")
    parts = [x for x in s.every_input() if x.type.size] or s.every_input()
    if s.out.kind is not U8:  # the one type that TFLite rescales
        parts = [relabelled(s, x, s.out) for x in parts]
    return s.emit("CONCATENATION", [*parts, axis_of(s.integer("Axis"), max(parts[0].rank, 1))])


@imports("PACK")
def pack(s: ImportContext) -> Value:
    parts = [relabelled(s, x, s.out) for x in s.every_input()]
    result = s.emit("PACK", [axis_of(s.integer("Axis"), parts[0].rank + 1), *parts])
    return result if parts[0].rank else reshaped(s, result, (len(parts),))


@imports("PAD", "PADV2")
def pad(s: ImportContext) -> Value:
    x, value = relabelled(s, s.input(0), s.out), s.optional(2)
    if value is None:
        return s.emit("PAD", [x, s.input(1)])
    if value.type.size != 1 or value.kind is not x.kind:
        raise InputError(f"pads {x.kind} with {value.type}, which is not one such value")
    return s.emit("PAD_V2", [x, s.input(1), value.values.item()])


@imports("MIRROR_PAD")
def mirror_pad(s: ImportContext) -> Value:
    return moved(s, "MIRROR_PAD", s.input(0), s.input(1), s.integer("Mode"))


@imports("TILE")
def tile(s: ImportContext) -> Value:
    return moved(s, "TILE", s.input(0), s.input(1))


@imports_as("BROADCAST_TO", "FILL")
def broadcast_to(operator: str, s: ImportContext) -> Value:
    """NNAPI's FILL takes a scalar operand, which no operation can compute."""
    source = 1 if operator == "FILL" else 0
    x, shape = s.input(source), s.numbers(1 - source) or [1]
    x = reshaped(s, x, (1,) * (len(shape) - x.rank) + x.shape)
    times = [wanted if extent == 1 else 1 for wanted, extent in zip(shape, x.nnapi_type.shape, strict=False)]
    return moved(s, "TILE", x, integers(times))
