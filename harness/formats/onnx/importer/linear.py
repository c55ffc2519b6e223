"""Matrix products."""

import math

from harness.formats.onnx.importer.common import matmul, moved, ranked, reshaped
from harness.formats.onnx.importer.context import ImportContext, Value, require
from harness.formats.onnx.importer.registry import imports
from harness.formats.onnx.importer.weights import bias_for, laid_out, signed_like
from harness.ir import TensorType
from harness.ir.attributes import Activation, Scheme
from harness.ir.signature import PER_CHANNEL


def _are_weights(b: Value) -> bool:
    return b.data is not None and b.rank == 2 and b.size > 0 and not b.kind.is_integer


def fully_connected(x: Value, weights: Value, bias: Value | None, out: TensorType) -> Value:
    """The weights are [units, depth]. The result is a matrix."""
    s, (units, depth) = x.context, weights.shape
    rows, weights = math.prod(x.shape[:-1]), signed_like(x, weights)
    bias = bias_for(x, weights, bias, units)
    if weights.kind is PER_CHANNEL and x.kind.is_quantized:  # which NNAPI takes in convolutions alone
        image, filters = reshaped(x, rows, 1, 1, depth), laid_out(weights, 0, None, None, 1)
        y = s.emit("CONV_2D", image, filters, bias, Scheme.VALID, 1, 1, Activation.NONE, out=out)
        return reshaped(y, rows, units)
    return s.emit("FULLY_CONNECTED", reshaped(x, rows, depth), weights, bias, Activation.NONE, out=out)


def product(a: Value, b: Value, out: TensorType) -> Value:
    """As NumPy's `matmul`, so a vector loses its axis."""
    shape = a.context.out.shape
    if _are_weights(b):
        return reshaped(fully_connected(a, laid_out(b, 1, 0), None, out), *shape)
    a, b = reshaped(a, 1, a.size) if a.rank == 1 else a, reshaped(b, b.size, 1) if b.rank == 1 else b
    return reshaped(matmul(a, b, out=out), *shape)


@imports("MatMul", quantized=True)
def mat_mul(s: ImportContext) -> Value:
    return product(s.input(0), s.input(1), s.out)


@imports("Gemm", quantized=True)
def gemm(s: ImportContext) -> Value:
    alpha, beta, flips_b = s.real("alpha", 1), s.real("beta", 1), s.flag("transB")
    c, units = s.optional(2), s.out.shape[-1]
    is_bias = c is None or (beta == 1 and c.size == units and c.shape[-1:] == (units,))
    is_dense = _are_weights(s.input(1)) and is_bias and alpha == 1
    if not is_dense:
        s.widen()
    a, b, c = s.input(0), ranked(s.input(1), 2), s.optional(2)
    a = reshaped(a, 1, a.size) if a.rank == 1 else moved(a, -2, -1) if s.flag("transA") else a
    if is_dense:
        return reshaped(fully_connected(a, b if flips_b else laid_out(b, 1, 0), c, s.out), *s.out.shape)
    y = _scaled(reshaped(matmul(a, b, False, flips_b), *s.out.shape), alpha)
    return y + _scaled(c, beta) if c and beta else y


def _scaled(x: Value, factor: float) -> Value:
    require(x.kind.is_float or factor.is_integer(), f"it scales integers by {factor:g}")
    return x if factor == 1 else x * factor


@imports("GroupedMatMul")
def grouped_mat_mul(s: ImportContext) -> Value:
    s.widen()
    x, groups, bias = ranked(s.input(0), 2), s.input(2), s.optional(3)
    rows = reshaped(x, x.shape[0], 1, 1, x.shape[1])
    y = reshaped(
        matmul(rows, s.helper("GATHER", s.input(1), 0, groups), False, s.flag("transB")), *s.out.shape
    )
    return y + s.helper("GATHER", bias, 0, groups) if bias else y
