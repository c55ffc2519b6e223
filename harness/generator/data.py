"""The classes of an operation's data: its shapes and its values."""

from collections.abc import Sequence

import numpy as np

from harness.generator.draw import Draw
from harness.generator.typed import TypedDraw
from harness.ir import Array, Lifetime, Operand, Shape
from harness.ir.attributes import Layout
from harness.ir.signature import F16, Signature
from harness.ir.traits import Arithmetic, Domain, Feature

#: Counts at, below and above the widths of vectors.
LANES = ((8,), (1,), (2, 3), (4,), (5, 6, 7), (9, 12, 15), (16,), (17, 24, 31), (32, 64), (33, 65, 129))
FEW_LANES = ((8, 16), (1,), (2, 3), (4,), (5, 7, 9, 17), (32, 33, 65))
POSITIVE = (Domain.POSITIVE, Domain.NOT_NEGATIVE, Domain.BASE)

_REQUANTIZED = (Arithmetic.DOT, Arithmetic.FIXED_POINT, Arithmetic.SUM)
_ORDERS = (Arithmetic.CLAMP, Arithmetic.SELECT, Arithmetic.COMPARE, Arithmetic.INDEX)


def long_extent(d: Draw) -> int:
    """Beyond what float16 counts exactly, and what a register field of 11 or 12 bits holds."""
    return d.pick(2049, 2304, 3001, 4097, 4200)


def tensor_shape(d: Draw, ranks: Sequence[int] = (4, 2, 3, 1)) -> Shape:
    rank = d.choose("rank", *ranks, *range(6, d.most_axes + 1), rare=(5,) if d.most_axes >= 5 else ())
    places = {"last": rank - 1} | ({"first": 0} if rank > 1 else {}) | ({"middle": 1} if rank > 2 else {})
    if long := d.choose("long axis", "", extreme=tuple(places)):
        shape = [d.pick(1, 1, 2, 3) if rank < 5 else 1 for _ in range(rank)]
        is_alone = max(shape) == 1 and d.chance(0.25)
        shape[places[long]] = 65_600 if is_alone else long_extent(d)  # beyond 16 bits
        return tuple(shape)
    last = d.number("last extent", *LANES)
    if rank == 1:
        return (last,)
    extents = [d.integer(2, 5 if rank > 2 else 19) for _ in range(rank - 1)]
    outer = {
        "first is 1": [1, *extents[1:]],
        "all above 1": extents,
        "all 1": [1] * (rank - 1) if rank > 2 else None,
        "one within is 1": [*extents[:-1], 1] if rank > 2 else None,
        "like the last": [*extents[:-1], last] if 1 < last < 33 else None,
    }
    return (*d.among("outer extents", outer), last)


def layout_of(d: Draw) -> Layout:
    return Layout(d.flag("NCHW"))


def image_shape(d: Draw) -> Shape:
    """In NHWC."""
    even, odd = 2 * d.integer(2, 5), 2 * d.integer(2, 5) + 1
    sizes = {
        "even": (even, even),
        "odd": (odd, odd),
        "oblong": d.pick((even, odd), (odd, even)),
        "larger": (d.integer(14, 20), d.pick(17, 24, 33)),
        "one row": (1, odd + d.integer(0, 9)),
        "one column": (even, 1),
        "one pixel": (1, 1),
    }
    long = {"very wide": (d.integer(1, 3), long_extent(d)), "very tall": (long_extent(d), d.integer(1, 3))}
    height, width = d.among("image", sizes, long)
    if height * width > 2000:
        return 1, height, width, d.pick(1, 2, 3, 4)
    many = [(256, 513, 1024)] if height * width < 130 else []
    return d.number("batch", (1,), (2, 3, 4)), height, width, d.number("channels", *LANES, extreme=many)


def within(domain: Domain, values: Array) -> Array:
    """The values, moved to where the operation is defined, and clear of its poles."""
    if domain not in (*POSITIVE, Domain.NOT_ZERO):
        return values
    sizes = np.abs(values)
    if domain is not Domain.NOT_NEGATIVE:
        sizes = 0.95 * sizes + 0.05 * (sizes.max(initial=0) or 1)
    return np.copysign(sizes, values) if domain is Domain.NOT_ZERO else sizes


def data(d: TypedDraw, signature: type[Signature], shape: Shape) -> Operand:
    """The first input of an operation."""
    domain = signature.traits.domain if signature.domain_input == signature.data_input else Domain.ANY
    values = within(domain, _values(d, signature, shape))
    is_requantized = d.form.kind.is_quantized and signature.traits.arithmetic in _REQUANTIZED
    if is_requantized and d.choose("data has few steps", False, extreme=[True]):
        return d.coarse(values)
    return d.operand(values, Lifetime.INPUT, "data")


def _values(d: TypedDraw, signature: type[Signature], shape: Shape) -> Array:
    traits, kind, noise = signature.traits, d.form.kind, d.uniform(shape)
    mixed = noise * 2 ** d.real(0, 1.5 if traits.accumulates else 3)
    plain: dict[str, Array | None] = {"mixed": mixed}
    extreme: dict[str, Array] = {}
    if not traits.moves_data and (kind.is_float or kind.is_quantized or kind.is_integer):
        plain |= {
            "positive": np.abs(mixed),
            "negative": -np.abs(mixed),
            "few distinct": np.rint(4 * noise) / 2,
        }
    if not traits.moves_data and (kind.is_float or kind.is_quantized):
        extreme = {
            "large": 120 * noise,  # whose exponential overflows float32
            "far below zero": 3 * noise - 110,  # whose exponential underflows it
            "nearly constant": d.pick(5, 40) + noise / 16,
            "tiny": 2e-4 * within(Domain.NOT_ZERO, noise),  # whose square underflows float16
            "at both ends": np.where(noise > -0.7, 3.0, -3.0),
            "zero": 0 * noise,
        }
    if kind.is_float:
        extreme["huge"] = noise * d.pick(500, 2e4)  # whose square overflows float16
        if traits.moves_data:
            extreme["not finite"] = _sprinkled(d, mixed, np.inf, -np.inf, np.nan)
        elif traits.arithmetic in _ORDERS or Feature.SATURATES in traits.features:
            extreme["minus infinity"] = _sprinkled(d, mixed, -np.inf)
            extreme["plus infinity"] = _sprinkled(d, mixed, np.inf)
        if Feature.SATURATES in traits.features:
            lowest = -(F16 if d.form.is_half else kind).largest
            extreme["masked by the lowest float"] = masked = _sprinkled(d, mixed, lowest)
            masked.reshape(-1, shape[-1])[0] = lowest
    return d.among("values", plain, extreme)


def _sprinkled(d: Draw, values: Array, *others: float) -> Array:
    """A few elements are replaced, and no two of them are adjacent."""
    result = values.copy()
    for other in others:
        result.flat[d.integer(0, values.size - 1) :: 37] = other
    return result
