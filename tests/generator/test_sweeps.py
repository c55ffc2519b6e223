from functools import partial

import numpy as np
import pytest

from harness.generator.blocks import BLOCKS, block_case
from harness.generator.operations import alone
from harness.generator.sweeps import design
from harness.generator.wiring import pair
from harness.ir import Dialect, Lifetime
from harness.ir.nnapi.fit import form_beyond_nnapi
from harness.ir.signature import decode
from harness.ir.validate import check_case
from harness.reference.answers import with_reference_outputs


def swept(subject, *forms):
    found = design(subject, forms, "test")
    return [case for _, case in found.rows()], found


def decoded(case):
    return decode(case.graphs[0], case.graphs[0].operations[0])[0]


@pytest.fixture(scope="module")
def convolutions():
    return swept(partial(alone, operation="CONV_2D"), "uint8", "int8_per_channel")


def test_nearly_every_pair_of_a_convolutions_classes_makes_a_case(convolutions):
    cases, found = convolutions
    assert len(found.met) > 3000
    assert len(found.abandoned) < 0.01 * len(found.met)
    assert all(len(goal) == 2 for goal in found.abandoned)
    assert len(cases) < 0.15 * len(found.met)


def test_the_classes_show_in_the_cases(convolutions):
    ops = list(map(decoded, convolutions[0]))
    assert {(op.window.size, op.window.stride) for op in ops} >= {((1, 1), (2, 2)), ((2, 2), (2, 2))}
    assert any(op.window.dilation[0] != op.window.dilation[1] for op in ops)
    assert any(op.window.padding[0][0] >= op.window.span[0] for op in ops)
    assert any(max(op.input.shape) > 2048 for op in ops)
    assert any(op.input.scale * op.filter.scale > op.output.scale for op in ops)
    assert any(op.activation == 1 and op.output.zero_point > op.output.kind.bounds[0] for op in ops)


def test_a_case_is_in_nnapis_dialect_exactly_if_nnapi_can_take_it(convolutions):
    dialects = [(case.graphs[0].dialect, bool(form_beyond_nnapi(case.graphs))) for case in convolutions[0]]
    assert set(dialects) == {(Dialect.NNAPI, False), (Dialect.GENERAL, True)}


def test_most_quantised_results_are_not_saturated(convolutions):
    results = [case.outputs[0] for case in convolutions[0] if case.outputs[0].type.size > 20]
    lively = [y for y in results if len(np.unique(y.array())) > 5]
    assert len(lively) > 0.7 * len(results)


def test_only_an_operation_that_moves_data_has_a_result_that_is_not_finite():
    for operation, has_one in [("TRANSPOSE", True), ("TANH", False), ("EXP", False)]:
        cases, _ = swept(partial(alone, operation=operation), "float16")
        assert any(not np.isfinite(case.outputs[0].array()).all() for case in cases) == has_one
        assert any(np.isinf(case.graphs[0].operands[0].array()).any() for case in cases) == (
            operation != "EXP"
        )


def test_each_producer_feeds_each_consumer_and_each_result_has_each_use():
    producers, consumers = ("CONV_2D", "MEAN", "TRANSPOSE"), ("RELU", "BATCH_MATMUL", "MAX_POOL_2D")
    cases, _ = swept(partial(pair, producers=producers, consumers=consumers), "float32", "int8")
    assert {case.name for case in cases} == {f"{a}_{b}" for a in producers for b in consumers}
    uses = set()
    for graph in (case.graphs[0] for case in cases):
        first, *others = graph.operations
        readers = sum(first.outputs[0] in op.inputs for op in others)
        uses.add((first.type, readers, graph.operands[first.outputs[0]].lifetime is Lifetime.OUTPUT))
    assert uses == {(name, *use) for name in producers for use in [(1, False), (2, False), (1, True)]}


@pytest.mark.parametrize("name", BLOCKS)
def test_each_class_of_a_block_is_valid_and_has_the_answers_of_the_whole_graph(name):
    cases, found = swept(partial(block_case, name=name), *["float16"] * (name != "boundary"), "int8", "int16")
    assert [goal for goal in found.abandoned if len(goal) == 1] == []
    for case in cases[:6]:
        check_case(case)
        assert len(case.graphs[0].operations) > 1
        assert with_reference_outputs(case) == case
