"""What a quantiser can leave in a model that no device computes right."""

import contextlib

import numpy as np
from numpy.typing import ArrayLike

from harness.ir import Array, Case, DataType, InvalidGraph, Tensor, TensorType
from harness.ir.attributes import Activation
from harness.ir.ops import signatures
from harness.ir.traits import Domain
from harness.reference import Interpreter, LoopLimit
from harness.reference.activations import activations
from harness.reference.machine import Machine, OutputStage

_LOW, _HIGH = DataType.TENSOR_INT32.bounds
_VANISHING_SCALE = 1e-9  # that of a tensor which held only rounding noise when it was calibrated


class _Overflow(Exception):
    pass


class _Watching(Machine):
    """A channel whose weights are all but 0 gets a tiny scale, and so a huge bias."""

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
                raise _Overflow(
                    f"its bias of {bias.values[channel]:,} in output channel {channel} overflows an int32 "
                    "accumulator; quantise it again with a larger scale for that channel's weights"
                )
            return stage(total)

        return watched

    def store(self, values: ArrayLike, out: TensorType, activation: Activation = Activation.NONE) -> Tensor:
        if 0 < out.scale < _VANISHING_SCALE and np.abs(np.asarray(values, float)).max(initial=0) > _HIGH // 2:
            raise _Overflow(
                f"an output's scale of {out.scale:.2g} is so small that results overflow int32 before they "
                "saturate; calibrate it on inputs for which that tensor is not 0"
            )
        return super().store(values, out, activation)


def flaw_of(case: Case) -> str:
    """A sentence on it, or nothing."""
    with contextlib.suppress(InvalidGraph, LoopLimit):
        for each in case.each_set():
            if flaw := _overflow(each) or _divisor_of_zero(each):
                return flaw
    return ""


def _overflow(case: Case) -> str:
    try:
        Interpreter(_Watching()).run(case.job())
    except _Overflow as found:
        return str(found)
    return ""


def _divisor_of_zero(case: Case) -> str:
    """Floats have an answer for it, but integers do not."""
    main = case.graphs[0]
    if not any(main.operands[i].type.kind.is_quantized for i in main.inputs):
        return ""
    for op in main.operations:
        if (signature := signatures()[op.type]).traits.domain is Domain.NOT_ZERO:
            index = op.inputs[signature.domain_input]
            if (activations(case)[index] == main.operands[index].type.zero_point).any():
                return f"quantising has rounded a divisor of {op.type} to 0; leave that layer in float"
    return ""
