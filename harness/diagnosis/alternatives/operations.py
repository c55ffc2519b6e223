"""Another operation in its place: none, itself twice, one of its family, or one with cruder arithmetic."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from harness.diagnosis.alternatives.base import Alternative, Site, holding, results_of
from harness.ir import Array, Tensor, TensorType
from harness.ir.signature import F16, F32, Signature
from harness.ir.traits import Arithmetic
from harness.reference import Machine
from harness.reference.ops import kernels

_CRUDE_SUMS: dict[str, Callable[[Array], Array]] = {
    "with the low 8 bits of each sum dropped": lambda total: total >> 8 << 8,
    "with each sum wrapped to 16 bits": lambda total: total.astype(np.int16),
    "with each sum wrapped to 32 bits": lambda total: total.astype(np.int32),
    "with each sum saturated to 16 bits": lambda total: total.clip(-(1 << 15), (1 << 15) - 1),
    "with each sum saturated to 32 bits": lambda total: total.clip(-(1 << 31), (1 << 31) - 1),
}
# The greatest float16, the same where no exponent is kept for infinity, and the greatest float32.
_GREATEST_FLOATS = F16.largest, 2 * F16.largest, F32.largest


def alternatives(site: Site) -> Iterator[Alternative]:
    if site.data is None:
        return
    x, (out, *more) = site.data, site.roles.results
    if not more and x.type.size == out.size:
        yield Alternative("with the operation left out", partial(_left_out, x, out), "left out")
        if x.shape == out.shape and x.kind is out.kind and site.op.has("input"):
            yield Alternative("with the operation applied twice", partial(_twice, site, out), "applied twice")
    for sibling in _siblings(site.op.name):
        if x.kind in sibling.kinds:
            op = sibling(**{name: site.fields[name] for name, _ in _fields(sibling)})
            yield Alternative(f"of {sibling.name}", partial(results_of, op), f"computed as {sibling.name}")
    if site.op.traits.arithmetic is Arithmetic.DOT and x.kind.is_quantized:
        for words, crude in _CRUDE_SUMS.items():
            yield Alternative(words, site.changed(_Summing(crude)))
    if site.op.traits.arithmetic is Arithmetic.INDEX or site.op.has("k"):
        yield Alternative("with ties going to the last index", partial(_from_the_end, site, x))
    if x.kind.is_float and out.kind.is_float and not np.isfinite(x.values).all():
        for limit in (limit for limit in _GREATEST_FLOATS if limit <= out.kind.largest):
            words = f"with NaN and infinity held as ±{limit:,g}"
            yield Alternative(words, partial(_finite, site, limit), "non-finite values lost")


def _fields(signature: type[Signature]) -> set[tuple[str, object]]:
    return {(each.name, each.type) for each in fields(signature)}


@cache
def _siblings(name: str) -> list[type[Signature]]:
    """Those that need no other fields, and share its base class or its kind of arithmetic."""
    signature = kernels()[name][0]
    return [
        other
        for other, _ in kernels().values()
        if other is not signature
        and _fields(other) <= _fields(signature)
        and (
            other.traits.arithmetic is signature.traits.arithmetic
            or other.__base__ is signature.__base__ is not Signature
        )
    ]


def _left_out(x: Tensor, out: TensorType) -> Sequence[Array]:
    m = Machine()
    return [m.store(m.from_real(m.numbers(x), out), out).values.reshape(out.shape)]


def _twice(site: Site, out: TensorType) -> Sequence[Array]:
    return results_of(replace(site.op, input=Tensor(out, results_of(site.op)[0])))  # type: ignore[call-arg]


def _finite(site: Site, limit: float) -> Sequence[Array]:
    first, *others = results_of(site.op)
    return [np.where(np.isfinite(first), first, np.copysign(limit, first)).astype(first.dtype), *others]


def _from_the_end(site: Site, x: Tensor) -> Sequence[Array]:
    axis = site.fields.get("axis", -1)
    *values, indices = site.changed(input=holding(x, np.flip(x.values, axis)))()
    return [*values, np.asarray(x.shape[axis] - 1 - indices)]


class _Summing(Machine):
    def __init__(self, crude: Callable[[Array], Array]) -> None:
        super().__init__()
        self._crude = crude

    def from_accumulator(self, accumulator: Array, scale: ArrayLike, out: TensorType) -> Array:
        return super().from_accumulator(self._crude(accumulator).astype(np.int64), scale, out)
