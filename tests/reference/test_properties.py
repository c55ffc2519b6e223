"""Properties that hold across operations, on each one's random graphs. They need no outside runtime."""

import contextlib
import random

import numpy as np
import pytest
from msgspec.structs import replace

from harness.ir import OPERATION_CODES, DataType, InvalidGraph, Lifetime, TensorType
from harness.ir.nnapi.fit import nnapi_kinds
from harness.ir.ops import signatures
from harness.ir.signature import F32, I8, I32, U8
from harness.reference import Machine, Rounding
from harness.reference.ops import kernels
from tests.support.generators import generators, random_case
from tests.support.graphs import compute, single

SINGLE = sorted(generators().keys() - {"IF", "WHILE"})


def test_every_operation_has_a_signature_a_kernel_and_a_generator():
    assert OPERATION_CODES.keys() <= signatures().keys() == kernels().keys() == generators().keys()


def cases_where(operation, condition, count=12):
    """(inputs, outputs) of the first random cases whose inputs meet a condition."""
    found = []
    for seed in range(200):
        graph = random_case(operation, seed).graphs[0]
        (op,) = graph.operations
        inputs, outputs = ([graph.operands[i] for i in side] for side in (op.inputs, op.outputs))
        if condition(inputs):
            found.append((inputs, outputs))
        if len(found) == count:
            break
    assert found
    return found


def results(operation, inputs, outputs, machine=None):
    return compute(single(operation, inputs, outputs), machine)


def holding(operand, values, **changes):
    declared = replace(operand.type, **changes)
    return replace(operand, type=declared, data=values.astype(declared.kind.dtype).tobytes() or None)


def position_of(inputs, kind):
    return next((i for i, operand in enumerate(inputs) if operand.type.kind is kind), None)


def has_field(operation, name):
    return name in getattr(signatures()[operation], "__dataclass_fields__", ())


@pytest.mark.parametrize("operation", [name for name in SINGLE if has_field(name, "layout")])
def test_nchw_equals_transposed_nhwc(operation):
    def is_nchw(inputs):
        flag = position_of(inputs, DataType.BOOL)
        return flag is not None and inputs[flag].array()

    for inputs, outputs in cases_where(operation, is_nchw):
        turned = list(inputs)
        flag = position_of(inputs, DataType.BOOL)
        turned[flag] = holding(inputs[flag], np.array(False))
        for image in (0, 1) if operation == "GENERATE_PROPOSALS" else (0,):
            values = np.moveaxis(inputs[image].array(), 1, -1)
            turned[image] = holding(inputs[image], values, shape=values.shape)
        if operation == "TRANSPOSE_CONV_2D" and inputs[3].type.kind is I32:  # the output's shape
            turned[3] = holding(inputs[3], inputs[3].array()[[0, 2, 3, 1]])
        unshaped = [replace(output, type=output.type.with_shape(())) for output in outputs]
        for nchw, nhwc in zip(
            results(operation, inputs, outputs), results(operation, turned, unshaped), strict=True
        ):
            is_image = nchw.ndim == inputs[0].array().ndim
            np.testing.assert_array_equal(np.moveaxis(nchw, 1, -1) if is_image else nchw, nhwc)


def as_int8(operand):
    if operand.type.kind is not U8:
        return operand
    return holding(
        operand, operand.array().astype(int) - 128, kind=I8, zero_point=operand.type.zero_point - 128
    )


# CAST converts stored values, so it has no zero point to shift.
BOTH_SIGNS = [name for name in SINGLE if {U8, I8} <= set(nnapi_kinds(name)) and name != "CAST"]
# These round a stored value with ties away from 0, which the shift moves.
ROUND_STORED_VALUES = {"AVERAGE_POOL_2D"}


@pytest.mark.parametrize("operation", BOTH_SIGNS)
def test_int8_equals_uint8_shifted_by_128(operation):
    def is_uint8(inputs):
        return operation == "QUANTIZE" or position_of(inputs, U8) is not None

    for inputs, outputs in cases_where(operation, is_uint8):
        shifted = list(map(as_int8, inputs))
        if operation == "PAD_V2":
            shifted[2] = holding(inputs[2], inputs[2].array() - 128)
        signed = results(operation, shifted, list(map(as_int8, outputs)))
        for a, b in zip(results(operation, inputs, outputs), signed, strict=True):
            back = b.astype(float) + 128 * (a.dtype != b.dtype)
            np.testing.assert_allclose(a, back, rtol=0, atol=int(operation in ROUND_STORED_VALUES))


def as_float(operand, scale=None):
    if not operand.type.kind.is_quantized and scale is None:
        return operand
    t = operand.type
    if t.channel_scales:
        scale = np.reshape(
            t.channel_scales, [-1 if axis == t.channel_axis else 1 for axis in range(len(t.shape))]
        )
    real = (operand.array().astype(float) - t.zero_point) * (t.scale if scale is None else scale)
    return holding(replace(operand, type=TensorType(F32, t.shape)), real)


