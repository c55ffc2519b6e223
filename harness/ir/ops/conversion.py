"""Conversions between element types."""

from harness.ir.ops.elementwise import Unary
from harness.ir.signature import (
    BOOL8,
    FLOAT,
    I8,
    I16,
    I32,
    PER_CHANNEL,
    QUANT8,
    SYMM8,
    U8,
    U16,
    UP_TO_4D,
    Reader,
)
from harness.ir.types import Tensor, TensorType

_CONVERTIBLE = (*FLOAT, I32, U8)


class Cast(Unary, name="CAST"):
    """Converts stored values, whatever their quantisation. Some types can only be cast to themselves."""

    kinds = (*_CONVERTIBLE, BOOL8, I8, SYMM8, U16, I16)

    @classmethod
    def _read_output(cls, r: Reader, x: Tensor) -> TensorType:
        return r.output(_CONVERTIBLE if x.kind in _CONVERTIBLE else x.kind, x.shape)


class Quantize(Unary, name="QUANTIZE"):
    @classmethod
    def _read_output(cls, r: Reader, x: Tensor) -> TensorType:
        return r.output(QUANT8, x.shape)


class Dequantize(Unary, name="DEQUANTIZE"):
    kinds = (*QUANT8, SYMM8, PER_CHANNEL)
    ranks = UP_TO_4D

    @classmethod
    def _read_output(cls, r: Reader, x: Tensor) -> TensorType:
        return r.output(FLOAT, x.shape)
