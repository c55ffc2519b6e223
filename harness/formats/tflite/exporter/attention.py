"""Attention and rotary embedding, as the arithmetic that converters write for them."""

import math

import numpy as np

from harness.formats.tflite.builder import Builder
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.formulas import Value, real, truths
from harness.formats.tflite.model import OptionTable
from harness.ir import Tensor
from harness.ir.ops.attention import Attention, RotaryEmbedding
from harness.ir.signature import BOOL8


@lowering(Attention)
def attention(op: Attention, g: Builder) -> Tensor:
    """The queries of the heads that share a key head are the rows of one matrix, so no key is copied."""
    matrices, keys = math.prod(op.key.shape[:-2]), op.key.shape[-2]
    rows = op.query.shape[-3] // op.key.shape[-3] * op.query.shape[-2]
    query = real(g, op.query).reshape(matrices, rows, op.query.shape[-1])
    key, value = (real(g, x).reshape(matrices, *x.shape[-2:]) for x in (op.key, op.value))
    scores = query.matmul(key, transposed=True) * (op.scale / (op.softcap or 1))
    if op.softcap:
        scores = scores.apply("TANH") * op.softcap
    bias = _bias(op, scores)
    if bias is not None:
        scores = (scores.reshape(*op.query.shape[:-1], keys) + bias).reshape(*scores.shape)
    shares = scores.apply("SOFTMAX", options=OptionTable("SoftmaxOptions", {"Beta": 1.0}))
    y = shares.matmul(value).reshape(*op.output.shape)
    if bias is not None and (blind := _sees_no_key(bias)):
        y = y.like(0).where(blind, y)
    return y.stored(op.output)


def _bias(op: Attention, scores: Value) -> Value | None:
    """What the mask and causality add to the scores. ADD would make an infinity finite, so it selects."""
    g, earlier = scores.g, np.tri(op.query.shape[-2], op.key.shape[-2], dtype=np.bool_)
    causal = np.where(earlier, 0, -np.inf) if op.causal else np.zeros(1)
    if op.mask is None:
        return scores.like(causal) if op.causal else None
    mask = real(g, op.mask).reshape(*op.mask.shape or (1,))
    if g.is_constant(mask.tensor):
        given = mask.tensor.values
        return scores.like((np.where(given, 0, -np.inf) if op.mask.kind is BOOL8 else given) + causal)
    if op.mask.kind is BOOL8:
        return scores.like(causal).where(mask, -np.inf)
    return mask.where(truths(g, earlier), -np.inf) if op.causal else mask


def _sees_no_key(bias: Value) -> Value | None:
    """For each query, unless it is plain that each sees some key."""
    if not bias.g.is_constant(bias.tensor):
        return bias.equals(-np.inf).reduce("REDUCE_ALL", [len(bias.shape) - 1])
    blind = (bias.tensor.values == -np.inf).all(-1, keepdims=True)
    return truths(bias.g, blind) if blind.any() else None


@lowering(RotaryEmbedding)
def rotary_embedding(op: RotaryEmbedding, g: Builder) -> Tensor:
    x, cos, sin = (real(g, each) for each in (op.input, op.cos, op.sin))
    (*outer, depth), end = x.shape, 2 * op.pairs
    count = math.prod(outer) * op.pairs
    if op.interleaved:
        pairs = x.cut(0, end).reshape(count, 2)
        a, b = (pairs.cut(i, i + 1).reshape(*outer, op.pairs) for i in (0, 1))
    else:
        a, b = x.cut(0, op.pairs), x.cut(op.pairs, end)
    parts = [a * cos - b * sin, a * sin + b * cos]
    if op.interleaved:
        parts = [Value.join(*(part.reshape(count, 1) for part in parts)).reshape(*outer, end)]
    if end < depth:
        parts.append(x.cut(end, depth))
    return Value.join(*parts).stored(op.output)
