"""From a model to its network: an operand for each tensor between layers, and operations for each layer."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from onnx import ModelProto, NodeProto, TypeProto

from harness.errors import InputError
from harness.formats.onnx.importer import NoCounterpart, import_node, parameter_inputs
from harness.formats.onnx.importer.context import require
from harness.formats.onnx.reader.file import nested
from harness.formats.onnx.reader.graph import OnnxGraph
from harness.formats.onnx.reader.groups import DEQUANTIZE, QUANTIZE, Group, Grouping
from harness.formats.onnx.reader.kernels import draws_at_random, evaluate
from harness.formats.onnx.reader.quantization import is_bias_of, is_per_tensor, parameters, quantized_type
from harness.formats.onnx.reader.shapes import Shapes
from harness.formats.onnx.reader.tensors import is_held, plain_type, type_name
from harness.formats.registry import ReadOptions
from harness.ir import Array, Dialect, InvalidGraph, Lifetime, Operand, TensorType
from harness.ir.builder import GraphBuilder
from harness.ir.excerpts import renumbered
from harness.ir.network import Layer, Network
from harness.ir.signature import I32


def read_network(graph: OnnxGraph, options: ReadOptions, results: Mapping[str, TypeProto]) -> Network:
    """`results` are the types of the outputs whose values are at hand. Raises `InputError`."""
    return _Reader(graph, Shapes(graph, options, results), options).network()


def read_model(model: ModelProto, content: bytes, options: ReadOptions) -> tuple[Network, bytes]:
    """The network, and bytes of the model that have its outputs. Raises `InputError`."""
    network = read_network(graph := OnnxGraph(model), options, {})
    if not network.outputs:
        raise InputError("it has no output that a node computes and that is a tensor of numbers")
    if len(network.outputs) < len(graph.outputs):
        declared = {each.name: each for each in model.graph.output}
        kept = [declared[network.operands[i].name] for i in network.outputs]
        del model.graph.output[:]
        model.graph.output.extend(kept)
        content = model.SerializeToString(deterministic=True)
    return network, content


class _Reader:
    def __init__(self, graph: OnnxGraph, shapes: Shapes, options: ReadOptions) -> None:
        self._graph, self._shapes, self._options = graph, shapes, options
        self._grouping = Grouping(graph, shapes)
        self._builder = GraphBuilder(Dialect.GENERAL)

    def network(self) -> Network:
        builder, names = self._builder, [each.name for each in self._graph.inputs]
        data = dict(zip(names, (x.tobytes() or None for x in self._options.values), strict=False))
        inputs = [builder.add(Operand(x, self._type(x), Lifetime.INPUT, data.get(x)), x) for x in names]
        layers = [self._layer(group) for group in self._grouping.groups()]
        # An output that is an input or a constant tests nothing, and no case can hold a sequence.
        wanted = (
            builder.places.get(name) for name in dict.fromkeys(self._graph.outputs) if name not in names
        )
        outputs = [index for index in wanted if index is not None]
        for index in outputs:
            builder.change(index, lifetime=Lifetime.OUTPUT)
        # `cut` finds these by name, to put in place of the nodes that computed them.
        used = {*inputs, *(self._constant(*each) for each in self._shapes.folded.items())}
        used.update(at for at, x in enumerate(builder.operands) if x.name in builder.places)
        for layer in layers:
            used.update(layer.outputs, *(op.inputs + op.outputs for op in layer.operations))
        places = {old: new for new, old in enumerate(sorted(used))}

        def moved(indexes: Sequence[int]) -> tuple[int, ...]:
            return tuple(places[i] for i in indexes)

        for at, layer in enumerate(layers):
            operations = tuple(renumbered(op, places) for op in layer.operations)
            layers[at] = replace(
                layer, inputs=moved(layer.inputs), outputs=moved(layer.outputs), operations=operations
            )
        operands = tuple(builder.operands[i] for i in places)
        return Network(operands, tuple(layers), moved(inputs), moved(outputs), self._shapes.vary)

    def _type(self, name: str) -> TensorType:
        """An activation is quantised if its Q and all that read it agree on how. Otherwise it is integers."""
        writer, readers = self._graph.writers.get(name), self._grouping.readers[name]
        declared = plain_type(self._shapes.types[name])
        if name in self._shapes.unknown or not all(self._grouping.is_fixed(at, DEQUANTIZE) for at in readers):
            return declared
        if writer is not None and not self._grouping.is_fixed(writer, QUANTIZE):
            return declared
        ends = readers if writer is None else [writer, *readers]
        types = {quantized_type(self._graph.nodes[at], name, self._shapes) for at in ends}
        agreed = types.pop() if len(types) == 1 else None
        return agreed if agreed and is_per_tensor(agreed) else declared

    def _layer(self, group: Group) -> Layer:
        self._options.progress()
        builder, node = self._builder, self._graph.nodes[group.position]
        inputs = tuple(builder.places[name] for name in group.inputs)
        layer = Layer(
            group.position, node.op_type, node.name or group.outputs[0], inputs, (), dialect=Dialect.GENERAL
        )
        start, main, missing = builder.checkpoint(), 0, self._untestable(group)
        untestable = bool(missing)
        forms = (self._quantized, self._in_float) if group.before and group.after else (self._in_float,)
        for form in () if untestable else forms:
            try:
                results, main = form(group)
                break
            except NoCounterpart as error:
                builder.roll_back(start)
                missing = f"{node.op_type} is not imported: {error}"
        else:
            outputs = (builder.add(Operand(y, self._type(y), Lifetime.TEMPORARY), y) for y in group.outputs)
            return replace(layer, outputs=tuple(outputs), missing=missing, untestable=untestable)
        for index in range(start[0], len(builder.operands)):
            name = builder.operands[index].name
            # `cut` takes a named constant for that tensor of the file.
            is_pinned = name in builder.places and builder.places.get(("constant", name)) == index
            if not (self._shapes.is_constant(name) or is_pinned):
                builder.change(index, name="")
        for name, index in zip(group.outputs, results, strict=True):
            builder.change(index, name=name)
            builder.places[name] = index
        positions = self._needed(results, start[1], main)
        operations = tuple(builder.operations[at] for at in positions)
        return replace(layer, outputs=tuple(results), operations=operations, main=positions.index(main))

    def _needed(self, results: Sequence[int], first: int, main: int) -> list[int]:
        """The positions of a layer's operations, less any whose results nothing reads."""
        wanted, found = set(results), []
        for at in reversed(range(first, len(self._builder.operations))):
            if at == main or wanted.intersection(self._builder.operations[at].outputs):
                found.append(at)
                wanted.update(self._builder.operations[at].inputs)
        return found[::-1]

    def _untestable(self, group: Group) -> str:
        node = self._graph.nodes[group.position]
        bodies = [node, *(each for function in self._graph.functions([node]) for each in function.node)]
        if any(draws_at_random(each, self._shapes.known) for each in nested(bodies)):
            return f"{node.op_type} draws its values at random"
        return self._shapes.unknown.get(group.outputs[0], "")

    # Each form gives an operand for each of the group's outputs, and the position of its main operation.

    def _quantized(self, group: Group) -> tuple[list[int], int]:
        """The node on the quantised operands themselves."""
        nodes, inputs = self._graph.nodes, list[int | None]()
        node = nodes[group.position]
        constants = parameter_inputs(node, self._graph.opset(node))
        for at, name in enumerate(node.input):
            if name not in group.before or at in constants:
                inputs.append(self._real(group, name, at in constants))
                continue
            conversion = nodes[group.before[name]]
            if (index := self._stored(conversion)) is None:
                raise NoCounterpart(f'no type stands for the quantisation of "{name}"')
            if self._builder.operands[index].type.kind is I32:
                factors = [self._builder.operands[i].type for i in inputs if i is not None]
                require(
                    is_bias_of(parameters(conversion, self._shapes)[0], factors), "its bias has its own scale"
                )
            inputs.append(index)
        types = []
        for name in node.output:
            if name in group.after:
                conversion = nodes[group.after[name]]
                require(self._is_typed(conversion, conversion.output[0]), "its output has no quantised type")
                name = conversion.output[0]
            types.append(self._result_type(name))
        return self._imported(node, inputs, types, qdq=True)

    def _in_float(self, group: Group) -> tuple[list[int], int]:
        """The node between a DEQUANTIZE for each DQ and a QUANTIZE for each Q."""
        node, operations = self._graph.nodes[group.position], self._builder.operations
        if self._grouping.is_fixed(group.position, DEQUANTIZE):
            return [self._dequantize(node)], len(operations) - 1
        if self._grouping.is_fixed(group.position, QUANTIZE):
            return [self._quantize(node, self._operand(node.input[0]))], len(operations) - 1
        constants = parameter_inputs(node, self._graph.opset(node))
        inputs = [self._real(group, name, at in constants) for at, name in enumerate(node.input)]
        results, main = self._imported(node, inputs, [self._result_type(name) for name in node.output])
        return [
            self._quantize(self._graph.nodes[group.after[name]], index) if name in group.after else index
            for name, index in zip(filter(None, node.output), results, strict=True)
        ], main

    def _imported(
        self,
        node: NodeProto,
        inputs: Sequence[int | None],
        types: Sequence[TensorType | None],
        qdq: bool = False,
    ) -> tuple[list[int], int]:
        imported = import_node(self._builder, node, self._graph.opset(node), inputs, types, qdq)
        return [index for index in imported.outputs if index is not None], imported.main

    def _real(self, group: Group, name: str, is_parameter: bool) -> int | None:
        """An input of the node, as the node sees it."""
        if not name:
            return None
        source = self._graph.nodes[group.before[name]].input[0] if name in group.before else ""
        if is_parameter and name in self._shapes.known and source not in self._builder.places:
            return self._constant(name, self._shapes.known[name])
        return (
            self._dequantize(self._graph.nodes[group.before[name]])
            if name in group.before
            else self._operand(name)
        )

    def _dequantize(self, node: NodeProto) -> int:
        source, result = node.input[0], node.output[0]
        checkpoint = self._builder.checkpoint()
        try:
            if (index := self._stored(node)) is not None:
                return self._convert("DEQUANTIZE", index, result)
        except NoCounterpart:
            self._builder.roll_back(checkpoint)
        if source not in self._builder.places and result not in self._graph.outputs:
            return self._constant(result, self._computed(result))  # as for a bias, or for uint4 weights
        return self._unconverted(node, self._operand(source))

    def _quantize(self, node: NodeProto, index: int) -> int:
        if self._is_typed(node, node.output[0]):
            return self._convert("QUANTIZE", index, node.output[0])
        return self._unconverted(node, index)

    def _unconverted(self, node: NodeProto, index: int) -> int:
        """A Q or a DQ as arithmetic on plain integers."""
        inputs = [index, *(self._operand(name) if name else None for name in node.input[1:])]
        return self._imported(node, inputs, [self._result_type(node.output[0])])[0][0]

    def _convert(self, operation: str, index: int, result: str) -> int:
        declared = self._result_type(result)
        assert declared
        try:
            types = self._builder.check(operation, [index], [Operand(result, declared, Lifetime.TEMPORARY)])
        except InvalidGraph as error:
            raise NoCounterpart(str(error)) from None
        return self._builder.emit(operation, [index], types)[0]

    def _is_typed(self, node: NodeProto, name: str) -> bool:
        """Whether the activation's type says what this Q or DQ does."""
        return quantized_type(node, name, self._shapes) == self._result_type(name)

    def _stored(self, node: NodeProto) -> int | None:
        """What a DQ reads, in a type that has the DQ's scale. None if there is no such type."""
        name = node.input[0]
        if name in self._builder.places:
            index = self._builder.places[name]
            return index if self._is_typed(node, name) and self._builder.operands[index].type.scale else None
        if not (self._shapes.is_constant(name) or self._grouping.is_weights(name)):
            return None
        declared = quantized_type(node, name, self._shapes)
        return None if declared is None else self._builder.tensor(name, declared, self._computed(name))

    def _operand(self, name: str) -> int:
        if name in self._builder.places:
            return self._builder.places[name]
        self._result_type(name)
        return self._constant(name, self._computed(name))

    def _constant(self, name: str, values: Array) -> int:
        self._result_type(name)
        key = "constant", name
        if key not in self._builder.places:
            self._builder.places[key] = self._builder.tensor(
                name, plain_type(self._shapes.types[name]), values
            )
        return self._builder.places[key]

    def _computed(self, name: str) -> Array:
        """A constant, or what a Q or a DQ makes of one."""
        if (values := self._shapes.constant(name)) is not None:
            return values
        model = self._graph.excerpt({}, {name: self._shapes.types[name]}, self._shapes.folded)
        if not (results := model and evaluate(model, {})):
            raise NoCounterpart(f'"{name}" cannot be computed ahead')
        return np.asarray(results[0])

    def _result_type(self, name: str) -> TensorType | None:
        if not name:
            return None
        declared = self._shapes.types[name]
        require(is_held(declared), f'"{name}" is a {type_name(declared)}')
        return plain_type(declared) if self._shapes.is_constant(name) else self._type(name)
