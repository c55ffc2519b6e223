"""A transformer's attention, and the rotation that tells it each token's position."""

from typing import Self

from harness import limits
from harness.ir.attributes import check_broadcasts_to, check_filled, check_scratch, read_real
from harness.ir.signature import BOOL8, QUANTIZED, REAL, Kinds, Reader, Signature
from harness.ir.traits import Arithmetic, accumulating
from harness.ir.types import Tensor, TensorType


def _beside(x: Tensor) -> Kinds:
    """The types of another real operand: those beside a quantised one may differ, as a cache's often do."""
    return QUANTIZED if x.kind.is_quantized else (x.kind,)


class Attention(Signature, name="ATTENTION"):
    """softmax(cap(scale * query @ keyᵀ) + mask) @ value.

    Operands: query, key, value, mask, causal (a bool), scale (a float above 0), softcap (a float).

    query  [..., heads, queries, depth]
    key    [..., key heads, keys, depth]; each key head serves heads / key heads adjacent heads
    value  [..., key heads, keys, value depth]
    mask   omitted, or it broadcasts to [..., heads, queries, keys]. A bool is true where a query sees a key.
           A number is added, and may be -infinity.
    result [..., heads, queries, value depth], which is 0 for a query that sees no key

    With `causal`, query i sees no key after key i. cap(x) is softcap * tanh(x / softcap), or x if that is 0.
    """

    kinds = REAL + QUANTIZED
    traits = accumulating(Arithmetic.FUNCTION)

    query: Tensor
    key: Tensor
    value: Tensor
    mask: Tensor | None
    causal: bool
    scale: float
    softcap: float
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        query = r.tensor("query", cls.kinds, range(3, limits.RANK + 1))
        key, value = (r.tensor(role, _beside(query), query.rank) for role in ("key", "value"))
        check_filled(r, key, value)
        *batches, heads, queries, depth = query.shape
        key_heads, keys = key.shape[-3:-1]
        r.shaped(key, *batches, key_heads, keys, depth)
        r.shaped(value, *batches, key_heads, keys, value.shape[-1])
        r.require(heads % key_heads == 0, f"has {key_heads} heads, which do not divide {heads}", key)
        scores = (*batches, heads, queries, keys)
        check_scratch("ATTENTION's scores", query, *scores)
        if (mask := r.optional("mask", (*_beside(query), BOOL8))) is not None:
            check_broadcasts_to(r, mask, scores)
        causal, scale = r.flag("causal"), read_real(r, "scale", query)
        r.require(scale > 0, f"is {scale:g}, but must be above 0", "scale")
        softcap = read_real(r, "softcap", query)
        r.require(softcap >= 0, f"is {softcap:g}, but must be at least 0", "softcap")
        output = r.output_from(query, (*scores[:-1], value.shape[-1]))
        return cls(query, key, value, mask, causal, scale, softcap, output)


class RotaryEmbedding(Signature, name="ROTARY_EMBEDDING"):
    """Turns pairs (a, b) of the last axis into (a * cos - b * sin, a * sin + b * cos).

    Operands: input [..., depth], cos and sin [..., pairs], interleaved (a bool).

    The first 2 * pairs elements are turned, and the others are kept. Pair i is elements i and pairs + i, or
    if `interleaved` 2i and 2i + 1. `cos` and `sin` have one shape, whose other axes broadcast to the input's.
    """

    kinds = REAL + QUANTIZED
    traits = accumulating(Arithmetic.FUNCTION)  # the two products can cancel

    input: Tensor
    cos: Tensor
    sin: Tensor
    interleaved: bool
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds, range(1, limits.RANK + 1))
        cos = r.tensor("cos", _beside(x), range(1, x.rank + 1))
        sin = r.tensor("sin", cos.kind)
        r.shaped(sin, *cos.shape)
        pairs, depth = cos.shape[-1], x.shape[-1]
        r.require(0 < 2 * pairs <= depth, f"has {pairs} angles, but must have from 1 to {depth // 2}", cos)
        check_broadcasts_to(r, cos, (*x.shape[:-1], pairs))
        return cls(x, cos, sin, r.flag("interleaved"), r.output_from(x, x.shape))

    @property
    def pairs(self) -> int:
        return self.cos.shape[-1]
