"""Derives the other forms of a float32 case, with expected values that the reference computes anew."""

import contextlib
from collections.abc import Callable, Container, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from harness.dsl.calibration import (
    QuantizationScheme,
    calibrate,
    channel_axis,
    has_constant_weights,
    is_weighted,
)
from harness.ir import Array, Case, DataType, Dialect, Graph, InvalidGraph, Lifetime, Operand, TensorType
from harness.ir.ops.padding import PadV2
from harness.ir.signature import BF16, F16, F32, I4, I8, I16, U8, U16
from harness.reference import LoopLimit
from harness.reference.activations import activations
from harness.reference.answers import with_reference_outputs
from harness.reference.fixed_point import round_half_away

_SCHEMES = {
    "quant8": QuantizationScheme(U8),
    "quant8_signed": QuantizationScheme(I8),
    "channelQuant8": QuantizationScheme(U8, per_channel=True),
    "channelQuant8_signed": QuantizationScheme(I8, per_channel=True),
    "quant8_awkward": QuantizationScheme(U8, awkward=True),
    "quant8_signed_awkward": QuantizationScheme(I8, awkward=True),
}
NNAPI_FORMS = ("relaxed", "float16", *_SCHEMES)
_SCHEMES |= {
    "quant16": QuantizationScheme(U16, weights=I8),
    "quant16_signed": QuantizationScheme(I16, weights=I8),
    "quant8_signed_w4": QuantizationScheme(I8, weights=I4),
    "quant16_w4": QuantizationScheme(U16, weights=I4),
}
FORMS = ("relaxed", "float16", *_SCHEMES)

_HALVED = {F32: F16, DataType.FLOAT32: DataType.FLOAT16}

_Seen = list[list[Array]]  # for each operand of the main graph, its values in each input set


def derive(case: Case, forms: Sequence[str] = FORMS) -> list[Case]:
    """Each of these forms that it can take, named `CASE_auto_FORM`. Only a valid float32 case has any."""
    kinds = {operand.type.kind for graph in case.graphs for operand in graph.operands}
    if case.relaxed or case.expect_failure or F32 not in kinds or F16 in kinds or BF16 in kinds:
        return []
    derived = []
    with np.errstate(all="ignore"), contextlib.suppress(InvalidGraph, LoopLimit):
        seen = _observe(case)
        for form in forms:
            with contextlib.suppress(InvalidGraph, LoopLimit):  # this graph has no such form
                derived.append(_as_derived(_in_form(case, form, seen), form))
    return derived


def with_derived(cases: Sequence[Case]) -> list[Case]:
    """Each case followed by its forms, other than those that are already there by name."""
    names = {case.name for case in cases}
    return [each for case in cases for each in (case, *forms_beside(case, names))]


def forms_beside(case: Case, names: Container[str]) -> list[Case]:
    """Its forms, other than those of these names."""
    return derive(case, [form for form in FORMS if f"{case.name}_auto_{form}" not in names])


def _as_derived(case: Case, form: str) -> Case:
    """A model's file and its drift are those of the float32 form."""
    derived = replace(case, name=f"{case.name}_auto_{form}", version=None, drift=(), drift_due=False)
    return derived.with_file(None)


def _in_form(case: Case, form: str, seen: _Seen) -> Case:
    if form in _SCHEMES:
        if form not in NNAPI_FORMS:
            case = replace(case, graphs=tuple(replace(each, dialect=Dialect.GENERAL) for each in case.graphs))
        return _answered(case, _quantizer(case, seen, _SCHEMES[form]))
    if any(
        (np.abs(each[np.isfinite(each)]) > F16.largest).any()
        for arrays in seen
        for each in arrays
        if each.dtype.kind == "f"
    ):
        raise InvalidGraph("its values are beyond float16")
    return replace(case, relaxed=True) if form == "relaxed" else _answered(case, _halved)


