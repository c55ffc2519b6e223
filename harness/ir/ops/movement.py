"""Operations that copy elements to new places."""

from typing import Self

from harness.ir.signature import FLOAT, I32, NUMERIC, QUANT8, UP_TO_4D, Reader, Signature
from harness.ir.types import Tensor, TensorType


def read_integers(r: Reader, role: str, *shape: int) -> Tensor:
    """The next input: an int32 tensor of exactly this shape."""
    tensor = r.tensor(role, I32)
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


def _check_forward_axis(r: Reader, axis: int, rank: int) -> None:
    """Unlike most operations, those that join tensors do not count an axis from the end."""
    r.require(0 <= axis < rank, f"is {axis}, but must be from 0 to {rank - 1}", "axis")


class Concatenation(Signature, name="CONCATENATION"):
    """Each input, and the output, may have a quantisation of its own."""

    kinds = FLOAT + QUANT8

    inputs: tuple[Tensor, ...]
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        first = r.tensor("input", cls.kinds, UP_TO_4D)
        inputs = (first, *(r.tensor("input", first.kind, first.rank) for _ in range(r.remaining - 1)))
        axis = r.integer("axis")
        _check_forward_axis(r, axis, first.rank)
        before, after = first.shape[:axis], first.shape[axis + 1 :]
        for x in inputs:
            r.shaped(x, *before, x.shape[axis], *after)
        shape = (*before, sum(x.shape[axis] for x in inputs), *after)
        return cls(inputs, axis, r.output(first.kind, shape))


class Pack(Signature, name="PACK"):
    kinds = NUMERIC

    axis: int
    inputs: tuple[Tensor, ...]
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        axis = r.integer("axis")
        first = r.tensor("input", cls.kinds)
        inputs = (first, *(r.tensor("input", first.kind) for _ in range(r.remaining)))
        _check_forward_axis(r, axis, first.rank + 1)
        for x in inputs:
            r.shaped(x, *first.shape)
            if x.kind.is_quantized:
                r.quantized(x, first.scale, first.zero_point)
        shape = (*first.shape[:axis], len(inputs), *first.shape[axis:])
        return cls(axis, inputs, r.output_like(first, shape))


class Split(Signature, name="SPLIT"):
    kinds = NUMERIC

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


class Transpose(Signature, name="TRANSPOSE"):
    kinds = FLOAT + QUANT8

    input: Tensor
    permutation: Tensor | None  # None reverses the order of the axes
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds, UP_TO_4D)
        permutation = r.optional("permutation", I32)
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
    kinds = NUMERIC

    input: Tensor
    axis: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds, range(1, 9))
        axis = read_integers(r, "axis", 1)
        check_range(r, axis, 0, x.rank - 1)
        return cls(x, axis, r.output_like(x, x.shape))


class ChannelShuffle(Signature, name="CHANNEL_SHUFFLE"):
    kinds = FLOAT + QUANT8

    input: Tensor
    groups: int
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds, UP_TO_4D)
        groups = r.integer("groups", 1)
        axis = r.axis("axis", x.rank)
        _check_divides(r, "groups", groups, x.shape[axis])
        return cls(x, groups, axis, r.output_like(x, x.shape))


def _check_divides(r: Reader, role: str, parts: int, extent: int) -> None:
    r.require(extent % parts == 0, f"is {parts}, which does not divide the axis's {extent} elements", role)
