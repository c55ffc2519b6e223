"""One operation alone."""

import contextlib
from collections.abc import Callable

from msgspec.structs import replace

from harness.generator.draw import Draw
from harness.generator.forms import Form
from harness.generator.sketch import Sketch
from harness.generator.typed import TypedDraw
from harness.ir import Case, DataType, Dialect, InvalidGraph
from harness.ir.nnapi.fit import nnapi_kinds

#: Operations that no recipe can express, such as those of several graphs, by their names.
GENERATORS: dict[str, Callable[[Draw, str], Case]] = {}

_MOST_TRIES = 2000


def alone(d: TypedDraw, operation: str, dialect: Dialect | None = None) -> Case:
    sketch = Sketch(d, dialect)
    sketch.start(operation)
    return replace(sketch.case(), name=operation)


def random_case(draw: Draw, operation: str, kind: DataType | None = None) -> Case:
    """It keeps to NNAPI's types and restrictions, unless it is given the type of its data."""
    if operation in GENERATORS:
        return GENERATORS[operation](draw, operation)
    dialect, kind = Dialect.GENERAL if kind else Dialect.NNAPI, kind or draw.pick(*nnapi_kinds(operation))
    for _ in range(_MOST_TRIES):
        form = Form(kind, per_channel=kind.is_quantized and draw.chance(0.4))
        with contextlib.suppress(InvalidGraph):
            return alone(TypedDraw(draw.rng, form), operation, dialect)
    raise InvalidGraph(f"no valid {operation} was drawn; give it a recipe in harness/generator/recipes/")
