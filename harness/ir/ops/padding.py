"""Operations that add a border to a tensor."""

from enum import IntEnum
from typing import Self

import numpy as np

from harness.ir.ops.movement import check_range, read_integers
from harness.ir.signature import (
    MOVABLE,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, direct
from harness.ir.types import Shape, Tensor, TensorType


def read_paddings(r: Reader, axes: int) -> Tensor:
    """The next input: a (before, after) row for each axis."""
    paddings = read_integers(r, "paddings", axes, 2)
    check_range(r, paddings, 0)
    return paddings


def padded(shape: Shape, paddings: Tensor) -> Shape | None:
    """A shape with its paddings added, or None if they are not known."""
    if not paddings.known:
        return None
    return tuple(extent + sum(row) for extent, row in zip(shape, paddings.values.tolist(), strict=True))


class Pad(Signature, name="PAD"):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE, Feature.PADS)

    input: Tensor
    paddings: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        paddings = read_paddings(r, x.rank)
        return cls(x, paddings, r.output_like(x, padded(x.shape, paddings)))


class PadV2(Signature, name="PAD_V2"):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE)

    input: Tensor
    paddings: Tensor
    value: float  # as it is stored
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        paddings = read_paddings(r, x.rank)
        if x.kind.is_float:
            value = r.real("value", x)
        else:  # AOSP's runtime keeps the low byte of a value that is out of range
            value = int(np.array(r.integer("value")).astype(x.kind.dtype))
        return cls(x, paddings, value, r.output_like(x, padded(x.shape, paddings)))


class Mirror(IntEnum):
    REFLECT = 0  # the border element is not repeated
    SYMMETRIC = 1


class MirrorPad(Signature, name="MIRROR_PAD"):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE)

    input: Tensor
    paddings: Tensor
    mode: Mirror
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        paddings = read_paddings(r, x.rank)
        mode = r.choice("mode", Mirror)
        for axis, row in enumerate(paddings.values.tolist() if paddings.known else ()):
            most = x.shape[axis] - 1 if mode is Mirror.REFLECT else x.shape[axis]
            if max(row) > most:
                r.fail(f"is {row} on axis {axis}, where {mode.name} can add at most {most}", paddings)
        return cls(x, paddings, mode, r.output_like(x, padded(x.shape, paddings)))
