"""Writes small GraphDefs as text, and runs what the importer makes of them on the reference."""

import numpy as np
from google.protobuf import text_encoding, text_format

from harness.formats.graphdef import read_network, schema
from harness.ir import Case, Graph
from tests.support.graphs import compute

_TYPES = {"float32": "DT_FLOAT", "float16": "DT_HALF", "int32": "DT_INT32", "int64": "DT_INT64"}


def node(name, op, *inputs, **attributes):
    """One line. An attribute given as bytes is pasted as it is."""
    edges = "".join(f' input: "{each}"' for each in inputs)
    settings = "".join(f' attr {{ key: "{key}" value {{ {_value(v)} }} }}' for key, v in attributes.items())
    return f'node {{ name: "{name}" op: "{op}"{edges}{settings} }}\n'


def placeholder(name, shape, dtype="DT_FLOAT"):
    return node(
        name, "Placeholder", dtype=f"type: {dtype}".encode(), shape=f"shape {{ {_dims(shape)} }}".encode()
    )


def listed(name, shape, values="", dtype="DT_FLOAT"):
    """A constant whose values are spelt out, such as `float_val: 1`."""
    tensor = f"tensor {{ dtype: {dtype} tensor_shape {{ {_dims(shape)} }} {values} }}"
    return node(name, "Const", value=tensor.encode())


def const(name, values):
    """Plain numbers become float32 or int32."""
    array = np.asarray(values)
    if not isinstance(values, np.ndarray):
        array = array.astype(np.float32 if array.size and array.dtype.kind == "f" else np.int32)
    content = f'tensor_content: "{text_encoding.CEscape(array.tobytes(), False)}"'
    return listed(name, array.shape, content, _TYPES[array.dtype.name])


def binary(text):
    return text_format.Parse(text, schema.new("GraphDef")).SerializeToString()


def read(folder, content, shapes=None, outputs=(), info=None):
    path = folder / "test.pbtxt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    if info is not None:
        (folder / "test.info").write_bytes(info.encode() if isinstance(info, str) else info)
    return read_network(path, shapes or {}, outputs)


def as_case(network, inputs=()):
    """`inputs` are for those that hold no data, in order."""
    operations = tuple(op for layer in network.layers for op in layer.operations)
    case = Case("case", (Graph(network.operands, operations, network.inputs, network.outputs),))
    free = [i for i in network.inputs if not network.operands[i].data]
    return case.with_values(dict(zip(free, inputs, strict=True)))


def evaluate(folder, op, *arguments, port=0, **attributes):
    """One node's output, and its main NNAPI operation. An array is fed, and anything else is a constant."""
    text = "".join(
        placeholder(f"in{at}", x.shape, _TYPES[x.dtype.name])
        if isinstance(x, np.ndarray)
        else const(f"in{at}", x)
        for at, x in enumerate(arguments)
    )
    text += node("y", op, *(f"in{at}" for at in range(len(arguments))), **attributes)
    network = read(folder, text, outputs=[f"y:{port}"])
    fed = [arguments[int(x.name[2:])] for i in network.inputs if not (x := network.operands[i]).data]
    (layer,) = network.layers
    return compute(as_case(network, fed))[0], layer.operations[layer.main].type


def _dims(shape):
    return " ".join(f"dim {{ size: {extent} }}" for extent in shape)


def _value(value):
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, list):
        return f"list {{ i: {value} }}"
    return {bool: "b: {}", int: "i: {}", float: "f: {}", str: 's: "{}"'}[type(value)].format(value)
