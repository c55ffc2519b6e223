"""Checks: seeded data, inferred outputs, and expected values from the reference."""

import re
from pathlib import Path

import numpy as np
import pytest

from harness.ir import Lifetime
from harness.ir.signature import F16, I8, I32, PER_CHANNEL, U8

CONV = 'Op("CONV_2D", Random([1, 4, 5, 2], -1, 2), Weights([4, 2, 3, 2]), Bias([4]), 1, 1, 1, 0{})'


def arrays(case):
    main = case.graphs[0]
    return [main.operands[i].array() for i in main.inputs + main.outputs]


def real(operand):
    return (operand.array().astype(float) - operand.type.zero_point) * (operand.type.scale or 1)


def test_a_check_gives_a_case_for_each_layout_and_type(load):
    cases = load(f'Check("Conv", "float int8", {CONV.format(", LAYOUT")})')
    types = ["float32", "relaxed", "float16", "int8"]
    assert [case.name for case in cases] == [f"t_conv_{a}_{b}" for a in ("nhwc", "nchw") for b in types]
    assert [case.relaxed for case in cases[:4]] == [False, True, False, False]
    assert [case.outputs[0].type.kind for case in cases[2:4]] == [F16, I8]
    for nhwc, nchw in zip(arrays(cases[0]), arrays(cases[4]), strict=True):
        assert np.array_equal(nhwc.transpose(0, 3, 1, 2), nchw)


def test_expected_values_and_shapes_are_the_operations(load):
    (case,) = load('Check("x", "float32", Op("NEG", Op("SUB", Random([3, 1]), Random([4]), 0)))')
    for a, b, out in map(arrays, case.each_set()):
        assert np.array_equal(out, b - a)


def test_the_data_is_the_same_everywhere_and_ignores_other_checks(load):
    text = 'Check("x", "float32", Op("NEG", Random([8], 0, 99, 1)))'
    (case,) = load(text)
    assert arrays(case)[0].tolist() == [5, 22, 0, 73, 16, 31, 33, 13]
    assert load('Check("y", "float32", Op("NEG", Random([8])))\n' + text)[1] == case


def test_the_first_type_runs_a_b_a_with_the_same_weights(load):
    first, other = load(f'Check("x", "uint8 float32", {CONV.format("")})')
    a, b, again = first.each_set()
    assert (a == again, other.more_sets) == (True, ())
    assert all((x != y).mean() > 0.9 for x, y in zip(arrays(a), arrays(b), strict=True))
    cases = load(f'Check("x", "float", {CONV.format("")}, repeat="relaxed float16")')
    assert [len(case.more_sets) for case in cases] == [0, 2, 2]


def test_quantised_forms_are_calibrated_to_the_float_one(load):
    exact, *quantised = load(f'Check("x", "float32 quant8 per_channel", {CONV.format("")})')
    for case in quantised[:2]:
        (out,) = case.outputs
        assert np.abs(real(out) - real(exact.outputs[0])).max() < 3 * out.type.scale
        assert np.ptp(out.array().astype(int)) >= 250
    x, weights, bias = (operand.type for operand in quantised[0].graphs[0].operands[:3])
    assert (x.kind, x.zero_point, bias.kind) == (U8, 85, I32)
    assert bias.scale == pytest.approx(x.scale * weights.scale)
    weights = quantised[3].graphs[0].operands[1].type
    assert weights.kind is PER_CHANNEL
    assert max(weights.channel_scales) > 15 * min(weights.channel_scales)


def test_an_operation_can_fix_its_outputs_quantisation_and_a_spec_can_choose_it(load):
    fixed, chosen = load("""
        Check("fixed", "int8", Op("LOGISTIC", Random([9]), within=(0, 9)))
        Check("chosen", "int8", Op("HARD_SWISH", Random([9]), within=Steps(0.25, 100)))
    """)
    types = [case.outputs[0].type for case in (fixed, chosen)]
    assert [(each.scale, each.zero_point) for each in types] == [(1 / 256, -128), (0.25, -28)]


def test_weights_keep_off_the_lowest_stored_value(load):
    cases = load('Check("x", "quant8", Op("RELU", Weights([99], -1, 1, 1, constant=False)))')
    assert [arrays(case)[0].min() for case in cases] == [1, -127]


