import pytest

from harness.ir import Operation


def spec(variations, shape=(2,), values=(-1, 2), extra="", kind='"TENSOR_FLOAT32"', quantisation=""):
    """One operation that copies `x` to `y`, with `p` as a second input where `extra` declares it."""
    return f"""
x = Input("x", ({kind}, {list(shape)}, {quantisation}))
y = Output("y", ({kind}, {list(shape)}, {quantisation}))
p = {extra or None}
Model().Operation("RESHAPE", x, *([p] if p else [])).To(y)
example = Example({{x: {list(values)}, y: {list(values)}}})
example.{variations}
"""


@pytest.fixture
def vary(load):
    """Each case's operands by name, without the implicit variations."""

    def vary(variations, **keywords):
        cases = load(spec(variations, **keywords) + "example.DisableLifeTimeVariation()")
        return {c.name.removeprefix("t_"): {x.name: x for x in c.graphs[0].operands} for c in cases}

    return vary


def stored(operand):
    return operand.array().tolist()


def test_groups_multiply_in_order(load):
    cases = load(
        spec("AddVariations('float16', 'INT32', includeDefault=False).AddRelaxed(defaultName='full')")
    )
    assert [(case.name, case.relaxed) for case in cases] == [
        ("t_float16_full", False),
        ("t_float16_full_all_inputs_as_internal", False),
        ("t_float16_relaxed", True),
        ("t_float16_relaxed_all_inputs_as_internal", True),
        ("t_int32_full", False),
        ("t_int32_relaxed", True),
    ]


@pytest.mark.parametrize(
    ("target", "name", "expected"),
    [
        ('"TENSOR_FLOAT16"', "float16", [-300, 0.25, 0.75, 300]),
        ('["TENSOR_INT32"]', "int32", [-300, 0, 1, 300]),
        ('("TENSOR_INT32", 0.5, 0)', "int32", [-600, 0, 2, 600]),
        ('("TENSOR_QUANT8_ASYMM", 0.5, 10)', "quant8", [0, 10, 12, 255]),
        ('("TENSOR_QUANT8_ASYMM", 0.5, 11)', "quant8", [0, 12, 12, 255]),
        ('("TENSOR_QUANT8_ASYMM_SIGNED", 0.25, -5)', "quant8_signed", [-128, -4, -2, 127]),
        ('("TENSOR_QUANT16_ASYMM", 0.125, 7)', "float32", [0, 9, 13, 2407]),
        ('("TENSOR_QUANT16_SYMM", 2**-8)', "float32", [-32768, 64, 192, 32767]),
        (
            '("TENSOR_QUANT8_SYMM_PER_CHANNEL", 0, 0, SymmPerChannelQuantParams(0, [1, 0.25, 0.125, 1]))',
            "channelQuant8",
            [-127, 1, 6, 127],
        ),
    ],
)
def test_conversion_rounds_ties_to_even_and_saturates(vary, target, name, expected):
    group = f"AddVariations(DataTypeConverter().Identify({{x: {target}}}))"
    case = vary(group, shape=[4], values=[-300, 0.25, 0.75, 300])[name]
    assert stored(case["x"]) == expected
    assert case["y"].type.kind == "TENSOR_FLOAT32"


def test_one_scale_divides_in_float32_and_channel_scales_in_float64(vary):
    # float32(0.35) / 0.1 is the tie 3.5 in float32, and just below it in float64.
    hidden = "SymmPerChannelQuantParams(0, [0.1], hide=True)"
    targets = f"{{x: ('TENSOR_INT32', 0.1), y: ('TENSOR_INT32', 0, 0, {hidden})}}"
    case = vary(f"AddVariations(DataTypeConverter().Identify({targets}))", shape=[1], values=[0.35])["int32"]
    assert (stored(case["x"]), stored(case["y"]), case["y"].type.channel_scales) == ([4], [3], ())


def test_conversion_starts_from_the_real_values(vary):
    group = "AddVariations(DataTypeConverter().Identify({x: 'TENSOR_FLOAT32'}))"
    case = vary(group, kind='"TENSOR_QUANT8_ASYMM"', quantisation="0.5, 128", values=[0, 131])["float32"]
    assert stored(case["x"]) == [-64, 1.5]


