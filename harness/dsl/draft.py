"""A case on its way through the variations: immutable, and sharing all that a variation leaves alone."""

from collections.abc import Mapping
from typing import Self

import msgspec
from msgspec.structs import replace

from harness.dsl.content import Content
from harness.dsl.memo import memoized
from harness.ir import Dialect, Graph, Lifetime, Operand, Operation
from harness.ir.excerpts import graph_of


class Handle:
    """What a spec holds an operand by. A copy is the same operand, so copied dicts keep their keys."""

    name: str

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return self.name


class Slot(msgspec.Struct, frozen=True, eq=False, dict=True):
    """An operand of a draft. `line` is where the spec gave it its type."""

    name: str
    lifetime: Lifetime
    content: Content
    line: int | None = None
    ignored: bool = False
    may_be_input: bool = False
    may_be_internal: bool = True
    subgraph: "Draft | None" = None

    @property
    def label(self) -> str:
        return label(self.name, self.lifetime)

    @memoized
    def lowered(self) -> Operand:
        declared, data = self.content.lowered
        return Operand(self.name, declared, self.lifetime, data, self.ignored)


class Draft(msgspec.Struct, frozen=True, eq=False):
    """Operations are in execution order. Slots are replaced or added but never move, so `places` holds."""

    slots: tuple[Slot, ...]
    operations: tuple[Operation, ...]
    places: Mapping[Handle, int]
    relaxed: bool = False

    def with_slots(self, changed: Mapping[int, Slot]) -> "Draft":
        return replace(self, slots=tuple(changed.get(i, slot) for i, slot in enumerate(self.slots)))

    def family(self) -> "list[Draft]":
        """This draft, then each one that it refers to, however indirectly."""
        found, seen = [self], {self}
        for draft in found:
            for slot in draft.slots:
                if slot.subgraph is not None and slot.subgraph not in seen:
                    seen.add(slot.subgraph)
                    found.append(slot.subgraph)
        return found

    def lowered(self, dialect: Dialect) -> tuple[Graph, ...]:
        numbers = {draft: number for number, draft in enumerate(self.family())}
        return tuple(_graph(draft, numbers, dialect) for draft in numbers)


def _graph(draft: Draft, numbers: Mapping[Draft, int], dialect: Dialect) -> Graph:
    operands = [
        slot.lowered if slot.subgraph is None else replace(slot.lowered, graph=numbers[slot.subgraph])
        for slot in draft.slots
    ]
    if dialect is Dialect.GENERAL:  # where a spec's [] is a scalar, and a 0 an empty axis
        operands = [
            x
            if x.lifetime is Lifetime.OMITTED
            else replace(x, type=x.type.with_shape(x.type.shape, static=True))
            for x in operands
        ]
    return graph_of(operands, draft.operations, dialect)


def label(name: str, lifetime: Lifetime) -> str:
    """An operand as a message names it, such as `input "op1"`."""
    if lifetime is Lifetime.INPUT or lifetime is Lifetime.OUTPUT:
        return f'{lifetime} "{name}"'
    return f'{"parameter" if lifetime.is_constant else "operand"} "{name}"'
