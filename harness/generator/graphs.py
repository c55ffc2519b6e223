"""Random chains of operations, from the classes that the sweeps cover."""

import contextlib

import numpy as np
from msgspec.structs import replace

from harness.generator.data import POSITIVE
from harness.generator.draw import AtRandom, Draw
from harness.generator.forms import FORMS, GROUPS
from harness.generator.recipes import recipe_for
from harness.generator.sketch import Sketch
from harness.generator.typed import TypedDraw
from harness.ir import OPERATION_CODES, Case, DataType, Dialect, InvalidGraph, Operand
from harness.ir.nnapi.fit import nnapi_kinds
from harness.ir.ops import signatures
from harness.ir.traits import Feature

LONGEST_CHAIN = 6

_BEYOND_NNAPI_EVERY = 3  # the other graphs keep to NNAPI, so that a phone can run most
_NNAPI_FORMS = ("float32", *GROUPS["float"], *GROUPS["quant8"], *GROUPS["per_channel"])
_OTHER_FORMS = (*GROUPS["quant16"], *GROUPS["per_channel16"])
_MOST_ELEMENTS = 8000
_MOST_TRIES = 60


def fuzzed_operations(kind: DataType, dialect: Dialect) -> list[str]:
    """Those with a recipe that work on values of this kind, and whose result follows those values."""
    return [
        name
        for name, signature in sorted(signatures().items())
        if recipe_for(signature) and Feature.CONSTANT not in signature.traits.features
        if (
            name in OPERATION_CODES and kind in nnapi_kinds(name)
            if dialect is Dialect.NNAPI
            else kind in signature.kinds
        )
    ]


def random_graph(seed: int, number: int, length: int | None = None, form: str | None = None) -> Case:
    """The `number`-th graph of a seed, with its answers. `form` is a word for types, as in a check."""
    # NumPy keeps this generator's stream the same in every version, so a seed always means one graph.
    draw = Draw(np.random.RandomState([seed, number]))
    dialect = Dialect.NNAPI if number % _BEYOND_NNAPI_EVERY else Dialect.GENERAL
    length = length or (1 if draw.chance(0.4) else draw.integer(2, LONGEST_CHAIN))
    forms = _NNAPI_FORMS + _OTHER_FORMS * (dialect is Dialect.GENERAL)
    chosen = FORMS[draw.pick(*(GROUPS.get(form, (form,)) if form else forms))]
    names = fuzzed_operations(chosen.kind, dialect)
    while True:
        # Extreme values would leave the rest of a chain with nothing to show.
        d = TypedDraw(draw.rng, chosen, is_extreme=True)
        d.chooser = AtRandom(d, {} if length == 1 else {"values": "mixed"})
        with contextlib.suppress(InvalidGraph), np.errstate(all="ignore"):
            sketch = Sketch(d, dialect if dialect is Dialect.NNAPI else None)
            return replace(_chain(sketch, names, length), name=f"fuzz_{seed}_{number}")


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
        return d.pick(*(d.pick(names, names, common, weighted) if length > 1 else names))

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
