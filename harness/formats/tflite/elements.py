"""TFLite's element types and quantisations as the IR's, and values on their way between the two."""

import math
from typing import NamedTuple

import numpy as np

from harness.errors import InputError
from harness.ir import Array, DataType, Shape, TensorType
from harness.ir.signature import BOOL8, F16, F32, I8, I16, I32, PER_CHANNEL, U8, U16

_DEAD_CHANNEL = 2.0**-64  # for the scale of 0 that old converters gave to a filter of zeros


class Element(NamedTuple):
    """`kind` only stands in for a type that is not `native`. `dtype` is empty where NumPy has none."""

    kind: DataType
    dtype: str = ""
    native: bool = False


_ELEMENTS = {
    "FLOAT32": Element(F32, "<f4", True),
    "FLOAT16": Element(F16, "<f2", True),
    "INT32": Element(I32, "<i4", True),
    "INT64": Element(I32, "<i8", True),  # in practice indexes and shapes
    "UINT8": Element(U8, "u1", True),
    "INT8": Element(I8, "i1", True),
    "INT4": Element(I8, "i1", True),  # once unpacked
    "INT16": Element(I16, "<i2", True),
    "UINT16": Element(U16, "<u2", True),
    "BOOL": Element(BOOL8, "?", True),
    "FLOAT64": Element(F32, "<f8"),
    "COMPLEX64": Element(F32, "<c8"),
    "COMPLEX128": Element(F32, "<c16"),
    "UINT32": Element(I32, "<u4"),
    "UINT64": Element(I32, "<u8"),
}


class Quantization(NamedTuple):
    scales: tuple[float, ...] = ()
    zero_points: tuple[int, ...] = ()
    axis: int = 0
    custom: bool = False  # such as blockwise


def element_of(name: str) -> Element:
    return _ELEMENTS.get(name, Element(I32))


def nearest_type(element: str, shape: Shape, quantization: Quantization) -> tuple[TensorType, str]:
    """The IR's type for a tensor, and what keeps it from being the same. Raises `InputError`."""
    kind, dtype, native = element_of(element)
    if not native:
        return TensorType(kind, (*shape, 2) if "c" in dtype else shape), f"has the type {element}"
    scales = quantization.scales
    if kind is I32 and len(scales) == 1 and 0 < scales[0] < math.inf:
        return TensorType(kind, shape, scales[0]), ""
    if not kind.is_quantized:
        return TensorType(kind, shape), ""
    if wrong := [scale for scale in scales if not 0 <= scale < math.inf]:
        raise InputError(f"has a scale of {wrong[0]:g}")
    plain = TensorType(kind, shape, 1.0)  # NNAPI has no narrow integers without a scale
    if quantization.custom:
        return plain, "has a blockwise or custom quantisation"
    if len(scales) > 1:
        return _per_channel(plain, quantization)
    return _per_tensor(plain, quantization) if any(scales) else (plain, "")


def _per_tensor(plain: TensorType, quantization: Quantization) -> tuple[TensorType, str]:
    zero_point = quantization.zero_points[0] if quantization.zero_points else 0
    low, high = plain.kind.bounds
    if not low <= zero_point <= high:
        raise InputError(f"has the zero point {zero_point}, but its values are from {low} to {high}")
    if plain.kind is I16 and zero_point:
        return plain, "is int16 with a zero point"
    return TensorType(plain.kind, plain.shape, quantization.scales[0], zero_point), ""


def _per_channel(plain: TensorType, quantization: Quantization) -> tuple[TensorType, str]:
    shape, (scales, zero_points, axis, _) = plain.shape, quantization
    if not 0 <= axis < len(shape) or shape[axis] != len(scales):
        raise InputError(f"has {len(scales)} scales for axis {axis} of the shape {list(shape)}")
    if plain.kind is not I8 or any(zero_points):
        return plain, "is quantised per channel, but is not symmetric int8"
    scales = tuple(scale or _DEAD_CHANNEL for scale in scales)
    return TensorType(PER_CHANNEL, shape, channel_axis=axis, channel_scales=scales), ""


def to_ir(values: Array, kind: DataType) -> Array:
    """A file's values in the type that stands in for theirs. A complex number becomes a pair."""
    if values.dtype.kind == "c":
        values = np.stack([values.real, values.imag], -1)
    with np.errstate(all="ignore"):
        return values.astype(kind.dtype, copy=False)


def from_ir(values: Array, dtype: str) -> Array:
    """The reverse of `to_ir`."""
    if "c" in dtype:
        values = np.ascontiguousarray(values, "<f4").view("<c8")[..., 0]
    return values.astype(dtype, copy=False)
