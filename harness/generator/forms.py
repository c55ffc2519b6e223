"""The types that a case can be made in, and the quantisation of a range."""

from dataclasses import dataclass

import numpy as np

from harness.ir import Array, Blocks, DataType, TensorType, float32
from harness.ir.signature import BOOL8, F16, F32, I4, I8, I16, I32, I64, U8, U16
from harness.ir.types import Number

Range = tuple[float, float]

_FINEST_STEP = 3e-7
_BESIDE_INT4 = (F32, U8, I8, U16, I16)


@dataclass(frozen=True)
class Form:
    kind: DataType
    relaxed: bool = False
    per_channel: bool = False
    nchw: bool = False
    weights: DataType | None = None  # symmetric, and of this type. Otherwise they have the type `kind`.
    block: int = 0  # how many weights along the last axis share a scale

    @property
    def is_half(self) -> bool:
        """Whether a correct device may compute in float16."""
        return self.relaxed or self.kind is F16

    @property
    def is_beyond_nnapi(self) -> bool:
        return bool(self.weights) or self.kind in (U16, I16, I64)


FORMS = {
    "float32": Form(F32),
    "relaxed": Form(F32, relaxed=True),
    "float16": Form(F16),
    "int32": Form(I32),
    "bool": Form(BOOL8),
    "uint8": Form(U8),
    "int8": Form(I8),
    "uint8_per_channel": Form(U8, per_channel=True),
    "int8_per_channel": Form(I8, per_channel=True),
    "int64": Form(I64),
    "uint16": Form(U16, weights=I8),
    "int16": Form(I16, weights=I8),
    "uint16_per_channel": Form(U16, per_channel=True),
    "int16_per_channel": Form(I16, per_channel=True),
    "float32_w8": Form(F32, per_channel=True, weights=I8),
    **{f"{kind.label}_w4": Form(kind, per_channel=True, weights=I4) for kind in _BESIDE_INT4},
    **{
        f"{kind.label}_w4_blocks": Form(kind, per_channel=True, weights=I4, block=32) for kind in _BESIDE_INT4
    },
}
GROUPS = {
    "float": ("float32", "relaxed", "float16"),
    "quant8": ("uint8", "int8"),
    "quant16": ("uint16", "int16"),
    "per_channel16": ("uint16_per_channel", "int16_per_channel"),
    "per_channel": ("uint8_per_channel", "int8_per_channel"),
}


def short_scale(scale: float) -> float:
    """Three digits, so that the last bit of a computed range cannot change a case."""
    return float(f"{scale:.3g}") or 1.0


def quantization(kind: DataType, span: Range) -> tuple[float, int]:
    """The scale and the zero point whose steps cover these real numbers, and 0."""
    (least, most), low, high = kind.bounds, min(span[0], 0.0), max(span[1], 0.0)
    if kind.element.number is Number.SYMMETRIC:
        return short_scale(max(-low, high) / most), 0
    scale = short_scale((high - low) / (most - least))
    return scale, min(least + round(-low / scale), most)


def covering_type(kind: DataType, span: Range) -> TensorType:
    """Zeros alone get an ordinary range, and no step is so fine that float32's own rounding would fill it."""
    scale, zero_point = quantization(kind, span if any(span) else (-2.0, 2.0))
    return TensorType(kind, (), float32(max(scale, _FINEST_STEP)), zero_point)


def covering_blocks(kind: DataType, weights: Array, size: int) -> Blocks:
    """Each block along the last axis gets a scale from its own values. float16 holds it, as TFLite wants."""
    reach = np.maximum.reduceat(np.abs(weights), range(0, weights.shape[-1], size), -1)
    halves = np.maximum(reach / kind.bounds[1], 2**-14).astype(np.float16).ravel().tolist()
    return Blocks((1,) * (weights.ndim - 1) + (size,), tuple(halves), (0,) * len(halves))


def bias_kind(activations: DataType) -> DataType:
    """int16 is TFLite's form, where the bias has 64 bits. ONNX has 32 for every type."""
    return I64 if activations is I16 else I32
