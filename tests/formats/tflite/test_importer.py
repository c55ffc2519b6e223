"""What the reader makes of a file, computed by the reference, beside what TFLite makes of the same file."""

import os

import numpy as np
import pytest

from harness.formats.tflite import Inexpressible, lower
from harness.formats.tflite.exporter import lowerings
from harness.formats.tflite.model import CUSTOM
from harness.formats.tflite.reader import COPY, read_network
from harness.ir import Lifetime
from harness.ir.signature import F32, I8, I32, PER_CHANNEL
from tests.support.generators import generators, random_case
from tests.support.graphs import compute, typed
from tests.support.tflite_files import File, inputs_for, on_reference, on_tflite
from tests.support.tflite_forms import FORMS, IMAGE, STEP, built

SEEDS = int(os.environ.get("NPU_HARNESS_SEEDS", "3"))
# Their lowerings always use an operator, or a form of one, that NNAPI lacks.
NEVER_READ_BACK = {
    *("IF", "WHILE", "DENSIFY", "DETECTION_POSTPROCESSING", "FILL", "RANDOM_MULTINOMIAL"),
    *("QUANTIZED_16BIT_LSTM", "QUANTIZED_LSTM", "SVDF"),
}
# These are written as the steps of their formulas, each of which would round to float16.
FORMULAS = {"AXIS_ALIGNED_BBOX_TRANSFORM", "INSTANCE_NORMALIZATION"}


def assert_close(actual, wanted, types):
    for a, b, declared in zip(actual, wanted, types, strict=True):
        assert a.shape == b.shape == declared.shape
        rtol = 5e-3 if a.dtype == np.float16 else 1e-5 * declared.kind.is_float
        np.testing.assert_allclose(a.astype(float), b.astype(float), rtol, rtol + declared.kind.is_quantized)


def output_types(network):
    return [network.operands[i].type for i in network.outputs]


@pytest.mark.parametrize("name", FORMS)
def test_a_form_computes_what_tflite_does(name):
    file, operations = built(name)
    network = read_network(file.content)
    assert [layer.missing for layer in network.layers if layer.missing] == []
    assert [op.type for layer in network.layers for op in layer.operations] == operations
    inputs = inputs_for(network)
    assert_close(on_reference(network, inputs), on_tflite(file.content, inputs), output_types(network))


@pytest.mark.parametrize("operation", sorted((generators().keys() & lowerings().keys()) - NEVER_READ_BACK))
def test_what_is_written_reads_back_as_the_same_function(operation):
    compared, missing = 0, []
    for seed in range(SEEDS + 50):
        if compared == SEEDS:
            break
        case = random_case(operation, seed)
        try:
            lowered = lower(case.graphs)
        except Inexpressible:
            continue
        if operation in FORMULAS and any(x.dtype == np.float16 for x in lowered.inputs):
            continue
        network = read_network(lowered.content)
        if reasons := [layer.missing for layer in network.layers if layer.missing]:
            missing += reasons
            continue
        actual, wanted = on_reference(network, lowered.inputs), compute(case)
        start = operation == "LSTM"  # whose first output is scratch space
        assert_close(actual[start:], map(np.atleast_1d, wanted[start:]), output_types(network)[start:])
        compared += 1
    assert compared, missing


def test_layers_keep_the_positions_and_names_of_the_file():
    file, _ = built("float16_weights")
    network = read_network(file.content)
    (layer,) = network.layers
    assert (layer.index, layer.operator, layer.name) == (1, "CONV_2D", file.graph.slots[-1].name)
    assert (layer.inputs, layer.outputs) == (network.inputs, network.outputs)
    assert [network.operands[i].lifetime for i in layer.inputs + layer.outputs] == [
        Lifetime.INPUT,
        Lifetime.OUTPUT,
    ]


def test_the_main_operation_is_the_one_that_does_the_work():
    for name, main in (("mean_that_rescales", "MEAN"), ("fully_connected_per_channel", "CONV_2D")):
        (layer,) = read_network(built(name)[0].content).layers
        assert layer.operations[layer.main].type == main


