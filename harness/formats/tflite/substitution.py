"""The two forms that TFLite's built-in kernels lack, and the types that they are computed in instead.

A substitution wraps a whole operation, so a lowering sees only the substitute type.
"""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from msgspec.structs import replace

from harness.formats.tflite.builder import Builder
from harness.formats.tflite.helpers import cast, requantize
from harness.ir import DataType, Tensor, TensorType
from harness.ir.signature import F16, F32, I8, PER_CHANNEL, U8, S, Signature


@dataclass(frozen=True)
class Substitution:
    """`source` becomes `target` in an operation that has operands of all the `trigger` types."""

    trigger: frozenset[DataType]
    source: DataType
    target: DataType
    zero_point_shift: int
    convert: Callable[[Builder, Tensor, TensorType], Tensor]

    @property
    def name(self) -> str:
        return self.target.dtype.name

    def enter(self, g: Builder, op: S, keep: Collection[str]) -> S:
        """The operation with its inputs converted, and its outputs declared in the substitute type."""

        @cache  # an operand that the operation reads twice stays one tensor
        def converted(x: Tensor) -> Tensor:
            return self.convert(g, x, self._substitute(x.type))

        def changed(value: Any, keep: Collection[str] = ()) -> Any:
            if isinstance(value, Tensor | TensorType) and value.kind is self.source:
                return converted(value) if isinstance(value, Tensor) else self._substitute(value)
            if type(value) in (tuple, list):
                return type(value)(map(changed, value))
            if dataclasses.is_dataclass(value) and not isinstance(value, type):
                fields = {name: changed(x) for name, x in vars(value).items() if name not in keep}
                return dataclasses.replace(value, **fields)
            return value

        substituted: S = changed(op, keep)
        return substituted

    def leave(self, g: Builder, results: Sequence[Tensor], declared: Sequence[TensorType]) -> list[Tensor]:
        """The results in the types that the graph declares."""
        pairs = zip(results, declared, strict=True)
        return [self.convert(g, x, out) if out.kind is self.source else x for x, out in pairs]

    def _substitute(self, declared: TensorType) -> TensorType:
        return replace(declared, kind=self.target, zero_point=declared.zero_point + self.zero_point_shift)


_SUBSTITUTIONS = (
    Substitution(frozenset({F16}), F16, F32, 0, cast),
    Substitution(frozenset({U8, PER_CHANNEL}), U8, I8, -128, requantize),
)


def _kinds(value: object) -> Iterator[DataType]:
    if isinstance(value, Tensor | TensorType):
        yield value.kind
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _kinds(item)
    elif dataclasses.is_dataclass(value):
        yield from _kinds(list(vars(value).values()))


def substitution_for(op: Signature, keep: Collection[str]) -> Substitution | None:
    """The one that an operation needs, if any, for its fields other than those to keep."""
    kinds = set(_kinds([x for name, x in vars(op).items() if name not in keep]))
    return next((each for each in _SUBSTITUTIONS if each.trigger <= kinds), None)
