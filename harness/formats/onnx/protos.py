"""Turns a graph into ONNX's messages, and those into bytes."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from harness import limits
from harness.formats.onnx.model import Body, Node, NotExported
from harness.formats.onnx.opsets import infers_shapes, input_position, lowest_opset
from harness.ir import Array, DataType, Tensor, TensorType

_MOST_BYTES = 2000 * limits.MIB


def serialize(
    main: Body, labels: Mapping[Tensor, str], unsized: Collection[Tensor]
) -> tuple[bytes, list[str]]:
    """The model, and the names of its inputs and then its outputs. `labels` suggests names."""
    from onnx import helper

    writer = _Writer(lowest_opset(main), labels, unsized)
    names = [writer.define(x, "input") for x in main.inputs] + [
        writer.define(x, "output") for x in main.outputs
    ]
    graph = writer.graph(main, "main")
    if sum(each.ByteSize() for each in writer.initializers) > _MOST_BYTES:
        raise NotExported("its constants do not fit in one file, which Protocol Buffers hold to 2 GiB")
    graph.initializer.extend(writer.initializers)
    opsets = [helper.make_opsetid("", writer.opset)]
    version = helper.find_min_ir_version_for(opsets)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=version, producer_name="npu-harness")
    return model.SerializeToString(deterministic=True), names


def tensor_bytes(values: Array, name: str) -> bytes:
    from onnx import numpy_helper

    return bytes(numpy_helper.from_array(values, name).SerializeToString(deterministic=True))


def _element_type(kind: DataType) -> int:
    from onnx import helper

    return int(helper.np_dtype_to_tensor_dtype(kind.dtype))


class _Writer:
    def __init__(self, opset: int, labels: Mapping[Tensor, str], unsized: Collection[Tensor]) -> None:
        self.opset = opset
        self.initializers: list[Any] = []
        self._labels = labels
        self._unsized = unsized
        self._names: dict[Tensor, str] = {}
        self._uses: dict[str, int] = {}

    def graph(self, body: Body, name: str) -> Any:
        from onnx import helper

        inputs = [self._declared(x) for x in body.inputs]
        nodes = [self._node(node) for node in body.nodes]
        name, outputs = self._unique(name), [self._declared(x) for x in body.outputs]
        # A provider declines a node whose result has no shape, and quantisers state them all.
        opaque = (node for node in body.nodes if not infers_shapes(node.operator, self.opset))
        stated = [self._declared(x) for node in opaque for x in node.outputs if x not in body.outputs]
        return helper.make_graph(nodes, name, inputs, outputs, value_info=stated)

    def define(self, x: Tensor, stem: str) -> str:
        if x not in self._names:
            self._names[x] = self._unique(self._labels.get(x) or stem)
        return self._names[x]

    def _unique(self, label: str) -> str:
        """ONNX asks for C identifiers."""
        name = stem = re.sub(r"\W|^(?=\d)", "_", label, flags=re.ASCII)
        while name in self._uses:
            self._uses[stem] += 1
            name = f"{stem}_{self._uses[stem]}"
        self._uses[name] = 0
        return name

    def _declared(self, x: Tensor) -> Any:
        from onnx import helper

        shape = [extent or None for extent in x.shape] if x in self._unsized else x.shape
        return helper.make_tensor_value_info(self.define(x, "value"), _element_type(x.kind), shape)

    def _read(self, x: Tensor | None) -> str:
        from onnx import numpy_helper

        if x is None:
            return ""
        if x not in self._names:
            self.initializers.append(numpy_helper.from_array(x.values, self.define(x, "constant")))
        return self._names[x]

    def _node(self, node: Node) -> Any:
        from onnx import helper

        inputs, attributes = list(node.inputs), {}
        for name, value in node.parameters.items():
            position = input_position(node.operator, self.opset, name)
            if position is None:
                attributes[name] = self._attribute(name, value)
            else:
                array = np.asarray(value, np.int64)
                inputs += [None] * (position + 1 - len(inputs))
                inputs[position] = Tensor(TensorType(DataType.TENSOR_INT64, array.shape), array)
        read = [self._read(x) for x in inputs]
        name = self._unique(node.operator)
        written = [self.define(x, f"{name}_output") for x in node.outputs]
        return helper.make_node(node.operator, read, written, name, **attributes)

    def _attribute(self, name: str, value: object) -> object:
        if isinstance(value, Body):
            return self.graph(value, name)
        return _element_type(value) if isinstance(value, DataType) else value
