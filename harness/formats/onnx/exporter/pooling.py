"""Pooling over a sliding window."""

import numpy as np

from harness.formats.onnx.builder import Builder, constant, real_type
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import activate, from_nchw, nchw_type, to_nchw, window_attributes
from harness.ir import Array, Tensor
from harness.ir.attributes import Window
from harness.ir.ops.pooling import AveragePool2D, L2Pool2D, MaxPool2D, Pool2D


@lowering(AveragePool2D, MaxPool2D, any_extent=True)
def pool(op: Pool2D, g: Builder) -> Tensor:
    """By default neither operator counts its padding, as in NNAPI."""
    operator = "MaxPool" if isinstance(op, MaxPool2D) else "AveragePool"
    x, out = to_nchw(g, op.input, op.layout), nchw_type(op.output, op.layout)
    # ONNX Runtime's quantiser leaves a MaxPool in float before opset 12, so providers do not expect one.
    since = 12 if operator == "MaxPool" and x.kind.is_quantized else 0
    result = g.emit(operator, [x], out, since=since, **window_attributes(op.window, x.shape))
    return from_nchw(g, activate(g, result, op.activation), op.layout)


@lowering(L2Pool2D, any_extent=True)
def l2_pool_2d(op: L2Pool2D, g: Builder) -> Tensor:
    """LpPool is the root of a sum, and NNAPI's is that of a mean."""
    x, out = to_nchw(g, op.input, op.layout), nchw_type(op.output, op.layout)
    norm = g.emit("LpPool", [x], real_type(out), p=2, **window_attributes(op.window, x.shape))
    counts = np.outer(*(_covered(op.window, axis, x.shape[2 + axis], out.shape[2 + axis]) for axis in (0, 1)))
    factors = 1 / np.sqrt(counts if np.ptp(counts) else counts[0, 0])
    result = g.helper("Mul", [norm, constant(norm.kind, factors)], out)
    return from_nchw(g, activate(g, result, op.activation), op.layout)


def _covered(window: Window, axis: int, extent: int, positions: int) -> Array:
    """How many of the image's rows or columns the window covers at each position."""
    starts = np.arange(positions) * window.stride[axis] - window.padding[axis][0]
    return np.asarray(np.minimum(starts + window.size[axis], extent) - np.maximum(starts, 0))
