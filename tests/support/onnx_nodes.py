"""One ONNX node, run by ONNX Runtime and, once imported, by the reference."""

from dataclasses import dataclass

import numpy as np

from harness.formats.onnx.importer import import_node, parameter_inputs
from harness.formats.onnx.importer.context import plain
from harness.ir import Dialect, Job, Lifetime
from harness.ir.builder import GraphBuilder
from harness.ir.signature import BOOL8, F16, F32, I8, I16, I32, I64, U8, U16
from harness.reference import Interpreter

KINDS = {kind.dtype: kind for kind in (F32, F16, I32, I64, BOOL8, U8, I8, U16, I16)}


@dataclass
class Node:
    """`inputs` are arrays, or None where omitted. `constants` has the positions of initialisers."""

    operator: str
    inputs: list
    attributes: dict
    opset: int = 21
    outputs: int = 1
    constants: tuple = ()

    def proto(self):
        from onnx import helper

        domain, _, operator = self.operator.rpartition(".")
        names = ["" if x is None else f"x{at}" for at, x in enumerate(self.inputs)]
        results = [f"y{at}" for at in range(self.outputs)]
        return helper.make_node(operator, names, results, domain=domain, **self.attributes)

    def given(self):
        """The name and the values of each input, and whether it is a constant."""
        fixed = parameter_inputs(self.proto(), self.opset).union(self.constants)
        return [(f"x{at}", np.asarray(x), at in fixed) for at, x in enumerate(self.inputs) if x is not None]

    def expected(self):
        from onnx import helper, numpy_helper

        node, feed = self.proto(), {name: x for name, x, is_constant in self.given() if not is_constant}
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ]
        stored = [numpy_helper.from_array(x, name) for name, x, is_constant in self.given() if is_constant]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph([node], "node", inputs, outputs, stored)
        return run(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString(), feed)

    def imported(self, like):
        """A job whose outputs have the types and shapes of these arrays, and its main operation."""
        builder, places = GraphBuilder(Dialect.GENERAL), {}
        for name, x, is_constant in self.given():
            lifetime = Lifetime.CONSTANT if is_constant else Lifetime.INPUT
            places[name] = builder.tensor(name, plain(KINDS[x.dtype]), x, lifetime)
        node, types = self.proto(), [plain(KINDS[y.dtype]).with_shape(y.shape, static=True) for y in like]
        found = import_node(builder, node, self.opset, [places.get(name) for name in node.input], types)
        return Job((builder.pruned(found.outputs)[0],), ()), builder.operations[found.main].type


def run(model, feed):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"]).run(None, feed)


def computed(job):
    return [y.values for y in Interpreter().run(job)]
