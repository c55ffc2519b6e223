"""Operations that copy elements to new places."""

from typing import Self

from harness.ir.signature import I32, NUMERIC, Reader, Signature
from harness.ir.types import Tensor, TensorType


class Tile(Signature, name="TILE"):
    kinds = NUMERIC

    input: Tensor
    multiples: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        multiples = r.tensor("multiples", I32, 1)
        r.shaped(multiples, x.rank)
        shape = None
        if multiples.known:
            r.require((multiples.values >= 0).all(), "must not be negative", multiples)
            shape = [extent * times for extent, times in zip(x.shape, multiples.values.tolist(), strict=True)]
        return cls(x, multiples, r.output_like(x, shape))
