"""A model with values in it, from which its layers and its whole are cut as cases."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from harness.formats.registry import ModelFormat
from harness.ir import Array, Case, DataType, Drift, Graph, InvalidGraph, Lifetime, ModelFile, Operation
from harness.ir.excerpts import cut
from harness.ir.network import Layer, Network
from harness.ir.ops import signatures
from harness.ir.traits import Feature
from harness.ir.validate import check_graphs
from harness.judge.drift import with_drift
from harness.models.fallback_kernels import StandIns
from harness.models.input_sets import InputSets
from harness.models.options import ModelOptions
from harness.reference.activations import InvalidOperation, activations
from harness.reference.answers import with_main, with_reference_outputs


def _with_operation(layer: Layer, model_format: ModelFormat) -> Layer:
    """A layer that the importer lacks gets one foreign operation."""
    if not layer.missing:
        return layer
    name, why = f"{model_format.name.upper()}:{layer.operator}", f"layer {layer.index}: {layer.missing}"
    return replace(layer, operations=(Operation(name, layer.inputs, layer.outputs, why),), main=0)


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
        self._graph = Graph(network.operands, operations, network.inputs, network.outputs)
        check_graphs([self._graph])
        relaxed = options.relaxed and any(x.type.kind is DataType.TENSOR_FLOAT32 for x in network.operands)
        self._bare = Case(name, (self._graph,), relaxed=relaxed)
        self._missing = {each.operations[0]: stand_ins.of(each) for each in self.layers if each.missing}
        self._inputs = InputSets(network, options, progress)
        self.feed(self._inputs.first)

    def part(self, layers: Sequence[Layer]) -> Case:
        """Some layers, fed what reaches them in the whole model. Its drift is 0 until it is `measured`."""
        self._progress()
        ends = (layers[0], layers[-1])[: len(layers)]
        name = "_to_".join(f"{layer.index:03}_{layer.operator}" for layer in ends)
        inside = {layer.index for layer in layers}
        # A driver cannot fuse away what another layer reads, so neither may it here.
        shown = {i for layer in self.layers if layer.index not in inside for i in layer.inputs}
        case = cut(self._fed, [op for layer in layers for op in layer.operations], self._values, shown)
        case = replace(case, name=f"{self.name}_{name}", drift=(Drift(),) * len(case.outputs))
        return (
            _without_answers(case) if any(layer.missing for layer in layers) else with_reference_outputs(case)
        )

    def whole(self) -> Case:
        """With its drift and its file. Where a layer has no answer even from its format, it has neither."""
        name = f"{self.name}_whole" if self.format.has_layer_cases else self.name
        sets = self._inputs.choose(lambda inputs: self._outputs(self._run(self._holding(inputs))))
        cases = [
            self._bare.with_values(dict(zip(self._graph.inputs + self._graph.outputs, each, strict=True)))
            for each in sets
        ]
        if not self._stand_ins.all_computed:
            return _without_answers(replace(cases[0], name=name))
        dynamically_quantized = {i for layer in self.layers if layer.hybrid for i in layer.inputs}
        whole = replace(cases[0], name=name).with_file(self._file).followed_by(cases[1:])
        return with_drift(whole, self._missing, self._progress, dynamically_quantized)

    def feed(self, inputs: Sequence[Array]) -> None:
        """From now on, parts get the values that these inputs lead to."""
        self._fed = self._holding(inputs)
        self._values = self._run(self._fed)

    def measured(self, case: Case) -> Case:
        """A part, with its drift."""
        if all(output.ignored for output in case.outputs):
            return case
        return with_drift(case, progress=self._progress)

    def _outputs(self, values: Sequence[Array]) -> list[Array]:
        return [values[i] for i in self._graph.outputs]

    def _holding(self, inputs: Sequence[Array]) -> Case:
        return self._bare.with_values(dict(zip(self._graph.inputs, inputs, strict=True)))

    def _run(self, case: Case) -> list[Array]:
        def passed(_index: int, values: Array) -> Array:
            self._progress()
            return values

        try:
            return activations(case, passed, self._missing)
        except InvalidOperation as error:
            layer = next(each for each in self.layers if error.operation in each.operations)
            raise InvalidGraph(f'layer {layer.index} ({layer.operator} "{layer.name}"): {error}') from None


def _without_answers(case: Case) -> Case:
    main = case.graphs[0]
    operands = (
        replace(x, data=None, ignored=True) if x.lifetime is Lifetime.OUTPUT else x for x in main.operands
    )
    return with_main(case, replace(main, operands=tuple(operands)))
