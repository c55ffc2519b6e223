"""Element types, tensor types and tensors."""

import math
import struct
from collections.abc import Sequence
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from harness.ir.nnapi.codes import TYPE_CODES

Array = NDArray[Any]
Shape = tuple[int, ...]

_FLOAT32 = struct.Struct("<f")


class Number(Enum):
    """What the bits of an element stand for."""

    FLOAT = auto()
    INTEGER = auto()
    BOOL = auto()
    ASYMMETRIC = auto()  # steps of a scale, from a zero point
    SYMMETRIC = auto()  # steps of a scale, from 0


class ElementType(msgspec.Struct, frozen=True):
    storage: str  # its name in NumPy, or in `ml_dtypes`
    number: Number
    bits: int
    signed: bool = True
    mantissa_bits: int = 0  # of a float


_F32 = ElementType("float32", Number.FLOAT, 32, mantissa_bits=23)
_F16 = ElementType("float16", Number.FLOAT, 16, mantissa_bits=10)
_BF16 = ElementType("bfloat16", Number.FLOAT, 16, mantissa_bits=7)
_I32 = ElementType("int32", Number.INTEGER, 32)
_U32 = ElementType("uint32", Number.INTEGER, 32, signed=False)
_BOOL = ElementType("bool", Number.BOOL, 8, signed=False)
_U16 = ElementType("uint16", Number.ASYMMETRIC, 16, signed=False)
_I8 = ElementType("int8", Number.ASYMMETRIC, 8)
_I4 = ElementType("int4", Number.ASYMMETRIC, 4)
_SYMM8 = ElementType("int8", Number.SYMMETRIC, 8)


