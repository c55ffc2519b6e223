"""Chooses quantised types for a float graph, from the values that pass through it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from harness.ir import Array, DataType, Graph, InvalidGraph, Lifetime, Operation, Tensor, TensorType, float32
from harness.ir.ops import signatures
from harness.ir.ops.arithmetic import Add
from harness.ir.ops.boxes import PIXEL_SCALE
from harness.ir.ops.conversion import Cast
from harness.ir.ops.convolution import Convolution
from harness.ir.ops.linear import FullyConnected
from harness.ir.ops.padding import PadV2
from harness.ir.signature import F32, I32, PER_CHANNEL, Reader
from harness.ir.subject import subject

# Steps above the type's least value: odd, unequal, and far from 0, the middle and the ends.
_AWKWARD_ZERO_POINTS = (67, 181, 41, 203, 89)


@dataclass(frozen=True)
class QuantizationScheme:
    kind: DataType
    per_channel: bool = False
    awkward: bool = False

    def covering(self, declared: TensorType, values: Array, number: int) -> TensorType:
        """A type whose range holds 0 and all of the values. `number` varies the awkward zero point."""
        finite = values[np.isfinite(values)]
        low, high = float(finite.min(initial=0)), float(finite.max(initial=0))
        if high - low < 1e-20:
            high = low + 1
        steps = _AWKWARD_ZERO_POINTS[number % 5] if self.awkward else round(-low / (high - low) * 255)
        scale = max(-low / max(steps, 1), high / max(255 - steps, 1)) if self.awkward else (high - low) / 255
        return replace(declared, kind=self.kind, scale=float32(scale), zero_point=steps + self.kind.bounds[0])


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
        if signature is PadV2:
            types[op.inputs[2]] = TensorType(DataType.INT32)
        _meet_demands(graph, op, types, seen)
    return types


def is_weighted(op: Operation) -> bool:
    """Whether it has weights at input 1 and a bias at input 2."""
    return op.type in signatures() and issubclass(signatures()[op.type], Convolution | FullyConnected)


def channel_axis(op: Operation) -> int | None:
    """The axis of its filter, which is input 1, that may have a scale per channel."""
    signature = signatures()[op.type]
    return signature.channel_axis if issubclass(signature, Convolution) else None


def _type_weights(
    op: Operation, types: list[TensorType], weights: Sequence[Array], scheme: QuantizationScheme
) -> None:
    x, kernel, bias = op.inputs[:3]
    if scheme.per_channel and (axis := channel_axis(op)) is not None:
        by_channel = np.moveaxis(np.abs(np.stack(weights)), axis + 1, 0)
        reach = by_channel.reshape(len(by_channel), -1).max(1)
        scales = np.where(reach > 1e-20, reach, 1) / 127
        types[kernel] = TensorType(PER_CHANNEL, types[kernel].shape, 0, 0, axis, tuple(map(float32, scales)))
    types[bias] = TensorType(I32, types[bias].shape, float32(types[x].scale * types[kernel].scale))


class _Demands(Reader):
    """Notes each quantisation that a signature insists on, in place of checking it."""

    def __init__(self, graph: Graph, op: Operation, inputs: Sequence[Tensor | None]) -> None:
        super().__init__(graph, op, inputs)
        self.found: dict[int, tuple[float, int]] = {}

    def quantized(self, tensor: Tensor, scale: float, zero_point: int) -> None:
        self.found[self._operation.inputs[self._taken.index(tensor)]] = scale, zero_point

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