def test_a_type_word_converts_scalars_unless_it_quantises(vary):
    group = "AddVariations('float16', DataTypeConverter('quant8_signed', scale=0.5, zeroPoint=1))"
    cases = vary(group, extra="Float32Scalar('p', 3)")
    assert [case["p"].type.kind for case in cases.values()] == ["FLOAT32", "FLOAT16", "FLOAT32"]
    assert stored(cases["quant8_signed"]["y"]) == [-1, 5]


@pytest.mark.parametrize(
    "group",
    [
        "AddNchw(x, y, p)",
        "AddVariations(('nchw', [x, y, p]))",
        "AddVariations(DataLayoutConverter('NCHW').Identify([x, y], [p]))",
    ],
)
def test_layout(vary, group):
    case = vary(group, shape=[1, 1, 3, 2], values=range(6), extra="BoolScalar('p', False)")["nchw"]
    assert stored(case["x"]) == stored(case["y"]) == [[[[0, 2, 4]], [[1, 3, 5]]]]
    assert stored(case["p"]) is True


def test_layout_reorders_a_list_of_extents_and_moves_a_channel_axis(vary):
    cases = vary("AddVariations(('nchw', [p]), ('nhwc', [p]))", extra="Int32Vector('p', [1, 2, 3, 4])")
    assert [stored(case["p"]) for case in cases.values()] == [[1, 2, 3, 4], [1, 4, 2, 3], [1, 3, 4, 2]]
    scales = "extraParams=SymmPerChannelQuantParams(3, [1, 2])"
    extra = f"Parameter('p', ('TENSOR_QUANT8_SYMM_PER_CHANNEL', [1, 1, 1, 2]), [5, 6], {scales})"
    assert vary("AddNchw(p)", extra=extra)["nchw"]["p"].type.channel_axis == 1


def test_activations_clamp_the_output_alone(vary):
    cases = vary("AddAllActivations(y, p)", shape=[3], values=[-2, 0.5, 7], extra="Int32Scalar('p', 0)")
    assert {name: (stored(case["p"]), stored(case["y"])) for name, case in cases.items()} == {
        "none": (0, [-2, 0.5, 7]),
        "relu": (1, [0, 0.5, 7]),
        "relu1": (2, [-1, 0.5, 1]),
        "relu6": (3, [0, 0.5, 6]),
    }
    assert stored(cases["relu6"]["x"]) == [-2, 0.5, 7]


def test_activation_bounds_are_quantised(vary):
    group = "AddVariations(('relu1', [y]), ActivationConverter('relu6').Identify([y])).AddRelu(y)"
    cases = vary(group, kind='"TENSOR_QUANT8_ASYMM"', quantisation="0.02, 20", values=[0, 255])
    assert [stored(cases[n]["y"]) for n in ("relu1", "relu6", "relu1_relu")] == [[0, 70], [20, 255], [20, 70]]


@pytest.mark.parametrize(
    ("arguments", "name", "axis", "expected"),
    [
        ("-1, 0, 3", "dim3_axis0", 0, [[[0, 3]], [[1, 4]], [[2, 5]]]),
        ("-1, -3, 3", "dim3_axis0_neg", -3, [[[0, 3]], [[1, 4]], [[2, 5]]]),
        ("-1, -1, 3, drop=[0, 1]", "dim1_axis0_neg", -1, [0, 1, 2]),
        ("2, 1, 3, drop=0", "dim2_axis0", 0, [[0, 3], [1, 4], [2, 5]]),
        ("2, -2, 3, drop=[-1]", "dim2_axis1_neg", -1, [[0, 1, 2]]),
    ],
)
def test_axis_converter(vary, arguments, name, axis, expected):
    group = f"AddVariations(AxisConverter({arguments}).Identify([x, y, p]))"
    case = vary(group, shape=[1, 2, 3], values=range(6), extra="Int32Scalar('p', -1)")[name]
    assert (stored(case["p"]), stored(case["x"]), stored(case["y"])) == (axis, expected, expected)


