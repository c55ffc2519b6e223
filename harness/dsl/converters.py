"""The variations as a spec declares them. Each records its arguments and calls a pure function."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import ClassVar, Self

from msgspec.structs import replace

from harness import limits
from harness.dsl import variations
from harness.dsl.draft import Draft, Slot
from harness.dsl.operands import Operand, operands_of
from harness.dsl.problems import SpecError, integer, integers, one_of, shown
from harness.dsl.state import Spec
from harness.dsl.types import SpecType, target_type
from harness.ir import DataType, Lifetime
from harness.ir.attributes import Activation, Layout

ACTIVATIONS = {activation.name.lower(): activation for activation in Activation}
_LAYOUTS = {layout.name.lower(): layout for layout in Layout}
_RELAXED = ("relaxed",)
# What each word turns float32 tensors and scalars into.
_TYPE_WORDS = {
    "float16": (DataType.TENSOR_FLOAT16, DataType.FLOAT16),
    "int32": (DataType.TENSOR_INT32, DataType.INT32),
    "quant8": (DataType.TENSOR_QUANT8_ASYMM, None),
    "quant8_signed": (DataType.TENSOR_QUANT8_ASYMM_SIGNED, None),
}
# An unnamed conversion is called after the first of these that it converts to.
_TYPE_NAMES = {
    DataType.TENSOR_QUANT8_SYMM_PER_CHANNEL: "channelQuant8",
    DataType.TENSOR_QUANT8_ASYMM: "quant8",
    DataType.TENSOR_QUANT8_ASYMM_SIGNED: "quant8_signed",
    DataType.TENSOR_INT32: "int32",
    DataType.TENSOR_FLOAT16: "float16",
}


class Variation:
    """Changes nothing by itself: this is the language's `DefaultVariation`."""

    default_name = ""

    def __init__(self, spec: Spec, name: str | None = None) -> None:
        self.name = name
        self.line = spec.line()
        self._spec = spec
        self._operands: list[Operand] = []

    def Identify(self, operandArgs: object = None, paramArgs: object = None) -> Self:
        self._operands = operands_of([operandArgs or (), paramArgs or ()], "Identify()")
        return self

    def apply(self, draft: Draft) -> Draft | None:
        return draft


class _OperandConverter(Variation):
    """Edits each identified operand."""

    def _edit(self, slot: Slot) -> Slot:
        raise NotImplementedError

    def apply(self, draft: Draft) -> Draft:
        return variations.edited(draft, ((operand, self._edit) for operand in self._operands))


class DataTypeConverter(Variation):
    def __init__(
        self,
        spec: Spec,
        targetType: str | None = None,
        name: str | None = None,
        scale: float | None = None,
        zeroPoint: int | None = None,
    ) -> None:
        super().__init__(spec, name)
        self._word = None if targetType is None else _word(targetType, _TYPE_WORDS, "target type")
        self._quantisation = scale, zeroPoint
        self._targets: dict[Operand, SpecType | DataTypeConverter] = {}
        self.default_name = self._word or "float32"

    def Identify(self, operandArgs: object = None, paramArgs: object = None) -> Self:
        if not isinstance(operandArgs, Mapping):
            raise SpecError(f"Identify() takes a dict from operands to types here, not {shown(operandArgs)}")
        self._targets = {
            operand: target if isinstance(target, DataTypeConverter) else target_type(target)
            for key, target in operandArgs.items()
            for operand in operands_of(key, "Identify()")
        }
        kinds = {target.kind for target in self._targets.values() if isinstance(target, SpecType)}
        self.default_name = self._word or next((_TYPE_NAMES[k] for k in _TYPE_NAMES if k in kinds), "float32")
        return self

    def apply(self, draft: Draft) -> Draft:
        if not self._targets:
            return variations.with_types(draft, self._float_targets(), self.line)
        return variations.edited(draft, ((x, partial(self._edit, to)) for x, to in self._targets.items()))

    def _edit(self, target: "SpecType | DataTypeConverter", slot: Slot) -> Slot:
        if isinstance(target, SpecType):
            return variations.in_type(slot, target, self.line)
        return variations.in_subgraph(slot, target.apply)

    def _float_targets(self) -> dict[DataType, SpecType]:
        if self._word is None:
            raise SpecError(
                "DataTypeConverter needs a target type, or Identify() with a type for each operand"
            )
        tensor, scalar = _TYPE_WORDS[self._word]
        if scalar is not None:
            return {DataType.TENSOR_FLOAT32: SpecType(tensor), DataType.FLOAT32: SpecType(scalar)}
        if None in self._quantisation:
            raise SpecError(
                f'it needs a quantisation: DataTypeConverter("{self._word}", scale=..., zeroPoint=...)'
            )
        return {DataType.TENSOR_FLOAT32: target_type((tensor, *self._quantisation))}