class DataType(StrEnum):
    """An operand's type. A tensor's has a `label` for results; one without is that of a parameter."""

    label: str
    element: ElementType
    code: int | None  # NNAPI's number, if it has the type
    itemsize: int  # the bytes that hold an element, so an int4 has a byte to itself
    is_tensor: bool
    is_float: bool
    is_quantized: bool

    def __new__(cls, name: str, element: ElementType = _F32, label: str = "") -> Self:
        member = str.__new__(cls, name)
        member._value_ = name
        member.label, member.element = label, element
        member.code = TYPE_CODES.get(name)
        member.itemsize = math.ceil(element.bits / 8)
        member.is_tensor = bool(label)
        member.is_float = element.number is Number.FLOAT
        member.is_quantized = element.number in (Number.ASYMMETRIC, Number.SYMMETRIC)
        return member

    FLOAT32 = "FLOAT32", _F32
    INT32 = "INT32", _I32
    UINT32 = "UINT32", _U32
    TENSOR_FLOAT32 = "TENSOR_FLOAT32", _F32, "float32"
    TENSOR_INT32 = "TENSOR_INT32", _I32, "int32"
    TENSOR_QUANT8_ASYMM = "TENSOR_QUANT8_ASYMM", ElementType("uint8", Number.ASYMMETRIC, 8, False), "uint8"
    BOOL = "BOOL", _BOOL
    TENSOR_QUANT16_SYMM = "TENSOR_QUANT16_SYMM", ElementType("int16", Number.SYMMETRIC, 16), "int16"
    TENSOR_FLOAT16 = "TENSOR_FLOAT16", _F16, "float16"
    TENSOR_BOOL8 = "TENSOR_BOOL8", _BOOL, "bool"
    FLOAT16 = "FLOAT16", _F16
    TENSOR_QUANT8_SYMM_PER_CHANNEL = "TENSOR_QUANT8_SYMM_PER_CHANNEL", _SYMM8, "per-channel"
    TENSOR_QUANT16_ASYMM = "TENSOR_QUANT16_ASYMM", _U16, "uint16"
    TENSOR_QUANT8_SYMM = "TENSOR_QUANT8_SYMM", _SYMM8, "int8-symmetric"
    TENSOR_QUANT8_ASYMM_SIGNED = "TENSOR_QUANT8_ASYMM_SIGNED", _I8, "int8"
    SUBGRAPH = "SUBGRAPH", _U32
    TENSOR_INT64 = "TENSOR_INT64", ElementType("int64", Number.INTEGER, 64), "int64"
    TENSOR_UINT32 = "TENSOR_UINT32", _U32, "uint32"
    TENSOR_UINT64 = "TENSOR_UINT64", ElementType("uint64", Number.INTEGER, 64, signed=False), "uint64"
    TENSOR_FLOAT64 = "TENSOR_FLOAT64", ElementType("float64", Number.FLOAT, 64, mantissa_bits=52), "float64"
    TENSOR_BFLOAT16 = "TENSOR_BFLOAT16", _BF16, "bfloat16"
    TENSOR_QUANT4_ASYMM_SIGNED = "TENSOR_QUANT4_ASYMM_SIGNED", _I4, "int4"

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if self.element.storage not in np.sctypeDict:
            import ml_dtypes  # noqa: F401 (it teaches NumPy the names of its types, which few runs need)
        return np.dtype(self.element.storage)

    @cached_property
    def bounds(self) -> tuple[int, int]:
        """The least and greatest value of an integer or quantised type."""
        count = 1 << self.element.bits
        return (-count // 2, count // 2 - 1) if self.element.signed and not self.is_float else (0, count - 1)

    @property
    def largest(self) -> float:
        """The greatest finite value of a float type."""
        exponent_bits = self.element.bits - self.element.mantissa_bits - 1
        return math.ldexp(2 - 2.0**-self.element.mantissa_bits, (1 << exponent_bits - 1) - 1)

    @property
    def is_integer(self) -> bool:
        """Whether it holds whole numbers, such as indices, and not steps of a scale."""
        return self.element.number is Number.INTEGER


def float32(value: float) -> float:
    """Rounds to the nearest float32, which is how NNAPI holds every scale."""
    try:
        return float(_FLOAT32.unpack(_FLOAT32.pack(value))[0])
    except (OverflowError, struct.error):
        with np.errstate(over="ignore"):
            return float(np.float32(value))


def in_numpy_type(values: Array) -> Array:
    """The same numbers in a type that an `.npy` file can name, which bfloat16 and int4 are not."""
    wider = {"bfloat16": np.float32, "int4": np.int8}
    return values.astype(wider.get(values.dtype.name, values.dtype), copy=False)


class Blocks(msgspec.Struct, frozen=True):
    """A scale and a zero point for each block of a tensor, in row-major order.

    `shape` is that of one block. The last block along an axis may be cut short.
    """

    shape: Shape
    scales: tuple[float, ...]
    zero_points: tuple[int, ...]

    @classmethod
    def per_channel(
        cls, shape: Shape, axis: int, scales: Sequence[float], zero_points: Sequence[int] = ()
    ) -> Self:
        """A block for each index along one axis of a tensor of this shape."""
        block = tuple(1 if i == axis else extent for i, extent in enumerate(shape))
        return cls(block, tuple(map(float32, scales)), tuple(map(int, zero_points)) or (0,) * len(scales))

    def counts(self, shape: Shape) -> Shape:
        """How many blocks a tensor of this shape has along each axis."""
        return tuple(math.ceil(extent / size) for extent, size in zip(shape, self.shape, strict=True))

    def transposed(self, shape: Shape, order: Sequence[int]) -> "Blocks":
        """Those of a tensor of this shape, once its axes are in this order."""
        scales, zero_points = (
            tuple(np.reshape(values, self.counts(shape)).transpose(order).ravel().tolist())
            for values in (self.scales, self.zero_points)
        )
        return Blocks(tuple(self.shape[axis] for axis in order), scales, zero_points)

    def spread(self, values: Sequence[float], shape: Shape) -> Array:
        """From a value for each block to one for each element."""
        spread = np.reshape(values, self.counts(shape))
        for axis, (extent, size) in enumerate(zip(shape, self.shape, strict=True)):
            if 1 < size < extent:
                spread = spread.take(np.arange(extent) // size, axis)
        return np.broadcast_to(spread, shape)


class TensorType(msgspec.Struct, frozen=True):
    """An operand's type, shape and quantisation. Scales are float32 values.

    In a declared shape a 0 is an unknown extent, and a tensor's empty shape is an unknown rank, unless the
    shape is `static`. Then they are an empty tensor and a scalar.
    """

    kind: DataType
    shape: Shape = ()
    scale: float = 0.0
    zero_point: int = 0
    channel_axis: int | None = None
    channel_scales: tuple[float, ...] = ()
    blocks: Blocks | None = None  # in place of the scale and the zero point
    static: bool = False  # set only where it matters, so that equal types compare equal

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.kind.itemsize

    @property
    def has_rank(self) -> bool:
        return bool(self.shape) or self.static or not self.kind.is_tensor

    @property
    def is_complete(self) -> bool:
        """Whether the rank and every extent are declared."""
        return self.static or (self.has_rank and 0 not in self.shape)

    def admits(self, shape: Shape) -> bool:
        """Whether an actual shape fits this declared one."""
        if self.shape == shape or not self.has_rank:
            return True
        if self.static or len(shape) != len(self.shape):
            return False
        return all(declared in (0, actual) for declared, actual in zip(self.shape, shape, strict=True))

    def is_quantized_like(self, other: "TensorType") -> bool:
        """Whether a stored value stands for the same number in both, wherever it is."""
        if self.blocks or other.blocks:
            return False
        return not self.kind.is_quantized or (self.scale, self.zero_point) == (other.scale, other.zero_point)

    @property
    def scaled_axes(self) -> tuple[int, ...]:
        """Those along which the scale changes."""
        if self.blocks:
            return tuple(axis for axis, count in enumerate(self.blocks.counts(self.shape)) if count > 1)
        return (self.channel_axis or 0,) if self.channel_scales else ()

    @property
    def each_scale(self) -> tuple[float, ...]:
        """Those of its channels or its blocks, if it has either."""
        return self.blocks.scales if self.blocks else self.channel_scales

    @property
    def is_blockwise(self) -> bool:
        """Whether its blocks are more than a way to give one scale to the tensor, or to each channel."""
        axes = self.scaled_axes
        return self.blocks is not None and (
            len(axes) > 1 or any(self.blocks.shape[axis] > 1 for axis in axes)
        )

    def is_uniform_within(self, channel_axis: int) -> bool:
        """Whether the elements of each channel share a scale."""
        return self.scaled_axes in ((), (channel_axis,))

    def with_shape(self, shape: Shape, static: bool = False) -> "TensorType":
        if static and self.kind.is_tensor and (not shape or 0 in shape):
            return msgspec.structs.replace(self, shape=shape, static=True)
        return self if shape == self.shape else msgspec.structs.replace(self, shape=shape, static=False)

    def __str__(self) -> str:
        quantisation = f" scale {self.scale:g}, zero point {self.zero_point}" if self.scale else ""
        return f"{self.kind}{list(self.shape) if self.kind.is_tensor else ''}{quantisation}"


class Tensor(msgspec.Struct, frozen=True, eq=False):
    """An operand as an operation sees it: its type with the actual shape, and its values if known.

    Values are always known when a graph runs. A converter that reads a graph knows only some.
    """

    type: TensorType
    data: Array | None = None

    @property
    def kind(self) -> DataType:
        return self.type.kind

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def rank(self) -> int:
        return len(self.type.shape)

    @property
    def scale(self) -> float:
        return self.type.scale

    @property
    def zero_point(self) -> int:
        return self.type.zero_point

    @property
    def known(self) -> bool:
        return self.data is not None

    @property
    def values(self) -> Array:
        """The stored values, in the type's own NumPy type. They must not be written to."""
        if self.data is None:
            raise ValueUnknown("a value is needed that is only known when the graph runs")
        return self.data


class ValueUnknown(Exception):
    """The values of an operand were asked for before the graph runs."""
