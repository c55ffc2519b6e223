"""Variations: pure functions from one draft to another, or to None where they do not apply."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache

import numpy as np
from msgspec.structs import replace

from harness.dsl.content import Content, clamped, converted, rearranged
from harness.dsl.draft import Draft, Handle, Slot
from harness.dsl.problems import SpecError
from harness.dsl.types import SpecType
from harness.ir import DataType, Lifetime, Operation
from harness.ir.attributes import Activation, Layout
from harness.ir.names import Names

Edit = Callable[[Slot], Slot]

_ADDABLE = (
    DataType.TENSOR_FLOAT32,
    DataType.TENSOR_FLOAT16,
    DataType.TENSOR_QUANT8_ASYMM,
    DataType.TENSOR_QUANT8_ASYMM_SIGNED,
)


def edited(draft: Draft, edits: Iterable[tuple[Handle, Edit]]) -> Draft:
    """Applies each edit to the operand that it is paired with."""
    changed = {}
    for handle, edit in edits:
        if (place := draft.places.get(handle)) is None:
            raise SpecError(f'it names operand "{handle.name}", which is not in the model')
        if draft.slots[place].content.type.blocks:
            raise SpecError(f'it names operand "{handle.name}", whose scales per block it cannot follow')
        changed[place] = edit(draft.slots[place])
    return draft.with_slots(changed)


def in_type(slot: Slot, target: SpecType, line: int | None) -> Slot:
    return replace(slot, content=converted(slot.content, target, slot.label), line=line)


def in_subgraph(slot: Slot, vary: Callable[[Draft], Draft]) -> Slot:
    if slot.subgraph is None:
        raise SpecError(f"{slot.label} is not a subgraph, so it needs a type and not a converter")
    return replace(slot, subgraph=vary(slot.subgraph))


def with_types(draft: Draft, targets: Mapping[DataType, SpecType], line: int | None) -> Draft:
    """Converts every operand of the given kinds, in subgraphs too."""

    @cache  # a subgraph that is used twice stays one graph
    def vary(graph: Draft) -> Draft:
        return replace(graph, slots=tuple(map(edit, graph.slots)))

    def edit(slot: Slot) -> Slot:
        if slot.subgraph is not None:
            return in_subgraph(slot, vary)
        target = targets.get(slot.content.type.kind)
        return slot if target is None else in_type(slot, target, line)

    return vary(draft)


def in_layout(slot: Slot, layout: Layout) -> Slot:
    """Moves an image, or a list of its four extents, from the other layout; or sets the layout flag."""
    order = [0, 3, 1, 2] if layout is Layout.NCHW else [0, 2, 3, 1]
    declared, values = slot.content.type, slot.content.values
    if len(declared.shape) == 4:
        return replace(slot, content=rearranged(slot.content, order))
    if declared.shape == (4,) and values is not None:
        return replace(slot, content=Content(declared, values[order]))
    if declared.kind is DataType.BOOL:
        return _with_scalar(slot, layout.value)
    raise SpecError(f"{slot.label} is not a 4-D tensor, a list of 4 values or a BOOL, so it has no layout")


def along_axis(slot: Slot, order: Sequence[int], dropped: Sequence[int], axis: int) -> Slot:
    """Rearranges a tensor, or sets the operation's axis."""
    if slot.content.type.kind is DataType.INT32:
        return _with_scalar(slot, axis)
    if len(slot.content.type.shape) != len(order):
        raise SpecError(f"{slot.label} is neither a {len(order)}-D tensor nor an INT32 axis")
    return replace(slot, content=rearranged(slot.content, order, dropped))


def activated(slot: Slot, activation: Activation) -> Slot:
    """Clamps an expected output, or sets the operation's activation."""
    if slot.content.type.kind is DataType.INT32:
        return _with_scalar(slot, activation.value)
    if slot.lifetime is not Lifetime.OUTPUT:
        raise SpecError(f"{slot.label} is neither an output nor an INT32 activation")
    return replace(slot, content=clamped(slot.content, *activation.bounds, slot.label))


def as_input(slot: Slot) -> Slot:
    if not slot.lifetime.is_constant:
        raise SpecError(f"{slot.label} is not a parameter with a value")
    return replace(slot, lifetime=Lifetime.INPUT, may_be_input=False)


def tensors_as_inputs(draft: Draft) -> Draft | None:
    changed = {i: as_input(slot) for i, slot in enumerate(draft.slots) if slot.may_be_input}
    return draft.with_slots(changed) if changed and len(draft.operations) == 1 else None


def ends_as_internal(draft: Draft, end: Lifetime, constant: Lifetime) -> Draft | None:
    """Puts an ADD of zero between the operation and each of its inputs, or each of its outputs."""
    chosen = [i for i, slot in enumerate(draft.slots) if slot.lifetime is end and _can_be_internal(slot)]
    if len(draft.operations) != 1 or not chosen:
        return None
    names = Names(slot.name for slot in draft.slots)
    slots, adds = list(draft.slots), []
    for inner in chosen:
        slot, outer = slots[inner], len(slots)
        slots[inner] = Slot(slot.name, Lifetime.TEMPORARY, Content(slot.content.type), slot.line)
        zero = _single(replace(slot.content.type, shape=(1,)), slot.content.type.zero_point)
        slots += [
            replace(slot, name=names.unique(f"{slot.name}_new")),
            Slot(names.unique("placeholder"), constant, zero),
            Slot(names.unique("param"), constant, _single(SpecType(DataType.INT32), Activation.NONE)),
        ]
        source, result = (outer, inner) if end is Lifetime.INPUT else (inner, outer)
        adds.append(Operation("ADD", (source, outer + 1, outer + 2), (result,)))
    operations = (*adds, *draft.operations) if end is Lifetime.INPUT else (*draft.operations, *adds)
    return replace(draft, slots=tuple(slots), operations=operations)


def _can_be_internal(slot: Slot) -> bool:
    declared = slot.content.type
    has_elements = slot.content.values is not None or (slot.ignored and 0 not in declared.shape)
    is_addable = declared.kind in _ADDABLE and len(declared.shape) <= 4 and not declared.blocks
    return slot.may_be_internal and has_elements and is_addable


@lru_cache(256)  # the placeholders of most cases are alike
def _single(declared: SpecType, value: int) -> Content:
    return Content(declared, np.array([value]).astype(declared.kind.dtype))


def _with_scalar(slot: Slot, value: int) -> Slot:
    if slot.content.values is None:
        raise SpecError(f"{slot.label} has no value to set")
    return replace(slot, content=_single(slot.content.type, value))
