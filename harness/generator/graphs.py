"""Random operations and chains of them, from the classes that the sweeps cover."""

import contextlib

import numpy as np
from msgspec.structs import replace

from harness.generator.data import POSITIVE
from harness.generator.draw import AtRandom, Draw
from harness.generator.forms import FORMS, GROUPS, Form
from harness.generator.operations import alone, drawn_kinds
from harness.generator.recipes import recipe_for
from harness.generator.sketch import Sketch
from harness.generator.typed import TypedDraw
from harness.ir import OPERATION_CODES, Case, DataType, Dialect, InvalidGraph, Operand
from harness.ir.ops import signatures
from harness.ir.traits import Feature

LONGEST_CHAIN = 6

_BEYOND_NNAPI_EVERY = 3  # the other graphs keep to NNAPI where they can, so that a phone can run most
_REAL_FORMS = ("float32", *GROUPS["float"], *GROUPS["quant8"], *GROUPS["per_channel"])
_NNAPI_FORMS = (*_REAL_FORMS, *_REAL_FORMS, "int32", "bool")
_OTHER_FORMS = (*GROUPS["quant16"], *GROUPS["per_channel16"]) * 2
_MOST_ELEMENTS = 8000
_MOST_TRIES = 60


def random_graph(seed: int, number: int, length: int | None = None, form: str | None = None) -> Case:
    """The `number`-th graph of a seed, with its answers. `form` is a word for types, as in a check.

    Unless it is given a `length`, every other graph is one operation alone, and the operations take turns.
    """
    # NumPy keeps this generator's stream the same in every version, so a seed always means one graph.
    draw = Draw(np.random.RandomState([seed, number]))
    dialect = Dialect.NNAPI if number % _BEYOND_NNAPI_EVERY else Dialect.GENERAL
    usual = _NNAPI_FORMS + _OTHER_FORMS * (dialect is Dialect.GENERAL)
    forms = [FORMS[name] for name in (GROUPS.get(form, (form,)) if form else usual)]
    if length is None and number % 2 == 0:
        case = _in_turn(draw, seed, number // 2, forms, dialect)
    else:
        case = _any_chain(draw, length or draw.integer(2, LONGEST_CHAIN), draw.pick(*forms), dialect)
    return replace(case, name=f"fuzz_{seed}_{number}")


def _in_turn(draw: Draw, seed: int, turn: int, forms: list[Form], dialect: Dialect) -> Case:
    kinds = {form.kind for form in forms}
    names = [name for name in sorted(signatures()) if kinds.intersection(drawn_kinds(name, dialect))]
    name = names[np.random.RandomState(seed).permutation(len(names))[turn % len(names)]]
    forms = [form for form in forms if form.kind in drawn_kinds(name, dialect)]
    while True:
        with contextlib.suppress(InvalidGraph), np.errstate(all="ignore"):
            d = TypedDraw(draw.rng, draw.pick(*forms), is_extreme=True)
            return alone(d, name, dialect if dialect is Dialect.NNAPI and name in OPERATION_CODES else None)


def _links(kind: DataType, dialect: Dialect) -> list[str]:
    """Operations with a recipe that work on values of this kind, and whose result follows those values."""
    return [
        name
        for name, signature in sorted(signatures().items())
        if recipe_for(signature) and Feature.CONSTANT not in signature.traits.features
        if kind in drawn_kinds(name, dialect) and (name in OPERATION_CODES or dialect is Dialect.GENERAL)
    ]


def _any_chain(draw: Draw, length: int, form: Form, dialect: Dialect) -> Case:
    names = _links(form.kind, dialect)
    while True:
        d = TypedDraw(draw.rng, form, is_extreme=True)
        # Extreme values would leave the rest of a chain with nothing to show.
        d.chooser = AtRandom(d, {} if length == 1 else {"values": "mixed"})
        with contextlib.suppress(InvalidGraph), np.errstate(all="ignore"):
            return _chain(Sketch(d, dialect if dialect is Dialect.NNAPI else None), names, length)


def _chain(s: Sketch, names: list[str], length: int) -> Case:
    d = s.d
    # These are most of what real networks hold.
    common = [
        name for name in names if signatures()[name].traits.features & (Feature.FUSIBLE | Feature.VECTORIZED)
    ]
    weighted = [
        name for name in names if signatures()[name].has("bias") and signatures()[name].has("activation")
    ]

    def any_name() -> str:
        return d.pick(*(d.pick(names, names, common or names, weighted or names) if length > 1 else names))

    last = s.start(any_name())[0]
    for _ in range(_MOST_TRIES):
        if s.length == length:
            return s.case()
        if not _is_lively(d, last):
            break
        name, d.chooser = any_name(), AtRandom(d, rare=0.03)
        if signatures()[name].traits.domain in POSITIVE and d.reals(last).min() < 0.1:
            continue
        with contextlib.suppress(InvalidGraph):
            result = s.grow(name, last)[0]
            if s.length == length or _is_lively(d, result):
                last = result
            else:
                s.undo()
    raise InvalidGraph("the chain has come to an end")


def _is_lively(d: TypedDraw, x: Operand) -> bool:
    """Whether a result is worth going on with."""
    if x.type.kind is not d.form.kind or not 1 < x.type.size <= _MOST_ELEMENTS or len(x.type.shape) > 4:
        return False
    return bool(d.reach(x) <= 30 and d.reals(x).std() > 0.02)
