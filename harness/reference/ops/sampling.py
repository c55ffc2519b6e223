"""Operations whose results come from a hash or a random stream."""

import numpy as np

from harness import limits
from harness.ir import Array, Tensor
from harness.ir.ops.sampling import LshProjection, Projection, RandomMultinomial
from harness.reference.fingerprint import fingerprint64
from harness.reference.machine import Machine
from harness.reference.ops import kernel

# Every seed is hashed with the whole input, so seeds go in groups whose keys take about this much memory.
_KEY_BYTES = 16 * limits.MIB

_PHILOX_ROUNDS = 10
_PHILOX_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_PHILOX_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_WORD = 0xFFFFFFFF


@kernel(LshProjection)
def lsh_projection(op: LshProjection, m: Machine) -> Tensor:
    seeds = op.hashes.values.astype("<f4").ravel()
    items = op.input.values.reshape(op.input.shape[0], -1)
    weights = 1.0 if op.weights is None else m.load(op.weights)
    together = max(_KEY_BYTES // (items.nbytes + seeds.itemsize * len(items)), 1)
    groups = np.split(seeds, range(together, len(seeds), together))
    scores = np.concatenate([m.sum(weights * _hashes(group, items), 1) for group in groups])
    bits = (scores > 0).astype(np.int64)
    if op.projection is Projection.DENSE:
        return m.store(bits, op.output)
    functions, width = op.hashes.shape
    signatures = bits.reshape(functions, width) @ (1 << np.arange(width))[::-1]
    if op.projection is Projection.SPARSE:
        signatures += np.arange(functions) << width
    return m.store(signatures, op.output)


def _hashes(seeds: Array, items: Array) -> Array:
    """[seed, item]: the signed fingerprint of a seed's bytes followed by an item's, as a float."""
    seed_bytes, item_bytes = (
        np.frombuffer(x.tobytes(), np.uint8).reshape(len(x), -1) for x in (seeds, items)
    )
    keys = np.hstack([np.repeat(seed_bytes, len(items), axis=0), np.tile(item_bytes, (len(seeds), 1))])
    return fingerprint64(keys).view(np.int64).astype(np.float64).reshape(len(seeds), len(items))


@kernel(RandomMultinomial)
def random_multinomial(op: RandomMultinomial, m: Machine) -> Tensor:
    logits = m.load(op.logits)
    logits = np.where(np.isfinite(logits), logits, -np.inf)
    cumulative = np.exp(logits - logits.max(axis=1, keepdims=True, initial=-np.inf)).cumsum(axis=1)
    # NNAPI lets seeds of 0 and 0 give any stream. Here they give the same one each time, like any others.
    uniform = _uniform(op.output.size, *op.seeds.values.tolist()).reshape(op.output.shape)
    drawn = np.empty(op.output.shape, np.int64)
    for batch, totals in enumerate(cumulative):
        drawn[batch] = np.searchsorted(totals, uniform[batch] * totals[-1], side="right")
    return m.store(drawn, op.output)


def _uniform(count: int, key: int, stream: int) -> Array:
    """Numbers in [0, 1) as AOSP's runtime draws them: each is the low 52 bits of two Philox words."""
    high, low = _philox((count + 1) // 2, key, stream).reshape(-1, 2)[:count].T
    return np.asarray(((high & 0xFFFFF) << 32 | low) / 2.0**52)


def _philox(blocks: int, key: int, stream: int) -> Array:
    """[block, 4] words of Philox 4x32-10. The counter's low half counts blocks; its high half is `stream`."""
    a: Array = np.arange(blocks, dtype=np.uint64)
    b, c, d = (np.full_like(a, word & _WORD) for word in (0, stream, stream >> 32))
    for turn in range(_PHILOX_ROUNDS):
        key_0, key_1 = (
            (k + turn * step) & _WORD for k, step in zip((key, key >> 32), _PHILOX_KEY_STEPS, strict=True)
        )
        p, q = a * _PHILOX_MULTIPLIERS[0], c * _PHILOX_MULTIPLIERS[1]
        a, b, c, d = (q >> 32) ^ b ^ key_0, q & _WORD, (p >> 32) ^ d ^ key_1, p & _WORD
    return np.stack([a, b, c, d], axis=1)
