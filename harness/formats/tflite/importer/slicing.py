"""Operators that take parts of a tensor, or look them up."""

from itertools import accumulate

from harness.errors import InputError
from harness.formats.tflite.import_context import ImportContext, NoCounterpart, Value, integers
from harness.formats.tflite.importer import imports
from harness.formats.tflite.importer.common import axis_of, dequantized, moved, relabelled, reshaped
from harness.ir.ops.indexing import Combine
from harness.ir.ops.sampling import Projection
from harness.ir.signature import I32
from harness.ir.validate import check_limits

_MASKS = ("BeginMask", "EndMask", "ShrinkAxisMask")
_DENSE = 2  # in the schema's LSHProjectionType
_MOST_ENTRIES = 32  # the bits of a mask


def strided_index(s: ImportContext) -> list[range | int | None]:
    """What a STRIDED_SLICE takes of each axis. An int drops its axis, and None adds one."""
    shape, begins = s.input(0).shape, s.numbers(1)
    ends, steps = s.numbers(2, len(begins)), s.numbers(3, len(begins))
    if len(begins) > _MOST_ENTRIES or 0 in steps:
        raise InputError("has a stride of 0" if 0 in steps else f"has {len(begins):,} strides")

    def has(mask: str, entry: int) -> bool:
        return bool(s.integer(f"{mask}Mask") >> entry & 1)

    named = sum(not (has("Ellipsis", entry) or has("NewAxis", entry)) for entry in range(len(begins)))
    if named > len(shape):
        raise NoCounterpart(f"it slices {named} axes of a tensor of rank {len(shape)}")
    axes, spare = [range(extent) for extent in shape], len(shape) - named
    index: list[range | int | None] = []
    for entry, (begin, end, step) in enumerate(zip(begins, ends, steps, strict=True)):
        start = None if has("Begin", entry) else begin
        stop = None if has("End", entry) else begin + end if s.flag("Offset") else end
        if has("Ellipsis", entry):
            index += axes[:spare]
            axes, spare = axes[spare:], 0
        elif has("NewAxis", entry):
            index.append(None)
        elif not has("ShrinkAxis", entry):
            index.append(axes.pop(0)[start:stop:step])
        elif rest := axes.pop(0)[start:]:
            index.append(rest[0])
        else:
            raise NoCounterpart(f"its index {begin} is beyond the end of its axis")
    return [*index, *axes]


@imports("STRIDED_SLICE")
def strided_slice(s: ImportContext) -> Value:
    x, bounds = s.input(0), [s.input(position) for position in (1, 2, 3)]
    plain = not any(map(s.flag, ("EllipsisMask", "NewAxisMask", "Offset")))
    if plain and any(each.data is None for each in bounds):
        return moved(s, "STRIDED_SLICE", x, *bounds, *map(s.integer, _MASKS))
    index = strided_index(s)
    axes = [each for each in index if each is not None]
    taken = [range(each, each + 1) if isinstance(each, int) else each for each in axes]
    if not all(taken):
        raise NoCounterpart("its result is empty")
    starts, steps = [each[0] for each in taken], [each.step if len(each) > 1 else 1 for each in taken]
    if x.kind is I32 and set(steps) == {1}:  # NNAPI's strided one takes no integers
        result = moved(s, "SLICE", x, integers(starts), integers(list(map(len, taken))))
    else:
        stops = [each[-1] + (1 if step > 0 else -1) for each, step in zip(taken, steps, strict=True)]
        to_first = sum(1 << axis for axis, stop in enumerate(stops) if stop < 0)  # -1 would mean the last
        dropped = sum(1 << axis for axis, each in enumerate(axes) if isinstance(each, int))
        result = moved(s, "STRIDED_SLICE", x, *map(integers, (starts, stops, steps)), 0, to_first, dropped)
    return reshaped(
        s, result, [1 if each is None else len(each) for each in index if not isinstance(each, int)]
    )


@imports("SLICE")
def slice_box(s: ImportContext) -> Value:
    x, begin, size = (s.input(position) for position in range(3))
    if begin.data is not None and size.data is not None:  # AOSP's runtime does not take -1 for "the rest"
        sides = zip(x.shape, s.numbers(1, x.rank), s.numbers(2, x.rank), strict=True)
        size = integers([extent - start if count == -1 else count for extent, start, count in sides])
    return moved(s, "SLICE", x, begin, size)


