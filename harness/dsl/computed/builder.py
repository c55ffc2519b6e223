"""From expressions to graphs. Each operation's signature gives the types and shapes of its outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from harness.dsl.computed.data import Data
from harness.dsl.computed.expressions import LAYOUT, Argument, Omitted, Op, Result, Subgraph
from harness.dsl.computed.forms import Form, Range, spanning
from harness.dsl.content import filled
from harness.dsl.draft import Names
from harness.dsl.problems import SpecError, shown
from harness.dsl.types import SpecType
from harness.ir import DataType, Graph, Lifetime, Operand, Operation, Tensor, TensorType
from harness.ir.ops import signatures
from harness.ir.signature import F16, F32, I32, Kinds, Reader


@dataclass(frozen=True)
class Plan:
    """What the graphs of one case share. `measure` gives the real range of a result."""

    form: Form
    seeds: Mapping[Data, str]
    measure: Callable[[Result], Range]
    subgraphs: list[Graph] = field(default_factory=list)


class Builder:
    """Builds one graph. `arguments` are the types of a subgraph's inputs."""

    def __init__(self, plan: Plan, arguments: Mapping[Argument, TensorType] | None = None) -> None:
        self._plan = plan
        self._is_main = arguments is None
        self._names = Names()
        self._operands: list[Operand] = []
        self._operations: list[Operation] = []
        self.places: dict[Data | Argument | Result, int] = {}
        for argument, declared in (arguments or {}).items():
            self.places[argument] = self._add("argument", declared, Lifetime.INPUT)

    def graph(self, results: Sequence[Result]) -> Graph:
        outputs = tuple(self._place(result, ()) for result in results)
        for result, place in zip(results, outputs, strict=True):
            name, ignored = self._names.unique("output"), result.position in result.op.ignored
            self._operands[place] = Operand(name, self._operands[place].type, Lifetime.OUTPUT, None, ignored)
        inputs = tuple(i for i, x in enumerate(self._operands) if x.lifetime is Lifetime.INPUT)
        return Graph(tuple(self._operands), tuple(self._operations), inputs, outputs)

    def _add(self, name: str, declared: TensorType, lifetime: Lifetime, data: bytes | None = None) -> int:
        self._operands.append(Operand(self._names.unique(name), declared, lifetime, data))
        return len(self._operands) - 1

    def _types(self, places: Sequence[int]) -> list[TensorType]:
        return [self._operands[i].type for i in places]

    def _place(self, node: object, before: Sequence[int]) -> int:
        node = node[0] if isinstance(node, Op) else node
        if not isinstance(node, Data | Argument | Result):
            return self._plain(node)
        if node not in self.places:
            if isinstance(node, Result):
                self._apply(node.op)
            elif isinstance(node, Data) and (self._is_main or node.lifetime.is_constant):
                content = node.content(self._plan.form, self._plan.seeds[node], self._types(before))
                declared, data = content.lowered
                self.places[node] = self._add(node.label, declared, node.lifetime, data)
            else:
                raise SpecError("a subgraph can read only its own arguments, and data with constant=True")
        return self.places[node]

    def _plain(self, given: object) -> int:
        form = self._plan.form
        if given is None or isinstance(given, Omitted):
            declared = _any_of(given.kind if given else form.kind)
            return self._add("omitted", declared, Lifetime.OMITTED)
        value = form.nchw if given is LAYOUT else given
        declared, data = filled(_plain_type(value, form), value, "a constant").lowered
        return self._add("param", declared, Lifetime.CONSTANT, data)

    def _apply(self, op: Op) -> None:
        places: list[int] = []
        for node in op.inputs:
            is_subgraph = isinstance(node, Subgraph)
            places.append(
                self._add("subgraph", TensorType(DataType.SUBGRAPH), Lifetime.SUBGRAPH)
                if is_subgraph
                else self._place(node, places)
            )
        has_subgraphs = any(isinstance(node, Subgraph) for node in op.inputs)
        types = self._call(op, places) if has_subgraphs else self._infer(op, places)
        if len(types) != op.count:
            raise SpecError(f"{op.operation} has {len(types)} outputs here; give it outputs={len(types)}")
        for position, declared in enumerate(types):
            self.places[op[position]] = self._add(op.operation.lower(), declared, Lifetime.TEMPORARY)
        outputs = tuple(self.places[op[i]] for i in range(op.count))
        self._operations.append(Operation(op.operation, tuple(places), outputs))

    def _call(self, op: Op, places: Sequence[int]) -> list[TensorType]:
        """Builds the subgraphs. The last is IF's other branch or WHILE's body, so it has the outputs."""
        types = []
        for node, place in zip(op.inputs, places, strict=True):
            if isinstance(node, Subgraph):
                passed = self._types(places[len(places) - len(node.arguments) :])
                graph = Builder(self._plan, dict(zip(node.arguments, passed, strict=True))).graph(
                    node.results
                )
                self._plan.subgraphs.append(graph)
                self._operands[place] = replace(self._operands[place], graph=len(self._plan.subgraphs))
                types = [graph.operands[i].type for i in graph.outputs]
        return types[: op.count] if op.operation == "WHILE" else types

    def _infer(self, op: Op, places: Sequence[int]) -> list[TensorType]:
        graph = Graph(tuple(self._operands), (), (), ())
        reader = _Inference(graph, op, places, lambda at, kinds: self._choose(op[at], kinds))
        signatures()[op.operation].read(reader)
        return reader.results

    def _choose(self, result: Result, kinds: Kinds) -> TensorType:
        """The type of an output whose quantisation the operation leaves open."""
        if given := result.op.types[result.position]:
            return given.lowered()
        kind = self._plan.form.kind if self._plan.form.kind in kinds else kinds[0]
        if not kind.is_quantized:
            return TensorType(kind)
        if not (result.op.within or self._is_main):
            raise SpecError(f"in a subgraph, a quantised {result.op.operation} needs within=(low, high)")
        return spanning(kind, result.op.within or self._plan.measure(result)).lowered()


