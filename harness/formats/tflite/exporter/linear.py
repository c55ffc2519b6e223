"""Matrix products."""

import math

from harness import limits
from harness.formats.tflite.builder import Builder, NotInTFLite, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import concatenate, fused, reshape, transpose
from harness.formats.tflite.model import OptionTable
from harness.formats.tflite.weights import symmetric_terms
from harness.ir import Tensor
from harness.ir.ops.linear import BatchMatmul, FullyConnected
from harness.ir.signature import I32


@lowering(FullyConnected)
def fully_connected(op: FullyConnected, g: Builder) -> Tensor:
    x, terms = op.input, symmetric_terms(g, op.weights)
    if len(terms) > 1:
        x = concatenate(g, [reshape(g, x, (op.output.shape[0], op.weights.shape[1]))] * len(terms), 1)
    inputs = [x, concatenate(g, terms, 1), op.bias]
    return g.emit(op.name, inputs, op.output, fused("FullyConnectedOptions", op.activation))


@lowering(BatchMatmul)
def batch_matmul(op: BatchMatmul, g: Builder) -> Tensor:
    if op.a.kind is I32:
        return _sum_of_products(op, g)
    options = OptionTable("BatchMatMulOptions", {"AdjX": op.transpose_a, "AdjY": op.transpose_b})
    return g.emit(op.name, [op.a, op.b], op.output, options)


def _sum_of_products(op: BatchMatmul, g: Builder) -> Tensor:
    """TFLite's BATCH_MATMUL has no int32."""

    def depth_last(x: Tensor, swap: bool) -> Tensor:
        matrices = reshape(g, x, (math.prod(x.shape[:-2]), *x.shape[-2:]))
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
