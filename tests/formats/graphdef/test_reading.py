"""Files, constants, edges, folding, and where inputs and outputs come from."""

import numpy as np
import pytest

from harness.errors import InputError
from harness.formats.graphdef import read_network
from harness.ir import Lifetime
from tests.support.graphdefs import as_case, binary, const, listed, node, placeholder, read
from tests.support.graphs import compute

CHAIN = placeholder("x", [2, 3]) + node("a", "Relu", "x") + node("b", "Tanh", "a") + node("c", "Relu6", "b")
INFO = "input, x:0, TF_FLOAT, [4, 3]  # the batch\n\noutput, b:0, TF_FLOAT, [4, 3]\n"


def ends(network):
    return [
        (network.operands[i].name, network.operands[i].type.shape) for i in network.inputs + network.outputs
    ]


@pytest.mark.parametrize(
    "content",
    [
        binary(CHAIN),
        binary(CHAIN) + b"\xf8\x07\x01",
        CHAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        CHAIN.encode("utf-16"),
        ("# café\r" + CHAIN).encode("latin-1"),
        CHAIN + 'library { function { signature { name: "f" } } } versions { producer: 27 }',
        CHAIN.replace('op: "Relu"', 'op: "Relu" added_later { x: 1 }'),
    ],
)
def test_every_form_of_a_file_reads_alike(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, CHAIN)


@pytest.mark.parametrize(
    ("dtype", "values", "expected"),
    [
        ("DT_FLOAT", "", [0, 0, 0]),
        ("DT_FLOAT", "float_val: 2.5", [2.5, 2.5, 2.5]),
        ("DT_FLOAT", "float_val: [1, -2]", [1, -2, -2]),
        ("DT_INT32", "int_val: 1 int_val: 2 int_val: 3", [1, 2, 3]),
        ("DT_INT32", r'tensor_content: "\1\0\0\0\377\377\377\377\0\1\0\0"', [1, -1, 256]),
        ("DT_HALF", "half_val: [15360, 49152]", [1, -2, -2]),
    ],
)
def test_encodings_of_a_constant(tmp_path, dtype, values, expected):
    network = read(tmp_path, listed("c", [3], values, dtype) + node("y", "Maximum", "c", "c"))
    assert compute(as_case(network))[0].tolist() == expected


def test_a_long_string_is_cut_between_its_escapes(tmp_path):
    raw = np.random.RandomState(0).choice(list(b'\\"0x7 \n\xff'), 20_000).astype(np.uint8)
    network = read(tmp_path, const("c", raw.view(np.int32)) + node("y", "Relu", "c"))
    assert network.operands[network.inputs[0]].data == raw.tobytes()


def test_nodes_in_any_order_with_ports_and_control_inputs(tmp_path):
    text = (
        node("out", "Identity", "b:0", "^wait")
        + node("b", "Tanh", "a")
        + node("wait", "NoOp", "^x")
        + node("a", "Relu", "stop")
        + node("stop", "StopGradient", "x")
        + placeholder("x", [2])
        + placeholder("unused", [-1, -1])
        + const("spare", [1.0])
    )
    network = read(tmp_path, text)
    first, second = network.layers
    assert [(each.index, each.operator, each.name) for each in network.layers] == [
        (3, "Relu", "a"),
        (1, "Tanh", "b"),
    ]
    assert (first.inputs, first.outputs, second.outputs) == (network.inputs, second.inputs, network.outputs)


def test_what_feeds_a_shape_is_folded(tmp_path):
    text = (
        placeholder("x", [2, 3, 4])
        + node("only_measured", "Tanh", "x")
        + node("shape", "Shape", "only_measured")
        + const("zero", np.array([0], np.int64))
        + const("end", np.array([2**63 - 1], np.int64))
        + const("one", [1])
        + const("axis", 0)
        + node("first", "StridedSlice", "shape", "zero", "one", "one", shrink_axis_mask=1)
        + node("none", "StridedSlice", "shape", "zero", "zero", "one")
        + node("rest", "StridedSlice", "shape", "one", "end", "one")
        + node("packed", "Pack", "first")
        + node("product", "Mul", "packed", "one")
        + node("joined", "ConcatV2", "none", "rest", "product", "axis")
        + node("y", "Reshape", "x", "joined")
    )
    network = read(tmp_path, text)
    assert [layer.name for layer in network.layers] == ["y"]
    assert ends(network) == [("x", (2, 3, 4)), ("y", (3, 4, 2))]


