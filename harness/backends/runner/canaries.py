"""Tiny graphs, one of which any live driver runs. The first that works tells a refusal from a death."""

from collections.abc import Iterator

import numpy as np

from harness.ir import Case, DataType, Job, Lifetime, TensorType
from harness.ir.builder import GraphBuilder

_KINDS = (
    DataType.TENSOR_QUANT8_ASYMM,
    DataType.TENSOR_FLOAT32,
    DataType.TENSOR_QUANT8_ASYMM_SIGNED,
    DataType.TENSOR_FLOAT16,
)
_IMAGE = (1, 4, 4, 4)
_SAME = 1


def canaries() -> Iterator[Job]:
    for kind in _KINDS:
        scale = 0.5 if kind.is_quantized else 0.0
        image, weights = TensorType(kind, _IMAGE, scale), TensorType(kind, (4, 1, 1, 4), scale)
        bias = TensorType(DataType.TENSOR_INT32 if scale else kind, (4,), scale * scale)
        yield _job("ADD", [image, image], [], [0])
        yield _job("CONV_2D", [image], [weights, bias], [_SAME, 1, 1, 0])
        yield _job("MAX_POOL_2D", [image], [], [_SAME, 1, 1, 2, 2, 0])


def _job(operation: str, inputs: list[TensorType], constants: list[TensorType], numbers: list[int]) -> Job:
    builder, image = GraphBuilder(), inputs[0]
    for types, lifetime in ((inputs, Lifetime.INPUT), (constants, Lifetime.CONSTANT)):
        for declared in types:
            builder.tensor("canary", declared, np.resize(np.arange(5), declared.shape), lifetime)
    for number in numbers:
        builder.scalar("canary", number, image.kind)
    graph = builder.graph(builder.emit(operation, range(len(builder.operands)), [image], "canary"))
    # Many accelerators take float32 only when it is relaxed.
    return Case("canary", (graph,), relaxed=image.kind is DataType.TENSOR_FLOAT32).job()