def test_quantised_weights_of_a_float_operator_stay_quantised():
    f = File()
    weights = f.constant(PER_CHANNEL, [[1, 2], [-3, 4]], axis=0, scales=(0.5, 0.25))
    f.op("FULLY_CONNECTED", [f.input(F32, (1, 2)), weights], None, "FullyConnectedOptions")
    network = read_network(f.content)
    assert network.operands[network.layers[0].operations[0].inputs[1]].type.kind is PER_CHANNEL
    (output,) = on_reference(network, [np.array([2, 1], np.float32)])
    assert output.tolist() == [[2, -0.5]]


def test_an_output_that_nothing_writes_or_that_repeats_gets_a_copy():
    f = File()
    x = f.input(F32, (2,))
    y = f.op("NEG", [x])
    f.graph.outputs = [y, x, y, f.op("SHAPE", [x], f.tensor(I32, (1,)))]
    network = read_network(f.content)
    assert [layer.operator for layer in network.layers] == ["NEG", COPY, COPY, COPY]
    outputs = on_reference(network, [np.array([1, 2], np.float32)])
    assert [x.tolist() for x in outputs] == [[-1, -2], [1, 2], [-1, -2], [2]]


@pytest.mark.parametrize(
    ("operator", "between", "options", "why"),
    [
        ("Mish", {}, {"table": CUSTOM}, "it is a custom operator"),
        ("RFFT2D", {}, {}, "it has no such operation"),
        ("WHILE", {}, {}, "it is control flow"),
        ("CAST", {"element": "COMPLEX64"}, {}, "has the type COMPLEX64"),
        ("CAST", {"element": "STRING"}, {}, "has the type STRING"),
        ("MAX_POOL_2D", {}, {"table": "Pool2DOptions", "FusedActivationFunction": 5, **STEP}, "SIGN_BIT"),
    ],
)
def test_an_operator_without_a_counterpart_is_named_and_spares_the_others(operator, between, options, why):
    f = File()
    x = f.op(operator, [f.op("NEG", [f.input(F32, IMAGE)])], f.tensor(shape=IMAGE, **between), **options)
    f.op("ABS", [f.op("Back", [x], f.tensor(F32, IMAGE))])
    first, odd, _, last = read_network(f.content).layers
    assert odd.operations == () and operator in odd.missing and why in odd.missing
    assert [(layer.missing, len(layer.operations)) for layer in (first, last)] == [("", 1)] * 2


def test_only_a_form_beyond_nnapi_leaves_its_dialect():
    f = File()
    f.op("RELU", [f.input(I8, (1, 2, 1, 2, 3), 0.5)], f.tensor(I8, (1, 2, 1, 2, 3), 0.5))
    f.op("RELU", [f.input(I8, (2, 3), 0.5)], f.tensor(I8, (2, 3), 0.5))
    layers = read_network(f.content).layers
    assert [(layer.missing, layer.dialect) for layer in layers] == [("", "general"), ("", "nnapi")]


def test_a_result_of_unknown_rank_costs_only_the_layer_that_needs_its_axes():
    f = File()
    x = f.input(F32, IMAGE)
    f.op("SQUEEZE", [f.op("Mish", [x], f.tensor(F32))], None, "SqueezeOptions", SqueezeDims=(1,))
    f.op("NEG", [x])
    _, squeeze, last = read_network(f.content).layers
    assert "axis 1 of a tensor of rank 0" in squeeze.missing and not last.missing


def test_layers_without_a_counterpart_still_have_their_real_shapes():
    f, _ = built("detection_without_a_background")
    scores = f.graph.slots[f.graph.nodes[-1].inputs[1]]
    scores.type = typed(I8, (1, 20, 3), 1 / 256, -128)
    network = read_network(f.content)
    assert network.layers[-1].missing
    assert [each.shape for each in output_types(network)] == [(1, 4, 4), (1, 4), (1, 4), (1,)]
