"""Signatures admit what NNAPI refuses. Each such form is right, invalid in its dialect, and never sent."""

import numpy as np
import pytest
from msgspec.structs import replace

from harness import api
from harness.backends.nnapi.modes import obstacle
from harness.formats.tflite import lower
from harness.ir import OPERATION_CODES, InvalidGraph, Lifetime
from harness.ir.nnapi import restrictions
from harness.ir.ops import signatures
from harness.ir.signature import BOOL8, F32, I8, I16, I32, U8, U16, decode
from harness.reference.answers import with_reference_outputs
from tests.support.graphs import compute, constant, general, result, single, tensor

RNG = np.random.RandomState(0)
X5 = RNG.uniform(-2, 2, (2, 1, 3, 2, 4)).astype(np.float32)
ROW = RNG.uniform(1, 2, 4).astype(np.float32)
BYTES = RNG.randint(0, 256, (1, 4, 4, 2))
REALS = (BYTES - 100) * np.float32(0.05)
WORDS = np.array([-32768, -1234, 0, 999, 32767])
MASK = np.array([[True], [False]])
OUT = result(F32)


def ints(*values):
    return constant(I32, values)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def steps(real, scale, zero_point, kind=U8):
    return np.clip(real / scale + zero_point, *kind.bounds)


x5, row, image = tensor(F32, X5), tensor(F32, ROW), tensor(U8, BYTES, 0.05, 100)
words, rescaled = tensor(I16, WORDS, 2**-12), result(U8, (), 0.03, 7)
nothing = tensor(F32, np.empty((0, 3)))
blocks_of_four = REALS.reshape(1, 2, 2, 2, 2, 2).mean((2, 4))

