"""A model's main graph, checked and indexed by the names of its tensors."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from onnx import FunctionProto, ModelProto, NodeProto, TensorProto, TypeProto, defs, helper, numpy_helper

from harness import limits
from harness.errors import InputError
from harness.formats.onnx.reader.file import every_node, nested, subgraphs
from harness.formats.onnx.reader.tensors import densified
from harness.ir import Array

_LARGE = 1 << 22  # elements, as in a table of embeddings
_LITERALS = {
    "value_float": np.float32,
    "value_floats": np.float32,
    "value_int": np.int64,
    "value_ints": np.int64,
}


def domain_of(name: str) -> str:
    return "" if name == "ai.onnx" else name


def is_standard(node: NodeProto, *operators: str) -> bool:
    return node.op_type in operators and not domain_of(node.domain)


class OnnxGraph:
    """A node is known by its position in the file. Raises `InputError`."""

    def __init__(self, model: ModelProto) -> None:
        self.model, graph = model, model.graph
        _check_text_and_counts(model)
        self.nodes = list(graph.node)
        self.opsets = {domain_of(each.domain): each.version for each in model.opset_import}
        #: The initialisers, and what is one by another name: a Constant's value, or an Identity of one.
        self.stored = {each.name: each for each in graph.initializer}
        self.stored |= {each.values.name: densified(each) for each in graph.sparse_initializer}
        self.inputs = [each for each in graph.input if each.name not in self.stored]
        self.outputs = [each.name for each in graph.output]
        #: With what the node's subgraphs read from outside.
        self.reads = [list(dict.fromkeys(_reads(node))) for node in self.nodes]
        self.writers = self._writers()
        self._functions = {(each.domain, each.name): each for each in model.functions}
        self.order = [position for position in self._sorted() if not self._store(self.nodes[position])]
        self._ranks = {position: rank for rank, position in enumerate(self.order)}

    def describe(self, position: int) -> str:
        node = self.nodes[position]
        return (
            f'node {position} ({node.op_type} "{node.name}")'
            if node.name
            else f"node {position} ({node.op_type})"
        )

    def opset(self, node: NodeProto) -> int:
        return int(min(max(self.opsets.get(domain_of(node.domain), 1), 0), 1 << 30))

    def schema(self, node: NodeProto) -> defs.OpSchema | None:
        try:
            return defs.get_schema(node.op_type, self.opset(node), domain_of(node.domain))
        except defs.SchemaError:
            return None

    def functions(self, nodes: list[NodeProto]) -> list[FunctionProto]:
        """The model's own functions that these nodes call, however indirectly."""
        called, waiting = set(), list(nodes) if self._functions else []
        while waiting:
            for node in nested([waiting.pop()]):
                if (key := (node.domain, node.op_type)) in self._functions and key not in called:
                    called.add(key)
                    waiting += self._functions[key].node
        return [each for each in self.model.functions if (each.domain, each.name) in called]

    def excerpt(
        self,
        inputs: Mapping[str, TypeProto],
        outputs: Mapping[str, TypeProto],
        folded: Mapping[str, Array],
        large: list[TensorProto] | None = None,
    ) -> ModelProto | None:
        """The nodes that lead from these inputs to these outputs, or None if they need another input.

        With a list as `large`, large initialisers go there, and are not copied into the model.
        """
        model = ModelProto(ir_version=max(self.model.ir_version, 4))  # before, an initialiser was an input
        model.opset_import.extend(self.model.opset_import)
        graph, positions = model.graph, set()
        waiting, seen = list(outputs), {*inputs, *outputs}
        while waiting:
            if (name := waiting.pop()) in self.stored:
                tensor = self.stored[name]
                if large is not None and tensor.name == name and math.prod(tensor.dims) > _LARGE:
                    large.append(tensor)
                    continue
                graph.initializer.add().CopyFrom(tensor)
                graph.initializer[-1].name = name
            elif name in folded and name not in outputs:
                graph.initializer.append(numpy_helper.from_array(folded[name], name))
            elif name in self.writers:
                positions.add(position := self.writers[name])
                waiting += (each for each in self.reads[position] if each not in seen)
                seen.update(self.reads[position])
            else:
                return None
        nodes = [self.nodes[position] for position in sorted(positions, key=self._ranks.__getitem__)]
        graph.name = self.model.graph.name or "main"
        graph.node.extend(nodes)
        graph.input.extend(helper.make_value_info(*each) for each in inputs.items())
        graph.output.extend(helper.make_value_info(*each) for each in outputs.items())
        model.functions.extend(self.functions(nodes))
        return model

    def _writers(self) -> dict[str, int]:
        writers: dict[str, int] = {}
        given = {*self.stored, *(each.name for each in self.inputs)}
        if len(given) < len(self.stored) + len(self.inputs):
            raise InputError("two of its inputs have one name")
        for position, node in enumerate(self.nodes):
            if domain_of(node.domain) not in self.opsets:
                raise InputError(
                    f'{self.describe(position)} is of the domain "{node.domain}", which has no opset'
                )
            for name in filter(None, node.output):
                if name in writers or name in given:
                    raise InputError(f'{self.describe(position)} writes "{name}", which already has a value')
                writers[name] = position
        for position, names in enumerate(self.reads):
            if lacking := [name for name in names if name not in writers and name not in given]:
                raise InputError(f'{self.describe(position)} reads "{lacking[0]}", which nothing gives')
        if lacking := [name for name in self.outputs if name not in writers and name not in given]:
            raise InputError(f'nothing gives its output "{lacking[0]}"')
        return writers

    def _sorted(self) -> list[int]:
        """The file's order, where that is an order of execution."""
        needs = [{self.writers[name] for name in names if name in self.writers} for names in self.reads]
        followers = defaultdict(list)
        for position, earlier in enumerate(needs):
            for each in earlier:
                followers[each].append(position)
        order, ready = [], [position for position, earlier in enumerate(needs) if not earlier]
        while ready:
            order.append(position := heapq.heappop(ready))
            for each in followers[position]:
                needs[each].remove(position)
                if not needs[each]:
                    heapq.heappush(ready, each)
        if stuck := [position for position, earlier in enumerate(needs) if earlier]:
            raise InputError(f"its nodes form a cycle, so {self.describe(stuck[0])} can never run")
        return order

    def _store(self, node: NodeProto) -> bool:
        """Whether the node only names a constant, which is then stored."""
        if len(node.output) != 1 or node.output[0] in self.outputs:
            return False
        tensor: TensorProto | None = None
        if is_standard(node, "Identity") and len(node.input) == 1:
            tensor = self.stored.get(node.input[0])
        elif is_standard(node, "Constant") and len(node.attribute) == 1:
            (value,) = node.attribute
            if value.name in _LITERALS:
                numbers = (value.floats if "float" in value.name else value.ints)[:]
                number = value.f if "float" in value.name else value.i
                array = np.array(numbers if value.name.endswith("s") else number, _LITERALS[value.name])
                tensor = numpy_helper.from_array(array)
            elif value.name in ("value", "sparse_value"):
                tensor = value.t if value.name == "value" else densified(value.sparse_tensor)
        if tensor is not None:
            self.stored[node.output[0]] = tensor
        return tensor is not None


