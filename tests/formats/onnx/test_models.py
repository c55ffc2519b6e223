"""What an exported model holds: its QDQ form, its types, its helpers and its opset."""

import numpy as np
import pytest
from msgspec.structs import replace

from harness.formats.onnx.model import NotExported
from harness.formats.onnx.writer import export
from harness.ir import DataType
from harness.ir.signature import BOOL8, F16, F32, I8, I16, I32, PER_CHANNEL, U8
from tests.support.graphs import blockwise, constant, general, result, single, tensor

onnx = pytest.importorskip("onnx")
ort = pytest.importorskip("onnxruntime")

RELU, RELU6, VALID = 1, 3, 2
Q, DQ = "QuantizeLinear", "DequantizeLinear"


def model_of(case):
    model = onnx.load_model_from_string(export(case.job()).content)
    onnx.checker.check_model(model, full_check=True)
    return model


def operators(model):
    return [node.op_type for node in model.graph.node]


def constants(model):
    return {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}


def conv(kind, activation=0, nchw=True, per_channel=False, zero_point=0):
    """Two filters of 2 by 2, over an image of three channels."""
    pixels, taps, scale = np.arange(27).reshape(1, 3, 3, 3), np.arange(24).reshape(2, 2, 2, 3), 0.0
    weights, bias = constant(kind, taps), constant(kind, [1, 2])
    if kind.is_quantized:
        weights, bias, scale = constant(kind, taps, 0.25, 3), constant(I32, [1, 2], 0.125), 0.5
    if per_channel:
        weights, bias = constant(PER_CHANNEL, taps, axis=0, scales=[0.25, 2]), constant(I32, [1, 2])
    inputs = [tensor(kind, pixels, scale), weights, bias, VALID, 1, 1, activation, nchw]
    return single("CONV_2D", inputs, result(kind, (), 8 * scale, zero_point))


def unary(name, kind, *parameters, shape=(2, 3), out=None):
    x, out = tensor(kind, np.ones(shape), 0.5 * kind.is_quantized), out or kind
    return single(name, [x, *parameters], result(out, (), 0.5 * out.is_quantized))


def tree(model):
    """The output's nodes as nested tuples, with the type and shape of each constant."""
    makers, values = {node.output[0]: node for node in model.graph.node}, constants(model)

    def below(name):
        if name in values:
            return values[name].dtype.name, values[name].size
        return (makers[name].op_type, *map(below, makers[name].input)) if name in makers else "input"

    return below(model.graph.output[0].name)


@pytest.mark.parametrize("per_channel", [False, True])
def test_a_convolution_has_the_form_that_the_quantiser_writes(tmp_path, per_channel):
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        feeds = iter([export(conv(F32).job()).inputs])

        def get_next(self):
            return next(self.feeds, None)

    real = model_of(conv(F32))
    real.opset_import[0].version = 13
    onnx.save(real, tmp_path / "float.onnx")
    paths = tmp_path / "float.onnx", tmp_path / "int8.onnx"
    quantization.quantize_static(*paths, Reader(), per_channel=per_channel)

    # The quantiser's model takes and gives floats, so it has one more node at each end.
    _, (last, (operator, x, *weights), *output), *_ = tree(onnx.load(paths[1]))
    theirs = last, (operator, (x[0], "input", *x[2:]), *weights), *output
    assert tree(model_of(conv(I8, per_channel=per_channel))) == theirs


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("nchw", [False, True])
def test_a_uint8_convolution_fuses_to_qlinearconv(tmp_path, nchw, per_channel):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    ort.InferenceSession(export(conv(U8, RELU, nchw, per_channel).job()).content, options)
    assert set(operators(onnx.load(tmp_path / "fused.onnx"))) - {"Transpose"} == {"QLinearConv"}


def test_a_bias_has_the_scale_of_the_products_in_each_channel():
    model = model_of(conv(U8, per_channel=True))
    [node] = (each for each in model.graph.node if each.op_type == "Conv")
    [bias] = (each for each in model.graph.node if each.output[0] == node.input[2])
    stored, scales, zero_points = (constants(model)[name] for name in bias.input)
    assert (stored.tolist(), scales.tolist(), zero_points.tolist()) == ([1, 2], [0.125, 1], [0, 0])