@pytest.mark.parametrize(
    ("helper", "expected"),
    [
        ("AddAxis(1, x, y, p)", "t:0:2x3 dim2_axis1:1:3x2"),
        ("AddAxis([-1], x, y, p, includeDefault=False)", "dim2_axis1_neg:-1:3x2"),
        ("AddAllPositiveAxis(x, y, p)", "dim2_axis0:0:2x3 dim2_axis1:1:3x2"),
        (
            "AddAllAxis(x, y, p)",
            "dim2_axis0_neg:-2:2x3 dim2_axis1_neg:-1:3x2 dim2_axis0:0:2x3 dim2_axis1:1:3x2",
        ),
        ("AddDims([1], x, y, p, defaultName='whole')", "whole:0:2x3 dim1_axis0:0:2"),
        ("AddAllDims(x, y, p)", "dim2_axis0:0:2x3 dim1_axis0:0:2"),
        ("AddAllDims(x, y)", "dim2_axis1:0:2x3 dim1_axis0:0:3"),
        ("AddAllDimsAndPositiveAxis(x, y, p)", "dim2_axis0:0:2x3 dim2_axis1:1:3x2 dim1_axis0:0:2"),
        (
            "AddAllDimsAndAxis(x, y, p)",
            "dim2_axis0:0:2x3 dim2_axis0_neg:-2:2x3 dim2_axis1:1:3x2 dim2_axis1_neg:-1:3x2 "
            "dim1_axis0:0:2 dim1_axis0_neg:-1:2",
        ),
    ],
)
def test_axis_helpers(vary, helper, expected):
    cases = vary(helper, shape=[2, 3], values=range(6), extra="Int32Scalar('p', 0)")
    found = [f"{name}:{stored(c['p'])}:{'x'.join(map(str, c['y'].type.shape))}" for name, c in cases.items()]
    assert found == expected.split()


def test_chosen_parameters_become_inputs(vary):
    fed = vary("AddInput(p)", extra="Int32Vector('p', [2])")["weight_as_input"]["p"]
    assert (fed.lifetime, stored(fed)) == ("input", [2])


@pytest.mark.parametrize(
    ("extra", "lifetimes"),
    [
        ("Parameter('p', ('TENSOR_FLOAT32', [1]), [2])", "constant constant input temporary"),
        (
            "Parameter('p', ('TENSOR_FLOAT32', [1]), [2]).ShouldNeverBeInternal()",
            "constant constant input input",
        ),
        ("Parameter('p', ('TENSOR_FLOAT32', [1] * 5), [2])", "constant constant input input"),
        ("Parameter('p', ('TENSOR_FLOAT32', [1]), [])", "constant constant input input"),
        ("Parameter('p', ('TENSOR_INT32', [1]), [2])", "constant constant input input"),
        ("Parameter('p', ('TENSOR_INT32', [1]), None)", "omitted omitted"),
        ("Int32Vector('p', [2])", "constant constant"),
    ],
)
def test_which_operands_the_implicit_variations_touch(load, extra, lifetimes):
    cases = load(spec("AddVariations()", extra=extra))
    assert [case.graphs[0].operands[1].lifetime for case in cases] == lifetimes.split()


def test_inputs_and_outputs_pass_through_an_add_of_zero(load):
    text = spec(
        "AddVariations(AllOutputsAsInternalCoverter())", (2,), (1, 2), "", '"TENSOR_QUANT8_ASYMM"', "1, 9"
    )
    _, inputs, outputs = load(text)
    assert (inputs.name, outputs.name) == ("t_all_inputs_as_internal", "t_all_outputs_as_internal")
    before, after = inputs.graphs[0], outputs.graphs[0]
    assert before.operations == (Operation("ADD", (2, 3, 4), (0,)), Operation("RESHAPE", (0,), (1,)))
    assert after.operations == (Operation("RESHAPE", (0,), (1,)), Operation("ADD", (1, 3, 4), (2,)))
    assert (before.inputs, before.outputs, after.inputs, after.outputs) == ((2,), (1,), (0,), (2,))
    assert [x.data for x in before.operands] == [None, b"\1\2", b"\1\2", b"\x09", b"\0\0\0\0"]


def test_cases_share_the_bytes_that_no_variation_changed(load):
    cases = load(spec("AddRelaxed()", extra="Parameter('p', ('TENSOR_INT32', [2]), [1, 2])"))
    assert len(cases) == 8
    assert len({id(case.graphs[0].operands[1].data) for case in cases}) == 1
