"""Three ways of writing an operand that the older generator let through, each put into today's form."""

from msgspec.structs import replace

from harness.dsl.content import Content
from harness.dsl.draft import Draft
from harness.ir import DataType, Lifetime
from harness.ir.graph import is_foreign


def modernized(draft: Draft) -> Draft:
    """For a draft that holds its example's values."""
    changed = {}
    for place, slot in enumerate(draft.slots):
        content = slot.content
        if content.values is None:
            continue
        if slot.lifetime is Lifetime.OUTPUT:
            content = _without_dummy(_without_scale(content))
        elif _is_one_shapeless_value(content) and _may_be_scalar(draft, place):
            content = Content(replace(content.type, shape=(1,)), content.values)
        if content is not slot.content:
            changed[place] = replace(slot, content=content)
    return draft.with_slots(changed) if changed else draft


def _without_dummy(content: Content) -> Content:
    """A zero-sized output was given `[0]`, since its buffer could not be empty."""
    is_dummy = 0 in content.type.shape and content.values is not None and content.values.tolist() == [0]
    return Content(content.type) if is_dummy else content


def _without_scale(content: Content) -> Content:
    """ONE's comparisons once gave uint8 with a scale of 1, and some specs kept the scale."""
    if content.type.kind is DataType.TENSOR_BOOL8 and content.type.scale == 1:
        return Content(replace(content.type, scale=0.0), content.values)
    return content


def _is_one_shapeless_value(content: Content) -> bool:
    declared, values = content.type, content.values
    return not declared.shape and declared.kind.is_tensor and values is not None and values.size == 1


def _may_be_scalar(draft: Draft, place: int) -> bool:
    """To ONE an empty shape is rank 0. In a standard operation's data, it is a shape that was forgotten."""
    is_integer = draft.slots[place].content.type.kind is DataType.TENSOR_INT32
    return all(
        is_foreign(op.type) or (is_integer and op.inputs[0] != place)
        for op in draft.operations
        if place in op.inputs
    )