def test_a_fused_activation_is_left_out_only_if_saturation_implies_it():
    assert operators(model_of(conv(U8, RELU))) == [DQ, DQ, DQ, "Conv", Q]
    assert operators(model_of(conv(U8, RELU, zero_point=9)))[-4:] == [Q, DQ, "Relu", Q]
    assert operators(model_of(conv(U8, RELU6)))[-4:] == [Q, DQ, "Clip", Q]


@pytest.mark.parametrize("kind", [F32, F16, U8, I8])
def test_inputs_weights_and_outputs_keep_their_type(kind):
    model = model_of(conv(kind, nchw=False))
    ends = {each.type.tensor_type.elem_type for each in (*model.graph.input, *model.graph.output)}
    assert ends == {onnx.helper.np_dtype_to_tensor_dtype(kind.dtype)}
    assert [values.dtype for values in constants(model).values() if values.ndim == 4] == [kind.dtype]
    assert "Cast" not in operators(model)


@pytest.mark.parametrize(
    ("case", "helpers"),
    [
        (conv(F32), ()),
        (conv(U8), ()),
        (conv(F32, RELU6, nchw=False), ("Clip", "Transpose")),
        (unary("SOFTMAX", F32, 1.0), ()),
        (unary("SOFTMAX", F32, 2.0), ("Mul",)),
        (unary("RSQRT", F32), ("Reciprocal", "Sqrt")),
        (unary("ARGMAX", F32, 1, out=I32), ("Cast",)),
    ],
)
def test_each_operator_that_the_case_did_not_ask_for_is_recorded(case, helpers):
    assert export(case.job()).helper_operations == helpers


def test_a_result_names_the_helpers(device):
    assert device.run(conv(F32, nchw=False)).helper_operations == ("Transpose",)


def dequantized(x):
    return general(single("DEQUANTIZE", [x], result(F32)))


@pytest.mark.parametrize(
    ("case", "opset"),
    [
        (conv(F32), 11),
        (conv(U8), 11),
        (unary("SOFTMAX", F32, 1.0, 1), 11),
        (unary("LESS_EQUAL", F32, tensor(F32, [1]), out=BOOL8), 12),
        (unary("SOFTMAX", F32, 1.0, 0), 13),
        (conv(U8, per_channel=True), 13),
        (unary("HARD_SWISH", F32), 14),
        (unary("GELU", F32, False), 20),
        (unary("GELU", I16, False), 21),
        (dequantized(tensor(DataType.TENSOR_QUANT4_ASYMM_SIGNED, [1, -2], 0.5)), 21),
        (dequantized(blockwise(tensor(U8, [[1, 2, 3, 4]]), [1, 2], [0.5, 2], [0, 1])), 21),
    ],
)
def test_the_opset_is_the_lowest_that_serves(case, opset):
    assert [(each.domain, each.version) for each in model_of(case).opset_import] == [("", opset)]


def test_fed_weights_stay_inputs_and_a_fed_parameter_is_written_in():
    rows = [tensor(F32, [[1, 2]]), tensor(F32, [[3, 4]]), constant(F32, [5]), 0]
    assert list(export(single("FULLY_CONNECTED", rows, result(F32)).job()).inputs) == ["op0", "op1"]
    assert list(export(unary("TRANSPOSE", F32, tensor(I32, [1, 0])).job()).inputs) == ["op0"]


def test_names_become_distinct_identifiers():
    case = unary("ADD", F32, tensor(F32, [1]), 0)
    graph = case.graphs[0]
    names = "1/a", "1:a", "", "Add"
    operands = tuple(replace(x, name=name) for x, name in zip(graph.operands, names, strict=True))
    model = model_of(replace(case, graphs=(replace(graph, operands=operands),)))
    assert [each.name for each in (*model.graph.input, *model.graph.output)] == ["_1_a", "_1_a_1", "Add"]


def test_an_invalid_graph_is_refused_as_the_converters_limit():
    with pytest.raises(NotExported) as refusal:
        export(unary("ADD", F32, tensor(F32, [1, 2]), 0).job())
    assert refusal.value.reason.startswith("a limit of the harness's converter")
    assert "does not broadcast" in refusal.value.reason
