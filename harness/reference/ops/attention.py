"""A transformer's attention, and the rotation that tells it each token's position."""

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.attention import Attention, RotaryEmbedding
from harness.ir.signature import BOOL8
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Attention)
def attention(op: Attention, m: Machine) -> Tensor:
    shared = op.query.shape[-3] // op.key.shape[-3]
    key, value = m.centered(op.key).repeat(shared, -3), m.real(op.value).repeat(shared, -3)
    unit = op.query.scale * op.key.scale if op.query.kind.is_quantized else 1
    scores = m.matmul(m.centered(op.query), key.swapaxes(-1, -2)) * (unit * op.scale)
    if op.softcap:
        scores = op.softcap * np.tanh(scores / op.softcap)
    if op.mask is not None:
        mask = m.real(op.mask)
        scores = np.where(mask, scores, -np.inf) if op.mask.kind is BOOL8 else scores + mask
    if op.causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=np.bool_), scores, -np.inf)
    greatest = scores.max(-1, keepdims=True)
    weights = np.exp(scores - greatest)
    shares = np.where(greatest == -np.inf, 0, weights / m.sum(weights, -1, keepdims=True))
    return m.store(m.from_real(m.matmul(shares, value), op.output), op.output)


@kernel(RotaryEmbedding)
def rotary_embedding(op: RotaryEmbedding, m: Machine) -> Tensor:
    x, cos, sin, end = m.real(op.input), m.real(op.cos), m.real(op.sin), 2 * op.pairs
    first, second = (
        (np.s_[0:end:2], np.s_[1:end:2]) if op.interleaved else (np.s_[: op.pairs], np.s_[op.pairs : end])
    )
    a, b, turned = x[..., first], x[..., second], x.copy()
    turned[..., first], turned[..., second] = a * cos - b * sin, a * sin + b * cos
    return m.store(m.from_real(turned, op.output), op.output)
