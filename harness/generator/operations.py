"""One random operation. Its signature gives its types, its scalars, its domain and its result."""

import contextlib
from collections.abc import Callable, Sequence
from typing import NoReturn, TypeVar

import numpy as np
from msgspec.structs import replace

from harness.generator.draw import CoarseDraw, Draw, holding
from harness.generator.recipes import Argument, recipe_for
from harness.ir import Case, DataType, Dialect, Graph, InvalidGraph, Lifetime, Operand, Operation, Tensor
from harness.ir.builder import GraphBuilder
from harness.ir.nnapi.fit import nnapi_kinds
from harness.ir.ops import signatures
from harness.ir.signature import Choice, Reader, Signature
from harness.ir.traits import Arithmetic, Domain, Feature

T = TypeVar("T", bound=Argument)

#: Operations that no recipe can express, such as those of several results or graphs, by their names.
GENERATORS: dict[str, Callable[[Draw, str], Case]] = {}
POSITIVE = (Domain.POSITIVE, Domain.NOT_NEGATIVE, Domain.BASE)

_MOST_TRIES = 2000


def random_case(draw: Draw, operation: str, kind: DataType | None = None) -> Case:
    """The operation alone, with neither expected values nor output shapes.

    It keeps to NNAPI's types and restrictions, unless it is given the type of its data.
    """
    if operation in GENERATORS:
        return GENERATORS[operation](draw, operation)
    dialect = Dialect.GENERAL if kind else Dialect.NNAPI
    signature, kind = signatures()[operation], kind or draw.pick(*nnapi_kinds(operation))
    traits = signature.traits
    if traits.arithmetic in (Arithmetic.COMPARE, Arithmetic.INDEX) and draw.chance():
        draw = CoarseDraw(draw.rng)
    # A long float32 sum of large terms would be beyond the tolerance through its order alone.
    widest = 1.5 if traits.accumulates else 6 if Feature.SATURATES in traits.features else 3.3
    for _ in range(_MOST_TRIES):
        reach = 2 ** draw.real(-1, widest)
        builder = GraphBuilder(dialect)
        x = builder.add(_data(draw, signature, kind, reach))
        try:
            y = extend(builder, draw, signature, x, reach)
        except InvalidGraph:
            continue
        builder.change(y, type=builder.operands[y].type.with_shape(()))
        return Case(operation, (builder.graph([y]),))
    raise InvalidGraph(f"no valid {operation} was drawn; give it a recipe in harness/generator/recipes.py")


def _data(draw: Draw, signature: type[Signature], kind: DataType, reach: float) -> Operand:
    rank = draw.integer(1, draw.most_axes)
    shape = list(draw.shape(rank, 6 if rank < 5 else 3))
    shape[draw.integer(0, rank - 1)] *= draw.pick(1, 1, 2, 7)
    if signature.has("layout"):
        shape = [*draw.shape(1, draw.pick(2, 2, 6)), *draw.shape(3, 12)]
    x, domain = draw.tensor(kind, shape, reach), signature.traits.domain
    # Some powers keep a negative base, and some quantised functions their negative values, which saturate.
    if domain not in POSITIVE or ((kind.is_quantized or domain is Domain.BASE) and draw.chance(0.25)):
        return x
    if kind.is_quantized:
        return replace(x, type=replace(x.type, zero_point=kind.bounds[0] + draw.integer(0, 5)))
    return holding(x.type, np.abs(x.array()) + 1e-2)


def extend(builder: GraphBuilder, draw: Draw, signature: type[Signature], x: int, reach: float) -> int:
    """Adds an operation on operand `x`, which holds values up to about `reach`. Raises `InvalidGraph`."""
    data, recipe = builder.operands[x], recipe_for(signature)
    if recipe is None or (signature.has("layout") and len(data.type.shape) != 4):
        raise InvalidGraph(f"{signature.name} has no recipe for {data.type}")
    arguments = list(recipe(draw, data))
    tensors = [each for each in arguments if isinstance(each, Operand)]
    if len(tensors) == len(arguments):
        arguments += _Scalars(draw, signature, tensors).drawn

    def placed(argument: Argument) -> int:
        if isinstance(argument, Operand):
            return x if argument is data else builder.add(argument)
        return builder.scalar("", argument, data.type.kind)

    inputs = list(map(placed, arguments))
    [out] = builder.infer(
        signature.name, inputs, 1, lambda _, kinds: draw.type(kinds[0], reach * 2 ** draw.real(-1, 1))
    )
    [out] = builder.check(signature.name, inputs, [Operand("", out, Lifetime.TEMPORARY)])
    [y] = builder.emit(signature.name, inputs, [out])
    for index in (*inputs, y):
        builder.change(index, name=f"op{index}")
    return y


class _AllRead(Exception):
    pass


class _Scalars(Reader):
    """Lets a signature read some tensors, and draws each scalar that it asks for after them."""

    def __init__(self, draw: Draw, signature: type[Signature], tensors: Sequence[Operand]) -> None:
        operation = Operation(signature.name, tuple(range(len(tensors))), ())
        super().__init__(Graph(tuple(tensors), (), (), ()), operation, [x.tensor() for x in tensors])
        self._draw = draw
        self.drawn: list[Argument] = []
        with contextlib.suppress(_AllRead):
            signature.read(self)

    def _kept(self, value: T) -> T:
        self.drawn.append(value)
        return value

    @property
    def remaining(self) -> int:
        return self._draw.pick(0, 1, 1)  # of an optional scalar

    def integer(self, role: str, least: int | None = None) -> int:
        return self._kept(self._draw.integer(-1, 2) if least is None else least + self._draw.integer(0, 3))

    def flag(self, role: str) -> bool:
        return self._kept(self._draw.chance())

    def real(self, role: str, like: Tensor | None = None) -> float:
        return self._kept(self._draw.pick(1.0, 2 ** self._draw.real(-4, 2), self._draw.integer(-1, 8) / 4))

    def choice(self, role: str, options: type[Choice]) -> Choice:
        return self._kept(self._draw.pick(*options, min(options)))

    def axis(self, role: str, rank: int) -> int:
        return self._kept(self._draw.integer(-rank, rank - 1)) % rank

    def fail(self, problem: str, culprit: Tensor | str | None = None) -> NoReturn:
        raise InvalidGraph(problem)

    def declared_output(self) -> NoReturn:
        raise _AllRead
