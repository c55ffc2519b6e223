"""Operations that copy elements to new places."""

from typing import Self

from harness.ir.signature import (
    INTEGER,
    MOVABLE,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, direct
from harness.ir.types import Tensor, TensorType


def read_integers(r: Reader, role: str, *shape: int) -> Tensor:
    """The next input: an integer tensor of exactly this shape."""
    tensor = r.tensor(role, INTEGER)
    r.shaped(tensor, *shape)
    return tensor


def check_range(r: Reader, tensor: Tensor, least: int, most: int | None = None) -> None:
    """Requires that every value of an integer input, if they are known, is within both ends."""
    if not tensor.known or not tensor.values.size:
        return
    for value in (int(tensor.values.min()), int(tensor.values.max())):
        if value < least or (most is not None and value > most):
            allowed = f"at least {least}" if most is None else f"from {least} to {most}"
            r.fail(f"holds {value}, but its values must be {allowed}", tensor)


class Concatenation(Signature, name="CONCATENATION"):
    """Each input, and the output, may have a quantisation of its own."""

    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE, Feature.RESCALES | Feature.VECTORIZED)

    inputs: tuple[Tensor, ...]
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        first = r.tensor("input", cls.kinds)
        inputs = (first, *(r.tensor("input", first.kind, first.rank) for _ in range(r.remaining - 1)))
        axis = r.axis("axis", first.rank)
        before, after = first.shape[:axis], first.shape[axis + 1 :]
        for x in inputs:
            r.shaped(x, *before, x.shape[axis], *after)
        shape = (*before, sum(x.shape[axis] for x in inputs), *after)
        return cls(inputs, axis, r.output(first.kind, shape))


class Pack(Signature, name="PACK"):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE)
    data_input = 1

    axis: int
    inputs: tuple[Tensor, ...]
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        axis = r.integer("axis")
        first = r.tensor("input", cls.kinds)
        inputs = (first, *(r.tensor("input", first.kind) for _ in range(r.remaining)))
        axis = r.within(axis, first.rank + 1, "axis")
        for x in inputs:
            r.shaped(x, *first.shape)
            if x.kind.is_quantized:
                r.quantized(x, first.scale, first.zero_point)
        shape = (*first.shape[:axis], len(inputs), *first.shape[axis:])
        return cls(axis, inputs, r.output_like(first, shape))


class Split(Signature, name="SPLIT"):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE)

    input: Tensor
    axis: int
    outputs: tuple[TensorType, ...]

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        axis = r.axis("axis", x.rank)
        splits = r.integer("splits", 1)
        _check_divides(r, "splits", splits, x.shape[axis])
        r.require(splits == r.output_count, f"is {splits}, but there are {r.output_count} outputs", "splits")
        shape = (*x.shape[:axis], x.shape[axis] // splits, *x.shape[axis + 1 :])
        return cls(x, axis, tuple(r.output_like(x, shape) for _ in range(splits)))


class Tile(Signature, name="TILE"):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE)

    input: Tensor
    multiples: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        multiples = r.tensor("multiples", INTEGER, 1)
        r.shaped(multiples, x.rank)
        shape = None
        if multiples.known:
            r.require((multiples.values >= 0).all(), "must not be negative", multiples)
            shape = [extent * times for extent, times in zip(x.shape, multiples.values.tolist(), strict=True)]
        return cls(x, multiples, r.output_like(x, shape))


class Transpose(Signature, name="TRANSPOSE"):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE)

    input: Tensor
    permutation: Tensor | None  # None reverses the order of the axes
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        permutation = r.optional("permutation", INTEGER)
        r.shaped(permutation, x.rank)
        shape = None
        if permutation is None:
            shape = x.shape[::-1]
        elif permutation.known:
            axes = permutation.values.tolist()
            if sorted(axes) != list(range(x.rank)):
                r.fail(f"is {axes}, but must hold each axis from 0 to {x.rank - 1} once", permutation)
            shape = tuple(x.shape[axis] for axis in axes)
        return cls(x, permutation, r.output_like(x, shape))


class Reverse(Signature, name="REVERSE"):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE)

    input: Tensor
    axis: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        axis = read_integers(r, "axis", 1)
        check_range(r, axis, -x.rank, x.rank - 1)
        return cls(x, axis, r.output_like(x, x.shape))


class ChannelShuffle(Signature, name="CHANNEL_SHUFFLE"):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE, Feature.VECTORIZED)

    input: Tensor
    groups: int
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        groups = r.integer("groups", 1)
        axis = r.axis("axis", x.rank)
        _check_divides(r, "groups", groups, x.shape[axis])
        return cls(x, groups, axis, r.output_like(x, x.shape))


def _check_divides(r: Reader, role: str, parts: int, extent: int) -> None:
    r.require(extent % parts == 0, f"is {parts}, which does not divide the axis's {extent} elements", role)
