"""Causes beyond the known faults. Each device's output is worked out here, with NumPy or another graph."""

import numpy as np
import pytest

from harness.diagnosis import Diagnoser, ranked
from harness.ir.signature import F32, I8, I32
from harness.reference.answers import with_reference_outputs
from tests.diagnosis.test_search import failure, told
from tests.support.faults import chain
from tests.support.generators import Draw, generators, random_case
from tests.support.graphs import compute, constant, general, omitted, result, single, tensor


def reals(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, 2, shape).astype(np.float32)


def case_of(operation, *inputs, out=None):
    operands = [tensor(F32, x) if isinstance(x, np.ndarray) else x for x in inputs]
    return with_reference_outputs(general(single(operation, operands, out or result(F32))))


def of(*arguments, **more):
    return compute(case_of(*arguments, **more))[0]


X, A, B, V = reals(1, 6, 7, 3), reals(5, 5), reals(5, 5, seed=1), reals(5, seed=2)
FILTER, BIAS = reals(4, 2, 3, 3, seed=3), reals(4, seed=4)
BYTES = tensor(I8, np.arange(-30, 30).reshape(6, 10), 0.1, -19)
SQUARE = reals(4, 3, 3, 3, seed=5)


def conv(weights=FILTER, bias=BIAS, dilation=1):
    return "CONV_2D", X, weights, bias, 1, 1, 1, 0, False, dilation, dilation


def pool(x, left=0, right=0):
    return "MAX_POOL_2D", x, left, right, 0, 0, 1, 1, 2, 2, 0


