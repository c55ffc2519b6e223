"""Bad graphs get a message that names the cause. NPU_HARNESS_SEEDS lengthens the fuzzing."""

import os
import random
import re

import numpy as np
import pytest

from harness.errors import InputError
from harness.formats.graphdef import schema
from harness.ir.validate import check_graphs
from tests.support.graphdefs import as_case, binary, const, listed, node, placeholder, read

X = placeholder("x", [1, 4, 4, 2])
RELU = X + node("y", "Relu", "x")
ONES = [1, 1, 1, 1]
W = const("w", np.ones((2, 2, 2, 2), np.float32))


def using(constant, op, *more, **attributes):
    return X + const("c", constant) + node("y", op, "x", "c", *more, **attributes)


def conv(**attributes):
    return X + W + node("y", "Conv2D", "x", "w", **{"strides": ONES, "padding": "SAME", **attributes})


def wrapped(message):
    outer = schema.new(message)
    if message == "SavedModel":
        outer.saved_model_schema_version = 1
    meta = outer.meta_graphs.add() if message == "SavedModel" else outer
    meta.meta_info_def.SetInParent()
    meta.graph_def.ParseFromString(binary(RELU))
    return outer.SerializeToString()


FILES = [
    ("", "it has no node"),
    ('item { id: 1 name: "cat" }', "not a TensorFlow GraphDef"),
    (RELU[:-3], ":2: not a valid text GraphDef: it ends inside a node"),
    (
        RELU.replace("input", "inptu"),
        ':2: not a valid text GraphDef: NodeDef has no field "inptu"; did you mean',
    ),
    (RELU.replace("input:", "stray words"), 'NodeDef has no field "stray"'),
    (RELU.replace("DT_FLOAT", "DT_FLAOT"), "no value named DT_FLAOT"),
    (RELU.replace("size: 4", "size: " + "9" * 5000), ":1: not a valid text GraphDef"),
    ("library { " + "x { " * 3000, "nested too deeply"),
    (binary(RELU)[:-2], "truncated or corrupt"),
    (b"\x12\x00" + b"\x33" * 3000, "truncated or corrupt"),
    (wrapped("SavedModel"), "this is a SavedModel"),
    (wrapped("MetaGraphDef"), "this is a MetaGraph"),
    ("meta_graphs { graph_def { } }", "this is a SavedModel"),
]
EDGES = [
    (RELU + node("y", "Tanh", "x"), ':3: node "y" (Tanh): an earlier node has the same name'),
    (X + node("y", "Relu", "z:0"), ':2: node "y" (Relu): it reads "z", but the graph has no node "z"'),
    (X + node("y", "Relu", "x:1"), '"x" has 1 output, so no output 1'),
    (X + node("y", "Relu", "x", "^z"), 'it waits for "z"'),
    (X + node("y", "Conv2D", "x"), "it has 1 input, but takes 2"),
    (X + node("y", "", "x"), "it has no op"),
    (X + node("a", "Add", "x", "b") + node("b", "Relu", "a"), 'in a cycle: "a" -> "b" -> "a"'),
    (X + node("y", "Relu", "x", "^y"), "in a cycle"),
    (
        X + node("a", "Mine", "x") + node("b", "Yours", "a"),
        '"Mine" is a custom operation, or one that is not',
    ),
    (node("v", "VariableV2") + node("y", "Relu", "v"), "freeze the graph"),
    (placeholder(r"image\033", [1]) + node("y", "Relu", "image"), r'did you mean "image\x1b"?'),
    (placeholder(r"a\nb", [2**40]) + node("y", "Relu", r"a\nb"), r'operand "a\nb" has shape'),
]
TENSORS = [
    (placeholder("x", [1, -1]) + node("y", "Relu", "x"), "has an unknown extent; give it with --input-shape"),
    (node("x", "Placeholder", dtype=b"type: DT_FLOAT") + node("y", "Relu", "x"), "its shape is unknown"),
    (placeholder("x", [2, 0]) + node("y", "Relu", "x"), "has no element"),
    (placeholder("x", [1] * 33) + node("y", "Relu", "x"), "has rank 33"),
    (placeholder("x", [1], "DT_DOUBLE") + node("y", "Relu", "x"), "its type is DT_DOUBLE"),
    (
        listed("c", [1], "", "DT_INT64") + node("y", "Add", "c", "c", T=b"type: DT_INT64"),
        "computes in DT_INT64",
    ),
    (listed("c", [2**62, 2**62]), "over the limit of 256 MiB"),
    (listed("c", [-3]), "no extent can be negative"),
    (listed("c", [1], "float_val: [1, 2]"), "holds 1 values, but 2 are given"),
    (listed("c", [1], "int_val: 1"), "belong in float_val"),
    (listed("c", [1], 'tensor_content: "abc"'), "needs 4 bytes, but tensor_content has 3"),
    (placeholder("a", [70000, 1]) + placeholder("b", [70000]) + node("y", "Mul", "a", "b"), "over the limit"),
]
OPERATIONS = [
    (conv(strides=[1, 0, 1, 1]), 'attribute "strides" is [1, 0, 1, 1]'),
    (conv(strides=[1, 2**40, 1, 1]), "does not fit in 32 bits"),
    (conv(strides=1), 'must be given as "list", not as "i"'),
    (conv(padding="FULL"), 'attribute "padding" is "FULL"'),
    (conv(padding="EXPLICIT"), 'attribute "explicit_paddings" is missing'),
    (conv(padding="VALID", dilations=[1, 9, 1, 1]), "too small for a window"),
    (conv(dilations=[1, 2**30, 2**30, 1]), "over the limit"),
    (using([1.0, 2.0, 3.0], "Add"), "the shapes [1, 4, 4, 2] and [3] do not broadcast"),
    (using([1.0], "BiasAdd"), "one value for each of 2 channels"),
    (using([5, -1], "Reshape"), "cannot give the shape [5, -1]"),
    (using([4], "Mean"), "names axis 4 of a tensor with 4 axes"),
    (using([0, 1, 1, 2], "Transpose"), "must name each axis once"),
    (using([[2**31 - 1] * 2] * 4, "Pad"), "over the limit"),
    (using([[0, -1]] * 4, "Pad"), "must not be negative"),
    (using([0], "StridedSlice", "c", "c"), "strides must not hold 0"),
    (using([1], "StridedSlice", "c", "c", shrink_axis_mask=1), "takes element 1 of axis 0, which has 1"),
    (using(1.0, "FakeQuantWithMinMaxVars", "c"), "with min below max"),
    (using([1.0, 1.0], "FusedBatchNorm", *"ccc") + node("z", "Relu", "y:3"), "scratch data"),
    (X + placeholder("s", [1], "DT_INT32") + node("y", "Reshape", "x", "s"), 'depends on the input "s"'),
]
BAD = FILES + EDGES + TENSORS + OPERATIONS


