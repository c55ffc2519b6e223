"""A bounded case passes on any correct device, and still fails on a wrong one."""

import json

import numpy as np
import pytest
from msgspec.structs import replace

from harness.dsl.auto import derive
from harness.engine.modes import case_in_mode
from harness.errors import InputError
from harness.faults import Fault, machine_for
from harness.formats.cases import read_cases, write_cases
from harness.generator.graphs import random_graph
from harness.ir import Case, Dialect, Graph, Lifetime, Operation
from harness.ir.modes import Mode
from harness.ir.signature import BOOL8, F16, F32, I8, I16, I32, U8
from harness.judge import Profile, bounds, compare
from harness.judge.comparison import wrong_elements
from harness.judge.relaxed import as_in_float16, relaxed
from harness.judge.strict import only_moves
from harness.judge.tolerance import tolerance_for
from harness.reference import Machine, Rounding
from harness.reference.activations import outputs_of
from harness.reference.answers import with_reference_outputs
from tests.support.graphs import compute, constant, general, omitted, result, single, tensor


def bounded(operation, inputs, output, **flags):
    return with_reference_outputs(general(single(operation, inputs, output, bounded=True, **flags)))


def chain(x, *steps, **flags):
    """Each step is an operation, its further inputs, and its result."""
    operands, operations = [x], []
    for operation, others, y in steps:
        alone, first = single(operation, others, y).graphs[0].operands, len(operands)
        operands += [*alone[:-1], replace(y, lifetime=Lifetime.TEMPORARY)]
        operations.append(
            Operation(operation, tuple(range(first - 1, len(operands) - 1)), (len(operands) - 1,))
        )
    operands[-1] = replace(operands[-1], lifetime=Lifetime.OUTPUT)
    named = tuple(replace(each, name=f"op{i}") for i, each in enumerate(operands))
    graph = Graph(named, tuple(operations), (0,), (len(operands) - 1,), Dialect.GENERAL)
    return with_reference_outputs(Case("chain", (graph,), bounded=True, **flags))


def passes(case, values):
    want = case.outputs[0].array()
    return compare(case, [np.reshape(values, want.shape).astype(want.dtype)], "strict").passed


def needs_allowance(case, values):
    return passes(case, values) and not passes(replace(case, bounded=False), values)


def halved(case):
    return compute(case, machine_for([Fault("hidden-fp16")], Rounding.DOUBLE))[0]


def dense(kind, length, draw):
    rng = np.random.default_rng(length)
    x, w = (draw(rng, (rows, length)).astype(kind.dtype) for rows in (6, 8))
    inputs = [tensor(kind, x), constant(kind, w), constant(kind, np.zeros(8)), 0]
    return bounded("FULLY_CONNECTED", inputs, result(kind)), x[:, None] * w


DRAWS = {
    "mixed": lambda rng, shape: rng.uniform(-4, 4, shape),
    "negative": lambda rng, shape: rng.uniform(-2, -0.1, shape),
    "nearly constant": lambda rng, shape: rng.uniform(1.1, 1.102, shape),
    "subnormal products": lambda rng, shape: rng.uniform(0.006, 0.0075, shape),
}


@pytest.mark.parametrize("kind", [F32, F16])
@pytest.mark.parametrize("length", [9, 200, 4000])
@pytest.mark.parametrize("values", DRAWS)
def test_a_sum_may_have_any_order_and_a_narrow_accumulator(kind, length, values):
    case, terms = dense(kind, length, DRAWS[values])
    lanes = np.pad(terms, [(0, 0), (0, 0), (0, -length % 8)]).reshape(6, 8, -1, 8)
    flushed = np.where(np.abs(terms) < np.finfo(kind.dtype).tiny, 0, terms)
    for ordered in (terms, terms[..., ::-1], lanes.cumsum(2)[:, :, -1], flushed):
        assert passes(case, ordered.cumsum(-1)[..., -1])


@pytest.mark.parametrize(("kind", "length"), [(F32, 9), (F32, 4000), (F16, 9), (F16, 72)])
def test_one_lost_term_in_one_element_fails(kind, length):
    case, terms = dense(kind, length, DRAWS["mixed"])
    got = case.outputs[0].array().copy()
    got[2, 3] -= np.median(np.abs(terms[2, 3]))
    assert "has 1 of 48 elements wrong" in compare(case, [got]).message


@pytest.mark.parametrize("length", [9, 4000])
def test_float16_fails_a_float32_case_unless_the_device_is_relaxed(length):
    case, _ = dense(F32, length, DRAWS["mixed"])
    assert (passes(case, halved(case)), passes(relaxed(case), halved(case))) == (False, True)
    assert list(as_in_float16(relaxed(case))) == []


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_finite_answer_must_be_finite(value):
    root = ("SQRT", [], result(F16))
    case = chain(tensor(F16, [-1, 0, 1e-6, 3]), ("RELU", [], result(F16)), root, ("TANH", [], result(F16)))
    for place in range(4):
        assert not passes(case, np.where(np.arange(4) == place, value, case.outputs[0].array()))


