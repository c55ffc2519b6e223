"""Normalisations and reductions."""

import numpy as np

from harness.generator.data import layout_of
from harness.generator.draw import Draw, holding, omitted
from harness.generator.recipes.registry import Argument, image_recipe, recipe
from harness.generator.scalars import draw_axis
from harness.generator.typed import TypedDraw
from harness.ir import InvalidGraph, Operand, Shape
from harness.ir.attributes import Layout
from harness.ir.ops import normalization, reduction, standardization


def _epsilon(d: TypedDraw, x: Operand) -> float:
    values = d.reals(x)
    if x.type.kind.is_quantized and max(x.type.shape) > 2000 and values.std() < 0.1 * abs(values.mean()):
        raise InvalidGraph("a device that dequantises would lose these deviations in its float32 sum")
    return d.choose("epsilon", 1e-3, 0.25, extreme=[1e-5])  # it magnifies the rounding of nearly equal values


@recipe(normalization.Softmax, normalization.LogSoftmax)
def _softmax(d: TypedDraw, x: Operand) -> list[Argument]:
    may_grow = d.reach(x) < 1e4  # a device may multiply by beta first
    beta = d.among("beta", {"1": 1.0, "below 1": d.integer(1, 15) / 16, "above 1": 2.5 if may_grow else None})
    return [x, beta, draw_axis(d, len(x.type.shape))]


@recipe(normalization.LocalResponseNormalization)
def _local_response(d: TypedDraw, x: Operand) -> list[Argument]:
    # Runtimes keep a running float32 sum of squares, whose noise shows if the bias is small beside them.
    if d.reach(x) ** 2 * max(x.type.shape) > 2e6:
        raise InvalidGraph("a running sum would lose these values")
    scalars = [
        d.choose("bias", 1.0, 2.0, 9.0),
        d.choose("alpha", 2**-10, 0.5),
        d.choose("beta", 0.75, 0.5, 1.0),
    ]
    axis = [draw_axis(d, len(x.type.shape))] if d.flag("has an axis") else []
    return [x, d.number("radius", (2,), (1, 3, 5), (0,), (20, 70)), *scalars, *axis]


@image_recipe(normalization.InstanceNormalization)
def _instance(d: TypedDraw, x: Operand, layout: Layout) -> list[Argument]:
    return [x, d.choose("gamma", 1.0, 2.5, -0.5), d.choose("beta", 0.0, -1.5), _epsilon(d, x), layout.value]


def _learnt(d: TypedDraw, x: Operand, role: str, shape: Shape) -> Operand:
    """A scale or a bias."""
    sort = d.choose(role, "any", "omitted", "neutral")
    if sort == "omitted":
        return omitted(x)
    values = d.uniform(shape, 1.5) if sort == "any" else np.full(shape, float(role == "scale"))
    return d.operand(values, d.lifetime())


@recipe(standardization.LayerNormalization)
def _layer_normalization(d: TypedDraw, x: Operand) -> list[Argument]:
    rank, axis = len(x.type.shape), draw_axis(d, len(x.type.shape))
    own = x.type.shape[axis:]
    shapes = {
        "of the normalised axes": own,
        "with leading axes of 1": (1,) * (rank - len(own)) + own if len(own) < rank else None,
        "of the last axis": own[-1:] if len(own) > 1 else None,
    }
    shape = d.among("scale's shape", shapes, {"one number": (1,)})
    return [x, _learnt(d, x, "scale", shape), _learnt(d, x, "bias", shape), axis, _epsilon(d, x)]


@recipe(standardization.RmsNormalization)
def _rms_normalization(d: TypedDraw, x: Operand) -> list[Argument]:
    _, scale, _, *scalars = _layer_normalization(d, x)
    return [x, scale, *scalars]


@recipe(standardization.GroupNormalization, least_rank=2)
def _group_normalization(d: TypedDraw, x: Operand) -> list[Argument]:
    layout = layout_of(d)
    channels = x.type.shape[1 if layout is Layout.NCHW else -1]
    some = [n for n in range(2, min(channels, 65)) if channels % n == 0]
    counts = {"some": d.pick(*some) if some else None, "one for each channel": channels, "1": 1}
    learnt = (_learnt(d, x, role, (channels,)) for role in ("scale", "bias"))
    return [x, *learnt, d.among("groups", counts), _epsilon(d, x), layout.value]


def _axes(d: Draw, rank: int) -> list[int]:
    every = list(range(rank))
    sets = {
        "inner": every[1:-1] if rank > 2 else None,
        "last": [rank - 1],
        "first": [0] if rank > 1 else None,
        "second": [1] if rank > 3 else None,
        "last two": every[-2:] if rank > 2 else None,
        "apart": [0, 2] if rank == 3 else d.pick([0, 2], [1, 3], [0, 3]) if rank > 3 else None,
        "all but the last": every[:-1] if rank > 2 else None,
        "all": every if rank > 1 else None,
    }
    axes = [axis - rank * d.flag("negative axis") for axis in d.among("axes", sets)]
    order = d.choose("order of axes", "rising", *["falling"] * (len(axes) > 1), rare=["one twice"])
    return axes[::-1] if order == "falling" else [*axes, axes[0] % rank] if order == "one twice" else axes


@recipe(reduction.Reduction)
def _reduction(d: TypedDraw, x: Operand) -> list[Argument]:
    return [x, d.parameter(_axes(d, len(x.type.shape)))]


@recipe(reduction.ReduceAll, reduction.ReduceAny)
def _logical_reduction(d: TypedDraw, x: Operand) -> list[Argument]:
    """One value is rare, so that a result that it decides still depends on each element."""
    axes, shape = _axes(d, len(x.type.shape)), x.type.shape
    count = np.prod([shape[axis] for axis in {axis % len(shape) for axis in axes}])
    few = d.rng.uniform(0, 1, shape) < 0.7 / count
    return [holding(x.type, ~few if d.flag("mostly true") else few), d.parameter(axes)]
