"""Runs cases under simulated faults, and builds the chains and input sets that some faults need."""

import contextlib

import numpy as np
from msgspec.structs import replace

from harness.faults import Fault, machine_for
from harness.generator.forms import Form
from harness.generator.sketch import Sketch
from harness.generator.typed import TypedDraw
from harness.ir import Case, Dialect, Graph, InvalidGraph, Lifetime, Operation
from harness.ir.signature import BOOL8, F32, I8, I16, I32, U8, U16
from harness.reference import Interpreter, Rounding
from harness.reference.answers import with_reference_outputs
from tests.support.generators import Draw
from tests.support.graphs import constant, omitted, result, single, tensor


def faulty(case, *faults, rounding=Rounding.DOUBLE):
    """The outputs for each of the case's input sets."""
    interpreter = Interpreter(machine_for([Fault.parse(text) for text in faults], rounding))
    return [[y.values for y in interpreter.run(job)] for job in case.job().each_set()]


def with_inputs(case, change):
    """The case with `change(array, type)` as the values of each input, and the reference's answers."""
    main = case.graphs[0]
    operands = list(main.operands)
    for index, x in enumerate(operands):
        if x.lifetime is Lifetime.INPUT and x.data:
            with np.errstate(all="ignore"):
                values = np.asarray(change(x.array(), x.type), x.type.kind.dtype)
            operands[index] = replace(x, data=values.tobytes())
    return with_reference_outputs(
        replace(case, graphs=(replace(main, operands=tuple(operands)), *case.graphs[1:]))
    )


def link(draw, operation, x):
    """A case of one operation on `x`, with random attributes. Most operations need an NHWC image."""
    kind, shape, depth = x.type.kind, x.type.shape, x.type.shape[-1]
    alike, free = result(kind, (), x.type.scale, x.type.zero_point), draw.result(kind, 6)
    geometry = [1, *draw.shape(2, 2)]

    def weighted(*extents):
        weights = draw.tensor(kind, extents, 0.5, Lifetime.CONSTANT)
        scale = x.type.scale * weights.type.scale
        return [weights, constant(I32 if scale else kind, draw.rng.integers(-2, 3, depth), scale)]

    def fixed(scale, zero_point):
        return result(kind, (), scale, kind.bounds[0] + zero_point) if kind.is_quantized else alike

    other, activation = draw.tensor(kind, shape, 2), draw.activation()
    forms = {
        "CONV_2D": ([*weighted(depth, 2, 3, depth), *geometry, activation], free),
        "DEPTHWISE_CONV_2D": ([*weighted(1, 3, 2, depth), *geometry, 1, activation], free),
        "GROUPED_CONV_2D": ([*weighted(depth, 2, 2, 1), *geometry, depth, activation, False], free),
        "TRANSPOSE_CONV_2D": ([*weighted(depth, 2, 2, depth), 0, 1, 0, 1, 1, 1, activation, False], free),
        "FULLY_CONNECTED": ([*weighted(depth, depth), activation], free),
        **dict.fromkeys(["AVERAGE_POOL_2D", "MAX_POOL_2D"], ([*geometry, 2, 3, activation], alike)),
        **dict.fromkeys(["ADD", "SUB", "MUL"], ([other, activation], free)),
        **dict.fromkeys(["MAXIMUM", "MINIMUM", "PRELU"], ([other], free)),
        **dict.fromkeys(["RELU", "RELU1", "RELU6"], ([], alike)),
        "LOGISTIC": ([], fixed(1 / 256, 0)),
        "TANH": ([], fixed(1 / 128, 128)),
        "SOFTMAX": ([1.0], fixed(1 / 256, 0)),
        "PAD": ([constant(I32, [[0, 0], [1, 0], [0, 2], [0, 0]])], alike),
        "RESIZE_BILINEAR": ([7, 5, False, False, draw.chance()], alike),
    }
    if operation not in forms:
        sketch = Sketch(TypedDraw(draw.rng, Form(kind)), Dialect.NNAPI)
        sketch.grow(operation, x)
        return replace(sketch.case(), name=operation, bounded=False)
    inputs, output = forms[operation]
    return with_reference_outputs(single(operation, [x, *inputs], output))


def chain(draw, operations, kind=F32, shape=(1, 6, 5, 5)):
    """A case in which each operation reads the result of the one before."""
    operands, steps = [draw.tensor(kind, shape, 3)], []
    for operation in operations:
        last = len(operands) - 1
        (graph,) = link(draw, operation, replace(operands[last], lifetime=Lifetime.INPUT)).graphs
        if steps:
            operands[last] = replace(operands[last], lifetime=Lifetime.TEMPORARY, data=None)
        operands += graph.operands[1:]
        steps.append(Operation(operation, tuple(range(last, len(operands) - 1)), (len(operands) - 1,)))
    named = tuple(replace(x, name=f"op{i}") for i, x in enumerate(operands))
    fed = tuple(i for i, x in enumerate(named) if x.lifetime is Lifetime.INPUT)
    return Case("case", (Graph(named, tuple(steps), fed, (len(named) - 1,)),))