class RelaxedModeConverter(Variation):
    def __init__(self, spec: Spec, isRelaxed: bool | str = True, name: str | None = None) -> None:
        super().__init__(spec, name)
        self._relaxed = bool(_word(isRelaxed, _RELAXED, "mode") if isinstance(isRelaxed, str) else isRelaxed)
        self.default_name = "relaxed" if self._relaxed else "float"

    def apply(self, draft: Draft) -> Draft:
        return replace(draft, relaxed=self._relaxed)


class DataLayoutConverter(_OperandConverter):
    def __init__(self, spec: Spec, targetLayout: str = "nchw", name: str | None = None) -> None:
        super().__init__(spec, name)
        self.default_name = _word(targetLayout, _LAYOUTS, "layout")

    def _edit(self, slot: Slot) -> Slot:
        return variations.in_layout(slot, _LAYOUTS[self.default_name])


class ActivationConverter(_OperandConverter):
    def __init__(self, spec: Spec, act: str = "relu", name: str | None = None) -> None:
        super().__init__(spec, name)
        self.default_name = _word(act, ACTIVATIONS, "activation")

    def _edit(self, slot: Slot) -> Slot:
        return variations.activated(slot, ACTIVATIONS[self.default_name])


class AxisConverter(_OperandConverter):
    """Moves axis `origin` to `target`, then drops axes, which are numbered as they stand after the move."""

    def __init__(
        self, spec: Spec, origin: int, target: int, dim: int, drop: object = (), name: str | None = None
    ) -> None:
        super().__init__(spec, name)
        rank = integer(dim, "a rank")
        if not 0 < rank <= limits.RANK:
            raise SpecError(f"a rank must be from 1 to {limits.RANK}, not {rank}")
        source, place, *dropped = (_axis(a, rank) for a in (origin, target, *integers(drop, "an axis")))
        if place in dropped:
            raise SpecError(f"axis {target} is the target, so it cannot be dropped")
        others = [axis for axis in range(rank) if axis != source]
        self._order = [*others[:place], source, *others[place:]]
        self._dropped = dropped
        kept = [axis for axis in range(rank) if axis not in dropped]
        position = kept.index(place)
        self._axis = position - len(kept) if target < 0 else position
        self.default_name = f"dim{len(kept)}_axis{position}{'_neg' if target < 0 else ''}"

    def _edit(self, slot: Slot) -> Slot:
        return variations.along_axis(slot, self._order, self._dropped, self._axis)


class ParameterAsInputConverter(_OperandConverter):
    default_name = "weight_as_input"

    def _edit(self, slot: Slot) -> Slot:
        return variations.as_input(slot)


class AllTensorsAsInputsConverter(Variation):
    default_name = "all_tensors_as_inputs"

    def apply(self, draft: Draft) -> Draft | None:
        return variations.tensors_as_inputs(draft)


class _EndsAsInternal(Variation):
    _end: ClassVar[Lifetime]

    def apply(self, draft: Draft) -> Draft | None:
        return variations.ends_as_internal(draft, self._end, self._spec.constant)


class AllInputsAsInternalCoverter(_EndsAsInternal):  # the language's own spelling
    default_name = "all_inputs_as_internal"
    _end = Lifetime.INPUT


class AllOutputsAsInternalCoverter(_EndsAsInternal):
    default_name = "all_outputs_as_internal"
    _end = Lifetime.OUTPUT


_BY_WORD: dict[str, Callable[[Spec, str], Variation]] = {
    **dict.fromkeys(_TYPE_WORDS, DataTypeConverter),
    **dict.fromkeys(_RELAXED, RelaxedModeConverter),
    **dict.fromkeys(_LAYOUTS, DataLayoutConverter),
    **dict.fromkeys(ACTIVATIONS, ActivationConverter),
}


def as_variation(spec: Spec, given: object) -> Variation:
    """From a converter, a word such as `"float16"`, or a word and its operands such as `("nchw", [x, y])`."""
    if isinstance(given, Variation):
        return given
    first, *operands = given if isinstance(given, list | tuple) and given else [given]
    word = _word(first, _BY_WORD, "variation")
    variation = _BY_WORD[word](spec, word)
    return variation.Identify(*operands) if operands else variation


def _word(given: object, known: Collection[str], what: str) -> str:
    return one_of(given.lower() if isinstance(given, str) else given, known, what)


def _axis(given: object, rank: int) -> int:
    axis = integer(given, "an axis")
    if not -rank <= axis < rank:
        raise SpecError(f"a {rank}-D tensor has no axis {axis}")
    return axis % rank