def test_each_kind_of_data(load):
    shuffled, jittered, relaxed, whole, flags = (
        arrays(case)[0]
        for case in load("""
            Check("a", "float32", Op("NEG", Shuffled([4, 9], 0, 8, axis=1)))
            Check("b", "float32", Op("NEG", Values([[10, 20, 30]], jitter=1)))
            Check("c", "relaxed", Op("NEG", Values([1.0001])))
            Check("d", "int32", Op("NEG", Values([1.5, -2])))
            Check("e", "bool", Op("LOGICAL_NOT", Random([999])))
        """)
    )
    assert np.sort(shuffled).tolist() == [list(range(9))] * 4
    assert len(np.unique(shuffled, axis=0)) == 4
    assert 0 < np.abs(jittered - [10, 20, 30]).min() <= np.abs(jittered - [10, 20, 30]).max() <= 1
    assert (relaxed.tolist(), whole.tolist()) == ([1], [1500, -2000])
    assert 0.4 < flags.mean() < 0.6


def test_functions_are_subgraphs(load):
    (case,) = load("""
        below = lambda x, limit: Op("LESS", x, limit)
        double = lambda x, limit: Op("ADD", x, x, 0)
        Check("x", "float32", Op("WHILE", below, double, Values([3]), Values([40])))
    """)
    assert (len(case.graphs), arrays(case)[-1].tolist()) == (3, [48])


def test_outputs_can_be_chosen_ignored_and_read_again(load):
    (case,) = load("""
        Configuration.use_shm_for_weights = True
        halves = Op("SPLIT", Values([1, 2, 3, 4]), 0, 2, outputs=2, ignored=0)
        Check("x", "float32", halves, Op("MUL", halves[1], Values([10], constant=True), 0))
    """)
    assert [(x.ignored, x.array().tolist()) for x in case.outputs] == [(1, []), (0, [3, 4]), (0, [30, 40])]
    assert Lifetime.SHARED_CONSTANT in {x.lifetime for x in case.graphs[0].operands}


IF = 'Op("IF", Values([1], to="TENSOR_BOOL8"), {0}, {0}, Random([2]))'
NMS = 'Op("BOX_WITH_NMS_LIMIT", Random([40, 2], 0, 1), Values([[0, 0, 1, 1] * 2] * 40), [0] * 40, {})'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('Check("x", "flaot", Op("NEG", Random([2])))', 'unknown type "flaot"; did you mean "float"?'),
        ('Check("x", "", Op("NEG", Random([2])))', "needs at least one type"),
        ('Check("x", Op("NEG", Random([2])))', "types are words in one string"),
        ('Check("x", "float32")', "a check needs a result"),
        ('Check("x", "float32", Random([2]))', "come from Op(...)"),
        ('Check("x", "uint8", Op("NEG", Random([2])))', 'case "t_x_uint8": NEG: input 0 (input, "input") is'),
        ('Check("x", "float32", Op("TOPK_V2", Random([2]), 1))', "give it outputs=2"),
        ('Check("x", "float32", Op("NEG", [1.5]))', "[1.5] cannot be an input of Op()"),
        ('Check("x", "uint8", Op("RELU", Bias([2])))', "comes after an input and its weights"),
        ('Check("x", "float32", Op("FILL", [2], Random([3], to="FLOAT32")))', "is a scalar"),
        ('Check("x", "float16", Op("NEG", Values([1e6])))', "numbers up to ±65504"),
        (f'Check("x", "uint8", {IF.format("lambda x: Op(ADD, x, x, 0)")})', "needs within=(low, high)"),
        (f'Check("x", "float32", {IF.format("lambda x: Op(ADD, x, Random([2]), 0)")})', "its own arguments"),
        (f'Check("x", "float32", {NMS.format("0.5, -1, 0, 2.0, 1.0, 0.0, outputs=4")})', 'repeat=""'),
        ('Op("NEG", Random([2]))[1]', "NEG has outputs 0 to 0, not 1"),
        ('Op("NEG", Random([2]), to=[None, None])', "lists 2 types"),
        ("Random([2, 0])", "each at least 1"),
        ("Random([2], 5, 1)", "the lower first"),
        ("Random([2], step=0)", "a step must be finite and above 0"),
        ("Random([2], const=True)", 'Random has no option "const"'),
        ("Random([10**6, 10**6])", "limit"),
        ("Shuffled([2], axis=1)", "shape [2] has no axis 1"),
        ("Values([[1], [2, 3]])", "nested unevenly"),
        ("Steps(0.5, -3)", "a zero point from 0 to 255"),
    ],
)
def test_a_mistake_names_its_line_and_its_cause(refusal, text, message):
    said = refusal(f'ADD = "ADD"\n{text}')
    assert said.startswith(":2: ")
    assert message in said


def test_the_manuals_check_gives_the_cases_that_it_lists(load):
    page = (Path(__file__).parents[2] / "docs" / "specs.md").read_text(encoding="utf-8")
    section = page.partition("## Checks")[2]
    spec, listing = (re.search(f"```{kind}\n(.*?)```", section, re.DOTALL)[1] for kind in ("python", "text"))
    assert [case.name for case in load(spec, "conv.mod.py")] == listing.split()
