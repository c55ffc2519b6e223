"""Chooses quantised types for a float graph, from the values that pass through it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from harness.generator.forms import bias_kind
from harness.ir import (
    Array,
    Blocks,
    DataType,
    Graph,
    InvalidGraph,
    Lifetime,
    Operation,
    Tensor,
    TensorType,
    float32,
)
from harness.ir.nnapi.restrictions import output_quantization
from harness.ir.ops import signatures
from harness.ir.ops.arithmetic import Add
from harness.ir.ops.boxes import PIXEL_SCALE
from harness.ir.ops.conversion import Cast
from harness.ir.ops.convolution import Convolution
from harness.ir.ops.linear import BatchMatmul, FullyConnected
from harness.ir.ops.padding import PadV2
from harness.ir.signature import F32, I8, PER_CHANNEL, Kinds, Reader
from harness.ir.subject import subject
from harness.ir.types import Number

# Steps above the type's least value: odd, unequal, and far from 0, the middle and the ends.
_AWKWARD_ZERO_POINTS = (67, 181, 41, 203, 89)


@dataclass(frozen=True)
class QuantizationScheme:
    kind: DataType
    per_channel: bool = False
    awkward: bool = False
    weights: DataType | None = None  # symmetric, and of this type. Otherwise they have the activations'.

    def covering(self, declared: TensorType, values: Array, number: int) -> TensorType:
        """A type whose range holds 0 and all of the values. `number` varies the awkward zero point."""
        finite = values[np.isfinite(values)]
        low, high = float(finite.min(initial=0)), float(finite.max(initial=0))
        if high - low < 1e-20:
            high = low + 1
        least, most = self.kind.bounds
        if self.kind.element.number is Number.SYMMETRIC:
            return replace(declared, kind=self.kind, scale=float32(max(-low, high) / most))
        span = most - least
        steps = _AWKWARD_ZERO_POINTS[number % 5] if self.awkward else round(-low / (high - low) * span)
        scale = (
            max(-low / max(steps, 1), high / max(span - steps, 1)) if self.awkward else (high - low) / span
        )
        return replace(declared, kind=self.kind, scale=float32(scale), zero_point=steps + least)


def calibrate(graph: Graph, seen: Sequence[Sequence[Array]], scheme: QuantizationScheme) -> list[TensorType]:
    """Each operand's new type, given its values in each input set. Raises `InvalidGraph` if there is none."""
    pooled = [np.concatenate([each.ravel() for each in arrays]) for arrays in seen]
    numbers = itertools.count()
    types = [
        scheme.covering(x.type, values, next(numbers)) if x.type.kind is F32 else x.type
        for x, values in zip(graph.operands, pooled, strict=True)
    ]
    real = subject(graph)
    for op in graph.operations:
        if op not in real:  # a placeholder stays an exact one
            for index in (op.inputs[1], *op.outputs) if op.type == Add.name else ():
                types[index] = types[op.inputs[0]].with_shape(types[index].shape)
        signature = signatures()[op.type]
        for position, kind in signature.coordinates:
            index = (op.inputs + op.outputs)[position]
            types[index] = TensorType(kind, types[index].shape, PIXEL_SCALE)
        if is_weighted(op):
            _type_weights(op, types, seen[op.inputs[1]], scheme)
        elif scheme.weights and signature is BatchMatmul and has_constant_weights(graph, op):
            index, reach = op.inputs[1], float(np.abs(pooled[op.inputs[1]]).max(initial=0)) or 1
            types[index] = TensorType(
                scheme.weights, types[index].shape, float32(reach / scheme.weights.bounds[1])
            )
        if signature is PadV2:
            types[op.inputs[2]] = TensorType(DataType.INT32)
        _meet_demands(graph, op, types, seen)
    return types


def is_weighted(op: Operation) -> bool:
    """Whether it has weights at input 1 and a bias at input 2."""
    return op.type in signatures() and issubclass(signatures()[op.type], Convolution | FullyConnected)


def has_constant_weights(graph: Graph, op: Operation) -> bool:
    multiplies = is_weighted(op) or op.type == BatchMatmul.name
    return multiplies and graph.operands[op.inputs[1]].lifetime.is_constant


def channel_axis(op: Operation) -> int | None:
    """The axis of its filter, which is input 1, that may have a scale per channel in NNAPI."""
    signature = signatures()[op.type]
    return signature.channel_axis if issubclass(signature, Convolution) else None


def _type_weights(
    op: Operation, types: list[TensorType], weights: Sequence[Array], scheme: QuantizationScheme
) -> None:
    x, kernel, bias = op.inputs[:3]
    if scheme.weights or (scheme.per_channel and channel_axis(op) is not None):
        axis, shape, kind = channel_axis(op) or 0, types[kernel].shape, scheme.weights or I8
        by_channel = np.moveaxis(np.abs(np.stack(weights)), axis + 1, 0)
        reach = by_channel.reshape(len(by_channel), -1).max(1)
        scales = tuple(map(float32, np.where(reach > 1e-20, reach, 1) / kind.bounds[1]))
        if kind is I8:
            types[kernel] = TensorType(PER_CHANNEL, shape, 0, 0, axis, scales)
        else:
            types[kernel] = TensorType(kind, shape, blocks=Blocks.per_channel(shape, axis, scales))
    scale = float32(types[x].scale * types[kernel].scale)
    types[bias] = TensorType(bias_kind(scheme.kind), types[bias].shape, scale)


class _Demands(Reader):
    """Notes each quantisation that a signature insists on, in place of checking it."""

    def __init__(self, graph: Graph, op: Operation, inputs: Sequence[Tensor | None]) -> None:
        super().__init__(graph, op, inputs)
        self.found: dict[int, tuple[float, int]] = {}

    def quantized(self, tensor: Tensor, scale: float, zero_point: int) -> None:
        self.found[self._operation.inputs[self._taken.index(tensor)]] = scale, zero_point

    def output_from(self, source: Tensor, shape: Sequence[int] | None, kinds: Kinds = ()) -> TensorType:
        """What NNAPI insists on in 8 bits, other runtimes expect in 16."""
        usual = (
            source.kind.element.bits == 16
            and source.kind.is_quantized
            and output_quantization(self._operation.type, source)
        )
        return (
            self.output_quantized(source.kind, shape, *usual)
            if usual
            else super().output_from(source, shape, kinds)
        )

    def output_quantized(
        self, kind: DataType, shape: Sequence[int] | None, scale: float, zero_point: int
    ) -> TensorType:
        self.found[self._operation.outputs[len(self.results)]] = scale, zero_point
        return self.output(kind, shape)


def _meet_demands(
    graph: Graph, op: Operation, types: list[TensorType], seen: Sequence[Sequence[Array]]
) -> None:
    def given(index: int) -> Tensor | None:
        operand, values = graph.operands[index], seen[index][0]
        if not operand.data and operand.lifetime not in (Lifetime.TEMPORARY, Lifetime.OUTPUT):
            return None
        kind = types[index].kind
        return Tensor(types[index].with_shape(values.shape), values.astype(kind.dtype))

    retyped = replace(
        graph, operands=tuple(replace(x, type=t) for x, t in zip(graph.operands, types, strict=True))
    )
    if op.type == Cast.name:
        raise InvalidGraph("CAST converts stored values, so it has no quantised twin")
    demands = _Demands(retyped, op, list(map(given, op.inputs)))
    demands.decode(signatures()[op.type])
    for index, (scale, zero_point) in demands.found.items():
        types[index] = replace(types[index], scale=float32(scale), zero_point=zero_point)
