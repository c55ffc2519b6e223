"""Matrix products."""

from typing import Self

from harness import limits
from harness.ir.attributes import Activation, check_filled
from harness.ir.signature import (
    I32,
    INTEGER,
    QUANT8,
    REAL,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, accumulating
from harness.ir.types import Tensor, TensorType

_MATRICES = range(2, limits.RANK + 1)


class FullyConnected(Signature, name="FULLY_CONNECTED"):
    """The weights are [units, depth]. The input, whatever its shape, is read as rows of that depth."""

    kinds = REAL + QUANT8
    traits = accumulating(Arithmetic.DOT, Feature.VECTORIZED)

    input: Tensor
    weights: Tensor
    bias: Tensor
    activation: Activation
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        weights = r.tensor("weights", x.kind, 2)
        check_filled(r, weights)
        units, depth = weights.shape
        bias = r.tensor("bias", I32 if x.kind.is_quantized else x.kind, 1)
        r.shaped(bias, units)
        if x.kind.is_quantized:
            r.quantized(bias, x.scale * weights.scale, 0)
        batches, rest = divmod(x.type.size, depth)
        r.require(not rest, f"has {x.type.size} values, which do not make rows of {depth}", x)
        return cls(x, weights, bias, r.choice("activation", Activation), r.output(x.kind, (batches, units)))


class BatchMatmul(Signature, name="BATCH_MATMUL"):
    """The last two axes hold matrices, and the others broadcast."""

    kinds = REAL + INTEGER + QUANT8
    traits = accumulating(Arithmetic.DOT)

    a: Tensor
    b: Tensor
    transpose_a: bool
    transpose_b: bool
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        a = r.tensor("first operand", cls.kinds, _MATRICES)
        b = r.tensor("second operand", a.kind, _MATRICES)
        transpose_a, transpose_b = r.flag("first adjoint"), r.flag("second adjoint")
        rows, depth = a.shape[:-3:-1] if transpose_a else a.shape[-2:]
        columns = b.shape[-2 if transpose_b else -1]
        batches = r.broadcast(a, b, kept=2)
        r.shaped(b, *b.shape[:-2], *((columns, depth) if transpose_b else (depth, columns)))
        return cls(a, b, transpose_a, transpose_b, r.output(a.kind, (*batches, rows, columns)))