# name: (operation, inputs, output, what NumPy makes of them)
FORMS = {
    "rank 5 ADD": ("ADD", [x5, row, 1], OUT, np.maximum(X5 + ROW, 0)),
    "rank 5 DIV": ("DIV", [x5, row, 0], OUT, X5 / ROW),
    "rank 5 FLOOR": ("FLOOR", [x5], OUT, np.floor(X5)),
    "rank 5 TANH": ("TANH", [x5], OUT, np.tanh(X5)),
    "rank 5 SOFTMAX": ("SOFTMAX", [x5, 1.0], OUT, softmax(X5)),
    "rank 5 L2": ("L2_NORMALIZATION", [x5, 2], OUT, X5 / np.linalg.norm(X5, axis=2, keepdims=True)),
    "rank 5 LRN": ("LOCAL_RESPONSE_NORMALIZATION", [x5, 0, 1.0, 1.0, 1.0], OUT, X5 / (1 + X5 * X5)),
    "rank 5 MEAN": ("MEAN", [x5, ints(0, -1), 0], OUT, X5.mean((0, 4))),
    "rank 5 SUM": ("REDUCE_SUM", [x5, ints(2, 4), False], OUT, X5.sum((2, 4))),
    "rank 5 TRANSPOSE": ("TRANSPOSE", [x5, ints(4, 0, 3, 1, 2)], OUT, X5.transpose(4, 0, 3, 1, 2)),
    "rank 5 PAD": ("PAD", [x5, constant(I32, [[0, 1]] * 5)], OUT, np.pad(X5, (0, 1))),
    "rank 5 RESHAPE": ("RESHAPE", [x5, ints(-1)], OUT, X5.ravel()),
    "rank 5 SQUEEZE": ("SQUEEZE", [x5, ints(1)], OUT, X5[:, 0]),
    "rank 5 SHUFFLE": ("CHANNEL_SHUFFLE", [x5, 2, 4], OUT, X5[..., [0, 2, 1, 3]]),
    "rank 5 STRIDED_SLICE": (
        "STRIDED_SLICE",
        [x5, ints(*[0] * 5), ints(*X5.shape), ints(1, 1, 2, 1, 3), 0, 0, 0],
        OUT,
        X5[:, :, ::2, :, ::3],
    ),
    "rank 1 dense": (
        "FULLY_CONNECTED",
        [row, tensor(F32, [ROW]), tensor(F32, [1]), 0],
        OUT,
        [[ROW @ ROW + 1]],
    ),
    "broadcast batches": (
        "BATCH_MATMUL",
        [x5, tensor(F32, X5[0, 0]), False, True],
        OUT,
        X5 @ X5[0, 0].swapaxes(1, 2),
    ),
    "batch of 1": (
        "BATCH_MATMUL",
        [tensor(F32, X5[0, 0, :1]), tensor(F32, X5[1, 0]), True, False],
        OUT,
        X5[0, 0, :1].swapaxes(1, 2) @ X5[1, 0],
    ),
    "no depth": ("BATCH_MATMUL", [nothing, nothing, True, False], OUT, np.zeros((3, 3))),
    "sum of nothing": ("REDUCE_SUM", [nothing, ints(0), False], OUT, np.zeros(3)),
    "product of nothing": ("REDUCE_PROD", [nothing, ints(0), False], OUT, np.ones(3)),
    "maximum of no rows": ("REDUCE_MAX", [nothing, ints(1), False], OUT, np.zeros(0)),
    "LOG_SOFTMAX of nothing": ("LOG_SOFTMAX", [nothing, 1.0, 0], OUT, np.zeros((0, 3))),
    "broadcast SELECT": ("SELECT", [tensor(BOOL8, MASK), row, tensor(F32, [9])], OUT, np.where(MASK, ROW, 9)),
    "CONCATENATION from the end": ("CONCATENATION", [row, row, -1], OUT, np.tile(ROW, 2)),
    "PACK from the end": ("PACK", [-1, row, row], OUT, np.stack([ROW, ROW], -1)),
    "REVERSE from the end": ("REVERSE", [x5, constant(I32, [-2])], OUT, X5[..., ::-1, :]),
    **{
        f"{name} of padding alone": (
            name,
            [tensor(F32, [[[[3]]]]), tensor(F32, [[[[2]]]]), tensor(F32, [1]), 1, 2, 0, 1, 1, 1, *tail],
            OUT,
            np.reshape([[1, 7, 1, 1], [1, 1, 1, 1]], (1, 2, 4, 1)),
        )
        for name, tail in {
            "CONV_2D": [0],
            "DEPTHWISE_CONV_2D": [1, 0],
            "GROUPED_CONV_2D": [1, 0, False],
        }.items()
    },
    "int32 activation": ("SUB", [tensor(I32, [1, 9, 5]), ints(2), 3], result(I32), [0, 6, 3]),
    "int32 TRANSPOSE": ("TRANSPOSE", [tensor(I32, [[1, 2]]), ints(1, 0)], result(I32), [[1], [2]]),
    "CAST to bool": ("CAST", [tensor(F32, [0, 0.5, -3])], result(BOOL8), [False, True, True]),
    "CAST to int8": ("CAST", [tensor(F32, [-300, -7.9, 300])], result(I8, (), 1), [-128, -7, 127]),
    "fine MUL": ("MUL", [image, image, 0], result(U8, (), 0.002), steps(REALS * REALS, 0.002, 0)),
    "LOGISTIC's scale": ("LOGISTIC", [image], rescaled, steps(1 / (1 + np.exp(-REALS)), 0.03, 7)),
    "SOFTMAX's scale": ("SOFTMAX", [image, 1.0], rescaled, steps(softmax(REALS), 0.03, 7)),
    "RELU6's scale": ("RELU6", [image], rescaled, steps(REALS.clip(0, 6), 0.03, 7)),
    "MEAN's scale": ("MEAN", [image, ints(1), 0], rescaled, steps(REALS.mean(1), 0.03, 7)),
    "a pool's scale": (
        "AVERAGE_POOL_2D",
        [image, 2, 2, 2, 2, 2, 0],
        rescaled,
        steps(blocks_of_four, 0.03, 7),
    ),
    "a resize's scale": (
        "RESIZE_BILINEAR",
        [image, 2, 2, False, False, True],
        rescaled,
        steps(blocks_of_four, 0.03, 7),
    ),
    "int16 ADD": ("ADD", [words, words, 0], result(I16, (), 3e-4), steps(WORDS / 2**11, 3e-4, 0, I16)),
    "int16 MUL": ("MUL", [words, words, 0], result(I16, (), 2e-3), steps(WORDS**2 / 2**24, 2e-3, 0, I16)),
    "int16 TANH": ("TANH", [words], result(I16, (), 2**-15), steps(np.tanh(WORDS / 2**12), 2**-15, 0, I16)),
    "uint16 QUANTIZE": ("QUANTIZE", [row], result(U16, (), 1e-4, 9), steps(ROW, 1e-4, 9, U16)),
    "int16 DEQUANTIZE": ("DEQUANTIZE", [words], OUT, WORDS / 2**12),
}


