"""Finds the recipe of an operation."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial

from harness.generator.data import image_shape, layout_of, tensor_shape
from harness.generator.draw import Draw
from harness.generator.families import FAMILIES
from harness.generator.typed import TypedDraw
from harness.ir import Operand, Shape, Tensor
from harness.ir.attributes import Layout
from harness.ir.signature import Signature

Argument = Operand | bool | int | float
Inputs = Callable[[TypedDraw, Operand], Sequence[Argument]]

_ANY_RANK = (4, 2, 3, 1)
_MOST_AXES = 7


@dataclasses.dataclass(frozen=True)
class Recipe:
    """`shape` draws one that suits the data of the operation alone. `outputs` counts its results."""

    inputs: Inputs
    shape: Callable[[Draw], Shape] = tensor_shape
    ranks: Sequence[int] = range(1, _MOST_AXES + 1)
    outputs: Callable[[Sequence[Argument]], int] = lambda _: 1

    def takes(self, shape: Shape) -> bool:
        return len(shape) in self.ranks


_RECIPES: dict[type, Recipe] = {}


def recipe(
    *families: type[Signature],
    least_rank: int = 1,
    shape: Callable[[Draw], Shape] | None = None,
    outputs: Callable[[Sequence[Argument]], int] = lambda _: 1,
) -> Callable[[Inputs], Inputs]:
    def register(inputs: Inputs) -> Inputs:
        any_shape = partial(tensor_shape, ranks=[rank for rank in _ANY_RANK if rank >= least_rank])
        found = Recipe(inputs, shape or any_shape, range(least_rank, _MOST_AXES + 1), outputs)
        _RECIPES.update(dict.fromkeys(families, found))
        return inputs

    return register


ImageInputs = Callable[[TypedDraw, Operand, Layout], Sequence[Argument]]


def image_recipe(
    *families: type[Signature], shape: Callable[[Draw], Shape] = image_shape
) -> Callable[[ImageInputs], ImageInputs]:
    """For operations with a layout. `shape` is in NHWC."""

    def register(inputs: ImageInputs) -> ImageInputs:
        found = Recipe(
            lambda d, x: inputs(d, x, layout_of(d)), lambda d: layout_of(d).join(*shape(d)), ranks=[4]
        )
        _RECIPES.update(dict.fromkeys(families, found))
        return inputs

    return register


def layout_flag(d: Draw, layout: Layout) -> list[bool]:
    """Where it comes last, NHWC may go unsaid."""
    return [layout.value] if layout.value or d.chance() else []


def recipe_for(signature: type[Signature]) -> Recipe | None:
    """That of its nearest family. Without one, it must take a single tensor and give a single result."""
    if signature.name in FAMILIES:  # which are drawn whole
        return None
    if family := next((each for each in signature.__mro__ if each in _RECIPES), None):
        return _RECIPES[family]
    tensors = [field.name for field in dataclasses.fields(signature) if field.type is Tensor]
    return Recipe(lambda _, x: [x]) if tensors == ["input"] and signature.has("output") else None
