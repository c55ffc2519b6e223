"""Pools, resizes, and operators that trade blocks of pixels for channels or batches."""

from harness.formats.tflite.import_context import ImportContext, Value, integers
from harness.formats.tflite.importer import imports, imports_as
from harness.formats.tflite.importer.common import (
    NHWC,
    activation,
    cropped,
    moved,
    ranked,
    relabelled,
    reshaped,
    scheme,
    strides,
)


@imports_as("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D")
def pool(operation: str, s: ImportContext) -> Value:
    # The fused activation clamps in the output's quantisation.
    x = relabelled(s, s.input(0), s.out)
    size = s.integer("FilterWidth"), s.integer("FilterHeight")
    return s.emit(operation, [x, scheme(s), *strides(s), *size, activation(s)])


@imports_as("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
def resize(operation: str, s: ImportContext) -> Value:
    height, width = s.numbers(1, 2)
    sampling = [s.flag("AlignCorners"), s.flag("HalfPixelCenters")]
    tail = [NHWC, *sampling] if any(sampling) else [] if operation == "RESIZE_BILINEAR" else [NHWC]
    return moved(s, operation, s.input(0), width, height, *tail)


@imports_as("DEPTH_TO_SPACE", "SPACE_TO_DEPTH")
def depth_blocks(operation: str, s: ImportContext) -> Value:
    return moved(s, operation, s.input(0), s.integer("BlockSize"))


def _as_image(s: ImportContext) -> tuple[Value, list[int], list[int]]:
    """The input, its block and its margins. A sequence becomes an image one pixel wide."""
    x = ranked(s.input(0), 3, 4)
    block, margins = s.numbers(1, x.rank - 2), s.numbers(2, 2 * (x.rank - 2))
    if x.rank == 4:
        return x, block, margins
    return reshaped(s, x, (*x.shape[:2], 1, x.shape[2])), [*block, 1], [*margins, 0, 0]


def _as_given(s: ImportContext, image: Value) -> Value:
    return image if s.input(0).rank == 4 else reshaped(s, image, (*image.shape[:2], image.shape[3]))


@imports("SPACE_TO_BATCH_ND")
def space_to_batch(s: ImportContext) -> Value:
    x, block, margins = _as_image(s)
    paddings = integers([margins[:2], margins[2:]])
    return _as_given(s, s.emit("SPACE_TO_BATCH_ND", [relabelled(s, x, s.out), integers(block), paddings]))


@imports("BATCH_TO_SPACE_ND")
def batch_to_space(s: ImportContext) -> Value:
    x, block, (top, bottom, left, right) = _as_image(s)
    whole = moved(s, "BATCH_TO_SPACE_ND", x, integers(block))
    batches, height, width, channels = whole.shape
    size = batches, max(height - top - bottom, 0), max(width - left - right, 0), channels
    return _as_given(s, cropped(s, whole, (0, top, left, 0), size))