@pytest.fixture(scope="module")
def tflite():
    with api.open_device("tflite") as device:
        yield device


@pytest.mark.parametrize("form", FORMS)
def test_a_form_beyond_nnapi(form, tflite):
    operation, inputs, output, wanted = FORMS[form]
    case = single(operation, inputs, output)
    with pytest.raises(InvalidGraph, match=operation):
        compute(case)

    (got,) = compute(general(case))
    assert got.shape == np.shape(wanted)
    np.testing.assert_allclose(
        got.astype(float), wanted, atol=0.51 if output.type.kind.is_quantized else 1e-5
    )

    case = with_reference_outputs(general(case))
    assert obstacle(case.job(), 1000008, 1000008).startswith("NNAPI has no ")
    judgement = tflite.check(case)
    assert judgement.status == "pass" or judgement.message.startswith("a limit of"), judgement


def test_a_graph_of_the_general_dialect_is_sent_if_it_keeps_to_nnapi():
    job = general(single("ADD", [row, row, 0], OUT)).job()
    assert obstacle(job, 1000008, 1000008) is None
    assert [node.operator for node in lower(job.graphs).model.subgraphs[0].nodes] == ["ADD"]


@pytest.mark.parametrize(
    ("operation", "inputs", "output"),
    [
        ("REDUCE_SUM", [row, ints(0), False], OUT),
        ("ARGMAX", [row, 0], result(I32)),
        ("SQUEEZE", [tensor(F32, [[2]]), ints(0, 1)], OUT),
        ("STRIDED_SLICE", [row, ints(1), ints(2), ints(1), 0, 0, 1], OUT),
    ],
)
def test_a_result_that_loses_every_axis_is_a_scalar_except_in_nnapi(operation, inputs, output):
    case = single(operation, inputs, output)
    (vector,), (scalar,) = (with_reference_outputs(each).outputs for each in (case, general(case)))
    assert (vector.type.shape, scalar.type.shape, scalar.type.has_rank) == ((1,), (), True)
    assert vector.data == scalar.data


def test_the_greatest_of_nothing_is_invalid_in_any_dialect():
    with pytest.raises(InvalidGraph, match="must not be empty"):
        compute(general(single("REDUCE_MAX", [nothing, ints(0), False], OUT)))


def test_one_operation_is_checked_alone_without_the_values_of_its_data():
    graph = single("TILE", [replace(row, data=None, lifetime=Lifetime.TEMPORARY), ints(3)], OUT).graphs[0]
    op, (output,) = decode(graph, graph.operations[0])
    assert (op.name, op.input.known, output.shape) == ("TILE", False, (12,))
    with pytest.raises(InvalidGraph, match="NEG has 2 inputs"):
        decode(graph, replace(graph.operations[0], type="NEG"))


def test_nnapi_restricts_only_its_own_operations_and_never_widens_one():
    tables = [table for name, table in vars(restrictions).items() if name.isupper() and type(table) is dict]
    assert set().union(*tables) <= OPERATION_CODES.keys() <= signatures().keys()
    assert all(set(kinds) < set(signatures()[name].kinds) for name, kinds in restrictions.KINDS.items())
