"""What every simulated fault is built on."""

from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar

import numpy as np

from harness.ir import Operation, Tensor, TensorType
from harness.ir.signature import Kinds, Signature
from harness.reference.fixed_point import Rounding
from harness.reference.machine import Machine, Step
from harness.reference.ops import Kernel

# What a compilation keeps from one execution to the next: each operation's latest results.
Memory = dict[Operation, Sequence[Tensor]]


class FaultyMachine(Machine):
    """A subclass overrides one seam. The first line of its docstring says what such a driver does."""

    name: ClassVar[str]
    operations: ClassVar[frozenset[str]]  # those whose results the fault can change
    types: ClassVar[Kinds] = ()  # if any, a graph needs an operand of one of them to show the fault
    step: Step  # the one that is running

    def __init__(
        self, rounding: Rounding, limits: Mapping[str, Collection[str | None]], memory: Memory
    ) -> None:
        """`limits` gives the operations that each fault is limited to, where None stands for all."""
        super().__init__(rounding)
        self.limits = limits
        self.memory = memory

    @classmethod
    def acts_in(cls, operation: str, limit: str | None) -> bool:
        return operation in cls.operations and limit in (None, operation)

    def run(self, kernel: Kernel, op: Signature, step: Step) -> Sequence[Tensor]:
        self.step = step
        return list(map(fitted, super().run(kernel, op, step), step.results))


def fitted(result: Tensor, declared: TensorType) -> Tensor:
    """A result in the shape that the graph declares, since a driver fills the buffer that it is given."""
    if declared.admits(result.shape):
        return result
    shape = tuple(want or got for want, got in zip(declared.shape, result.shape, strict=True))
    if declared.with_shape(shape).size == result.type.size:
        return Tensor(result.type.with_shape(shape), result.values.reshape(shape))
    values = np.full(shape, result.zero_point, result.kind.dtype)
    common = tuple(map(slice, map(min, shape, result.shape)))
    values[common] = result.values[common]
    return Tensor(result.type.with_shape(shape), values)
