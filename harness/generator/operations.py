"""One operation alone."""

import contextlib

from msgspec.structs import replace

from harness.generator.draw import Draw
from harness.generator.families import FAMILIES
from harness.generator.forms import Form
from harness.generator.recipes import recipe_for
from harness.generator.sketch import Sketch
from harness.generator.typed import TypedDraw
from harness.ir import Case, DataType, Dialect, InvalidGraph
from harness.ir.nnapi.fit import nnapi_kinds
from harness.ir.ops import signatures
from harness.ir.signature import PER_CHANNEL, Kinds
from harness.reference.answers import with_reference_outputs

_MOST_TRIES = 2000


def drawn_kinds(operation: str, dialect: Dialect = Dialect.GENERAL) -> Kinds:
    """The types of data that an operation can be drawn with. There are none if it needs a recipe."""
    if operation in FAMILIES:
        return FAMILIES[operation].kinds
    signature = signatures()[operation]
    if not recipe_for(signature):
        return ()
    return nnapi_kinds(operation) if dialect is Dialect.NNAPI else signature.kinds


def alone(d: TypedDraw, operation: str, dialect: Dialect | None = None) -> Case:
    """With its answers. Raises `InvalidGraph` if the classes make no test."""
    if operation in FAMILIES:
        case = with_reference_outputs(FAMILIES[operation].draw(d, operation))
        return replace(case, name=operation, relaxed=d.form.relaxed, bounded=True)
    sketch = Sketch(d, dialect)
    sketch.start(operation)
    return replace(sketch.case(), name=operation)


def random_case(draw: Draw, operation: str, kind: DataType | None = None) -> Case:
    """It keeps to NNAPI's types and restrictions, unless it has a recipe and is given its data's type."""
    dialect = Dialect.GENERAL if kind else Dialect.NNAPI
    if kinds := drawn_kinds(operation, dialect):
        kind = kind if kind in kinds else draw.pick(*kinds)
        for _ in range(_MOST_TRIES):
            form = Form(kind, per_channel=kind is PER_CHANNEL or (kind.is_quantized and draw.chance(0.4)))
            d = TypedDraw(draw.rng, form)
            d.most_axes = draw.most_axes
            with contextlib.suppress(InvalidGraph):
                return alone(d, operation, dialect)
    raise InvalidGraph(f"no valid {operation} was drawn; give it a recipe in harness/generator/recipes/")
