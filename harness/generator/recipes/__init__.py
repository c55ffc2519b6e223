"""The classes of each family of operations, and the inputs that they give for its data `x`.

A recipe that gives only tensors leaves the scalars after them to be drawn as the signature asks for them. So
an operation on one tensor needs no recipe. One may give nonsense where `x` does not suit it: the signature
refuses that, and another `x` is tried.
"""

from harness.generator.recipes import elementwise, indexing, movement, products, statistics, windows
from harness.generator.recipes.registry import Argument, Recipe, recipe, recipe_for

__all__ = [
    "Argument",
    "Recipe",
    "elementwise",
    "indexing",
    "movement",
    "products",
    "recipe",
    "recipe_for",
    "statistics",
    "windows",
]
