"""Operations on regions of interest, and the operands that detection shares with them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from harness.generator.data import FEW_LANES, layout_of
from harness.generator.draw import Draw
from harness.generator.families.parts import disputed, result, single, tensor
from harness.generator.families.registry import family
from harness.generator.forms import covering_type
from harness.generator.typed import TypedDraw
from harness.ir import Array, Case, DataType, Operand
from harness.ir.signature import I32, U16


def coordinates(kind: DataType, values: ArrayLike, quantized: DataType = U16) -> Operand:
    """A tensor of pixel coordinates that goes with tensors of this kind."""
    if kind.is_quantized:
        return tensor(quantized, np.floor(np.asarray(values) * 8), 0.125)
    return tensor(kind, values)


def boxes(d: Draw, shape: Sequence[int], height: float, width: float) -> Array:
    """[*shape, 4] corners within an image."""
    points = np.sort(d.rng.uniform(0, [width, height], (*shape, 2, 2)), axis=-2)
    return points.reshape(*shape, 4)


def batch_indexes(d: Draw, count: int, images: int) -> Operand:
    return tensor(I32, np.sort(d.integers(0, images - 1, [count])))


def _pair(d: Draw, role: str, *classes: tuple[int, ...]) -> Array:
    """For the height and the width."""
    first = d.number(role, *classes)
    return np.array([first, first + d.flag(f"unequal {role}")])


def _clear_spans(d: TypedDraw, count: int, bins: Array, samples: Array | None) -> Array:
    """[count, 2, 2] starts and ends in pixels, whose bins and samples do not hang on a rounding."""
    starts = d.integers(0, 3, (count, 2)) * (not d.flag("regions start at the corner"))
    side = d.number("pixels in a bin", (2, 3), (1,))
    if samples is None:
        # Bins may share pixels where their edges are exact in binary.
        spare = d.integers(0, 1, (count, 2)) * np.isin(bins, (1, 2, 4)) * d.flag("bins overlap")
        ends = np.stack([starts, starts + side * bins + spare - 1], 1)
        return np.sort(ends + d.integers(0, 2, ends.shape) / 8, 1)
    if d.form.kind.is_quantized:  # AOSP's runtime rounds its weights to 255ths, so these sample whole pixels
        return np.stack([starts + 0.5, starts + 0.5 + bins * np.where(samples, samples, side)], 1)
    starts = starts * d.real(0.5, 1)
    return np.stack([starts, starts + bins * (side + d.rng.uniform(0.2, 0.8, (count, 2)))], 1)


@family("ROI_ALIGN", "ROI_POOLING")
def _regions(d: TypedDraw, operation: str) -> Case:
    kind, layout, count = d.form.kind, layout_of(d), d.number("regions", (2, 3, 4), (1,))
    bins = _pair(d, "bins", (2,), (1,), (3, 4), (7,))
    samples = _pair(d, "samples", (2,), (0,), (1,), (3, 4)) if operation == "ROI_ALIGN" else None
    stride = np.array(d.choose("stride", (4.0, 4.0), (1.0, 1.0), (16.0, 16.0), (2.0, 1.0)))
    pixels = np.array(d.shape(2, 12))
    match d.choose("corners", "clear", *disputed(d, "anywhere", "on whole pixels")):
        case "anywhere":
            stride = d.rng.uniform(0.5, 6, 2)
            corners = boxes(d, [count], *pixels * stride * 0.99)
        case "on whole pixels":  # so regions are empty, or touch the far edge, or end on a tie
            corners = np.round(boxes(d, [count], *pixels * stride))
        case _:
            spans = _clear_spans(d, count, bins, samples)
            pixels = spans.max((0, 1)).astype(int) + 1 + d.number("margin", (1, 2, 3), (0,))
            corners = (spans * stride)[..., ::-1].reshape(count, 4)
    images, channels = d.choose("batch", 1, 2), d.number("channels", *FEW_LANES)
    values = d.uniform(layout.join(images, pixels[0], pixels[1], channels), d.pick(4.0, 100.0))
    x = d.operand(d.among("values", {"mixed": values, "negative": -np.abs(values)}))
    tensors, out = [x, coordinates(kind, corners), batch_indexes(d, count, images)], x.type
    scalars = [*bins.tolist(), *stride.tolist(), *([] if samples is None else samples.tolist())]
    if samples is not None and kind.is_quantized and d.flag("result has a range of its own"):
        out = covering_type(kind, (-1.3 * d.reach(x), 2 * d.reach(x)))
    return single(d, operation, [*tensors, *scalars, layout.value], [result(out)])
