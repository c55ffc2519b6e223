"""From expressions to graphs. Each operation's signature gives the types and shapes of its outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from harness.dsl.computed.data import Data
from harness.dsl.computed.expressions import LAYOUT, Argument, Omitted, Op, OpOutput, TracedFunction
from harness.dsl.computed.ranges import spanning
from harness.dsl.content import filled
from harness.dsl.problems import SpecError, shown
from harness.dsl.types import SpecType
from harness.generator.forms import Form, Range
from harness.ir import DataType, Dialect, Graph, Lifetime, Operand, Tensor, TensorType
from harness.ir.builder import GraphBuilder, scalar_type
from harness.ir.names import Names
from harness.ir.nnapi.restrictions import output_quantization
from harness.ir.signature import F32, I32, Kinds


@dataclass(frozen=True)
class CaseContext:
    """What the graphs of one case share. `measure` gives the real range of a result."""

    form: Form
    seeds: Mapping[Data, str]
    measure: Callable[[OpOutput], Range]
    dialect: Dialect
    subgraphs: list[Graph] = field(default_factory=list)


class CheckGraph:
    """Builds one graph of a check. `arguments` are the types of a subgraph's inputs."""

    def __init__(self, plan: CaseContext, arguments: Mapping[Argument, TensorType] | None = None) -> None:
        self._plan = plan
        self._is_main = arguments is None
        self._names = Names()
        self._builder = GraphBuilder(plan.dialect)
        for argument, declared in (arguments or {}).items():
            self._add("argument", declared, Lifetime.INPUT, key=argument)

    def graph(self, results: Sequence[OpOutput]) -> Graph:
        outputs = [self._place(result, ()) for result in results]
        for result, place in zip(results, outputs, strict=True):
            ignored = result.position in result.op.ignored
            self._builder.change(place, name=self._names.unique("output"), ignored=ignored)
        return self._builder.graph(outputs)

    def _add(
        self,
        name: str,
        declared: TensorType,
        lifetime: Lifetime,
        data: bytes | None = None,
        key: object = None,
    ) -> int:
        return self._builder.add(Operand(self._names.unique(name), declared, lifetime, data), key)

    def _types(self, places: Sequence[int]) -> list[TensorType]:
        return [self._builder.operands[i].type for i in places]

    def _place(self, node: object, before: Sequence[int]) -> int:
        node = node[0] if isinstance(node, Op) else node
        if not isinstance(node, Data | Argument | OpOutput):
            return self._plain(node)
        if node not in self._builder.places:
            if isinstance(node, OpOutput):
                self._apply(node.op)
            elif isinstance(node, Data) and (self._is_main or node.lifetime.is_constant):
                declared, data = node.content(
                    self._plan.form, self._plan.seeds[node], self._types(before)
                ).lowered
                self._add(node.label, declared, node.lifetime, data, node)
            else:
                raise SpecError("a subgraph can read only its own arguments, and data with constant=True")
        return self._builder.places[node]

    def _plain(self, given: object) -> int:
        form = self._plan.form
        if isinstance(given, TracedFunction):
            return self._add("subgraph", TensorType(DataType.SUBGRAPH), Lifetime.SUBGRAPH)
        if given is None or isinstance(given, Omitted):
            return self._add("omitted", _any_of(given.kind if given else form.kind), Lifetime.OMITTED)
        value = form.nchw if given is LAYOUT else given
        declared, data = filled(_plain_type(value, form), value, "a constant").lowered
        return self._add("param", declared, Lifetime.CONSTANT, data)

    def _apply(self, op: Op) -> None:
        places: list[int] = []
        for node in op.inputs:
            places.append(self._place(node, places))
        if any(isinstance(node, TracedFunction) for node in op.inputs):
            types = self._call(op, places)
        else:
            types = self._builder.infer(op.operation, places, op.count, partial(self._choose, op, places))
        if len(types) != op.count:
            raise SpecError(f"{op.operation} has {len(types)} outputs here; give it outputs={len(types)}")
        for position, place in enumerate(self._builder.emit(op.operation, places, types)):
            self._builder.change(place, name=self._names.unique(op.operation.lower()))
            self._builder.places[op[position]] = place

    def _call(self, op: Op, places: Sequence[int]) -> list[TensorType]:
        """Builds the subgraphs. The last is IF's other branch or WHILE's body, so it has the outputs."""
        types = []
        for node, place in zip(op.inputs, places, strict=True):
            if isinstance(node, TracedFunction):
                passed = self._types(places[len(places) - len(node.arguments) :])
                arguments = dict(zip(node.arguments, passed, strict=True))
                graph = CheckGraph(self._plan, arguments).graph(node.results)
                self._plan.subgraphs.append(graph)
                self._builder.change(place, graph=len(self._plan.subgraphs))
                types = [graph.operands[i].type for i in graph.outputs]
        return types[: op.count] if op.operation == "WHILE" else types

    def _choose(self, op: Op, places: Sequence[int], position: int, kinds: Kinds) -> TensorType:
        """The type of an output whose quantisation the operation leaves open."""
        if given := op.types[position]:
            return given.lowered()
        kind = self._plan.form.kind if self._plan.form.kind in kinds else kinds[0]
        if not kind.is_quantized:
            return TensorType(kind)
        x = self._builder.operands[places[0]].type
        if (
            kind.element.bits == 16
            and kind is x.kind
            and (usual := output_quantization(op.operation, Tensor(x)))
        ):
            return TensorType(kind, (), *usual)  # what NNAPI insists on in 8 bits, others expect in 16
        if not (op.within or self._is_main):
            raise SpecError(f"in a subgraph, a quantised {op.operation} needs within=(low, high)")
        return spanning(kind, op.within or self._plan.measure(op[position])).lowered()


def _any_of(kind: DataType) -> TensorType:
    """NNAPI wants a valid scale even of an omitted operand."""
    return TensorType(kind, (0,) if kind.is_tensor else (), 1.0 if kind.is_quantized else 0.0)


def _plain_type(value: object, form: Form) -> SpecType:
    if isinstance(value, int | float | np.bool_ | np.integer | np.floating):
        return SpecType(scalar_type(value, form.kind).kind)
    if isinstance(value, list | tuple) and value:
        filled(SpecType(F32), value, "a constant")  # only for its checks and their messages
        if (array := np.array(value)).dtype.kind == "i":
            return SpecType(I32, array.shape)
    raise SpecError(
        f"{shown(value)} cannot be an input of Op(); "
        "give data such as Random(...) or Values(...), an Op, a bool, a number, a list of ints, or None"
    )
