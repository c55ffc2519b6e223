import numpy as np
import pytest
from msgspec.structs import replace

from harness.errors import InputError
from harness.ir.network import Layer, Network
from harness.ir.signature import F32, I8, I32
from harness.models.domains import MARGIN, into_domain
from harness.models.gradients import Differentiable
from harness.models.seeding import seeded
from harness.reference.activations import activations
from tests.support.graphdefs import as_case, const, node, placeholder, read
from tests.support.graphs import constant, result, single, tensor

SHAPE = [1, 6, 6, 4]
AB = placeholder("a", SHAPE) + placeholder("b", SHAPE)
SAME = {"strides": [1, 1, 1, 1], "padding": "SAME"}
STRIDED = {"strides": [1, 2, 2, 1], "padding": "SAME"}


def weights(*shape):
    return const("w", np.random.RandomState(1).uniform(-1, 1, shape).astype(np.float32))


def moved(network, style=0):
    rng = np.random.RandomState(style)
    operands = [network.operands[i] for i in network.inputs]
    drawn = [x.array() if x.data else seeded(x.type, style, rng) for x in operands]
    return drawn, into_domain(network, drawn, rng)


def alone(operation, inputs, output):
    graph = single(operation, inputs, output).graphs[0]
    operands = tuple(x if x.lifetime.is_constant else replace(x, data=None) for x in graph.operands)
    layer = Layer(0, operation, "only", graph.inputs, graph.outputs, graph.operations)
    return Network(operands, (layer,), graph.inputs, graph.outputs)


BEFORE = {
    "input": node("v", "Identity", "a"),
    "difference": node("v", "Sub", "a", "b"),
    "rectified": node("v", "Relu", "a"),
    "offset": const("w", [-300.0, 2.0, -5.0, 0.0]) + node("v", "BiasAdd", "a", "w"),
    "mixed signs": const("w", [0.5, -0.25, -9.0, 2.0]) + node("s", "Tanh", "a") + node("v", "Mul", "s", "w"),
    "convolution": weights(3, 3, 4, 2) + node("v", "Conv2D", "a", "w", **SAME),
    "convolution and input": weights(3, 3, 4, 4)
    + node("s", "Conv2D", "a", "w", **SAME)
    + node("v", "Add", "s", "b"),
    "variance": const("w", [1, 2]) + node("s", "SquaredDifference", "a", "b") + node("v", "Mean", "s", "w"),
}


@pytest.mark.parametrize("op", ["Sqrt", "Rsqrt", "RealDiv"])
@pytest.mark.parametrize("before", BEFORE)
def test_the_operand_ends_clear_of_zero(tmp_path, before, op):
    network = read(tmp_path, AB + BEFORE[before] + node("y", op, *["v"] * (1 + (op == "RealDiv"))))
    _, inputs = moved(network)
    operand = activations(as_case(network, inputs))[network.layers[-1].inputs[0]]
    clear = (np.abs(operand) if op == "RealDiv" else operand) >= MARGIN
    assert (clear | ((operand == 0) & (op == "Sqrt"))).all()
    assert len(np.unique(operand)) > operand.size // 4


def test_only_what_must_move_does(tmp_path):
    drawn, inputs = moved(read(tmp_path, AB + node("y", "RealDiv", "a", "b")))
    assert inputs[0] is drawn[0]
    assert inputs[1].min() < 0 < inputs[1].max()
    drawn, inputs = moved(read(tmp_path, AB + node("y", "Mul", "a", "b")))
    assert inputs is drawn


def test_a_fed_constant_keeps_its_values(tmp_path):
    text = (
        AB + const("c", -3.0) + node("t", "Tanh", "c") + node("v", "Mul", "a", "t") + node("y", "Sqrt", "v")
    )
    _, (a, c) = moved(read(tmp_path, text))
    assert (a <= 0).all()
    assert c.tolist() == [-3]


def test_an_impossible_domain_is_reported(tmp_path):
    text = AB + const("p", [[0, 1]] * 4) + node("v", "Pad", "a", "p") + node("y", "Rsqrt", "v")
    with pytest.raises(InputError, match=r'layer 4 \(Rsqrt "y"\).*--input'):
        moved(read(tmp_path, text))


def test_logarithms_powers_and_integers():
    x, y = tensor(F32, np.zeros(50)), result(F32, [50])
    assert moved(alone("LOG", [x], y))[1][0].min() >= MARGIN
    assert moved(alone("POW", [x, constant(F32, [0.5])], y))[1][0].min() >= MARGIN
    assert moved(alone("POW", [x, constant(F32, [2])], y))[1][0].min() < 0
    whole = tensor(I32, np.zeros(50))
    assert moved(alone("DIV", [whole, whole, 0], result(I32, [50])))[1][1].all()
    quantized = alone("RSQRT", [tensor(I8, np.zeros(50), 0.05, 10)], result(I8, [50], 0.05, -128))
    assert moved(quantized)[1][0].min() > 11


def test_indices_cover_their_table():
    table, indices = constant(F32, np.zeros((3, 7))), tensor(I32, np.zeros(60))
    assert set(moved(alone("GATHER", [table, -1, indices], result(F32, [3, 60])))[1][0]) == set(range(7))
    assert set(moved(alone("EMBEDDING_LOOKUP", [indices, table], result(F32, [60, 7])))[1][0]) == {0, 1, 2}


def test_what_follows_a_missing_layer_is_left_alone(tmp_path):
    network = read(tmp_path, AB + node("v", "Tanh", "a") + node("y", "Sqrt", "v"))
    first, second = network.layers
    drawn, inputs = moved(replace(network, layers=(replace(first, operations=(), missing="custom"), second)))
    assert inputs[0] is drawn[0]


@pytest.mark.parametrize(
    "text",
    [
        weights(3, 2, 2, 6) + node("y", "Conv2D", "a", "w", **STRIDED),
        weights(2, 2, 6, 2)
        + node("y", "Conv2D", "a", "w", data_format="NCHW", dilations=[1, 1, 2, 3], **SAME),
        weights(3, 3, 4, 2) + node("y", "DepthwiseConv2dNative", "a", "w", **STRIDED),
        weights(3, 3, 2, 4) + const("s", [12, 11]) + node("y", "Conv2DBackpropInput", *"swa", **STRIDED),
        node("y", "AvgPool", "a", ksize=[1, 2, 2, 1], **STRIDED),
        weights(4, 3) + const("s", [-1, 4]) + node("r", "Reshape", "a", "s") + node("y", "MatMul", "r", "w"),
        const("p", [[0, 1]] * 4) + const("c", 2.0) + node("y", "PadV2", "a", "p", "c"),
        const("c", [1]) + node("m", "Mean", "a", "c") + node("y", "Mul", "m", "a"),
        node("y", "Softmax", "a"),
    ],
)
def test_slopes_predict_a_small_change(tmp_path, text):
    network, rng = read(tmp_path, AB + text), np.random.RandomState(0)
    (a,), (y,), trace = network.inputs, network.outputs, Differentiable(network, network.outputs)
    x, step = rng.uniform(-1, 1, (2, *SHAPE)).astype(np.float32)
    before = trace.run({a: x})
    change = trace.run({a: x + step / 500})[y] - before[y]
    predicted = (trace.pull_back({y: change}, before)[a] * step / 500).sum()
    assert predicted == pytest.approx(np.square(change).sum(), rel=0.01)
