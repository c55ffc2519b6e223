"""Attention and rotary embedding. ONNX's take [batches, heads, tokens, depth]."""

import math

import numpy as np

from harness.formats.onnx.builder import Builder, integers
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import reshape
from harness.ir import Shape, Tensor
from harness.ir.ops.attention import Attention, RotaryEmbedding


def _one_batch_axis(shape: Shape) -> Shape:
    return (math.prod(shape[:-3]), *shape[-3:])


def _padded(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


def _expand(g: Builder, x: Tensor, shape: Shape) -> Tensor:
    if x.type.size == math.prod(shape):
        return reshape(g, x, shape)
    if g.is_constant(x):
        return Tensor(x.type.with_shape(shape), np.broadcast_to(x.values, shape))
    return g.helper("Expand", [x, integers(shape)], x.type.with_shape(shape))


@lowering(Attention)
def attention(op: Attention, g: Builder) -> Tensor:
    inputs = [reshape(g, x, _one_batch_axis(x.shape)) for x in (op.query, op.key, op.value)]
    if op.mask is not None:
        # ONNX pads a short row of the mask with -infinity, so the last axes do not broadcast.
        outer = _padded(op.mask.shape, 2)[:-2]
        if math.prod(outer[:-1]) > 1:
            outer = (*op.query.shape[:-3], outer[-1])
        mask = _expand(g, op.mask, (*outer, op.query.shape[-2], op.key.shape[-2]))
        inputs.append(reshape(g, mask, _one_batch_axis(mask.shape)) if mask.rank > 4 else mask)
    out = op.output.with_shape(_one_batch_axis(op.output.shape))
    y = g.emit("Attention", inputs, out, is_causal=int(op.causal), scale=op.scale, softcap=op.softcap)
    return reshape(g, y, op.output.shape)


@lowering(RotaryEmbedding)
def rotary_embedding(op: RotaryEmbedding, g: Builder) -> Tensor:
    """ONNX's angles are [batches, tokens, pairs]. Unless all heads share ours, every row is a token."""
    *outer, depth = _padded(op.input.shape, 3)
    if _padded(op.cos.shape, 3)[-3] == 1:
        batches, heads, tokens, _ = _one_batch_axis((*outer, depth))
        outer[-2] = 1
    else:
        batches, heads, tokens = 1, 1, math.prod(outer)
    x = reshape(g, op.input, (batches, heads, tokens, depth))
    angles = (
        reshape(g, _expand(g, each, (*outer, op.pairs)), (batches, tokens, op.pairs))
        for each in (op.cos, op.sin)
    )
    attributes = {"interleaved": int(op.interleaved)}
    if 2 * op.pairs < depth:
        attributes |= {"rotary_embedding_dim": 2 * op.pairs, "num_heads": heads}
    y = g.emit("RotaryEmbedding", [x, *angles], op.output.with_shape(x.shape), **attributes)
    return reshape(g, y, op.output.shape)
