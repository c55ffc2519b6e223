"""What each fault does to a case small enough to follow, and how faults are named."""

import json

import numpy as np
import pytest
from msgspec.structs import replace

from harness.backends.reference import ReferenceBackend
from harness.errors import ConfigError
from harness.faults import KINDS
from harness.faults.scheduling import FUSED_PAIRS
from harness.ir import DataType
from harness.ir.signature import F32, I32, PER_CHANNEL, U8
from harness.judge import compare
from harness.reference.answers import with_reference_outputs
from tests.support.cli import harness
from tests.support.faults import chain, faulty, link, shuffled_again, with_inputs
from tests.support.generators import Draw
from tests.support.graphs import compute, constant, entry, result, single, tensor


def image(*rows):
    return tensor(F32, np.array(rows)[None, :, :, None])


def times(values, multiplier):
    """uint8 values, counted from 10, times a real number."""
    return single("PRELU", [tensor(U8, values, multiplier, 10), constant(U8, [1], 1)], result(U8, (), 1, 10))


ROW, SQUARE = image([2, 4, 8]), image([1, 2], [3, 4])
PIXEL = tensor(U8, [[[[10]]]], 1)
SCALED = constant(PER_CHANNEL, [[[[1]]], [[[1]]]], axis=0, scales=[1, 3])
BRIGHT = tensor(U8, [255] * 200, 1)
PLANES = tensor(F32, [[[[1, 2]], [[30, 40]]]])

