"""A small image classifier with seeded weights, as a `.tflite` file in each of its forms."""

from contextlib import nullcontext
from functools import cache
from unittest import mock

import numpy as np
from msgspec.structs import replace

from harness.dsl.auto import derive
from harness.formats.tflite import lower, serialize
from harness.formats.tflite.model import FlatTensor, Node
from harness.ir import Case, DataType, Lifetime, Operand, Operation
from harness.ir.excerpts import graph_of
from harness.ir.signature import F32
from harness.reference.answers import with_reference_outputs
from tests.support.graphs import constant, tensor, typed

SHAPE = (1, 12, 12, 3)
LAYERS = [
    "CONV_2D",
    "DEPTHWISE_CONV_2D",
    "CONV_2D",
    "DEPTHWISE_CONV_2D",
    "ADD",
    "AVERAGE_POOL_2D",
    "FULLY_CONNECTED",
    "SOFTMAX",
]
FORMS = {"float": None, "uint8": "quant8", "int8": "quant8_signed", "per-channel": "channelQuant8_signed"}
_SAME, _VALID, _NONE, _RELU6 = 1, 2, 0, 3


def _weights(rng, shape):
    """Their range puts int8's zero point at 0, so the writer needs no helper operator."""
    terms = np.prod(shape[1:]) if shape[0] > 1 else 9  # a depthwise filter has its channels last
    values = rng.normal(0, 1.5 / np.sqrt(max(terms, 9)), shape)
    values.flat[:2] = np.abs(values).max() * np.array([1, -128 / 127])
    return values


def _classifier():
    rng, operations = np.random.RandomState(5), []
    operands = [replace(tensor(F32, rng.uniform(-1, 1, SHAPE)), name="secret_image")]

    def layer(operation, shape, *arguments):
        indexes = []
        for each in arguments:
            if isinstance(each, list):  # an earlier operand
                indexes += each
                continue
            if isinstance(each, tuple):
                each = constant(F32, _weights(rng, each))
            elif not isinstance(each, Operand):
                each = constant(DataType.INT32 if isinstance(each, int) else DataType.FLOAT32, each)
            operands.append(replace(each, name=f"secret_{len(operands)}"))
            indexes.append(len(operands) - 1)
        operands.append(Operand(f"secret_layer{len(operations)}", typed(F32, shape), Lifetime.TEMPORARY))
        operations.append(Operation(operation, tuple(indexes), (len(operands) - 1,)))
        return [len(operands) - 1]

    wide = (1, 12, 12, 8)
    x = layer("CONV_2D", wide, [0], (8, 3, 3, 3), (8,), _SAME, 1, 1, _NONE)
    x = layer("DEPTHWISE_CONV_2D", wide, x, (1, 3, 3, 8), (8,), _SAME, 1, 1, 1, _RELU6)
    x = layer("CONV_2D", wide, x, (8, 1, 1, 8), (8,), _SAME, 1, 1, _NONE)
    y = layer("DEPTHWISE_CONV_2D", wide, x, (1, 3, 3, 8), (8,), _SAME, 1, 1, 1, _NONE)
    x = layer("ADD", wide, x, y, _NONE)
    x = layer("AVERAGE_POOL_2D", (1, 3, 3, 8), x, _VALID, 4, 4, 4, 4, _NONE)
    x = layer("FULLY_CONNECTED", (1, 10), x, (10, 72), (10,), _NONE)
    layer("SOFTMAX", (1, 10), x, 1.0)
    operands[-1] = replace(operands[-1], lifetime=Lifetime.OUTPUT)
    return with_reference_outputs(Case("classifier", (graph_of(operands, operations),)))


@cache
def classifier(form="per-channel"):
    return derive(_classifier(), [FORMS[form]])[0] if FORMS[form] else _classifier()


def write_model(folder, form="per-channel", name="net", edit=None):
    """`edit` changes the plain model before it is written."""
    model = lower(classifier(form).graphs).model
    if edit:
        edit(model)
    path = folder / f"{name}.tflite"
    with (
        mock.patch("harness.formats.tflite.flatbuffer.version_of", return_value=1) if edit else nullcontext()
    ):
        path.write_bytes(serialize(model))  # the writer has versions only for operators of its own
    return path


def inserting(operator, after, options=None):
    """An edit that passes the result of one layer through another operator."""

    def edit(model):
        main = model.subgraphs[0]
        (result,) = main.nodes[after].outputs
        main.slots.append(FlatTensor(main.slots[result].type, name="before_the_insertion"))
        inner = (len(main.slots) - 1,)
        first = main.nodes[after]
        main.nodes[after : after + 1] = [
            Node(first.operator, first.inputs, inner, first.options),
            Node(operator, inner, (result,), options),
        ]

    return edit
