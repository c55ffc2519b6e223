"""Matrix products."""

import math

from harness import limits
from harness.formats.tflite.builder import Builder, NotInTFLite, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import broadcast, concatenate, fused, reshape, transpose
from harness.formats.tflite.kernel_types import check_blocks
from harness.formats.tflite.model import OptionTable
from harness.formats.tflite.weights import check_weights, stated_bias, symmetric_terms
from harness.ir import Shape, Tensor
from harness.ir.ops.linear import BatchMatmul, FullyConnected

_DENSE_TYPES = "uint8/uint8 int8/int8 int8/int4 int16/int8 int16/int4 float32/int8 float32/int4"
_MATMUL_TYPES = "int8/int8 int16/int16 int16/int8 float32/int8"
_MOST_AXES = 5


@lowering(FullyConnected)
def fully_connected(op: FullyConnected, g: Builder) -> Tensor:
    check_weights(op, op.input, op.weights, op.output, _DENSE_TYPES)
    check_blocks(op, op.weights.type, has_blocks=op.input.kind.is_float)
    if not (op.weights.type.is_blockwise or op.weights.type.is_uniform_within(0)):
        raise NotInTFLite(f"TFLite's {op.name} has no scale for each input")
    x, terms = op.input, symmetric_terms(g, op.weights)
    if len(terms) > 1:
        x = concatenate(g, [reshape(g, x, (op.output.shape[0], op.weights.shape[1]))] * len(terms), 1)
    inputs = [x, concatenate(g, terms, 1), stated_bias(g, op.input, op.weights, op.bias, 0)]
    return g.emit(op.name, inputs, op.output, fused("FullyConnectedOptions", op.activation))


@lowering(BatchMatmul)
def batch_matmul(op: BatchMatmul, g: Builder) -> Tensor:
    if op.a.kind.is_integer:
        return _sum_of_products(op, g)
    check_weights(op, op.a, op.b, op.output, _MATMUL_TYPES)
    if op.b.type.each_scale or (op.a.kind.is_float and op.b.zero_point):
        raise NotInTFLite(
            f"TFLite's {op.name} has one scale for its weights, and no zero point beside floats"
        )
    options = OptionTable("BatchMatMulOptions", {"AdjX": op.transpose_a, "AdjY": op.transpose_b})
    is_hybrid = op.a.kind.is_float and op.b.kind.is_quantized  # whose kernel mixes up two axes of batches
    if len(op.output.shape) <= (3 if is_hybrid and op.b.rank > 2 else _MOST_AXES):
        return g.emit(op.name, [op.a, op.b], op.output, options)
    a, b = (_as_matrices(g, x, op.output.shape[:-2]) for x in (op.a, op.b))
    out = op.output.with_shape((a.shape[0], *op.output.shape[-2:]))
    return reshape(g, g.emit(op.name, [a, b], out, options), op.output.shape)


def _as_matrices(g: Builder, x: Tensor, batches: Shape) -> Tensor:
    return reshape(g, broadcast(g, x, batches + x.shape[-2:]), (math.prod(batches), *x.shape[-2:]))


def _sum_of_products(op: BatchMatmul, g: Builder) -> Tensor:
    """TFLite's BATCH_MATMUL has no int32."""

    def depth_last(x: Tensor, swap: bool) -> Tensor:
        matrices = _as_matrices(g, x, op.output.shape[:-2])
        return transpose(g, matrices, (0, 2, 1)) if swap else matrices

    a, b = depth_last(op.a, op.transpose_a), depth_last(op.b, not op.transpose_b)
    (batches, rows, depth), columns = a.shape, b.shape[1]
    every = op.output.with_shape((batches, rows, columns, depth))
    if every.nbytes > limits.TENSOR_BYTES:
        raise NotInTFLite("TFLite has no int32 BATCH_MATMUL, and this one is too large to write as a MUL")
    factors = [reshape(g, a, (batches, rows, 1, depth)), reshape(g, b, (batches, 1, columns, depth))]
    products = g.stand_in("MUL", factors, every, fused("MulOptions"))
    out = op.output.with_shape((batches, rows, columns))
    total = g.stand_in("SUM", [products, integers([3])], out, OptionTable("ReducerOptions"))
    return reshape(g, total, op.output.shape)
