"""A model with values in it, from which its layers and its whole are cut as cases."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from harness.errors import InputError
from harness.formats.cases import WHOLE
from harness.formats.registry import ModelFormat
from harness.ir import (
    Array,
    Case,
    DataType,
    Drift,
    Graph,
    InvalidGraph,
    Lifetime,
    ModelFile,
    Operation,
)
from harness.ir.excerpts import cut
from harness.ir.graph import foreign_operations
from harness.ir.network import Excerpt, Layer, Network, dialect_of
from harness.ir.ops import signatures
from harness.ir.subject import subject_operations
from harness.ir.traits import Feature
from harness.ir.validate import check_graphs
from harness.judge.drift import with_drift, with_drift_due
from harness.models.activation_store import ActivationStore
from harness.models.fallback_kernels import StandIns
from harness.models.input_sets import InputSets
from harness.models.options import ModelOptions
from harness.reference.activations import Change, InvalidOperation, outputs_of
from harness.reference.answers import with_main


def _with_operation(layer: Layer, model_format: ModelFormat) -> Layer:
    """A layer that the importer lacks gets one foreign operation."""
    if not layer.missing:
        return layer
    operation, why = (
        Operation(layer.operator, layer.inputs, layer.outputs),
        f"layer {layer.index}: {layer.missing}",
    )
    return replace(layer, operations=(_as_foreign(operation, model_format, why),), main=0)


def _as_foreign(operation: Operation, model_format: ModelFormat, why: str) -> Operation:
    prefix = f"{model_format.name.upper()}:"
    return replace(operation, type=prefix + operation.type.removeprefix(prefix), missing=why)


def operation_name(layer: Layer) -> str:
    """The name of the operation that does a layer's work."""
    return layer.operations[layer.main].type


def backbone(layers: Sequence[Layer]) -> tuple[Layer, ...]:
    """The layers before a last one that flattens large errors in what it reads. None if there is no such."""
    tail = range(max(len(layers) - 3, 0), len(layers))  # a reshape and a change of type may follow it
    return next((tuple(layers[:end]) for end in tail if _saturates(layers[end])), ())


def _saturates(layer: Layer) -> bool:
    return not layer.missing and Feature.SATURATES in signatures()[operation_name(layer)].traits.features


