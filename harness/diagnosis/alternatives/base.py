"""One operation of a failed case, and the ways to run it otherwise."""

import re
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import cached_property
from typing import Any, NamedTuple

from harness.diagnosis.roles import Roles
from harness.ir import Array, Graph, Operation, Tensor
from harness.ir.signature import Signature
from harness.reference import Machine
from harness.reference.ops import kernels

#: It raises if the change makes no sense for these operands.
Compute = Callable[[], Sequence[Array]]


class Alternative(NamedTuple):
    words: str  # they follow "this is the result"
    compute: Compute
    gist: str = ""  # the words without what varies from case to case, if anything does

    @property
    def name(self) -> str:
        """Such as `sampling-set-to-half-pixel`. Failures with one name are grouped."""
        words = re.sub(r"^with |\b(the|its|of)\b|'s|`", "", self.gist or self.words)
        return "-".join(re.findall(r"[\w.\-]+", words))


class Site:
    """An operation with the values that the sound reference gives it."""

    def __init__(self, graph: Graph, operation: Operation, inputs: Sequence[Tensor | None]) -> None:
        self.graph, self.operation, self.inputs = graph, operation, inputs
        self.roles = Roles(graph, operation, inputs)
        self.op = self.roles.decoded
        self.fields: dict[str, Any] = {each.name: getattr(self.op, each.name) for each in fields(self.op)}

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        return {name: x for name, x in self.fields.items() if isinstance(x, Tensor) and x.type.size}

    @cached_property
    def data(self) -> Tensor | None:
        return None if self.op.data_input is None else self.inputs[self.op.data_input]

    def changed(self, machine: Machine | None = None, /, **changes: Any) -> Compute:
        """With other values in some fields, or on a machine of its own."""
        return lambda: results_of(replace(self.op, **changes), machine)

    def reread(self, position: int, values: Array) -> Compute:
        """With other values in an input, from which the signature derives its fields anew."""

        def compute() -> Sequence[Array]:
            inputs, declared = list(self.inputs), self.graph.operands[self.operation.inputs[position]].type
            inputs[position] = holding(Tensor(declared), values)
            return results_of(Roles(self.graph, self.operation, inputs).decoded)

        return compute


def results_of(op: Signature, machine: Machine | None = None) -> list[Array]:
    computed = kernels()[op.name][1](op, machine or Machine())
    return [x.values for x in ([computed] if isinstance(computed, Tensor) else computed)]


def holding(x: Tensor, values: Array) -> Tensor:
    return Tensor(x.type.with_shape(values.shape), values.astype(x.kind.dtype, copy=False))
