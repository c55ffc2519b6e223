"""Reads an operation whose attributes were changed, and says what each of its inputs is for."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from msgspec.structs import replace

from harness.ir import Graph, Operation, Tensor, TensorType
from harness.ir.ops import signatures
from harness.ir.signature import Choice, Reader


class Roles(Reader):
    """Diagnosis and `reduce` both change an input by its role. The outputs may then take any shape.

    Raises as `decode` does.
    """

    def __init__(
        self,
        graph: Graph,
        operation: Operation,
        inputs: Sequence[Tensor | None],
        graphs: Sequence[Graph] = (),
    ) -> None:
        super().__init__(graph, operation, inputs, graphs)
        self.choices: dict[str, type[IntEnum]] = {}
        self.optionals: set[str] = set()
        self.decoded = self.decode(signatures()[operation.type])

    @property
    def names(self) -> Sequence[str]:
        """One for each input, such as `stride width`."""
        return self._roles

    @property
    def is_nnapi(self) -> bool:
        return False

    def declared_output(self) -> TensorType:
        return replace(super().declared_output(), shape=(), static=False)

    def choice(self, role: str, options: type[Choice]) -> Choice:
        self.choices[role] = options
        return super().choice(role, options)

    def optional(self, role: str, *rules: Any, **more: Any) -> Tensor | None:
        self.optionals.add(role)
        return super().optional(role, *rules, **more)