def _split(s: ImportContext, x: Value, axis: int) -> list[Value]:
    parts = s.emit_many("SPLIT", [x, axis, len(s.outputs)], [x.type] * len(s.outputs))
    return [relabelled(s, part, out) for part, out in zip(parts, s.outputs, strict=True)]


@imports("SPLIT")
def split(s: ImportContext) -> list[Value]:
    return _split(s, s.input(1), s.numbers(0, 1)[0])


@imports("SPLIT_V")
def split_v(s: ImportContext) -> list[Value]:
    x, sizes = s.input(0), s.numbers(1, len(s.outputs))
    axis = axis_of(s.numbers(2, 1)[0], x.rank)
    rest = x.shape[axis] - sum(sizes) - 1
    sizes = [rest if size == -1 else size for size in sizes]
    if sum(sizes) != x.shape[axis] or min(sizes) < 0:
        raise NoCounterpart(f"its sizes do not add up to the {x.shape[axis]} elements of axis {axis}")
    if len(set(sizes)) == 1:
        return _split(s, x, axis)
    parts = []
    for start, size, out in zip(accumulate(sizes, initial=0), sizes, s.outputs, strict=False):
        begin, box = [0] * x.rank, list(x.shape)
        begin[axis], box[axis] = start, size
        parts.append(moved(s, "SLICE", x, integers(begin), integers(box), out=out))
    return parts


@imports("UNPACK")
def unpack(s: ImportContext) -> list[Value]:
    x = s.input(0)
    axis = axis_of(s.integer("Axis"), x.rank)
    return [reshaped(s, part, x.shape[:axis] + x.shape[axis + 1 :]) for part in _split(s, x, axis)]


@imports("GATHER")
def gather(s: ImportContext) -> Value:
    if s.integer("BatchDims"):
        raise NoCounterpart("it has batch dimensions")
    x, indices = s.input(0), s.input(1)
    axis = axis_of(s.integer("Axis"), x.rank)
    result = moved(s, "GATHER", x, axis, indices)
    return reshaped(s, result, x.shape[:axis] + indices.shape + x.shape[axis + 1 :])


@imports("GATHER_ND")
def gather_nd(s: ImportContext) -> Value:
    return moved(s, "GATHER_ND", s.input(0), s.input(1), 0)


@imports("SCATTER_ND")
def scatter_nd(s: ImportContext) -> Value:
    """It adds stored values into zeros."""
    if s.out.kind.is_quantized:
        raise NoCounterpart("it is quantised")
    check_limits("its result", declared := s.out.with_shape(tuple(s.numbers(2))))
    zeros = s.filled(declared, 0)
    return s.emit("SCATTER_ND", [zeros, s.input(0), s.input(1), Combine.ADD])


@imports("DYNAMIC_UPDATE_SLICE")
def dynamic_update_slice(s: ImportContext) -> Value:
    x, update = (relabelled(s, s.input(position), s.out) for position in range(2))
    return s.emit("DYNAMIC_UPDATE_SLICE", [x, update, s.input(2)])


@imports("EMBEDDING_LOOKUP")
def embedding_lookup(s: ImportContext) -> Value:
    table = s.input(1)
    if not s.out.kind.is_float:
        table = relabelled(s, table, s.out)
    elif table.kind.element.bits >= 8:  # as TFLite's NNAPI delegate would have it
        table = dequantized(s, table)
    return s.emit("EMBEDDING_LOOKUP", [s.input(0), table])


@imports("HASHTABLE_LOOKUP")
def hashtable_lookup(s: ImportContext) -> list[Value]:
    return s.emit_many("HASHTABLE_LOOKUP", s.every_input(), s.outputs)


@imports("LSH_PROJECTION")
def lsh_projection(s: ImportContext) -> Value:
    projection = Projection.DENSE if s.integer("Type") == _DENSE else Projection.SPARSE
    return s.emit("LSH_PROJECTION", [s.input(0), s.input(1), s.optional(2), projection])
