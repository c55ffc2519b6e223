"""An operand that is left out, misread, broadcast wrongly or given another's quantisation."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from harness.diagnosis.alternatives.attributes import is_parameter
from harness.diagnosis.alternatives.base import Alternative, Site, holding
from harness.ir import Array, Tensor, TensorType
from harness.ir.traits import Arithmetic

#: Gives the values that the device may have used in place of an operand's.
_Misreading = Callable[[Array], Array]


def alternatives(site: Site) -> Iterator[Alternative]:
    tensors = {name: x for name, x in site.tensors.items() if not is_parameter(site, x)}
    for (one, a), (other, b) in itertools.combinations(tensors.items(), 2):
        if a.kind is b.kind and (site.op.weights_input is None or a.shape == b.shape):
            words = "the two operands" if len(tensors) == 2 else f"`{one}` and `{other}`"
            yield Alternative(f"with {words} exchanged", site.changed(**{one: b, other: a}))
    for name, value in site.fields.items():
        if isinstance(value, tuple) and value and all(isinstance(x, Tensor) for x in value):
            yield Alternative(f"with `{name}` in reverse order", site.changed(**{name: value[::-1]}))
    yield from _quantizations(site, tensors)
    for name, x in tensors.items():
        if name in site.roles.optionals:
            yield Alternative(f"without its `{name}`", site.changed(**{name: None}))
        for words, misread in _misreadings(site, x, is_alone=len(tensors) == 1):
            yield Alternative(words.format(f"`{name}`"), partial(_misread, site, name, misread))


def _misread(site: Site, name: str, misreading: _Misreading) -> Sequence[Array]:
    x = site.tensors[name]
    other = holding(x, np.asarray(misreading(x.values)))
    if other.shape == x.shape and other.values.tobytes() == x.values.tobytes():
        raise ValueError("nothing changes")
    return site.changed(**{name: other})()


def _misreadings(site: Site, x: Tensor, is_alone: bool) -> Iterator[tuple[str, _Misreading]]:
    out = site.roles.results[0]
    if not is_alone:
        yield "without its {}", lambda v: np.full_like(v, x.zero_point)
        yield "with only the first element of {}", lambda v: np.full_like(v, v.flat[0])
        for axis in (axis for axis, extent in enumerate(x.shape) if 1 < extent < x.type.size):
            noun = "along the first axis" if not axis else f"along axis {axis - x.rank}"
            yield f"with only the first of {{}} {noun}", partial(_first, axis)
        if x is site.fields.get("bias"):
            yield "with {} added twice", lambda v: 2 * v
        if x is site.fields.get("scale"):
            yield "with 1 added to {}", lambda v: v + (round(1 / x.scale) if x.scale else 1)
        if site.op.weights_input is None and 1 < x.type.size < out.size:
            yield "with {} repeated in memory order, not broadcast", lambda v: np.resize(v, out.shape)
            trailing = (1,) * (len(out.shape) - x.rank)
            yield "with {} broadcast from the first axis", lambda v: v.reshape(v.shape + trailing)
    if x.rank > 1:
        yield "with {} transposed", lambda v: v.swapaxes(-1, -2).reshape(v.shape)
    if x.rank == 4:
        yield "with {} laid out as NCHW", lambda v: v.transpose(0, 3, 1, 2).reshape(v.shape)
        yield "with {} laid out as NHWC", lambda v: v.transpose(0, 2, 3, 1).reshape(v.shape)
    yield from _roundings(site, x, out)


def _first(axis: int, values: Array) -> Array:
    return np.broadcast_to(values.take([0], axis), values.shape)


def _in_8_bits(declared: TensorType, values: Array) -> Array:
    """The same range in 256 steps, one of which is still 0."""
    low, high = declared.kind.bounds
    step = (high - low) / 255
    zero = round((declared.zero_point - low) / step)
    steps = np.clip(np.rint((values.astype(np.float64) - declared.zero_point) / step) + zero, 0, 255)
    return np.asarray(np.clip((steps - zero) * step + declared.zero_point, low, high))


def _roundings(site: Site, x: Tensor, out: TensorType) -> Iterator[tuple[str, _Misreading]]:
    arithmetic = site.op.traits.arithmetic
    if arithmetic is Arithmetic.CONVERT:
        yield "with {} taken for truth values", lambda v: v != 0
    if x.kind.is_float and arithmetic in (Arithmetic.CONVERT, Arithmetic.FUNCTION) and len(site.inputs) == 1:
        yield "with {} rounded first, ties to even", np.rint
        yield "with {} rounded first, ties up", lambda v: np.floor(v.astype(np.float64) + 0.5)
        yield "with {} rounded first, ties away from 0", lambda v: np.trunc(v + np.copysign(0.5, v))
        yield "with {} truncated first", np.trunc
    if x.kind.is_integer:
        yield "with {} rounded to float16", lambda v: v.astype(np.float16)
        yield "with {} rounded to float32", lambda v: v.astype(np.float32)
    if x.kind.is_quantized and x.kind.element.bits == 16:
        yield "with only the high 8 bits of {}", lambda v: v >> 8 << 8
        yield "with {} requantised to 8 bits", partial(_in_8_bits, x.type)
    if x.kind.is_quantized and x.scale and out.scale > x.scale:
        step, zero = out.scale / x.scale, x.zero_point

        def coarse(v: Array) -> Array:
            steps = np.rint((v.astype(np.float64) - zero) / step)
            return np.asarray(np.clip(np.rint(steps * step) + zero, *x.kind.bounds))

        yield "with {} rounded to the output's scale first", coarse


def _quantizations(site: Site, tensors: dict[str, Tensor]) -> Iterator[Alternative]:
    types = {name: x.type for name, x in tensors.items() if x.kind.is_quantized and x.scale}
    if isinstance(out := site.fields.get("output"), TensorType) and out.kind.is_quantized and out.scale:
        types = {"output": out} | types

    def taking(name: str, declared: TensorType, words: str) -> Iterator[Alternative]:
        if declared != types[name]:
            field = Tensor(declared, tensors[name].values) if name in tensors else declared
            yield Alternative(words, site.changed(**{name: field}))

    for (name, own), (source, other) in itertools.permutations(types.items(), 2):
        whose, theirs = (
            f"the {each}'s" if each in ("input", "output") else f"`{each}`'s" for each in (name, source)
        )
        if own.kind is other.kind:
            scaled, shifted = replace(own, scale=other.scale), replace(own, zero_point=other.zero_point)
            both = replace(scaled, zero_point=other.zero_point)
            yield from taking(name, both, f"with {whose} quantisation taken to be {theirs}")
            if both not in (scaled, shifted):
                yield from taking(name, scaled, f"with {whose} scale taken to be {theirs}")
                yield from taking(name, shifted, f"with {whose} zero point taken to be {theirs}")
    for name, own in types.items():
        whose = f"the {name}'s" if name in ("input", "output") else f"`{name}`'s"
        yield from taking(name, replace(own, zero_point=0), f"with {whose} zero point ignored")
        yield from taking(name, replace(own, zero_point=-own.zero_point), f"with {whose} zero point negated")