def test_other_work_on_constants_is_left_to_the_device(tmp_path):
    text = (
        placeholder("x", [2])
        + const("c", [4.0, 9.0])
        + node("root", "Sqrt", "c")
        + node("y", "Mul", "x", "root")
    )
    network = read(tmp_path, text)
    fed = network.operands[network.layers[0].inputs[0]]
    assert [layer.operator for layer in network.layers] == ["Sqrt", "Mul"]
    assert (fed.lifetime, fed.array().tolist()) == (Lifetime.INPUT, [4, 9])
    assert compute(as_case(network, [np.float32([1, -1])]))[0].tolist() == [2, -3]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, [("x", (2, 3)), ("c", (2, 3))]),
        ({"info": INFO}, [("x", (4, 3)), ("b", (4, 3))]),
        ({"info": INFO.replace("\n", "\r\n").encode("utf-16")}, [("x", (4, 3)), ("b", (4, 3))]),
        ({"info": INFO, "shapes": {"": (5,)}}, [("x", (5,)), ("b", (5,))]),
        ({"info": INFO, "outputs": ["c", "a:0", "c"]}, [("x", (4, 3)), ("c", (4, 3)), ("a", (4, 3))]),
        ({"info": "input, a:0, TF_FLOAT, []\noutput, c:0, TF_FLOAT, [1]"}, [("a", (1,)), ("c", (1,))]),
        ({"shapes": {"b": (7,)}}, [("b", (7,)), ("c", (7,))]),
    ],
)
def test_flags_win_over_the_info_file_which_wins_over_the_graph(tmp_path, given, expected):
    assert ends(read(tmp_path, CHAIN, **given)) == expected


def test_an_info_file_belongs_to_its_own_graph(tmp_path):
    (path := tmp_path / "other.pb").write_bytes(binary(placeholder("p", [2]) + node("q", "Relu", "p")))
    (tmp_path / "test.info").write_text(INFO)
    assert ends(read_network(path, {}, [])) == [("p", (2,)), ("q", (2,))]
    (tmp_path / "other.info").write_text("input, p, TF_FLOAT, [6]\noutput, q, TF_FLOAT, [6]")
    assert ends(read_network(path, {}, [])) == [("p", (6,)), ("q", (6,))]


def test_an_unknown_batch_is_one(tmp_path):
    assert ends(read(tmp_path, placeholder("x", [-1, 3]) + node("y", "Relu", "x")))[0] == ("x", (1, 3))


def test_a_custom_operation_after_the_output_does_not_matter(tmp_path):
    assert len(read(tmp_path, CHAIN + node("d", "Mine", "c"), outputs=["c"]).layers) == 3


def test_a_long_chain_needs_no_recursion(tmp_path):
    links = "".join(node(f"n{i + 1}", "Identity", f"n{i}") for i in reversed(range(1500)))
    assert len(read(tmp_path, links + placeholder("n0", [1]) + node("y", "Relu", "n1500")).layers) == 1


@pytest.mark.parametrize(
    "text",
    [
        const("c", [1.0]),
        placeholder("x", [2]),
        placeholder("x", [2]) + node("y", "Identity", "x"),
        placeholder("x", [2]) + node("y", "StopGradient", "x"),
        placeholder("x", [2]) + node("a", "Relu", "x") + node("y", "Shape", "a"),
        node("y", "NoOp"),
    ],
)
def test_a_graph_that_computes_nothing_is_reported(tmp_path, text):
    with pytest.raises(InputError, match="the graph computes nothing"):
        read(tmp_path, text)