@pytest.mark.parametrize(
    ("asked", "got", "words"),
    [
        (
            ("RESIZE_BILINEAR", X, 9, 11, False, False, False),
            of("RESIZE_BILINEAR", X, 9, 11, False, False, True),
            "with `sampling` set to half pixel",
        ),
        (
            ("RESIZE_NEAREST_NEIGHBOR", X, 14, 6, False),
            X[:, :, np.minimum((np.arange(14) + 1) // 2, 6)],
            "with each position rounded to the nearest pixel",
        ),
        (("SOFTMAX", X[0], 1.0, 0), of("SOFTMAX", X[0], 1.0, 2), "with `axis` set to 2, the last"),
        (("SOFTMAX", A, 0.7), of("SOFTMAX", A, 1.0), "with `beta` set to 1"),
        (("REDUCE_SUM", A, constant(I32, [0]), False), A.sum(1), "with `axes` set to 1, the last"),
        (conv(dilation=2), of(*conv()), "with the dilation ignored"),
        (conv(SQUARE), of(*conv(SQUARE.swapaxes(1, 2))), "with the height and width of `filter` exchanged"),
        (conv(), of(*conv(bias=0 * BIAS)), "without its `bias`"),
        (("BATCH_MATMUL", A, B, False, False), A @ B.T, "with `transpose_b` flipped"),
        (("SUB", A, B, 0), B - A, "with the two operands exchanged"),
        (("MUL", A, V, 0), A * V[0], "with only the first element of `b`"),
        (("MUL", A, V, 0), A * V[:, None], "with `b` broadcast from the first axis"),
        (("ROUND", A), np.floor(A), "of FLOOR"),
        (
            ("LAYER_NORMALIZATION", A, V, V, 1, 1e-5),
            of("LAYER_NORMALIZATION", A, V, omitted(F32), 1, 1e-5),
            "without its `bias`",
        ),
        (
            pool(-np.abs(X), 1, 1),
            of(*pool(np.pad(-np.abs(X), [(0, 0), (0, 0), (1, 1), (0, 0)]))),
            "with the padding filled with 0",
        ),
        (
            ("TRANSPOSE", X[0, :3, :3], constant(I32, [1, 2, 0])),
            X[0, :3, :3].transpose(2, 0, 1),
            "with `permutation` inverted",
        ),
    ],
)
def test_one_changed_attribute_is_named(asked, got, words):
    names, evidence = told(case_of(*asked), [got])
    assert names[0].endswith(f"@{asked[0]}")
    assert evidence.startswith(f"this is the result {words}: that reproduces the output")


def test_quantised_padding_and_scales():
    padded = case_of("PAD", BYTES, constant(I32, [[1, 0], [0, 2]]), out=result(I8, (), 0.1, -19))
    names, evidence = told(padded, [np.pad(BYTES.array(), [(1, 0), (0, 2)], constant_values=127)])
    assert names == ["padding-filled-with-greatest-value@PAD"]
    assert "filled with 127" in evidence
    halved, same = (case_of("SILU", BYTES, out=result(I8, (), scale, -19)) for scale in (0.05, 0.1))
    assert "the output's quantisation taken to be the input's" in told(halved, compute(same))[1]


@pytest.mark.parametrize(("limit", "shown"), [(65504, "65,504"), (131008, "131,008")])
def test_a_device_with_no_nan_or_infinity(limit, shown):
    x = reals(6, 10)
    x[[0, 2, 3, 5], [1, 4, 9, 0]] = np.nan, np.inf, -np.inf, np.nan
    case = case_of("TRANSPOSE", x, constant(I32, [1, 0]))
    names, evidence = told(case, [np.nan_to_num(x.T, nan=limit, posinf=limit, neginf=-limit)])
    assert names == ["non-finite-values-lost@TRANSPOSE"]
    assert f"with NaN and infinity held as ±{shown}:" in evidence


def test_one_lost_nan_names_nothing_and_has_no_size():
    case = case_of("NEG", np.array([1, np.nan], np.float32))
    names, evidence = told(case, [np.array([-1, 7], np.float32)])
    assert not names and evidence.endswith("the values are finite where NaN or an infinity is due")


def test_the_operation_is_found_inside_a_graph():
    case = chain(Draw(0), ["ABS", "SIN", "NEG"])
    x = case.graphs[0].operands[case.graphs[0].inputs[0]].array()
    names, evidence = told(case, [-np.abs(x)])
    assert names[0] == "left-out@SIN"
    assert evidence.startswith("in operation 2 of 3, SIN, this is the result with the operation left out")


def test_failures_with_one_cause_get_one_name():
    """Axis 1 of 3 could also have become the next one, but the other failure says otherwise."""
    results = [
        failure(*Diagnoser().diagnose(case_of("CUMSUM", x, axis, False, False), [x.cumsum(0)]))
        for x, axis in ((X[0], 1), (X[0], 2), (A, 1))
    ]
    assert {each.diagnosis[0] for each in ranked(results)} == {"axis-first@CUMSUM"}


def test_a_choice_among_a_few_inputs_is_no_evidence():
    x = np.arange(1, 13, dtype=np.float32).reshape(1, 2, 3, 2)
    case = case_of("MAX_POOL_2D", x, 1, 0, 0, 0, 2, 2, 2, 2, 0)
    assert told(case, [np.float32([7, 8, 9, 10]).reshape(1, 1, 2, 2)])[0] == []


def test_a_blank_output_has_no_cause_in_any_operation():
    """This also runs every alternative of every operation."""
    for name in generators():
        case = with_reference_outputs(random_case(name, 2))
        blank = [np.full_like(y, x.type.zero_point) for x, y in zip(case.outputs, compute(case), strict=True)]
        fits, pattern = Diagnoser(600, 600).diagnose(case, blank)
        assert "not diagnosed" not in pattern, name
        assert not [fit for fit in fits if "@" in fit.fault], name


def test_an_offset_names_a_zero_point_only_if_many_cases_agree():
    results = []
    for zero_point in range(3, 30, 3):
        case = case_of("RELU", BYTES, out=result(I8, (), 0.1, zero_point))
        results.append(failure(*Diagnoser().diagnose(case, [compute(case)[0] - np.int8(zero_point)])))
    assert ranked(results[:1])[0].diagnosis == ()
    assert {each.diagnosis[0] for each in ranked(results)} == {"output-zero-point-ignored@RELU"}
