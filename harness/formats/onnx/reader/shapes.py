"""Gives every tensor a whole shape, and folds the nodes that compute shapes."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, TypeProto, helper, numpy_helper, shape_inference

from harness import limits
from harness.errors import InputError
from harness.formats.input_shapes import settle_shapes
from harness.formats.onnx.importer import parameter_inputs
from harness.formats.onnx.reader.file import subgraphs
from harness.formats.onnx.reader.graph import OnnxGraph, is_standard
from harness.formats.onnx.reader.kernels import draws_at_random, evaluate
from harness.formats.onnx.reader.tensors import check_shape, is_held, shape_of, to_array, type_name, type_of
from harness.formats.registry import ReadOptions
from harness.ir import Array

_SMALL = 2 * limits.RANK  # the longest list that describes a shape is a padding
_SHAPE_ELEMENTS = (TensorProto.INT64, TensorProto.BOOL)
_KEEP_SIZE = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")


class Shapes:
    """Raises `InputError`."""

    def __init__(self, graph: OnnxGraph, options: ReadOptions, results: Mapping[str, TypeProto]) -> None:
        self._graph, self._results, self._progress = graph, results, options.progress
        self.types = {name: _stored_type(name, tensor) for name, tensor in graph.stored.items()}
        #: Small values that are the same in every run. Those of the nodes that are no layers are `folded`.
        self.known: dict[str, Array] = {}
        self.folded: dict[str, Array] = {}
        #: Tensors whose type is only a placeholder, with the reason.
        self.unknown: dict[str, str] = {}
        #: Whether some shape holds only for the values that the inputs had here.
        self.vary = False
        self._advice, self._rng = "", np.random.RandomState(0)
        self._values: dict[str, Any] = {}
        self._computed = 0  # how many nodes have their outputs among those values
        self._from_shapes: set[str] = set()
        self._declared = {
            each.name: each.type for each in (*graph.model.graph.value_info, *graph.model.graph.output)
        }
        self._parameters = {
            node.input[at] for node in graph.nodes for at in parameter_inputs(node, graph.opset(node))
        }
        for name, tensor in graph.stored.items():
            if self._is_small(name):
                self.known[name] = to_array(tensor)
        self._settle_inputs(options)
        for rank, position in enumerate(graph.order):
            self._progress()
            try:
                self._settle(rank, position)
            except InputError as error:
                raise InputError(f"{graph.describe(position)}: {error}{self._advice}") from None

    def constant(self, name: str) -> Array | None:
        return to_array(self._graph.stored[name]) if name in self._graph.stored else self.folded.get(name)

    def is_constant(self, name: str) -> bool:
        return name in self._graph.stored or name in self.folded

    def _settle_inputs(self, options: ReadOptions) -> None:
        inputs, declared = self._graph.inputs, []
        given = dict(zip((each.name for each in inputs), options.values, strict=False))
        ranks = dict(options.arrays) | dict(options.shapes)
        for each in inputs:
            if not is_held(each.type):
                raise InputError(
                    f'its input "{each.name}" is a {type_name(each.type)}, which no case can hold'
                )
            extents = each.type.tensor_type.shape.dim
            shape = tuple(
                x.dim_value if x.HasField("dim_value") and x.dim_value >= 0 else x.dim_param for x in extents
            )
            if not each.type.tensor_type.HasField("shape") and not given:
                if (like := ranks.get(each.name, ranks.get(""))) is None:
                    raise InputError(
                        f'its input "{each.name}" has no rank; give --input-shape {each.name}=SHAPE'
                    )
                shape = ("",) * len(like)
            declared.append((each.name, shape))
        shapes = [x.shape for x in given.values()] or settle_shapes(declared, options)
        left_open = [
            f"--input-shape {name}={','.join('N' if x == '' else str(x) for x in extents)}"
            for (name, extents), shape in zip(declared, shapes, strict=True)
            if any(isinstance(x, str) and extent == 1 for x, extent in zip(extents, shape, strict=False))
        ]
        if left_open and not given:
            self._advice = (
                f". An extent that the model leaves open is 1 unless you give {' '.join(left_open)}"
            )
        for each, shape in zip(inputs, shapes, strict=True):
            element = each.type.tensor_type.elem_type
            check_shape(each.name, shape, element)
            self.types[each.name] = helper.make_tensor_type_proto(element, shape)
            if each.name in given:
                self._values[each.name] = given[each.name]
                if self._is_small(each.name):
                    self.known[each.name] = given[each.name]

    def _settle(self, rank: int, position: int) -> None:
        node, reads = self._graph.nodes[position], self._graph.reads[position]
        names = list(filter(None, node.output))
        if reason := next((self.unknown[name] for name in reads if name in self.unknown), ""):
            return self._give_up(names, reason)
        types, problem = self._inferred(node, reads)
        if not all(_is_settled(types.get(name)) for name in names):
            types |= self._seen(rank, position, names)
        if not all(_is_settled(types.get(name)) for name in names):
            if problem:
                raise InputError(problem)
            # The file's own word comes last, since it goes stale when a tool changes an input.
            types = {name: self._declared.get(name, TypeProto()) for name in names}
            if not all(map(_is_settled, types.values())):
                return self._give_up(
                    names, f"nothing tells the shapes from {self._graph.describe(position)} on"
                )
        for name in names:
            check_shape(name, shape_of(types[name]) or (), types[name].tensor_type.elem_type)
            self.types[name] = types[name]
        return self._fold(position, names)

    def _give_up(self, names: list[str], reason: str) -> None:
        for name in names:
            self.unknown[name], self.types[name] = (
                reason,
                helper.make_tensor_type_proto(TensorProto.FLOAT, [1]),
            )

    def _inferred(self, node: NodeProto, reads: list[str]) -> tuple[dict[str, TypeProto], str]:
        """What ONNX's own inference gives, or why it finds the node invalid."""
        # What a subgraph declares may be stale too.
        if (schema := self._graph.schema(node)) is None or any(True for _ in subgraphs(node)):
            return {}, ""
        types = {name: self.types[name] for name in reads}
        data = {name: numpy_helper.from_array(self.known[name], name) for name in reads if name in self.known}
        try:
            found = shape_inference.infer_node_outputs(
                schema, node, types, data, opset_imports=list(self._graph.model.opset_import)
            )
        except Exception as error:  # it has several kinds, and some of C++'s
            return {}, " ".join(str(error).split()).rstrip(".") or "it is invalid"
        before = shape_of(types.get(node.input[0])) if node.input else None
        for after in map(shape_of, found.values()):
            if after is None or before is None:
                continue
            resized = is_standard(node, *_KEEP_SIZE) and math.prod(before) != math.prod(after)
            if resized or min(after, default=0) < 0:
                return {}, f"its input of shape {list(before)} cannot give the shape {list(after)}"
            if (
                0 in after
                and 0 not in before
                and self._advice
                and is_standard(node, "Conv", "MaxPool", "AveragePool")
            ):
                raise InputError(f"its input of shape {list(before)} is smaller than its window")
        return found, ""

    def _seen(self, rank: int, position: int, names: list[str]) -> dict[str, TypeProto]:
        """The types that come out when the node is run, after all before it."""
        if all(name in self._results for name in names):
            return {name: self._results[name] for name in names}
        for earlier in self._graph.order[self._computed : rank + 1]:
            self._progress()
            self._values |= self._run(earlier, self._values)
        self._computed = rank + 1
        node, reads = self._graph.nodes[position], self._graph.reads[position]
        if not all(name in self._values for name in names):
            return {}
        deciding = reads[:1] if is_standard(node, "If") else reads
        if self._graph.schema(node) and not all(name in self.known for name in deciding):
            self.vary |= not is_standard(node, "SequenceAt", "ConcatFromSequence")
        return {name: _type_seen(self._values[name]) for name in names}

    def _run(self, position: int, values: Mapping[str, Any]) -> dict[str, Any]:
        """Empty if nothing can run the node."""
        graph = self._graph
        names = list(filter(None, graph.nodes[position].output))
        if all(name in self.known for name in names):
            return {name: self.known[name] for name in names}
        reads = [name for name in graph.reads[position] if name not in graph.stored]
        inputs = {name: values[name] if name in values else self._made_up(name) for name in reads}
        outputs = {name: self.types.get(name, TypeProto()) for name in names}
        model = graph.excerpt({name: self.types[name] for name in reads}, outputs, {})
        return dict(zip(names, (model and evaluate(model, inputs)) or (), strict=False))

    def _made_up(self, name: str) -> Array | None:
        """For an input that was not given, or a result that nothing can compute."""
        if not is_held(declared := self.types[name]):
            return None
        dtype, shape = (
            helper.tensor_dtype_to_np_dtype(declared.tensor_type.elem_type),
            shape_of(declared) or (),
        )
        return np.asarray(self._rng.uniform(-1, 1, shape) if dtype.kind == "f" else np.ones(shape), dtype)

    def _fold(self, position: int, names: list[str]) -> None:
        node, reads = self._graph.nodes[position], self._graph.reads[position]
        if not all(map(self._is_small, names)) or draws_at_random(node, self.known):
            return
        if measures := is_standard(node, "Shape", "Size") and len(reads) == len(names) == 1:
            if (shape := shape_of(self.types[reads[0]])) is None:
                return
            ends = {each.name: each.i for each in node.attribute}
            extents = shape[ends.get("start") : ends.get("end")]
            values = {names[0]: np.array(extents if node.op_type == "Shape" else math.prod(shape), np.int64)}
        elif all(name in self.known for name in reads) and not self._results.keys() >= set(names):
            values = self._run(position, self.known)
        else:
            return
        if not values or any(_type_seen(values[name]) != _bare(self.types[name]) for name in names):
            return
        self.known |= values
        if not (measures or all(map(self.is_constant, reads))) or set(names) & set(self._graph.outputs):
            return
        if measures or not self._from_shapes.isdisjoint(reads):
            self._from_shapes.update(names)
        if node.op_type not in ("QuantizeLinear", "DequantizeLinear") and all(
            name in self._from_shapes
            or name in self._parameters
            or self.types[name].tensor_type.elem_type in _SHAPE_ELEMENTS
            for name in names
        ):
            self.folded |= values

    def _is_small(self, name: str) -> bool:
        shape = shape_of(self.types[name])
        return is_held(self.types[name]) and shape is not None and math.prod(shape) <= _SMALL


def _stored_type(name: str, tensor: TensorProto) -> TypeProto:
    check_shape(name, tuple(tensor.dims), tensor.data_type)
    return helper.make_tensor_type_proto(tensor.data_type, tensor.dims)


def _is_settled(declared: TypeProto | None) -> bool:
    """A sequence needs no shape, since no operand stands for it."""
    if declared is None or not declared.HasField("tensor_type"):
        return declared is not None and declared.WhichOneof("value") is not None
    return bool(declared.tensor_type.elem_type) and shape_of(declared) is not None


def _bare(declared: TypeProto) -> TypeProto:
    return helper.make_tensor_type_proto(declared.tensor_type.elem_type, shape_of(declared))


def _type_seen(value: Any) -> TypeProto:
    with contextlib.suppress(ValueError, KeyError):
        if isinstance(value, np.ndarray):
            return type_of(value)
        if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
            element = helper.np_dtype_to_tensor_dtype(value[0].dtype)
            return helper.make_sequence_type_proto(helper.make_tensor_type_proto(element, None))
    return TypeProto()
