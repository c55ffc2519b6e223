"""What the writer puts in a `.tflite` file, read back through the schema."""

import numpy as np
import pytest

from harness.formats.tflite import Inexpressible, lower, serialize
from harness.formats.tflite.builder import Builder, integers
from harness.formats.tflite.flatbuffer import schema
from harness.formats.tflite.model import ABSENT, FlatModel, OptionTable
from harness.ir import DataType, Tensor
from harness.ir.signature import BOOL8, F16, F32, I8, I32, PER_CHANNEL, U8
from tests.support.graphs import constant, result, single, tensor, typed


def read(model):
    return schema().Model.GetRootAs(serialize(model))


def operators(case, **options):
    """The main subgraph's operators in order, each with its version."""
    file = read(lower(case.graphs, **options).model)
    names = {code: name for name, code in vars(schema().BuiltinOperator).items() if name.isupper()}
    main = file.Subgraphs(0)
    codes = [file.OperatorCodes(main.Operators(i).OpcodeIndex()) for i in range(main.OperatorsLength())]
    return [(names[code.BuiltinCode()], code.Version()) for code in codes]


def ones(kind, *shape):
    return tensor(kind, np.ones(shape), 1.0 * kind.is_quantized)


def unary(name, x, *parameters):
    return single(name, [x, *parameters], result(x.type.kind, (), x.type.scale))


def per_channel_conv(kind):
    weights = constant(PER_CHANNEL, np.ones((2, 1, 1, 1)), axis=0, scales=[0.5, 0.25])
    x = tensor(kind, np.ones((1, 2, 2, 1)), 2.0)
    return unary("CONV_2D", x, weights, constant(I32, [1, 2]), 1, 1, 1, 0)


@pytest.mark.parametrize(
    ("case", "written"),
    [
        (unary("ADD", ones(U8, 2), ones(U8, 2), 0), [("ADD", 1)]),
        (unary("ADD", ones(I8, 2), ones(I8, 2), 0), [("ADD", 2)]),
        (unary("MAXIMUM", ones(F32, 1, 1, 1, 1, 2), ones(F32, 1)), [("MAXIMUM", 3)]),
        (unary("TILE", ones(I8, 2), constant(I32, [2])), [("TILE", 3)]),
        (per_channel_conv(I8), [("CONV_2D", 3)]),
        (unary("RELU", ones(U8, 2)), [("RELU", 2)]),
        (unary("ABS", ones(I32, 2)), [("ABS", 5)]),
        (unary("RESIZE_BILINEAR", ones(F32, 1, 2, 2, 1), 3, 3, False, False, True), [("RESIZE_BILINEAR", 3)]),
        (
            unary(
                "GROUPED_CONV_2D",
                ones(F32, 1, 1, 1, 2),
                ones(F32, 2, 1, 1, 1),
                ones(F32, 2),
                1,
                1,
                1,
                2,
                0,
                False,
            ),
            [("CONV_2D", 6)],
        ),
        (
            unary("MAX_POOL_2D", ones(I8, 1, 1, 3, 3), 1, 0, 0, 0, 1, 1, 2, 2, 0, True),
            [("TRANSPOSE", 2), ("PADV2", 2), ("MAX_POOL_2D", 2), ("TRANSPOSE", 2)],
        ),
    ],
)
def test_operators_have_the_version_that_their_form_needs(case, written):
    assert operators(case) == written


@pytest.mark.parametrize("padding", [(0, 0, 0, 0), (1, 1, 1, 1)])
def test_explicit_padding_that_equals_a_scheme_needs_no_helper(padding):
    case = unary("AVERAGE_POOL_2D", ones(F32, 1, 5, 5, 1), *padding, 1, 1, 3, 3, 0)
    assert operators(case) == [("AVERAGE_POOL_2D", 1)]


def test_types_are_substituted_only_on_request():
    half = unary("ADD", ones(F16, 2), constant(F16, [1]), 0)
    assert operators(half) == [("ADD", 6)]
    assert operators(half, substitute_types=True) == [("CAST", 5), ("ADD", 1), ("CAST", 5)]
    with pytest.raises(Inexpressible, match="would have to change its type"):
        lower(per_channel_conv(U8).graphs)


def test_a_per_channel_bias_states_its_scales():
    main = read(lower(per_channel_conv(I8).graphs).model).Subgraphs(0)
    bias = main.Tensors(main.Operators(0).Inputs(2))
    assert bias.Quantization().ScaleAsNumpy().tolist() == [1.0, 0.5]


def test_a_fed_per_channel_bias_states_its_scales_without_a_cast():
    weights = constant(PER_CHANNEL, np.ones((2, 1, 1, 1)), axis=0, scales=[0.5, 0.25])
    case = unary("CONV_2D", ones(I8, 1, 2, 2, 1), weights, tensor(I32, [1, 2]), 1, 1, 1, 0)
    assert operators(case) == [("CONV_2D", 3)]
    main = read(lower(case.graphs).model).Subgraphs(0)
    assert main.Tensors(main.Inputs(1)).Quantization().ScaleAsNumpy().tolist() == [0.5, 0.25]


def real(slot, stored):
    return (np.asarray(stored, float) - slot.type.zero_point) * slot.type.scale


