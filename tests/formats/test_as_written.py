"""An exported model spells an axis and a padding as its case does, and gives the right values."""

import numpy as np
import pytest

from harness import api
from harness.formats import tflite
from harness.formats.onnx.writer import export
from harness.ir.signature import F32, I16, I32
from harness.reference.answers import with_reference_outputs
from tests.support.graphs import constant, general, omitted, result, single, tensor

SAME, VALID = 1, 2
OUT = result(F32)


def data(*shape):
    return tensor(F32, np.random.default_rng(0).uniform(-2, 2, shape))


def ints(*values):
    return constant(I32, values)


X = data(2, 3, 4)
# The inputs around an axis, and the outputs.
ALONG_AN_AXIS = {
    "ARGMAX": (lambda axis: [X, axis], result(I32)),
    "ARGMIN": (lambda axis: [X, axis], result(I32)),
    "CONCATENATION": (lambda axis: [X, X, axis], OUT),
    "CUMSUM": (lambda axis: [X, axis, False, False], OUT),
    "EXPAND_DIMS": (lambda axis: [data(2, 3), axis], OUT),
    "GATHER": (lambda axis: [X, axis, tensor(I32, [2, 0])], OUT),
    "MEAN": (lambda axis: [X, ints(*[axis] * 5), 0], OUT),
    "PACK": (lambda axis: [axis, data(2, 3), data(2, 3)], OUT),
    "REDUCE_SUM": (lambda axis: [X, ints(axis), False], OUT),
    "REVERSE": (lambda axis: [X, ints(axis)], OUT),
    "SPLIT": (lambda axis: [X, axis, 3], [OUT] * 3),
    "SQUEEZE": (lambda axis: [data(2, 1, 4), ints(axis, 1)], OUT),
}
ONLY_IN_ONNX = {
    "GATHER_ELEMENTS": (lambda axis: [X, axis, tensor(I32, [[[2, 0]]])], OUT),
    "L2_NORMALIZATION": (lambda axis: [X, axis], OUT),
    "LAYER_NORMALIZATION": (lambda axis: [X, data(3, 4), omitted(F32), axis, 1e-5], OUT),
    "LOG_SOFTMAX": (lambda axis: [X, 1.0, axis], OUT),
    "SOFTMAX": (lambda axis: [X, 1.0, axis], OUT),
}


@pytest.fixture(scope="module")
def onnx():
    return pytest.importorskip("onnx")


@pytest.fixture(scope="module")
def onnxruntime():
    pytest.importorskip("onnxruntime")
    with api.open_device("onnxruntime") as device:
        yield device


@pytest.fixture(scope="module")
def interpreter():
    with api.open_device("tflite") as device:
        yield device


def passing(device, operation, inputs, outputs=OUT):
    case = with_reference_outputs(general(single(operation, inputs, outputs)))
    judgement = device.check(case)
    assert judgement.status == "pass", judgement.message
    return case


def onnx_parameters(onnx, case):
    """Each attribute and each constant input of the model's nodes, by the schema's name."""
    model = onnx.load_from_string(export(case.job()).content)
    constants = {x.name: onnx.numpy_helper.to_array(x) for x in model.graph.initializer}
    for node in model.graph.node:
        yield from ((x.name, onnx.helper.get_attribute_value(x)) for x in node.attribute)
        formals = onnx.defs.get_schema(node.op_type, model.opset_import[0].version).inputs
        yield from (
            (f.name, constants[x]) for f, x in zip(formals, node.input, strict=False) if x in constants
        )


@pytest.mark.parametrize("axis", [1, -2])
@pytest.mark.parametrize("operation", ALONG_AN_AXIS | ONLY_IN_ONNX)
def test_an_axis_in_onnx(onnx, onnxruntime, operation, axis):
    inputs, outputs = (ALONG_AN_AXIS | ONLY_IN_ONNX)[operation]
    case = passing(onnxruntime, operation, inputs(axis), outputs)
    written = [value for name, value in onnx_parameters(onnx, case) if name in ("axis", "axes")]
    assert {np.asarray(value).item() for value in written} == {axis}


