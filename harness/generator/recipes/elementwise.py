"""Operations on tensors that broadcast."""

import numpy as np

from harness.generator.data import within
from harness.generator.draw import Draw, holding
from harness.generator.recipes.registry import Argument, recipe
from harness.generator.typed import TypedDraw, stored
from harness.ir import Lifetime, Operand, Shape, TensorType
from harness.ir.ops import arithmetic, functions, logic
from harness.ir.signature import BOOL8
from harness.ir.traits import Domain


def broadcasting(d: Draw, shape: Shape, role: str = "broadcast", may_grow: bool = True) -> Shape:
    """A shape that broadcasts with this one. With `may_grow`, it can stretch this one too."""
    rank, ones = len(shape), (1,) * len(shape)
    inner = d.integer(1, max(rank - 2, 1))
    patterns = {
        "none": shape,
        "one number": (1,),
        "one number, of full rank": ones if rank > 1 else None,
        "channels": shape[-1:] if rank > 1 else None,
        "channels, of full rank": (*ones[1:], shape[-1]) if rank > 1 else None,
        "fewer axes": shape[inner:] if rank > 2 else None,
        "along the first axis": (1, *shape[1:]) if rank > 2 else None,
        "along an inner axis": (*shape[:inner], 1, *shape[inner + 1 :]) if rank > 2 else None,
        "along the last axis": (*shape[:-1], 1) if rank > 1 else None,
        "all but the second axis": (1, shape[1], *ones[2:]) if rank > 2 else None,
        "along the image": (shape[0], 1, 1, shape[3]) if rank == 4 else None,
    }
    if may_grow:
        patterns["both ways"] = tuple(d.integer(2, 4) if n == 1 else 1 for n in shape) if 1 in shape else None
        patterns["more axes"] = (d.integer(2, 3), *shape) if rank < 4 else None
    return d.among(role, patterns)


def _other(d: TypedDraw, x: Operand, domain: Domain = Domain.ANY) -> Operand:
    """The second operand."""
    shape, lifetime = broadcasting(d, x.type.shape), d.either_lifetime("operand")
    mixed = d.uniform(shape, min(d.reach(x), 200) * 2 ** d.real(-1, 1))
    neutral = {"all 1": np.ones(shape)} | ({"all 0": np.zeros(shape)} if domain is Domain.ANY else {})
    sizes = {"alike": mixed, "smaller": mixed / 16, "larger": mixed * 8}
    values = within(domain, d.among("operand's values", sizes, neutral))
    if x.type.kind.is_quantized and domain is Domain.ANY and d.flag("operands share a quantisation"):
        return stored(x.type, values, lifetime)
    if x.type.kind.is_integer and domain is Domain.NOT_ZERO:
        return holding(x.type, d.integers(1, 9, shape) * np.sign(values), lifetime)
    return d.operand(values, lifetime)


def _pair(d: TypedDraw, x: Operand, other: Operand) -> list[Argument]:
    order = d.choose("operands", "data first", "data second", rare=["the same tensor"])
    return [other, x] if order == "data second" else [x, other if order == "data first" else x]


@recipe(arithmetic.Binary, arithmetic.FusedArithmetic)
def _binary(d: TypedDraw, x: Operand) -> list[Argument]:
    return _pair(d, x, _other(d, x))


@recipe(arithmetic.Prelu)
def _prelu(d: TypedDraw, x: Operand) -> list[Argument]:
    slopes = d.uniform(broadcasting(d, x.type.shape, may_grow=False))
    kinds = {"below 1": np.abs(slopes), "any": 2 * slopes}
    return [x, d.operand(d.among("slopes", kinds), d.lifetime("slopes"))]


@recipe(arithmetic.Div, functions.FloorMod)
def _div(d: TypedDraw, x: Operand) -> list[Argument]:
    divisor = _other(d, x, Domain.NOT_ZERO)
    if d.flag("the dividend is the one that broadcasts"):
        dividend = d.like(x, divisor.type.shape, divisor.lifetime)
        if x.lifetime is Lifetime.INPUT and not x.type.kind.is_integer:
            return [dividend, d.operand(within(Domain.NOT_ZERO, d.uniform(x.type.shape, 3)))]
    return [x, divisor]


@recipe(arithmetic.Pow)
def _pow(d: TypedDraw, x: Operand) -> list[Argument]:
    shape, lifetime = broadcasting(d, x.type.shape), d.either_lifetime("operand")
    special = {f"{n:g}": np.full(shape, n) for n in (2.0, 3.0, 0.5, -1.0, 1.0, 0.0)}
    exponents = d.among("exponent", special | {"any": d.uniform(shape, 2), "whole": d.integers(-2, 3, shape)})
    is_whole = not x.type.kind.is_quantized and (exponents == np.rint(exponents)).all()
    if is_whole and x.lifetime is Lifetime.INPUT and d.flag("negative base"):
        x = stored(x.type, np.copysign(d.reals(x), d.uniform(x.type.shape)), x.lifetime)
    return [x, d.operand(exponents, lifetime)]


@recipe(logic.Select)
def _select(d: TypedDraw, x: Operand) -> list[Argument]:
    small = d.choose("what broadcasts", "nothing", "the condition", "a branch")
    shape = x.type.shape if small == "nothing" else broadcasting(d, x.type.shape, may_grow=False)
    shapes = (shape, x.type.shape) if small == "the condition" else (x.type.shape, shape)
    truth = d.uniform(shapes[0]) + d.among("condition", {"mixed": 0.0}, {"all true": 2.0, "all false": -2.0})
    condition = stored(TensorType(BOOL8), truth, d.either_lifetime("condition"))
    lifetime = d.either_lifetime("operand")
    if x.type.kind.is_quantized and not d.flag("operands share a quantisation"):
        other = d.operand(d.uniform(shapes[1], 1.7 * d.reach(x)), lifetime)
    else:
        other = d.like(x, shapes[1], lifetime)
    return [condition, other, x] if d.flag("data second") else [condition, x, other]