class LoadedModel:
    """Its methods raise `InvalidGraph`, naming the layer, where the reference cannot run one."""

    def __init__(
        self,
        name: str,
        model_format: ModelFormat,
        network: Network,
        content: bytes | None,
        options: ModelOptions,
        stand_ins: StandIns,
        progress: Callable[[], None],
    ) -> None:
        self.name, self.format = name, model_format
        self.layers = tuple(_with_operation(layer, model_format) for layer in network.layers)
        self._file = ModelFile(model_format.name, content) if content else None
        self._stand_ins, self._progress = stand_ins, progress
        operations = tuple(op for layer in self.layers for op in layer.operations)
        self._network = network
        self._graph = Graph(
            network.operands, operations, network.inputs, network.outputs, dialect_of(self.layers)
        )
        check_graphs([self._graph])
        relaxed = options.relaxed and any(x.type.kind is DataType.TENSOR_FLOAT32 for x in network.operands)
        self._bare = Case(name, (self._graph,), relaxed=relaxed)
        self._missing = {each.operations[0]: stand_ins.of(each) for each in self.layers if each.missing}
        self._readers: dict[int, list[int]] = defaultdict(list)
        for layer in self.layers:
            for index in layer.inputs:
                self._readers[index].append(layer.index)
        self._input_sets = InputSets(network, options, self._answer)
        self._values, self._fed = ActivationStore(), self._bare
        self.operands, self.is_seeded = network.operands, not options.inputs
        self.inputs, self.outputs = ([self.operands[i] for i in x] for x in (network.inputs, network.outputs))
        self.whole_name = name + WHOLE if model_format.has_layer_cases else name

    def close(self) -> None:
        self._values.close()

    @property
    def first_inputs(self) -> list[Array]:
        with _as_invalid():
            return self._input_sets.first

    def start(self) -> None:
        """Runs the first set of inputs, unless the model has been fed."""
        if self._fed is self._bare:
            self.feed(self.first_inputs)

    def outline(self, layers: Sequence[Layer]) -> tuple[str, tuple[str, ...]]:
        """The name and the operations that a part will have, at no cost."""
        ends = (layers[0], layers[-1])[: len(layers)]
        name = "_to_".join(f"{layer.index:03}_{layer.operator}" for layer in ends)
        operations = dict.fromkeys(op.type for layer in layers for op in layer.operations)
        return f"{self.name}_{name}", tuple(operations)

    def activation(self, index: int) -> Array:
        return self._values[index]

    def answer(self, inputs: Sequence[Array]) -> list[Array]:
        outputs, _ = self._answer(inputs)
        if reason := self._unanswered(self.layers, ()):
            raise InvalidGraph(reason)
        return outputs

    def exposing(self, watched: Sequence[Layer]) -> tuple[Case, list[int]]:
        """The model up to the last of these, with their results as outputs; and each output's index in it."""
        layers = [layer for layer in self.layers if layer.index <= watched[-1].index]
        case = self.part(layers, [index for layer in watched for index in layer.outputs])
        kept = sorted({i for layer in layers for op in layer.operations for i in op.inputs + op.outputs})
        return case, [kept[i] for i in case.graphs[0].outputs]

    def part(self, layers: Sequence[Layer], exposed: Collection[int] = ()) -> Case:
        """Some layers, fed what reaches them in the whole model. Its drift is 0 until it is `measured`."""
        self._progress()
        self.start()
        inside = {layer.index for layer in layers}
        # A driver cannot fuse away what another layer reads, so neither may it here.
        shown = {i for layer in layers for i in layer.outputs if not inside.issuperset(self._readers[i])}
        operations = [op for layer in layers for op in layer.operations]
        fed = with_main(self._fed, replace(self._fed.graphs[0], dialect=dialect_of(layers)))
        case = cut(fed, operations, self._values, shown.union(exposed))
        case = replace(case, name=self.outline(layers)[0], drift=(Drift(),) * len(case.outputs))
        if reason := self._unanswered(layers, self._undefined):
            return self._not_tested(case, reason)
        # `cut` keeps the operands in their order, which leads back from the case's to the network's.
        main, kept = case.graphs[0], sorted({i for op in operations for i in op.inputs + op.outputs})
        inputs, outputs = (tuple(kept[i] for i in side) for side in (main.inputs, main.outputs))
        case = case.with_values({i: self._values[kept[i]] for i in main.outputs})
        if len(layers) == 1 and not layers[0].missing and subject_operations(case) != (layers[0].operator,):
            case = replace(case, operator=layers[0].operator)
        return self._with_oracle(case, layers).with_file(self._cut(Excerpt(tuple(layers), inputs, outputs)))

    def whole(self) -> Case:
        """With its drift and its file. Where a layer has no answer even from its format, it has neither."""
        return self._whole

    @cached_property
    def _whole(self) -> Case:
        with _as_invalid():
            name, sets = self.whole_name, self._input_sets.sets
        ends = self._graph.inputs + self._graph.outputs
        cases = [self._bare.with_values(dict(zip(ends, x + y, strict=True))) for x, y in sets]
        shows_nan = any(_has_nan(output) for _, outputs in sets for output in outputs)
        if shows_nan or self._missing:  # what is unanswered is told by the first set
            self.feed(self.first_inputs)
        if reason := self._unanswered(self.layers, self._undefined if shows_nan else ()):
            return self._not_tested(replace(cases[0], name=name), reason)
        whole = replace(cases[0], name=name, whole=True).with_file(self._file).followed_by(cases[1:])
        return self.measured(self._with_oracle(whole, self.layers), self.layers)

    def feed(self, inputs: Sequence[Array]) -> None:
        """From now on, parts get the values that these inputs lead to."""
        self._fed = self._holding(inputs)
        self._stand_ins.forget_refusals()
        self._undefined: set[int] = set()
        self._values.close()
        self._values = ActivationStore()

        def kept(index: int, values: Array) -> Array:
            # Kernels differ on a NaN, so one that no seed avoids is not passed on.
            if self.is_seeded and _has_nan(values):
                self._undefined.add(index)
                values = np.where(np.isnan(values), np.ones((), values.dtype), values)
            self._values[index] = values
            return values

        self._run(self._fed, kept)

    def measured(self, case: Case, layers: Sequence[Layer]) -> Case:
        """The case of these layers, with its drift. That is left due, where the case alone can tell it."""
        if all(output.ignored for output in case.outputs):
            return case
        owners = (layer for layer in layers for _ in layer.operations)
        operations = list(zip(case.graphs[0].operations, owners, strict=True))
        stand_ins = {op: self._stand_ins.of(layer) for op, layer in operations if layer.missing}
        dynamically_quantized = {op.inputs[0] for op, layer in operations if layer.hybrid}
        if not (stand_ins or dynamically_quantized):
            return with_drift_due(case)
        return with_drift(case, stand_ins, self._progress, dynamically_quantized)

    def _unanswered(self, layers: Sequence[Layer], undefined: Collection[int]) -> str:
        """Why nothing can say what these layers should give, if that is so."""
        for layer in layers:
            if not self._stand_ins.computes(layer):
                return f"{layer.operations[0].missing}, and the format's own kernels cannot run it"
            if any(index in undefined for index in layer.outputs):
                return f"layer {layer.index} gives NaN for every seeded input; give values with --input"
        return ""

    def _not_tested(self, case: Case, reason: str) -> Case:
        """No device is offered a case that has a foreign operation and no file."""
        main = case.graphs[0]
        operands = (
            replace(x, data=None, ignored=True) if x.lifetime is Lifetime.OUTPUT else x for x in main.operands
        )
        foreign = foreign_operations(case.graphs) or main.operations[:1]
        operations = (
            _as_foreign(op, self.format, f"not tested: {reason}") if op in foreign else op
            for op in main.operations
        )
        return with_main(case, replace(main, operands=tuple(operands), operations=tuple(operations)))

    def _with_oracle(self, case: Case, layers: Sequence[Layer]) -> Case:
        return replace(case, oracle=self._stand_ins.oracle(layers))

    def _cut(self, excerpt: Excerpt) -> ModelFile | None:
        content = (
            self._file and self.format.cut and self.format.cut(self._file.content, self._network, excerpt)
        )
        return ModelFile(self.format.name, content) if content else None

    def _answer(
        self, inputs: Sequence[Array], watch: Callable[[int, Array], None] | None = None
    ) -> tuple[list[Array], int]:
        self._stand_ins.forget_refusals()
        undefined = set()

        def noted(index: int, values: Array) -> Array:
            if watch:
                watch(index, values)
            if _has_nan(values):
                undefined.add(index)
            return values

        outputs = self._run(self._holding(inputs), noted)
        flawed = (not (self._stand_ins.computes(x) and undefined.isdisjoint(x.outputs)) for x in self.layers)
        return outputs, sum(flawed)

    def _holding(self, inputs: Sequence[Array]) -> Case:
        return self._bare.with_values(dict(zip(self._graph.inputs, inputs, strict=True)))

    def _run(self, case: Case, change: Change) -> list[Array]:
        try:
            return outputs_of(case, change, self._missing, self._progress)
        except InvalidOperation as error:
            layer = next(each for each in self.layers if error.operation in each.operations)
            raise InvalidGraph(f'layer {layer.index} ({layer.operator} "{layer.name}"): {error}') from None


@contextlib.contextmanager
def _as_invalid() -> Iterator[None]:
    """So that whoever opened the model names its file."""
    try:
        yield
    except InputError as error:
        raise InvalidGraph(str(error)) from None


def _has_nan(values: Array) -> bool:
    return values.dtype.kind in "fV" and bool(np.isnan(values).any())
