"""Tiny graphs, one of which any live driver runs. The first that works tells a refusal from a death."""

from collections.abc import Iterator

import numpy as np

from harness.ir import Case, DataType, Graph, Job, Lifetime, Operand, Operation, TensorType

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
        image = _operand(TensorType(kind, _IMAGE, scale), Lifetime.INPUT)
        weights = _operand(TensorType(kind, (4, 1, 1, 4), scale))
        bias = _operand(TensorType(DataType.TENSOR_INT32 if scale else kind, (4,), scale * scale))
        yield _job("ADD", image, image, 0)
        yield _job("CONV_2D", image, weights, bias, _SAME, 1, 1, 0)
        yield _job("MAX_POOL_2D", image, _SAME, 1, 1, 2, 2, 0)


def _operand(declared: TensorType, lifetime: Lifetime = Lifetime.CONSTANT) -> Operand:
    return Operand(
        "canary", declared, lifetime, (np.arange(declared.size) % 5).astype(declared.kind.dtype).tobytes()
    )


def _job(operation: str, image: Operand, *rest: Operand | int) -> Job:
    operands = [image]
    for given in rest:
        if isinstance(given, int):
            given = Operand(
                "canary", TensorType(DataType.INT32), Lifetime.CONSTANT, np.int32(given).tobytes()
            )
        operands.append(given)
    last = len(operands)
    fed = tuple(i for i, operand in enumerate(operands) if operand.lifetime is Lifetime.INPUT)
    operands.append(Operand("canary", image.type, Lifetime.OUTPUT))
    graph = Graph(tuple(operands), (Operation(operation, tuple(range(last)), (last,)),), fed, (last,))
    # Many accelerators take float32 only when it is relaxed.
    return Case("canary", (graph,), relaxed=image.type.kind is DataType.TENSOR_FLOAT32).job()
