"""Finds the function that draws an operation as a whole case."""

from collections.abc import Callable
from typing import NamedTuple

from harness.generator.typed import TypedDraw
from harness.ir import Case
from harness.ir.nnapi.fit import nnapi_kinds
from harness.ir.signature import Kinds

#: Draws the named operation in the draw's form. The case needs neither expected values nor output shapes.
DrawCase = Callable[[TypedDraw, str], Case]


class Family(NamedTuple):
    draw: DrawCase
    kinds: Kinds


FAMILIES: dict[str, Family] = {}


def family(*operations: str, kinds: Kinds = ()) -> Callable[[DrawCase], DrawCase]:
    """`kinds` are those of the forms that it draws, if they are not what NNAPI allows for the data."""

    def register(draw: DrawCase) -> DrawCase:
        FAMILIES.update({name: Family(draw, kinds or nnapi_kinds(name)) for name in operations})
        return draw

    return register
