"""What a quantiser can leave in a model that no device computes right."""

import contextlib

import numpy as np
from numpy.typing import ArrayLike

from harness.ir import Array, Case, DataType, InvalidGraph, Tensor, TensorType
from harness.ir.attributes import Activation
from harness.ir.ops import signatures
from harness.ir.ops.conversion import Dequantize
from harness.ir.traits import Domain
from harness.reference import Interpreter, LoopLimit
from harness.reference.activations import activations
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


def flaw_of(case: Case) -> str:
    """A sentence on it, or nothing."""
    with contextlib.suppress(InvalidGraph, LoopLimit):
        for each in case.each_set():
            if flaw := _overflowing_bias(each) or _divisor_of_zero(each):
                return flaw
    return ""


def _overflowing_bias(case: Case) -> str:
    """A channel whose weights are all but 0 gets a tiny scale, and so a huge bias."""
    try:
        Interpreter(_Watching()).run(case.job())
    except _Overflow as found:
        return (
            f"its bias of {found} overflows an int32 accumulator, which no device computes right; "
            "quantise it again with a larger scale for that channel's weights, or remove the channel"
        )
    return ""


def _divisor_of_zero(case: Case) -> str:
    """Floats have an answer for it, but integers do not."""
    main = case.graphs[0]
    stored = {op.outputs[0]: op.inputs[0] for op in main.operations if op.type == Dequantize.name}
    for op in main.operations:
        if (signature := signatures()[op.type]).traits.domain is Domain.NOT_ZERO:
            index = stored.get(given := op.inputs[signature.domain_input], given)
            divisor = main.operands[index]
            if divisor.type.kind.is_quantized and (activations(case)[index] == divisor.type.zero_point).any():
                return f"quantising has rounded a divisor of {op.type} to 0; leave that layer in float"
    return ""
