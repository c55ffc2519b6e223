"""Element types, tensor types and tensors."""

import math
import struct
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

_FLOAT32 = struct.Struct("<f")


class DataType(StrEnum):
    """An operand's type, with its NNAPI number and the NumPy type that stores it."""

    code: int
    dtype: np.dtype[Any]
    is_tensor: bool
    is_float: bool
    is_quantized: bool

    def __new__(cls, name: str, code: int = 0, dtype: str = "") -> Self:
        member = str.__new__(cls, name)
        member._value_ = name
        member.code = code
        member.dtype = np.dtype(dtype)
        member.is_tensor = name.startswith("TENSOR_")
        member.is_float = "FLOAT" in name
        member.is_quantized = "QUANT" in name
        return member

    FLOAT32 = "FLOAT32", 0, "<f4"
    INT32 = "INT32", 1, "<i4"
    UINT32 = "UINT32", 2, "<u4"
    TENSOR_FLOAT32 = "TENSOR_FLOAT32", 3, "<f4"
    TENSOR_INT32 = "TENSOR_INT32", 4, "<i4"
    TENSOR_QUANT8_ASYMM = "TENSOR_QUANT8_ASYMM", 5, "u1"
    BOOL = "BOOL", 6, "?"
    TENSOR_QUANT16_SYMM = "TENSOR_QUANT16_SYMM", 7, "<i2"
    TENSOR_FLOAT16 = "TENSOR_FLOAT16", 8, "<f2"
    TENSOR_BOOL8 = "TENSOR_BOOL8", 9, "?"
    FLOAT16 = "FLOAT16", 10, "<f2"
    TENSOR_QUANT8_SYMM_PER_CHANNEL = "TENSOR_QUANT8_SYMM_PER_CHANNEL", 11, "i1"
    TENSOR_QUANT16_ASYMM = "TENSOR_QUANT16_ASYMM", 12, "<u2"
    TENSOR_QUANT8_SYMM = "TENSOR_QUANT8_SYMM", 13, "i1"
    TENSOR_QUANT8_ASYMM_SIGNED = "TENSOR_QUANT8_ASYMM_SIGNED", 14, "i1"
    SUBGRAPH = "SUBGRAPH", 15, "<u4"

    @cached_property
    def bounds(self) -> tuple[int, int]:
        """The least and greatest value of an integer or quantised type."""
        bits = 8 * self.dtype.itemsize
        return (-(1 << bits - 1), (1 << bits - 1) - 1) if self.dtype.kind == "i" else (0, (1 << bits) - 1)


def float32(value: float) -> float:
    """Rounds to the nearest float32, which is how NNAPI holds every scale."""
    try:
        return float(_FLOAT32.unpack(_FLOAT32.pack(value))[0])
    except (OverflowError, struct.error):
        with np.errstate(over="ignore"):
            return float(np.float32(value))


class TensorType(msgspec.Struct, frozen=True):
    """An operand's type, shape and quantisation. Scales are float32 values.

    In a declared shape a 0 is an unknown extent, and a tensor's empty shape is an unknown rank.
    """

    kind: DataType
    shape: Shape = ()
    scale: float = 0.0
    zero_point: int = 0
    channel_axis: int | None = None
    channel_scales: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.kind.dtype.itemsize

    @property
    def has_rank(self) -> bool:
        return bool(self.shape) or not self.kind.is_tensor

    @property
    def is_complete(self) -> bool:
        """Whether the rank and every extent are declared."""
        return self.has_rank and 0 not in self.shape

    def admits(self, shape: Shape) -> bool:
        """Whether an actual shape fits this declared one."""
        if self.shape == shape or not self.has_rank:
            return True
        return len(shape) == len(self.shape) and all(
            declared in (0, actual) for declared, actual in zip(self.shape, shape, strict=True)
        )

    def with_shape(self, shape: Shape) -> "TensorType":
        return self if shape == self.shape else msgspec.structs.replace(self, shape=shape)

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
