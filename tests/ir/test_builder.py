"""The graph builder."""

import numpy as np
import pytest

from harness.ir import DataType, InvalidGraph, Job, Lifetime, Operand, TensorType
from harness.ir.builder import GraphBuilder, scalar_type
from harness.ir.signature import F16, F32, I32, U8
from harness.reference import Interpreter

REAL = TensorType(F32)
RESULT = Operand("result", REAL, Lifetime.TEMPORARY)


def applied(builder, operation, *inputs):
    (output,) = builder.emit(operation, inputs, builder.check(operation, inputs, [RESULT]))
    return output


def values_of(graph):
    return [tensor.values.tolist() for tensor in Interpreter().run(Job((graph,), ()))]


@pytest.fixture
def builder():
    built = GraphBuilder()
    built.tensor("x", REAL, [[1], [-2]], Lifetime.INPUT)
    return built


def test_shapes_are_inferred_and_outputs_keep_their_order(builder):
    total = applied(builder, "ADD", 0, builder.tensor("y", REAL, [10, 20]), builder.scalar("act", 0, F32))
    negated = applied(builder, "NEG", 0)
    graph = builder.graph([negated, total])
    assert graph.operands[total].type.shape == (2, 2)
    assert graph.inputs == (0,)
    assert values_of(graph) == [[[-1], [2]], [[11, 21], [8, 18]]]


def test_an_invalid_operation_names_its_operand_and_adds_nothing(builder):
    wrong = builder.tensor("wrong", TensorType(I32), [1])
    with pytest.raises(InvalidGraph, match='"wrong"'):
        builder.check("MAXIMUM", [0, wrong], [RESULT])
    assert builder.checkpoint() == (2, 0)


def test_the_caller_chooses_only_a_type_that_the_signature_leaves_open(builder):
    chosen = TensorType(U8, (), 0.5, 3)
    (quantized,) = builder.infer("QUANTIZE", [0], 1, lambda _, kinds: chosen)
    assert quantized == chosen.with_shape((2, 1))
    inputs = [*builder.emit("QUANTIZE", [0], [quantized]), builder.tensor("shape", TensorType(I32), [2])]
    assert builder.infer("RESHAPE", inputs, 1, lambda *_: REAL) == [chosen.with_shape((2,))]


def test_rolling_back_forgets_operands_operations_and_keys(builder):
    kept = builder.add(Operand("kept", REAL.with_shape((1,)), Lifetime.INPUT), "kept")
    before = builder.checkpoint()
    gone = applied(builder, "NEG", builder.add(builder.operands[0], "gone"))
    builder.roll_back(before)
    assert (builder.checkpoint(), builder.places, builder.needed([gone])) == (before, {"kept": kept}, [])


def test_pruning_keeps_what_the_outputs_need(builder):
    applied(builder, "EXP", 0)
    last = applied(builder, "NEG", applied(builder, "ABS", 0))
    graph, places = builder.pruned([last])
    assert [op.type for op in graph.operations] == ["ABS", "NEG"]
    assert places == {0: 0, 2: 1, 3: 2}
    assert values_of(graph) == [[[-1], [-2]]]


@pytest.mark.parametrize(
    ("value", "like", "kind"),
    [(True, F32, "BOOL"), (np.int64(1), F16, "INT32"), (1.0, U8, "FLOAT32"), (1.0, F16, "FLOAT16")],
)
def test_a_plain_number_has_the_type_that_a_signature_reads(value, like, kind):
    assert scalar_type(value, like) == TensorType(DataType(kind))
