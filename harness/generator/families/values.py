"""Operations whose results are not of their data's type, or that have no data."""

import numpy as np
from msgspec.structs import replace

from harness.generator.data import tensor_shape
from harness.generator.families.parts import disputed, result, single, tensor
from harness.generator.families.registry import family
from harness.generator.typed import TypedDraw
from harness.ir import Case, DataType
from harness.ir.signature import F16, F32, I32, U8

_CONVERTIBLE = (F32, F16, I32, U8)  # NNAPI casts any other type only to itself


@family("CAST")
def _cast(d: TypedDraw, operation: str) -> Case:
    source = d.form.kind
    target = d.choose("result's type", *_CONVERTIBLE) if source in _CONVERTIBLE else source
    x = d.tensor(source, tensor_shape(d), d.among("values", {"small": 4, "larger": 12, "beyond 8 bits": 300}))
    if source.is_float and not target.is_float and not disputed(d, "near a whole number"):
        # Exact in float16, so that a relaxed device truncates them alike.
        x = tensor(source, np.rint(x.array() * 4) / 4)
    if source is target is I32 and d.flag("beyond 24 bits"):
        x = tensor(I32, d.integers(*I32.bounds, x.type.shape))
    return single(d, operation, [x], [result(x.type if source is target else d.type(target, 4))])


@family("FILL")
def _fill(d: TypedDraw, operation: str) -> Case:
    value = d.integer(*I32.bounds) if d.form.kind is I32 else d.real(-100, 100)
    return single(d, operation, [tensor(I32, tensor_shape(d)), value], [result(d.form.kind)])


@family("RANK")
def _rank(d: TypedDraw, operation: str) -> Case:
    x = d.operand(d.uniform(d.shape(d.number("rank", (4,), (1,), (2, 3), (5, 6)), 3)))
    return single(d, operation, [x], [result(DataType.INT32)])


@family("RANDOM_MULTINOMIAL")
def _random_multinomial(d: TypedDraw, operation: str) -> Case:
    shape = d.number("batch", (1,), (2, 3)), d.number("classes", (2, 3, 5), (1,), (8, 12))
    logits = d.uniform(shape, 3) + d.among("logits", {"about 0": 0.0, "far from 0": d.real(-50, 50)})
    if d.flag("some classes are impossible"):
        logits[:, 1::3] = -np.inf
    seeds = d.parameter(d.integers(*I32.bounds, [2]))
    case = single(d, operation, [tensor(d.form.kind, logits), d.integer(900, 1100), seeds], [result(I32)])
    # A frequency's standard deviation is at most 0.5 / sqrt(900), so this is six of them.
    return replace(case, multinomial_tolerance=0.1)