def _reads(node: NodeProto) -> Iterator[str]:
    yield from filter(None, node.input)
    for graph in subgraphs(node):
        own = {each.name for each in (*graph.input, *graph.initializer)}
        own.update(each.values.name for each in graph.sparse_initializer)
        own.update(name for inner in graph.node for name in inner.output)
        read = (*(name for inner in graph.node for name in _reads(inner)), *(y.name for y in graph.output))
        yield from (name for name in read if name not in own)


def _check_text_and_counts(model: ModelProto) -> None:
    graph, nodes = model.graph, list(every_node(model))
    tensors = len(graph.input) + len(graph.initializer) + sum(len(node.output) for node in nodes)
    if max(len(nodes), tensors) > limits.MODEL_TENSORS:
        raise InputError(f"it has more nodes or tensors than the limit of {limits.MODEL_TENSORS:,}")
    texts = [graph.name, *(each.domain for each in model.opset_import)]
    texts += (each.name for each in (*graph.input, *graph.output, *graph.initializer))
    texts += (each.values.name for each in graph.sparse_initializer)
    texts += (x.dim_param for each in graph.input for x in each.type.tensor_type.shape.dim)
    for node in nodes:
        texts += (node.name, node.op_type, node.domain, *node.input, *node.output)
        texts += (each.name for each in node.attribute)
        if not (node.op_type and str(node.op_type).isprintable()):
            raise InputError("it is damaged: a node has no operator's name")
    if not all(isinstance(each, str) for each in texts):  # Protocol Buffers give bytes for those
        raise InputError("it is damaged: a name in it is not UTF-8")
