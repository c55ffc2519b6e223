"""Some layers of a model as a model of their own, and their outputs on ONNX's own kernels."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
from google.protobuf.wrappers_pb2 import UInt64Value
from onnx import ModelProto, TensorProto, TypeProto, helper

from harness.formats.onnx.reader.file import parse_model
from harness.formats.onnx.reader.graph import OnnxGraph
from harness.formats.onnx.reader.kernels import Kernel, on_reference, on_runtime
from harness.ir import Array, Operand
from harness.ir.network import Excerpt, Layer, Network


class _Cutter:
    def __init__(self, content: bytes) -> None:
        self.graph = OnnxGraph(parse_model(content))
        self.network: Network | None = None
        self.kernels: dict[tuple[object, int], Kernel | None] = {}
        self._folded: dict[str, Array] = {}

    def use(self, network: Network) -> None:
        if network is not self.network:
            self.network, self.kernels = network, {}
            self._folded = {x.name: x.array() for x in network.operands if x.lifetime.is_constant and x.name}

    def model(
        self, network: Network, excerpt: Excerpt, large: list[TensorProto] | None = None
    ) -> ModelProto | None:
        inputs, outputs = ([network.operands[i] for i in ends] for ends in (excerpt.inputs, excerpt.outputs))
        if not all(x.name for x in inputs + outputs):
            return None
        # A node may read a tensor for its type alone, as CastLike does, and then no operation reads it.
        unread = {i for layer in excerpt.layers for i in layer.inputs} - set(excerpt.inputs)
        unread -= {i for layer in excerpt.layers for i in layer.outputs}
        blanks = {(x := network.operands[i]).name: np.zeros(x.type.shape, x.type.kind.dtype) for i in unread}
        ends = ({x.name: _declared(x) for x in side} for side in (inputs, outputs))
        return self.graph.excerpt(next(ends), next(ends), ChainMap(self._folded, blanks), large)


_cutter = lru_cache(maxsize=1)(_Cutter)


def cut(content: bytes, network: Network, excerpt: Excerpt) -> bytes | None:
    (cutter := _cutter(content)).use(network)
    model = cutter.model(network, excerpt, large := list[TensorProto]())
    return None if model is None else _serialized(model, large)


def _serialized(model: ModelProto, large: Sequence[TensorProto]) -> bytes:
    """With these further initialisers. Protocol Buffers would make four copies of each, and this two."""
    if not large:
        return bytes(model.SerializeToString(deterministic=True))
    graph = [model.graph.SerializeToString(deterministic=True)]
    for tensor in large:
        parts = [tensor.SerializeToString()] if not tensor.HasField("raw_data") else _around_data(tensor)
        graph += _field(model.graph.INITIALIZER_FIELD_NUMBER, parts)
    model.ClearField("graph")
    return b"".join([model.SerializeToString(deterministic=True), *_field(model.GRAPH_FIELD_NUMBER, graph)])


def _around_data(tensor: TensorProto) -> list[bytes]:
    head = TensorProto(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type)
    return [head.SerializeToString(), *_field(tensor.RAW_DATA_FIELD_NUMBER, [tensor.raw_data])]


def _field(number: int, parts: list[bytes]) -> list[bytes]:
    """Bytes or a message, as the wire format has them."""
    length = UInt64Value(value=sum(map(len, parts))).SerializeToString()[1:]  # a varint, after its own tag
    return [bytes([number << 3 | 2]), length, *parts]


def _run_layer(
    prepare: Callable[[ModelProto], Kernel],
    content: bytes,
    network: Network,
    layer: Layer,
    inputs: Sequence[Array],
) -> list[Array] | None:
    (cutter := _cutter(content)).use(network)
    operands, key = network.operands, (prepare, layer.index)
    try:
        if key not in cutter.kernels:
            cutter.kernels[key] = None  # which stays if it cannot be prepared
            if (model := cutter.model(network, Excerpt((layer,), layer.inputs, layer.outputs))) is None:
                return None
            cutter.kernels[key] = prepare(model)
        if (kernel := cutter.kernels[key]) is None:
            return None
        fed = {operands[i].name: np.array(x) for i, x in zip(layer.inputs, inputs, strict=True)}
        results = [np.asarray(y) for y in kernel(fed)]
    except Exception:  # neither has one error for what it cannot run
        return None
    types = [operands[i].type for i in layer.outputs]
    if [y.shape for y in results] != [each.shape for each in types]:
        return None
    return [y.astype(each.kind.dtype, copy=False) for y, each in zip(results, types, strict=True)]


run_on_reference = partial(_run_layer, on_reference)
run_on_runtime = partial(_run_layer, on_runtime)


def _declared(operand: Operand) -> TypeProto:
    element = helper.np_dtype_to_tensor_dtype(operand.type.kind.dtype)
    return helper.make_tensor_type_proto(element, operand.type.shape)
