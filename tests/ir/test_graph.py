import pickle

import numpy as np
import pytest
from msgspec.structs import replace

from harness.ir import OPERATION_CODES, Case, DataType, Graph, InvalidGraph, Lifetime, Operand, Operation
from harness.ir.nnapi.levels import EXPERIMENTAL, required_level
from harness.ir.signature import F16, F32, I8, I32, PER_CHANNEL, U8
from harness.ir.subject import subject_operations, subject_type
from harness.ir.validate import check_case
from tests.support.graphs import constant, expected, result, single, tensor, typed


def add(kind=F32, scale=0.0, zero_point=0, **flags):
    x = tensor(kind, [1, 2], scale, zero_point)
    return single("ADD", [x, x, 0], expected(kind, [2, 4], scale, zero_point), **flags)


def with_graph(case, **changes):
    return replace(case, graphs=(replace(case.graphs[0], **changes),))


def test_a_job_holds_nothing_of_the_answer():
    answer = np.array([123.456, 654.321], np.float32)
    x = tensor(F32, [1, 2])
    case = single("ADD", [x, x, 0], expected(F32, answer), name="telltale", expect_failure=True)
    sent = pickle.dumps(case.job())
    assert answer.tobytes() in pickle.dumps(case)
    assert answer.tobytes() not in sent
    assert b"telltale" not in sent
    assert not hasattr(case.job(), "expect_failure")
    assert case.job().capacities == (8,)


def test_a_zero_sized_output_gets_one_byte():
    assert single("ABS", [tensor(F32, [1])], result(F32, (0, 3))).job().capacities == (1,)


def test_operation_codes():
    assert len(OPERATION_CODES) == 107
    assert [OPERATION_CODES[name] for name in ("ADD", "TANH", "TILE", "WHILE", "REVERSE")] == [
        0,
        28,
        89,
        97,
        105,
    ]


def behind_placeholder(zero):
    temporary = Operand("t", typed(F32, [2]), Lifetime.TEMPORARY)
    operands = (
        tensor(F32, [1, 2]),
        constant(F32, [zero]),
        constant(DataType.INT32, 0),
        temporary,
        expected(F32, [1, 2]),
    )
    return Case(
        "c", (Graph(operands, (Operation("ADD", (0, 1, 2), (3,)), Operation("ABS", (3,), (4,))), (0,), (4,)),)
    )


def test_the_subject_leaves_out_a_placeholder_but_not_a_real_add():
    assert subject_operations(behind_placeholder(0)) == ("ABS",)
    assert subject_operations(behind_placeholder(1)) == ("ADD", "ABS")
    assert subject_operations(single("ADD", [tensor(F32, [1]), constant(F32, [0]), 0], result(F32, [1]))) == (
        "ADD",
    )


def test_the_subject_leaves_out_a_detection_that_only_makes_an_empty_tensor():
    empty = Operand("empty", typed(F32, [0, 4]), Lifetime.TEMPORARY)
    operations = (Operation("BOX_WITH_NMS_LIMIT", (0,), (1,)), Operation("RELU", (1,), (2,)))
    graph = Graph((tensor(F32, [1]), empty, result(F32, [0, 4])), operations, (0,), (2,))
    assert subject_operations(Case("c", (graph,))) == ("RELU",)


def test_subject_types():
    cases = [
        add(),
        add(relaxed=True),
        add(F16),
        add(I8, 0.5),
        single("PACK", [0, tensor(I32, [1])], result(I32)),
    ]
    assert list(map(subject_type, cases)) == ["float32", "relaxed", "float16", "int8", "int32"]


@pytest.mark.parametrize(
    ("case", "level", "cause"),
    [
        (add(F16), 29, "TENSOR_FLOAT16"),
        (add(I8, 0.5), 30, "TENSOR_QUANT8_ASYMM_SIGNED"),
        (add(I32), 30, "ADD on TENSOR_INT32"),
        (single("PACK", [0, tensor(F32, [1])], result(F32)), 1000006, "PACK"),
        (single("RSQRT", [tensor(U8, [1], 1)], result(U8, (), 1)), 1000007, "RSQRT on TENSOR_QUANT8_ASYMM"),
        (single("DENSIFY", [], result(F32)), EXPERIMENTAL, "DENSIFY"),
        (
            single("RESIZE_BILINEAR", [tensor(F32, [1]), 2, 2, False, True], result(F32)),
            30,
            "RESIZE_BILINEAR with 5 inputs and 1 outputs",
        ),
    ],
)
def test_feature_levels(case, level, cause):
    assert required_level(case.graphs) == (level, cause)


def with_operand(operand):
    return single("ABS", [operand], expected(F32, [1]))


INVALID = [
    (
        with_graph(add(), operations=(Operation("ADDD", (0, 1, 2), (3,)),)),
        'unknown operation "ADDD"; did you mean "ADD"',
    ),
    (with_graph(add(), operations=(Operation("ADD", (0, 9, 2), (3,)),)), "uses operand 9, but there are 4"),
    (
        with_graph(add(), operations=(Operation("ADD", (0, 3, 2), (3,)),)),
        'reads "op3" before anything writes it',
    ),
    (
        with_graph(add(), operations=(Operation("ADD", (0, 1, 2), (0,)),)),
        'writes "op0", which already has a value',
    ),
    (with_graph(add(), inputs=(0,)), r"the inputs are listed as \[0\]"),
    (add(U8, 0.0), "its scale must be above 0"),
    (add(U8, 0.5, 256), "its zero point must be from 0 to 255, not 256"),
    (add(F32, 0.5), "its scale must be 0"),
    (with_operand(tensor(PER_CHANNEL, [[1, 2]], axis=1, scales=[1])), "needs 2 channel scales, not 1"),
    (with_operand(replace(tensor(F32, [1]), data=b"12")), "needs 4 bytes, but its buffer has 2"),
    (single("ABS", [tensor(F32, [1])], result(F32, [1])), "has no expected value"),
]


@pytest.mark.parametrize(("case", "message"), INVALID)
def test_an_invalid_case_loads_only_when_it_is_invalid_on_purpose(case, message):
    with pytest.raises(InvalidGraph, match=message):
        check_case(case)
    marked = replace(case, expect_failure=True)
    check_case(marked)
    assert subject_operations(marked)
    assert subject_type(marked)
    assert required_level(marked.job().graphs)


@pytest.mark.parametrize(
    ("operand", "message"),
    [
        (Operand("x", typed(F32, [1 << 20, 0, 1 << 20]), Lifetime.INPUT), "over the limit of 256 MiB"),
        (Operand("x", typed(F32, [1] * 33), Lifetime.INPUT), "has rank 33; the limit is 32"),
        (Operand("x", typed(F32, [-1]), Lifetime.INPUT), "no extent can be negative"),
        (Operand("x", typed(DataType.SUBGRAPH), Lifetime.SUBGRAPH, graph=0), "form a cycle"),
    ],
)
def test_limits_hold_even_for_a_case_that_is_invalid_on_purpose(operand, message):
    with pytest.raises(InvalidGraph, match=message):
        check_case(replace(with_operand(operand), expect_failure=True))
