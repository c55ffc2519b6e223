"""The operands that a spec declares. Keyword names are AOSP's, since specs use them."""

from collections.abc import Iterable, Sized
from typing import ClassVar, Self

from msgspec.structs import replace

from harness.dsl.content import Content, filled
from harness.dsl.draft import Handle, Slot, label
from harness.dsl.problems import SpecError, shown
from harness.dsl.state import Spec
from harness.dsl.types import SpecType, declared_type
from harness.ir import DataType, Lifetime
from harness.ir.validate import check_limits

_ABSENT = object()


class Operand(Handle):
    slot: Slot
    _lifetime: ClassVar[Lifetime] = Lifetime.TEMPORARY

    def __init__(
        self, spec: Spec, name: str, opType: object, backward: object = None, *, extraParams: object = None
    ) -> None:
        self._declare(spec, name, declared_type(opType, backward, extraParams), self._lifetime)
        self.slot = replace(self.slot, ignored=isinstance(self, IgnoredOutput))

    def _declare(
        self, spec: Spec, name: str, declared: SpecType, lifetime: Lifetime, values: object = None
    ) -> None:
        if not isinstance(name, str):
            raise SpecError(f"an operand's first argument is its name, not {shown(name)}")
        check_limits(name, declared.lowered())
        content = Content(declared) if values is None else filled(declared, values, label(name, lifetime))
        self.name = name
        self.slot = Slot(name, lifetime, content, spec.line())

    def ShouldNeverBeInternal(self) -> Self:
        self.slot = replace(self.slot, may_be_internal=False)
        return self


class Internal(Operand):
    pass


class Input(Operand):
    _lifetime = Lifetime.INPUT


class Output(Operand):
    _lifetime = Lifetime.OUTPUT


class IgnoredOutput(Output):
    pass


class Parameter(Operand):
    """A constant, or with the value None an omitted operand."""

    def __init__(
        self,
        spec: Spec,
        name: str,
        opType: object,
        value: object,
        backward: object = _ABSENT,
        *,
        extraParams: object = None,
    ) -> None:
        declared = declared_type(opType, value, extraParams)
        values = backward if isinstance(opType, str) else value
        if values is _ABSENT:
            raise SpecError(
                f'parameter "{name}" has no values; give them after its shape, or None to omit it'
            )
        self._declare(spec, name, declared, Lifetime.OMITTED if values is None else spec.constant, values)
        self.slot = replace(self.slot, may_be_input=declared.kind.is_tensor and values is not None)


class _Shorthand(Parameter):
    """A scalar or a vector. It stays a constant when the tensors become inputs."""

    _kind: ClassVar[DataType]

    def __init__(self, spec: Spec, name: str, value: object) -> None:
        if value is None or (self._kind.is_tensor and not isinstance(value, Sized)):
            wanted = "a list" if self._kind.is_tensor else "a number"
            raise SpecError(f"{type(self).__name__} takes {wanted}, not {shown(value)}")
        shape = (len(value),) if self._kind.is_tensor and isinstance(value, Sized) else ()
        self._declare(spec, name, SpecType(self._kind, shape), spec.constant, value)


class BoolScalar(_Shorthand):
    _kind = DataType.BOOL


class Int32Scalar(_Shorthand):
    _kind = DataType.INT32


class Float16Scalar(_Shorthand):
    _kind = DataType.FLOAT16


class Float32Scalar(_Shorthand):
    _kind = DataType.FLOAT32


class Int32Vector(_Shorthand):
    _kind = DataType.TENSOR_INT32


class Float32Vector(_Shorthand):
    _kind = DataType.TENSOR_FLOAT32


def operands_of(given: object, taker: str) -> list[Operand]:
    """Checks that a spec passed operands: one, several, or lists of them."""
    if isinstance(given, Operand):
        return [given]
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise SpecError(f"{taker} takes operands, not {shown(given)}")
    return [operand for each in given for operand in operands_of(each, taker)]
