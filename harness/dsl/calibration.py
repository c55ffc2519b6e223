"""Chooses quantised types for a float graph, from the values that pass through it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from harness.ir import Array, DataType, Graph, InvalidGraph, Lifetime, Operation, Tensor, TensorType, float32
from harness.ir.ops import signatures
from harness.ir.signature import F32, I16, I32, PER_CHANNEL, U16, Reader
from harness.ir.subject import subject

# Operations with a filter at input 1 and a bias at input 2, and the axis that may have a scale per channel.
WEIGHTED = {
    "CONV_2D": 0,
    "DEPTHWISE_CONV_2D": 3,
    "GROUPED_CONV_2D": 0,
    "TRANSPOSE_CONV_2D": 0,
    "FULLY_CONNECTED": None,
}

# Coordinates are in eighths of a pixel. Positions count an operation's inputs, and from the end its outputs.
_COORDINATES = {
    "ROI_ALIGN": {1: U16},
    "ROI_POOLING": {1: U16},
    "HEATMAP_MAX_KEYPOINT": {1: U16, -1: U16},
    "AXIS_ALIGNED_BBOX_TRANSFORM": {0: U16, 3: U16, -1: U16},
    "BOX_WITH_NMS_LIMIT": {1: U16, -3: U16},
    "GENERATE_PROPOSALS": {2: I16, 3: U16, -2: U16},
}
# Steps above the type's least value: odd, unequal, and far from 0, the middle and the ends.
_AWKWARD_ZERO_POINTS = (67, 181, 41, 203, 89)


@dataclass(frozen=True)
class Scheme:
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
        return TensorType(self.kind, declared.shape, float32(scale), steps + self.kind.bounds[0])


def calibrate(graph: Graph, seen: Sequence[Sequence[Array]], scheme: Scheme) -> list[TensorType]:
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
            for index in (op.inputs[1], *op.outputs) if op.type == "ADD" else ():
                types[index] = types[op.inputs[0]].with_shape(types[index].shape)
        for position, kind in _COORDINATES.get(op.type, {}).items():
            index = (op.inputs + op.outputs)[position]
            types[index] = TensorType(kind, types[index].shape, 0.125)
        if op.type in WEIGHTED:
            _type_weights(op, types, seen[op.inputs[1]], scheme)
        if op.type == "PAD_V2":
            types[op.inputs[2]] = TensorType(DataType.INT32)
        _meet_demands(graph, op, types, seen)
    return types


def _type_weights(op: Operation, types: list[TensorType], weights: Sequence[Array], scheme: Scheme) -> None:
    x, kernel, bias = op.inputs[:3]
    if scheme.per_channel and (axis := WEIGHTED[op.type]) is not None:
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
    if op.type == "CAST":
        raise InvalidGraph("CAST converts stored values, so it has no quantised twin")
    demands = _Demands(retyped, op, list(map(given, op.inputs)))
    demands.decode(signatures()[op.type])
    for index, (scale, zero_point) in demands.found.items():
        types[index] = replace(types[index], scale=float32(scale), zero_point=zero_point)
