"""TFLite's element types and quantisations as the IR's, and values on their way between the two."""

import math
from typing import NamedTuple

import numpy as np

from harness.errors import InputError
from harness.ir import Array, Blocks, DataType, InvalidGraph, Shape, TensorType
from harness.ir.signature import BOOL8, F16, F32, I4, I8, I16, I32, I64, PER_CHANNEL, U8, U16
from harness.ir.validate import check_type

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
    "INT4": Element(I4, "i1", True),  # once unpacked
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
    custom: bool = False
    block: Shape = ()  # the shape of one, where each has a scale


def element_of(name: str) -> Element:
    return _ELEMENTS.get(name, Element(I32))


def nearest_type(element: str, shape: Shape, quantization: Quantization) -> tuple[TensorType, str]:
    """The IR's type for a tensor, and what keeps it from being the same. Raises `InputError`."""
    kind, dtype, native = element_of(element)
    if not native:
        return TensorType(kind, (*shape, 2) if "c" in dtype else shape), f"has the type {element}"
    scales = quantization.scales
    if element == "INT64" and scales:  # the bias of a layer with 16-bit activations
        kind = I64
    if kind.is_integer and len(scales) == 1 and 0 < scales[0] < math.inf:
        return TensorType(kind, shape, scales[0]), ""
    if not kind.is_quantized:
        return TensorType(kind, shape), ""
    if wrong := [scale for scale in scales if not 0 <= scale < math.inf]:
        raise InputError(f"has a scale of {wrong[0]:g}")
    plain = TensorType(kind, shape, 1.0)  # NNAPI has no narrow integers without a scale
    if quantization.custom:
        return plain, "has a custom quantisation"
    if quantization.block:
        return _in_blocks(plain, quantization)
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
    shape, (scales, zero_points, axis, *_) = plain.shape, quantization
    if not 0 <= axis < len(shape) or shape[axis] != len(scales):
        raise InputError(f"has {len(scales)} scales for axis {axis} of the shape {list(shape)}")
    if plain.kind is not I8 or any(zero_points):
        block = tuple(1 if each == axis else extent for each, extent in enumerate(shape))
        return _in_blocks(plain, quantization._replace(block=block))
    scales = tuple(scale or _DEAD_CHANNEL for scale in scales)
    return TensorType(PER_CHANNEL, shape, channel_axis=axis, channel_scales=scales), ""


def _in_blocks(plain: TensorType, quantization: Quantization) -> tuple[TensorType, str]:
    scales = tuple(scale or _DEAD_CHANNEL for scale in quantization.scales)
    zero_points = quantization.zero_points
    if len(set(zero_points)) <= 1:  # one may stand for all
        zero_points = (zero_points or (0,))[:1] * len(scales)
    declared = TensorType(plain.kind, plain.shape, blocks=Blocks(quantization.block, scales, zero_points))
    try:
        check_type("", declared)
    except InvalidGraph as error:
        return plain, str(error).removeprefix('operand "" ')
    return declared, ""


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
