"""Random chains of operations. Each is grown in float32, and then given its type by calibration."""

import numpy as np
from msgspec.structs import replace

from harness.dsl.auto import NNAPI_FORMS, derive
from harness.faults.scheduling import FusionBug
from harness.generator.draw import Draw, holding
from harness.generator.operations import POSITIVE, extend
from harness.generator.recipes import recipe_for
from harness.ir import OPERATION_CODES, Array, Case, DataType, InvalidGraph, Lifetime, TensorType
from harness.ir.builder import GraphBuilder
from harness.ir.excerpts import graph_of
from harness.ir.nnapi.fit import nnapi_kinds
from harness.ir.ops import signatures
from harness.ir.signature import F16, F32, I8, U8
from harness.ir.traits import Arithmetic, Feature
from harness.reference.activations import activations
from harness.reference.answers import with_reference_outputs

LONGEST_CHAIN = 6

_BEYOND_NNAPI_EVERY = 3  # the other graphs keep to its operations, so that a phone can run most
_MOST_ELEMENTS = 4000
_LARGEST_VALUE = 30.0


def fuzzed_operations(kind: DataType = F32) -> list[str]:
    """Those with a recipe that work on values of this kind, and whose result follows those values."""
    return [
        name
        for name, signature in sorted(signatures().items())
        if {kind, F32} <= set(nnapi_kinds(name))
        and recipe_for(signature)
        and signature.traits.arithmetic is not Arithmetic.CONVERT
        and Feature.CONSTANT not in signature.traits.features
    ]


def random_graph(seed: int, number: int, length: int | None = None, form: str | None = None) -> Case:
    """The `number`-th graph of a seed, with its answers. `form` is `float32` or one of `NNAPI_FORMS`."""
    # NumPy keeps this generator's stream the same in every version, so a seed always means one graph.
    draw = Draw(np.random.RandomState([seed, number]))
    length = length or (1 if draw.chance(0.4) else draw.integer(2, LONGEST_CHAIN))
    form = form or draw.pick("float32", "float32", *NNAPI_FORMS)
    names = fuzzed_operations(
        F16 if form == "float16" else I8 if "signed" in form else U8 if "8" in form else F32
    )
    if number % _BEYOND_NNAPI_EVERY:
        names = [name for name in names if name in OPERATION_CODES]
    while True:
        case = _chain(draw, names, length)
        # Only a graph with a filter has a per-channel form; another gets the plain one.
        forms = (
            [case]
            if form == "float32"
            else derive(case, [form]) or derive(case, [form.replace("channelQ", "q")])
        )
        if forms:
            return replace(forms[0], name=f"fuzz_{seed}_{number}")


def _chain(draw: Draw, names: list[str], length: int) -> Case:
    image = draw.integer(1, 2), draw.integer(2, 9), draw.integer(2, 9), draw.pick(1, 2, 3, 4, 5, 8, 17)
    shape = image[draw.pick(0, 0, 0, 0, 1, 2, 3) :]
    values = draw.rng.uniform(draw.pick(-3, -3, -1, 0.25), draw.pick(1, 3, 7), shape)
    builder = GraphBuilder()
    last = builder.add(holding(TensorType(F32), values))
    fused = [name for name in names if name in FusionBug.operations]  # most of what real networks hold
    while len(builder.operations) < length:
        signature = signatures()[draw.pick(*(fused if length > 1 and draw.chance(0.4) else names))]
        if signature.traits.domain in POSITIVE and values.min() < 0.2:
            continue
        before = builder.checkpoint()
        try:
            result = extend(builder, draw, signature, last, _LARGEST_VALUE)
            computed = activations(Case("", (graph_of(builder.operands, builder.operations[-1:]),)))[result]
        except InvalidGraph:
            computed = np.empty(0)
        if _is_lively(computed) and (computed.dtype == F32.dtype or len(builder.operations) == length):
            last, values = result, computed
            builder.change(last, data=values.tobytes())  # for the next recipe
        else:
            builder.roll_back(before)
    for index, operand in enumerate(builder.operands):
        if operand.lifetime is Lifetime.TEMPORARY:
            builder.change(index, data=None)
        elif operand.type.kind.is_integer and operand.data:  # few drivers take a shape at run time
            builder.change(index, lifetime=Lifetime.CONSTANT)
    return with_reference_outputs(Case("", (builder.graph([last]),)))


def _is_lively(values: Array) -> bool:
    """Whether a result is worth going on with."""
    if not 1 < values.size <= _MOST_ELEMENTS or values.ndim > 4:
        return False
    real = values.astype(np.float64)
    return bool(np.abs(real).max() <= _LARGEST_VALUE and real.std() > 0.02)
