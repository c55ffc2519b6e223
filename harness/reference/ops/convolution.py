"""Convolutions. Float and quantised forms share one core, which works on centred values."""

from harness.ir import Array, Tensor
from harness.ir.ops.convolution import Conv2D, Convolution
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Conv2D)
def conv_2d(op: Conv2D, m: Machine) -> Tensor:
    patches = _patches(op, m)
    weights = m.centered(op.filter).reshape(op.filter.shape[0], -1)
    rows = patches.transpose(0, 1, 2, 4, 5, 3).reshape(-1, weights.shape[1])
    return _finish(op, m, m.matmul(rows, weights.T).reshape(*patches.shape[:3], len(weights)))


def _patches(op: Convolution, m: Machine) -> Array:
    return m.patches(m.to_nhwc(m.centered(op.input), op.layout), op.window, m.blank(op.input))


def _finish(op: Convolution, m: Machine, products: Array) -> Tensor:
    """From the NHWC sums of products to the output."""
    scale = op.input.scale * m.scales(op.filter)
    result = m.from_accumulator(products + m.load(op.bias), scale, op.output)
    return m.store(m.from_nhwc(result, op.layout), op.output, op.activation)