@pytest.mark.parametrize(("content", "cause"), BAD, ids=[cause for _, cause in BAD])
def test_a_bad_graph(tmp_path, content, cause):
    with pytest.raises(InputError, match=re.escape(cause)) as caught:
        read(tmp_path, content)
    assert str(caught.value).startswith(f"{tmp_path}/test.pbtxt")


def test_constants_are_limited_together(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.limits.MODEL_BYTES", 1 << 20)
    text = listed("c", [256, 256], "float_val: 1") + node("y", "Pack", *"ccccc")
    with pytest.raises(InputError, match="the constants are over the limit of 1 MiB"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        ("input x:0, TF_FLOAT, [1]", 'test.info:1: a comma is missing after "input"'),
        ("\ninput, x:0, TF_FLOAT [1]", 'test.info:2: a comma is missing after "TF_FLOAT"'),
        ("input, x:0, TF_FLOAT", "the shape is missing"),
        ("input, x:0, TF_FLOAT, [1, 2", '"[1, 2" is not a shape'),
        ("input, TF_FLOAT, [1]", "must follow a role, a name and a type"),
        ("inlet, x, TF_FLOAT, [1]", 'neither "input" nor "output"'),
        ("input, x, TF_FLAOT, [1]", 'did you mean "TF_FLOAT"?'),
        ("input, x, TF_FLOAT, [1]", "it lists no output"),
        ("input, x:1, TF_FLOAT, [1]", "so no output 1"),
        ("output, z, TF_FLOAT, [1]", 'the graph has no node "z"'),
        ("output, y, TF_FLOAT, [1]\noutput, y:0, TF_FLOAT, [1]", "listed twice"),
        ("output, y, TF_FLOAT, [32]", "but the graph computes [1, 4, 4, 2]"),
        ("input, x, TF_INT32, [1]\noutput, y, TF_INT32, [1]", "its type is DT_FLOAT"),
    ],
)
def test_a_bad_info_file(tmp_path, info, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(tmp_path, RELU, info=info)


def test_bad_flags(tmp_path):
    with pytest.raises(InputError, match='--output-node: the graph has no node "yy"; did you mean "y"'):
        read(tmp_path, RELU, outputs=["yy"])
    with pytest.raises(InputError, match=r'--input-shape needs a name.*"x", "z"'):
        read(tmp_path, X + placeholder("z", [1]) + node("y", "Add", "x", "z"), shapes={"": (1,)})


def numbers(name, values):
    return listed(name, [len(values)], f"int_val: {values}", "DT_INT32")


SAMPLES = [
    conv(dilations=ONES, padding="EXPLICIT", explicit_paddings=[0, 0, 1, 1, 1, 1, 0, 0]),
    X + node("y", "MaxPool", "x", ksize=[1, 2, 2, 1], strides=ONES, padding="SAME"),
    X
    + W
    + numbers("s", [1, 4, 4, 2])
    + node("y", "Conv2DBackpropInput", *"swx", strides=ONES, padding="SAME"),
    X
    + numbers("c", [1, 2])
    + node("y", "StridedSlice", *"xccc", end_mask=2, new_axis_mask=1, ellipsis_mask=0),
    X + numbers("c", [2, 1, 2, 2, -1]) + node("r", "Reshape", *"xc") + node("y", "Pack", *"rr", axis=1),
    X + listed("c", [2], "float_val: 1") + node("y", "FusedBatchNormV3", *"xcccc", epsilon=1.0),
]
ODD_NUMBERS = [0, -1, -2, 1, 2, 3, 5, 33, 2**31 - 1, -(2**31), 2**62]
ODD_WORDS = ["{", "}", "[", "]", '"', ":", ",", "#", "é", "\0", "nan", r"\x", "^", "[a.b]"]


def mutated(text, rng):
    if rng.random() < 0.7:
        found = rng.choice(list(re.finditer(r"(?<=[ \[])-?\d+", text)))
        return text[: found.start()] + str(rng.choice(ODD_NUMBERS)) + text[found.end() :]
    at = rng.randrange(len(text))
    return text[:at] + rng.choice(ODD_WORDS) + text[at + rng.randrange(9) :]


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
def test_mutations_give_a_valid_network_or_a_message(tmp_path):
    rng, outcomes = random.Random(0), set()
    for _ in range(30 * int(os.environ.get("NPU_HARNESS_SEEDS", 10))):
        content, info = (
            rng.choice(SAMPLES),
            "input, x:0, TF_FLOAT, [1, 4, 4, 2]\noutput, y:0, TF_FLOAT, [-1]",
        )
        if (choice := rng.random()) < 0.3:
            content = bytearray(binary(content))
            content[rng.randrange(len(content))] = rng.randrange(256)
        elif choice < 0.5:
            info = mutated(info, rng)
        else:
            content = mutated(content, rng)
        try:
            network = read(tmp_path, content, info=info)
        except InputError as error:
            assert str(error).isprintable()
            outcomes.add("refused")
        else:
            free = [x.type for i in network.inputs if not (x := network.operands[i]).data]
            check_graphs(as_case(network, [np.zeros(x.shape, x.kind.dtype) for x in free]).graphs)
            outcomes.add("read")
    assert outcomes == {"read", "refused"}