def test_nan_and_infinity_spoil_only_their_own_elements():
    rows = [[np.nan, 1], [np.inf, 1], [1, 2]]
    case = bounded("REDUCE_SUM", [tensor(F32, rows), constant(I32, [1]), False], result(F32))
    assert passes(case, [np.nan, np.inf, 3 + 1e-6])
    for got in ([0, np.inf, 3], [np.nan, 3e38, 3], [np.nan, -np.inf, 3], [np.nan, np.inf, 3.001]):
        assert not passes(case, got)


def test_an_intermediate_that_overflows_float16_need_not_be_rounded():
    scaled = (("MUL", [constant(F16, [factor]), 0], result(F16)) for factor in (256, 1 / 256))
    case = chain(tensor(F16, [300, 2]), *scaled)
    assert case.outputs[0].array().tolist() == [np.inf, 2]
    assert (passes(case, [300, 2]), passes(case, [300, 2.1])) == (True, False)


def test_a_large_argument_is_vague_and_a_small_one_is_not():
    x = np.array([0.5, 1000.1], np.float32)
    case = bounded("SIN", [tensor(F32, x)], result(F32), relaxed=True)
    assert needs_allowance(case, halved(case))
    assert not passes(case, np.sin(x) + np.array([0.03, 0]))


def test_a_nearly_constant_row_is_vague_and_its_neighbour_is_not():
    noise = np.random.default_rng(0).normal(size=(2, 64))
    x = (np.array([[100], [0]]) + noise * [[0.01], [1]]).astype(np.float32)
    case = bounded("LAYER_NORMALIZATION", [tensor(F32, x), omitted(F32), omitted(F32), -1, 1e-9], result(F32))
    centred = x - x.cumsum(1)[:, -1:] / 64
    got = centred / np.sqrt(np.square(centred).mean(1, keepdims=True))
    assert needs_allowance(case, got)
    assert not passes(case, got + np.array([[0], [1e-4]]))


def test_squares_may_underflow_where_their_roots_do_not():
    case = bounded("L2_NORMALIZATION", [tensor(F32, [[1e-4, 3e-5]]), -1], result(F32), relaxed=True)
    assert needs_allowance(case, halved(case))


def test_dequantising_may_cross_a_threshold_unless_it_is_exact():
    for scale, stored, may_flip in ((0.1, 10, True), (0.125, 8, False)):
        case = bounded("FLOOR", [tensor(I8, [stored], scale)], result(I8, (), 0.125))
        assert passes(case, [0]) == may_flip


def test_a_running_sum_may_stall():
    x = np.full(3000, 1.1, np.float16)
    case = bounded("CUMSUM", [tensor(F16, x), 0, False, False], result(F16))
    assert needs_allowance(case, x.cumsum())
    assert not passes(case, x.cumsum() - x)


THIRDS = ("MUL", [constant(F32, [1 / 3]), 0], result(F32))


def test_a_step_may_flip_only_at_its_threshold_and_only_after_rounding():
    case = chain(tensor(F32, [3, 4]), THIRDS, ("FLOOR", [], result(F32)))
    assert [passes(case, got) for got in ([0, 1], [1, 0], [-1, 1])] == [True, False, False]
    assert not passes(bounded("FLOOR", [tensor(F32, [1])], result(F32)), [0])


@pytest.mark.parametrize("operation", ["EQUAL", "LESS", "GREATER_EQUAL"])
def test_a_comparison_may_flip_only_at_its_threshold(operation):
    near = np.nextafter(np.float32(1), np.float32(2))
    case = chain(tensor(F32, [3, 3, 4]), THIRDS, (operation, [constant(F32, [1, near, 1])], result(BOOL8)))
    want = case.outputs[0].array()
    assert [passes(case, want ^ flip) for flip in np.eye(3, dtype=bool)] == [True, True, False]


def test_an_index_may_be_that_of_a_near_tie():
    x = tensor(F32, [[1.0002, 0, 0, 1.0001, 0, 0], [2, 0, 0, 1, 0, 0]])
    case = bounded("ARGMAX", [x, 1], result(I32), relaxed=True)
    assert [passes(case, got) for got in ([3, 0], [0, 3], [4, 0])] == [True, False, False]
    assert not passes(bounded("ARGMAX", [tensor(I8, [[5, 5, 4]], 1), 1], result(I32)), [1])


