"""An example: values for a model's inputs and outputs, and the groups of variations to run them under."""

import math
from collections.abc import Iterable, Mapping
from typing import Self

from harness.dsl.content import Content, filled
from harness.dsl.converters import (
    ACTIVATIONS,
    ActivationConverter,
    AxisConverter,
    DataLayoutConverter,
    ParameterAsInputConverter,
    RelaxedModeConverter,
    Variation,
    as_variation,
)
from harness.dsl.draft import Handle
from harness.dsl.model import Model
from harness.dsl.operands import Input, Output, operands_of
from harness.dsl.problems import SpecError, integers, real, shown
from harness.dsl.state import Spec
from harness.ir import DataType

Feed = Mapping[Handle, Content]
# An axis to move to, and the axes to drop afterwards.
_Move = tuple[int, Iterable[int]]


class Example:
    def __init__(
        self, spec: Spec, *args: object, model: Model | None = None, name: str | None = None
    ) -> None:
        chosen = spec.latest_model if model is None else model
        if not isinstance(chosen, Model):
            raise SpecError("an example needs a model: build one with Model() first")
        if not args:
            raise SpecError("an example needs values: Example({input: [...], output: [...]})")
        self.model = chosen
        self.name = name
        self.line = spec.line()
        self.feeds = [_feed(given) for given in args]
        self.groups: list[tuple[Variation, ...]] = []
        self.varies_lifetimes = True
        self.expects_failure = False
        self.multinomial_tolerance = 0.0
        self._spec = spec

    def SetVersion(self, ver: str | None, *args: str) -> None:
        self._spec.set_version(ver, *args)

    def DisableLifeTimeVariation(self) -> Self:
        self.varies_lifetimes = False
        return self

    def ExpectFailure(self) -> Self:
        self.expects_failure = True
        return self

    def WithMultinomialDistributionTolerance(self, expectedTolerance: float) -> Self:
        self.multinomial_tolerance = real(expectedTolerance, "a tolerance")
        if not 0 <= self.multinomial_tolerance < math.inf:
            raise SpecError(f"a tolerance must be finite and at least 0, not {expectedTolerance}")
        return self

    def AddVariations(
        self, *args: object, includeDefault: bool = True, defaultName: str | None = None
    ) -> Self:
        default = [Variation(self._spec, defaultName)] if includeDefault else []
        self.groups.append((*default, *(as_variation(self._spec, given) for given in args)))
        return self

    def AddRelaxed(
        self, isRelaxed: bool = True, includeDefault: bool = True, defaultName: str | None = None
    ) -> Self:
        relaxed = RelaxedModeConverter(self._spec, isRelaxed)
        return self.AddVariations(relaxed, includeDefault=includeDefault, defaultName=defaultName)

    def AddNchw(self, *args: object, includeDefault: bool = True, defaultName: str | None = "nhwc") -> Self:
        nchw = DataLayoutConverter(self._spec, "nchw").Identify(args)
        return self.AddVariations(nchw, includeDefault=includeDefault, defaultName=defaultName)

    def AddInput(self, *args: object, includeDefault: bool = True, defaultName: str | None = None) -> Self:
        fed = ParameterAsInputConverter(self._spec).Identify(args)
        return self.AddVariations(fed, includeDefault=includeDefault, defaultName=defaultName)

    def AddRelu(self, *args: object, includeDefault: bool = True, defaultName: str | None = None) -> Self:
        relu = ActivationConverter(self._spec, "relu").Identify(args)
        return self.AddVariations(relu, includeDefault=includeDefault, defaultName=defaultName)

    def AddAllActivations(self, *args: object) -> Self:
        return self.AddVariations(*((word, args) for word in ACTIVATIONS), includeDefault=False)

    def AddAxis(
        self, axis: object, *args: object, includeDefault: bool = True, defaultName: str | None = None
    ) -> Self:
        moves = [(target, ()) for target in integers(axis, "an axis")]
        return self._add_moves(args, moves, includeDefault, defaultName)

    def AddAllPositiveAxis(self, *args: object) -> Self:
        _, rank = _axis_and_rank(args)
        return self.AddAxis(range(rank), *args, includeDefault=False)

    def AddAllAxis(self, *args: object) -> Self:
        _, rank = _axis_and_rank(args)
        return self.AddAxis(range(-rank, rank), *args, includeDefault=False)

    def AddDims(
        self, dims: object, *args: object, includeDefault: bool = True, defaultName: str | None = None
    ) -> Self:
        axis, rank = _axis_and_rank(args)
        others = [other for other in range(rank) if other != axis]
        ranks = integers(dims, "a rank")
        if not all(0 < kept <= rank for kept in ranks):
            raise SpecError(
                f"the tensors are {rank}-D, so AddDims() takes ranks from 1 to {rank}, not {ranks}"
            )
        return self._add_moves(args, [(axis, others[: rank - n]) for n in ranks], includeDefault, defaultName)

    def AddAllDims(self, *args: object) -> Self:
        _, rank = _axis_and_rank(args)
        return self.AddDims(range(rank, 0, -1), *args, includeDefault=False)

    def AddAllDimsAndPositiveAxis(self, *args: object) -> Self:
        _, rank = _axis_and_rank(args)
        return self._add_moves(args, _every_move(rank))

    def AddAllDimsAndAxis(self, *args: object) -> Self:
        _, rank = _axis_and_rank(args)
        return self._add_moves(
            args, [(to - back, drop) for to, drop in _every_move(rank) for back in (0, rank)]
        )

    def _add_moves(
        self, operands: object, moves: Iterable[_Move], default: bool = False, name: str | None = None
    ) -> Self:
        axis, rank = _axis_and_rank(operands)
        group = [AxisConverter(self._spec, axis, to, rank, drop).Identify(operands) for to, drop in moves]
        return self.AddVariations(*group, includeDefault=default, defaultName=name)


def _every_move(rank: int) -> list[_Move]:
    """Each axis of each lower rank, from the highest rank down."""
    return [(target, range(lost)) for lost in range(rank) for target in range(lost, rank)]


def _axis_and_rank(given: object) -> tuple[int, int]:
    """The axis that an operation works along, which is the last unless an INT32 says otherwise."""
    axis, ranks = -1, set()
    for operand in operands_of(given, "an axis variation"):
        content = operand.slot.content
        if content.type.kind is not DataType.INT32:
            ranks.add(len(content.type.shape))
        elif content.values is None:
            raise SpecError(f'the axis "{operand.name}" must be a parameter with a value')
        else:
            axis = int(content.values[0])
    if len(ranks) != 1:
        raise SpecError(f"an axis variation needs tensors of one rank, but their ranks are {sorted(ranks)}")
    rank = ranks.pop()
    return axis + rank if axis < 0 else axis, rank


def _feed(given: object) -> Feed:
    """From one dict, or from a pair of them: inputs and outputs."""
    parts = given if isinstance(given, list | tuple) and len(given) == 2 else [given]
    feed: dict[Handle, Content] = {}
    for part in parts:
        if not isinstance(part, Mapping):
            raise SpecError(f"an example's values are a dict, or a pair of dicts, not {shown(given)}")
        for key, values in part.items():
            if not isinstance(key, Handle):
                raise SpecError(f"an example's keys are operands, not {shown(key)}")
            if isinstance(key, Input | Output) and not key.slot.ignored:
                declared = key.slot.content.type
                feed[key] = Content(declared) if values is None else filled(declared, values, key.slot.label)
    return feed
