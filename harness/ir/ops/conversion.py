"""Conversions between element types."""

from typing import ClassVar, Self

from harness.ir.ops.elementwise import Unary
from harness.ir.signature import MOVABLE, PER_CHANNEL, QUANTIZED, REAL, Kinds, Reader
from harness.ir.traits import Arithmetic, accumulating, direct


class Conversion(Unary):
    traits = direct(Arithmetic.CONVERT)
    targets: ClassVar[Kinds]

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        return cls(x, r.output_from(x, x.shape, cls.targets))


class Cast(Conversion, name="CAST"):
    """Converts stored values, whatever their quantisation."""

    kinds = targets = MOVABLE


class Quantize(Conversion, name="QUANTIZE"):
    kinds, targets = REAL + QUANTIZED, QUANTIZED


class Dequantize(Conversion, name="DEQUANTIZE"):
    kinds, targets = (*QUANTIZED, PER_CHANNEL), REAL
    traits = accumulating(Arithmetic.CONVERT)  # TFLite scales the value and the zero point apart, then adds
