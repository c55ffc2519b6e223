"""The model that a spec builds, and its first draft."""

import graphlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec.structs import replace

from harness import ir, limits
from harness.dsl.draft import Draft, Handle
from harness.dsl.operands import (
    BoolScalar,
    Float32Scalar,
    Float32Vector,
    Int32Scalar,
    Int32Vector,
    Operand,
    Parameter,
    operands_of,
)
from harness.dsl.problems import SpecError, one_of, shown
from harness.dsl.state import Spec, checked_version
from harness.dsl.types import SpecType
from harness.ir.graph import is_foreign
from harness.ir.names import Names
from harness.ir.ops import is_operation, signatures


@dataclass(eq=False)
class _DeclaredOperation:
    operation: str
    line: int | None
    inputs: Sequence[Operand]
    outputs: Sequence[Operand] = ()


class Model:
    def __init__(self, spec: Spec, name: str | None = None) -> None:
        self.name = name
        self.version = spec.version
        self._spec = spec
        self._relaxed = False
        self._steps: list[_DeclaredOperation] = []
        self._operands: dict[Operand, None] = {}  # in order of first use
        spec.latest_model = self

    def Operation(self, op_name: str, *args: object) -> Self:
        is_name = isinstance(op_name, str) and op_name.isidentifier()
        is_known = is_name and (is_foreign(op_name) or is_operation(op_name))
        operation = op_name if is_known else one_of(op_name, signatures(), "operation")
        inputs = [_as_operand(self._spec, given) for given in args]
        self._steps.append(_DeclaredOperation(operation, self._spec.line(), self._include(inputs)))
        return self

    def To(self, *args: object) -> Self:
        if not self._steps:
            raise SpecError("To() gives the outputs of an operation, so it comes after Operation()")
        self._steps[-1].outputs = self._include(operands_of(args, "To()"))
        return self

    def IdentifyInputs(self, *args: object) -> Self:
        return self._identify(operands_of(args, "IdentifyInputs()"), ir.Lifetime.INPUT)

    def IdentifyOutputs(self, *args: object) -> Self:
        return self._identify(operands_of(args, "IdentifyOutputs()"), ir.Lifetime.OUTPUT)

    def RelaxedExecution(self, isRelaxed: bool) -> Self:
        self._relaxed = bool(isRelaxed)
        return self

    def IntroducedIn(self, ver: str | None) -> Self:
        self.version = checked_version(ver)
        return self

    def _include(self, operands: list[Operand]) -> list[Operand]:
        self._operands.update(dict.fromkeys(operands))
        return operands

    def _identify(self, listed: list[Operand], end: ir.Lifetime) -> Self:
        self._include(listed)
        actual = [operand for operand in self._operands if operand.slot.lifetime is end]
        if actual != listed:
            raise SpecError(
                f"the model's {end}s are {actual} in order of first use, not {listed}; "
                f"identify all its {end}s, before its first operation"
            )
        return self

    def draft(self, drafts: "dict[Model, Draft]", depth: int = 0) -> Draft:
        """The model as it now stands. `drafts` holds those already made, so that each is made once."""
        if self not in drafts:
            names, slots = Names(), []
            for operand in self._operands:
                called = operand.model if isinstance(operand, SubgraphReference) else None
                if called and depth >= limits.SUBGRAPH_DEPTH:
                    raise SpecError(
                        f"subgraphs form a cycle, or nest deeper than the limit of {limits.SUBGRAPH_DEPTH}",
                        operand.slot.line,
                    )
                subgraph = called.draft(drafts, depth + 1) if called else None
                slots.append(replace(operand.slot, name=names.unique(operand.name), subgraph=subgraph))
            places: dict[Handle, int] = {operand: i for i, operand in enumerate(self._operands)}
            operations = tuple(_lowered(step, places) for step in _in_execution_order(self._steps))
            drafts[self] = Draft(tuple(slots), operations, places, self._relaxed)
        return drafts[self]


class SubgraphReference(Parameter):
    def __init__(self, spec: Spec, name: str, model: Model) -> None:
        if not isinstance(model, Model):
            raise SpecError(f"SubgraphReference takes a model, not {shown(model)}")
        self._declare(spec, name, SpecType(ir.DataType.SUBGRAPH), ir.Lifetime.SUBGRAPH)
        self.model = model
        if model.name is None:
            model.name = name


def _as_operand(spec: Spec, given: object) -> Operand:
    """A plain value in an operation's inputs stands for a constant of the matching type."""
    if isinstance(given, Operand):
        return given
    if isinstance(given, Model):
        return SubgraphReference(spec, "param", given)
    if isinstance(given, bool | np.bool_):
        return BoolScalar(spec, "param", given)
    for number, scalar, vector in (
        (int | np.integer, Int32Scalar, Int32Vector),
        (float | np.floating, Float32Scalar, Float32Vector),
    ):
        if isinstance(given, number):
            return scalar(spec, "param", given)
        if isinstance(given, list | tuple) and all(
            isinstance(each, number) and not isinstance(each, bool) for each in given
        ):
            return vector(spec, "param", given)
    raise SpecError(
        f"{shown(given)} cannot be an operation's input; "
        "give an operand, a model, a bool, a number, or a list of only ints or only floats"
    )


def _lowered(step: _DeclaredOperation, places: Mapping[Handle, int]) -> ir.Operation:
    inputs, outputs = (tuple(places[operand] for operand in side) for side in (step.inputs, step.outputs))
    return ir.Operation(step.operation, inputs, outputs)


def _in_execution_order(steps: Sequence[_DeclaredOperation]) -> Sequence[_DeclaredOperation]:
    """The order as written, unless an operation reads what a later one writes."""
    writers = {operand: i for i, step in enumerate(steps) for operand in step.outputs}
    needs = {i: [writers[x] for x in step.inputs if x in writers] for i, step in enumerate(steps)}
    if all(earlier < i for i in needs for earlier in needs[i]):
        return steps
    try:
        return [steps[i] for i in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        cycle = [steps[i] for i in error.args[1]]
        path = " -> ".join(step.operation for step in cycle)
        raise SpecError(f"operations form a cycle: {path}", cycle[0].line) from None
