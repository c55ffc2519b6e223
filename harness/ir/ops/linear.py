"""Matrix products."""

from typing import Self

from harness import limits
from harness.ir.attributes import Activation, check_filled
from harness.ir.ops.weights import product_output, read_bias, read_weights
from harness.ir.signature import (
    INTEGER,
    QUANTIZED,
    REAL,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, accumulating
from harness.ir.types import Tensor, TensorType

_MATRICES = range(2, limits.RANK + 1)


class FullyConnected(Signature, name="FULLY_CONNECTED"):
    """The weights are [units, depth]. The input, whatever its shape, is read as rows of that depth."""

    kinds = REAL + QUANTIZED
    traits = accumulating(Arithmetic.DOT, Feature.VECTORIZED)
    weights_input = 1

    input: Tensor
    weights: Tensor
    bias: Tensor
    activation: Activation
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        weights = read_weights(r, "weights", x, 2)
        check_filled(r, weights)
        units, depth = weights.shape
        bias = read_bias(r, x, weights, 0)
        batches, rest = divmod(x.type.size, depth)
        r.require(not rest, f"has {x.type.size} values, which do not make rows of {depth}", x)
        return cls(
            x, weights, bias, r.choice("activation", Activation), product_output(r, x, (batches, units))
        )


class BatchMatmul(Signature, name="BATCH_MATMUL"):
    """The last two axes hold matrices, and the others broadcast."""

    kinds = REAL + INTEGER + QUANTIZED
    traits = accumulating(Arithmetic.DOT)
    weights_input = 1

    a: Tensor
    b: Tensor
    transpose_a: bool
    transpose_b: bool
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        a = r.tensor("first operand", cls.kinds, _MATRICES)
        b = read_weights(r, "second operand", a, _MATRICES)
        transpose_a, transpose_b = r.flag("first adjoint"), r.flag("second adjoint")
        rows, depth = a.shape[:-3:-1] if transpose_a else a.shape[-2:]
        columns = b.shape[-2 if transpose_b else -1]
        batches = r.broadcast(a, b, kept=2)
        r.shaped(b, *b.shape[:-2], *((columns, depth) if transpose_b else (depth, columns)))
        return cls(a, b, transpose_a, transpose_b, product_output(r, a, (*batches, rows, columns)))

    @property
    def channel_axis(self) -> int:
        """The axis of `b` that holds the result's columns."""
        return self.b.rank - (2 if self.transpose_b else 1)
