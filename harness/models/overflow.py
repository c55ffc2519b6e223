"""Finds a sum of products that a model's own bias takes beyond 32 bits."""

import contextlib

import numpy as np
from numpy.typing import ArrayLike

from harness.ir import Array, Case, DataType, InvalidGraph, Tensor, TensorType
from harness.ir.attributes import Activation
from harness.reference import Interpreter, LoopLimit
from harness.reference.machine import Machine, OutputStage

_LOW, _HIGH = DataType.TENSOR_INT32.bounds


class _Overflow(Exception):
    pass


class _Watching(Machine):
    def output_stage(
        self, bias: Tensor, scale: ArrayLike, out: TensorType, activation: Activation
    ) -> OutputStage:
        stage = super().output_stage(bias, scale, out, activation)
        if bias.kind is not DataType.TENSOR_INT32 or out.kind.element.bits > 8:
            return stage

        def watched(total: Array) -> Array:
            exact = total + bias.values.astype(np.int64)
            if (beyond := ((exact < _LOW) | (exact > _HIGH)).reshape(-1, bias.type.size).any(0)).any():
                channel = int(beyond.argmax())
                raise _Overflow(f"{bias.values[channel]:,} in output channel {channel}")
            return stage(total)

        return watched


def overflowing_bias(case: Case) -> str:
    """A sentence on it, or nothing. A quantiser writes one for a channel whose weights are all but 0."""
    with contextlib.suppress(InvalidGraph, LoopLimit):
        try:
            for job in case.job().each_set():
                Interpreter(_Watching()).run(job)
        except _Overflow as found:
            return (
                f"its bias of {found} overflows an int32 accumulator, which no device computes right; "
                "quantise it again with a larger scale for that channel's weights, or remove the channel"
            )
    return ""