def _observe(case: Case) -> _Seen:
    return [list(values) for values in zip(*map(activations, case.each_set()), strict=True)]


def _answered(case: Case, convert: Callable[[Graph], Graph]) -> Case:
    first, *others = (replace(each, graphs=tuple(map(convert, each.graphs))) for each in case.each_set())
    return with_reference_outputs(first.followed_by(others))


def _retyped(operand: Operand, declared: TensorType, store: Callable[[Array], Array]) -> Operand:
    if declared == operand.type:
        return operand
    fed = operand.data and operand.lifetime is not Lifetime.OUTPUT
    return replace(
        operand,
        type=declared,
        data=store(operand.array()).astype(declared.kind.dtype).tobytes() if fed else None,
    )


def _halved(graph: Graph) -> Graph:
    types = (replace(x.type, kind=_HALVED.get(x.type.kind, x.type.kind)) for x in graph.operands)
    return replace(
        graph, operands=tuple(_retyped(x, t, np.asarray) for x, t in zip(graph.operands, types, strict=True))
    )


def _quantizer(case: Case, seen: _Seen, scheme: QuantizationScheme) -> Callable[[Graph], Graph]:
    main = case.graphs[0]
    if scheme.per_channel and (
        len(case.graphs) > 1 or all(channel_axis(op) is None for op in main.operations)
    ):
        raise InvalidGraph("it has no filter to give a scale per channel")
    if scheme.weights is I4 and (
        len(case.graphs) > 1
        or not any(has_constant_weights(main, op) for op in main.operations)
        or not all(has_constant_weights(main, op) for op in main.operations if is_weighted(op))
    ):
        raise InvalidGraph("only constant weights are kept in 4 bits")
    if len(case.graphs) == 1:
        return partial(_quantized, types=calibrate(main, seen, scheme))
    # What IF and WHILE pass must agree on both sides, so one quantisation serves every tensor.
    floats = [
        each.ravel()
        for x, arrays in zip(main.operands, seen, strict=True)
        if x.type.kind is F32
        for each in arrays
    ]
    shared = scheme.covering(TensorType(F32), np.concatenate([np.zeros(1), *floats]), 0)
    return lambda graph: _quantized(
        graph,
        [
            shared.with_shape(x.type.shape, x.type.static) if x.type.kind is F32 else x.type
            for x in graph.operands
        ],
    )


def _quantized(graph: Graph, types: Sequence[TensorType]) -> Graph:
    # A bias, or a value to pad with, is stored in units that other operands decide.
    units = list(types)
    for op in graph.operations:
        if is_weighted(op) and (scales := types[op.inputs[1]].each_scale):
            products = tuple(types[op.inputs[0]].scale * scale for scale in scales)
            units[op.inputs[2]] = replace(types[op.inputs[2]], channel_axis=0, channel_scales=products)
        if op.type == PadV2.name:
            units[op.inputs[2]] = types[op.inputs[0]]
    triples = zip(graph.operands, types, units, strict=True)
    return replace(graph, operands=tuple(_retyped(x, t, partial(_stored, unit)) for x, t, unit in triples))


def _stored(unit: TensorType, real: Array) -> Array:
    scale = (
        unit.blocks.spread(unit.blocks.scales, real.shape)
        if unit.blocks
        else np.array(unit.channel_scales or unit.scale)
    )
    if unit.channel_scales:
        scale = scale.reshape([-1 if axis == unit.channel_axis else 1 for axis in range(real.ndim)])
    low, high = unit.kind.bounds
    stored = round_half_away(real / scale) + unit.zero_point
    # TFLite's 64-bit accumulators may use 48.
    if (
        unit.kind.is_tensor
        and unit.kind.is_integer
        and np.abs(stored).max(initial=0) > min(high, 1 << 47) // 2
    ):
        raise InvalidGraph("its bias would overflow a driver's accumulator")
    return np.asarray(np.clip(stored, low, high))
