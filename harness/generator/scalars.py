"""Draws the scalars that a signature asks for after its tensors, each from the classes of its sort."""

import contextlib
from collections.abc import Sequence
from typing import NoReturn, TypeVar

from harness.generator.draw import Draw
from harness.ir import Graph, InvalidGraph, Operand, Operation, Tensor
from harness.ir.signature import Choice, Reader, Signature

Scalar = TypeVar("Scalar", bound=float)


def draw_axis(d: Draw, rank: int) -> int:
    """It may count from the end."""
    places = {"last": rank - 1, "first": 0 if rank > 1 else None}
    inner = {"second": 1 if rank > 2 else None, "last but one": rank - 2 if rank > 3 else None}
    return d.among("axis", places | inner) - rank * d.flag("negative axis")


def scalars_after(d: Draw, signature: type[Signature], tensors: Sequence[Operand]) -> list[float]:
    reader = _Scalars(d, signature, tensors)
    with contextlib.suppress(_AllRead):
        signature.read(reader)
    return reader.drawn


class _AllRead(Exception):
    pass


class _Scalars(Reader):
    def __init__(self, d: Draw, signature: type[Signature], tensors: Sequence[Operand]) -> None:
        operation = Operation(signature.name, tuple(range(len(tensors))), ())
        super().__init__(Graph(tuple(tensors), (), (), ()), operation, [x.tensor() for x in tensors])
        self._d = d
        self.drawn: list[float] = []

    def _kept(self, value: Scalar) -> Scalar:
        self.drawn.append(value)
        return value

    @property
    def remaining(self) -> int:
        return self._d.choose("optional scalars", 1, 0)

    def integer(self, role: str, least: int | None = None) -> int:
        if least is None:
            return self._kept(self._d.number(role, (1, 2), (0, -1)))
        return self._kept(least + self._d.number(role, (0,), (1, 2, 3)))

    def flag(self, role: str) -> bool:
        return self._kept(self._d.flag(role))

    def real(self, role: str, like: Tensor | None = None) -> float:
        d = self._d
        sizes = {"1": 1.0, "below 1": d.integer(1, 15) / 16, "above 1": d.integer(5, 16) / 4}
        return self._kept(d.among(role, sizes, {"0": 0.0, "negative": -0.25}))

    def choice(self, role: str, options: type[Choice]) -> Choice:
        return options(self._kept(self._d.choose(role, *map(int, options))))

    def axis(self, role: str, rank: int) -> int:
        return self._kept(draw_axis(self._d, rank)) % rank

    def fail(self, problem: str, culprit: Tensor | str | None = None) -> NoReturn:
        raise InvalidGraph(problem)

    def declared_output(self) -> NoReturn:
        raise _AllRead
