"""A model format of a few lines. A `.toy` file names unary operators, which apply in turn to four floats."""

import numpy as np

from harness.formats.registry import FORMATS, ModelFormat, Unwritable, lazy

OPERATIONS = {"neg": "NEG", "abs": "ABS"}  # and "double", which only the format's own kernels have


def read(path, _options):
    from harness.ir import DataType, Lifetime, Operand, TensorType
    from harness.ir.builder import GraphBuilder
    from harness.ir.network import Layer, Network

    builder, layers, four = GraphBuilder(), [], TensorType(DataType.TENSOR_FLOAT32, (4,))
    last = builder.add(Operand("x", four, Lifetime.INPUT))
    for index, word in enumerate(path.read_text().split()):
        if word in OPERATIONS:
            outputs = builder.emit(OPERATIONS[word], [last], [four], word)
            layers.append(Layer(index, word, word, (last,), outputs, (builder.operations[-1],)))
        else:
            outputs = (builder.add(Operand(word, four, Lifetime.TEMPORARY)),)
            layers.append(Layer(index, word, word, (last,), outputs, missing="it is the toy's own"))
        (last,) = outputs
    return Network(builder.graph([last]).operands, tuple(layers), (0,), (last,)), path.read_bytes()


def write(case, _substitute_types):
    if not case.file:
        raise Unwritable("only a whole toy can be written")
    return {"model.toy": case.file.content}


def run_layer(_content, _network, layer, inputs):
    return [inputs[0] * np.float32(2)] if layer.operator == "double" else None


def register():
    functions = {name: lazy(f"{__name__}:{name}") for name in ("read", "write", "run_layer")}
    FORMATS.append(ModelFormat("toy", "a toy", (".toy",), **functions))
