"""Faults between operations and between executions, which no single run of one operation shows."""

from collections.abc import Sequence
from itertools import chain, product

import numpy as np

from harness.faults.base import FaultyMachine, fitted
from harness.faults.reach import EVERY, having, of_family
from harness.ir import Array, Tensor
from harness.ir.ops.activation import Rectifier
from harness.ir.ops.arithmetic import Add, Mul
from harness.ir.ops.convolution import Conv2D, Convolution, DepthwiseConv2D
from harness.ir.ops.linear import FullyConnected
from harness.ir.ops.normalization import Softmax
from harness.ir.ops.padding import Pad
from harness.ir.ops.pooling import AveragePool2D, MaxPool2D
from harness.ir.signature import Signature
from harness.ir.subject import subject
from harness.ir.traits import Feature
from harness.reference.machine import Step
from harness.reference.ops import Kernel

# (first, second), where the second reads the first's result
FUSED_PAIRS = frozenset(
    chain.from_iterable(
        product(firsts, seconds)
        for firsts, seconds in (
            (of_family(Convolution, FullyConnected), of_family(Add, Mul) | having(Feature.FUSIBLE)),
            (
                of_family(Conv2D, DepthwiseConv2D, Pad),
                of_family(AveragePool2D, MaxPool2D, Conv2D, DepthwiseConv2D),
            ),
            (of_family(Add, Mul), of_family(Rectifier)),
            (of_family(Mul), of_family(Add)),
            (of_family(FullyConnected), of_family(Softmax)),
        )
    )
)


class FusionBug(FaultyMachine):
    """Fuses common pairs, and the second of a pair then reads the first's result one element late."""

    name = "fusion-bug"
    operations = frozenset(chain.from_iterable(FUSED_PAIRS))

    @classmethod
    def acts_in(cls, operation: str, limit: str | None) -> bool:
        return super().acts_in(operation, limit) or (limit, operation) in FUSED_PAIRS

    def load(self, x: Tensor) -> Array:
        return np.roll(super().load(x), 1) if self._is_fused(x) else super().load(x)

    def _is_fused(self, x: Tensor) -> bool:
        graph, second = self.step.graph, self.step.operation
        read = {i for i, tensor in zip(second.inputs, self.step.inputs, strict=True) if tensor is x}
        return any(
            (first.type, second.type) in FUSED_PAIRS
            and not {None, first.type, second.type}.isdisjoint(self.limits[FusionBug.name])
            and {first, second} <= set(subject(graph))
            for first in graph.operations
            if read.intersection(first.outputs)
        )


class StaleOutput(FaultyMachine):
    """Returns the result of the previous execution of the same compilation."""

    name = "stale-output"
    operations = EVERY - having(Feature.CONSTANT)

    def run(self, kernel: Kernel, op: Signature, step: Step) -> Sequence[Tensor]:
        fresh = super().run(kernel, op, step)
        if not step.in_main_graph:
            return fresh
        previous = self.memory.get(step.operation, fresh)
        self.memory[step.operation] = fresh
        # Without a limit only the graph's outputs lag, or a chain would lag by an execution for each link.
        limited = step.operation.type in self.limits[StaleOutput.name]
        return [
            fitted(old, declared) if limited or index in step.graph.outputs else new
            for index, declared, old, new in zip(
                step.operation.outputs, step.results, previous, fresh, strict=True
            )
        ]