class _Inference(Reader):
    """Records the outputs that a signature asks for, where a `Reader` would check declared ones."""

    def __init__(
        self, graph: Graph, op: Op, places: Sequence[int], choose: Callable[[int, Kinds], TensorType]
    ) -> None:
        inputs = [_tensor(graph.operands[i]) for i in places]
        super().__init__(graph, Operation(op.operation, tuple(places), (0,) * op.count), inputs)
        self._choose = choose

    def output(self, kinds: Kinds | DataType, shape: Sequence[int] | None) -> TensorType:
        options, position = (kinds,) if isinstance(kinds, DataType) else kinds, len(self.results)
        is_extra = position >= self.output_count
        return self._record(TensorType(options[0]) if is_extra else self._choose(position, options), shape)

    def output_quantized(
        self, kind: DataType, shape: Sequence[int] | None, scale: float, zero_point: int
    ) -> TensorType:
        return self._record(SpecType(kind, (), scale, zero_point).lowered(), shape)

    def _record(self, declared: TensorType, shape: Sequence[int] | None) -> TensorType:
        self.results.append(declared.with_shape(tuple(map(int, shape or ()))))
        return self.results[-1]


def _tensor(operand: Operand) -> Tensor | None:
    if operand.lifetime is Lifetime.OMITTED:
        return None
    return Tensor(operand.type, operand.array() if operand.data else None)


def _any_of(kind: DataType) -> TensorType:
    """NNAPI wants a valid scale even of an omitted operand."""
    return TensorType(kind, (0,) * kind.is_tensor, float(kind.is_quantized))


def _plain_type(value: object, form: Form) -> SpecType:
    if isinstance(value, bool | np.bool_):
        return SpecType(DataType.BOOL)
    if isinstance(value, int | np.integer):
        return SpecType(DataType.INT32)
    if isinstance(value, float | np.floating):
        return SpecType(DataType.FLOAT16 if form.kind is F16 else DataType.FLOAT32)
    if isinstance(value, list | tuple) and value:
        filled(SpecType(F32), value, "a constant")  # which words the errors
        if (array := np.array(value)).dtype.kind == "i":
            return SpecType(I32, array.shape)
    raise SpecError(
        f"{shown(value)} cannot be an input of Op(); "
        "give data such as Random(...) or Values(...), an Op, a bool, a number, a list of ints, or None"
    )
