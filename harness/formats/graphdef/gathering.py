"""Moves elements where NNAPI's own operation does not take their type or their rank."""

from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from harness.formats.graphdef.builder import NodeBuilder, View
from harness.ir import Array, Shape, TensorType
from harness.ir.signature import I32
from harness.ir.validate import check_limits


def gathered(b: NodeBuilder, move: Callable[..., Array], shape: Shape, *parts: View) -> View:
    """What `move` makes of the parts, which has this shape.

    It moves the elements' positions instead, and GATHER then fetches the elements from those.
    """
    check_limits(b.name, TensorType(I32, shape))
    starts = [0, *accumulate(part.size for part in parts)]
    check_limits(b.name, TensorType(I32, (starts[-1],)))
    spans = list(zip(parts, starts, starts[1:], strict=False))
    places = move(
        *(np.arange(start, end, dtype=np.int32).reshape(x.shape) for x, start, end in spans)
    ).ravel()
    pieces = []
    for x, start, end in spans:
        indices = View.constant(f"{b.name}/indices", (places - start).clip(0, end - start - 1))
        pieces.append(b.emit("GATHER", x.view([x.size]), 0, indices))
    result = pieces[0]
    for piece, start in zip(pieces[1:], starts[1:], strict=False):
        mask = View.constant(f"{b.name}/mask", places >= start)
        result = b.emit("SELECT", mask, piece, result, result=TensorType(result.kind))
    return result.view(shape)


def broadcast(b: NodeBuilder, x: View, shape: Shape) -> View:
    if x.shape == shape:
        return x
    return gathered(b, lambda places: np.broadcast_to(places, shape), shape, x)


def rearranged(b: NodeBuilder, weights: View, axes: Sequence[int]) -> View:
    """Weights in the order of axes that NNAPI wants. Drivers need constant ones to stay constant."""
    if weights.array is not None:
        return View.constant(weights.name, weights.array.transpose(axes))
    return b.emit("TRANSPOSE", weights, axes)
