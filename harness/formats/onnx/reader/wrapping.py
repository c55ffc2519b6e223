"""The quantised forms of a node test: its own node, between a DQ for each input and a Q for each output."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from onnx import ModelProto, NodeProto, checker, defs, helper, numpy_helper

from harness.formats.onnx.importer import parameter_inputs
from harness.formats.onnx.reader.file import parse_model, subgraphs
from harness.formats.onnx.reader.folder import case_of
from harness.formats.onnx.reader.graph import OnnxGraph, domain_of
from harness.formats.onnx.reader.kernels import ORACLES, Kernel
from harness.formats.onnx.reader.tensors import to_array, type_of
from harness.ir import Array, Case


class _Form(NamedTuple):
    activations: type[np.integer[Any]]
    weights: type[np.integer[Any]]
    opset: int  # the first whose Q and DQ have these types


FORMS = {
    "qdq_uint8": _Form(np.uint8, np.uint8, 13),
    "qdq_int8": _Form(np.int8, np.int8, 13),
    "qdq_uint16": _Form(np.uint16, np.uint8, 21),
    "qdq_int16": _Form(np.int16, np.int8, 21),
}
# As in a quantiser's models, what these read after their first input is constant, and the third is a bias.
_WEIGHTED = ("Conv", "ConvTranspose", "Gemm", "PRelu")
_FLOAT_NOISE = 2.0**-23
_LARGEST_BIAS = 1 << 30


class _Steps(NamedTuple):
    scale: Array
    zero_point: Array

    @staticmethod
    def covering(arrays: Sequence[Array], dtype: type[np.integer[Any]], symmetric: bool) -> "_Steps":
        low = min(float(x.min(initial=0)) for x in arrays)
        high = max(float(x.max(initial=0)) for x in arrays)
        low, high = (low, high) if high - low > 1e-20 else (low, low + 1)
        limits = np.iinfo(dtype)
        scale = max(-low, high) / limits.max if symmetric else (high - low) / (limits.max - limits.min)
        zero_point = 0 if symmetric else limits.min - round(low / scale)
        return _Steps(np.array(scale, np.float32), np.array(zero_point, dtype))

    def stored(self, real: Array) -> Array:
        limits = np.iinfo(self.zero_point.dtype)
        steps = np.rint(real.astype(np.float64) / self.scale) + self.zero_point
        return np.asarray(np.clip(steps, limits.min, limits.max), self.zero_point.dtype)

    def rounded(self, real: Array) -> Array:
        return np.asarray((self.stored(real).astype(np.float32) - self.zero_point) * self.scale, np.float32)


def wrapped_forms(case: Case) -> Iterator[Case]:
    """Each is named `CASE_auto_FORM`. Only a model of one node that reads float32 has any."""
    assert case.file
    graph = OnnxGraph(parse_model(case.file.content))
    if len(graph.nodes) != 1 or not (schema := graph.schema(node := graph.nodes[0])) or any(subgraphs(node)):
        return
    main = case.graphs[0]
    values = {name: to_array(tensor) for name, tensor in graph.stored.items()}
    values |= {x.name: main.operands[i].array() for x, i in zip(graph.inputs, main.inputs, strict=True)}
    if "Quantize" in node.op_type or not (wrapped := _data_inputs(node, schema, graph.opset(node), values)):
        return
    for name, form in FORMS.items():
        wrapper = _Wrapper(graph, values, wrapped, form)
        for oracle in ORACLES:
            # Neither has one error for what it cannot run.
            with contextlib.suppress(Exception), np.errstate(all="ignore"):
                yield _answered(case, wrapper, f"{case.name}_auto_{name}", oracle)
                break


def _answered(case: Case, wrapper: "_Wrapper", name: str, oracle: str) -> Case:
    checker.check_model(bare := wrapper.unwrapped(), full_check=True)  # its opset may have been raised
    kernel = ORACLES[oracle](bare)
    pairs = zip(kernel(wrapper.given), (y.array() for y in case.outputs), strict=True)
    if not all(np.shape(a) == b.shape and np.allclose(a, b, rtol=1e-3, atol=1e-5) for a, b in pairs):
        raise ValueError("these kernels fail the test itself, or the form's opset changes the node")
    model, inputs = wrapper.wrapped(kernel)
    content = model.SerializeToString(deterministic=True)
    outputs = [np.asarray(y) for y in ORACLES[oracle](model)(inputs)]
    made = case_of(name, OnnxGraph(model), content, list(inputs.values()), outputs)
    is_rounded = model.graph.node[-1].op_type == "QuantizeLinear"  # else it gives such as indices
    return replace(made, oracle=oracle, tolerance=None if is_rounded else case.tolerance)


def _data_inputs(node: NodeProto, schema: defs.OpSchema, opset: int, values: dict[str, Array]) -> list[str]:
    """The float inputs of the first one's type variable, which leaves out such as Resize's scales."""
    parameters = parameter_inputs(node, opset)
    variables = {
        name: schema.inputs[min(at, len(schema.inputs) - 1)].type_str
        for at, name in enumerate(node.input)
        if name and at not in parameters and values[name].dtype == np.float32 and values[name].size
    }
    first = next(iter(variables.values()), None)
    return [name for name, variable in variables.items() if variable == first or _has_weights(node)]


def _has_weights(node: NodeProto) -> bool:
    return node.op_type in _WEIGHTED or node.op_type.endswith("Normalization")


class _Wrapper:
    def __init__(self, graph: OnnxGraph, values: dict[str, Array], wrapped: list[str], form: _Form) -> None:
        self._graph, self._values, self._wrapped, self._form = graph, values, wrapped, form
        self._node = graph.nodes[0]
        self.given = {name: values[name] for name in wrapped}

    def unwrapped(self) -> ModelProto:
        """The node in the form's opset. The inputs that are not to be wrapped are constants."""
        versions = dict(self._graph.opsets)
        versions[""] = max(versions.get("", 0), self._form.opset)
        opsets = [helper.make_opsetid(domain_of(domain), version) for domain, version in versions.items()]
        constants = [x for x in dict.fromkeys(self._node.input) if x and x not in self._wrapped]
        graph = helper.make_graph(
            [self._node],
            self._graph.model.graph.name or "main",
            [helper.make_value_info(x, type_of(self._values[x])) for x in self._wrapped],
            list(self._graph.model.graph.output),
            [numpy_helper.from_array(self._values[x], x) for x in constants],
        )
        version = helper.find_min_ir_version_for(opsets, ignore_unknown=True)
        return helper.make_model(graph, opset_imports=opsets, ir_version=version, producer_name="npu-harness")

    def wrapped(self, kernel: Kernel) -> tuple[ModelProto, dict[str, Array]]:
        """The model and its inputs. `kernel` runs the unwrapped one. Raises `ValueError` if there is none."""
        steps = self._steps(kernel)
        model, inputs = self.unwrapped(), {}
        graph, outputs = model.graph, list(model.graph.output)
        for field in ("node", "input", "output"):
            graph.ClearField(field)

        def convert(operator: str, name: str, source: str, result: str) -> None:
            names = f"{name}_scale", f"{name}_zero_point"
            graph.initializer.extend(map(numpy_helper.from_array, steps[name], names))
            graph.node.append(helper.make_node(operator, [source, *names], [result]))

        for name in self._wrapped:
            stored, source = steps[name].stored(self._values[name]), f"{name}_quantized"
            if name in self._weights():
                graph.initializer.append(numpy_helper.from_array(stored, source))
            else:
                inputs[source] = stored
                graph.input.append(helper.make_value_info(source, type_of(stored)))
            convert("DequantizeLinear", name, source, name)
        graph.node.append(self._node)
        for output in outputs:
            graph.output.append(output)
            if output.name in steps:
                graph.output[-1].name = result = f"{output.name}_quantized"
                element = helper.np_dtype_to_tensor_dtype(np.dtype(self._form.activations))
                graph.output[-1].type.tensor_type.elem_type = element
                convert("QuantizeLinear", output.name, output.name, result)
        return model, inputs

    def _weights(self) -> list[str]:
        return self._wrapped[1:] if _has_weights(self._node) else []

    def _steps(self, kernel: Kernel) -> dict[str, _Steps]:
        form, weights, given = self._form, self._weights(), self.given

        def covering(*arrays: Array) -> _Steps:
            return _Steps.covering(arrays, form.activations, form.activations is np.int16)

        def results(inputs: dict[str, Array]) -> dict[str, Array]:
            found = zip(self._graph.outputs, map(np.asarray, kernel(inputs)), strict=True)
            floats = {name: y for name, y in found if y.dtype == np.float32}
            if not all(np.isfinite(each).all() for each in (*inputs.values(), *floats.values())):
                raise ValueError("no quantised tensor holds an infinity or a NaN")
            return floats

        # A node that only moves values has one quantisation throughout, as NPUs insist.
        outputs, pooled = results(given), np.concatenate([np.zeros(1), *(x.ravel() for x in given.values())])
        if not weights and outputs and all(np.isin(y, pooled).all() for y in outputs.values()):
            steps = dict.fromkeys([*given, *outputs], covering(pooled))
            results({name: steps[name].rounded(x) for name, x in given.items()})
            return steps
        steps = {name: covering(x) for name, x in given.items()}
        steps |= {x: _Steps.covering([given[x]], form.weights, form.weights is np.int8) for x in weights}
        for bias in set(self._node.input[2:3]).intersection(weights[1:]):
            scale = np.asarray(steps[self._wrapped[0]].scale * steps[weights[0]].scale)
            if np.abs(given[bias] / scale).max() > _LARGEST_BIAS:
                raise ValueError("its bias would overflow an accumulator")
            steps[bias] = _Steps(scale, np.array(0, np.int32))
        outputs = results({name: steps[name].rounded(x) for name, x in given.items()})
        # A step below float32's rounding of the inputs would count that rounding as an error.
        least = np.abs(pooled).max() * _FLOAT_NOISE * 2.0 ** np.iinfo(form.activations).bits
        return steps | {name: covering(y, np.array([least])) for name, y in outputs.items()}