# The case, its right answer, and the faulty one.
EXAMPLES = {
    "requantize-truncates": (times([11, 9], 1.75), [12, 8], [11, 9]),
    "zero-point-ignored": (times([11], 2), [12], [32]),
    "pad-with-zero": (
        single("PAD", [tensor(U8, [7], 1, 5), constant(I32, [[1, 0]])], result(U8, (), 1, 5)),
        [5, 7],
        [0, 7],
    ),
    "per-channel-as-per-tensor": (
        single("CONV_2D", [PIXEL, SCALED, constant(I32, [0, 0]), 2, 1, 1, 0], result(U8, (), 1)),
        [10, 30],
        [10, 10],
    ),
    "same-padding-wrong-side": (single("MAX_POOL_2D", [ROW, 1, 2, 1, 2, 1, 0], result(F32)), [4, 8], [2, 8]),
    "pool-divisor-counts-padding": (
        single("AVERAGE_POOL_2D", [ROW, 1, 2, 1, 2, 1, 0], result(F32)),
        [3, 8],
        [3, 4],
    ),
    "wraps-instead-of-saturating": (times([140, 4], 2), [255, 0], [14, 254]),
    # 51,000 is -14,536 in 16 bits.
    "narrow-accumulator": (single("MEAN", [BRIGHT, constant(I32, [0]), 1], result(U8, (), 1)), [255], [0]),
    "hidden-fp16": (single("ABS", [tensor(F32, [2049, 70000])], result(F32)), [2049, 70000], [2048, np.inf]),
    "width-height-swapped": (single("MAX_POOL_2D", [SQUARE, 2, 1, 2, 2, 1, 0], result(F32)), [2], [3]),
    "layout-ignored": (
        single("MAX_POOL_2D", [PLANES, 2, 1, 1, 2, 1, 0, True], result(F32)),
        [2, 40],
        [30, 40],
    ),
    "resize-half-pixel-ignored": (
        single("RESIZE_BILINEAR", [ROW, 1, 1, False, False, True], result(F32)),
        [4],
        [2],
    ),
    "channel-tail": (times([[11, 12, 13, 14, 15]], 1), [11, 12, 13, 14, 15], [11, 12, 13, 14, 10]),
    "activation-dropped": (single("ADD", [tensor(F32, [-3]), tensor(F32, [1]), 1], result(F32)), [0], [-2]),
    "rescale-skipped": (
        single("MAXIMUM", [tensor(U8, [3], 2), tensor(U8, [5], 1)], result(U8, (), 1)),
        [6],
        [5],
    ),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_fault_gives_its_own_wrong_answer(name):
    case, right, wrong = EXAMPLES[name]
    assert compute(case)[0].ravel().tolist() == right
    assert faulty(case, name)[0][0].ravel().tolist() == wrong


def passes(case, *faults):
    sets = zip(case.each_set(), faulty(case, *faults), strict=True)
    return [compare(each, outputs, "exact").passed for each, outputs in sets]


def test_a_fusion_bug_needs_both_of_a_pair_and_either_names_it():
    for operation in sorted({name for pair in FUSED_PAIRS for name in pair}):
        assert passes(link(Draw(0), operation, Draw(1).tensor(F32, (1, 4, 4, 3))), "fusion-bug") == [True]
    pair = chain(Draw(0), ["CONV_2D", "RELU"])
    assert [passes(pair, f"fusion-bug@{op}")[0] for op in ("CONV_2D", "RELU", "ADD")] == [False, False, True]
    assert passes(chain(Draw(0), ["RELU", "CONV_2D"]), "fusion-bug") == [True]


def test_a_placeholder_is_never_fused():
    case = chain(Draw(0), ["CONV_2D", "ADD"])
    assert passes(case, "fusion-bug") == [False]
    (graph,) = case.graphs
    _, zero, activation = graph.operations[1].inputs
    operands = list(graph.operands)
    operands[zero], operands[activation] = constant(F32, [0]), constant(DataType.INT32, 0)
    graph = replace(graph, operands=tuple(operands), inputs=graph.inputs[:1])
    assert passes(with_reference_outputs(replace(case, graphs=(graph,))), "fusion-bug") == [True]


def test_a_stale_output_lags_by_one_execution_and_starts_afresh_with_each_compilation():
    a = chain(Draw(0), ["TANH", "LOGISTIC", "RELU"])
    b = with_inputs(a, lambda x, _: -x)
    backend = ReferenceBackend(entry("{backend: reference, faults: [stale-output]}"))
    backend.open()
    for first, second in ((a, b), (b, a)):
        outcome = backend.run(first.followed_by([second, first]).job())
        got = [outputs[0].tobytes() for outputs in (outcome.outputs, *outcome.more_outputs)]
        assert got == [each.outputs[0].data for each in (first, first, second)]


def test_a_limit_spares_the_other_operations():
    case = chain(Draw(0), ["SUB", "TANH", "MAXIMUM"])
    tail = [faulty(case, f"channel-tail{limit}")[0][0][..., -1] for limit in ("", "@SUB", "@CONV_2D")]
    assert [values.any() for values in tail] == [False, True, True]
    assert (passes(case, "channel-tail@SUB"), passes(case, "channel-tail@CONV_2D")) == ([False], [True])


def test_all_faults_combine():
    assert passes(shuffled_again(chain(Draw(0), ["CONV_2D", "ADD"], U8)), *KINDS) == [False, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hidden-fp6", 'unknown fault "hidden-fp6"; did you mean "hidden-fp16"'),
        ("hidden-fp16@conv_2d", 'unknown operation "conv_2d" .* did you mean "CONV_2D"'),
        ("rescale-skipped@", 'unknown operation "" .* it affects CONCATENATION'),
        ("rescale-skipped@TILE", "does not affect TILE; it affects CONCATENATION, MAXIMUM"),
    ],
)
def test_a_wrong_name_is_a_configuration_error(text, message):
    with pytest.raises(ConfigError, match=message):
        ReferenceBackend(entry(f'{{backend: reference, faults: ["{text}"]}}'))


def test_the_command_lists_each_fault_with_its_operations():
    listed = {row["name"]: row for row in json.loads(harness("faults", "--json").stdout)}
    assert len(listed) == 17
    assert listed["pool-divisor-counts-padding"]["operations"] == ["AVERAGE_POOL_2D", "L2_POOL_2D"]
    assert "activation-dropped: Skips a fused activation.\n    ADD " in harness("faults").stdout