@pytest.mark.parametrize(
    ("case", "operator"),
    [
        (
            unary("FULLY_CONNECTED", ones(I8, 1, 2), tensor(I8, [[3, 4]], 1, -7), tensor(I32, [0], 1), 0),
            "SUB",
        ),
        (single("LESS", [tensor(U8, [1], 4, 3), tensor(U8, [1], 2, 9)], result(BOOL8)), "MUL"),
        (single("MAXIMUM", [tensor(I8, [1], 2.0**20, 5), ones(I8, 1)], result(I8, (), 1)), "MUL"),
    ],
    ids=["a filter's zero point", "compared scales", "a saturating scale"],
)
def test_stored_values_are_requantised_by_arithmetic_that_is_right_in_real_values(case, operator):
    """Vendors' compilers would take a CAST to keep the real values instead."""
    assert "CAST" not in dict(operators(case))
    main = lower(case.graphs).model.subgraphs[0]
    node = main.nodes[0]
    assert node.operator == operator
    x, other, out = (main.slots[index] for index in (*node.inputs, *node.outputs))
    stored, apply = np.arange(128), {"SUB": np.subtract, "MUL": np.multiply}[operator]
    np.testing.assert_array_equal(apply(real(x, stored), real(other, other.data)), real(out, stored))


@pytest.mark.parametrize(
    "case",
    [
        unary("PAD_V2", ones(F32, 2), constant(I32, [[1, 0]]), 5.0),
        unary("MAX_POOL_2D", ones(I8, 1, 4, 4, 1), 1, 0, 0, 0, 1, 1, 2, 2, 0),
    ],
    ids=["the operation", "a helper"],
)
def test_the_value_of_padv2_is_a_scalar_of_known_rank(case):
    assert operators(case)[0][0] == "PADV2"
    main = read(lower(case.graphs).model).Subgraphs(0)
    value = main.Tensors(main.Operators(0).Inputs(2))
    assert (value.ShapeLength(), value.HasRank()) == (0, True)


@pytest.mark.parametrize("shape", [(3,), (1, 1, 3), (1, 1, 1, 3)])
def test_a_constant_alpha_has_every_axis_but_the_batch(shape):
    case = unary("PRELU", ones(F32, 2, 2, 2, 3), constant(F32, np.ones(shape)))
    main = read(lower(case.graphs).model).Subgraphs(0)
    assert main.Tensors(main.Operators(0).Inputs(1)).ShapeAsNumpy().tolist() == [1, 1, 3]


def test_tensor_inputs_are_fed_and_scalar_inputs_are_written_in():
    case = unary("ADD", tensor(I32, [7, 8]), tensor(I32, [9]), tensor(DataType.INT32, 0))
    lowered = lower(case.graphs)
    assert [array.tolist() for array in lowered.inputs] == [[7, 8], [9]]
    assert read(lowered.model).BuffersLength() == 1  # the empty one


def test_constants_are_aligned():
    case = unary("MAXIMUM", constant(U8, [201, 202, 203], 1.0), constant(U8, [[211], [212]], 1.0))
    content = serialize(lower(case.graphs).model)
    assert content[4:8] == b"TFL3"
    assert [content.index(bytes(data)) % 16 for data in ([201, 202, 203], [211, 212])] == [0, 0]


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (unary("ROI_ALIGN", ones(F32, 1)), "a limit of the target: TFLite has no operator for ROI_ALIGN"),
        (unary("RSQRT", ones(U8, 1)), "a limit of the target: TFLite has no uint8 form of RSQRT"),
        (unary("ADD", ones(F32, 1)), "a limit of the harness's converter, not of TFLite: it finds the graph"),
    ],
)
def test_a_refusal_says_whose_limit_it_is(case, reason):
    with pytest.raises(Inexpressible) as raised:
        lower(case.graphs)
    assert raised.value.reason.startswith(reason)


def test_an_operator_that_stands_in_is_recorded_but_is_no_helper():
    model = lower(unary("CHANNEL_SHUFFLE", ones(F32, 4), 2, 0).graphs).model
    assert model.helper_operations == ("RESHAPE", "TRANSPOSE")
    assert [node.operator for node in model.subgraphs[0].nodes if not node.helper] == ["TRANSPOSE"]


def test_a_mean_that_needs_too_many_pools_is_refused():
    case = unary("AVERAGE_POOL_2D", ones(F32, 1, 50, 50, 1), 39, 39, 39, 39, 1, 1, 40, 40, 0)
    with pytest.raises(Inexpressible, match="needs 6,241 pools; the limit is 4,096"):
        lower(case.graphs)


def test_a_model_holds_subgraphs_variables_absent_inputs_and_vector_options():
    model, pair = FlatModel(), typed(F32, [2])
    outer, inner = Builder(model), Builder(model)
    outer.output(outer.emit("MAXIMUM", [outer.input(Tensor(pair)), outer.variable(pair), None], pair))
    options = OptionTable("ReshapeOptions", {"NewShape": (2, 1)})
    inner.output(inner.helper("RESHAPE", [integers([4, 5])], typed(I32, [2, 1]), options))

    file = read(model)
    first, second = (file.Subgraphs(g.number) for g in (outer, inner))
    assert first.Operators(0).InputsAsNumpy().tolist() == [0, 1, ABSENT]
    assert [first.Tensors(i).IsVariable() for i in range(3)] == [False, True, False]
    assert file.Buffers(second.Tensors(0).Buffer()).DataAsNumpy().view("<i4").tolist() == [4, 5]
    table, reshape = second.Operators(0).BuiltinOptions(), schema().ReshapeOptions()
    reshape.Init(table.Bytes, table.Pos)
    assert reshape.NewShapeAsNumpy().tolist() == [2, 1]
    assert model.helper_operations == ("RESHAPE",)