WITH_BIAS = {"CONV_2D", "DEPTHWISE_CONV_2D", "GROUPED_CONV_2D", "TRANSPOSE_CONV_2D", "FULLY_CONNECTED"}
NOT_THE_FLOAT_FUNCTION = {
    "CAST",  # of stored values
    "PAD_V2",  # its value is a stored one
    "DEQUANTIZE",  # it has no float input
    "QUANTIZE",  # it has no quantised input
    "ROI_ALIGN",  # its weights are whole 255ths
    "RSQRT",  # it gives the greatest value where the float one gives NaN
}
HAS_FLOAT_TWIN = [
    name for name in BOTH_SIGNS if F32 in nnapi_kinds(name) and name not in NOT_THE_FLOAT_FUNCTION
]


@pytest.mark.parametrize("operation", HAS_FLOAT_TWIN)
def test_a_quantised_result_is_within_a_step_of_the_float_one_in_every_rounding(operation):
    for inputs, outputs in cases_where(operation, lambda given: position_of(given, U8) is not None):
        real_inputs = list(map(as_float, inputs))
        if operation in WITH_BIAS:
            x, weights, bias = inputs[:3]
            real_inputs[2] = as_float(
                bias, x.type.scale * np.array(weights.type.channel_scales or weights.type.scale)
            )
        reals = results(operation, real_inputs, list(map(as_float, outputs)))
        for rounding in Rounding:
            stored = results(operation, inputs, outputs, Machine(rounding))
            for output, real, got in zip(outputs, reals, stored, strict=True):
                t = output.type
                if t.kind.is_quantized:
                    real = np.clip(real / t.scale + t.zero_point, *t.kind.bounds)
                np.testing.assert_allclose(got.astype(float), real, rtol=0, atol=float(t.kind.is_quantized))


@pytest.mark.parametrize(
    ("operation", "scheme", "filter_at"),
    [
        ("AVERAGE_POOL_2D", 1, 4),
        ("MAX_POOL_2D", 1, 4),
        ("L2_POOL_2D", 1, 4),
        ("CONV_2D", 3, None),
        ("DEPTHWISE_CONV_2D", 3, None),
        ("GROUPED_CONV_2D", 3, None),
    ],
)
def test_explicit_padding_equals_the_implicit_form(operation, scheme, filter_at):
    def is_implicit_without_dilation(inputs):
        return len(inputs) <= (9 if operation in ("DEPTHWISE_CONV_2D", "GROUPED_CONV_2D") else 8)

    for inputs, outputs in cases_where(operation, is_implicit_without_dilation):
        number = [int(operand.array()) if operand.type.kind is DataType.INT32 else None for operand in inputs]
        flag = position_of(inputs, DataType.BOOL)
        height, width = (
            inputs[0].type.shape[2:] if flag and inputs[flag].array() else inputs[0].type.shape[1:3]
        )
        sizes = number[filter_at : filter_at + 2] if filter_at else inputs[1].type.shape[2:0:-1]
        pads = []
        for extent, size, stride in zip((width, height), sizes, number[scheme + 1 : scheme + 3], strict=True):
            total = max(size - (extent % stride or stride), 0) if number[scheme] == 1 else 0
            pads += [total // 2, (total + 1) // 2]
        explicit = [*inputs[:scheme], *pads, *inputs[scheme + 1 :]]
        np.testing.assert_array_equal(
            results(operation, explicit, outputs)[0], results(operation, inputs, outputs)[0]
        )


def mutated(rng, operands):
    operands = list(operands)
    position = rng.randrange(len(operands))
    victim, change = operands[position], rng.randrange(6)
    values = victim.array()
    if change == 0:
        del operands[position]
    elif change == 1:
        operands[position] = replace(victim, lifetime=Lifetime.OMITTED, data=None)
    elif change == 2:
        operands[position] = rng.choice(operands)
    elif change == 3 and victim.type.kind.is_tensor:
        values = rng.choice([values.ravel(), values[None], values[:1], values[:0], values.T])
        operands[position] = holding(victim, values, shape=values.shape)
    elif victim.type.kind in (I32, DataType.INT32):
        operands[position] = holding(
            victim, np.full_like(values, rng.choice([-1, 0, 7, 2**31 - 1, -(2**31)]))
        )
    elif victim.type.kind.is_float:
        operands[position] = holding(victim, np.full_like(values, rng.choice([np.nan, np.inf, -1, 0])))
    return operands


@pytest.mark.parametrize("operation", SINGLE)
def test_a_damaged_graph_is_computed_or_refused_but_never_breaks_the_reference(operation):
    rng = random.Random(0)
    refused = 0
    for inputs, outputs in cases_where(operation, bool, 8):
        for _ in range(8):
            refused += 1
            with contextlib.suppress(InvalidGraph):
                results(operation, mutated(rng, inputs), outputs)
                refused -= 1
    assert refused