@pytest.mark.parametrize("axis", [1, -2])
@pytest.mark.parametrize("operation", ALONG_AN_AXIS)
def test_an_axis_in_tflite(interpreter, operation, axis):
    inputs, outputs = ALONG_AN_AXIS[operation]
    [graph] = tflite.lower(
        passing(interpreter, operation, inputs(axis), outputs).job().graphs
    ).model.subgraphs
    [node] = graph.nodes
    options = node.options.fields if node.options else {}
    written = [options[name] for name in ("Axis", "SqueezeDims") if name in options]
    written += [graph.slots[i].data for i in node.inputs if graph.slots[i].data is not None]
    assert [np.asarray(value).item() for value in written] == [axis]


IMAGE = data(1, 6, 6, 2)
WEIGHTED = [IMAGE, data(2, 3, 3, 2), data(2)]


@pytest.mark.parametrize(
    ("operation", "inputs", "scheme"),
    [
        ("CONV_2D", [*WEIGHTED, SAME, 2, 1, 0], b"SAME_UPPER"),
        ("CONV_2D", [*WEIGHTED, SAME, 3, 3, 0], b"SAME_UPPER"),
        ("CONV_2D", [*WEIGHTED, VALID, 2, 1, 0, False, 2, 2], b"VALID"),
        ("CONV_2D", [*WEIGHTED, SAME, 1, 1, 0, False, 2, 1], None),
        ("CONV_2D", [*WEIGHTED, SAME, 1, 7, 0], None),  # which leaves rows over
        ("CONV_2D", [*WEIGHTED, 1, 1, 1, 1, 1, 1, 0], None),
        ("CONV_2D", [*WEIGHTED, 3, 0, 0, 5, 1, 2, 0], None),
        ("MAX_POOL_2D", [IMAGE, SAME, 2, 2, 3, 3, 0], b"SAME_UPPER"),
        ("MAX_POOL_2D", [IMAGE, SAME, 3, 1, 2, 2, 0], None),
        ("AVERAGE_POOL_2D", [IMAGE, VALID, 2, 2, 3, 3, 0], b"VALID"),
        ("L2_POOL_2D", [IMAGE, SAME, 1, 1, 2, 2, 0], b"SAME_UPPER"),
        ("TRANSPOSE_CONV_2D", [*WEIGHTED, ints(1, 12, 12, 2), SAME, 2, 2, 0, False], b"SAME_UPPER"),
        ("TRANSPOSE_CONV_2D", [*WEIGHTED, ints(1, 11, 12, 2), SAME, 2, 2, 0, False], None),
        ("TRANSPOSE_CONV_2D", [*WEIGHTED, ints(1, 24, 24, 2), SAME, 4, 4, 0, False], None),
        ("TRANSPOSE_CONV_2D", [*WEIGHTED, ints(1, 13, 13, 2), VALID, 2, 2, 0, False], b"VALID"),
    ],
)
def test_a_padding_in_onnx(onnx, onnxruntime, operation, inputs, scheme):
    parameters = dict(onnx_parameters(onnx, passing(onnxruntime, operation, inputs)))
    assert parameters.get("auto_pad") == scheme
    assert ("pads" in parameters) == (scheme is None)


@pytest.mark.parametrize("operation", ["ADD", "SUB"])
def test_int16_scales_that_are_powers_of_two_broadcast_on_tflite(operation):
    inputs = [tensor(I16, [[100, 200], [300, 400]], 2**-15), constant(I16, [10, 20], 2**-15), 0]
    case = with_reference_outputs(general(single(operation, inputs, result(I16, (), 2**-15))))
    with api.open_device("tflite") as device:
        assert device.check(case).status == "pass"
