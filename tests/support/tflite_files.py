"""Small `.tflite` files of any operators, and ways to run them or what the reader makes of them."""

from unittest import mock

import numpy as np
from msgspec.structs import replace

from harness.backends.tflite.delegates import Delegate, DelegateKind
from harness.backends.tflite.packages import find_package, package_from_environment
from harness.backends.tflite.runtime import Runtime
from harness.formats.tflite import flatbuffer
from harness.formats.tflite.elements import element_of, from_ir, to_ir
from harness.formats.tflite.model import ABSENT, FlatModel, FlatTensor, Node, OptionTable, Subgraph
from harness.formats.tflite.parser import parse
from harness.ir import Graph, Job, Operation
from harness.ir.network import dialect_of
from harness.ir.signature import F32, I32
from harness.reference import Interpreter
from tests.support.graphs import typed


def to_bytes(graph):
    """Also for the operators that lowering never writes, and so has no version for."""
    with mock.patch.object(flatbuffer, "version_of", lambda node, _: 1 + (node.operator == "BROADCAST_TO")):
        return flatbuffer.serialize(FlatModel([graph]))


class File:
    """Methods return tensor indexes. The outputs are the results that nothing reads."""

    def __init__(self):
        self.graph = Subgraph()
        self.rng = np.random.RandomState(0)

    def tensor(self, kind=F32, shape=(), *quantization, element="", **per_channel):
        declared = typed(kind, shape, *quantization, **per_channel)
        self.graph.slots.append(FlatTensor(declared, name=f"t{len(self.graph.slots)}", element=element))
        return len(self.graph.slots) - 1

    def input(self, *declared, **more):
        self.graph.inputs.append(self.tensor(*declared, **more))
        return self.graph.inputs[-1]

    def constant(self, kind, values, *quantization, **more):
        index = self.tensor(kind, np.shape(values), *quantization, **more)
        self.graph.slots[index].data = np.asarray(values, kind.dtype)
        return index

    def weights(self, kind, shape, *quantization, **more):
        return self.constant(kind, drawn(typed(kind, shape), self.rng), *quantization, **more)

    def op(self, operator, inputs, outputs=None, table="", **fields):
        """A list among the inputs is an int32 constant, and None is left out. Returns the first output."""
        read = [self.constant(I32, x) if isinstance(x, list) else ABSENT if x is None else x for x in inputs]
        written = [outputs] if isinstance(outputs, int) else outputs or [self.tensor(F32, (1, 1))]
        self.graph.nodes.append(
            Node(operator, tuple(read), tuple(written), OptionTable(table, fields) if table else None)
        )
        self.graph.outputs = [i for i in self.graph.outputs if i not in read] + written
        return written[0]

    @property
    def content(self):
        return to_bytes(self.graph)


def drawn(declared, rng):
    if declared.kind.is_float:
        return rng.uniform(-2, 2, declared.shape).astype(declared.kind.dtype)
    low, high = declared.kind.bounds if declared.kind.is_quantized else (0, 1)
    return rng.randint(low + (low < 0), high + 1, declared.shape).astype(declared.kind.dtype)


def inputs_for(network, seed=1):
    rng = np.random.RandomState(seed)
    return [drawn(network.operands[i].type, rng) for i in network.inputs]


def whole_graph(network, inputs=None):
    """A layer that is missing becomes a foreign operation."""
    operands = list(network.operands)
    for index, values in zip(network.inputs, inputs, strict=True) if inputs else ():
        operands[index] = replace(operands[index], data=values.tobytes())
    operations = [
        operation
        for layer in network.layers
        for operation in layer.operations
        or [Operation(f"TFLITE:{layer.operator}", layer.inputs, layer.outputs)]
    ]
    return Graph(
        tuple(operands), tuple(operations), network.inputs, network.outputs, dialect_of(network.layers)
    )


def on_reference(network, inputs):
    return [output.values for output in Interpreter().run(Job((whole_graph(network, inputs),), ()))]


def on_tflite(content, inputs):
    main = parse(content)
    slots = [main.slots[i] for i in main.inputs]
    fed = [
        from_ir(x.reshape(slot.type.shape), element_of(slot.element).dtype)
        for slot, x in zip(slots, inputs, strict=True)
    ]
    runtime = Runtime(find_package(package_from_environment()), Delegate(DelegateKind.NONE))
    (attempt,) = runtime.attempts(FlatModel([main]), [fed], lambda: None, content)
    assert not attempt.errors, attempt.errors
    return [
        np.atleast_1d(to_ir(x, main.slots[i].type.kind))
        for i, x in zip(main.outputs, attempt.outputs, strict=True)
    ]