def test_a_step_is_carried_by_the_gain_that_follows_and_a_dropped_rescale_fails():
    x = tensor(I8, np.arange(-40, 40), 0.1)
    case = chain(x, ("RELU", [], result(I8, (), 0.4)), ("RELU", [], result(I8, (), 0.05)))
    fused = np.maximum(x.array(), 0) * 2
    assert needs_allowance(case, fused)
    assert not passes(case, fused // 2)


def test_one_quantised_operation_gains_nothing():
    x = tensor(I8, np.arange(-40, 40), 0.1)
    case = bounded("ADD", [x, x, 0], result(I8, (), 0.3))
    assert not passes(case, case.outputs[0].array() + 2 * np.eye(80, dtype=int)[7])


def test_a_table_is_excused_only_where_the_function_bends():
    stored = np.arange(100, 32000, 7)
    case = bounded("RSQRT", [tensor(I16, stored, 2**-13)], result(I16, (), 3e-4))
    knots = np.arange(128, 32769, 128)
    want, table = case.outputs[0].array(), np.interp(stored, knots, (knots * 2.0**-13) ** -0.5 / 3e-4)
    got = np.where(stored < 128, want, np.rint(table))
    assert np.abs(got - want).max() > 100
    assert passes(case, got)
    assert not passes(case, want + np.where(stored > 31990, 100, 0))


@pytest.mark.parametrize("number", range(12))
def test_random_chains_pass_with_each_freedom(number):
    case = random_graph(7, number, 8, "float32")
    in_float16 = compute(case, machine_for([Fault("hidden-fp16")], Rounding.DOUBLE))
    assert compare(relaxed(case), in_float16, "strict").passed
    rng = np.random.default_rng(number)
    for form in derive(case, ["quant8"]):
        main = form.graphs[0]
        written = [(op, op.outputs[0]) for op in main.operations[:-1]]
        rounded = {i for op, i in written if not only_moves(main, op, main.operands[i].type)}

        def stepped(index, values, rounded=rounded):
            if index not in rounded:
                return values
            return (values + rng.integers(-1, 2, values.shape)).clip(0, 255).astype(np.uint8)

        assert form.bounded
        assert compare(form, outputs_of(form, stepped), "strict").passed
        assert all(compare(form, compute(form, Machine(rounding)), "strict").passed for rounding in Rounding)


def test_moved_data_stays_exact_under_strict():
    case = bounded("RESHAPE", [tensor(F16, [1e-6, 1]), constant(I32, [-1])], result(F16))
    assert (passes(case, [1e-6, 1]), passes(case, [0, 1]), passes(case, [1e-6, 1.001])) == (
        True,
        False,
        False,
    )


@pytest.mark.parametrize(("spread", "operations", "biased"), [(100, 1, True), (2, 1, False), (100, 2, False)])
def test_bias_is_judged_only_where_errors_would_average_out(spread, operations, biased):
    x = tensor(I8, np.random.default_rng(0).integers(-spread, spread, 4096), 0.1)
    adding = [("ADD", [constant(I8, [1], 0.05), 0], result(I8, (), 0.1))] * operations
    case = chain(x, *adding)
    assert ("is biased" in compare(case, [case.outputs[0].array() - 1], "strict").message) == biased


def test_the_message_and_the_marked_elements_agree():
    case, terms = dense(F16, 200, DRAWS["mixed"])
    want, got = case.outputs[0].array(), terms.cumsum(-1)[..., -1]
    assert needs_allowance(case, got)
    got[1, 2] += 50
    wrong, _ = wrong_elements(want, got, tolerance_for(case, F16, Profile.CTS, 0))
    assert np.argwhere(wrong).tolist() == [[1, 2]]
    message = compare(case, [got]).message
    assert "has 1 of 48 elements wrong; the worst is at [1, 2]" in message
    assert message.endswith("for its arithmetic)")


def test_a_pass_within_the_plain_tolerance_derives_nothing():
    case, _ = dense(F32, 9, DRAWS["negative"])
    before = bounds.allowances.cache_info()
    assert passes(case, case.outputs[0].array() + 1e-6)
    assert bounds.allowances.cache_info() == before


def test_only_a_file_with_a_bounded_case_has_version_4(tmp_path):
    x = tensor(U8, [1, 2], 0.5)
    case = with_reference_outputs(single("RELU", [x], result(U8, (), 0.5), bounded=True))
    assert case_in_mode(case, Mode.QUANTIZATION_COUPLING).bounded
    for each, version in ((replace(case, bounded=False), 1), (case, 4)):
        path = tmp_path / f"{version}.cases.json"
        write_cases([each], path)
        assert (json.loads(path.read_text())["format_version"], read_cases(path)) == (version, [each])
    path.write_text(path.read_text().replace('"format_version":4', '"format_version":3'))
    with pytest.raises(InputError, match='needs a "format_version" of 4'):
        read_cases(path)


def test_the_lean_of_a_16_bit_table_is_no_bias():
    stored = np.random.default_rng(0).integers(33, 667, 4096)
    case = bounded("RSQRT", [tensor(I16, stored, 1e-3)], result(I16, (), 1.7e-4))
    knots = np.arange(0, 32768, 128).clip(1)
    lines = np.interp(stored, knots, np.minimum((knots * 1e-3) ** -0.5 / 1.7e-4, 32767))
    got = np.where(stored < 128, case.outputs[0].array(), lines).astype(np.int16)
    assert (got - case.outputs[0].array()).mean() > 32
    assert compare(case, [got], "strict").message == ""
