import sys

import pytest

from harness.ir import Lifetime
from harness.reference.answers import with_reference_outputs

DYNAMIC = """
{statement}
model = Model()
layer = {generator}(model, [2, 1]{kind})
y = Output("y", "{named}", "{{2, 1}}")
model.Operation("ABS", layer.getTestNodeInput()).To(y)
Example({{layer.getModelInput(): [-1, 2], layer.getShapeInput(): [2, 1], y: [1, 2]}})
"""


def one_operation(operation, x, y, values, more=""):
    """Its example is on line 4."""
    return f"""x = Input("x", {x})
y = Output("y", {y})
Model().Operation("{operation}", x{more}).To(y)
Example({{{values}}}).DisableLifeTimeVariation()"""


def test_math_and_numpy_need_no_import(load):
    pair = '"TENSOR_FLOAT32", "{2}"'
    text = one_operation("SQRT", pair, pair, "x: np.square([2, 3]), y: [math.sqrt(4), 3]")
    (case,) = load("Configuration.test_dynamic_output_shape = False\n" + text)
    assert [x.array().tolist() for x in case.graphs[0].operands] == [[4, 9], [2, 3]]


@pytest.mark.parametrize(
    ("statement", "generator"),
    [
        ("import dynamic_tensor", "dynamic_tensor.DynamicInputGenerator"),
        ("import os.path, dynamic_tensor as dt", "dt.DynamicInputGenerator"),
        ("from dynamic_tensor import DynamicInputGenerator", "DynamicInputGenerator"),
        ("from dynamic_tensor import *", "DynamicInputGenerator"),
        ("def f():\n    import dynamic_tensor\n    return dynamic_tensor", "f().DynamicInputGenerator"),
    ],
)
@pytest.mark.parametrize(("kind", "named"), [("", "TENSOR_FLOAT32"), (', "TENSOR_INT32"', "TENSOR_INT32")])
def test_the_helper_gives_a_tensor_whose_shape_comes_at_run_time(load, statement, generator, kind, named):
    (case,) = load(DYNAMIC.format(statement=statement, generator=generator, kind=kind, named=named))
    (graph,) = case.graphs
    assert [op.type for op in graph.operations] == ["RESHAPE", "ABS"]
    assert [(x.name, x.type.kind, x.type.shape, x.lifetime) for x in graph.operands[:3]] == [
        ("model_input", named, (2, 1), Lifetime.INPUT),
        ("new_shape", "TENSOR_INT32", (2,), Lifetime.INPUT),
        ("internal1", named, (), Lifetime.TEMPORARY),
    ]
    assert with_reference_outputs(case) == case


def test_each_spec_has_a_helper_of_its_own(refusal):
    assert refusal("import dynamic_tensor\ndynamic_tensor.mark = 1").startswith(": it has no Example")
    assert refusal("import dynamic_tensor\ndynamic_tensor.mark").startswith(":2: AttributeError")
    assert "dynamic_tensor" not in sys.modules


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import dynamic_tensors", "ModuleNotFoundError: No module named 'dynamic_tensors'"),
        ("from dynamic_tensor import Other", "ImportError: cannot import name 'Other'"),
        ("dynamic_tensor.DynamicInput", 'did you mean "DynamicInputGenerator"?'),
        ("dynamic_tensor.DynamicInputGenerator([1], Model())", "takes a model first, not [1]"),
        ("dynamic_tensor.DynamicInputGenerator(Model(), [])", "takes a shape of one or more extents"),
        ("dynamic_tensor.DynamicInputGenerator(Model(), [1], 'FLAOT32')", 'unknown type "FLAOT32"'),
    ],
)
def test_a_mistake_with_the_helper_names_the_specs_line(refusal, text, message):
    found = refusal("import dynamic_tensor\n" + text)
    assert found.startswith(":2: ") and message in found


def test_a_lone_zero_stands_for_a_zero_sized_output(load, refusal):
    def text(values):
        return one_operation("RELU", '"TENSOR_FLOAT32", "{0}"', '"TENSOR_FLOAT32", "{0, 2}"', values)

    assert load(text("x: [], y: [0]")) == load(text("x: [], y: []"))
    assert refusal(text("x: [], y: [1]")).endswith("has shape [0, 2] (0 values), but the example gives 1")
    assert refusal(text("x: [], y: [0, 0]")).endswith("but the example gives 2")
    assert refusal(text("x: [0], y: []")).startswith(':4: input "x" has shape [0]')


def test_a_boolean_output_may_have_a_scale_of_one(load, refusal):
    def text(quantisation):
        output = f'"TENSOR_BOOL8", "{{1}}{quantisation}"'
        return one_operation("EQUAL", '"TENSOR_INT32", "{1}"', output, "x: [1], y: [True]", ", x")

    assert load(text(", 1.f, 0")) == load(text(""))
    assert refusal(text(", 0.5, 0")).endswith("so its scale must be 0, not 0.5")
    assert refusal(text(", 1.f, 3")).endswith("so its zero point must be 0, not 3")


def test_an_integer_argument_without_a_shape_is_one_element(load, refusal):
    def text(times):
        more = f', Parameter("times", "TENSOR_INT32", "{{}}", {times})'
        return one_operation(
            "TILE", '"TENSOR_INT32", "{1}"', '"TENSOR_INT32", "{2}"', "x: 7, y: [7, 7]", more
        )

    (case,) = load(text([2]))
    assert case.graphs[0].operands[1].type.shape == (1,)
    assert with_reference_outputs(case) == case
    assert "needs a shape" in refusal(text([2, 1]))


@pytest.mark.parametrize("kind", ["TENSOR_FLOAT32", "TENSOR_INT32"])
def test_only_a_vendor_operations_data_may_have_no_shape(load, refusal, kind):
    operands = f'"{kind}", "{{}}"', f'"{kind}", "{{1}}"', "x: [0], y: [0]"
    assert load(one_operation("ROUND_EX", *operands))[0].graphs[0].operands[0].type.shape == (1,)
    assert "needs a shape" in refusal(one_operation("ABS", *operands))


def test_an_example_that_is_invalid_on_purpose_stays_as_written(load):
    text = one_operation("LOGICAL_NOT", '"TENSOR_BOOL8", "{1}"', '"TENSOR_BOOL8", "{1}, 1, 0"', "x: 0, y: 1")
    assert load(text + ".ExpectFailure()")[0].outputs[0].type.scale == 1