def shuffled_again(case, seed=0):
    """The case, followed by a second input set in which the data has other values."""
    draw = Draw(seed)

    def change(values, declared):
        if declared.kind.dtype.kind == "b":
            return ~values
        return values if declared.kind is I32 else draw.rng.permutation(values.ravel())

    return case.followed_by([with_inputs(case, change)])


def large_cases(operation):
    """Enough outputs to show a bias."""
    draw, shape = Draw(1), (1, 40, 40, 5)
    a, b = draw.tensor(U8, shape), draw.tensor(U8, shape)
    out, signed = result(U8, (), 0.07, 128), tensor(I8, a.array().view(np.int8)[0], 0.01)
    inputs, output = {
        "BATCH_MATMUL": ([signed, signed, False, True], result(I8, (), 0.03)),
        "CONCATENATION": ([a, b, 0], out),
        "L2_NORMALIZATION": ([a], result(U8, (), 1 / 128, 128)),
        "ROI_ALIGN": (_region_inputs(a, 30, 1), out),
        "RSQRT": ([tensor(U8, a.array(), 0.1)], result(U8, (), 0.01)),
        "SELECT": ([draw.tensor(BOOL8, shape), a, b], out),
    }.get(operation, (None, None))
    if inputs:
        yield with_reference_outputs(single(operation, inputs, output))
    elif "LSTM" not in operation:
        with contextlib.suppress(InvalidGraph):  # NNAPI has it only in float
            yield from (link(draw, operation, draw.tensor(U8, shape)) for _ in range(8))


def _region_inputs(image, bins, samples):
    box = tensor(U16, [[0, 0, *(8 * np.array(image.type.shape[2:0:-1]))]], 0.125)
    return [image, box, tensor(I32, [0]), bins, bins, 1.0, 1.0, samples, samples, False]


def deep_cases(operation):
    """Sums of 196 values or products, each as great as its type allows."""
    x, out = tensor(U8, np.full((1, 14, 14, 1), 255), 1), result(U8, (), 1e5)
    row, signed = tensor(U8, np.full((1, 196), 255), 1), tensor(I8, np.full((1, 196), 127), 1, -128)
    bias, alike = constant(I32, [0], 1), result(U8, (), 1)
    pixel = replace(row, type=row.type.with_shape((1, 1, 1, 196)))
    head, keys = tensor(U8, np.full((1, 1, 196), 255), 1), tensor(U8, [[[0] * 196, [255] * 196]], 1)
    uneven, standard = tensor(U8, [[255, 225] * 98], 1), result(U8, (), 1 / 64, 128)
    inputs, output = {
        "AVERAGE_POOL_2D": ([x, 2, 1, 1, 14, 14, 0], alike),
        "BATCH_MATMUL": ([signed, signed, False, True], result(I8, (), 1e5)),
        "ATTENTION": ([head, keys, tensor(U8, [[[0], [255]]], 1), omitted(U8), False, 1.0, 0.0], alike),
        "CUMSUM": ([row, 1, False, False], result(U8, (), 200)),
        "GROUP_NORMALIZATION": ([uneven, omitted(U8), omitted(U8), 1, 1.0, False], standard),
        "LAYER_NORMALIZATION": ([uneven, omitted(U8), omitted(U8), 1, 1.0], standard),
        "RMS_NORMALIZATION": ([row, omitted(U8), 1, 1.0], standard),
        "CONV_2D": ([x, x, bias, 2, 1, 1, 0], out),
        "DEPTHWISE_CONV_2D": ([x, x, bias, 2, 1, 1, 1, 0], out),
        "FULLY_CONNECTED": ([row, row, bias, 0], out),
        "GROUPED_CONV_2D": ([x, x, bias, 2, 1, 1, 1, 0, False], out),
        "L2_NORMALIZATION": ([row], result(U8, (), 1 / 128, 128)),
        "MEAN": ([row, constant(I32, [1]), 0], alike),
        "ROI_ALIGN": (_region_inputs(x, 1, 14), alike),
        "TRANSPOSE_CONV_2D": ([pixel, pixel, bias, 0, 0, 0, 0, 1, 1, 0, False], out),
    }.get(operation, (None, None))
    if inputs:
        yield with_reference_outputs(single(operation, inputs, output))
    if operation == "QUANTIZED_16BIT_LSTM":
        # The weights meet the inputs in the opposite order, which is all one when they are alike.
        wide, square = (tensor(U8, np.full((1, n), 255), 1 / 128, 128) for n in (300, 1))
        weights = [tensor(U8, np.full((1, n), 255), 1e-4) for n in (300, 1) for _ in range(4)]
        state = tensor(I16, [[0]], 2**-11)
        outputs = [result(I16, (), 2**-11), result(U8, (), 1 / 128, 128)]
        biases = [tensor(I32, [0], weights[0].type.scale / 128)] * 4
        yield with_reference_outputs(single(operation, [wide, *weights, *biases, state, square], outputs))
